package maintenance

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/rowio"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/snapshot"
	"github.com/lakekit/lakekit/storage"
	"github.com/lakekit/lakekit/table"
)

var (
	// ErrTagHoldsRows stops an erasure that was not told to drop the tag.
	ErrTagHoldsRows = errors.New("a tag holds the rows or shows their values")
	// ErrConsumerInTheWay stops an erasure that would expire a consumer's position.
	ErrConsumerInTheWay = errors.New("a consumer still needs history that holds the rows")
	// ErrNotErased ends an erasure that did all it may. [ErasureReport.Remaining] names
	// the files that still hold the rows or show their values.
	ErrNotErased = errors.New("files that hold the rows remain")

	errErasureSchema = errors.New("its columns changed meanwhile; plan again")
)

// EraseOptions are the settings of [PlanErasure].
type EraseOptions struct {
	// Tags names those that may be dropped if they hold the rows.
	Tags []string
	// RewriteOnly takes the rows out of every branch and stops there, with history whole,
	// so that consumers can read the deletion. A later erasure finishes the job.
	RewriteOnly bool
}

// An ErasurePlan says what an erasure would remove, and what history it would cost.
type ErasurePlan struct {
	// StoredRows counts the rows in the files that the table reaches: deleted ones too,
	// and each copy.
	StoredRows int64
	// Branches are those that get new files.
	Branches []ErasedBranch
	// Tags would be dropped, and Snapshots would expire. These are oldest first.
	Tags      []string
	Snapshots []*metadata.Snapshot
	// Files hold the rows or show their values, and would be deleted. Protected ones may not be.
	Files     []File
	Protected []SparedFile
	// Blocked, unless it is nil, is why Run would change nothing. It matches
	// [ErrTagHoldsRows], [ErrConsumerInTheWay] or both.
	Blocked error

	erasure *erasure
}

// An ErasedBranch loses so many rows that a scan still gave.
type ErasedBranch struct {
	Name string
	Rows int64
}

// An ErasureReport says what an erasure did. It holds even if there is an error.
type ErasureReport struct {
	// Changed tells that something was committed or deleted.
	Changed  bool
	Branches []ErasedBranch
	Tags     []string
	// Snapshots are those that expired.
	Snapshots []int64
	// Gone are the files that held the rows or showed their values, and that storage was
	// then seen not to have.
	Gone []string
	// Remaining are such files that are still there.
	Remaining []SparedFile
	// Unread are recent files that the table does not reach and that are cut short, as
	// those of a running write are. Nothing is known of them.
	Unread []string
}

// Empty reports whether the table has no trace of the rows.
func (p *ErasurePlan) Empty() bool {
	return len(p.Branches)+len(p.Snapshots)+len(p.Files)+len(p.Protected) == 0
}

// PlanErasure plans to remove the rows that pass a condition from every branch, from
// history and from storage. It reads every file that statistics do not rule out.
func PlanErasure(ctx context.Context, t *table.Table, where table.Condition, o EraseOptions) (*ErasurePlan, error) {
	p := &ErasurePlan{erasure: &erasure{EraseOptions: o}}
	if err := p.fill(ctx, t, where); err != nil {
		return nil, fmt.Errorf("erase from %s: %w", t.Name(), err)
	}
	return p, nil
}

func (p *ErasurePlan) fill(ctx context.Context, t *table.Table, where table.Condition) error {
	e := p.erasure
	if err := e.start(ctx, t, where); err != nil {
		return err
	}
	found, err := e.lookAtLatest(ctx)
	if err != nil {
		return err
	}
	p.StoredRows = found.rows
	for _, name := range found.refs(metadata.Branch) {
		rows, err := e.liveRows(ctx, found.entry, name)
		if err != nil {
			return err
		}
		p.Branches = append(p.Branches, ErasedBranch{name, rows})
	}
	if e.RewriteOnly {
		return nil
	}
	held, err := e.heldFiles(ctx, found)
	if err != nil {
		return err
	}
	if errors.Is(checkGCEnabled(found.entry.Metadata), ErrGCDisabled) {
		p.Protected = keptForGC(held)
		return nil
	}
	p.Tags, p.Snapshots, p.Blocked = found.refs(metadata.Tag), found.lost(), e.obstacles(found)
	left, err := e.findLeftovers(ctx)
	if err != nil {
		return err
	}
	p.Files, p.Protected, err = splitSpared(ctx, found.entry, slices.Concat(held, left.dead))
	p.Protected = append(p.Protected, left.waiting...)
	return err
}

func (e *erasure) start(ctx context.Context, t *table.Table, where table.Condition) error {
	if where == (table.Condition{}) {
		return errors.New("the condition is missing")
	}
	if t.Catalog() == nil {
		return table.ErrReadOnly
	}
	entry, err := t.Entry(ctx)
	if err != nil {
		return err
	}
	bound, err := t.Bind(entry.Metadata, where)
	if err != nil {
		return err
	}
	e.survey = survey{
		table: t, files: storage.Files{Store: entry.Files.Store}, where: newErasureFilter(bound, entry.Metadata),
		logged: map[string]bool{}, statistics: map[string]bool{},
	}
	e.forget()
	return snapshot.CheckWritable(entry.Metadata)
}

func (e *erasure) liveRows(ctx context.Context, entry *catalog.Entry, branch string) (rows int64, _ error) {
	head, err := entry.Metadata.Head(branch)
	if err != nil {
		return 0, err
	}
	live, err := snapshot.NewStream(ctx, entry.Files, entry.Metadata, head, e.where.Bound)
	if err != nil {
		return 0, err
	}
	live.Only = func(path string) bool { return e.candidates[path] != nil && e.candidates[path].holds }
	holders, err := live.Plan(ctx)
	if err != nil {
		return 0, err
	}
	for batch, err := range rowio.Read(ctx, entry.Files, entry.Metadata, holders.Tasks, e.reading()) {
		if err != nil {
			return 0, err
		}
		rows += batch.NumRows()
	}
	return rows, nil
}

// splitSpared parts files into those that the table may delete, and the rest.
func splitSpared(ctx context.Context, entry *catalog.Entry, files []File) (own []File, spared []SparedFile, _ error) {
	r, err := newRemover(entry)
	if err != nil {
		return nil, nil, err
	}
	for _, f := range files {
		switch reason, err := r.whySpared(ctx, f); {
		case err != nil:
			return nil, nil, err
		case reason == "":
			own = append(own, f)
		default:
			spared = append(spared, SparedFile{f.Location, reason})
		}
	}
	return own, spared, nil
}

func keptForGC(files []File) []SparedFile {
	spared := make([]SparedFile, len(files))
	for i, f := range files {
		spared[i] = SparedFile{f.Location, "the table's property gc.enabled is false"}
	}
	return spared
}

// Run erases the rows, as the table now is: commits since the plan are lost with the
// rest of history. It returns nil only once it has seen that the files are gone, or with
// RewriteOnly that no branch needs them. After any failure a new plan finishes the job.
//
// With gc.enabled false it rewrites the branches, keeps history, and fails with [ErrNotErased].
func (p *ErasurePlan) Run(ctx context.Context) (ErasureReport, error) {
	e := p.erasure
	e.report = ErasureReport{}
	if err := e.run(ctx); err != nil {
		return e.report, fmt.Errorf("erase from %s: %w", e.table.Name(), err)
	}
	return e.report, nil
}

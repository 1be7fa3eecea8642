package maintenance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/lakekit/lakekit/table"
)

const (
	// DefaultOrphanAge is how long a file is left alone before it counts as an orphan.
	DefaultOrphanAge = 72 * time.Hour
	// MinOrphanAge is the least that may be asked for. Until a writer commits, nothing
	// but their age tells its files from orphans.
	MinOrphanAge = 24 * time.Hour

	// filesBetweenLooks is how many files are deleted before the catalog is asked again.
	filesBetweenLooks = filesPerDelete * deletesInFlight
)

// The reasons for which [PlanOrphans] and [PlanPurge] stop, besides [ErrGCDisabled].
var (
	ErrOrphanAge = errors.New("files under 24 hours old may belong to a write that has yet to commit")
	ErrSpelling  = errors.New("the table's files cannot be matched with the listing of its folders")
	ErrShared    = errors.New("the table's files may not be its alone")
	ErrMoved     = errors.New("the table was moved or copied")
)

// OrphanOptions are the settings of [PlanOrphans].
type OrphanOptions struct {
	// OlderThan is how long ago a file must have been modified. Zero stands for
	// [DefaultOrphanAge]; anything else under [MinOrphanAge] fails with [ErrOrphanAge].
	OlderThan time.Duration
}

// An OrphanReport tells which files were deleted, or in a plan would be.
type OrphanReport struct {
	Removal
	// Listed counts all the files in the table's folders.
	Listed int64 `json:"listed"`
	// TooRecent counts those that the table does not reach, and that a later run may delete.
	TooRecent int64 `json:"too_recent"`
	// Begun is set once deleting has started: after a failure, more may be gone than was counted.
	Begun bool `json:"-"`
}

// An OrphanPlan holds the files in a table's folders that the table does not reach.
type OrphanPlan struct {
	OrphanReport
	search *orphanSearch
}

// PlanOrphans finds the files that failed writes and interrupted maintenance left, and
// the metadata files that have left the table's log. It changes nothing.
func PlanOrphans(ctx context.Context, t *table.Table, o OrphanOptions) (*OrphanPlan, error) {
	age := cmp.Or(o.OlderThan, DefaultOrphanAge)
	if age < MinOrphanAge {
		return nil, noOrphansDeleted(t, fmt.Errorf("an age of %v is refused: %w", age, ErrOrphanAge))
	}
	return planOrphans(ctx, &orphanSearch{table: t, cutoff: time.Now().Add(-age)})
}

func planOrphans(ctx context.Context, s *orphanSearch) (*OrphanPlan, error) {
	t := s.table
	if err := s.run(ctx); err != nil {
		return nil, noOrphansDeleted(t, err)
	}
	r, err := newRemover(s.live.entry)
	if err != nil {
		return nil, noOrphansDeleted(t, err)
	}
	r.dryRun = true
	removal, err := r.remove(ctx, s.orphans())
	if err != nil {
		return nil, noOrphansDeleted(t, err)
	}
	return &OrphanPlan{OrphanReport{Removal: removal, Listed: s.listed, TooRecent: s.tooRecent}, s}, nil
}

func noOrphansDeleted(t *table.Table, err error) error {
	return fmt.Errorf("table %s: no file was deleted: %w", t.Name(), err)
}

// Orphans yields the files that Run would delete.
func (p *OrphanPlan) Orphans(ctx context.Context) iter.Seq2[File, error] {
	return deletable(ctx, p.search, p.search.orphans())
}

// deletable leaves out the files that are not the table's to delete.
func deletable(ctx context.Context, s *orphanSearch, files iter.Seq[File]) iter.Seq2[File, error] {
	return func(yield func(File, error) bool) {
		r, err := newRemover(s.live.entry)
		if err != nil {
			yield(File{}, err)
			return
		}
		for f := range files {
			if reason, err := r.whySpared(ctx, f); reason == "" && (!yield(f, err) || err != nil) {
				return
			}
		}
	}
}

// Run deletes the orphans, other than any that a commit has come to reach since. If it
// fails, the report counts what was deleted by then, and it is safe to start again.
func (p *OrphanPlan) Run(ctx context.Context) (OrphanReport, error) {
	s, report := p.search, OrphanReport{Listed: p.Listed, TooRecent: p.TooRecent}
	if s.found.count == 0 {
		return report, nil
	}
	r, err := s.recheck(ctx)
	if err != nil {
		return report, noOrphansDeleted(s.table, err)
	}
	r.progress = func(done int64) { s.table.ReportProgress(table.Progress{Done: done, Total: p.Files + p.Spared}) }
	var stopped error
	report.Begun = true
	report.Removal, err = r.remove(ctx, func(yield func(File) bool) {
		n := 0
		for f := range s.found.all() {
			if n++; n%filesBetweenLooks == 0 {
				stopped = s.live.update(ctx)
			}
			if stopped != nil || !s.live.has(f.Location) && !yield(f) {
				return
			}
		}
	})
	if err := cmp.Or(err, stopped); err != nil {
		return report, fmt.Errorf("table %s: %w", s.table.Name(), err)
	}
	s.table.Logger().InfoContext(ctx, "deleted orphan files", "table", s.table.Name(), "files", report.Files, "bytes", report.Bytes)
	return report, nil
}

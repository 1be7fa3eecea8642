package maintenance

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/wording"
	"github.com/lakekit/lakekit/table"
)

// ErrPartlyMaintained reports a run in which some step failed or was not finished.
var ErrPartlyMaintained = errors.New("maintenance is partly done")

// MaintainOptions are the settings of [Maintain].
type MaintainOptions struct {
	// DryRun reports what each step would do to the table as it is, and changes nothing.
	DryRun bool
	// TimeLimit ends the run early, unless it is zero. What was committed stays.
	TimeLimit time.Duration
	// Open returns the options with which to open a table. It may be nil.
	Open func(name string) []table.Option
}

// A MaintainStatus says how a step, or all of a table's, ended.
type MaintainStatus string

// The statuses, from best to worst. A table has the worst of its steps'.
const (
	// MaintainSkipped is a step that the table's properties or format rule out.
	MaintainSkipped   MaintainStatus = "skipped"
	MaintainNotNeeded MaintainStatus = "not needed"
	// MaintainPlanned takes the place of MaintainDone in a dry run.
	MaintainPlanned MaintainStatus = "planned"
	MaintainDone    MaintainStatus = "done"
	// MaintainStopped is a step that the time limit or the context ended, or kept from starting.
	MaintainStopped MaintainStatus = "stopped"
	MaintainFailed  MaintainStatus = "failed"
)

var maintainStatuses = []MaintainStatus{MaintainSkipped, MaintainNotNeeded, MaintainPlanned, MaintainDone, MaintainStopped, MaintainFailed}

// A MaintainReport is plain data, which survives being stored as JSON.
type MaintainReport struct {
	Started time.Time `json:"started"`
	Seconds float64   `json:"seconds"`
	DryRun  bool      `json:"dry_run"`
	// Failed and Stopped count the tables that have that status.
	Failed  int               `json:"failed"`
	Stopped int               `json:"stopped"`
	Tables  []MaintainedTable `json:"tables"`
}

// A MaintainedTable has the steps of one table, in the order in which they ran.
type MaintainedTable struct {
	Table  string         `json:"table"`
	Status MaintainStatus `json:"status"`
	Steps  []MaintainStep `json:"steps"`
}

// A MaintainStep counts what one operation did, even if it then failed.
type MaintainStep struct {
	// Step is "expire", "orphans", "compact" or "rewrite-manifests".
	Step   string         `json:"step"`
	Status MaintainStatus `json:"status"`
	// Reason says why it was skipped, stopped or failed, or kept more than it might.
	Reason  string  `json:"reason,omitempty"`
	Seconds float64 `json:"seconds"`

	SnapshotsExpired int64 `json:"snapshots_expired"`
	FilesDeleted     int64 `json:"files_deleted"`
	BytesDeleted     int64 `json:"bytes_deleted"`
	// FilesRewritten counts data and delete files, or manifests. FilesWritten took their
	// place; a dry run cannot tell how many would.
	FilesRewritten int64 `json:"files_rewritten"`
	FilesWritten   int64 `json:"files_written"`
}

// Counts says in words what the step expired, deleted or rewrote, if anything.
func (s MaintainStep) Counts() string {
	var parts []string
	if s.SnapshotsExpired > 0 {
		parts = append(parts, wording.Count(s.SnapshotsExpired, "snapshot"))
	}
	if s.FilesDeleted > 0 {
		parts = append(parts, wording.Count(s.FilesDeleted, "file")+" ("+wording.Bytes(s.BytesDeleted)+")")
	}
	if s.FilesRewritten > 0 {
		rewritten := wording.Count(s.FilesRewritten, "file")
		if s.FilesWritten > 0 {
			rewritten += " into " + wording.Count(s.FilesWritten, "file")
		}
		parts = append(parts, rewritten)
	}
	return strings.Join(parts, ", ")
}

// Maintain does the routine upkeep of a table, of a namespace and those below it, or
// with an empty target of the whole catalog, and of their ledgers. It first expires snapshots and removes
// orphans in every table, and then compacts and rewrites manifests, so that a time limit
// cuts the long work short rather than the quick.
//
// A failure stops neither the other tables nor the table's other steps. The report then
// says what went wrong, and the error matches [ErrPartlyMaintained].
func Maintain(ctx context.Context, cat catalog.Catalog, target string, o MaintainOptions) (MaintainReport, error) {
	report := MaintainReport{Started: time.Now().UTC(), DryRun: o.DryRun, Tables: []MaintainedTable{}}
	if o.TimeLimit < 0 {
		return report, errors.New("the time limit cannot be negative")
	}
	names, err := tablesToMaintain(ctx, cat, target)
	if err != nil {
		return report, err
	}
	if target != "" {
		names = withLedgers(ctx, cat, names)
	}
	if o.TimeLimit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, o.TimeLimit, errors.New("the time limit was reached"))
		defer cancel()
	}
	for _, name := range names {
		report.Tables = append(report.Tables, MaintainedTable{Table: name.String(), Status: MaintainSkipped})
	}
	cat = &surveyedCatalog{Catalog: cat}
	for _, pass := range maintainPasses {
		for i := range report.Tables {
			for _, operation := range pass {
				report.Tables[i].add(operation.perform(ctx, cat, report.Tables[i].Table, o))
			}
		}
	}
	report.Seconds = time.Since(report.Started).Seconds()
	return report, report.tally()
}

func (t *MaintainedTable) add(step MaintainStep) {
	if t.Steps = append(t.Steps, step); slices.Index(maintainStatuses, step.Status) > slices.Index(maintainStatuses, t.Status) {
		t.Status = step.Status
	}
}

func (r *MaintainReport) tally() error {
	for _, t := range r.Tables {
		if t.Status == MaintainFailed {
			r.Failed++
		}
		if t.Status == MaintainStopped {
			r.Stopped++
		}
	}
	if r.Failed+r.Stopped == 0 {
		return nil
	}
	return fmt.Errorf("%w: tables that failed: %d, unfinished: %d, of %d", ErrPartlyMaintained, r.Failed, r.Stopped, len(r.Tables))
}

// tablesToMaintain takes a name that is both a table's and a namespace's for the table.
func tablesToMaintain(ctx context.Context, cat catalog.Catalog, target string) ([]catalog.Ident, error) {
	if name, err := catalog.ParseIdent(target); err == nil {
		if _, err := cat.Locate(ctx, name); !errors.Is(err, catalog.ErrNoTable) {
			return []catalog.Ident{name}, err
		}
	}
	all, err := cat.Tables(ctx, "")
	if err != nil || target == "" {
		return all, err
	}
	within := func(namespace string) bool { return strings.HasPrefix(namespace+".", target+".") }
	if all = slices.DeleteFunc(all, func(name catalog.Ident) bool { return !within(name.Namespace) }); len(all) > 0 {
		return all, nil
	}
	namespaces, err := cat.Namespaces(ctx)
	if err == nil && !slices.ContainsFunc(namespaces, within) {
		err = fmt.Errorf("%w or namespace: %s", catalog.ErrNoTable, target)
	}
	return nil, err
}

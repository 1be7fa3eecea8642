package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/output"
	"github.com/lakekit/lakekit/internal/wording"
	"github.com/lakekit/lakekit/maintenance"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/table"
)

type eraseFlags struct {
	where       conditionsFlag
	options     maintenance.EraseOptions
	yes, dryRun bool
}

func (a *app) eraseCommand() *cobra.Command {
	var f eraseFlags
	cmd := &cobra.Command{
		Use:   "erase TABLE",
		Short: "Remove rows from storage and from history, for good",
		Long: `Remove the rows for which --where is true from every branch, from history and from
storage, as for a customer's request to be forgotten. It cannot be undone.

It shows its plan, and acts only with --yes. The snapshots that held the rows expire,
with all before them. It ends by checking that each file that held them is gone, and
exits with 6 and names those that are not. If it is killed, run it again.`,
		Example: `  lakectl erase sales.orders --where "customer_id = 4711"
  lakectl erase sales.orders --where "customer_id = 4711" --drop-tag q1-close --yes`,
		Args:              arguments,
		ValidArgsFunction: a.completeTable,
		RunE:              a.run(func(ctx context.Context, args []string) error { return a.erase(ctx, args[0], &f) }),
	}
	flags := cmd.Flags()
	flags.Var(&f.where, "where", "erase the rows for which a SQL condition is true; if it is repeated, all must be")
	flags.BoolVar(&f.yes, "yes", false, "carry the plan out")
	flags.BoolVar(&f.dryRun, "dry-run", false, "only show the plan, even with --yes")
	flags.StringArrayVar(&f.options.Tags, "drop-tag", nil, "drop the tag `NAME` if it holds the rows; may be repeated")
	flags.BoolVar(&f.options.RewriteOnly, "rewrite-only", false, "stop once no branch has the rows, so that consumers can read their deletion")
	return cmd
}

type erasedBranch struct {
	Branch string `iceberg:"branch"`
	Rows   int64  `iceberg:"rows"`
}

type remainingFile struct {
	Location string `iceberg:"location"`
	Reason   string `iceberg:"reason"`
}

// erased is a plan in a dry run, and otherwise what was done.
type erased struct {
	Table  string `iceberg:"table"`
	DryRun bool   `iceberg:"dry_run"`
	// Erased is true only once the files were seen to be gone.
	Erased    bool            `iceberg:"erased"`
	Branches  []erasedBranch  `iceberg:"branches"`
	Tags      []string        `iceberg:"dropped_tags"`
	Snapshots []string        `iceberg:"expired_snapshots"`
	Files     []string        `iceberg:"deleted_files"`
	Remaining []remainingFile `iceberg:"remaining_files"`
	Unread    []string        `iceberg:"unread_files"`
}

func erasedOf(name string, r maintenance.ErasureReport) erased {
	e := erased{
		Table: name, Branches: []erasedBranch{}, Tags: append([]string{}, r.Tags...), Snapshots: []string{},
		Files: append([]string{}, r.Gone...), Remaining: []remainingFile{}, Unread: append([]string{}, r.Unread...),
	}
	for _, b := range r.Branches {
		e.Branches = append(e.Branches, erasedBranch{b.Name, b.Rows})
	}
	for _, id := range r.Snapshots {
		e.Snapshots = append(e.Snapshots, idText(id))
	}
	for _, f := range r.Remaining {
		e.Remaining = append(e.Remaining, remainingFile(f))
	}
	return e
}

func (e erased) rows() string {
	parts := make([]string, len(e.Branches))
	for i, b := range e.Branches {
		parts[i] = wording.Count(b.Rows, "row") + " from " + b.Branch
	}
	if len(parts) == 0 {
		return "no rows from any branch"
	}
	return strings.Join(parts, ", ")
}

func (a *app) erase(ctx context.Context, name string, f *eraseFlags) error {
	if f.where == nil {
		return usagef("say which rows with --where EXPR")
	}
	t, err := a.openTable(ctx, name, []table.Option{table.Timezone(a.zone.location), a.progress.titled("erasing")})
	if err != nil {
		return err
	}
	a.progress.begin()
	plan, err := maintenance.PlanErasure(ctx, t, table.Where(f.where.String()), f.options)
	if a.progress.end(); err != nil {
		return err
	}
	acts := f.yes && !f.dryRun && plan.Blocked == nil
	if a.forPeople() || !acts {
		if err := a.showErasure(ctx, t, plan); err != nil {
			return err
		}
	}
	switch {
	case plan.Blocked != nil:
		return fmt.Errorf("erase from %s: %w", name, plan.Blocked)
	case acts:
		return a.runErasure(ctx, name, plan, f.options.RewriteOnly)
	case !plan.Empty() && !f.dryRun:
		note("Nothing was changed. To do this, which cannot be undone, add --yes.")
	}
	return nil
}

func (a *app) showErasure(ctx context.Context, t *table.Table, plan *maintenance.ErasurePlan) error {
	would := maintenance.ErasureReport{Branches: plan.Branches, Tags: plan.Tags, Remaining: plan.Protected}
	for _, snap := range plan.Snapshots {
		would.Snapshots = append(would.Snapshots, snap.ID)
	}
	for _, f := range plan.Files {
		would.Gone = append(would.Gone, f.Location)
	}
	result := erasedOf(t.Name(), would)
	if result.DryRun = true; !a.forPeople() || plan.Empty() {
		report(ctx, a, result, "%s has no such rows, in its branches, its history or its folders.", t.Name())
		return nil
	}
	var s summary
	s.add("Remove", "%s; files hold %s, with deleted ones and copies", result.rows(), wording.Count(plan.StoredRows, "such row"))
	s.add("Drop tags", "%s", strings.Join(plan.Tags, ", "))
	s.add("Delete", "%s", when(len(plan.Files) > 0, wording.Count(int64(len(plan.Files)), "file")+" of rows or metadata"))
	for _, f := range plan.Protected {
		s.add("Must stay", "%s: %s", f.Location, f.Reason)
	}
	if len(plan.Snapshots) == 0 {
		return s.print()
	}
	entry, err := t.Entry(ctx)
	if err != nil {
		return err
	}
	for name, ref := range entry.Metadata.Refs {
		if ref.Type == metadata.Branch && name != metadata.Main {
			s.add("Branches", "one whose common history with main expires can no longer be published; publish it first")
			break
		}
	}
	s.add("Expire", "%s, to which there is then no time travel or rollback:", wording.Count(int64(len(plan.Snapshots)), "snapshot"))
	if err := s.print(); err != nil {
		return err
	}
	zone, err := t.Zone(ctx)
	if err != nil {
		return err
	}
	return output.Records(ctx, a.printer(zone), lostSnapshots(plan.Snapshots, zone))
}

type lostSnapshot struct {
	Snapshot  string `iceberg:"snapshot"`
	Time      string `iceberg:"time"`
	Operation string `iceberg:"operation"`
}

func lostSnapshots(snapshots []*metadata.Snapshot, zone *time.Location) []lostSnapshot {
	lines := make([]lostSnapshot, len(snapshots))
	for i, snap := range snapshots {
		lines[i] = lostSnapshot{idText(snap.ID), snap.Time().In(zone).Format(wording.MomentLayout), snap.Operation()}
	}
	return lines
}

func (a *app) runErasure(ctx context.Context, name string, plan *maintenance.ErasurePlan, rewriteOnly bool) error {
	a.progress.begin()
	done, err := plan.Run(ctx)
	result := erasedOf(name, done)
	result.Erased = err == nil && !rewriteOnly
	expired, gone := wording.Count(int64(len(done.Snapshots)), "snapshot"), wording.Count(int64(len(done.Gone)), "file")
	switch {
	case errors.Is(err, maintenance.ErrNotErased):
		report(ctx, a, result, "Not erased: removed %s, expired %s and deleted %s, but more hold the rows.", result.rows(), expired, gone)
	case err != nil && (!done.Changed || errors.Is(err, catalog.ErrUnknown)):
		return err
	case err != nil:
	case rewriteOnly:
		report(ctx, a, result, "Removed %s. History still holds them: erase again without --rewrite-only.", result.rows())
	case done.Changed || !a.forPeople():
		report(ctx, a, result, "Erased: removed %s, expired %s, and checked that %s that held them are gone.", result.rows(), expired, gone)
	}
	for _, f := range done.Remaining {
		note("Still there: %s: %s", f.Location, f.Reason)
	}
	for _, location := range done.Unread {
		note("Not checked, since it is cut short or still being written: %s", location)
	}
	if err != nil {
		return partlyDone{err}
	}
	return nil
}

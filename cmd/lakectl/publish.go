package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/lakekit/lakekit/internal/wording"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/quality"
)

func (a *app) publishCommand() *cobra.Command {
	var f writeFlags
	cmd := &cobra.Command{
		Use:   "publish TABLE BRANCH",
		Short: "Give main the changes of a branch, if the result passes the checks",
		Long: `Give main the changes of a branch, in one commit.

If main has not moved since the branch left it, main moves to the branch.
Otherwise the branch's changes are replayed on main, with any --label, and the
branch moves there too. If commits on main changed rows that the branch's filters
or keys could match, it names them and exits with status 4.
A second publish changes nothing.

The table's checks run on exactly what main would hold. If one fails, it shows
what 'lakectl check' would, changes nothing and exits with status 3.`,
		Example: `  lakectl branch create sales.orders audit
  lakectl append sales.orders monday.csv --branch audit
  lakectl publish sales.orders audit`,
		Args:              arguments,
		ValidArgsFunction: a.completeTableThenRef(metadata.Branch),
		RunE:              a.run(func(ctx context.Context, args []string) error { return a.publish(ctx, args[0], args[1], &f) }),
	}
	f.register(a, cmd, withLabels, withDryRun)
	return cmd
}

type published struct {
	Table       string   `iceberg:"table"`
	Branch      string   `iceberg:"branch"`
	SnapshotID  *string  `iceberg:"snapshot_id"`
	Commits     []string `iceberg:"commits"`
	AddedRows   int64    `iceberg:"added_rows"`
	UpdatedRows int64    `iceberg:"updated_rows"`
	DeletedRows int64    `iceberg:"deleted_rows"`
	Replayed    bool     `iceberg:"replayed"`
	Changed     bool     `iceberg:"changed"`
	Checks      int64    `iceberg:"checks_passed"`
}

func (a *app) publish(ctx context.Context, name, branch string, f *writeFlags) error {
	t, zone, err := a.openToWrite(ctx, name, f)
	if err != nil {
		return err
	}
	p, err := quality.Publish(ctx, t, branch)
	if failed, ok := errors.AsType[*quality.FailedError](err); ok {
		a.progress.end()
		failed.Report.SnapshotID = 0                // main never had it
		_ = a.printReport(ctx, name, failed.Report) // the status tells, even if this cannot
		return faultsError{fmt.Errorf("with branch %s, %s would fail %s; nothing was published", branch, name, failedShare(failed.Report))}
	}
	if err != nil {
		return err
	}
	result := published{
		Table: name, Branch: branch, SnapshotID: idOrNull(p.SnapshotID), Commits: commitIDs(p.Commits),
		Checks: int64(len(p.Report.Results)), Replayed: p.Replayed, Changed: len(p.Commits) > 0 && !f.dryRun,
	}
	for _, e := range p.Commits {
		if e.Operation != "replace" { // which counts the rows that it only moved
			result.AddedRows += e.AddedRows
			result.UpdatedRows += e.UpdatedRows
			result.DeletedRows += e.DeletedRows
		}
	}
	if len(p.Commits) == 0 {
		report(ctx, a, result, "Nothing was changed: %s has every commit of branch %s already.", name, branch)
		return nil
	}
	report(ctx, a, result, "%s %s of branch %s to %s%s%s.%s", f.verb("Published", "publish"), wording.Count(int64(len(p.Commits)), "commit"), branch, name,
		when(p.Replayed, ", replayed on top of main's newer ones"), when(result.Changed, "; it is now at snapshot "+idText(p.SnapshotID)),
		when(result.Checks > 0, " "+wording.Count(result.Checks, "check")+" passed."))
	a.listCommits(ctx, p.Commits, zone)
	return nil
}

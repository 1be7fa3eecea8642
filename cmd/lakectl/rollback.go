package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/lakekit/lakekit/internal/wording"
	"github.com/lakekit/lakekit/table"
)

func (a *app) rollbackCommand() *cobra.Command {
	var f writeFlags
	var to textFlag
	cmd := &cobra.Command{
		Use:   "rollback TABLE",
		Short: "Put a table's rows back as they were",
		Long: `Put a table's rows back as they were at --to, and list the commits that this leaves
behind. They stay in the table until they expire, so another rollback can bring them
back. To undo one commit and keep the later ones, use 'lakectl revert'.

The schema stays as it is. Writers go back with the rows, so a batch that was
rolled back can be loaded again. WHEN is as for time-travel.`,
		Example: `  lakectl rollback sales.orders --to '2h ago' --dry-run
  lakectl rollback sales.orders --to before-reload`,
		Args:              arguments,
		ValidArgsFunction: a.completeTable,
		RunE:              a.run(func(ctx context.Context, args []string) error { return a.rollback(ctx, args[0], string(to), &f) }),
	}
	cmd.Flags().Var(&to, "to", "go back to the rows as of `WHEN`")
	a.completeRefFlag(cmd, "to", anyRef)
	f.register(a, cmd, withBranch, withDryRun)
	return cmd
}

type rolledBack struct {
	Table      string   `iceberg:"table"`
	Branch     string   `iceberg:"branch"`
	SnapshotID string   `iceberg:"snapshot_id"`
	FromID     *string  `iceberg:"from_id"`
	LeftBehind []string `iceberg:"left_behind"`
	Changed    bool     `iceberg:"changed"`
}

func (a *app) rollback(ctx context.Context, name, to string, f *writeFlags) error {
	if to == "" {
		return usagef("say where to go back to with --to; '%s time-travel TABLE' lists the points", program)
	}
	t, zone, err := a.openToWrite(ctx, name, f)
	if err != nil {
		return err
	}
	r, err := t.Rollback(ctx, table.At(to))
	if err != nil {
		return err
	}
	moves := r.FromID != r.SnapshotID
	result := rolledBack{name, f.branchName(), idText(r.SnapshotID), idOrNull(r.FromID), commitIDs(r.LeftBehind), moves && !f.dryRun}
	if !moves {
		report(ctx, a, result, "Nothing was changed: %s is at snapshot %d already.", f.target(name), r.SnapshotID)
		return nil
	}
	report(ctx, a, result, "%s %s to snapshot %d, leaving %s behind.",
		f.verb("Rolled back", "roll back"), f.target(name), r.SnapshotID, wording.Count(int64(len(r.LeftBehind)), "commit"))
	a.listCommits(ctx, r.LeftBehind, zone)
	if result.Changed && a.forPeople() && r.FromID != 0 {
		note("To undo this: %s rollback %s --to %d%s%s", program,
			wording.ShellLine(name), r.FromID, when(f.branch != "", " --branch "+wording.ShellLine(f.branchName())), a.catalogFlags())
	}
	return nil
}

package main

import (
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/lakekit/lakekit/internal/wording"
)

func (a *app) revertCommand() *cobra.Command {
	var f writeFlags
	cmd := &cobra.Command{
		Use:   "revert TABLE SNAPSHOT",
		Short: "Undo one commit, and keep those after it",
		Long: `Undo one commit, and keep those after it. A new commit removes the rows that it
inserted and restores those that it deleted, even if they were compacted since.
SNAPSHOT is an ID that 'lakectl history' shows.

If later commits changed the same rows, it names them and exits with status 4.
A second revert changes nothing. Writers stay where they are, so corrected rows
need the next batch number.`,
		Example: `  lakectl history sales.orders --since '3h ago'
  lakectl revert sales.orders 4812203741950361337 --dry-run
  lakectl revert sales.orders 4812203741950361337 --label reason=wrong-file`,
		Args:              arguments,
		ValidArgsFunction: a.completeTable,
		RunE:              a.run(func(ctx context.Context, args []string) error { return a.revert(ctx, args[0], args[1], &f) }),
	}
	f.register(a, cmd, withBranch, withLabels, withDryRun)
	return cmd
}

type reverted struct {
	Table       string  `iceberg:"table"`
	Branch      string  `iceberg:"branch"`
	RevertedID  string  `iceberg:"reverted_id"`
	SnapshotID  *string `iceberg:"snapshot_id"`
	AddedRows   int64   `iceberg:"added_rows"`
	DeletedRows int64   `iceberg:"deleted_rows"`
	Repeat      bool    `iceberg:"repeat"`
	Changed     bool    `iceberg:"changed"`
}

func (a *app) revert(ctx context.Context, name, snapshot string, f *writeFlags) error {
	// Not WHEN: a time or a branch would name another commit when run again.
	id, err := strconv.ParseInt(snapshot, 10, 64)
	if err != nil {
		return usagef("%q is no snapshot ID; '%s history TABLE' shows that of each commit", snapshot, program)
	}
	t, _, err := a.openToWrite(ctx, name, f)
	if err != nil {
		return err
	}
	c, err := t.Revert(ctx, id)
	if err != nil {
		return err
	}
	result := reverted{name, f.branchName(), idText(id), idOrNull(c.SnapshotID), c.AddedRows, c.DeletedRows, c.Repeat, c.SnapshotID != 0 && !c.Repeat}
	switch {
	case c.Repeat:
		report(ctx, a, result, "Nothing was changed: snapshot %d of %s has been reverted already.", id, f.target(name))
	case c.AddedRows+c.DeletedRows == 0:
		report(ctx, a, result, "Nothing was changed: snapshot %d of %s changed no rows.", id, f.target(name))
	default:
		report(ctx, a, result, "%s snapshot %d of %s, removing %s and restoring %s%s.", f.verb("Reverted", "revert"), id, f.target(name),
			wording.Count(c.DeletedRows, "row"), wording.Count(c.AddedRows, "row"), when(result.Changed, "; it is now at snapshot "+idText(c.SnapshotID)))
	}
	return nil
}

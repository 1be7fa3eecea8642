package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/lakekit/lakekit/internal/wording"
	"github.com/lakekit/lakekit/table"
)

func (a *app) addFilesCommand() *cobra.Command {
	var f writeFlags
	var force bool
	cmd := &cobra.Command{
		Use:   "add-files TABLE LOCATION...",
		Short: "Adopt Parquet files where they lie",
		Long: `Make existing Parquet files part of a table without copying them, all in one
commit or not at all. They must never change or move afterwards.

LOCATION is a file or a folder outside the table's own. Folders named KEY=VALUE
give partition values, as in Hive. Each file must hold a single partition.`,
		Example: `  lakectl add-files sales.orders /data/hive/orders --dry-run
  lakectl add-files sales.orders /data/hive/orders/day=2026-07-25 --label source=hive`,
		Args:              arguments,
		ValidArgsFunction: a.completeTableThenFiles,
		RunE:              a.run(func(ctx context.Context, args []string) error { return a.addFiles(ctx, args[0], args[1:], &f, force) }),
	}
	f.register(a, cmd, withBranch, withLabels, withDryRun)
	cmd.Flags().BoolVar(&force, "force", false, "take files that are older than the table's history, though they may have been adopted then")
	return cmd
}

// adopted is what add-files reports.
type adopted struct {
	Table      string  `iceberg:"table"`
	Branch     string  `iceberg:"branch"`
	DryRun     bool    `iceberg:"dry_run"`
	SnapshotID *string `iceberg:"snapshot_id"`
	AddedRows  int64   `iceberg:"added_rows"`
	AddedFiles int64   `iceberg:"added_files"`
	AddedBytes int64   `iceberg:"added_bytes"`
}

func (a *app) addFiles(ctx context.Context, name string, locations []string, f *writeFlags, force bool) error {
	opts, err := f.options(ctx, nil, a.zone.location)
	if err != nil {
		return err
	}
	if force {
		opts = append(opts, table.Force())
	}
	t, err := a.openTable(ctx, name, append(opts, table.OnProgress(func(p table.Progress) {
		a.progress.show("Examining rows", p.Done, -1, false)
	})))
	if err != nil {
		return err
	}
	a.progress.begin()
	c, err := t.AddFiles(ctx, locations)
	if err != nil {
		return err
	}
	result := adopted{name, f.branchName(), f.dryRun, idOrNull(c.SnapshotID), c.AddedRows, int64(c.AddedFiles), c.AddedBytes}
	var where string
	if c.SnapshotID != 0 {
		where = " in snapshot " + *result.SnapshotID
	}
	report(ctx, a, result, "%s %s to %s%s (%s, %s).", f.verb("Added", "add"),
		wording.Count(result.AddedFiles, "file"), f.target(name), where, wording.Count(c.AddedRows, "row"), wording.Bytes(c.AddedBytes))
	return nil
}

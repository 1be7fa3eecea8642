package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/lakekit/lakekit/internal/wording"
	"github.com/lakekit/lakekit/maintenance"
	"github.com/lakekit/lakekit/table"
)

type compactFlags struct {
	write      writeFlags
	where      conditionsFlag
	zorder     columnsFlag
	sort, full bool
}

func (a *app) compactCommand() *cobra.Command {
	var f compactFlags
	cmd := &cobra.Command{
		Use:   "compact TABLE",
		Short: "Merge small files, and apply deletes",
		Long: `Merge each partition's small files, apply deletes, drop the delete files that no
longer apply, and move files to the current partition spec. The rows stay the same.

A file joins smaller ones only once they add up to half its size, so frequent
runs are cheap; --full merges them regardless. The property
write.target-file-size-bytes sets the size of a full file.

It is safe beside writers, and commits as it goes. If it stops part-way, the
exit status is 6, and the next run goes on from there.`,
		Example: `  lakectl compact sales.orders --dry-run
  lakectl compact sales.orders --where "ordered_at < '2026-07-01'" --full
  lakectl compact sales.orders --zorder customer_id,ordered_at`,
		Args:              arguments,
		ValidArgsFunction: a.completeTable,
		RunE:              a.run(func(ctx context.Context, args []string) error { return a.compact(ctx, args[0], &f) }),
	}
	flags := cmd.Flags()
	flags.Var(&f.where, "where", "compact only the files in which rows may pass a SQL condition")
	flags.BoolVar(&f.sort, "sort", false, "order each partition's rows across its files by the table's sort order")
	flags.Var(&f.zorder, "zorder", "order the rows so that each of these columns prunes files")
	flags.BoolVar(&f.full, "full", false, "merge files however much their sizes differ")
	f.write.register(a, cmd, withBranch, withLabels, withDryRun)
	return cmd
}

type compacted struct {
	Table        string  `iceberg:"table"`
	Branch       string  `iceberg:"branch"`
	SnapshotID   *string `iceberg:"snapshot_id"`
	Commits      int64   `iceberg:"commits"`
	Groups       int64   `iceberg:"groups"`
	RemovedFiles int64   `iceberg:"removed_files"`
	RemovedBytes int64   `iceberg:"removed_bytes"`
	AddedFiles   int64   `iceberg:"added_files"`
	AddedBytes   int64   `iceberg:"added_bytes"`
	DeleteFiles  int64   `iceberg:"removed_delete_files"`
	DryRun       bool    `iceberg:"dry_run"`
}

func (a *app) compact(ctx context.Context, name string, f *compactFlags) error {
	if f.sort && f.zorder != nil {
		return usagef("give --sort or --zorder, not both")
	}
	opts, err := f.write.options(ctx, nil, a.zone.location)
	if err != nil {
		return err
	}
	t, err := a.openTable(ctx, name, append(opts, a.progress.titled("compacting")))
	if err != nil {
		return err
	}
	o := maintenance.CompactOptions{Branch: f.write.branchName(), Sort: f.sort, ZOrder: f.zorder, Full: f.full}
	if f.where != nil {
		o.Where = table.Where(f.where.String())
	}
	plan, err := maintenance.PlanCompaction(ctx, t, o)
	if err != nil {
		return err
	}
	if f.write.dryRun {
		a.reportCompacted(ctx, name, &f.write, maintenance.CompactionReport{
			Groups: len(plan.Groups), RemovedFiles: plan.Files, RemovedBytes: plan.Bytes, RemovedDeleteFiles: plan.DeleteFiles,
		})
		return a.printGroups(plan.Groups)
	}
	a.progress.begin()
	done, err := plan.Run(ctx)
	if a.progress.end(); err != nil && done.Commits == 0 {
		return err
	}
	if a.reportCompacted(ctx, name, &f.write, done); err != nil {
		return partlyDone{err}
	}
	return nil
}

func (a *app) reportCompacted(ctx context.Context, name string, f *writeFlags, done maintenance.CompactionReport) {
	r := compacted{
		name, f.branchName(), idOrNull(done.SnapshotID), int64(done.Commits), int64(done.Groups),
		int64(done.RemovedFiles), done.RemovedBytes, int64(done.AddedFiles), done.AddedBytes, int64(done.RemovedDeleteFiles), f.dryRun,
	}
	deletes, at := wording.Count(r.DeleteFiles, "delete file"), when(!f.dryRun, "; it is now at snapshot "+idText(done.SnapshotID))
	switch {
	case r.RemovedFiles+r.DeleteFiles == 0:
		report(ctx, a, r, "Nothing to do: no files of %s are worth rewriting.", f.target(name))
	case r.RemovedFiles == 0:
		report(ctx, a, r, "%s %s of %s that no data file needs%s.", f.verb("Dropped", "drop"), deletes, f.target(name), at)
	default:
		report(ctx, a, r, "%s %s (%s) of %s%s%s%s.", f.verb("Rewrote", "rewrite"), wording.Count(r.RemovedFiles, "file"), wording.Bytes(r.RemovedBytes), f.target(name),
			when(!f.dryRun, fmt.Sprintf(" as %d (%s)", r.AddedFiles, wording.Bytes(r.AddedBytes))), when(r.DeleteFiles > 0, ", dropping "+deletes), at)
	}
}

// printGroups lists a plan's first groups for people.
func (a *app) printGroups(groups []maintenance.CompactionGroup) error {
	const most = 20
	if !a.forPeople() {
		return nil
	}
	var lines summary
	for _, g := range groups[:min(len(groups), most)] {
		fmt.Fprintln(&lines, safeLine("  %s: %s, %s, %s", cmp.Or(g.Partition, when(g.OldSpec, "earlier partition specs"), "unpartitioned"),
			wording.Count(int64(g.Files), "file"), wording.Count(g.Rows, "row"), wording.Bytes(g.Bytes)))
	}
	if more := len(groups) - most; more > 0 {
		fmt.Fprintln(&lines, "  and", wording.Count(int64(more), "more group"))
	}
	return lines.print()
}

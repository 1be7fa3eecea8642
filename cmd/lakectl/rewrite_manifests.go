package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/lakekit/lakekit/internal/wording"
	"github.com/lakekit/lakekit/maintenance"
)

func (a *app) rewriteManifestsCommand() *cobra.Command {
	var f writeFlags
	cmd := &cobra.Command{
		Use:   "rewrite-manifests TABLE",
		Short: "List a table's files in few manifests, by partition",
		Long: `List a table's files in few manifests, each for its own range of partitions, so
that scans are planned sooner. It changes no rows and reads no data files.

It is safe beside writers, and a second run finds nothing to do. The property
commit.manifest.target-size-bytes sets the size of a manifest.`,
		Example: `  lakectl rewrite-manifests sales.orders --dry-run
  lakectl rewrite-manifests sales.orders`,
		Args:              arguments,
		ValidArgsFunction: a.completeTable,
		RunE:              a.run(func(ctx context.Context, args []string) error { return a.rewriteManifests(ctx, args[0], &f) }),
	}
	f.register(a, cmd, withBranch, withLabels, withDryRun)
	return cmd
}

type manifestsRewritten struct {
	Table      string  `iceberg:"table"`
	Branch     string  `iceberg:"branch"`
	SnapshotID *string `iceberg:"snapshot_id"`
	Replaced   int64   `iceberg:"replaced_manifests"`
	Written    int64   `iceberg:"written_manifests"`
	Files      int64   `iceberg:"files"`
	DryRun     bool    `iceberg:"dry_run"`
}

func (a *app) rewriteManifests(ctx context.Context, name string, f *writeFlags) error {
	opts, err := f.options(ctx, nil, a.zone.location)
	if err != nil {
		return err
	}
	t, err := a.openTable(ctx, name, append(opts, a.progress.titled("rewriting manifests")))
	if err != nil {
		return err
	}
	plan, err := maintenance.PlanManifests(ctx, t, maintenance.ManifestOptions{Branch: f.branchName()})
	if err != nil {
		return err
	}
	done := maintenance.ManifestReport{Replaced: plan.Rewritten, Files: plan.Files}
	if !f.dryRun {
		a.progress.begin()
		done, err = plan.Run(ctx)
		if a.progress.end(); err != nil {
			return err
		}
	}
	result := manifestsRewritten{name, f.branchName(), idOrNull(done.SnapshotID), int64(done.Replaced), int64(done.Written), done.Files, f.dryRun}
	switch {
	case done.Replaced == 0:
		report(ctx, a, result, "Nothing to do: the manifests of %s are in order.", f.target(name))
	case f.dryRun:
		report(ctx, a, result, "Would rewrite %d of the %s of %s (%s, listing %s).",
			plan.Rewritten, wording.Count(int64(plan.Manifests), "manifest"), f.target(name), wording.Bytes(plan.Bytes), wording.Count(plan.Files, "file"))
	default:
		report(ctx, a, result, "Rewrote %s of %s as %d, listing %s, in snapshot %d.",
			wording.Count(result.Replaced, "manifest"), f.target(name), done.Written, wording.Count(done.Files, "file"), done.SnapshotID)
	}
	return nil
}

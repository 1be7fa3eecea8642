package main

import (
	"context"

	"github.com/apache/iceberg-go/table"
	"github.com/apache/iceberg-go/table/compaction"

	"github.com/lakekit/lakekit/bench/internal/job"
)

func compact(a job.Args) (job.Result, error) {
	return timeOnTable(a, func(ctx context.Context, t *table.Table, _ *job.Result) error {
		plan, err := compaction.Analyze(ctx, t, compaction.DefaultConfig())
		if err != nil {
			return err
		}
		var groups []table.CompactionTaskGroup
		for _, g := range plan.Groups {
			groups = append(groups, table.CompactionTaskGroup{PartitionKey: g.PartitionKey, Tasks: g.Tasks, TotalSizeBytes: g.TotalSizeBytes})
		}
		return commit(ctx, t, func(tx *table.Transaction) error {
			_, err := tx.RewriteDataFiles(ctx, groups, table.RewriteDataFilesOptions{})
			return err
		})
	})
}

func expire(a job.Args) (job.Result, error) {
	return timeOnTable(a, func(ctx context.Context, t *table.Table, _ *job.Result) error {
		return commit(ctx, t, func(tx *table.Transaction) error {
			return tx.ExpireSnapshots(table.WithOlderThan(0), table.WithRetainLast(1))
		})
	})
}

func findOrphans(a job.Args) (job.Result, error) {
	return timeOnTable(a, func(ctx context.Context, t *table.Table, result *job.Result) error {
		plan, err := t.PlanOrphanFiles(ctx)
		result.Paths = plan.Files()
		return err
	})
}

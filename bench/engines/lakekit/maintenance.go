package main

import (
	"context"
	"time"

	"github.com/lakekit/lakekit/bench/internal/job"
	"github.com/lakekit/lakekit/maintenance"
	"github.com/lakekit/lakekit/table"
)

func compact(a job.Args) (job.Result, error) {
	return timeOnTable(a, func(ctx context.Context, t *table.Table, _ *job.Result) error {
		plan, err := maintenance.PlanCompaction(ctx, t, maintenance.CompactOptions{})
		if err == nil {
			_, err = plan.Run(ctx)
		}
		return err
	})
}

func expire(a job.Args) (job.Result, error) {
	return timeOnTable(a, func(ctx context.Context, t *table.Table, _ *job.Result) error {
		plan, err := maintenance.PlanExpiry(ctx, t, maintenance.ExpireOptions{OlderThan: time.Now(), RetainLast: 1})
		if err == nil {
			_, err = plan.Run(ctx)
		}
		return err
	})
}

func findOrphans(a job.Args) (job.Result, error) {
	return timeOnTable(a, func(ctx context.Context, t *table.Table, result *job.Result) error {
		plan, err := maintenance.PlanOrphans(ctx, t, maintenance.OrphanOptions{})
		if err != nil {
			return err
		}
		for file, err := range plan.Orphans(ctx) {
			if err != nil {
				return err
			}
			result.Paths = append(result.Paths, file.Location)
		}
		return nil
	})
}

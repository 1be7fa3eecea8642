package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/lakekit/lakekit/bench/internal/job"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

var errNoChange = errors.New("the step changed nothing, so its time means nothing")

// numbered times steps that each need a name of their own.
func numbered(step func(ctx context.Context, t *table.Table, name string) error) job.Op {
	return func(a job.Args) (job.Result, error) {
		n := 0
		return timeOnTable(a, func(ctx context.Context, t *table.Table, _ *job.Result) error {
			n++
			return step(ctx, t, fmt.Sprint("step_", n))
		})
	}
}

func addColumn(ctx context.Context, t *table.Table, name string) error {
	altered, err := t.Alter(ctx, table.AddColumn(name, schema.String))
	if err == nil && !altered.Changed() {
		return errNoChange
	}
	return err
}

func makeTag(ctx context.Context, t *table.Table, name string) error {
	_, err := t.CreateTag(ctx, table.Ref{Name: name})
	return err
}

// rollBack goes to and fro between the two newest snapshots.
func rollBack(a job.Args) (job.Result, error) {
	var to int64
	return timeOnTable(a, func(ctx context.Context, t *table.Table, _ *job.Result) error {
		if to == 0 {
			newest, err := t.History(ctx, table.Newest(1))
			if err != nil {
				return err
			}
			to = newest[0].ParentID
		}
		r, err := t.Rollback(ctx, table.AtSnapshot(to))
		if to = r.FromID; err == nil && r.FromID == r.SnapshotID {
			return errNoChange
		}
		return err
	})
}

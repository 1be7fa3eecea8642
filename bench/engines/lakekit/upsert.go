package main

import (
	"context"
	"os"

	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/lakekit/lakekit/bench/internal/job"
	"github.com/lakekit/lakekit/table"
)

func upsert(a job.Args) (job.Result, error) {
	if !a.Streamed {
		rows, err := source(a)
		if err != nil {
			return job.Result{}, err
		}
		return upsertFrom(a, rows)
	}
	file, err := os.Open(a.Input)
	if err != nil {
		return job.Result{}, err
	}
	defer file.Close()
	stream, err := ipc.NewReader(file)
	if err != nil {
		return job.Result{}, err
	}
	defer stream.Release()
	return upsertFrom(a, table.Arrow(stream))
}

func upsertFrom(a job.Args, rows table.Source) (job.Result, error) {
	return timeOnTable(a, func(ctx context.Context, t *table.Table, _ *job.Result) error {
		_, err := t.Upsert(ctx, rows, table.Merge{Key: []string{"order_id"}})
		return err
	})
}

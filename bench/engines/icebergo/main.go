package main

import (
	"context"
	"log"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/catalog"
	_ "github.com/apache/iceberg-go/io/gocloud/s3"
	"github.com/apache/iceberg-go/table"

	"github.com/lakekit/lakekit/bench/internal/job"
	"github.com/lakekit/lakekit/interop/icebergo"
	"github.com/lakekit/lakekit/interop/peer"
)

func main() {
	racer := &job.Racer{Open: openToRace}
	if err := peer.Serve(map[string]job.Op{
		"append": appendRows, "plan": plan, "scan": scan, "list": listFiles, "ready": racer.Ready, "race": racer.Race,
		"compact": compact, "expire": expire, "orphans": findOrphans,
	}); err != nil {
		log.Fatal(err)
	}
}

// timeOnTable gives each step the handle, which a step that commits must move on.
func timeOnTable(a job.Args, step func(context.Context, *table.Table, *job.Result) error) (job.Result, error) {
	ctx := context.Background()
	cat, err := icebergo.Open(ctx, a.Lake)
	if err != nil {
		return job.Result{}, err
	}
	defer cat.Close()
	open := sync.OnceValues(func() (*table.Table, error) { return cat.LoadTable(ctx, catalog.ToIdentifier(job.Table)) })
	return a.Time(func(result *job.Result) error {
		handle, err := open()
		if err != nil {
			return err
		}
		return step(ctx, handle, result)
	})
}

func commit(ctx context.Context, t *table.Table, change func(*table.Transaction) error) error {
	tx := t.NewTransaction()
	if err := change(tx); err != nil {
		return err
	}
	next, err := tx.Commit(ctx)
	if err == nil {
		*t = *next
	}
	return err
}

func appendRows(a job.Args) (job.Result, error) {
	batches, err := job.ReadStream(a.Input)
	if err != nil {
		return job.Result{}, err
	}
	return timeOnTable(a, func(ctx context.Context, t *table.Table, _ *job.Result) error {
		return appendBatches(ctx, t, batches...)
	})
}

func appendBatches(ctx context.Context, t *table.Table, batches ...arrow.RecordBatch) error {
	rows, err := array.NewRecordReader(batches[0].Schema(), batches)
	if err != nil {
		return err
	}
	defer rows.Release()
	return commit(ctx, t, func(tx *table.Transaction) error { return tx.Append(ctx, rows, nil) })
}

func newScan(t *table.Table, where *job.Equal) *table.Scan {
	var options []table.ScanOption
	if strings.HasPrefix(t.Location(), "s3://") {
		options = append(options, table.WithMaxConcurrency(64)) // as many requests as lakekit makes; its default is one for each core
	}
	if where != nil {
		options = append(options, table.WithRowFilter(iceberg.EqualTo(iceberg.Reference(where.Column), where.Value)))
	}
	return t.Scan(options...)
}

func plan(a job.Args) (job.Result, error) {
	return timeOnTable(a, func(ctx context.Context, t *table.Table, result *job.Result) error {
		tasks, err := newScan(t, a.Where).PlanFiles(ctx)
		for _, task := range tasks {
			result.Paths = append(result.Paths, task.File.FilePath())
		}
		return err
	})
}

func scan(a job.Args) (job.Result, error) {
	return timeOnTable(a, func(ctx context.Context, t *table.Table, result *job.Result) error {
		_, batches, err := newScan(t, a.Where).ToArrowRecords(ctx)
		if err != nil {
			return err
		}
		for batch, err := range batches {
			if err != nil {
				return err
			}
			result.AddBatch(batch, a.Verify)
			batch.Release()
		}
		return nil
	})
}

package main

import (
	"context"
	"io"
	"log"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakekit/lakekit/bench/internal/job"
	"github.com/lakekit/lakekit/catalog"
	_ "github.com/lakekit/lakekit/catalog/postgres"
	_ "github.com/lakekit/lakekit/catalog/sqlite"
	"github.com/lakekit/lakekit/internal/orders"
	"github.com/lakekit/lakekit/interop/peer"
	"github.com/lakekit/lakekit/schema"
	_ "github.com/lakekit/lakekit/storage/s3"
	"github.com/lakekit/lakekit/table"
)

func main() {
	racer := &job.Racer{Open: openToRace}
	if err := peer.Serve(map[string]job.Op{
		"create": create, "append": appendRows, "plan": plan, "scan": scan, "aggregate": aggregate, "ready": racer.Ready, "race": racer.Race,
		"schema": numbered(addColumn), "tag": numbered(makeTag), "rollback": rollBack, "upsert": upsert,
		"compact": compact, "expire": expire, "orphans": findOrphans,
	}); err != nil {
		log.Fatal(err)
	}
}

func openCatalog(ctx context.Context, lake peer.Lake) (catalog.Catalog, error) {
	options := []catalog.Option{catalog.Warehouse(lake.Warehouse)}
	if lake.Properties != nil {
		options = append(options, catalog.Properties(*lake.Properties))
	}
	return catalog.Open(ctx, lake.URI, options...)
}

func create(a job.Args) (job.Result, error) {
	ctx := context.Background()
	cat, err := openCatalog(ctx, a.Lake)
	if err != nil {
		return job.Result{}, err
	}
	defer cat.Close()
	columns, err := schema.Parse(orders.DDL)
	if err == nil {
		_, err = table.Create(ctx, cat, job.Table, columns)
	}
	return job.Result{}, err
}

func timeOnTable(a job.Args, step func(context.Context, *table.Table, *job.Result) error) (job.Result, error) {
	ctx := context.Background()
	cat, err := openCatalog(ctx, a.Lake)
	if err != nil {
		return job.Result{}, err
	}
	defer cat.Close()
	open := sync.OnceValues(func() (*table.Table, error) { return table.Open(ctx, cat, job.Table) })
	return a.Time(func(result *job.Result) error {
		handle, err := open()
		if err != nil {
			return err
		}
		return step(ctx, handle, result)
	})
}

func source(a job.Args) (table.Source, error) {
	if a.Structs && a.Shape != "" {
		return structSources[a.Shape](a)
	}
	if a.Structs {
		return table.Rows(orders.Rows(a.Count, job.Seed)), nil
	}
	batches, err := job.ReadStream(a.Input)
	return sourceOf(batches...), err
}

func sourceOf(batches ...arrow.RecordBatch) table.Source {
	return table.Batches(func(yield func(arrow.RecordBatch, error) bool) {
		for _, batch := range batches {
			if !yield(batch, nil) {
				return
			}
		}
	})
}

func openToRace(a job.Args) (job.Appender, io.Closer, error) {
	ctx := context.Background()
	cat, err := openCatalog(ctx, a.Lake)
	if err != nil {
		return nil, nil, err
	}
	t, err := table.Open(ctx, cat, job.Table)
	return func(batch arrow.RecordBatch) error {
		_, err := t.Append(ctx, sourceOf(batch))
		return err
	}, cat, err
}

func appendRows(a job.Args) (job.Result, error) {
	rows, err := source(a)
	if err != nil {
		return job.Result{}, err
	}
	return timeOnTable(a, func(ctx context.Context, t *table.Table, _ *job.Result) error {
		_, err := t.Append(ctx, rows)
		return err
	})
}

func newScan(t *table.Table, where *job.Equal) *table.Scan {
	if where == nil {
		return t.Scan()
	}
	return t.Scan(table.Where(where.Column+" = ?", where.Value))
}

func plan(a job.Args) (job.Result, error) {
	return timeOnTable(a, func(ctx context.Context, t *table.Table, result *job.Result) error {
		planned, err := newScan(t, a.Where).Plan(ctx)
		if err != nil {
			return err
		}
		for _, task := range planned.Tasks {
			result.Paths = append(result.Paths, task.Path)
		}
		return nil
	})
}

func scan(a job.Args) (job.Result, error) {
	return timeOnTable(a, func(ctx context.Context, t *table.Table, result *job.Result) error {
		if a.Structs {
			for order, err := range table.Read[orders.Order](ctx, newScan(t, a.Where)) {
				if err != nil {
					return err
				}
				result.AddOrder(&order, a.Verify)
			}
			return nil
		}
		for batch, err := range newScan(t, a.Where).Batches(ctx) {
			if err != nil {
				return err
			}
			result.AddBatch(batch, a.Verify)
		}
		return nil
	})
}

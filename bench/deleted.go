package main

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lakekit/lakekit/bench/internal/job"
	"github.com/lakekit/lakekit/catalog"
	_ "github.com/lakekit/lakekit/catalog/sqlite"
	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/internal/deletetest"
	"github.com/lakekit/lakekit/internal/orders"
	"github.com/lakekit/lakekit/interop/peer"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

// undeleted is the yardstick of the rows here: lakekit scanning the same orders before any was deleted.
const undeleted engine = "the scan without deletes"

// Orders go to a million customers at random, so those of the first goneCustomers are 1%, scattered.
const goneCustomers = 10_000

var goneOrders = table.Where("customer_id < ?", goneCustomers)

// A deleter deletes goneOrders in one way.
type deleter func(*lab, catalog.Catalog, *table.Table) error

func deletedScans(s *settings) []workload {
	rows := s.scaled(fullRows)
	return []workload{
		deletedScan("position", rows, deleteByPosition),
		deletedScan("vector", rows, deleteByVector),
		deletedScan("equality", rows, deleteByEquality),
	}
}

func deletedScan(kind string, rows int, remove deleter) workload {
	return workload{
		name: "deleted-" + kind, title: fmt.Sprintf("scan %s rows with 1%% deleted, by %s", count(rows), kind),
		// At most 1.3 times as long.
		engines: []engine{lakekit, undeleted}, targets: []target{{0.77, undeleted}}, mayTrail: true,
		measure: func(l *lab, e engine) (m measurement, err error) {
			s := scan{rows: rows, Args: job.Args{Steps: 1}}
			if e == undeleted {
				return s.measureOn(l, lakekit, lakekit)
			}
			if s.Lake, err = l.tableAfter(remove, rows); err != nil {
				return m, err
			}
			if err := l.checkRead(lakekit, s.Args, l.survivors(rows)); err != nil {
				return m, err
			}
			return l.measure(lakekit, func(call caller) error {
				_, err := call("scan", s.Args)
				return err
			})
		},
	}
}

func (l *lab) survivors(rows int) job.Digest {
	digest, _ := once(l, fmt.Sprint("the survivors of ", rows), func() (d job.Digest, _ error) {
		for _, order := range orders.Rows(rows, job.Seed) {
			if order.CustomerID >= goneCustomers {
				d.AddOrder(&order, true)
			}
		}
		return d, nil
	})
	return digest
}

// tableAfter returns a new table of orders, some of them deleted.
func (l *lab) tableAfter(remove deleter, rows int) (lake peer.Lake, err error) {
	in, err := l.input(rows)
	if err != nil {
		return lake, err
	}
	if lake, err = l.newTable(""); err != nil {
		return lake, err
	}
	if _, err := l.call(lakekit, "append", in.appendTo(lake)); err != nil {
		return lake, err
	}
	cat, err := catalog.Open(l.ctx, lake.URI, catalog.Warehouse(lake.Warehouse))
	if err != nil {
		return lake, err
	}
	defer cat.Close()
	t, err := table.Open(l.ctx, cat, job.Table)
	if err != nil {
		return lake, err
	}
	if err := remove(l, cat, t); err != nil {
		return lake, err
	}
	plan, err := t.Scan().Plan(l.ctx)
	if err == nil && plan.DeleteFiles == 0 {
		err = fmt.Errorf("deleting from %s rows left no delete file to apply", count(rows))
	}
	return lake, err
}

func deleteByPosition(l *lab, _ catalog.Catalog, t *table.Table) error {
	_, err := t.Delete(l.ctx, goneOrders)
	return err
}

func deleteByVector(l *lab, cat catalog.Catalog, t *table.Table) error {
	if _, err := t.Alter(l.ctx, table.UpgradeFormat(3)); err != nil {
		return err
	}
	return deleteByPosition(l, cat, t)
}

// deleteByEquality lists each order's ID, as a change stream would.
func deleteByEquality(l *lab, cat catalog.Catalog, t *table.Table) error {
	gone := t.Scan(goneOrders, table.Select("order_id"))
	key, err := gone.Schema(l.ctx)
	if err != nil {
		return err
	}
	var ids []int64
	for batch, err := range gone.Batches(l.ctx) {
		if err != nil {
			return err
		}
		ids = append(ids, batch.Column(0).(*array.Int64).Int64Values()...)
	}
	entry, err := t.Entry(l.ctx)
	if err != nil {
		return err
	}
	values := column.New(arrow.PrimitiveTypes.Int64, len(ids), 0, [][]byte{nil, arrow.GetBytes(ids)})
	keys := array.NewRecordBatch(schema.ToArrow(key), []arrow.Array{values}, int64(len(ids)))
	file, err := deletetest.Equality(l.ctx, entry, deletetest.Scope{}, key, keys, key.Field(0).ID)
	if err != nil {
		return err
	}
	return deletetest.Commit(l.ctx, cat, entry, file)
}

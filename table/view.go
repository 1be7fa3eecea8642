package table

import (
	"context"
	"iter"
	"time"

	"github.com/lakekit/lakekit/filter"
	"github.com/lakekit/lakekit/internal/rowio"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/snapshot"
	"github.com/lakekit/lakekit/storage"
)

// A view is the head of a branch, against which changes to rows are worked out.
type view struct {
	ctx   context.Context
	table *Table
	files storage.Files
	meta  *metadata.Table
	head  *metadata.Snapshot // nil if there is none
	zone  *time.Location
}

// view returns a transaction's branch, with everything that the attempt has so far.
func (a *attempt) view(tx *Tx) (v view, err error) {
	v = view{ctx: a.ctx, table: tx.table, files: a.base.Files}
	if err := a.closeSnapshot(); err != nil {
		return v, err
	}
	if err := a.batch.Wait(); err != nil {
		return v, err
	}
	if err := tx.files.Wait(); err != nil {
		return v, err
	}
	if v.meta, err = a.metadata(); err != nil {
		return v, err
	}
	if v.zone, err = tx.table.zone(v.meta); err != nil {
		return v, err
	}
	v.head, err = v.meta.Head(tx.settings.branch)
	return v, err
}

// bind ties a condition to the view's schema.
func (v view) bind(c Condition) (*filter.Bound, error) {
	if err := c.check(); err != nil {
		return nil, err
	}
	return filter.Bind(*c.expr, v.meta.Schema(), v.zone)
}

func (v view) plan(where *filter.Bound) ([]snapshot.Task, error) {
	plan, err := snapshot.PlanScan(v.ctx, v.files, v.meta, v.head, where)
	if err != nil {
		return nil, err
	}
	return plan.Tasks, nil
}

// locate yields the live rows of tasks with their positions. It fills in the
// schema and the budget of o, whose nil projection means no columns.
func (v view) locate(tasks []snapshot.Task, o rowio.ReadOptions) iter.Seq2[rowio.Located, error] {
	o.Schema, o.Budget = v.meta.Schema(), v.table.settings.budget/4 // a writer takes the rest
	if o.Projection == nil {
		o.Projection = &schema.Schema{}
	}
	return rowio.Locate(v.ctx, v.files, v.meta, tasks, o)
}

// rewritten returns the columns that a row takes along to another file: the
// table's, and from format version 3 its lineage.
func (v view) rewritten() *schema.Schema { return rowio.RewriteSchema(v.meta) }

// liveRows counts the rows of a task that no delete has removed.
func (v view) liveRows(task snapshot.Task) (n int64, err error) {
	if len(task.Deletes) == 0 {
		return task.Records, nil
	}
	for found, err := range v.locate([]snapshot.Task{task}, rowio.ReadOptions{}) {
		if err != nil {
			return 0, err
		}
		n += found.Batch.NumRows()
	}
	return n, nil
}

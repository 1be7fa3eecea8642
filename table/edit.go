package table

import (
	"context"
	"iter"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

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

// An edit is a change to the rows of some data files, and the files that it wrote.
type edit struct {
	view
	mode  metadata.RowMode
	batch *storage.Batch
	admit func(arrow.RecordBatch) error // tests the rows that it makes; may be nil

	// relies holds the data files whose rows decided the edit. It stands for as long
	// as each is live and has the same deletes.
	relies map[string]bool
	change snapshot.Change
	counts RowCounts
}

// RowCounts is what a write did to a table's rows, whichever files it took.
type RowCounts struct {
	AddedRows, UpdatedRows, DeletedRows int64
}

func (c *RowCounts) add(other RowCounts) {
	c.AddedRows += other.AddedRows
	c.UpdatedRows += other.UpdatedRows
	c.DeletedRows += other.DeletedRows
}

// A removal gathers the rows to take out of each of some tasks.
type removal struct {
	tasks []snapshot.Task
	rows  []*rowio.Positions // nil where there are none
	count int64
}

func newRemoval(tasks []snapshot.Task) *removal {
	return &removal{tasks: tasks, rows: make([]*rowio.Positions, len(tasks))}
}

// add takes positions that it has not been given before.
func (r *removal) add(task int, positions ...int64) {
	for _, position := range positions {
		if r.rows[task] == nil {
			r.rows[task] = new(rowio.Positions)
		}
		r.rows[task].Add(uint64(position))
	}
	r.count += int64(len(positions))
}

// matching finds the live rows of tasks that pass where.
func (v view) matching(tasks []snapshot.Task, where *filter.Bound) (*removal, error) {
	matches := newRemoval(tasks)
	for found, err := range v.locate(tasks, rowio.ReadOptions{Filter: where}) {
		if err != nil {
			return nil, err
		}
		matches.add(found.Task, found.Positions...)
	}
	return matches, nil
}

// remove takes rows out, by delete files or by rewriting as the mode says. An edit
// may call it once for each data file.
func (e *edit) remove(r *removal) error {
	var tasks []snapshot.Task
	var rows []*rowio.Positions
	for i, task := range r.tasks {
		if r.rows[i] != nil {
			tasks, rows, e.relies[task.Path] = append(tasks, task), append(rows, r.rows[i]), true
		}
	}
	switch {
	case len(tasks) == 0:
		return nil
	case e.mode == metadata.MergeOnRead:
		return e.markDeleted(tasks, rows)
	}
	return e.copyWithout(tasks, rows, nil)
}

// markDeleted writes delete files for some rows of each task.
func (e *edit) markDeleted(tasks []snapshot.Task, rows []*rowio.Positions) error {
	change, err := rowio.WriteDeletes(e.ctx, e.batch, e.files, e.meta, tasks, rows)
	e.change.Added, e.change.Removed = append(e.change.Added, change.Added...), append(e.change.Removed, change.Removed...)
	return err
}

// copyWithout replaces data files by copies that lack some rows of each. progress may be nil.
func (e *edit) copyWithout(tasks []snapshot.Task, rows []*rowio.Positions, progress func(done int64)) error {
	e.drop(tasks...)
	return e.write(func(yield func(arrow.RecordBatch, error) bool) {
		for kept, err := range e.locate(tasks, rowio.ReadOptions{Projection: e.rewritten(), Except: rows, Progress: progress}) {
			if !yield(kept.Batch, err) {
				return
			}
		}
	})
}

// drop takes whole data files out.
func (e *edit) drop(tasks ...snapshot.Task) {
	for _, task := range tasks {
		e.change.Removed, e.relies[task.Path] = append(e.change.Removed, task.File()), true
	}
}

// write adds rows that have the columns of [view.rewritten].
func (e *edit) write(rows iter.Seq2[arrow.RecordBatch, error]) error {
	files, err := writeBatches(e.ctx, e.batch, e.meta, rowio.WriteOptions{Budget: e.table.settings.budget * 3 / 4, Rewrite: true}, rows)
	e.change.Added = append(e.change.Added, files...)
	return err
}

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

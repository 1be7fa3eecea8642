package table

import (
	"iter"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakekit/lakekit/filter"
	"github.com/lakekit/lakekit/internal/rowio"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/snapshot"
	"github.com/lakekit/lakekit/storage"
)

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

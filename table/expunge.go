package table

import (
	"context"
	"fmt"
	"slices"

	"github.com/lakekit/lakekit/filter"
	"github.com/lakekit/lakekit/internal/rowio"
	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/snapshot"
)

const (
	editErase = "erase"
	// eraseProperties are not the table's delete properties, whose snapshot isolation
	// would let a rival's file slip past a delete file that is being withdrawn.
	eraseProperties metadata.RowProperties = "lakekit.erase"
)

// Expunge takes files out of a branch, and leaves its head with no record of them. It
// is a step of package maintenance's erasure, which finds the files and deletes them.
//
// Data files are written again without the rows that pass where. What delete files
// remove from other data files is marked anew, by position. A second snapshot then
// drops the manifests' record of all removed files. Neither records the filter.
//
// It fails with [metadata.ErrConflict] if one of the delete files has gone meanwhile.
func (t *Table) Expunge(ctx context.Context, where *filter.Bound, files []manifest.DataFile, opts ...WriteOption) (Commit, error) {
	op := &editOp{name: editErase, properties: eraseProperties, bind: func(v view) (editor, error) {
		bound, err := filter.Decode(where.Encode(), v.meta.Schema())
		return newExpunction(bound, files).editor(), err
	}}
	// One snapshot would do, but other engines' commits find conflicts by that record.
	forget := step(func(a *attempt, tx *Tx) error {
		if err := a.closeSnapshot(); err != nil {
			return err
		}
		next, err := a.snapshotFor(tx)
		if err == nil {
			next.operation, next.change.Forget = editErase, true
		}
		return err
	})
	return t.transact(ctx, opts, func(tx *Tx) error {
		if err := tx.try(ctx, op); err != nil {
			return err
		}
		return tx.change(func() (operation, error) { return forget, nil })
	})
}

// TrimMetadataLog drops an earlier metadata file from the log, with all before it.
// No rows or snapshots are lost, and those files become orphans.
func (t *Table) TrimMetadataLog(ctx context.Context, through string) error {
	_, err := t.commitStep(ctx, []WriteOption{onMain}, func(a *attempt, _ *Tx) error {
		a.update(metadata.TrimMetadataLog{Through: through})
		return nil
	})
	return err
}

type expunction struct {
	where   *filter.Bound
	paths   map[string]bool
	deletes []manifest.DataFile
}

func newExpunction(where *filter.Bound, files []manifest.DataFile) *expunction {
	x := &expunction{where: where, paths: map[string]bool{}}
	for _, f := range files {
		if x.paths[f.Path] = true; f.Content != manifest.Data {
			x.deletes = append(x.deletes, f)
		}
	}
	return x
}

func (x *expunction) editor() editor {
	e := editor{where: x.where, work: x.work, matters: func(_ view, tasks []snapshot.Task) (bool, error) {
		return slices.ContainsFunc(tasks, func(t snapshot.Task) bool { return x.paths[t.Path] || len(x.withdrawn(t)) > 0 }), nil
	}}
	if len(x.deletes) > 0 {
		e.where = nil // they may apply to any file
	}
	return e
}

// withdrawn returns those of a task's deletes that go.
func (x *expunction) withdrawn(task snapshot.Task) []*snapshot.Delete {
	return slices.DeleteFunc(slices.Clone(task.Deletes), func(d *snapshot.Delete) bool { return !x.paths[d.Path] })
}

func (x *expunction) work(e *edit, tasks []snapshot.Task) error {
	var holders, marked []snapshot.Task
	for _, task := range tasks {
		if x.paths[task.Path] {
			task.AllMatch = false // which may speak of the plan's wider filter
			holders = append(holders, task)
		} else if len(x.withdrawn(task)) > 0 {
			marked = append(marked, task)
		}
	}
	if err := x.rewrite(e, holders); err != nil {
		return err
	}
	if err := x.markAnew(e, marked); err != nil {
		return err
	}
	e.change.Removed = append(e.change.Removed, x.deletes...)
	return nil
}

func (x *expunction) rewrite(e *edit, tasks []snapshot.Task) error {
	matches, err := e.matching(tasks, x.where)
	if err != nil {
		return err
	}
	e.counts.DeletedRows += matches.count
	var total int64
	for _, task := range tasks {
		total += task.Records
	}
	return e.copyWithout(tasks, matches.rows, func(done int64) { e.table.ReportProgress(Progress{Done: done, Total: total}) })
}

func (x *expunction) markAnew(e *edit, tasks []snapshot.Task) (err error) {
	rows := make([]*rowio.Positions, len(tasks))
	for i, task := range tasks {
		task.Deletes, e.relies[task.Path] = x.withdrawn(task), true
		if rows[i], err = rowio.Deleted(e.ctx, e.files, e.meta, task); err != nil {
			return fmt.Errorf("carry deletes over: %w", err)
		}
	}
	return e.markDeleted(tasks, rows)
}

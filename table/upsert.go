package table

import (
	"context"
	"errors"
	"fmt"

	"github.com/lakekit/lakekit/internal/merge"
	"github.com/lakekit/lakekit/internal/rowio"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/snapshot"
)

// Columns that the input of an upsert may have besides the table's. A column of the
// table that has one of these names is plain data.
const (
	// ChangeColumn is a string, "insert" or "delete". Rows that have it apply in
	// order, so a key may repeat.
	ChangeColumn = merge.ChangeColumn
	// OrderColumn is binary: the row's position in its source. Changes apply in its
	// bytewise order, and where it is equal, in the input's.
	OrderColumn = merge.OrderColumn
	// KeepColumn is a list of strings: the columns for which this row has no value,
	// and which therefore keep what they had.
	KeepColumn = merge.KeepColumn
)

var (
	// ErrNoKey refuses an upsert for which neither the table nor Merge.Key has a key.
	ErrNoKey = merge.ErrNoKey
	// ErrDuplicateKey refuses rows with the same key when nothing says which is latest.
	ErrDuplicateKey = merge.ErrDuplicateKey
	// ErrNullKey is matched by the error for a row whose key has a null.
	ErrNullKey = merge.ErrNullKey
	// ErrDeletesNeedWriter refuses an upsert that deletes rows, unless it is a writer's
	// [Batch] or has Merge.SoftDelete.
	ErrDeletesNeedWriter = merge.ErrDeletesNeedWriter
)

// Merge says how an upsert's rows meet the table's. The zero value matches them by
// the table's key columns.
type Merge struct {
	// Key names the columns that identify a row, in place of the table's.
	Key []string
	// LatestBy names a column, such as a version or a time, by which an older row
	// never replaces or deletes a newer one. On a tie the later input row wins. Only
	// a delete may lack a value: it is then as new as the change before it in the
	// input, and without one always applies.
	LatestBy string
	// DeleteWhen picks the input rows that are deletes, and makes all rows apply in
	// order. It may test columns that the input has and the table lacks, which take
	// the type of what they are compared with.
	DeleteWhen Condition
	// SoftDelete names a boolean column that a delete sets, in place of removing the
	// row. The row keeps its other values and takes the delete's version. A later
	// insert clears the mark, under LatestBy only if it is strictly newer.
	SoftDelete string
}

// Upsert updates the rows that have the input's keys, and inserts the others, as the
// table's write.merge.mode says. Rows that would not change are not written, so the
// same upsert again makes no snapshot.
//
// Columns, and fields of structs, that the input lacks keep their values; in new rows
// they take their defaults. If the table has a key more than once, each of those rows
// is changed, as by SQL's MERGE.
//
// Input beyond the memory budget waits in a temporary file.
func (t *Table) Upsert(ctx context.Context, rows Source, how Merge, opts ...WriteOption) (Commit, error) {
	return t.transact(ctx, opts, func(tx *Tx) error { return tx.Upsert(ctx, rows, how) })
}

// Upsert updates and inserts rows, as [Table.Upsert] does.
func (tx *Tx) Upsert(ctx context.Context, rows Source, how Merge) error {
	var input *merge.Input
	err := tx.change(func() (_ operation, err error) {
		if input, err = tx.readUpsert(ctx, rows, how); err != nil {
			err = fmt.Errorf("upsert: %w", err)
		}
		return nil, err
	})
	if err != nil || input.Rows() == 0 {
		return err
	}
	return tx.try(ctx, &editOp{name: "upsert", properties: metadata.MergeProperties, bind: func(v view) (editor, error) {
		join, err := merge.NewJoin(input, v.meta)
		if err != nil {
			return editor{}, err
		}
		return editor{
			key: input.KeyIDs(), where: join.Where,
			work: func(e *edit, tasks []snapshot.Task) error { return e.upsert(join, tasks) },
			matters: func(v view, tasks []snapshot.Task) (bool, error) {
				return join.Meets(merge.Table{Tasks: tasks, Locate: v.locate})
			},
		}, nil
	}})
}

func (tx *Tx) readUpsert(ctx context.Context, rows Source, how Merge) (*merge.Input, error) {
	if rows == nil {
		return nil, errNilSource
	}
	if how.DeleteWhen.err != nil {
		return nil, how.DeleteWhen.err
	}
	meta, err := tx.metadata()
	if err != nil {
		return nil, err
	}
	zone, err := tx.table.zone(meta)
	if err != nil {
		return nil, err
	}
	input, err := merge.NewInput(tx.ctx, meta.Schema(), merge.Options{
		Key: how.Key, LatestBy: how.LatestBy, SoftDelete: how.SoftDelete, DeleteWhen: how.DeleteWhen.expr,
		Zone: zone, Budget: tx.table.settings.budget,
		MayDelete: tx.settings.batch != nil, // only then can older input not come again
	})
	if err != nil {
		return nil, err
	}
	tx.atEnd(input.Close)
	for b, err := range rows(context.WithValue(ctx, upsertKey{}, input), input.Schema(), zone) {
		if done := input.Rows(); err == nil {
			err = afterRows(done, input.Add(b))
		}
		if err != nil {
			return nil, err
		}
		tx.table.settings.progress(Progress{Done: input.Rows()})
	}
	return input, errors.Join(ctx.Err(), input.Finish()) // a source that watches ctx may end without an error
}

func (e *edit) upsert(join *merge.Join, tasks []snapshot.Task) error {
	replaced, relied := newRemoval(tasks), make([]bool, len(tasks))
	rows := join.Rows(e.ctx, merge.Table{Tasks: tasks, Locate: e.locate}, func(task int, position int64, outcome merge.Outcome) {
		if relied[task] = true; outcome != merge.Unchanged {
			replaced.add(task, position)
		}
		if outcome == merge.Updated {
			e.counts.UpdatedRows++
		}
	})
	files, err := writeBatches(e.ctx, e.batch, e.meta, rowio.WriteOptions{Budget: e.table.settings.budget / 4, Rewrite: true}, e.admitted(rows))
	if err != nil {
		return err
	}
	e.change.Added = append(e.change.Added, files...)
	e.counts.AddedRows, e.counts.DeletedRows = -e.counts.UpdatedRows, replaced.count-e.counts.UpdatedRows
	for _, f := range files {
		e.counts.AddedRows += f.Records
	}
	for i, task := range tasks {
		if relied[i] {
			e.relies[task.Path] = true
		}
	}
	return e.remove(replaced)
}

package table

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakekit/lakekit/filter"
	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/schema"
)

var (
	// ErrEmptyInput refuses an overwrite that would only remove rows. See [AllowEmpty].
	ErrEmptyInput = errors.New("the input has no rows, so the overwrite would only remove rows")
	// ErrOutsideScope is matched by the error for a row that an overwrite's condition
	// does not pick. A rerun would not replace that row, but add it again.
	ErrOutsideScope = errors.New("it is outside the rows to overwrite")
)

// A Scope says which rows an overwrite replaces: those of [Where], [AllRows] or
// [InputPartitions].
type Scope interface {
	overwrite(ctx context.Context, tx *Tx, rows Source) error
}

// AllowEmpty lets an overwrite take input with no rows, and so remove its scope.
func AllowEmpty() WriteOption { return func(w *writeSettings) { w.allowEmpty = true } }

// Overwrite replaces the rows in a scope with the given ones, in one snapshot. Since
// those must lie in the scope themselves, running it twice gives the same table.
func (t *Table) Overwrite(ctx context.Context, rows Source, scope Scope, opts ...WriteOption) (Commit, error) {
	return t.transact(ctx, opts, func(tx *Tx) error { return tx.Overwrite(ctx, rows, scope) })
}

// Overwrite replaces rows, as [Table.Overwrite] does.
func (tx *Tx) Overwrite(ctx context.Context, rows Source, scope Scope) error {
	if scope == nil {
		scope = Condition{}
	}
	return scope.overwrite(ctx, tx, rows)
}

func (c Condition) overwrite(ctx context.Context, tx *Tx, rows Source) error {
	op := deletion(editOverwrite, c)
	return tx.replace(ctx, op, func(v view) (*appendOp, error) {
		where, err := v.bind(c)
		if err != nil {
			return nil, err
		}
		return tx.writeInput(ctx, v.meta, inspected(rows, func(b arrow.RecordBatch) error { return checkInside(where, v.meta.Schema(), b) }))
	})
}

// replace adds an edit that also brings rows of its own, which write writes.
func (tx *Tx) replace(ctx context.Context, op *editOp, write func(v view) (*appendOp, error)) error {
	err := tx.change(func() (operation, error) {
		v, err := tx.view(ctx)
		if err == nil {
			op.input, err = write(v)
		}
		if err == nil && op.input == nil && !tx.settings.allowEmpty {
			err = ErrEmptyInput
		}
		return nil, err
	})
	if err != nil {
		return err
	}
	return tx.try(ctx, op)
}

// inspected returns rows with each batch shown to inspect, in the table's schema.
func inspected(rows Source, inspect func(b arrow.RecordBatch) error) Source {
	return func(ctx context.Context, s *schema.Schema, zone *time.Location) iter.Seq2[arrow.RecordBatch, error] {
		return func(yield func(arrow.RecordBatch, error) bool) {
			var done int64
			for b, err := range conformed(ctx, rows, s, zone) {
				if err == nil {
					err = afterRows(done, inspect(b))
					done += b.NumRows()
				}
				if !yield(b, err) {
					return
				}
			}
		}
	}
}

func checkInside(where *filter.Bound, s *schema.Schema, b arrow.RecordBatch) error {
	if where == nil {
		return nil
	}
	leaf := func(id int) (schema.Column, arrow.Array) {
		c, _ := schema.FindID(s, id) // the filter is bound to s
		return c, column.Leaf(b, c.Path)
	}
	inside := where.Rows(func(id int) arrow.Array { _, arr := leaf(id); return arr }, int(b.NumRows()))
	if len(inside) == int(b.NumRows()) {
		return nil
	}
	row := 0
	for row < len(inside) && int(inside[row]) == row {
		row++
	}
	var name string
	if ids := where.FieldIDs(); len(ids) > 0 {
		c, _ := leaf(ids[0])
		name = c.FullName
	}
	return &schema.ValueError{Column: name, Row: int64(row), Err: ErrOutsideScope}
}

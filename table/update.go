package table

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakekit/lakekit/filter"
	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/internal/rowio"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/snapshot"
)

// Set gives columns, by name or dotted path, new values. A value is nil for null,
// text in the column's own form, or anything else that [Where] takes as an argument.
type Set map[string]any

// Update sets columns in the rows for which a condition is true, as the table's
// write.update.mode says. Rows that have those values already are left alone, so
// the same update again changes nothing.
func (t *Table) Update(ctx context.Context, set Set, where Condition, opts ...WriteOption) (Commit, error) {
	return t.transact(ctx, opts, func(tx *Tx) error { return tx.Update(ctx, set, where) })
}

// Update changes rows, as [Table.Update] does.
func (tx *Tx) Update(ctx context.Context, set Set, where Condition) error {
	return tx.try(ctx, &editOp{name: "update", properties: metadata.UpdateProperties, bind: func(v view) (editor, error) {
		bound, err := v.bind(where)
		if err != nil {
			return editor{}, err
		}
		assignments, err := set.bind(v)
		if err != nil {
			return editor{}, err
		}
		changes := make([]*filter.Bound, len(assignments))
		for i, a := range assignments {
			changes[i] = filter.DiffersFrom(a.Field, a.value)
		}
		bound = filter.AllOf(bound, filter.AnyOf(changes...))
		return editor{where: bound, work: func(e *edit, tasks []snapshot.Task) error { return e.update(bound, assignments, tasks) }}, nil
	}})
}

type assignment struct {
	schema.Column
	value schema.Value
}

func (set Set) bind(v view) (assignments []assignment, err error) {
	if len(set) == 0 {
		return nil, errors.New("no column is set")
	}
	for _, name := range slices.Sorted(maps.Keys(set)) {
		var a assignment
		if a.Column, err = schema.Find(v.meta.Schema(), name); err != nil {
			return nil, err
		}
		if a.value, err = filter.ValueOf(set[name], a.Type, v.zone); err == nil && a.value == nil && a.Required {
			err = errors.New("it is required, so it cannot be set to null")
		}
		for _, other := range assignments {
			if n := min(len(a.Path), len(other.Path)); slices.Equal(a.Path[:n], other.Path[:n]) {
				err = fmt.Errorf("%q sets it too", other.FullName)
			}
		}
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", a.FullName, err)
		}
		assignments = append(assignments, a)
	}
	return assignments, nil
}

func (e *edit) update(where *filter.Bound, assignments []assignment, tasks []snapshot.Task) error {
	matches := newRemoval(tasks)
	err := e.write(e.admitted(func(yield func(arrow.RecordBatch, error) bool) {
		for found, err := range e.locate(tasks, rowio.ReadOptions{Filter: where, Projection: e.rewritten()}) {
			var updated arrow.RecordBatch
			if err == nil {
				matches.add(found.Task, found.Positions...)
				updated, err = assign(rowio.MarkUpdated(e.meta, found.Batch), assignments)
			}
			if !yield(updated, err) {
				return
			}
		}
	}))
	if err != nil {
		return err
	}
	e.counts.UpdatedRows += matches.count
	return e.remove(matches)
}

func assign(b arrow.RecordBatch, assignments []assignment) (arrow.RecordBatch, error) {
	for _, a := range assignments {
		if parent := a.Path[:len(a.Path)-1]; a.value != nil && len(parent) > 0 && column.Leaf(b, parent).NullN() > 0 {
			return nil, fmt.Errorf(`column %q cannot be set in a row whose struct is null; leave those out with "is not null"`, a.FullName)
		}
		b = column.WithLeaf(b, a.Path, column.Repeat(schema.ArrowType(a.Type), a.value, int(b.NumRows())))
	}
	return b, nil
}

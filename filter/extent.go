package filter

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/schema"
)

// An Extent gathers values of a column, to make a filter that keeps them all. It lists
// them while they fit a limit, and after that knows only the least and the greatest.
type Extent struct {
	field           schema.Field
	values          map[string]struct{} // nil once they are too many
	room            int
	least, greatest schema.Value
}

// NewExtent returns an empty extent that takes about limit bytes at most.
func NewExtent(f schema.Field, limit int) *Extent {
	return &Extent{field: f, values: map[string]struct{}{}, room: limit}
}

// Add takes the values of a canonical array that has no nulls.
func (e *Extent) Add(arr arrow.Array) {
	const entryBytes = 48
	cells, k := column.NewCells(arr), schema.KindOf(e.field.Type)
	for row := range arr.Len() {
		v := cells.At(row)
		if e.least == nil || schema.Compare(k, v, e.least) < 0 {
			e.least = slices.Clone(v)
		}
		if e.greatest == nil {
			e.greatest = slices.Clone(v)
		} else if schema.Compare(k, v, e.greatest) > 0 {
			e.greatest = append(e.greatest[:0], v...)
		}
		if e.values == nil {
			continue
		}
		if _, listed := e.values[string(v)]; !listed {
			e.values[string(v)] = struct{}{}
			if e.room -= entryBytes + len(v); e.room < 0 {
				e.values = nil
			}
		}
	}
}

// Bound keeps the rows that have one of the values, and maybe others.
func (e *Extent) Bound() *Bound {
	if e.values == nil {
		return AllOf(testOf(e.field, opLess, true, e.least), testOf(e.field, opAtMost, false, e.greatest))
	}
	values := make([]schema.Value, 0, len(e.values))
	for v := range e.values {
		values = append(values, schema.Value(v))
	}
	return testOf(e.field, opIn, false, values...)
}

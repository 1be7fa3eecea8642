package datafile

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// The field IDs of the columns of row lineage.
const (
	RowIDField       = 2147483540
	LastUpdatedField = 2147483539
)

// Lineage is what a file's rows inherit where their own lineage is null or absent.
type Lineage struct {
	// FirstRowID is nil if the rows inherit no ID.
	FirstRowID     *int64
	SequenceNumber int64
}

// inheritLineage fills in the nulls of those columns that hold lineage.
func (p *Part) inheritLineage(columns []arrow.Array, rows selection) {
	f := p.group.file
	for i, b := range f.columns {
		switch {
		case b.id == LastUpdatedField:
			columns[i] = coalesce(columns[i], func(int) int64 { return f.lineage.SequenceNumber })
		case b.id == RowIDField && f.lineage.FirstRowID != nil:
			first := *f.lineage.FirstRowID + p.groupPosition + rows.start
			columns[i] = coalesce(columns[i], func(row int) int64 {
				if rows.picks != nil {
					row = int(rows.picks[row])
				}
				return first + int64(row)
			})
		}
	}
}

// coalesce takes over stored, and returns it with its nulls replaced.
func coalesce(stored arrow.Array, inherited func(row int) int64) arrow.Array {
	longs, ok := stored.(*array.Int64)
	if !ok || longs.NullN() == 0 {
		return stored
	}
	defer stored.Release()
	filled := array.NewInt64Builder(memory.DefaultAllocator)
	defer filled.Release()
	filled.Reserve(longs.Len())
	for row, v := range longs.Int64Values() {
		if longs.IsNull(row) {
			v = inherited(row)
		}
		filled.UnsafeAppend(v)
	}
	return filled.NewArray()
}

package randrows

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"pgregory.net/rapid"

	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
)

// Batch generates batches in s of up to maxRows rows, and empty ones.
func Batch(s *schema.Schema, maxRows int) *rapid.Generator[arrow.RecordBatch] {
	return rapid.Custom(func(t *rapid.T) arrow.RecordBatch {
		rows, skipped := evenly(t, maxRows+1), pick(t, 0, 0, 0, 1, 11)
		columns := make([]arrow.Array, s.NumFields())
		for i, f := range s.Fields() {
			columns[i] = drawArray(t, f, make([]bool, skipped+rows))
		}
		return array.NewRecordBatch(schema.ToArrow(s), columns, int64(skipped+rows)).NewSlice(int64(skipped), int64(skipped+rows))
	})
}

// Writable is [Batch] without the rows that spec refuses, such as those that
// truncate the least int.
func Writable(spec *partition.Spec, s *schema.Schema, maxRows int) *rapid.Generator[arrow.RecordBatch] {
	return rapid.Map(Batch(s, maxRows), func(b arrow.RecordBatch) arrow.RecordBatch {
		kept := make([]int32, b.NumRows())
		for i := range kept {
			kept[i] = int32(i)
		}
		for _, f := range spec.Fields() {
			source, _ := schema.FindID(s, f.SourceID())
			cells := column.NewCells(column.Leaf(b, source.Path))
			kept = slices.DeleteFunc(kept, func(row int32) bool {
				_, err := partition.Apply(f.Transform, source.Type, cells.At(int(row)))
				return err != nil
			})
		}
		if int64(len(kept)) == b.NumRows() {
			return b
		}
		return column.TakeBatch(b, kept)
	})
}

// drawArray draws a cell of f for each of hidden, which tells where a parent is
// null. Only there may a required field be null.
func drawArray(t *rapid.T, f schema.Field, hidden []bool) arrow.Array {
	null, valid, nulls := make([]bool, len(hidden)), make([]byte, len(hidden)/8+1), 0
	nullsInFour := pick(t, 0, 1, 1, 1, 2, 4)
	for i := range null {
		if null[i] = nullsInFour > 0 && (hidden[i] || !f.Required) && evenly(t, 4) >= 4-nullsInFour; null[i] {
			nulls++
		} else {
			bitutil.SetBit(valid, i)
		}
	}
	dataType, children := schema.ArrowType(f.Type), schema.Children(f.Type)
	switch schema.KindOf(f.Type) {
	case schema.KindStruct:
		for i := range null {
			null[i] = null[i] || hidden[i]
		}
		fields := make([]arrow.Array, len(children))
		for i, child := range children {
			fields[i] = drawArray(t, child, null)
		}
		return column.New(dataType, len(null), nulls, [][]byte{valid}, fields...)
	case schema.KindList, schema.KindMap:
		offsets, elements := drawElements(t, dataType, children, len(null))
		return column.New(dataType, len(null), nulls, [][]byte{valid, arrow.GetBytes(offsets)}, elements)
	}
	values := rapid.SliceOfN(Value(f.Type), 1, 12).Draw(t, "values")
	b := column.NewBuilder(dataType, len(null))
	for i := range null {
		if null[i] {
			b.Append(nil)
		} else {
			b.Append(pick(t, values...))
		}
	}
	return b.Finish()
}

// drawElements draws the contents of some lists or maps, null ones included.
func drawElements(t *rapid.T, of arrow.DataType, children []schema.Field, count int) (offsets []int32, elements arrow.Array) {
	var keys []schema.Value
	longest := 3
	mapType, isMap := of.(*arrow.MapType)
	if isMap {
		keys = rapid.SliceOfNDistinct(Value(children[0].Type), 1, longest, func(v schema.Value) string { return string(v) }).Draw(t, "keys")
		longest = len(keys)
	}
	offsets = make([]int32, count+1)
	for i := range count {
		offsets[i+1] = offsets[i] + int32(evenly(t, longest+1))
	}
	total := int(offsets[count])
	values := drawArray(t, children[len(children)-1], make([]bool, total))
	if !isMap {
		return offsets, values
	}
	b := column.NewBuilder(mapType.KeyType(), total)
	for i := range total {
		b.Append(keys[i%len(keys)]) // so that no map has a key twice
	}
	return offsets, column.New(mapType.Elem(), total, 0, [][]byte{nil}, b.Finish(), values)
}

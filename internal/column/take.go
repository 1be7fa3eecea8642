package column

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// TakeBatch returns a copy of the given rows of b, in the order given.
func TakeBatch(b arrow.RecordBatch, rows []int32) arrow.RecordBatch {
	columns := make([]arrow.Array, b.NumCols())
	for i, arr := range b.Columns() {
		columns[i] = Take(arr, rows)
	}
	return array.NewRecordBatch(b.Schema(), columns, int64(len(rows)))
}

// Take returns a copy of the given rows of arr, in the order given.
func Take(arr arrow.Array, rows []int32) arrow.Array {
	t, data := arr.DataType(), arr.Data()
	if t.ID() == arrow.NULL {
		return array.NewNull(len(rows))
	}
	var valid []byte
	nulls := 0
	if arr.NullN() > 0 {
		valid = takeBits(arr.NullBitmapBytes(), data.Offset(), rows)
		nulls = len(rows) - bitutil.CountSetBits(valid, 0, len(rows))
	}
	switch arr := arr.(type) {
	case *array.Struct:
		fields := make([]arrow.Array, arr.NumField())
		for i := range fields {
			fields[i] = Take(arr.Field(i), rows)
		}
		return New(t, len(rows), nulls, [][]byte{valid}, fields...)
	case array.ListLike:
		offsets, elements := takeElements(Offsets(arr), rows)
		return New(t, len(rows), nulls, [][]byte{valid, arrow.GetBytes(offsets)}, Take(arr.ListValues(), elements))
	}
	switch l, width := layoutOf(t); {
	case l == variable:
		offsets, text := takeStrings(Offsets(arr), Bytes(arr), rows)
		return New(t, len(rows), nulls, [][]byte{valid, arrow.GetBytes(offsets), text})
	case l == bits:
		return New(t, len(rows), nulls, [][]byte{valid, takeBits(buffer(data, 1), data.Offset(), rows)})
	case width == 4:
		return New(t, len(rows), nulls, [][]byte{valid, takeValues(Values[uint32](arr), rows)})
	case width == 8:
		return New(t, len(rows), nulls, [][]byte{valid, takeValues(Values[uint64](arr), rows)})
	default:
		source, taken := buffer(data, 1), make([]byte, len(rows)*width)
		for i, row := range rows {
			copy(taken[i*width:][:width], source[(data.Offset()+int(row))*width:])
		}
		return New(t, len(rows), nulls, [][]byte{valid, taken})
	}
}

func takeValues[T uint32 | uint64](values []T, rows []int32) []byte {
	taken := make([]T, len(rows))
	for i, row := range rows {
		taken[i] = values[row]
	}
	return arrow.GetBytes(taken)
}

func takeBits(bitmap []byte, offset int, rows []int32) []byte {
	taken := make([]byte, (len(rows)+7)/8)
	for i, row := range rows {
		at := uint(offset) + uint(row)
		taken[i/8] |= bitmap[at/8] >> (at % 8) & 1 << (i % 8)
	}
	return taken
}

func takeOffsets(offsets, rows []int32) []int32 {
	taken := make([]int32, len(rows)+1)
	for i, row := range rows {
		taken[i+1] = taken[i] + offsets[row+1] - offsets[row]
	}
	return taken
}

func takeStrings(offsets []int32, text []byte, rows []int32) (takenOffsets []int32, taken []byte) {
	// Moving a whole block is quicker than calling memmove for a short string.
	const block = 16
	takenOffsets = takeOffsets(offsets, rows)
	total := int(takenOffsets[len(rows)])
	taken = make([]byte, total+block)
	for i, row := range rows {
		from, to := int(offsets[row]), int(offsets[row+1])
		if to-from <= block && from+block <= len(text) {
			*(*[block]byte)(taken[takenOffsets[i]:]) = [block]byte(text[from:])
		} else {
			copy(taken[takenOffsets[i]:], text[from:to])
		}
	}
	return takenOffsets, taken[:total]
}

func takeElements(offsets, rows []int32) (takenOffsets, elements []int32) {
	takenOffsets = takeOffsets(offsets, rows)
	elements = make([]int32, 0, takenOffsets[len(rows)])
	for _, row := range rows {
		for element := offsets[row]; element < offsets[row+1]; element++ {
			elements = append(elements, element)
		}
	}
	return takenOffsets, elements
}

// Leaf returns the field of b at a path of positions through structs, null
// wherever a struct above it is null. It lasts only as long as b.
func Leaf(b arrow.RecordBatch, path []int) arrow.Array {
	arr := b.Column(path[0])
	for _, position := range path[1:] {
		parent := arr.(*array.Struct)
		arr = parent.Field(position)
		if parent.NullN() > 0 && arr.DataType().ID() != arrow.NULL {
			arr = withNullsOf(parent, arr)
		}
	}
	return arr
}

func withNullsOf(parent, child arrow.Array) arrow.Array {
	data := child.Data()
	valid, nulls := make([]byte, (data.Offset()+data.Len()+7)/8), 0
	for i := range data.Len() {
		if parent.IsValid(i) && child.IsValid(i) {
			bitutil.SetBit(valid, data.Offset()+i)
		} else {
			nulls++
		}
	}
	buffers := append([]*memory.Buffer{memory.NewBufferBytes(valid)}, data.Buffers()[1:]...)
	return array.MakeFromData(array.NewData(data.DataType(), data.Len(), buffers, data.Children(), nulls, data.Offset()))
}

// WithLeaf returns b with another array as the field at a path of positions
// through structs. It shares the rest of b's memory.
func WithLeaf(b arrow.RecordBatch, path []int, leaf arrow.Array) arrow.RecordBatch {
	columns := slices.Clone(b.Columns())
	columns[path[0]] = withLeaf(columns[path[0]], path[1:], leaf)
	return array.NewRecordBatch(b.Schema(), columns, b.NumRows())
}

func withLeaf(arr arrow.Array, path []int, leaf arrow.Array) arrow.Array {
	if len(path) == 0 {
		return leaf
	}
	parent := arr.(*array.Struct)
	fields, valid := make([]arrow.Array, parent.NumField()), make([]byte, (arr.Len()+7)/8)
	for i := range fields {
		fields[i] = parent.Field(i)
	}
	fields[path[0]] = withLeaf(fields[path[0]], path[1:], leaf)
	if arr.NullN() > 0 {
		bitutil.CopyBitmap(arr.NullBitmapBytes(), arr.Data().Offset(), arr.Len(), valid, 0)
	}
	return New(arr.DataType(), arr.Len(), arr.NullN(), [][]byte{valid}, fields...)
}

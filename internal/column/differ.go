package column

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// MarkDifferences sets differs[i] where row i of a is not row rows[i] of b, an array
// of the same type. Null equals null, floats are equal if their bits are, and the
// order of a map's entries does not count.
func MarkDifferences(differs []bool, a, b arrow.Array, rows []int32) {
	spellA, spellB := speller(a), speller(b)
	var x, y []byte
	for i, row := range rows {
		if !differs[i] {
			x, y = spellA(x[:0], i), spellB(y[:0], int(row))
			differs[i] = !bytes.Equal(x, y)
		}
	}
}

// A spelling appends bytes that are the same for equal cells, and for no others
// even when more follow.
type spelling func(dst []byte, row int) []byte

func speller(arr arrow.Array) spelling {
	if arr.DataType().ID() == arrow.NULL {
		return func(dst []byte, _ int) []byte { return dst }
	}
	value := valueSpeller(arr)
	return func(dst []byte, row int) []byte {
		if arr.IsNull(row) {
			return append(dst, 0)
		}
		return value(append(dst, 1), row)
	}
}

func valueSpeller(arr arrow.Array) spelling {
	switch arr := arr.(type) {
	case *array.Struct:
		fields := make([]spelling, arr.NumField())
		for i := range fields {
			fields[i] = speller(arr.Field(i))
		}
		return func(dst []byte, row int) []byte {
			for _, field := range fields {
				dst = field(dst, row)
			}
			return dst
		}
	case array.ListLike:
		offsets, element := Offsets(arr), speller(arr.ListValues())
		return func(dst []byte, row int) []byte {
			from, to := int(offsets[row]), int(offsets[row+1])
			if dst = binary.AppendUvarint(dst, uint64(to-from)); arr.DataType().ID() == arrow.MAP {
				return appendSorted(dst, element, from, to)
			}
			for i := from; i < to; i++ {
				dst = element(dst, i)
			}
			return dst
		}
	}
	cells := NewCells(arr)
	return func(dst []byte, row int) []byte {
		v := cells.At(row)
		return append(binary.AppendUvarint(dst, uint64(len(v))), v...)
	}
}

func appendSorted(dst []byte, entry spelling, from, to int) []byte {
	entries := make([][]byte, to-from)
	for i := range entries {
		entries[i] = entry(nil, from+i)
	}
	slices.SortFunc(entries, bytes.Compare)
	return append(dst, bytes.Join(entries, nil)...)
}

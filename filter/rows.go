package filter

import (
	"math/bits"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/schema"
)

// mask has a bit for each row. The bits past the last row mean nothing.
type mask []uint64

func newMask(n int, set bool) mask {
	m := make(mask, (n+63)/64)
	if set {
		m.invert()
	}
	return m
}

func (m mask) invert() {
	for i := range m {
		m[i] = ^m[i]
	}
}

func (m mask) put(row int, set bool) {
	var bit uint64
	if set {
		bit = 1
	}
	m[uint(row)/64] |= bit << (uint(row) % 64)
}

// Rows returns, in ascending order, those of n rows that pass. columns gives the
// canonical array of a field, null wherever a struct above it is null.
func (b *Bound) Rows(columns func(fieldID int) arrow.Array, n int) []int32 {
	passed := b.evaluate(columns, n)
	count := 0
	for i := range passed {
		if left := n - i*64; left < 64 {
			passed[i] &= 1<<left - 1
		}
		count += bits.OnesCount64(passed[i])
	}
	rows := make([]int32, 0, count)
	for i, word := range passed {
		for ; word != 0; word &= word - 1 {
			rows = append(rows, int32(i*64+bits.TrailingZeros64(word)))
		}
	}
	return rows
}

func (b *Bound) evaluate(columns func(fieldID int) arrow.Array, n int) mask {
	if b == nil {
		return newMask(n, true)
	}
	if b.isTest() {
		return b.evaluateTest(columns(b.fieldID))
	}
	passed := newMask(n, b.op == opAnd)
	for _, operand := range b.operands {
		for i, word := range operand.evaluate(columns, n) {
			if b.op == opAnd {
				passed[i] &= word
			} else {
				passed[i] |= word
			}
		}
	}
	return passed
}

func (b *Bound) evaluateTest(arr arrow.Array) mask {
	passed := newMask(arr.Len(), false)
	if b.op != opNull && arr.NullN() < arr.Len() {
		b.markValues(arr, passed)
	}
	if b.negated {
		passed.invert()
	}
	if arr.NullN() == 0 {
		return passed
	}
	valid, keepsNull := newMask(arr.Len(), false), b.keepsNull()
	if arr.NullN() < arr.Len() {
		bitutil.CopyBitmap(arr.NullBitmapBytes(), arr.Data().Offset(), arr.Len(), arrow.GetBytes(valid), 0)
	}
	for i, word := range valid {
		if passed[i] &= word; keepsNull {
			passed[i] |= ^word
		}
	}
	return passed
}

// markValues marks the cells of which [Bound.holds] is true. It may mark nulls.
func (b *Bound) markValues(arr arrow.Array, m mask) {
	// The machine's comparisons agree with ours unless the literal is a NaN,
	// which sorts last.
	switch plain := len(b.values) > 0 && !b.values[len(b.values)-1].IsNaN(b.kind); {
	case plain && (b.kind == schema.KindInt || b.kind == schema.KindDate):
		markNumbers[int32](b, arr, m, schema.Value.Int)
	case plain && b.kind.IsInteger():
		markNumbers[int64](b, arr, m, schema.Value.Int)
	case plain && b.kind == schema.KindFloat:
		markNumbers[float32](b, arr, m, schema.Value.Float)
	case plain && b.kind == schema.KindDouble:
		markNumbers[float64](b, arr, m, schema.Value.Float)
	case b.op == opIn && len(b.values) == 1 && b.kind == schema.KindString:
		offsets, text, wanted := column.Offsets(arr), column.Bytes(arr), string(b.values[0])
		for i := range arr.Len() {
			m.put(i, string(text[offsets[i]:offsets[i+1]]) == wanted)
		}
	default:
		cells := column.NewCells(arr)
		for i := range arr.Len() {
			v := cells.At(i)
			m.put(i, v != nil && b.holds(v))
		}
	}
}

func markNumbers[T int32 | int64 | float32 | float64, Wide int64 | float64](b *Bound, arr arrow.Array, m mask, decode func(schema.Value) Wide) {
	cells, first := column.Values[T](arr), T(decode(b.values[0]))
	switch {
	case b.op == opLess:
		for i, v := range cells {
			m.put(i, v < first)
		}
	case b.op == opAtMost:
		for i, v := range cells {
			m.put(i, v <= first)
		}
	case len(b.values) == 1:
		for i, v := range cells {
			m.put(i, v == first)
		}
	default:
		set := make([]T, len(b.values))
		for i, v := range b.values {
			set[i] = T(decode(v))
		}
		for i, v := range cells {
			_, found := slices.BinarySearch(set, v)
			m.put(i, found)
		}
	}
}

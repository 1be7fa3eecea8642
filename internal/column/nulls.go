package column

import (
	"iter"
	mathbits "math/bits"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
)

// ValidRuns yields the start and end of each run of cells that are not null,
// among the rows in [from, to). A loop over a run need not look for nulls.
func ValidRuns(arr arrow.Array, from, to int) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		if arr.NullN() == 0 {
			_ = from < to && yield(from, to)
			return
		}
		if arr.NullN() == arr.Len() { // an array of the null type has no bitmap
			return
		}
		valid, offset := arr.NullBitmapBytes(), arr.Data().Offset()
		for at, end := offset+from, offset+to; ; {
			start := nextBit(valid, at, end, 0)
			if at = nextBit(valid, start, end, 0xff); start == end || !yield(start-offset, at-offset) {
				return
			}
		}
	}
}

// nextBit returns the position of the first bit in [at, end) that differs from
// those of skip, or end.
func nextBit(bitmap []byte, at, end int, skip byte) int {
	for ; at < end; at = at&^7 + 8 {
		if rest := (bitmap[at/8] ^ skip) >> (at % 8); rest != 0 {
			return min(at+mathbits.TrailingZeros8(rest), end)
		}
	}
	return end
}

// WithValues returns an array of a fixed-width type that is null where arr is.
func WithValues[T arrow.FixedWidthType](arr arrow.Array, t arrow.DataType, values []T) arrow.Array {
	var valid []byte
	if arr.NullN() > 0 {
		valid = make([]byte, (arr.Len()+7)/8)
		bitutil.CopyBitmap(arr.NullBitmapBytes(), arr.Data().Offset(), arr.Len(), valid, 0)
	}
	return New(t, arr.Len(), arr.NullN(), [][]byte{valid, arrow.GetBytes(values)})
}

package datafile

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"math/bits"
	"unicode/utf8"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/format"

	"github.com/lakekit/lakekit/schema"
)

// bounds are the least and greatest value of a page, chunk or file, in
// Parquet's plain form. They leave out NaN, and are nil if nothing else is there.
type bounds struct{ lower, upper []byte }

// tally is what statistics say of a page, chunk or file.
type tally struct {
	bounds
	levels, nulls, nans int64 // levels count values and nulls alike
}

// include adds to t, which keeps none of other's memory.
func (t *tally) include(l *leafSpec, other tally) {
	t.levels += other.levels
	t.nulls += other.nulls
	t.nans += other.nans
	if other.lower == nil {
		return
	}
	if t.lower == nil || l.compare(other.lower, t.lower) < 0 {
		t.lower = bytes.Clone(other.lower)
	}
	if t.upper == nil || l.compare(other.upper, t.upper) > 0 {
		t.upper = bytes.Clone(other.upper)
	}
}

func (b *bounds) widen(l *leafSpec, value []byte) {
	if b.lower == nil || l.compare(value, b.lower) < 0 {
		b.lower = value
	}
	if b.upper == nil || l.compare(value, b.upper) > 0 {
		b.upper = value
	}
}

// compare orders plain values other than NaN, with -0 before 0.
func (l *leafSpec) compare(a, b []byte) int {
	switch l.physical {
	case format.Int32, format.Int64:
		return cmp.Compare(schema.Value(a).Int(), schema.Value(b).Int())
	case format.Float, format.Double:
		x, y := schema.Value(a).Float(), schema.Value(b).Float()
		return cmp.Or(cmp.Compare(x, y), cmp.Compare(math.Copysign(1, x), math.Copysign(1, y)))
	default:
		if l.kind == schema.KindDecimal && a[0] != b[0] {
			return cmp.Compare(int8(a[0]), int8(b[0]))
		}
		return bytes.Compare(a, b)
	}
}

func (l *leafSpec) floating() bool {
	return l.physical == format.Float || l.physical == format.Double
}

// measure finds the bounds and NaNs of d. The bounds may point into d.
func (t *tally) measure(l *leafSpec, d leafData) {
	if d.values(l) == 0 {
		return
	}
	switch l.physical {
	case format.Boolean:
		t.bounds = integerBounds[uint8](d.data)
	case format.Int32:
		t.bounds = integerBounds[int32](d.data)
	case format.Int64:
		t.bounds = integerBounds[int64](d.data)
	case format.Float:
		t.bounds, t.nans = floatBounds[float32](d.data)
	case format.Double:
		t.bounds, t.nans = floatBounds[float64](d.data)
	default:
		t.bounds = stringBounds(l, d)
	}
}

func boundsOf[T uint8 | int32 | int64 | float32 | float64](lower, upper T) bounds {
	both := unsafecast.Slice[byte]([]T{lower, upper})
	return bounds{both[: len(both)/2 : len(both)/2], both[len(both)/2:]}
}

func integerBounds[T uint8 | int32 | int64](data []byte) bounds {
	values := unsafecast.Slice[T](data)
	lower, upper := values[0], values[0]
	for _, v := range values {
		lower, upper = min(lower, v), max(upper, v)
	}
	return boundsOf(lower, upper)
}

func floatBounds[T float32 | float64](data []byte) (b bounds, nans int64) {
	lower, upper := T(math.Inf(1)), T(math.Inf(-1))
	for _, v := range unsafecast.Slice[T](data) {
		switch {
		case v > lower && v < upper:
		case math.IsNaN(float64(v)):
			nans++
		default:
			lower, upper = min(lower, v), max(upper, v)
		}
	}
	if lower > upper {
		return bounds{}, nans
	}
	return boundsOf(lower, upper), nans
}

// stringBounds settles most values by their first eight bytes, read as a number.
func stringBounds(l *leafSpec, d leafData) (b bounds) {
	var sign uint64
	if l.kind == schema.KindDecimal {
		sign = 1 << 63
	}
	least, greatest := uint64(math.MaxUint64), uint64(0)
	data, at := d.data[:cap(d.data)], 0
	for _, length := range d.lengths {
		prefix := bits.ReverseBytes64(binary.LittleEndian.Uint64(data[at:])&firstBytes[min(length, 8)][0]) ^ sign
		if prefix <= least || prefix >= greatest {
			least, greatest = min(least, prefix), max(greatest, prefix)
			b.widen(l, data[at:at+int(length)])
		}
		at += int(length)
	}
	return b
}

// truncated returns bounds that still cover every value, but keep at most n
// characters of a string or bytes of a binary. If no such upper bound exists, it is nil.
func (b bounds) truncated(k schema.Kind, n int) bounds {
	switch {
	case b.lower == nil:
		return b
	case k == schema.KindString:
		return bounds{firstRunes(b.lower, n), stringAbove(b.upper, n)}
	case k == schema.KindBinary:
		return bounds{b.lower[:min(n, len(b.lower))], binaryAbove(b.upper, n)}
	}
	return b
}

func firstRunes(s []byte, n int) []byte {
	if len(s) <= n {
		return s
	}
	end := 0
	for ; n > 0 && end < len(s); n-- {
		_, size := utf8.DecodeRune(s[end:])
		end += size
	}
	return s[:end]
}

func stringAbove(s []byte, n int) []byte {
	prefix := firstRunes(s, n)
	if len(prefix) == len(s) {
		return s
	}
	for len(prefix) > 0 {
		r, size := utf8.DecodeLastRune(prefix)
		prefix = prefix[:len(prefix)-size]
		if r == utf8.MaxRune || (r == utf8.RuneError && size == 1) {
			continue
		}
		if r++; !utf8.ValidRune(r) {
			r = 0xE000 // the first after the surrogates
		}
		return utf8.AppendRune(bytes.Clone(prefix), r)
	}
	return nil
}

func binaryAbove(s []byte, n int) []byte {
	if len(s) <= n {
		return s
	}
	for ; n > 0; n-- {
		if s[n-1] != 0xFF {
			return append(bytes.Clone(s[:n-1]), s[n-1]+1)
		}
	}
	return nil
}

// misleadsJava reports whether these are UUID bounds that would make Iceberg
// Java skip rows: it takes UUIDs from 80 on to be less than the others.
func (b bounds) misleadsJava(k schema.Kind) bool {
	return k == schema.KindUUID && b.lower != nil && b.lower[0] < 0x80 && b.upper[0] >= 0x80
}

// footerBoundLength is where Parquet's own statistics cut long values.
const footerBoundLength = 64

// forFooter returns a copy of b as Parquet's statistics want it: short, and
// with a zero standing for both zeros.
func (b bounds) forFooter(l *leafSpec) bounds {
	short := b.truncated(l.kind, footerBoundLength)
	if short.upper == nil {
		short.upper = b.upper
	}
	short = bounds{bytes.Clone(short.lower), bytes.Clone(short.upper)}
	if l.floating() && b.lower != nil {
		if schema.Value(b.lower).Float() == 0 {
			short.lower[l.width-1] = 0x80
		}
		if schema.Value(b.upper).Float() == 0 {
			short.upper[l.width-1] = 0
		}
	}
	return short
}

package schema

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/lakekit/lakekit/internal/column"
)

// Value is one primitive in Iceberg's single-value binary form, the form in
// which manifests store bounds. A nil Value is null; an empty string is an
// empty Value that is not nil.
type Value []byte

// IntValue returns n as a boolean or as a kind for which [Kind.IsInteger] holds.
func IntValue(k Kind, n int64) Value { return AppendInt(make([]byte, 0, 8), k, n) }

// AppendInt appends what [IntValue] returns.
func AppendInt(dst []byte, k Kind, n int64) []byte {
	switch k {
	case KindBoolean:
		return append(dst, byte(n))
	case KindInt, KindDate:
		return binary.LittleEndian.AppendUint32(dst, uint32(n))
	default:
		return binary.LittleEndian.AppendUint64(dst, uint64(n))
	}
}

// FloatValue returns f as a float or a double.
func FloatValue(k Kind, f float64) Value { return appendFloat(make([]byte, 0, 8), k, f) }

func appendFloat(dst []byte, k Kind, f float64) []byte {
	if math.IsNaN(f) {
		f = math.Float64frombits(canonicalNaN)
	}
	if k == KindFloat {
		return binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(f)))
	}
	return binary.LittleEndian.AppendUint64(dst, math.Float64bits(f))
}

// canonicalNaN is Java's NaN, which partition values must use; Go's differs.
const canonicalNaN = 0x7ff8000000000000

// DecimalValue returns the decimal whose digits, without the point, are unscaled.
func DecimalValue(unscaled decimal128.Num) Value { return column.AppendDecimal(nil, unscaled) }

// Int returns a boolean, integer, date or time. It goes by the value's length,
// so a bound written before its column was widened decodes too.
func (v Value) Int() int64 {
	switch len(v) {
	case 8:
		return int64(binary.LittleEndian.Uint64(v))
	case 4:
		return int64(int32(binary.LittleEndian.Uint32(v)))
	}
	if len(v) == 1 && v[0] != 0 {
		return 1
	}
	return 0
}

// Float returns a float or a double, going by the value's length.
func (v Value) Float() float64 {
	if len(v) == 4 {
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(v)))
	}
	return math.Float64frombits(uint64(v.Int()))
}

// Decimal returns a decimal's digits without the point.
func (v Value) Decimal() decimal128.Num { return column.Decimal(v) }

// IsNaN reports whether v, of kind k, is a NaN.
func (v Value) IsNaN(k Kind) bool { return k.IsFloat() && v != nil && math.IsNaN(v.Float()) }

// Compare orders two values that are not null, as SQL does: -0 equals 0, and
// NaN equals NaN and is above every number.
func Compare(k Kind, a, b Value) int {
	switch {
	case k.IsInteger() || k == KindBoolean:
		return cmp.Compare(a.Int(), b.Int())
	case k.IsFloat():
		// cmp puts NaN lowest, so compare the negations the other way round.
		return cmp.Compare(-b.Float(), -a.Float())
	case k == KindDecimal:
		return a.Decimal().Cmp(b.Decimal())
	default:
		return bytes.Compare(a, b)
	}
}

// Widened returns v, which may date from before its column was widened, as a value
// of kind k. It is nil if v is, or if v is a date that k cannot hold.
func (k Kind) Widened(v Value) Value {
	switch {
	case len(v) != 4:
	case k == KindLong:
		return IntValue(k, v.Int())
	case k == KindDouble:
		return FloatValue(k, v.Float())
	case k == KindTimestamp || k == KindTimestampNs:
		n, err := ticks(v.Int()*secondsPerDay, 0, k.TicksPerSecond())
		if err != nil {
			return nil
		}
		return IntValue(k, n)
	}
	return v
}

// Valid reports whether v is not null and has a length that t can decode.
// Byte strings of any length pass, since their bounds may be cut short.
func Valid(t Type, v Value) bool { return KindOf(t).Decodes(v) }

// Decodes is [Valid] for a kind.
func (k Kind) Decodes(v Value) bool {
	switch k {
	case KindBoolean:
		return len(v) == 1
	case KindInt, KindDate, KindFloat:
		return len(v) == 4
	case KindLong, KindDouble:
		return len(v) == 8 || len(v) == 4
	case KindTime, KindTimestamp, KindTimestamptz, KindTimestampNs, KindTimestamptzNs:
		return len(v) == 8
	case KindDecimal:
		return len(v) >= 1 && len(v) <= 16
	case KindUUID:
		return len(v) == 16
	default:
		return v != nil && k.IsPrimitive()
	}
}

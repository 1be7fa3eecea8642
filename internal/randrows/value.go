package randrows

import (
	"bytes"
	"math"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"pgregory.net/rapid"

	"github.com/lakekit/lakekit/schema"
)

const (
	microsPerHour = 3600_000_000
	microsPerDay  = 24 * microsPerHour
)

// Value generates values of a primitive type, never null.
func Value(of schema.Type) *rapid.Generator[schema.Value] {
	return rapid.Custom(func(t *rapid.T) schema.Value {
		switch k := schema.KindOf(of); {
		case k == schema.KindBoolean:
			return schema.IntValue(k, int64(evenly(t, 2)))
		case k.IsInteger():
			return schema.IntValue(k, drawInteger(t, k))
		case k.IsFloat():
			return schema.FloatValue(k, drawFloat(t))
		case k == schema.KindDecimal:
			return schema.DecimalValue(drawDecimal(t, int32(of.(schema.DecimalType).Precision())))
		case k == schema.KindString:
			return append(schema.Value{}, drawText(t)...)
		case k == schema.KindUUID:
			return drawBytes(t, 16)
		case k == schema.KindFixed:
			return drawBytes(t, of.(schema.FixedType).Len())
		}
		return drawBytes(t, pick(t, 0, 1, 2, 3, 16, 17, 40))
	})
}

func drawInteger(t *rapid.T, k schema.Kind) int64 {
	least, most := int64(math.MinInt64), int64(math.MaxInt64)
	unit := int64(1)
	switch {
	case k == schema.KindInt:
		least, most = math.MinInt32, math.MaxInt32
	case k == schema.KindDate:
		least, most, unit = math.MinInt32, math.MaxInt32, pick[int64](t, 1, 31, 365)
	case k == schema.KindTime:
		least, most, unit = 0, microsPerDay-1, microsPerHour
	case k.IsTimestamp():
		unit = pick[int64](t, microsPerHour, microsPerDay, 31*microsPerDay, 365*microsPerDay) * (k.TicksPerSecond() / 1e6)
	}
	switch evenly(t, 8) {
	case 6:
		return pick(t, least, most, least+1, most-1)
	case 7:
		return rapid.Int64Range(least, most).Draw(t, "integer")
	}
	// At a boundary near the epoch, or a tick to either side.
	return max(least, unit*rapid.Int64Range(-12, 12).Draw(t, "units")+pick[int64](t, 0, -1, 1))
}

func drawFloat(t *rapid.T) float64 {
	switch evenly(t, 4) {
	case 2:
		return pick(t, math.NaN(), math.NaN(), math.Copysign(0, -1), 0, math.Inf(1), math.Inf(-1),
			math.MaxFloat32, math.SmallestNonzeroFloat32, -math.MaxFloat64, 0.1)
	case 3:
		return rapid.Float64().Draw(t, "float")
	}
	return float64(rapid.IntRange(-8, 8).Draw(t, "halves")) / 2
}

func drawDecimal(t *rapid.T, precision int32) decimal128.Num {
	most := decimal128.GetMaxValue(precision)
	var n decimal128.Num
	switch evenly(t, 4) {
	case 1:
		n = decimal128.FromI64(pick[int64](t, 127, 128, 129, 255, 256, 32768, math.MaxInt32+1, math.MaxInt64))
	case 2:
		n = decimal128.New(rapid.Int64Min(0).Draw(t, "high"), rapid.Uint64().Draw(t, "low"))
		_, n = n.Div(most)
	default:
		n = decimal128.FromI64(rapid.Int64Range(0, 30).Draw(t, "unscaled"))
	}
	if n.Greater(most) || evenly(t, 16) == 15 {
		n = most
	}
	if evenly(t, 2) == 1 {
		return n.Negate()
	}
	return n
}

func drawText(t *rapid.T) string {
	const fifteen = "abcdefghijklmno" // bounds are cut after sixteen characters
	switch evenly(t, 4) {
	case 2:
		return pick(t, fifteen+"éa", fifteen+"\ud7ffa", fifteen+"p", fifteen+"pq", strings.Repeat("\U0010ffff", 17),
			"a/b", "x y+z", "5%#", "..", "null", "it's", "\x00", "\uffff", "😀", "a_c", `\`, strings.Repeat("long ", 60))
	case 3:
		return rapid.StringN(0, 20, -1).Draw(t, "text")
	}
	return pick(t, "", "a", "ab", "car", "carp", "cart", "dog", "é", "éé", "Z")
}

func drawBytes(t *rapid.T, length int) schema.Value {
	v := append(schema.Value{}, bytes.Repeat([]byte{pick[byte](t, 0, 0x10, 0x7f, 0x80, 0xe0, 0xff)}, length)...)
	if length > 0 && evenly(t, 2) == 1 {
		v[evenly(t, length)] = rapid.Byte().Draw(t, "byte")
	}
	return v
}

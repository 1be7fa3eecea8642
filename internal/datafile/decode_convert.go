package datafile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/float16"
	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/format"

	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/schema"
)

var (
	errFinerThanMicroseconds = errors.New("a value has nanoseconds, which its type cannot hold")
	errOutOfRange            = errors.New("a value is out of the range of its type")
)

// conversion turns stored values into those of an Arrow array. The zero value
// stands for bytes that need no change.
type conversion struct {
	width int
	fill  func(dst []byte, src *values) error
}

// apply replaces v by its converted values.
func (c conversion) apply(v *values) error {
	if c.fill == nil {
		return nil
	}
	converted := values{width: c.width, n: v.n, data: getBuffer(v.n * c.width)}
	err := c.fill(converted.data, v)
	v.free()
	*v = converted
	return err
}

// conversionTo returns how to read t as a table's type. It allows what Iceberg
// calls a promotion, and other spellings of the same values.
func (t storedType) conversionTo(target schema.Type) (conversion, error) {
	c, ok := conversion{}, false
	switch k := schema.KindOf(target); k {
	case schema.KindBoolean:
		ok = t.physical == format.Boolean
	case schema.KindInt, schema.KindLong:
		c, ok = t.toInteger(k)
	case schema.KindFloat, schema.KindDouble:
		c, ok = t.toFloat(k)
	case schema.KindDecimal:
		c, ok = t.toDecimal(target.(schema.DecimalType))
	case schema.KindDate:
		ok = t.physical == format.Int32 && (t.meaning == meansDate || t.meaning == meansItself)
	case schema.KindTime:
		c, ok = t.toTicks(meansTime, k)
	case schema.KindTimestamp, schema.KindTimestamptz, schema.KindTimestampNs, schema.KindTimestamptzNs:
		c, ok = t.toTicks(meansTimestamp, k)
		if t.physical == format.Int32 && t.meaning == meansDate && !k.HasZone() {
			c, ok = rescaled[int32](24*time.Hour, time.Second/time.Duration(k.TicksPerSecond())), true
		}
	case schema.KindString, schema.KindBinary:
		ok = t.physical == format.ByteArray && t.meaning != meansDecimal
	case schema.KindUUID, schema.KindFixed:
		ok = t.physical == format.FixedLenByteArray && t.meaning != meansDecimal && t.meaning != meansFloat16 &&
			t.width == schema.ArrowType(target).(arrow.FixedWidthDataType).Bytes()
	}
	if !ok {
		return c, fmt.Errorf("it is stored as %s, which cannot be read as %s", t, schema.FormatType(target))
	}
	return c, nil
}

type number interface {
	int32 | uint32 | int64 | float32 | float64
}

func widen[From, To number](dst []byte, src *values) error {
	to := unsafecast.Slice[To](dst)
	for i, v := range unsafecast.Slice[From](src.data) {
		to[i] = To(v)
	}
	return nil
}

// keepIfSigned copies unsigned numbers, unless one has its top bit set.
func keepIfSigned[T int32 | int64](dst []byte, src *values) error {
	for _, v := range unsafecast.Slice[T](src.data) {
		if v < 0 {
			return errOutOfRange
		}
	}
	copy(dst, src.data)
	return nil
}

func (t storedType) toInteger(k schema.Kind) (conversion, bool) {
	unsigned, long := t.meaning == meansUnsigned, k == schema.KindLong
	switch {
	case !t.isInteger() || !unsigned && t.meaning != meansItself || t.width == 8 && !long:
		return conversion{}, false
	case unsigned && t.width == 8:
		return conversion{8, keepIfSigned[int64]}, true
	case unsigned && long:
		return conversion{8, widen[uint32, int64]}, true
	case unsigned:
		return conversion{4, keepIfSigned[int32]}, true
	case long && t.width == 4:
		return conversion{8, widen[int32, int64]}, true
	}
	return conversion{}, true
}

func (t storedType) toFloat(k schema.Kind) (conversion, bool) {
	half, double := t.meaning == meansFloat16 && t.width == 2, k == schema.KindDouble
	switch {
	case half && double:
		return conversion{8, fromFloat16[float64]}, true
	case half:
		return conversion{4, fromFloat16[float32]}, true
	case t.physical == format.Float && double:
		return conversion{8, widen[float32, float64]}, true
	}
	return conversion{}, t.physical == format.Float || t.physical == format.Double && double
}

func fromFloat16[To float32 | float64](dst []byte, src *values) error {
	to := unsafecast.Slice[To](dst)
	for i, half := range unsafecast.Slice[uint16](src.data) {
		to[i] = To(float16.FromBits(half).Float32())
		if half&0x7c00 == 0 { // subnormal: a count of the smallest step
			to[i] = To(math.Copysign(math.Ldexp(float64(half&0x3ff), -24), float64(int16(half))+0.5))
		}
	}
	return nil
}

func (t storedType) toDecimal(target schema.DecimalType) (conversion, bool) {
	natural, _ := t.natural()
	stored, ok := natural.(schema.DecimalType)
	if !ok || stored.Scale() != target.Scale() || stored.Precision() > target.Precision() {
		return conversion{}, false
	}
	c := conversion{width: arrow.Decimal128SizeBytes}
	switch {
	case t.physical == format.Int32:
		c.fill = integersToDecimals[int32]
	case t.physical == format.Int64 && t.meaning == meansUnsigned:
		c.fill = integersToDecimals[uint64]
	case t.physical == format.Int64:
		c.fill = integersToDecimals[int64]
	case t.isBytes() && t.meaning == meansDecimal:
		c.fill = bytesToDecimals
	}
	return c, c.fill != nil
}

func integersToDecimals[T int32 | int64 | uint64](dst []byte, src *values) error {
	to := unsafecast.Slice[decimal128.Num](dst)
	for i, v := range unsafecast.Slice[T](src.data) {
		var high int64
		if v < 0 {
			high = -1
		}
		to[i] = decimal128.New(high, uint64(v))
	}
	return nil
}

func bytesToDecimals(dst []byte, src *values) error {
	to := unsafecast.Slice[decimal128.Num](dst)
	for i := range to {
		digits := src.at(i)
		for ; len(digits) > arrow.Decimal128SizeBytes; digits = digits[1:] {
			if int8(digits[0]) != int8(digits[1])>>7 {
				return errOutOfRange
			}
		}
		to[i] = column.Decimal(digits)
	}
	return nil
}

// toTicks converts times or timestamps to the unit of k.
func (t storedType) toTicks(want meaning, k schema.Kind) (conversion, bool) {
	tick := time.Second / time.Duration(k.TicksPerSecond())
	switch {
	case t.physical == format.Int64 && (t.meaning == meansItself || t.meaning == want && t.tick == tick):
		return conversion{}, true
	case t.meaning != want || t.tick == 0:
		return conversion{}, false
	case t.physical == format.Int96:
		return conversion{8, func(dst []byte, src *values) error { return fromInt96(unsafecast.Slice[int64](dst), src, tick) }}, true
	case t.physical == format.Int32:
		return rescaled[int32](t.tick, tick), true
	}
	return rescaled[int64](t.tick, tick), t.physical == format.Int64
}

func rescaled[T int32 | int64](from, to time.Duration) conversion {
	return conversion{8, func(dst []byte, src *values) error {
		ticks, factor := unsafecast.Slice[int64](dst), max(int64(from/to), 1)
		limit := math.MaxInt64 / factor
		for i, stored := range unsafecast.Slice[T](src.data) {
			switch v := int64(stored); {
			case from < to && v%1000 != 0: // only nanoseconds are finer than a table's unit
				return errFinerThanMicroseconds
			case from < to:
				ticks[i] = v / 1000
			case v > limit || v < -limit:
				return errOutOfRange
			default:
				ticks[i] = v * factor
			}
		}
		return nil
	}}
}

// fromInt96 reads the nanosecond of a day and a Julian day. It adds them in the
// target's unit, since nanoseconds reach only to the year 2262.
func fromInt96(dst []int64, src *values, tick time.Duration) error {
	const julianEpoch = 2440588
	perDay := int64(24 * time.Hour / tick)
	maxDays := math.MaxInt64 / perDay
	for i := range dst {
		stored := src.at(i)
		ticks := int64(binary.LittleEndian.Uint64(stored))
		if tick == time.Microsecond {
			if ticks%1000 != 0 {
				return errFinerThanMicroseconds
			}
			ticks /= 1000
		}
		days := int64(int32(binary.LittleEndian.Uint32(stored[8:]))) - julianEpoch
		dst[i] = days*perDay + ticks
		if days > maxDays || days < -maxDays || dst[i] < days*perDay != (ticks < 0) {
			return errOutOfRange
		}
	}
	return nil
}

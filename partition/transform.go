package partition

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/iceberg-go"
	"github.com/twmb/murmur3"

	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/schema"
)

var (
	// ErrUnknownTransform is matched by the error for a transform that another
	// engine wrote and lakekit cannot compute. Such a table can still be read.
	ErrUnknownTransform = errors.New("unknown transform")
	// ErrOverflow is matched by the error for a value whose transform does not
	// fit the result type, such as truncate(10) of the least int.
	ErrOverflow = errors.New("the result is out of range")
)

// ResultType returns the type of the values that t makes from source.
func ResultType(t Transform, source schema.Type) schema.Type { return t.ResultType(source) }

// Apply returns t of v, a value of type source.
func Apply(t Transform, source schema.Type, v schema.Value) (schema.Value, error) {
	fn, err := compile(t, source)
	if err != nil {
		return nil, err
	}
	if v != nil && !schema.Valid(source, v) {
		return nil, fmt.Errorf("%d bytes are not a value of type %s", len(v), schema.FormatType(source))
	}
	return fn.apply(v)
}

// ApplyAll is [Apply] in place, for the numbers that stand for integers, dates or times.
func ApplyAll(t Transform, source schema.Type, values []int64) error {
	switch fn, err := compile(t, source); {
	case err != nil:
		return err
	case fn.whole == nil:
		return fmt.Errorf("%s of %s does not turn numbers into numbers", t, schema.FormatType(source))
	case !fn.whole(values):
		return fmt.Errorf("%s: %w", t, ErrOverflow)
	}
	return nil
}

// function is a transform bound to its source type. It has whole, or single,
// or for void neither. Both report whether the result fits its type.
type function struct {
	transform Transform
	source    schema.Type
	result    schema.Kind
	// whole transforms integers, dates or times in place.
	whole func(values []int64) bool
	// single transforms a value that is not null. It returns a part of v, or
	// what it has appended to scratch.
	single func(scratch []byte, v schema.Value) (schema.Value, bool)
}

// CheckSources refuses a transform that is known here, and so would be computed from
// its first column alone, if it has several.
func CheckSources(t Transform, sourceIDs []int) error {
	if _, unknown := t.(iceberg.UnknownTransform); !unknown && len(sourceIDs) > 1 {
		return fmt.Errorf("the multi-argument transform %s of fields %v: %w", t, sourceIDs, errors.ErrUnsupported)
	}
	return nil
}

func checkSource(t Transform, source schema.Type) error {
	if !schema.KindOf(source).IsPrimitive() || !t.CanTransform(source) {
		return fmt.Errorf("%s does not take type %s", t, schema.FormatType(source))
	}
	return nil
}

func compile(t Transform, source schema.Type) (function, error) {
	fn := function{transform: t, source: source, result: schema.KindOf(ResultType(t, source))}
	if isVoid(t) {
		return fn, nil
	}
	if _, err := t.MarshalText(); err != nil { // which checks widths and bucket counts
		return fn, err
	}
	switch k := schema.KindOf(source); t := t.(type) {
	case iceberg.IdentityTransform:
		fn.identity(k)
	case iceberg.BucketTransform:
		fn.bucket(k, uint32(t.NumBuckets))
	case iceberg.TruncateTransform:
		fn.truncate(k, t.Width)
	case iceberg.HourTransform:
		fn.whole = func(values []int64) bool { return toHours(k, values) }
	case iceberg.DayTransform:
		fn.whole = func(values []int64) bool { toDays(k, values); return true }
	case iceberg.MonthTransform:
		fn.whole = func(values []int64) bool { toMonths(k, values); return true }
	case iceberg.YearTransform:
		fn.whole = func(values []int64) bool { toYears(k, values); return true }
	default:
		return fn, fmt.Errorf("%w %.60q", ErrUnknownTransform, t)
	}
	return fn, checkSource(t, source)
}

// apply returns a result that shares no memory with v.
func (fn *function) apply(v schema.Value) (schema.Value, error) {
	var result schema.Value
	fits := true
	switch {
	case v == nil:
	case fn.whole != nil:
		values := []int64{v.Int()}
		fits = fn.whole(values)
		result = schema.IntValue(fn.result, values[0])
	case fn.single != nil:
		result, fits = fn.single(nil, v)
		result = bytes.Clone(result)
	}
	if !fits {
		return nil, fmt.Errorf("%s of %s: %w", fn.transform, schema.AppendText(nil, fn.source, v, nil), ErrOverflow)
	}
	return result, nil
}

func (fn *function) identity(k schema.Kind) {
	switch {
	case k.IsInteger():
		fn.whole = func([]int64) bool { return true }
	case k.IsFloat():
		nan := schema.FloatValue(k, math.NaN())
		fn.single = func(_ []byte, v schema.Value) (schema.Value, bool) {
			if v.IsNaN(k) {
				return nan, true
			}
			return v, true
		}
	default:
		fn.single = keepValue
	}
}

func keepValue(_ []byte, v schema.Value) (schema.Value, bool) { return v, true }

func (fn *function) bucket(k schema.Kind, buckets uint32) {
	if !k.IsInteger() {
		fn.single = func(scratch []byte, v schema.Value) (schema.Value, bool) {
			if k == schema.KindDecimal {
				v = column.AppendDecimal(scratch, v.Decimal()) // the hash is of the shortest form
			}
			return schema.AppendInt(scratch, schema.KindInt, bucketOf(murmur3.Sum32(v), buckets)), true
		}
		return
	}
	fn.whole = func(values []int64) bool {
		toMicros(k, values)
		for i, v := range values {
			values[i] = bucketOf(finishHash(mixWord(mixWord(0, uint32(v)), uint32(v>>32))^8), buckets)
		}
		return true
	}
}

func bucketOf(hash, buckets uint32) int64 { return int64(hash & math.MaxInt32 % buckets) }

// mixWord and finishHash are the two steps of 32-bit Murmur3. Inlined for the
// eight bytes of an integer, they are much quicker than the general call.
func mixWord(hash, word uint32) uint32 {
	return bits.RotateLeft32(hash^bits.RotateLeft32(word*0xcc9e2d51, 15)*0x1b873593, 13)*5 + 0xe6546b64
}

func finishHash(hash uint32) uint32 {
	hash = (hash ^ hash>>16) * 0x85ebca6b
	hash = (hash ^ hash>>13) * 0xc2b2ae35
	return hash ^ hash>>16
}

func (fn *function) truncate(k schema.Kind, width int) {
	switch k {
	case schema.KindInt:
		fn.whole = func(values []int64) bool { return truncateInts(values, int64(width), math.MinInt32) }
	case schema.KindLong:
		fn.whole = func(values []int64) bool { return truncateInts(values, int64(width), math.MinInt64) }
	case schema.KindDecimal:
		precision := int32(fn.source.(schema.DecimalType).Precision())
		fn.single = func(scratch []byte, v schema.Value) (schema.Value, bool) {
			n := truncateDecimal(v.Decimal(), uint64(width))
			return column.AppendDecimal(scratch, n), n.FitsInPrecision(precision)
		}
	case schema.KindString:
		fn.single = func(_ []byte, v schema.Value) (schema.Value, bool) { return truncateText(v, width), true }
	default:
		fn.single = func(_ []byte, v schema.Value) (schema.Value, bool) { return v[:min(len(v), width)], true }
	}
}

func truncateInts(values []int64, width, least int64) bool {
	for i, v := range values {
		excess := v % width
		excess += width & (excess >> 63)
		if v < least+excess {
			return false
		}
		values[i] = v - excess
	}
	return true
}

func truncateDecimal(n decimal128.Num, width uint64) decimal128.Num {
	size := n.Abs()
	excess := bits.Rem64(uint64(size.HighBits()), size.LowBits(), width)
	if n.Sign() < 0 && excess > 0 {
		excess = width - excess
	}
	return n.Sub(decimal128.FromU64(excess))
}

func truncateText(text []byte, characters int) []byte {
	for i, b := range text {
		if utf8.RuneStart(b) {
			if characters--; characters < 0 {
				return text[:i]
			}
		}
	}
	return text
}

package aggregate

import (
	"fmt"
	"math"
	"math/big"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/iceberg-go"

	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/schema"
)

const (
	mostDigits = 38
	// meanDigits is how many more digits a decimal's average has, if they fit.
	meanDigits = 4
)

// sumOf returns how to sum or average c, and the result's type; or nil if c is no number.
func sumOf(c *schema.Column, mean bool) (start func() accumulator, result schema.Type) {
	exact := exactSums{name: c.FullName, mean: mean}
	if result = schema.Long; mean {
		result = schema.Double
	}
	switch schema.KindOf(c.Type) {
	case schema.KindInt:
		return func() accumulator { return &intSums[int32]{exact} }, result
	case schema.KindLong:
		return func() accumulator { return &intSums[int64]{exact} }, result
	case schema.KindFloat:
		return func() accumulator { return &floatSums[float32]{mean: mean} }, schema.Double
	case schema.KindDouble:
		return func() accumulator { return &floatSums[float64]{mean: mean} }, schema.Double
	case schema.KindDecimal:
		t := c.Type.(schema.DecimalType)
		more := min(meanDigits, mostDigits-t.Precision())
		if result = iceberg.DecimalTypeOf(mostDigits, t.Scale()); mean {
			result = iceberg.DecimalTypeOf(t.Precision()+more, t.Scale()+more)
		}
		return func() accumulator { return &decimalSums{exact, more} }, result
	}
	return nil, nil
}

// An exactSum has 192 bits, which no count of 128-bit values can overflow. So only
// the final sum must fit its type, whatever the order of the rows.
type exactSum struct {
	low, middle, high uint64
	count             int64
}

func (s *exactSum) add(high int64, low uint64, count int64) {
	var carry uint64
	s.low, carry = bits.Add64(s.low, low, 0)
	s.middle, carry = bits.Add64(s.middle, uint64(high), carry)
	s.high, _ = bits.Add64(s.high, uint64(high>>63), carry)
	s.count += count
}

func (s *exactSum) asInt64() (n int64, fits bool) {
	n = int64(s.low)
	return n, s.middle == uint64(n>>63) && s.high == s.middle
}

func (s *exactSum) asBig() *big.Int {
	n := big.NewInt(int64(s.high))
	for _, word := range []uint64{s.middle, s.low} {
		n.Add(n.Lsh(n, 64), new(big.Int).SetUint64(word))
	}
	return n
}

type exactSums struct {
	states[exactSum]
	name string
	mean bool
}

func (e *exactSums) overflow(limit string) error {
	return fmt.Errorf("column %q: %w: it does not fit %s; sum fewer rows at a time, or ask for avg and count", e.name, ErrOverflow, limit)
}

type intSums[T int32 | int64] struct{ exactSums }

func (s *intSums[T]) add(groups []int32, arr arrow.Array) {
	values, of := column.Values[T](arr), s.of
	for from, to := range column.ValidRuns(arr, 0, len(values)) {
		if groups == nil {
			high, low := sumInts(values[from:to])
			of[onlyGroup].add(high, low, int64(to-from))
			continue
		}
		for i, v := range values[from:to] {
			of[groups[from+i]].add(int64(v)>>63, uint64(v), 1)
		}
	}
}

func sumInts[T int32 | int64](values []T) (high int64, low uint64) {
	for _, v := range values {
		var carry uint64
		low, carry = bits.Add64(low, uint64(v), 0)
		high += int64(v)>>63 + int64(carry)
	}
	return high, low
}

func (s *intSums[T]) appendResult(dst []byte, group int32) (schema.Value, error) {
	const exactInDouble = 1 << 53
	sum := &s.of[group]
	switch n, fits := sum.asInt64(); {
	case sum.count == 0:
		return nil, nil
	case s.mean && fits && -exactInDouble <= n && n <= exactInDouble:
		return schema.FloatValue(schema.KindDouble, float64(n)/float64(sum.count)), nil
	case s.mean:
		mean, _ := new(big.Rat).SetFrac(sum.asBig(), big.NewInt(sum.count)).Float64()
		return schema.FloatValue(schema.KindDouble, mean), nil
	case fits:
		return schema.AppendInt(dst, schema.KindLong, n), nil
	}
	return nil, s.overflow("a long")
}

type decimalSums struct {
	exactSums
	moreDigits int // of an average
}

func (s *decimalSums) add(groups []int32, arr arrow.Array) {
	values, of := column.Values[decimal128.Num](arr), s.of
	for from, to := range column.ValidRuns(arr, 0, len(values)) {
		for i, v := range values[from:to] {
			of[groupOf(groups, from+i)].add(v.HighBits(), v.LowBits(), 1)
		}
	}
}

func (s *decimalSums) appendResult(dst []byte, group int32) (schema.Value, error) {
	sum := &s.of[group]
	if sum.count == 0 {
		return nil, nil
	}
	n := sum.asBig()
	if s.mean { // with halves rounded away from zero
		n.Mul(n, big.NewInt(2*int64(math.Pow10(s.moreDigits))))
		n.Add(n, big.NewInt(int64(n.Sign())*sum.count))
		n.Quo(n, big.NewInt(2*sum.count))
	}
	if n.BitLen() < 128 {
		if result := decimal128.FromBigInt(n); result.FitsInPrecision(mostDigits) {
			return column.AppendDecimal(dst, result), nil
		}
	}
	return nil, s.overflow("38 digits")
}

// A floatSum keeps what each addition rounded away, and adds it back at the end.
type floatSum struct {
	sum, lost float64
	count     int64
}

func (s floatSum) plus(v float64) floatSum {
	sum := s.sum + v
	added := sum - s.sum
	return floatSum{sum, s.lost + ((s.sum - (sum - added)) + (v - added)), s.count + 1}
}

type floatSums[T float32 | float64] struct {
	states[floatSum]
	mean bool
}

func (s *floatSums[T]) add(groups []int32, arr arrow.Array) {
	values, of := column.Values[T](arr), s.of
	for from, to := range column.ValidRuns(arr, 0, len(values)) {
		if groups == nil {
			sum := of[onlyGroup]
			for _, v := range values[from:to] {
				sum = sum.plus(float64(v))
			}
			of[onlyGroup] = sum
			continue
		}
		for i, v := range values[from:to] {
			sum := &of[groups[from+i]]
			*sum = sum.plus(float64(v))
		}
	}
}

func (s *floatSums[T]) appendResult(_ []byte, group int32) (schema.Value, error) {
	sum := s.of[group]
	if sum.count == 0 {
		return nil, nil
	}
	if !math.IsNaN(sum.lost) { // as it is after an infinity
		sum.sum += sum.lost
	}
	if s.mean {
		sum.sum /= float64(sum.count)
	}
	return schema.FloatValue(schema.KindDouble, sum.sum), nil
}

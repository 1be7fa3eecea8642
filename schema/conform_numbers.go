package schema

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/lakekit/lakekit/internal/column"
)

// maxPrecision is the most digits that a decimal has.
const maxPrecision = 38

var errInexact = errors.New("it would have to be rounded")

func isNumber(k Kind) bool { return k == KindInt || k == KindLong || k.IsFloat() || k == KindDecimal }

func (job cast) numbers() (arrow.Array, error) {
	switch id, k := job.from.DataType().ID(), KindOf(job.to.Type); {
	case id == arrow.DECIMAL128 && k == KindDecimal:
		scale, to := int(job.from.DataType().(arrow.DecimalType).GetScale()), job.to.Type.(DecimalType)
		return fitEach(job, column.Values[decimal128.Num](job.from), func(n decimal128.Num) (decimal128.Num, error) {
			return Decimal{n, scale}.fit(to)
		})
	case arrow.IsDecimal(id) || k == KindDecimal:
		return job.numbersAsText()
	case job.sameType():
		return job.share(), nil
	case k == KindInt:
		return fitNumbers[int32](job)
	case k == KindLong:
		return fitNumbers[int64](job)
	case k == KindFloat:
		return fitNumbers[float32](job)
	}
	return fitNumbers[float64](job)
}

// fitNumbers converts integers and floats to a To that is the same number.
func fitNumbers[To int32 | int64 | float32 | float64](job cast) (arrow.Array, error) {
	const pastLong = 1 << 63 // where converting a float to an integer is undefined
	toFloat, cause := KindOf(job.to.Type).IsFloat(), errOutOfRange
	if arrow.IsFloating(job.from.DataType().ID()) {
		return fitEach(job, floatsOf(job.from), func(f float64) (To, error) {
			switch {
			case toFloat && math.IsNaN(f), float64(To(f)) == f && (toFloat || f < pastLong):
				return To(f), nil
			case toFloat && math.Abs(f) <= math.MaxFloat32 || math.Abs(f-math.Trunc(f)) > 0:
				cause = errInexact
			case math.IsNaN(f):
				cause = errNotNumber
			}
			return 0, job.to.misfit(fmt.Sprint(f), cause)
		})
	}
	unsigned := job.from.DataType().ID() == arrow.UINT64
	return fitEach(job, integersOf(job.from), func(n int64) (To, error) {
		switch {
		case unsigned && n < 0:
			return 0, job.to.misfit(fmt.Sprint(uint64(n)), errors.New("it needs a decimal(20,0)"))
		case int64(To(n)) == n && (!toFloat || float64(To(n)) < pastLong):
			return To(n), nil
		case toFloat:
			cause = errInexact
		}
		return 0, job.to.misfit(fmt.Sprint(n), cause)
	})
}

// integersOf returns the cells of an array of integers, dates or times. Those of
// a uint64 array keep their bits.
func integersOf(arr arrow.Array) []int64 {
	switch t := arr.DataType().(arrow.FixedWidthDataType); {
	case t.ID() == arrow.UINT8:
		return widen[uint8, int64](arr)
	case t.ID() == arrow.UINT16:
		return widen[uint16, int64](arr)
	case t.ID() == arrow.UINT32:
		return widen[uint32, int64](arr)
	case t.BitWidth() == 8:
		return widen[int8, int64](arr)
	case t.BitWidth() == 16:
		return widen[int16, int64](arr)
	case t.BitWidth() == 32:
		return widen[int32, int64](arr)
	}
	return column.Values[int64](arr)
}

func floatsOf(arr arrow.Array) []float64 {
	switch arr := arr.(type) {
	case *array.Float16:
		floats := make([]float64, arr.Len())
		for i := range floats {
			floats[i] = float64(arr.Value(i).Float32())
		}
		return floats
	case *array.Float32:
		return widen[float32, float64](arr)
	}
	return column.Values[float64](arr)
}

func widen[From arrow.IntType | arrow.UintType | float32, To int64 | float64](arr arrow.Array) []To {
	wide := make([]To, arr.Len())
	for i, v := range column.Values[From](arr) {
		wide[i] = To(v)
	}
	return wide
}

// numbersAsText converts to and from decimals through their digits. A float
// counts as the shortest decimal that reads back as it, so 19.99 stays 19.99.
func (job cast) numbersAsText() (arrow.Array, error) {
	k, parse := KindOf(job.to.Type), TextParser(job.to.Type, nil)
	return job.build(func(scratch []byte, i int) ([]byte, error) {
		text := numberText(job.from, i)
		value, err := parse(scratch, text)
		if err == nil && k.IsFloat() && !sameDigits(text, Value(value).Float(), floatBits(k)) {
			err = job.to.misfit(text, errInexact)
		}
		return value, err
	})
}

func numberText(arr arrow.Array, i int) string {
	t, ok := arr.DataType().(arrow.DecimalType)
	if !ok {
		return arr.ValueStr(i)
	}
	d := Decimal{Scale: int(t.GetScale())}
	switch arr := arr.(type) {
	case *array.Decimal32:
		d.Unscaled = decimal128.FromI64(int64(arr.Value(i)))
	case *array.Decimal64:
		d.Unscaled = decimal128.FromI64(int64(arr.Value(i)))
	case *array.Decimal128:
		d.Unscaled = arr.Value(i)
	case *array.Decimal256:
		return fmt.Sprintf("%de%d", arr.Value(i).BigInt(), -d.Scale)
	}
	return d.String()
}

// sameDigits reports whether f, which is nearest to the number in text, prints
// as that number.
func sameDigits(text string, f float64, bits int) bool {
	exact, _ := new(big.Rat).SetString(text)
	printed, _ := new(big.Rat).SetString(strconv.FormatFloat(f, 'e', -1, bits))
	return exact != nil && printed != nil && exact.Cmp(printed) == 0
}

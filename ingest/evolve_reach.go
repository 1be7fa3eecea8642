package ingest

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go"

	"github.com/lakekit/lakekit/schema"
)

const (
	// floatDigits is how many decimal digits any float keeps.
	floatDigits  = 6
	maxPrecision = 38
)

// reach is how large and how fine a column's numbers are written, which tells
// whether they need a wider type than it has.
type reach struct {
	wholeDigits        int
	pastInt, pastFloat bool
	// pastDouble is a number that a double would round.
	pastDouble string
}

func (r *reach) merge(other reach) {
	r.wholeDigits = max(r.wholeDigits, other.wholeDigits)
	r.pastInt, r.pastFloat = r.pastInt || other.pastInt, r.pastFloat || other.pastFloat
	r.pastDouble = cmp.Or(r.pastDouble, other.pastDouble)
}

// measureCell notes a CSV field under both readings of its marks.
func (g *guesser) measureCell(s *shape, text string) {
	v := &g.readings
	v.read(numbers, strings.TrimSpace(text))
	for reading, r := range [...]*reach{&s.reach, &s.spelled.reach} {
		if v.ok[reading] {
			r.note(view(v.plain[reading]))
		} else {
			r.note(text)
		}
	}
}

// note passes over all but plain numbers. One that no type of its family holds is a
// bad value, and widens nothing.
func (r *reach) note(text string) {
	unsigned := strings.TrimLeft(text, "+-")
	whole, rest := cutDigits(unsigned)
	var fraction string
	if strings.HasPrefix(rest, ".") {
		fraction, rest = cutDigits(rest[1:])
	}
	exponent := 0
	if rest != "" {
		if rest[0]|0x20 != 'e' {
			return
		}
		n, err := strconv.ParseInt(rest[1:], 10, 16)
		if exponent = int(n); err != nil {
			return
		}
	}
	if whole == "" && fraction == "" {
		return
	}
	if exponent == 0 && len(whole)+len(fraction) <= floatDigits {
		r.wholeDigits = max(r.wholeDigits, len(strings.TrimLeft(whole, "0")))
		return
	}
	significant := strings.TrimLeft(whole+fraction, "0")
	wholeDigits := len(significant) - len(fraction) + exponent
	f, err := strconv.ParseFloat(text, 64)
	if significant = strings.TrimRight(significant, "0"); err != nil || significant == "" {
		return
	}
	if wholeDigits <= maxPrecision {
		r.wholeDigits = max(r.wholeDigits, wholeDigits)
	}
	r.pastInt = r.pastInt || wholeDigits >= len(significant) && (f > math.MaxInt32 || f < math.MinInt32) && math.Abs(f) <= math.MaxInt64
	r.pastFloat = r.pastFloat || !printsAs(float64(float32(f)), 32, significant)
	if r.pastDouble == "" && len(significant) > exactDigits && !printsAs(f, 64, significant) {
		r.pastDouble = strings.Clone(text[:min(len(text), 60)])
	}
}

// printsAs reports whether f has these digits, in its shortest form or as printf gives it.
func printsAs(f float64, bits int, digits string) bool {
	var scratch [32]byte
	for _, precision := range []int{-1, len(digits) - 1} {
		mantissa, _, _ := strings.Cut(view(strconv.AppendFloat(scratch[:0], math.Abs(f), 'e', precision, bits)), "e")
		if mantissa[0] == digits[0] && strings.TrimPrefix(mantissa[1:], ".") == digits[1:] {
			return true
		}
	}
	return false
}

// widen returns the type that t must become to hold the numbers, if Iceberg allows one.
func (r *reach) widen(t schema.Type) schema.Type {
	switch k := schema.KindOf(t); {
	case k == schema.KindInt && r.pastInt:
		return schema.Long
	case k == schema.KindFloat && r.pastFloat:
		return schema.Double
	case k == schema.KindDecimal:
		d := t.(schema.DecimalType)
		return iceberg.DecimalTypeOf(min(max(d.Precision(), r.wholeDigits+d.Scale()), maxPrecision), d.Scale())
	}
	return t
}

// wider returns the type that t must become to hold the values of other, which may be nil.
func wider(t, other schema.Type) schema.Type {
	if other == nil {
		return t
	}
	r := reach{pastInt: schema.KindOf(other) == schema.KindLong, pastFloat: schema.KindOf(other) == schema.KindDouble}
	if d, isDecimal := other.(schema.DecimalType); isDecimal {
		r.wholeDigits = d.Precision() - d.Scale()
	}
	return r.widen(t)
}

// holdingBoth is wider for a type that no table has yet, whose scale may still grow.
func holdingBoth(t, other schema.Type) schema.Type {
	if t == nil {
		return other
	}
	a, isDecimal := t.(schema.DecimalType)
	if b, also := other.(schema.DecimalType); isDecimal && also && b.Scale() > a.Scale() {
		return wider(other, t)
	}
	return wider(t, other)
}

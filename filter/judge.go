package filter

import (
	"bytes"
	"math"
	"slices"

	"github.com/lakekit/lakekit/schema"
)

// Range is what statistics say of one column in one part of a table: a manifest,
// a file, a row group or a page. The zero Range proves nothing.
type Range struct {
	// Lower and Upper cover the values other than null and NaN. They may be
	// looser than the values, and nil is no bound.
	Lower, Upper schema.Value
	// NoValues proves that there is nothing but nulls and NaNs.
	NoNulls, NoNaNs, NoValues bool
	// Lacks, if set, reports a value that no row has, as a bloom filter can. It
	// may be slow, so it is asked only what the bounds leave open.
	Lacks func(v schema.Value) bool
}

// RangeOf returns what a file's metrics prove.
func RangeOf(m schema.Metrics) Range {
	return Range{
		Lower:    m.Lower,
		Upper:    m.Upper,
		NoNulls:  m.Nulls == 0,
		NoNaNs:   m.NaNs == 0 || m.Values >= 0 && m.Nulls == m.Values,
		NoValues: m.Values >= 0 && max(m.Nulls, 0)+max(m.NaNs, 0) == m.Values,
	}
}

// Exactly returns the range of a part in which every row has the value v.
func Exactly(k schema.Kind, v schema.Value) Range {
	switch {
	case v == nil:
		return Range{NoNaNs: true, NoValues: true}
	case v.IsNaN(k):
		return Range{NoNulls: true, NoValues: true}
	}
	return Range{Lower: v, Upper: v, NoNulls: true, NoNaNs: true}
}

// Meets reports whether two parts may have a value of a kind in common. Here null
// equals null, and NaN equals NaN.
func (r Range) Meets(k schema.Kind, other Range) bool {
	switch {
	case !k.IsPrimitive(), !r.NoNulls && !other.NoNulls, k.IsFloat() && !r.NoNaNs && !other.NoNaNs:
		return true
	case r.NoValues || other.NoValues:
		return false
	}
	apart := func(upper, lower schema.Value) bool {
		return upper != nil && lower != nil && schema.Compare(k, upper, lower) < 0
	}
	lower, upper := trusted(k, r.Lower, r.Upper)
	otherLower, otherUpper := trusted(k, other.Lower, other.Upper)
	return !apart(upper, otherLower) && !apart(otherUpper, lower)
}

// Ranges gives a column's range in each part, or nil if it knows none.
type Ranges func(fieldID int) func(part int) Range

// Verdict says which rows of a part pass.
type Verdict uint8

// The verdicts, in order. Only None and All are proofs.
const (
	None Verdict = iota
	Some
	All
)

func verdictOf(mayPass, mayFail bool) Verdict {
	switch {
	case !mayPass:
		return None
	case mayFail:
		return Some
	}
	return All
}

// Judge fills in the verdict on each part.
func (b *Bound) Judge(ranges Ranges, verdicts []Verdict) {
	switch {
	case b == nil:
		fill(verdicts, All)
	case b.isTest():
		b.judgeTest(ranges(b.fieldID), verdicts)
	default:
		b.judgeOperands(ranges, verdicts)
	}
}

func fill(verdicts []Verdict, v Verdict) {
	for i := range verdicts {
		verdicts[i] = v
	}
}

func (b *Bound) judgeOperands(ranges Ranges, verdicts []Verdict) {
	fill(verdicts, verdictOf(b.op == opAnd, false))
	others := make([]Verdict, len(verdicts))
	for _, operand := range b.operands {
		operand.Judge(ranges, others)
		for i, other := range others {
			if b.op == opAnd {
				verdicts[i] = min(verdicts[i], other)
			} else {
				verdicts[i] = max(verdicts[i], other)
			}
		}
	}
}

func (b *Bound) judgeTest(rangeOf func(part int) Range, verdicts []Verdict) {
	if rangeOf == nil {
		fill(verdicts, Some)
		return
	}
	hasNaN, keepsNull := b.kind.IsFloat(), b.keepsNull()
	keepsNaN := hasNaN && b.holds(schema.FloatValue(b.kind, math.NaN())) != b.negated
	for i := range verdicts {
		r := rangeOf(i)
		var mayPass, mayFail bool
		if !r.NoValues {
			v := b.judgeBounds(trusted(b.kind, r.Lower, r.Upper))
			if v == Some && b.op == opIn && r.Lacks != nil && b.lacksAll(r.Lacks) {
				v = None
			}
			if b.negated {
				v = All - v
			}
			mayPass, mayFail = v != None, v != All
		}
		if !r.NoNulls {
			mayPass, mayFail = mayPass || keepsNull, mayFail || !keepsNull
		}
		if hasNaN && !r.NoNaNs {
			mayPass, mayFail = mayPass || keepsNaN, mayFail || !keepsNaN
		}
		verdicts[i] = verdictOf(mayPass, mayFail)
	}
}

func (b *Bound) lacksAll(lacks func(schema.Value) bool) bool {
	for _, v := range b.values {
		// Zero has two spellings, which are equal but hash apart.
		if b.kind.IsFloat() && v.Float() == 0 || !lacks(v) {
			return false
		}
	}
	return true
}

// trusted drops the bounds that other writers are known to get wrong.
func trusted(k schema.Kind, lower, upper schema.Value) (_, _ schema.Value) {
	if k.IsTimestamp() {
		lower, upper = k.Widened(lower), k.Widened(upper)
	}
	if !k.Decodes(lower) {
		lower = nil
	}
	if !k.Decodes(upper) {
		upper = nil
	}
	switch {
	case lower.IsNaN(k) || upper.IsNaN(k):
		return nil, nil
	case k == schema.KindUUID:
		return trustedUUIDs(lower, upper)
	}
	return lower, upper
}

// trustedUUIDs returns bounds that hold even if they were found in Java's order,
// which compares each half of a UUID as a signed number.
func trustedUUIDs(lower, upper schema.Value) (_, _ schema.Value) {
	switch order := bytes.Compare(lower, upper); {
	case lower == nil || upper == nil || order > 0:
		return nil, nil
	case order == 0:
		return lower, upper
	}
	return lower[:8], slices.Concat(upper[:8], bytes.Repeat([]byte{0xff}, 8))
}

// judgeBounds judges the test, before negation, on the values between two bounds.
func (b *Bound) judgeBounds(lower, upper schema.Value) Verdict {
	switch b.op {
	case opIn:
		return b.judgeSet(lower, upper)
	case opLess, opAtMost:
		return verdictOf(lower == nil || b.holds(lower), upper == nil || !b.holds(upper))
	case opLike:
		if lower != nil && upper != nil && bytes.Equal(lower, upper) {
			return verdictOf(b.holds(lower), false)
		}
		prefix := b.pattern.prefix
		below := upper != nil && bytes.Compare(upper, prefix) < 0
		above := bytes.Compare(lower[:min(len(lower), len(prefix))], prefix) > 0
		within := b.pattern.prefixOnly && bytes.HasPrefix(lower, prefix) && bytes.HasPrefix(upper, prefix)
		return verdictOf(!below && !above, !within)
	default:
		return None
	}
}

func (b *Bound) judgeSet(lower, upper schema.Value) Verdict {
	first, atLower := 0, false
	if lower != nil {
		first, atLower = slices.BinarySearchFunc(b.values, lower, b.compare)
	}
	switch {
	case first == len(b.values):
		return None
	case upper == nil:
		return Some
	}
	order := b.compare(b.values[first], upper)
	return verdictOf(order <= 0, !atLower || order != 0)
}

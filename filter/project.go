package filter

import (
	"math"
	"unicode/utf8"

	"github.com/apache/iceberg-go"

	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
)

// Project restates b over the partition fields of spec, by their field IDs. No
// row passes b in a partition that fails inclusive, and every row does in a
// partition that passes strict.
func (b *Bound) Project(spec *partition.Spec) (inclusive, strict *Bound) {
	if b == nil {
		return nil, nil
	}
	var inclusives, stricts []*Bound
	for _, operand := range b.operands {
		inclusive, strict := operand.Project(spec)
		inclusives, stricts = append(inclusives, inclusive), append(stricts, strict)
	}
	switch b.op {
	case opAnd:
		return AllOf(inclusives...), AllOf(stricts...)
	case opOr:
		return AnyOf(inclusives...), AnyOf(stricts...)
	default:
	}
	for _, field := range spec.FieldsBySourceID(b.fieldID) {
		necessary, sufficient := b.projectTest(field)
		if b.negated {
			necessary, sufficient = sufficient, necessary
		}
		if necessary != nil {
			inclusives = append(inclusives, necessary)
		}
		if sufficient != nil {
			stricts = append(stricts, sufficient)
		}
	}
	return AllOf(inclusives...), AnyOf(stricts...)
}

// projection makes tests of one partition field from a test of its source.
type projection struct {
	source *Bound
	field  partition.Field
}

// projectTest returns a test of the partition value that b, before negation,
// implies, and one that implies it; either is nil if there is none. Both carry
// b's negation.
func (b *Bound) projectTest(field partition.Field) (necessary, sufficient *Bound) {
	p := projection{b, field}
	_, isBucket := field.Transform.(iceberg.BucketTransform)
	truncate, isTruncate := field.Transform.(iceberg.TruncateTransform)
	_, isIdentity := field.Transform.(iceberg.IdentityTransform)
	switch {
	case !isIdentity && !isBucket && !isTruncate && !p.isByTime():
		return nil, nil
	case isIdentity || b.op == opNull:
		same := p.test(b.op, b.values...)
		same.pattern = b.pattern
		return same, same
	case b.op == opIn:
		return p.set(), nil
	case (b.op == opLess || b.op == opAtMost) && !isBucket:
		return p.limit()
	case b.op == opLike && isTruncate:
		return p.prefix(truncate.Width)
	}
	return nil, nil
}

func (p projection) isByTime() bool {
	_, ok := p.field.Transform.(iceberg.TimeTransform)
	return ok
}

func (p projection) test(op op, values ...schema.Value) *Bound {
	t := partition.ResultType(p.field.Transform, p.source.fieldType)
	return &Bound{op: op, negated: p.source.negated, fieldID: p.field.FieldID, fieldType: t, kind: schema.KindOf(t), values: values}
}

// apply returns the partition of v, or nil if it has none. Java before 0.11 put
// times before 1970 one partition too high, so it returns that one as well.
func (p projection) apply(v schema.Value) (right, highest schema.Value) {
	right, err := partition.Apply(p.field.Transform, p.source.fieldType, v)
	switch {
	case err != nil:
		return nil, nil
	case p.isByTime() && right.Int() < 0:
		return right, schema.IntValue(schema.KindInt, right.Int()+1)
	}
	return right, right
}

func (p projection) set() *Bound {
	set := p.test(opIn)
	for _, v := range p.source.values {
		right, highest := p.apply(v)
		if right == nil {
			return nil
		}
		set.values = append(set.values, right, highest)
	}
	set.sortValues()
	return set
}

func (p projection) limit() (necessary, sufficient *Bound) {
	// Between whole numbers the limit has two sides, which matters where it is
	// the edge of a partition.
	lastInside, firstOutside := p.source.values[0], p.source.values[0]
	if p.source.op == opLess {
		lastInside = p.neighbour(lastInside, -1)
	} else {
		firstOutside = p.neighbour(firstOutside, +1)
	}
	if _, highest := p.apply(lastInside); highest != nil {
		necessary = p.test(opAtMost, highest)
	}
	if right, _ := p.apply(firstOutside); right != nil {
		sufficient = p.test(opLess, right)
	}
	return necessary, sufficient
}

// neighbour returns v+step, or v where the type has no such value.
func (p projection) neighbour(v schema.Value, step int64) schema.Value {
	k := p.source.kind
	if !k.IsInteger() || v.Int() == math.MinInt64 || v.Int() == math.MaxInt64 {
		return v
	}
	if next := schema.IntValue(k, v.Int()+step); next.Int() == v.Int()+step {
		return next
	}
	return v
}

func (p projection) prefix(width int) (necessary, sufficient *Bound) {
	pattern := p.source.pattern
	cut, _ := p.apply(append(schema.Value{}, pattern.prefix...))
	necessary = p.test(opLike)
	necessary.pattern = prefixPattern(cut)
	if pattern.prefixOnly && utf8.RuneCount(pattern.prefix) <= width {
		return necessary, necessary
	}
	return necessary, nil
}

package filter

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lakekit/lakekit/schema"
)

// Bound is a condition over field IDs and typed values. It never changes, so it
// is safe for concurrent use. A nil *Bound keeps every row.
//
// Negation stands only on its tests. De Morgan's laws hold in three-valued
// logic, and once they are applied an unknown test can be treated as false.
type Bound struct {
	op       op
	operands []*Bound // of opAnd and opOr

	negated   bool
	fieldID   int
	fieldType schema.Type
	kind      schema.Kind
	values    []schema.Value // the sorted set of opIn, or the limit of opLess and opAtMost
	pattern   *pattern
}

// Bind ties e to the columns of s. A timestamptz written without an offset is
// read in zone, or in UTC if zone is nil.
func Bind(e Expr, s *schema.Schema, zone *time.Location) (*Bound, error) {
	if e.op != opAnd && e.op != opOr {
		return bindTest(e, s, zone)
	}
	operands := make([]*Bound, len(e.operands))
	for i, operand := range e.operands {
		var err error
		if operands[i], err = Bind(operand.negatedIf(e.negated), s, zone); err != nil {
			return nil, err
		}
	}
	if (e.op == opAnd) != e.negated {
		return AllOf(operands...), nil
	}
	return AnyOf(operands...), nil
}

// AllOf keeps the rows that every operand keeps.
func AllOf(operands ...*Bound) *Bound {
	switch operands = slices.DeleteFunc(slices.Clone(operands), func(b *Bound) bool { return b == nil }); len(operands) {
	case 0:
		return nil
	case 1:
		return operands[0]
	}
	return &Bound{op: opAnd, operands: operands}
}

// AnyOf keeps the rows that some operand keeps: without operands, none.
func AnyOf(operands ...*Bound) *Bound {
	switch {
	case slices.Contains(operands, nil):
		return nil
	case len(operands) == 1:
		return operands[0]
	}
	return &Bound{op: opOr, operands: operands}
}

func bindTest(e Expr, s *schema.Schema, zone *time.Location) (*Bound, error) {
	column, err := schema.FindPath(s, e.column)
	if err != nil {
		return nil, fmt.Errorf("filter: %w", err)
	}
	b := &Bound{op: e.op, negated: e.negated, fieldID: column.ID, fieldType: column.Type, kind: schema.KindOf(column.Type)}
	if err := b.bindLiterals(e.literals, zone); err != nil {
		return nil, fmt.Errorf("filter: column %q: %w", column.FullName, err)
	}
	return b, nil
}

func (b *Bound) bindLiterals(literals []literal, zone *time.Location) error {
	switch {
	case b.op == opNaN && !b.kind.IsFloat():
		return errors.New(`"is nan" needs a float or a double`)
	case b.op == opLike && b.kind != schema.KindString:
		return errors.New(`"like" needs a string`)
	case b.op != opNull && !b.kind.IsPrimitive():
		return fmt.Errorf(`a %s takes only "is null" and "is not null"`, schema.FormatType(b.fieldType))
	}
	for _, l := range literals {
		v, where, err := l.place(b.fieldType, zone)
		switch {
		case err != nil:
			return err
		case where == exact:
			b.values = append(b.values, v)
		case where == justAbove && b.op != opIn:
			b.op, b.values = opAtMost, []schema.Value{v}
		default:
			b.op = opIn // no value equals it, or is below it
		}
	}
	b.sortValues()
	if b.op != opLike {
		return nil
	}
	var err error
	b.pattern, err = compilePattern(string(b.values[0]))
	return err
}

func (b *Bound) compare(x, y schema.Value) int { return schema.Compare(b.kind, x, y) }

func (b *Bound) sortValues() {
	slices.SortFunc(b.values, b.compare)
	b.values = slices.CompactFunc(b.values, func(x, y schema.Value) bool { return b.compare(x, y) == 0 })
}

// FieldIDs returns the columns that b reads, in ascending order.
func (b *Bound) FieldIDs() []int {
	if b == nil {
		return nil
	}
	if b.isTest() {
		return []int{b.fieldID}
	}
	var ids []int
	for _, operand := range b.operands {
		ids = append(ids, operand.FieldIDs()...)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

func (b *Bound) isTest() bool { return b.op != opAnd && b.op != opOr }

// keepsNull reports whether the test is true of null. The "is" tests are never
// unknown.
func (b *Bound) keepsNull() bool {
	return b.op == opNull && !b.negated || b.op == opNaN && b.negated
}

// holds reports whether the test, before negation, is true of a value that is
// not null.
func (b *Bound) holds(v schema.Value) bool {
	switch b.op {
	case opNaN:
		return v.IsNaN(b.kind)
	case opIn:
		_, found := slices.BinarySearchFunc(b.values, v, b.compare)
		return found
	case opLess:
		return b.compare(v, b.values[0]) < 0
	case opAtMost:
		return b.compare(v, b.values[0]) <= 0
	case opLike:
		return b.pattern.matches(v)
	default:
		return false
	}
}

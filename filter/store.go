package filter

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/lakekit/lakekit/schema"
)

// stored is a [Bound] as JSON. It names columns by field ID and holds values in
// their binary form, so neither a rename nor a time zone changes its meaning.
type stored struct {
	Op       string         `json:"op"`
	Operands []stored       `json:"of,omitempty"`
	Negated  bool           `json:"not,omitempty"`
	FieldID  int            `json:"field,omitempty"`
	Type     string         `json:"type,omitempty"`
	Values   []schema.Value `json:"values,omitempty"`
}

var opNames = []string{opAnd: "and", opOr: "or", opNull: "null", opNaN: "nan", opIn: "in", opLess: "<", opAtMost: "<=", opLike: "like"}

// Encode returns b as text that [Decode] reads.
func (b *Bound) Encode() string {
	text, _ := json.Marshal(b.stored()) // it has only strings, numbers and bytes
	return string(text)
}

func (b *Bound) stored() stored {
	if b == nil {
		return stored{Op: opNames[opAnd]}
	}
	s := stored{Op: opNames[b.op], Negated: b.negated, FieldID: b.fieldID, Values: b.values}
	if len(b.values) > 0 {
		s.Type = schema.FormatType(b.fieldType)
	}
	for _, operand := range b.operands {
		s.Operands = append(s.Operands, operand.stored())
	}
	return s
}

// Decode ties what [Bound.Encode] returned to a later schema of the same table. It
// fails if a column has since been dropped, or has another type.
func Decode(text string, to *schema.Schema) (*Bound, error) {
	var s stored
	if err := json.Unmarshal([]byte(text), &s); err != nil {
		return nil, fmt.Errorf("stored filter: %w", err)
	}
	return s.bind(to)
}

func (s stored) bind(to *schema.Schema) (_ *Bound, err error) {
	known := slices.Index(opNames, s.Op)
	if known < 0 {
		return nil, fmt.Errorf("stored filter: unknown test %.20q", s.Op)
	}
	operands := make([]*Bound, len(s.Operands))
	for i, operand := range s.Operands {
		if operands[i], err = operand.bind(to); err != nil {
			return nil, err
		}
	}
	switch op(known) {
	case opAnd:
		return AllOf(operands...), nil
	case opOr:
		return AnyOf(operands...), nil
	}
	column, live := schema.FindID(to, s.FieldID)
	if !live || !s.suits(op(known), column.Type) {
		return nil, fmt.Errorf("stored filter: its test of field %d does not suit the table's columns", s.FieldID)
	}
	b := testOf(column.Field, op(known), s.Negated, s.Values...)
	if b.op == opLike {
		b.pattern, err = compilePattern(string(b.values[0]))
	}
	return b, err
}

func (s stored) suits(test op, t schema.Type) bool {
	for _, v := range s.Values {
		if v == nil || s.Type != schema.FormatType(t) || !schema.Valid(t, v) {
			return false
		}
	}
	switch kind := schema.KindOf(t); test {
	case opNull:
		return true
	case opNaN:
		return kind.IsFloat()
	case opIn:
		return kind.IsPrimitive()
	default:
		return len(s.Values) == 1 && (test != opLike || kind == schema.KindString)
	}
}

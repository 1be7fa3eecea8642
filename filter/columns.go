package filter

import (
	"iter"
	"strconv"

	"github.com/lakekit/lakekit/schema"
)

// Columns yields the top-level column of each test, with the type that the test's
// value suggests, or else string. It is for columns that no schema describes.
func (e Expr) Columns() iter.Seq2[string, schema.Type] {
	return func(yield func(string, schema.Type) bool) { e.yieldColumns(yield) }
}

func (e Expr) yieldColumns(yield func(string, schema.Type) bool) bool {
	for _, operand := range e.operands {
		if !operand.yieldColumns(yield) {
			return false
		}
	}
	return len(e.column) != 1 || yield(e.column[0], e.suggestedType())
}

func (e Expr) suggestedType() schema.Type {
	if len(e.literals) == 0 {
		return schema.String
	}
	switch l := e.literals[0]; l.form {
	case formBoolean:
		return schema.Boolean
	case formInstant:
		return schema.Timestamptz
	case formBytes:
		return schema.Binary
	case formNumber:
		if _, err := strconv.ParseInt(l.text, 10, 64); err != nil {
			return schema.Double
		}
		return schema.Long
	default:
		return schema.String
	}
}

package filter

// Expr is a parsed condition, not yet tied to a schema. The zero Expr keeps
// every row.
type Expr struct {
	op       op
	negated  bool
	operands []Expr    // of opAnd and opOr
	column   []string  // of the others
	literals []literal // what the column is compared with
}

// op is a connective or a test. Negation gives the other tests: "a >= b" is
// "not a < b", which holds for NaN too since it has a place in the order.
type op uint8

const (
	opAnd op = iota // true without operands
	opOr            // false without operands
	opNull
	opNaN
	opIn
	opLess
	opAtMost
	opLike
)

// And returns the condition that all of exprs hold.
func And(exprs ...Expr) Expr { return Expr{op: opAnd, operands: exprs} }

func (e Expr) negatedIf(negate bool) Expr {
	e.negated = e.negated != negate
	return e
}

package filter

import (
	"fmt"
	"strings"

	"github.com/lakekit/lakekit/internal/lex"
)

// maxDepth is how deeply parentheses may nest.
const maxDepth = 100

// Parse reads a SQL condition:
//
//	= != <> < <= > >=   [not] in (…)   [not] between … and …   [not] like '…'
//	is [not] null   is [not] nan   and   or   not
//
// A column is a name, "a name in double quotes" or a.dotted.path. A value is a
// number, 'text', true, false, date '…', time '…', timestamp '…', or a ? that
// stands for the next of args. An argument is never read as SQL. It may be a
// number, string, bool, []byte, time.Time, time.Duration, a type that marshals
// to text, or after "in" a slice of those.
func Parse(text string, args ...any) (Expr, error) {
	p := parser{Tokens: lex.New(text), args: args}
	e := p.disjunction(0)
	if err := p.End(); err != nil {
		return Expr{}, fmt.Errorf("filter: %w", err)
	}
	if len(p.args) > 0 {
		return Expr{}, fmt.Errorf("filter: %d arguments for %d placeholders", len(args), len(args)-len(p.args))
	}
	return e, nil
}

type parser struct {
	*lex.Tokens
	args []any // those not yet used
}

func (p *parser) disjunction(depth int) Expr {
	e := Expr{op: opOr}
	for more := true; more; more = p.Accept("or") {
		e.operands = append(e.operands, p.conjunction(depth))
	}
	return e
}

func (p *parser) conjunction(depth int) Expr {
	e := Expr{op: opAnd}
	for more := true; more; more = p.Accept("and") {
		negate := false
		for p.Accept("not") {
			negate = !negate
		}
		e.operands = append(e.operands, p.condition(depth).negatedIf(negate))
	}
	return e
}

func (p *parser) condition(depth int) Expr {
	switch kind := p.Peek().Kind; {
	case p.Is("(") && depth == maxDepth:
		p.Fail("parentheses nest deeper than the limit of %d", maxDepth)
		return Expr{}
	case p.Accept("("):
		defer p.Expect(")")
		return p.disjunction(depth + 1)
	case p.Accept("true"):
		return Expr{op: opAnd}
	case p.Accept("false"):
		return Expr{op: opOr}
	case kind == lex.Number || kind == lex.Text || p.Is("?") || p.Is("-"):
		return p.mirroredComparison()
	case kind != lex.Word && kind != lex.Name:
		p.Unexpected("a column")
	}
	column := p.Path()
	e := p.test(column)
	e.column = column
	return e
}

// test reads what follows a column.
func (p *parser) test(column []string) Expr {
	if e, ok := p.comparison(); ok {
		e.literals = []literal{p.literal()}
		return e
	}
	if p.Accept("is") {
		e := Expr{op: opNull, negated: p.Accept("not")}
		if p.Accept("nan") {
			e.op = opNaN
		} else {
			p.Expect("null")
		}
		return e
	}
	switch negated := p.Accept("not"); {
	case p.Accept("in"):
		return Expr{op: opIn, negated: negated, literals: p.list()}
	case p.Accept("like"):
		return Expr{op: opLike, negated: negated, literals: []literal{p.literal()}}
	case p.Accept("between"):
		from := Expr{op: opLess, negated: true, column: column, literals: []literal{p.literal()}}
		p.Expect("and")
		to := Expr{op: opAtMost, column: column, literals: []literal{p.literal()}}
		return And(from, to).negatedIf(negated)
	case !negated && (p.Peek().Kind == lex.End || p.Is(")") || p.Is("and") || p.Is("or")):
		return Expr{op: opIn, literals: []literal{{form: formBoolean, text: "true"}}}
	}
	p.Unexpected("=, !=, <, <=, >, >=, in, between, like or is")
	return Expr{}
}

func (p *parser) comparison() (e Expr, ok bool) {
	switch {
	case p.Accept("="), p.Accept("=="):
		return Expr{op: opIn}, true
	case p.Accept("!="), p.Accept("<>"):
		return Expr{op: opIn, negated: true}, true
	case p.Accept("<"):
		return Expr{op: opLess}, true
	case p.Accept(">="):
		return Expr{op: opLess, negated: true}, true
	case p.Accept("<="):
		return Expr{op: opAtMost}, true
	case p.Accept(">"):
		return Expr{op: opAtMost, negated: true}, true
	}
	return Expr{}, false
}

// mirroredComparison reads "5 < qty" as "qty > 5".
func (p *parser) mirroredComparison() Expr {
	value := p.literal()
	e, ok := p.comparison()
	switch {
	case !ok:
		p.Unexpected("a comparison")
	case e.op == opLess:
		e = Expr{op: opAtMost, negated: !e.negated}
	case e.op == opAtMost:
		e = Expr{op: opLess, negated: !e.negated}
	}
	e.column, e.literals = p.Path(), []literal{value}
	return e
}

func (p *parser) list() []literal {
	if p.Is("?") {
		return p.argument(literalsOf)
	}
	p.Expect("(")
	defer p.Expect(")")
	var literals []literal
	for more := true; more; more = p.Accept(",") {
		if p.Is("?") {
			literals = append(literals, p.argument(literalsOf)...)
		} else {
			literals = append(literals, p.literal())
		}
	}
	return literals
}

func (p *parser) literal() literal {
	switch {
	case p.Peek().Kind == lex.Text:
		return literal{form: formText, text: p.Text()}
	case p.Is("true"), p.Is("false"):
		return literal{form: formBoolean, text: strings.ToLower(p.Next().Value)}
	case p.Accept("date"), p.Accept("time"), p.Accept("timestamp"), p.Accept("timestamptz"):
		return literal{form: formTemporal, text: p.Text()}
	case p.Is("null"):
		p.Fail("%v", errNull)
	case p.Is("?"):
		if one := p.argument(oneLiteralOf); one != nil {
			return one[0]
		}
	}
	sign := ""
	if p.Is("-") || p.Is("+") {
		sign = p.Next().Value
	}
	if p.Peek().Kind != lex.Number {
		p.Unexpected("a value (text and dates go in 'single quotes')")
	}
	return literal{form: formNumber, text: sign + p.Next().Value}
}

// argument reads a ? and converts the argument that it stands for.
func (p *parser) argument(convert func(arg any) ([]literal, error)) []literal {
	if len(p.args) == 0 {
		p.Fail("this ? has no argument")
		return nil
	}
	literals, err := convert(p.args[0])
	if err != nil {
		p.Fail("%v", err)
	}
	p.args = p.args[1:]
	p.Next()
	return literals
}

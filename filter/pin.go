package filter

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/lakekit/lakekit/schema"
)

// Not returns the condition that e is false. Where e is unknown, so is this.
func Not(e Expr) Expr { return e.negatedIf(true) }

// Pin returns e as SQL that means the same whatever its columns are later called, and
// in any time zone: it has field IDs for names, and times with their offsets. Unlike
// [Bound.Encode] it keeps values as they were written, so it outlasts a widening too.
func Pin(e Expr, s *schema.Schema, zone *time.Location) (string, error) {
	if _, err := Bind(e, s, zone); err != nil {
		return "", err
	}
	pinned, err := e.mapTests(func(test Expr) (Expr, error) {
		c, _ := schema.FindPath(s, test.column) // it was bound
		literals := make([]literal, len(test.literals))
		for i, l := range test.literals {
			if literals[i] = l; schema.KindOf(c.Type).HasZone() {
				v, where, _ := l.place(c.Type, zone)
				if where != exact {
					return test, fmt.Errorf("filter: column %q cannot hold %q", c.FullName, l.text)
				}
				literals[i] = literal{form: formText, text: string(schema.AppendText(nil, c.Type, v, nil))}
			}
		}
		test.column, test.literals = []string{fmt.Sprintf(`"#%d"`, c.ID)}, literals
		return test, nil
	})
	if err != nil {
		return "", err
	}
	return pinned.format(), nil
}

// Unpin returns what [Pin] did with the names that the columns have in s, and their
// field IDs. A column that s lacks is a [schema.ErrNoColumn].
func Unpin(pinned string, s *schema.Schema) (text string, fieldIDs []int, err error) {
	e, err := Parse(pinned)
	if err == nil {
		e, err = e.mapTests(func(test Expr) (Expr, error) {
			id, _ := strconv.Atoi(strings.TrimPrefix(test.column[0], "#"))
			c, found := schema.FindID(s, id)
			if !found {
				return test, fmt.Errorf("%w %s", schema.ErrNoColumn, test.column[0])
			}
			test.column, fieldIDs = []string{schema.QuotedName(s, c)}, append(fieldIDs, id)
			return test, nil
		})
	}
	if err != nil {
		return "", nil, err
	}
	return e.format(), fieldIDs, nil
}

// mapTests returns e with each test changed, and without connectives of one operand.
func (e Expr) mapTests(change func(test Expr) (Expr, error)) (_ Expr, err error) {
	if e.op != opAnd && e.op != opOr {
		return change(e)
	}
	operands := make([]Expr, len(e.operands))
	for i, operand := range e.operands {
		if operands[i], err = operand.mapTests(change); err != nil {
			return e, err
		}
	}
	if e.operands = operands; len(operands) == 1 {
		return operands[0].negatedIf(e.negated), nil
	}
	return e, nil
}

// format spells an expression whose columns are each one name, already quoted.
func (e Expr) format() string {
	switch {
	case e.op != opAnd && e.op != opOr:
		return e.column[0] + " " + e.formatTest()
	case len(e.operands) == 0:
		return strconv.FormatBool((e.op == opAnd) != e.negated)
	case e.isBetween():
		from, to := e.operands[0], e.operands[1]
		return from.column[0] + e.either(" ", " not ") + "between " + from.literals[0].format() + " and " + to.literals[0].format()
	}
	parts := make([]string, len(e.operands))
	for i, operand := range e.operands {
		if parts[i] = operand.format(); len(operand.operands) > 0 && !operand.negated && !operand.isBetween() {
			parts[i] = "(" + parts[i] + ")"
		}
	}
	text := strings.Join(parts, " "+opNames[e.op]+" ")
	return e.either(text, "not ("+text+")")
}

func (e Expr) isBetween() bool {
	if e.op != opAnd || len(e.operands) != 2 {
		return false
	}
	from, to := e.operands[0], e.operands[1]
	return from.op == opLess && from.negated && to.op == opAtMost && !to.negated && from.column[0] == to.column[0]
}

func (e Expr) either(plain, negated string) string {
	if e.negated {
		return negated
	}
	return plain
}

func (e Expr) formatTest() string {
	values := make([]string, len(e.literals))
	for i, l := range e.literals {
		values[i] = l.format()
	}
	switch list := strings.Join(values, ", "); {
	case e.op == opNull, e.op == opNaN:
		return e.either("is ", "is not ") + opNames[e.op]
	case e.op == opLess:
		return e.either("< ", ">= ") + list
	case e.op == opAtMost:
		return e.either("<= ", "> ") + list
	case e.op == opLike:
		return e.either("like ", "not like ") + list
	case len(values) == 1:
		return e.either("= ", "!= ") + list
	default:
		return e.either("in (", "not in (") + list + ")"
	}
}

func (l literal) format() string {
	if l.form == formNumber || l.form == formBoolean {
		return l.text
	}
	return "'" + strings.ReplaceAll(l.text, "'", "''") + "'"
}

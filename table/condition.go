package table

import (
	"cmp"
	"errors"

	"github.com/lakekit/lakekit/filter"
	"github.com/lakekit/lakekit/metadata"
)

// A Condition picks rows. It is a [ScanOption], the [Scope] of an overwrite, and
// what [Table.Delete] and [Table.Update] take.
type Condition struct {
	expr *filter.Expr // nil in the zero Condition, which must not pass for all rows
	err  error
}

// Where picks the rows for which a SQL condition is true. Each ? in it stands for
// the next of args; [filter.Parse] gives the syntax. A scan takes several, which
// must all hold.
func Where(condition string, args ...any) Condition {
	e, err := filter.Parse(condition, args...)
	return Condition{&e, err}
}

// AllRows picks every row.
func AllRows() Condition { return Condition{expr: &filter.Expr{}} }

func (c Condition) check() error {
	if c.expr == nil {
		return errors.New("the condition is missing; give Where or AllRows")
	}
	return c.err
}

func (c Condition) narrow(s *Scan) {
	if s.err = cmp.Or(s.err, c.check()); s.err == nil {
		s.where = append(s.where, *c.expr)
	}
}

// Bind ties a condition to a version of the table, in the handle's time zone. The
// zero Condition gives nil, which passes every row.
func (t *Table) Bind(meta *metadata.Table, c Condition) (*filter.Bound, error) {
	zone, err := t.zone(meta)
	if err != nil || c.expr == nil {
		return nil, err
	}
	return view{meta: meta, zone: zone}.bind(c)
}

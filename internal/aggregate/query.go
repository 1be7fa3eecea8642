package aggregate

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/apache/iceberg-go"

	"github.com/lakekit/lakekit/internal/lex"
	"github.com/lakekit/lakekit/schema"
)

// ErrOverflow is matched by the error for a sum that its type cannot hold.
var ErrOverflow = errors.New("the sum is out of range")

// mostColumns is how many columns an answer may have.
const mostColumns = 10_000

// A Query is a question bound to a schema. It is safe for concurrent use.
type Query struct {
	// Input has the columns to read, perhaps none. Output has the groups' columns,
	// and then the aggregates'.
	Input, Output *schema.Schema

	groups   []grouping
	measures []measure
}

// A measure is one aggregate.
type measure struct {
	source   *schema.Column // nil for count(*)
	distinct bool
	start    func() accumulator
}

// binder gathers a query as its text is read.
type binder struct {
	Query
	table   *schema.Schema
	zone    *time.Location
	names   []string // for schema.Select
	sources []*schema.Column
	fields  []schema.Field
}

// Bind reads lists of aggregates, such as "sum(amount) as total, count(*)", and of
// groups, such as "city, day(at)". The periods of a timestamptz are those of zone.
func Bind(aggregates, groups []string, s *schema.Schema, zone *time.Location) (*Query, error) {
	b := &binder{table: s, zone: zone}
	if err := b.lists(groups, b.group); err != nil {
		return nil, fmt.Errorf("group by: %w", err)
	}
	if err := b.lists(aggregates, b.aggregate); err != nil {
		return nil, fmt.Errorf("aggregate: %w", err)
	}
	input, err := schema.Select(s, b.names...)
	if err != nil {
		return nil, err
	}
	for _, source := range b.sources {
		selected, ok := schema.FindID(input, source.ID)
		if !ok {
			return nil, fmt.Errorf("column %q is hidden by another whose name spells its path", source.FullName)
		}
		source.Path = selected.Path
	}
	b.Input, b.Output = input, iceberg.NewSchema(0, b.fields...)
	return &b.Query, nil
}

// lists reads items with commas between them, each of which may be given a name.
func (b *binder) lists(texts []string, item func(*lex.Tokens) schema.Field) error {
	for _, text := range texts {
		tokens := lex.New(text)
		for more := true; more; more = tokens.Accept(",") {
			f := item(tokens)
			if tokens.Accept("as") {
				f.Name = tokens.Name()
			}
			// Only a column that comes through unchanged keeps its ID, so a struct
			// field pinned to an ID can never be given something else.
			if f.ID == 0 || slices.ContainsFunc(b.fields, func(other schema.Field) bool { return other.ID == f.ID }) {
				f.ID = firstAnswerID + len(b.fields)
			}
			if slices.ContainsFunc(b.fields, func(other schema.Field) bool { return other.Name == f.Name }) {
				tokens.Fail("two columns of the answer are called %.60q; give one another name with 'as'", f.Name)
			}
			if b.fields = append(b.fields, f); len(b.fields) > mostColumns {
				tokens.Fail("an answer can have %d columns at most", mostColumns)
			}
		}
		if err := tokens.End(); err != nil {
			return err
		}
	}
	return nil
}

// firstAnswerID is above the IDs of real columns, and below those that Iceberg reserves.
const firstAnswerID = 2_000_000_000

// column finds a column, and notes that it must be read.
func (b *binder) column(tokens *lex.Tokens, path []string) *schema.Column {
	c, err := schema.FindPath(b.table, path)
	if err != nil {
		tokens.Fail("%w", err)
		return &c
	}
	name := c.Name
	if len(path) > 1 {
		quoted := make([]string, len(path))
		for i, part := range path {
			quoted[i] = `"` + strings.ReplaceAll(part, `"`, `""`) + `"`
		}
		name = strings.Join(quoted, ".")
	}
	b.names, b.sources = append(b.names, name), append(b.sources, &c)
	return &c
}

func flatName(c *schema.Column) string {
	if len(c.Path) == 1 {
		return c.Name
	}
	return strings.ReplaceAll(c.FullName, ".", "_")
}

func refuse(tokens *lex.Tokens, c *schema.Column, reason string) {
	if c.Type != nil {
		tokens.Fail("column %q has type %s, but %s", c.FullName, schema.FormatType(c.Type), reason)
	}
}

func (b *binder) group(tokens *lex.Tokens) schema.Field {
	path := tokens.Path()
	if len(path) != 1 || !tokens.Accept("(") {
		c := b.column(tokens, path)
		if !schema.KindOf(c.Type).IsPrimitive() {
			refuse(tokens, c, "only single values make groups")
		}
		b.groups = append(b.groups, grouping{source: c, kind: schema.KindOf(c.Type)})
		return schema.Field{ID: c.ID, Name: flatName(c), Type: c.Type, Required: c.Required && len(c.Path) == 1}
	}
	unit := period(strings.TrimSuffix(strings.ToLower(path[0]), "s"))
	if !slices.Contains([]period{year, month, day, hour}, unit) {
		tokens.Fail("%.40q is not a period; there are year, month, day and hour", path[0])
	}
	c := b.column(tokens, tokens.Path())
	tokens.Expect(")")
	switch k := schema.KindOf(c.Type); {
	case unit == hour && !k.IsTimestamp():
		refuse(tokens, c, "hour takes a timestamp")
	case k != schema.KindDate && !k.IsTimestamp():
		refuse(tokens, c, string(unit)+" takes a date or a timestamp")
	}
	g := grouping{source: c, kind: schema.KindLong, period: unit, zone: b.zone}
	b.groups = append(b.groups, g)
	return schema.Field{Name: flatName(c) + "_" + string(unit), Type: g.periodType(), Required: c.Required && len(c.Path) == 1}
}

func (b *binder) aggregate(tokens *lex.Tokens) schema.Field {
	function := strings.ToLower(tokens.Peek().Value)
	if !slices.ContainsFunc([]string{"count", "sum", "avg", "min", "max"}, tokens.Accept) {
		tokens.Unexpected("count, sum, avg, min or max")
	}
	tokens.Expect("(")
	defer tokens.Expect(")")
	m := measure{start: func() accumulator { return new(counts) }}
	f := schema.Field{Name: function, Type: schema.Long, Required: function == "count"}
	if m.distinct = tokens.Accept("distinct"); m.distinct {
		if f.Name += "_distinct"; function != "count" {
			tokens.Fail("only count takes distinct")
		}
	}
	if f.Name != "count" || !tokens.Accept("*") {
		m.source = b.column(tokens, tokens.Path())
		switch {
		case f.Name == "count":
		case function == "sum" || function == "avg":
			if m.start, f.Type = sumOf(m.source, function == "avg"); m.start == nil {
				refuse(tokens, m.source, function+" takes a number")
			}
		case !schema.KindOf(m.source.Type).IsPrimitive():
			refuse(tokens, m.source, "only single values can be compared")
		case !m.distinct:
			m.start, f.Type = extremeOf(schema.KindOf(m.source.Type), function == "max"), m.source.Type
		}
		f.Name += "_" + flatName(m.source)
	}
	b.measures = append(b.measures, m)
	return f
}

package table

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lakekit/lakekit/filter"
	"github.com/lakekit/lakekit/internal/lex"
	"github.com/lakekit/lakekit/schema"
)

// parseCheck ties a rule to the design's columns.
func (d *design) parseCheck(rule string) (storedCheck, error) {
	// A column may be called "unique" or "fresh", so whatever reads as a condition is one.
	condition, conditionErr := filter.Parse(rule)
	if conditionErr == nil {
		return d.rowCheck(condition)
	}
	p := &ruleParser{Tokens: lex.New(rule), columns: d.columns.Schema()}
	switch {
	case p.Accept("unique"):
		c := storedCheck{Kind: UniqueCheck, Fields: idsOf(p.list(schema.Kind.IsPrimitive, "a struct, list or map cannot be unique"))}
		return c, p.End()
	case p.Accept("not"):
		if p.Accept("null") {
			return d.notNullCheck(p)
		}
	case p.Accept("row"):
		if p.Is("count") {
			return rowCountCheck(rule)
		}
	case p.Is("fresh"):
		return freshnessCheck(rule, p.columns)
	}
	for p.Tokens = lex.New(rule); p.Peek().Kind != lex.End; p.Next() {
		if p.Is("references") {
			p.Tokens = lex.New(rule)
			return d.referenceCheck(p)
		}
	}
	return storedCheck{}, conditionErr
}

func (d *design) rowCheck(condition filter.Expr) (c storedCheck, err error) {
	zone, err := d.zone()
	if err == nil {
		c.Kind = RowCheck
		c.Condition, err = filter.Pin(condition, d.columns.Schema(), zone)
	}
	return c, err
}

func (d *design) notNullCheck(p *ruleParser) (storedCheck, error) {
	var tests []string
	for _, column := range p.list(func(schema.Kind) bool { return true }, "") {
		tests = append(tests, schema.QuotedName(p.columns, column)+" is not null")
	}
	if err := p.End(); err != nil {
		return storedCheck{}, err
	}
	return d.parseCheck(strings.Join(tests, " and "))
}

func (d *design) referenceCheck(p *ruleParser) (storedCheck, error) {
	const nested = "a struct, list or map cannot be part of a reference"
	own := p.list(schema.Kind.IsPrimitive, nested)
	p.Expect("references")
	name := strings.Join(p.Path(), ".")
	if !p.Is("(") {
		p.Unexpected("the other table's column in parentheses, as in sales.customers (id)")
		return storedCheck{}, p.End()
	}
	other, err := d.others(name)
	if err != nil {
		return storedCheck{}, err
	}
	within := other.UUID == d.base.UUID
	if !within {
		p.columns = other.Schema()
	}
	target := p.list(schema.Kind.IsPrimitive, nested)
	if err := p.End(); err != nil {
		return storedCheck{}, err
	}
	if len(own) != 1 || len(target) != 1 {
		return storedCheck{}, errors.New("a reference is from one column to one column")
	}
	return storedCheck{
		Kind: ReferenceCheck, Fields: idsOf(own),
		Target: storedTarget{name, other.UUID, target[0].ID, schema.QuotedName(p.columns, target[0]), within},
	}, checkComparable(own[0], target[0])
}

func rowCountCheck(rule string) (storedCheck, error) {
	match := regexp.MustCompile(`(?i)^row count within (\d{1,6}(?:\.\d{1,3})?) ?% of (?:the )?last load$`).FindStringSubmatch(strings.Join(strings.Fields(rule), " "))
	if match == nil {
		return storedCheck{}, errors.New(`write it like "row count within 20% of last load"`)
	}
	percent, err := strconv.ParseFloat(match[1], 64)
	return storedCheck{Kind: RowCountCheck, Percent: percent}, err
}

func freshnessCheck(rule string, s *schema.Schema) (storedCheck, error) {
	match := regexp.MustCompile(`(?is)^\s*fresh\b(.*)\bwithin\b(.*)$`).FindStringSubmatch(rule)
	if match == nil {
		return storedCheck{}, errors.New(`write it like "fresh within 2h" or "fresh (ordered_at) within 1d"`)
	}
	c := storedCheck{Kind: FreshnessCheck, MaxAge: strings.Join(strings.Fields(match[2]), "")}
	p := &ruleParser{Tokens: lex.New(match[1]), columns: s}
	if p.Peek().Kind != lex.End {
		c.Fields = idsOf(p.list(func(k schema.Kind) bool { return k.IsTimestamp() || k == schema.KindDate }, "freshness needs a date or a timestamp"))
	}
	if len(c.Fields) > 1 {
		return c, errors.New("freshness is of one column")
	}
	return c, p.End()
}

type ruleParser struct {
	*lex.Tokens
	columns *schema.Schema
	err     error
}

// list reads columns with commas between them, in parentheses or not.
func (p *ruleParser) list(suits func(schema.Kind) bool, otherwise string) (columns []schema.Column) {
	if p.Accept("(") {
		defer p.Expect(")")
	}
	for more := true; more; more = p.Accept(",") {
		path := p.Path()
		column, err := schema.FindPath(p.columns, path)
		switch {
		case p.err != nil:
		case err != nil:
			p.err = err
		case !suits(schema.KindOf(column.Type)):
			p.err = fmt.Errorf("column %q: %s", column.FullName, otherwise)
		case !slices.Contains(idsOf(columns), column.ID):
			columns = append(columns, column)
		}
	}
	return columns
}

// End returns the first fault of the syntax, or else of the columns.
func (p *ruleParser) End() error {
	if err := p.Tokens.End(); err != nil {
		return err
	}
	return p.err
}

func idsOf(columns []schema.Column) (ids []int) {
	for _, c := range columns {
		ids = append(ids, c.ID)
	}
	return ids
}

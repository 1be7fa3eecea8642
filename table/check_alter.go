package table

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lakekit/lakekit/filter"
	"github.com/lakekit/lakekit/internal/lex"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
)

// ErrCheckInTheWay is matched by the error for a change that a stored check stands
// in the way of. Dropping that check lets it through.
var ErrCheckInTheWay = errors.New("drop the check first")

// AddCheck stores a check with the table. It does not look at the rows so far. The
// rule is one of:
//
//	qty > 0 and city in ('Oslo', 'Bergen')     any condition that Where takes
//	not null (id, city)
//	unique (store, day)
//	customer_id references sales.customers (id)
//	row count within 20% of last load
//	fresh within 2h
//	fresh (ordered_at) within 1d
//
// The first two are row rules: from now on a write to main fails with a [*RuleError] if
// a row breaks one. As in SQL, a row breaks a condition only where that is false, so a
// null passes "qty > 0". Package quality runs checks of every kind.
func AddCheck(rule string) Alteration {
	return Alteration{what: fmt.Sprintf("add check %.200q", rule), make: func(d *design) error {
		stored, err := d.parseCheck(rule)
		if err != nil {
			return err
		}
		c := Check{stored: stored}
		if err := c.bind(d.columns.Schema()); err != nil {
			return err
		}
		for _, column := range c.Columns {
			d.meant = append(d.meant, column.ID)
		}
		if _, has := d.properties[stored.property()]; has {
			return nil
		}
		stored.Added = c.Rule
		var text strings.Builder
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		err = encoder.Encode(stored)
		d.properties[stored.property()] = strings.TrimSpace(text.String())
		return err
	}}
}

// DropCheck removes the check that has a rule. If there is none it does nothing.
func DropCheck(rule string) Alteration {
	return Alteration{what: fmt.Sprintf("drop check %.200q", rule), make: func(d *design) error {
		s := d.columns.Schema()
		for _, c := range checksIn(d.properties, s) { // by its text, it goes even if its columns are gone
			if c.follow(s, d.others); c.Rule == strings.TrimSpace(rule) {
				delete(d.properties, c.property)
				return nil
			}
		}
		stored, err := d.parseCheck(rule)
		if err == nil {
			delete(d.properties, stored.property())
		}
		return err
	}}
}

// keepChecks refuses a design in which a check cannot be run, unless it could not before.
func (d *design) keepChecks(a *attempt) error {
	a.requireChecks()
	if !maps.Equal(checkProperties(d.base.Properties), checkProperties(d.properties)) {
		a.require(metadata.AssertCurrentSchemaID{SchemaID: a.base.Metadata.Schema().ID})
	}
	before := checksIn(d.base.Properties, d.base.Schema())
	for _, c := range checksIn(d.properties, d.columns.Schema()) {
		i := slices.IndexFunc(before, func(was Check) bool { return was.property == c.property })
		switch {
		case c.Err == nil:
		case i < 0 || d.properties[c.property] != d.base.Properties[c.property]:
			return fmt.Errorf("check %q: %w", c.Rule, c.Err)
		case before[i].Err == nil:
			for _, column := range before[i].Columns {
				if _, kept := schema.FindID(d.columns.Schema(), column.ID); !kept {
					return fmt.Errorf("column %q cannot be dropped: check %q reads it; %w", column.FullName, before[i].Rule, ErrCheckInTheWay)
				}
			}
			return fmt.Errorf("check %q would no longer work: %w; %w", before[i].Rule, c.Err, ErrCheckInTheWay)
		}
	}
	return nil
}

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

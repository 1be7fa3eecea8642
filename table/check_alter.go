package table

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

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

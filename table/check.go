package table

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/filter"
	"github.com/lakekit/lakekit/internal/lex"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
)

// checkPrefix starts the property of each check. With one apiece, two that are added at
// once cannot overwrite each other.
const checkPrefix = "lakekit.check."

// IsCheckProperty reports whether a table property holds a check.
func IsCheckProperty(key string) bool { return strings.HasPrefix(key, checkPrefix) }

// A CheckKind says what a [Check] tests.
type CheckKind string

// The kinds of check. Writes to main enforce the first; package quality runs them all.
const (
	RowCheck       CheckKind = "row"
	UniqueCheck    CheckKind = "unique"
	ReferenceCheck CheckKind = "reference"
	RowCountCheck  CheckKind = "row-count"
	FreshnessCheck CheckKind = "freshness"
)

// A Check is a rule that is stored with a table. [AddCheck] lists the rules.
type Check struct {
	Kind CheckKind
	// Rule spells it with its columns' current names. [DropCheck] takes this text.
	Rule string
	// Err says why it cannot be run, as when another engine has dropped its column.
	// Rule is then as it was added, and the fields below mean nothing.
	Err error

	// Columns are those that it reads.
	Columns []schema.Column
	// Breaks picks the rows that break a RowCheck.
	Breaks Condition
	// Table and Target are the table and the column that a ReferenceCheck points to.
	// Within tells that this is the check's own table.
	Table, Target string
	Within        bool
	// Percent is the tolerance of a RowCountCheck, and MaxAge that of a FreshnessCheck.
	Percent float64
	MaxAge  time.Duration

	property string
	stored   storedCheck
}

// storedCheck is a check as its property holds it.
type storedCheck struct {
	Kind      CheckKind    `json:"kind"`
	Condition string       `json:"condition,omitempty"` // from filter.Pin
	Fields    []int        `json:"fields,omitempty"`
	Target    storedTarget `json:"target,omitzero"`
	Percent   float64      `json:"percent,omitempty"`
	MaxAge    string       `json:"max-age,omitempty"`
	// Added is the rule as it first read, for when its columns are gone.
	Added string `json:"added-as"`
}

// storedTarget is a column of another table. Its ID holds for as long as the table is
// the same one; after a drop and a create, its name does.
type storedTarget struct {
	Table  string `json:"table"`
	UUID   string `json:"table-uuid"`
	Field  int    `json:"field"`
	Column string `json:"column"`
	Within bool   `json:"same-table,omitempty"`
}

// property is the same for two checks that mean the same.
func (c storedCheck) property() string {
	maxAge, _ := ParseDuration(c.MaxAge)
	meaning := fmt.Sprintln(c.Kind, c.Condition, slices.Sorted(slices.Values(c.Fields)), c.Target.Table, c.Target.UUID, c.Target.Field, c.Percent, maxAge)
	return fmt.Sprintf("%s%.8x", checkPrefix, sha256.Sum256([]byte(meaning)))
}

func checkProperties(properties map[string]string) (checks map[string]string) {
	for key, value := range properties {
		if IsCheckProperty(key) {
			if checks == nil {
				checks = map[string]string{}
			}
			checks[key] = value
		}
	}
	return checks
}

// checksIn returns the checks among a table's properties, by kind and rule, for the columns of s.
func checksIn(properties map[string]string, s *schema.Schema) (checks []Check) {
	for key, value := range checkProperties(properties) {
		c := Check{property: key}
		if c.Err = json.Unmarshal([]byte(value), &c.stored); c.Err == nil {
			c.Err = c.bind(s)
		}
		if c.Err != nil {
			c.Rule = cmp.Or(c.stored.Added, key)
		}
		checks = append(checks, c)
	}
	slices.SortFunc(checks, func(a, b Check) int {
		return cmp.Or(cmp.Compare(slices.Index(checkKinds, a.Kind), slices.Index(checkKinds, b.Kind)), cmp.Compare(a.Rule, b.Rule))
	})
	return checks
}

var checkKinds = []CheckKind{RowCheck, UniqueCheck, ReferenceCheck, RowCountCheck, FreshnessCheck}

func (c *Check) bind(s *schema.Schema) (err error) {
	stored := c.stored
	if c.Kind = stored.Kind; c.Kind == RowCheck {
		if c.Rule, stored.Fields, err = filter.Unpin(stored.Condition, s); err != nil {
			return err
		}
	}
	var names []string
	for _, id := range stored.Fields {
		column, found := schema.FindID(s, id)
		if !found {
			return fmt.Errorf("%w #%d", schema.ErrNoColumn, id)
		}
		c.Columns, names = append(c.Columns, column), append(names, schema.QuotedName(s, column))
	}
	switch list := strings.Join(names, ", "); {
	case c.Kind == RowCheck:
		holds, err := filter.Parse(c.Rule)
		if c.Breaks = (Condition{expr: new(filter.Not(holds))}); err == nil {
			_, err = filter.Bind(holds, s, nil)
		}
		return err
	case c.Kind == UniqueCheck && len(names) > 0:
		c.Rule = "unique (" + list + ")"
	case c.Kind == ReferenceCheck && len(names) == 1 && stored.Target.Within:
		target, found := schema.FindID(s, stored.Target.Field)
		if !found {
			return fmt.Errorf("%w %s", schema.ErrNoColumn, stored.Target.Column)
		}
		c.pointAt(s, schema.QuotedName(s, target))
		c.Within, err = true, checkComparable(c.Columns[0], target)
	case c.Kind == ReferenceCheck && len(names) == 1:
		c.pointAt(s, stored.Target.Column)
	case c.Kind == RowCountCheck:
		c.Percent, c.Rule = stored.Percent, fmt.Sprintf("row count within %v%% of last load", stored.Percent)
	case c.Kind == FreshnessCheck && len(names) < 2:
		if c.Rule = "fresh within " + stored.MaxAge; list != "" {
			c.Rule = "fresh (" + list + ") within " + stored.MaxAge
		}
		c.MaxAge, err = ParseDuration(stored.MaxAge)
	default:
		err = fmt.Errorf("its kind, %.20q, is not known: %w", c.Kind, errors.ErrUnsupported)
	}
	return err
}

func (c *Check) pointAt(s *schema.Schema, target string) {
	c.Table, c.Target = c.stored.Target.Table, target
	parts := strings.Split(c.Table, ".")
	for i, part := range parts {
		parts[i] = lex.QuoteName(part)
	}
	c.Rule = fmt.Sprintf("%s references %s (%s)", schema.QuotedName(s, c.Columns[0]), strings.Join(parts, "."), target)
}

// otherTable returns the metadata of a table that a check refers to.
type otherTable func(name string) (*metadata.Table, error)

func (t *Table) others(ctx context.Context) otherTable {
	return func(name string) (*metadata.Table, error) {
		if t.catalog == nil {
			return nil, fmt.Errorf("there is no catalog in which to find %s", name)
		}
		ident, err := catalog.ParseIdent(name)
		if err != nil {
			return nil, err
		}
		entry, err := t.catalog.Load(ctx, ident)
		if err != nil {
			return nil, err
		}
		return entry.Metadata, nil
	}
}

// follow gives a reference the name that its target has now.
func (c *Check) follow(s *schema.Schema, open otherTable) {
	if c.Kind != ReferenceCheck || c.Within || c.Err != nil {
		return
	}
	target := c.stored.Target
	other, err := open(target.Table)
	if c.Err = err; err != nil {
		return
	}
	column, found := schema.FindID(other.Schema(), target.Field)
	if other.UUID != target.UUID {
		column, err = schema.Find(other.Schema(), target.Column)
		found = err == nil
	}
	if !found {
		c.Err = fmt.Errorf("%s no longer has column %s", target.Table, target.Column)
		return
	}
	c.pointAt(s, schema.QuotedName(other.Schema(), column))
	c.Err = checkComparable(c.Columns[0], column)
}

func checkComparable(column, target schema.Column) error {
	if column.Type.Equals(target.Type) || schema.Widens(column.Type, target.Type) || schema.Widens(target.Type, column.Type) {
		return nil
	}
	return fmt.Errorf("column %q is a %s, but %q is a %s", column.FullName, schema.FormatType(column.Type), target.FullName, schema.FormatType(target.Type))
}

// Checks returns the checks that the table has now.
func (t *Table) Checks(ctx context.Context) ([]Check, error) { return t.Scan().Checks(ctx) }

// Checks returns the table's checks, with the names that their columns had at the
// scan's point. Those of columns that were added later are left out.
func (s *Scan) Checks(ctx context.Context) ([]Check, error) {
	q, err := s.resolve(ctx)
	if err != nil {
		return nil, err
	}
	meta := q.entry.Metadata
	now, checks := checksIn(meta.Properties, meta.Schema()), checksIn(meta.Properties, q.schema)
	checks = slices.DeleteFunc(checks, func(then Check) bool {
		return errors.Is(then.Err, schema.ErrNoColumn) && slices.ContainsFunc(now, func(c Check) bool { return c.property == then.property && c.Err == nil })
	})
	for i := range checks {
		checks[i].follow(q.schema, s.table.others(ctx))
	}
	return checks, ctx.Err()
}

func sameChecks(a, b *metadata.Table) bool {
	return a == b || maps.Equal(checkProperties(a.Properties), checkProperties(b.Properties))
}

// requireChecks assumes that no check is added or dropped before the commit.
func (a *attempt) requireChecks() {
	if a.checksRequired {
		return
	}
	a.checksRequired = true
	a.require(metadata.AssertThat{Holds: func(latest *metadata.Table) error {
		if !sameChecks(a.base.Metadata, latest) {
			return fmt.Errorf("%w: the table's checks changed meanwhile", metadata.ErrConflict)
		}
		return nil
	}})
}

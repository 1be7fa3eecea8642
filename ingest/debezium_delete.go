package ingest

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/lakekit/lakekit/internal/merge"
)

// Unless a table has REPLICA IDENTITY FULL, PostgreSQL logs only the key of the row
// before. Debezium makes up the rest: null, or for a required column its default or a
// zero. No event says which of its values are real.

// ErrBeforeImage is matched by the error for a PostgreSQL delete whose effect depends on
// which of its values are real, until [BeforeKey] or [BeforeFull] is assumed.
var ErrBeforeImage = merge.ErrDoubtfulDelete

// isFiller reports whether a value of the row before may be made up.
func (b *changeBuilder) isFiller(g given) bool {
	if connector := b.event.Source.Connector; connector != "postgresql" && connector != "" {
		return false
	}
	if assumed := b.assume.of(0, BeforeKey); assumed != "" {
		return assumed == BeforeKey && !b.isKey(g)
	}
	switch text := view(g.value); text {
	case "null", "0", "0.0", "false", `""`, `"AA=="`, `"0"`, "[]", `"{}"`, `"00000000-0000-0000-0000-000000000000"`:
		return true
	default:
		return text == b.defaults[g.column] || bytes.HasPrefix(g.value, []byte(`"1970-01-01`))
	}
}

// addDelete leaves out fillers, since a version of 0 would make the delete seem old.
func (b *changeBuilder) addDelete(before []given) error {
	before = slices.DeleteFunc(before, func(g given) bool {
		return b.unavailable.matches(g.value) || !b.isKey(g) && b.isFiller(g)
	})
	if b.event.Source.Connector != "postgresql" || b.assume.of(0, BeforeKey) != "" {
		return b.addRow("delete", before)
	}
	var witnesses []byte
	for _, g := range before {
		switch {
		case !b.isKey(g):
			if b.boundTo.Kind() != '{' { // it may be a default, which only a schema tells
				witnesses = fmt.Append(witnesses, " ", g.column.field.ID)
			}
		case b.isFiller(g) && g.value.Kind() != 'n': // a null key is refused anyway
			return inColumn(g.column.field.Name, fmt.Errorf("%w: %.60s may be the deleted row's key, or stand in for a column outside the source's key", ErrBeforeImage, g.value))
		}
	}
	if witnesses == nil {
		return b.addRow("delete", before)
	}
	return b.addRow(merge.DoubtfulDelete+string(witnesses), before)
}

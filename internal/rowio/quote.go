package rowio

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/schema"
)

const (
	// leadingColumns are quoted from a row that has no key, to help find it.
	leadingColumns = 3
	longestQuoted  = 80
)

// Telling returns the columns by which to show a row to a person: its key, or else
// its first few, and then those with the given IDs.
func Telling(s *schema.Schema, about []int) (columns []schema.Column) {
	ids := slices.Clone(s.IdentifierFieldIDs)
	for _, f := range s.Fields() {
		if len(s.IdentifierFieldIDs) == 0 && len(ids) < leadingColumns && schema.KindOf(f.Type).IsPrimitive() {
			ids = append(ids, f.ID)
		}
	}
	ids = append(ids, about...)
	for i, id := range ids {
		if c, found := schema.FindID(s, id); found && slices.Index(ids, id) == i {
			columns = append(columns, c)
		}
	}
	return columns
}

// Quote spells some columns of one row, as in `id=7, city="Oslo", qty=null`.
func Quote(b arrow.RecordBatch, row int, columns []schema.Column, zone *time.Location) string {
	cells := make([]string, len(columns))
	for i, c := range columns {
		text, leaf := "…", column.Leaf(b, c.Path)
		switch kind := schema.KindOf(c.Type); {
		case leaf.IsNull(row) || kind == schema.KindUnknown:
			text = "null"
		case kind.IsPrimitive():
			whole := schema.AppendText(nil, c.Type, column.NewCells(leaf).At(row), zone)
			if text = fmt.Sprintf("%.*s", longestQuoted, whole); len(text) < len(whole) {
				text += "…"
			}
			if kind == schema.KindString {
				text = fmt.Sprintf("%q", text)
			}
		}
		cells[i] = c.FullName + "=" + text
	}
	return strings.Join(cells, ", ")
}

// Leaves returns the columns of s that are not structs, and those in its structs.
func Leaves(s *schema.Schema) (columns []schema.Column) {
	for _, n := range schema.Nodes(s) {
		if c, found := schema.FindID(s, n.ID); found && schema.KindOf(c.Type) != schema.KindStruct {
			columns = append(columns, c)
		}
	}
	return columns
}

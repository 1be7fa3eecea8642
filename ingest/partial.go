package ingest

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lakekit/lakekit/internal/merge"
	"github.com/lakekit/lakekit/schema"
)

// In an upsert, a null replaces a value and an absent column keeps it. So the rows
// for one are partial: never padded with columns that the input does not have.

func isKeep(f schema.Field) bool { return f.Name == merge.KeepColumn && merge.IsSpare(f) }

// checkSteering refuses a table that uses the name of a column which the rows need
// to steer an upsert.
func checkSteering(s *schema.Schema, names ...string) error {
	for _, name := range names {
		if !slices.ContainsFunc(s.Fields(), func(f schema.Field) bool { return f.Name == name && merge.IsSpare(f) }) {
			return fmt.Errorf("an upsert from this format needs the name %q, which a column of the table has or had", name)
		}
	}
	return nil
}

// rowFields returns the columns that text can fill. Only an upsert knows which rows
// need their required ones.
func rowFields(s *schema.Schema) []schema.Field {
	if !merge.IsOffered(s) {
		return s.Fields()
	}
	fields := slices.DeleteFunc(slices.Clone(s.Fields()), isKeep)
	for i := range fields {
		fields[i].Required = false
	}
	return fields
}

// makePartial reaches the structs that a row has one of. Lists and maps are replaced whole.
func (b *builder) makePartial() {
	if b.partial = b.kind == schema.KindStruct; b.partial {
		for _, child := range b.children {
			child.makePartial()
		}
	}
}

// markAbsent notes the members that the struct just ended did not give.
func (b *builder) markAbsent() {
	for _, child := range b.children {
		if child.length < b.length && child.field.WriteDefault == nil { // only a filled column has one
			child.absent = append(child.absent, int32(child.length))
			child.pad()
		}
	}
}

// withGaps returns the fields, at any depth, that some row lacks.
func withGaps(fields []*builder) (found []*builder) {
	for _, f := range fields {
		if len(f.absent) > 0 {
			found = append(found, f)
		}
		found = append(found, withGaps(f.children)...)
	}
	return found
}

// partialBatch has the columns that some row gave, and the keep column if a row lacks
// any part of them.
func (b *builder) partialBatch() (arrow.RecordBatch, error) {
	given := slices.DeleteFunc(b.children, func(c *builder) bool { return len(c.absent) == b.length })
	if gaps := withGaps(given); gaps != nil {
		if err := checkSteering(b.table, merge.KeepColumn); err != nil {
			return nil, err
		}
		given = append(given, b.keepColumn(gaps))
	}
	fields, arrays := make([]arrow.Field, len(given)), make([]arrow.Array, len(given))
	for i, c := range given {
		arrays[i] = c.finish()
		fields[i] = arrow.Field{Name: c.field.Name, Type: arrays[i].DataType(), Nullable: true}
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), arrays, int64(b.length)), nil
}

// keepColumn names fields by ID, since a dotted path may be a column's name too.
func (b *builder) keepColumn(gaps []*builder) *builder {
	fields, names := b.table.Fields(), make([][]byte, len(gaps))
	for i, c := range gaps {
		names[i] = fmt.Append(nil, "#", c.field.ID)
	}
	keep := newBuilder(b.table, fields[slices.IndexFunc(fields, isKeep)], nil, 0)
	for row := range int32(b.length) {
		for i, c := range gaps {
			if len(c.absent) > 0 && c.absent[0] == row {
				c.absent = c.absent[1:]
				keep.children[0].appendValue(names[i])
			}
		}
		keep.endList()
	}
	return keep
}

func (b *builder) appendValue(v schema.Value) {
	b.leaf.Append(v)
	b.length++
}

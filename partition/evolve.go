package partition

import (
	"fmt"
	"slices"

	"github.com/apache/iceberg-go"

	"github.com/lakekit/lakekit/schema"
)

// NextSpec is [ParseSpec] for a table that has had other specs, given newest first.
// A field that one of them has keeps its ID, and its name unless text gives one.
// The others get IDs past lastFieldID. The caller gives the spec its own ID.
func NextSpec(text string, s *schema.Schema, earlier []*Spec, lastFieldID int) ([]Field, error) {
	parsed, err := ParseSpec(text, s)
	if err != nil {
		return nil, err
	}
	var known, fields []Field
	for _, spec := range earlier {
		known = append(known, FieldsOf(spec)...)
	}
	lastFieldID = max(lastFieldID, iceberg.PartitionDataIDStart-1)
	for _, f := range parsed.Fields() {
		source, _ := schema.FindID(s, f.SourceID())
		named := f.Name != defaultName(f.Transform, source)
		at := slices.IndexFunc(known, func(old Field) bool {
			return old.SourceID() == f.SourceID() && old.Transform.Equals(f.Transform) &&
				!slices.ContainsFunc(fields, func(used Field) bool { return used.FieldID == old.FieldID })
		})
		if at < 0 {
			lastFieldID++
			f.FieldID = lastFieldID
		} else if f.FieldID = known[at].FieldID; !named {
			f.Name = known[at].Name
		}
		// Engines show the fields of all specs side by side, so names must differ.
		taken := slices.ContainsFunc(known, func(old Field) bool { return old.Name == f.Name && old.FieldID != f.FieldID })
		switch {
		case !taken || at >= 0 && f.Name == known[at].Name:
		case named:
			return nil, fmt.Errorf("partition spec: another field has had the name %q; choose a new one", f.Name)
		default:
			f.Name = fmt.Sprintf("%s_%d", f.Name, f.FieldID)
		}
		if err := checkField(f, fields, s); err != nil {
			return nil, fmt.Errorf("partition spec: %s: %w", formatTerm(f.Transform, f.SourceID(), s), err)
		}
		fields = append(fields, f)
	}
	return fields, nil
}

// FieldsOf returns the fields of a spec.
func FieldsOf(spec *Spec) []Field {
	fields := make([]Field, spec.NumFields())
	for i, f := range spec.Fields() {
		fields[i] = f
	}
	return fields
}

// SameSpec reports whether two specs differ in nothing but their own IDs.
func SameSpec(a, b *Spec) bool { return slices.EqualFunc(FieldsOf(a), FieldsOf(b), Field.Equals) }

// SameOrder reports whether two sort orders differ in nothing but their own IDs.
func SameOrder(a, b SortOrder) bool {
	return slices.EqualFunc(a.Fields, b.Fields, func(x, y SortField) bool {
		return x.SourceID == y.SourceID && x.Transform.Equals(y.Transform) && x.Descending == y.Descending && x.NullsLast == y.NullsLast
	})
}

// CheckSchemaChange refuses a change of schema that other engines could not load
// beside spec. They bind every spec that a table has had to its current schema.
func CheckSchemaChange(spec *Spec, from, to *schema.Schema) error {
	for _, f := range spec.Fields() {
		for _, id := range f.SourceIDs {
			source, had := schema.FindID(from, id)
			switch now, has := schema.FindID(to, id); {
			case had && !has:
				return fmt.Errorf("column %q cannot be dropped: partition spec %d has %s, and other engines fail on a table without it, "+
					"even once that spec is no longer in use; rename the column or make it optional instead",
					source.FullName, spec.ID(), formatTerm(f.Transform, id, from))
			case schema.KindOf(source.Type) == schema.KindDate && schema.KindOf(now.Type).IsTimestamp() && !sameForMidnights(f.Transform):
				return fmt.Errorf("column %q cannot become a timestamp: partition spec %d has %s, whose values would change",
					source.FullName, spec.ID(), formatTerm(f.Transform, id, from))
			}
		}
		if clashes(f, to) && !clashes(f, from) {
			return fmt.Errorf("no other column can be called %q: partition spec %d has a field of that name", f.Name, spec.ID())
		}
	}
	return nil
}

// sameForMidnights reports whether t makes the same of a date and of its midnight.
func sameForMidnights(t Transform) bool {
	switch t.(type) {
	case iceberg.YearTransform, iceberg.MonthTransform, iceberg.DayTransform:
		return true
	}
	return isVoid(t)
}

// clashes reports whether f has the name of a column whose values are not its own.
func clashes(f Field, s *schema.Schema) bool {
	_, identity := f.Transform.(iceberg.IdentityTransform)
	namesake, taken := s.FindFieldByName(f.Name)
	return taken && (namesake.ID != f.SourceID() || !identity && !isVoid(f.Transform))
}

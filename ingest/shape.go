package ingest

import (
	"cmp"
	"iter"
	"slices"

	"github.com/apache/iceberg-go"

	"github.com/lakekit/lakekit/schema"
)

// sighting is a set of the forms of value that a column has had.
type sighting uint8

const (
	sawScalar sighting = 1 << iota
	sawObject
	sawArray
)

// shape is what has been learnt of a column from some of its values. Shapes from
// different chunks and files merge into the shape of them all.
type shape struct {
	name string
	seen sighting
	// ruledOut holds the scalar types that some value did not fit.
	ruledOut scalars
	spelled  spelledShape
	reach    reach
	// last is the latest row of a CSV file.
	last lastRow
	// members are an object's, in the order first seen.
	members   []*shape
	positions map[string]int
	element   *shape
	// declared and required are what a Parquet file says.
	declared schema.Type
	required bool
}

// member returns the member called name, which it adds if need be.
func (s *shape) member(name []byte) (*shape, error) {
	if position, ok := s.positions[string(name)]; ok {
		return s.members[position], nil
	}
	if len(s.members) == MaxColumns {
		return nil, errTooManyColumns
	}
	if s.positions == nil {
		s.positions = map[string]int{}
	}
	added := &shape{name: string(name)}
	s.positions[added.name] = len(s.members)
	s.members = append(s.members, added)
	return added, nil
}

func (s *shape) elementShape() *shape {
	if s.element == nil {
		s.element = &shape{}
	}
	return s.element
}

func (s *shape) merge(other *shape) error {
	if other.seen == 0 && other.declared == nil {
		return nil
	}
	// A column stays required only if every file has it so.
	required := map[string]bool{}
	for _, theirs := range other.members {
		ours, err := s.member([]byte(theirs.name))
		if err == nil {
			err = ours.merge(theirs)
		}
		if err != nil {
			return err
		}
		required[ours.name] = theirs.required && (ours.required || s.seen == 0)
	}
	for _, ours := range s.members {
		ours.required = required[ours.name]
	}
	s.seen |= other.seen
	s.ruledOut |= other.ruledOut
	s.spelled.merge(other.spelled)
	s.reach.merge(other.reach)
	s.last = cmp.Or(other.last, s.last)
	s.declared = holdingBoth(s.declared, other.declared)
	if other.element != nil {
		return s.elementShape().merge(other.element)
	}
	return nil
}

func mergeAll(shapes iter.Seq2[*shape, error]) (*shape, error) {
	all := &shape{}
	for found, err := range shapes {
		if err == nil {
			err = all.merge(found)
		}
		if err != nil {
			return nil, err
		}
		if countFields(all.fields()) > MaxColumns {
			return nil, errTooManyColumns
		}
	}
	return all, nil
}

// namesLookLikeValues reports whether the "header" fits the types of the rows
// below it, as happens when a file has none.
func (s *shape) namesLookLikeValues() bool {
	guess := newGuesser()
	typed := slices.DeleteFunc(slices.Clone(s.members), func(m *shape) bool { return m.dataType() == schema.String })
	return len(typed) > 0 && !slices.ContainsFunc(typed, func(m *shape) bool {
		return guess.fitting(m.name, anyScalar&^m.ruledOut) == 0
	})
}

func schemaOf(fields []schema.Field) (*schema.Schema, error) {
	if len(fields) == 0 {
		return nil, ErrEmpty
	}
	fields, _ = schema.Renumber(fields, 0)
	inferred := iceberg.NewSchema(0, fields...)
	if err := schema.Validate(inferred); err != nil {
		return nil, err
	}
	return inferred, nil
}

func (s *shape) fields() []schema.Field {
	fields := make([]schema.Field, len(s.members))
	for i, m := range s.members {
		fields[i] = schema.Field{Name: m.name, Type: m.dataType(), Required: m.required}
	}
	return fields
}

// dataType falls back on string, which holds anything as it was written.
func (s *shape) dataType() schema.Type {
	switch {
	case s.declared != nil:
		return s.reach.widen(s.declared)
	case s.seen == sawScalar:
		return (anyScalar &^ s.ruledOut).narrowest()
	case s.seen == sawObject && len(s.members) > 0:
		return &schema.StructType{FieldList: s.fields()}
	case s.seen == sawArray:
		return &schema.ListType{Element: s.elementShape().dataType()}
	}
	return schema.String
}

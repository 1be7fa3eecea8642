package ingest

import (
	"iter"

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

// adoptNames renames the columns that earlier files spell another way.
func (s *shape) adoptNames(earlier *shape) {
	fields := earlier.fields()
	for _, m := range s.members {
		if _, same := earlier.positions[m.name]; same {
			continue
		}
		if i, err := schema.MemberLike(nil, fields, m.name); err == nil {
			if _, taken := s.positions[fields[i].Name]; !taken {
				s.positions[fields[i].Name], m.name = s.positions[m.name], fields[i].Name
			}
		}
	}
}

// memberLike is member, however a file spells the name.
func (s *shape) memberLike(name string) (*shape, error) {
	known := make([]schema.Field, len(s.members))
	for i, m := range s.members {
		known[i].Name = m.name
	}
	if position, err := schema.MemberLike(nil, known, name); err == nil {
		return s.members[position], nil
	}
	return s.member([]byte(name))
}

// expanded spells out the structs and lists that a file declares, so that they merge
// and compare member by member.
func (s *shape) expanded() *shape {
	switch t := s.declared.(type) {
	case *schema.StructType:
		s.seen, s.declared, s.positions = sawObject, nil, map[string]int{}
		for i, f := range t.FieldList {
			s.members, s.positions[f.Name] = append(s.members, &shape{name: f.Name, declared: f.Type}), i
		}
	case *schema.ListType:
		s.seen, s.declared, s.element = sawArray, nil, (&shape{declared: t.Element}).expanded()
	}
	for _, m := range s.members {
		m.expanded()
	}
	return s
}

// typeOfValues is dataType without the parts that have had no value, whose type would
// be a guess that no later file could mend. It is nil if nothing is left.
func (s *shape) typeOfValues() schema.Type {
	switch {
	case s.declared != nil:
		return s.dataType()
	case s.seen == 0:
		return nil
	case s.seen == sawArray:
		if element := s.elementShape().typeOfValues(); element != nil {
			return &schema.ListType{Element: element}
		}
		return nil
	case s.seen == sawObject:
		var fields []schema.Field
		for _, m := range s.members {
			if t := m.typeOfValues(); t != nil {
				fields = append(fields, schema.Field{Name: m.name, Type: t, Required: m.required})
			}
		}
		if fields == nil {
			return nil
		}
		return &schema.StructType{FieldList: fields}
	}
	return s.dataType()
}

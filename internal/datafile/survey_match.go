package datafile

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/lakekit/lakekit/schema"
)

// A matcher pairs a foreign file's columns with a table's fields. It is stricter
// than a binder: every engine must read the file alike, and miss none of it.
type matcher struct {
	// byID is set if the file has any field ID. Java then ignores the name mapping.
	byID      bool
	constants map[int]schema.Value
	nodes     map[int]*fileNode
}

func (n *fileNode) anyHasID() bool {
	return slices.ContainsFunc(n.children, func(child *fileNode) bool { return child.id != noID || child.anyHasID() })
}

func (m *matcher) matchStruct(in place, fields []schema.Field, prefix string) error {
	if len(in.node.children) == 0 {
		return errors.New("it has no columns, or a struct without fields")
	}
	for _, node := range in.node.children {
		at, field, err := m.fieldOf(in, node, fields)
		if err != nil {
			return inColumn(prefix+node.name, err)
		}
		if err := m.match(at, field, prefix+node.name); err != nil {
			return err
		}
	}
	for _, f := range fields {
		if f.Required && m.nodes[f.ID] == nil && m.constants[f.ID] == nil && f.InitialDefault == nil {
			return inColumn(prefix+f.Name, errors.New("it is required, and the file lacks it"))
		}
	}
	return nil
}

// fieldOf returns the field that a column's name stands for, now or formerly.
func (m *matcher) fieldOf(in place, node *fileNode, fields []schema.Field) (place, schema.Field, error) {
	at, mappedID := place{node: node}, noID
	if i := slices.IndexFunc(in.mapping, func(e iceberg.MappedField) bool { return slices.Contains(e.Names, node.name) }); i >= 0 {
		mappedID = in.mapping[i].ID()
	}
	i := slices.IndexFunc(fields, func(f schema.Field) bool { return f.Name == node.name })
	if i < 0 {
		i = slices.IndexFunc(fields, func(f schema.Field) bool {
			return f.ID == mappedID || m.byID && schema.SanitizeName(f.Name) == node.name
		})
	}
	switch {
	case i < 0:
		return at, schema.Field{}, errors.New("the table has no such column; add it first, spelled the same")
	case !m.byID && fields[i].ID != mappedID:
		return at, fields[i], fmt.Errorf("in adopted files that name stands for field %d, and the table's column is now field %d; append the file instead", mappedID, fields[i].ID)
	case m.nodes[fields[i].ID] != nil:
		return at, fields[i], fmt.Errorf("the file has the table's column %q twice", fields[i].Name)
	}
	for _, e := range in.mapping {
		if e.ID() == fields[i].ID {
			at.mapping = e.Fields
		}
	}
	return at, fields[i], nil
}

func (m *matcher) match(at place, field schema.Field, path string) error {
	node, kind, children := at.node, schema.KindOf(field.Type), schema.Children(field.Type)
	m.nodes[field.ID] = node
	switch {
	case m.byID && node.id == noID:
		return inColumn(path, errors.New("it has no field ID, and others in the file do; append the file instead"))
	case m.byID && node.id != field.ID:
		return inColumn(path, fmt.Errorf("it has field ID %d in the file, and %d in the table; append the file instead", node.id, field.ID))
	case node.leaf != nil && kind.IsPrimitive():
		return inColumn(path, node.leaf.checkPortable(field.Type))
	case node.leaf != nil || node.kind != kind:
		return inColumn(path, fmt.Errorf("it is nested differently in the file, and cannot be read as %s", schema.FormatType(field.Type)))
	case kind == schema.KindStruct:
		return m.matchStruct(at, children, path+".")
	}
	for i, child := range children {
		if err := m.match(at.entry(i), child, path+"."+child.Name); err != nil {
			return err
		}
	}
	return nil
}

// checkPortable accepts a column that is stored as Iceberg stores the target, or a
// type that widens to it. INT96 is the one exception that engines agree on.
func (t storedType) checkPortable(target schema.Type) error {
	if _, err := t.conversionTo(target); err != nil {
		return err
	}
	natural, err := t.natural()
	if err != nil {
		return err
	}
	from, to := schema.KindOf(natural), schema.KindOf(target)
	var how string
	switch {
	case t.physical == format.Int96:
	case t.meaning == meansUnsigned:
		how = "unsigned numbers"
	case t.meaning == meansFloat16 || t.meaning == meansNull || t.meaning == meansUnordered:
		how = "a type that Iceberg lacks"
	case t.tick != 0 && t.tick != time.Second/time.Duration(to.TicksPerSecond()):
		how = "times in units of " + t.tick.String()
	case from == to, from == schema.KindInt && to == schema.KindLong, from.IsFloat(), from == schema.KindFixed:
	case from.IsTimestamp() && from.HasZone() == to.HasZone():
	default:
		how = t.String()
	}
	if how != "" {
		return fmt.Errorf("it is stored as %s, which not every engine reads as %s; append the file instead", how, schema.FormatType(target))
	}
	return nil
}

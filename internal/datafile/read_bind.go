package datafile

import (
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"

	"github.com/lakekit/lakekit/schema"
)

// wanted is a field that a scan reads.
type wanted struct {
	id        int
	path      string
	required  bool
	typ       schema.Type
	kind      schema.Kind
	arrowType arrow.DataType
	fields    []*wanted
	// initial is its one cell in a file that lacks it, or nil. badInitial matters only there.
	initial    arrow.Array
	badInitial error
}

func newWanted(f schema.Field, path string) *wanted {
	w := &wanted{id: f.ID, path: path, required: f.Required, typ: f.Type, kind: schema.KindOf(f.Type), arrowType: schema.ArrowType(f.Type)}
	w.initial, w.badInitial = schema.InitialDefault.Cell(f)
	for _, child := range schema.Children(f.Type) {
		w.fields = append(w.fields, newWanted(child, path+"."+child.Name))
	}
	return w
}

// checkReadable refuses a field with values that lakekit can only leave alone.
func (w *wanted) checkReadable() error {
	if w.kind == schema.KindUnsupported || w.kind == schema.KindOpaque {
		return w.blame(fmt.Errorf("values of type %v cannot be read or rewritten; select the other columns, and delete by merge-on-read: %w",
			w.typ, errors.ErrUnsupported))
	}
	for _, field := range w.fields {
		if err := field.checkReadable(); err != nil {
			return err
		}
	}
	return nil
}

func (w *wanted) blame(err error) error { return inColumn(w.path, err) }

func (l *fileLeaf) blame(err error) error { return inColumn(l.path, err) }

// inColumn names a column in an error, which may be nil.
func inColumn(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("column %q: %w", path, err)
}

// binding says where one file has a wanted field.
type binding struct {
	*wanted
	// node is nil if the file lacks the field. It is then the constant, which may
	// be null, or a struct of children that hold constants.
	node     *fileNode
	constant schema.Value
	children []*binding
	// cell is a default that is no constant: a list or a map, or one that is null
	// wherever node, the struct around it, is.
	cell arrow.Array
	// leaf has its values or, if the file has none of its children, its shape.
	leaf       *fileLeaf
	conversion conversion
	// An entry is a cell of its array if the definition level reaches cellDef,
	// and the repetition level does not pass rep.
	cellDef, rep uint8
}

// place is a struct, list or map of the file, in which fields are looked for.
type place struct {
	node         *fileNode // nil if the file lacks it
	mapping      []iceberg.MappedField
	cellDef, rep uint8
}

// binder binds a scan's fields to one file.
type binder struct {
	hasMapping bool
	constants  map[int]schema.Value
	// leaves collects those that will be read.
	leaves []*fileLeaf
}

var errNoFieldIDs = errors.New("its columns have no field IDs, and the table has no name mapping " +
	"(the property schema.name-mapping.default) to match them by")

// find returns the place of a struct's field, in the order that Iceberg gives:
// by its ID, as an identity partition, by the name mapping.
func (br *binder) find(in place, id int) (place, error) {
	found := place{cellDef: in.cellDef, rep: in.rep}
	if in.node == nil {
		return found, nil
	}
	var names []string
	if i := slices.IndexFunc(in.mapping, func(m iceberg.MappedField) bool { return m.ID() == id }); i >= 0 {
		names, found.mapping = in.mapping[i].Names, in.mapping[i].Fields
	}
	if _, isConstant := br.constants[id]; isConstant {
		names = nil
	}
	hasIDs := len(in.node.children) == 0
	for _, child := range in.node.children {
		if child.id == id {
			found.node = child
			return found, nil
		}
		if child.id != noID {
			hasIDs = true
		} else if found.node == nil && slices.Contains(names, child.name) {
			found.node = child
		}
	}
	if !hasIDs && !br.hasMapping {
		return found, errNoFieldIDs
	}
	return found, nil
}

// entry returns the place of a list's element, or of a map's key or value.
// These never change, so they go by position.
func (in place) entry(position int) place {
	name := "element"
	if in.node.kind == schema.KindMap {
		name = [...]string{"key", "value"}[position]
	}
	found := place{node: in.node.children[position], cellDef: in.node.def + 1, rep: in.rep + 1}
	for _, m := range in.mapping {
		if slices.Contains(m.Names, name) {
			found.mapping = m.Fields
		}
	}
	return found
}

// bindPath binds the last field of a path through structs.
func (br *binder) bindPath(in place, path ...*wanted) (*binding, error) {
	last := len(path) - 1
	for i, w := range path {
		at, err := br.find(in, w.id)
		switch {
		case err != nil:
			return nil, err
		case at.node == nil && (i < last || w.initial != nil || w.badInitial != nil):
			return br.bindDefault(in, path[i:], last > 0)
		case i < last && at.node.kind != schema.KindStruct:
			return nil, path[last].blame(errors.New("it is nested differently in the file"))
		}
		in = at
	}
	return br.bind(in, path[last])
}

func (br *binder) bind(at place, w *wanted) (*binding, error) {
	b := &binding{wanted: w, node: at.node, cellDef: at.cellDef, rep: at.rep}
	if b.node != nil {
		b.leaf = b.node.firstLeaf()
	}
	var err error
	switch {
	case b.leaf == nil || b.node.leaf != nil && b.leaf.meaning == meansNull:
		if b = br.bindAbsent(w, nil); w.required && b.isNull() {
			err = errors.New("it is required, and the file lacks it")
		}
		return b, w.blame(err)
	case w.kind.IsPrimitive() && b.node.leaf != nil:
		b.conversion, err = b.leaf.conversionTo(w.typ)
	case w.kind != b.node.kind:
		err = fmt.Errorf("it is nested differently in the file, and cannot be read as %s", schema.FormatType(w.typ))
	}
	if err != nil {
		return nil, w.blame(err)
	}
	for i, field := range w.fields {
		var child *binding
		if w.kind == schema.KindStruct {
			child, err = br.bindPath(at, field)
		} else {
			child, err = br.bind(at.entry(i), field)
		}
		if err != nil {
			return nil, err
		}
		b.children = append(b.children, child)
	}
	if !slices.ContainsFunc(b.children, func(child *binding) bool { return child.node != nil }) {
		br.leaves = append(br.leaves, b.leaf)
	}
	return b, nil
}

// checkComplete fails for a field that is neither in the file nor a constant.
func checkComplete(bindings []*binding, constants map[int]schema.Value) error {
	for _, b := range bindings {
		if _, isConstant := constants[b.id]; b.node == nil && !isConstant {
			return b.blame(damaged("the file lacks it"))
		}
		if err := checkComplete(b.children, constants); err != nil {
			return err
		}
	}
	return nil
}

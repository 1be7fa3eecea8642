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
	// initial is its value in a file that lacks it. badInitial matters only there.
	initial    schema.Value
	badInitial error
}

func newWanted(f schema.Field, path string) *wanted {
	w := &wanted{id: f.ID, path: path, required: f.Required, typ: f.Type, kind: schema.KindOf(f.Type), arrowType: schema.ArrowType(f.Type)}
	w.initial, w.badInitial = initialDefault(f)
	for _, child := range schema.Children(f.Type) {
		w.fields = append(w.fields, newWanted(child, path+"."+child.Name))
	}
	return w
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

// bindPath binds a field that lies in structs with the given IDs.
func (br *binder) bindPath(in place, structs []int, w *wanted) (*binding, error) {
	for _, id := range structs {
		var err error
		if in, err = br.find(in, id); err != nil {
			return nil, err
		}
		if in.node != nil && in.node.kind != schema.KindStruct {
			return nil, w.blame(errors.New("it is nested differently in the file"))
		}
	}
	if in.node == nil {
		return br.bindAbsent(w), nil
	}
	at, err := br.find(in, w.id)
	if err != nil {
		return nil, err
	}
	if _, isConstant := br.constants[w.id]; at.node != nil || isConstant || w.initial == nil && w.badInitial == nil {
		return br.bind(at, w)
	}
	if len(structs) > 0 && in.node.def > 0 {
		// Taken out of its struct, the default would show where the struct is null.
		return nil, w.blame(fmt.Errorf("a filter on an initial-default inside an optional struct: %w", errors.ErrUnsupported))
	}
	return &binding{wanted: w, constant: w.initial}, w.blame(w.badInitial)
}

func (br *binder) bind(at place, w *wanted) (*binding, error) {
	if w.kind == schema.KindUnsupported || w.kind == schema.KindOpaque {
		return nil, w.blame(fmt.Errorf("type %v is not supported", w.typ))
	}
	b := &binding{wanted: w, node: at.node, cellDef: at.cellDef, rep: at.rep}
	if b.node != nil {
		b.leaf = b.node.firstLeaf()
	}
	var err error
	switch {
	case b.leaf == nil || b.node.leaf != nil && b.leaf.meaning == meansNull:
		if b = br.bindAbsent(w); w.required && b.isNull() {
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
			child, err = br.bindPath(at, nil, field)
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

func (br *binder) bindAbsent(w *wanted) *binding {
	b := &binding{wanted: w}
	switch v := br.constants[w.id]; {
	case w.kind == schema.KindStruct:
		for _, field := range w.fields {
			b.children = append(b.children, br.bindAbsent(field))
		}
		if !slices.ContainsFunc(b.children, func(child *binding) bool { return !child.isNull() }) {
			b.children = nil
		}
	case v == nil:
	case w.kind.IsInteger(): // it may date from before a promotion
		b.constant = schema.IntValue(w.kind, v.Int())
	case w.kind.IsFloat():
		b.constant = schema.FloatValue(w.kind, v.Float())
	default:
		b.constant = v
	}
	return b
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

// isNull reports whether a field that the file lacks is null.
func (b *binding) isNull() bool { return b.constant == nil && b.children == nil }

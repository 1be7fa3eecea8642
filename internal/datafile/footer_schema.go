package datafile

import (
	"fmt"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/lakekit/lakekit/schema"
)

// noID stands for the field ID of a column that has none.
const noID = -1

// fileNode is a column of a file in Iceberg's shape: whichever way a writer
// spelled it, a list has one child and a map has two.
type fileNode struct {
	name string
	id   int
	// kind is that of a struct, list or map. A leaf has none.
	kind     schema.Kind
	optional bool
	// def is the definition level from which it is not null. A list or map has
	// entries from the next level on.
	def      uint8
	children []*fileNode
	leaf     *fileLeaf
}

// fileLeaf is a column that has pages.
type fileLeaf struct {
	storedType
	path           string
	index          int
	maxDef, maxRep uint8
}

// firstLeaf returns any leaf at or below n, or nil.
func (n *fileNode) firstLeaf() *fileLeaf {
	for _, child := range n.children {
		if leaf := child.firstLeaf(); leaf != nil {
			return leaf
		}
	}
	return n.leaf
}

// elementTree is Parquet's flat list of schema elements, nested again.
type elementTree struct {
	*fileElement
	children []elementTree
}

func nestElements(elements []fileElement, depth int) (tree elementTree, rest []fileElement, err error) {
	// A list or a map takes two of Parquet's levels.
	if depth > 2*schema.MaxDepth+2 {
		return tree, nil, fmt.Errorf("its columns nest deeper than the limit of %d levels", schema.MaxDepth)
	}
	if len(elements) == 0 {
		return tree, nil, damaged("its schema ends early")
	}
	tree.fileElement, rest = &elements[0], elements[1:]
	for range tree.Children {
		var child elementTree
		if child, rest, err = nestElements(rest, depth+1); err != nil {
			return tree, nil, err
		}
		if child.Repetition < format.Required || child.Repetition > format.Repeated {
			return tree, nil, damaged("column %q is not required, optional or repeated", child.Name)
		}
		tree.children = append(tree.children, child)
	}
	return tree, rest, nil
}

func (f *footer) buildTree() error {
	tree, rest, err := nestElements(f.Schema, 0)
	if err != nil {
		return err
	}
	if len(rest) > 0 {
		return damaged("its schema has columns outside the root")
	}
	f.root = &fileNode{kind: schema.KindStruct}
	f.root.children = f.fields(tree.children, nesting{})
	for _, leaf := range f.leaves {
		if leaf.width < 0 {
			return damaged("column %q has no valid type", leaf.path)
		}
	}
	f.Schema = nil
	f.footprint += 256 * int64(len(f.leaves))
	return nil
}

// nesting is what a column inherits from those around it.
type nesting struct {
	prefix   string
	def, rep uint8
}

func (n nesting) repeated() nesting { return nesting{n.prefix, n.def + 1, n.rep + 1} }

func (f *footer) fields(elements []elementTree, in nesting) []*fileNode {
	nodes := make([]*fileNode, len(elements))
	for i, e := range elements {
		switch e.Repetition {
		case format.Repeated: // outside a list's annotation, it is a list by itself
			nodes[i] = e.node(in)
			nodes[i].kind, nodes[i].children = schema.KindList, []*fileNode{f.value(e, in.repeated())}
		case format.Optional:
			nodes[i] = f.value(e, nesting{in.prefix, in.def + 1, in.rep})
			nodes[i].optional = true
		default:
			nodes[i] = f.value(e, in)
		}
	}
	return nodes
}

func (e elementTree) node(in nesting) *fileNode {
	n := &fileNode{name: e.Name, id: noID, def: in.def}
	if e.FieldID.Valid {
		n.id = int(e.FieldID.V)
	}
	return n
}

// value returns the node for e, whose own repetition is counted in already.
func (f *footer) value(e elementTree, in nesting) *fileNode {
	n := e.node(in)
	if len(e.children) == 0 && e.Type.Valid {
		n.leaf = &fileLeaf{storedTypeOf(e.fileElement), in.prefix + e.Name, len(f.leaves), in.def, in.rep}
		f.leaves = append(f.leaves, n.leaf)
		return n
	}
	in.prefix += e.Name + "."
	n.kind = e.collectionKind()
	if n.kind == schema.KindStruct {
		n.children = f.fields(e.children, in)
		return n
	}
	entry := e.children[0]
	if n.kind == schema.KindList && entry.isElementOf(e.Name) {
		n.children = []*fileNode{f.value(entry, in.repeated())}
		return n
	}
	if n.children = f.fields(entry.children, in.repeated()); len(n.children) == 1 {
		n.kind = schema.KindList // a map may be keys alone
	}
	return n
}

func (e elementTree) collectionKind() schema.Kind {
	if len(e.children) != 1 || e.children[0].Repetition != format.Repeated {
		return schema.KindStruct
	}
	_, isList := e.Logical.Value.(*format.ListType)
	_, isMap := e.Logical.Value.(*format.MapType)
	if converted, ok := e.Converted.Get(); ok {
		isList = isList || converted == deprecated.List
		isMap = isMap || converted == deprecated.Map || converted == deprecated.MapKeyValue
	}
	switch entryFields := len(e.children[0].children); {
	case isList:
		return schema.KindList
	case isMap && (entryFields == 1 || entryFields == 2):
		return schema.KindMap
	}
	return schema.KindStruct
}

// isElementOf reports whether the repeated child of a list is the element
// itself, as old writers have it, and not a wrapper around it.
func (e elementTree) isElementOf(list string) bool {
	return len(e.children) != 1 || e.children[0].Repetition == format.Repeated ||
		e.Name == "array" || e.Name == list+"_tuple"
}

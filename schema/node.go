package schema

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lakekit/lakekit/internal/lex"
)

// A Node is a field at any depth. Unlike a [Column], it may lie in a list or a map.
type Node struct {
	Field
	// FullName is as other engines spell it: "lines.element.sku".
	FullName string
	// Parent is nil at the top level.
	Parent *Node
}

// Nodes returns every field of s, each followed by those nested in it.
func Nodes(s *Schema) []*Node { return appendNodes(nil, nil, s.Fields()) }

func appendNodes(nodes []*Node, parent *Node, fields []Field) []*Node {
	for _, f := range fields {
		n := parent.child(f)
		nodes = appendNodes(append(nodes, n), n, Children(f.Type))
	}
	return nodes
}

// NodesByID returns every field of s by its ID.
func NodesByID(s *Schema) map[int]*Node {
	byID := map[int]*Node{}
	for _, n := range Nodes(s) {
		byID[n.ID] = n
	}
	return byID
}

func (n *Node) child(f Field) *Node {
	if n == nil {
		return &Node{Field: f, FullName: f.Name}
	}
	return &Node{f, n.FullName + "." + f.Name, n}
}

func (n *Node) parentID() int {
	if n.Parent == nil {
		return -1
	}
	return n.Parent.ID
}

// members returns the struct that n is or holds, and its fields. A nil Node is
// the row itself.
func (n *Node) members(s *Schema) (*Node, []Field, error) {
	if n == nil {
		return nil, s.Fields(), nil
	}
	switch children := Children(n.Type); KindOf(n.Type) {
	case KindStruct:
		return n, children, nil
	case KindList, KindMap:
		return n.child(children[len(children)-1]).members(s)
	}
	return nil, nil, fmt.Errorf("%q is a %s, not a struct", n.FullName, FormatType(n.Type))
}

// Locate is [Find] for a field at any depth. A path goes into a list by "element",
// and into a map by "key" or "value"; on the way to the field of a struct,
// "element" and "value" may be left out.
func Locate(s *Schema, name string) (*Node, error) {
	if n, err := locate(s, []string{name}); err == nil {
		return n, nil
	}
	return locate(s, splitPath(name))
}

func locate(s *Schema, path []string) (n *Node, err error) {
	fields := s.Fields()
	for _, name := range path {
		i := indexOfName(fields, name)
		if id, isID := parseID(name); i < 0 && isID && n == nil {
			if n = NodesByID(s)[id]; n == nil {
				return nil, fmt.Errorf("%w with field ID %d", ErrNoColumn, id)
			}
			fields = Children(n.Type)
			continue
		}
		if i < 0 {
			if n, fields, err = n.members(s); err != nil {
				return nil, fmt.Errorf("%w %q: %w", ErrNoColumn, strings.Join(path, "."), err)
			}
			if i = indexOfName(fields, name); i < 0 {
				return nil, errNoneCalled(strings.Join(path, "."), fields)
			}
		}
		n = n.child(fields[i])
		fields = Children(n.Type)
	}
	return n, nil
}

// splitPath splits a name at the dots that are not in double quotes.
func splitPath(name string) []string {
	tokens := lex.New(name)
	if path := tokens.Path(); tokens.End() == nil {
		return path
	}
	return strings.Split(name, ".")
}

// parseID reads "#7".
func parseID(name string) (id int, ok bool) {
	digits, marked := strings.CutPrefix(name, "#")
	n, err := strconv.ParseUint(digits, 10, 31)
	return int(n), marked && err == nil
}

func indexOfID(fields []Field, id int) int {
	return slices.IndexFunc(fields, func(f Field) bool { return f.ID == id })
}

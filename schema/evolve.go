package schema

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"
)

// An Editor makes the next schema of a table, by the changes that leave every data
// file readable. A change that is already so does nothing. The nodes that its
// methods take come from its latest [Editor.Schema].
type Editor struct {
	schema *Schema
	lastID int
}

// NewEditor starts from s. New fields get IDs past lastID, the highest that the
// table has ever given.
func NewEditor(s *Schema, lastID int) *Editor {
	return &Editor{s, max(lastID, s.HighestFieldID())}
}

// Schema returns the schema with the changes so far.
func (e *Editor) Schema() *Schema { return e.schema }

// Add adds a column at the end of the table or, if its name is a dotted path, of a
// struct. Its [WriteDefault] becomes its [InitialDefault] too. It returns the column,
// which may have been there already.
func (e *Editor) Add(added Field) (*Node, error) {
	path, t := splitPath(added.Name), added.Type
	added.Name, added.InitialDefault = path[len(path)-1], added.WriteDefault
	if err := validateShape(t, 0); err != nil {
		return nil, err
	}
	if added.Required && added.InitialDefault == nil {
		return nil, errors.New("a required column needs a default, since the rows so far have no value for it")
	}
	var parent *Node
	var err error
	if len(path) > 1 {
		if parent, err = locate(e.schema, path[:len(path)-1]); err != nil {
			return nil, fmt.Errorf("%w; a name that has a dot in it needs double quotes", err)
		}
	}
	parent, siblings, err := parent.members(e.schema)
	if err != nil {
		return nil, err
	}
	if i := indexOfName(siblings, added.Name); i >= 0 {
		existing := parent.child(siblings[i])
		if FormatType(existing.Type) != FormatType(t) {
			return nil, fmt.Errorf("the table has %q already, as %s", existing.FullName, FormatType(existing.Type))
		}
		if added.Required && !existing.Required || added.InitialDefault != nil && InitialDefault.Text(added) != InitialDefault.Text(existing.Field) {
			return nil, fmt.Errorf("the table has %q already, as %s, added with the default %s",
				existing.FullName, formatMember(existing.Field), cmp.Or(InitialDefault.Text(existing.Field), "null"))
		}
		return existing, nil
	}
	numbered, lastID := Renumber([]Field{added}, e.lastID)
	e.lastID = lastID
	return parent.child(numbered[0]), e.setChildren(parent, append(siblings, numbered...))
}

// validateShape refuses a type that could not even be numbered.
func validateShape(t Type, depth int) error {
	if depth > MaxDepth {
		return errTooDeep
	}
	err := validateType(t)
	for _, child := range Children(t) {
		if err == nil {
			err = validateShape(child.Type, depth+1)
		}
	}
	return err
}

// Rename gives a column another name within its struct.
func (e *Editor) Rename(n *Node, name string) error {
	siblings, at, err := e.among(n)
	if err != nil {
		return err
	}
	if siblings[at].Name, err = n.SiblingName(name); err != nil {
		return err
	}
	for _, other := range siblings {
		// Most engines ignore case, and could not tell the two apart.
		if other.ID != n.ID && siblings[at].Name != n.Name && strings.EqualFold(other.Name, siblings[at].Name) {
			return fmt.Errorf("the table has %q already", n.Parent.child(other).FullName)
		}
	}
	return e.setChildren(n.Parent, siblings)
}

// SiblingName returns the name that text gives a field beside n. The text may be
// in double quotes, and may start with the path of n's struct.
func (n *Node) SiblingName(text string) (string, error) {
	path := splitPath(text)
	last := len(path) - 1
	if last > 0 && (n.Parent == nil || strings.Join(path[:last], ".") != n.Parent.FullName) {
		return "", errors.New("a column cannot move to another struct; a name that has a dot in it needs double quotes")
	}
	return path[last], nil
}

// Drop removes a column. Its ID is never given again, so its values are gone for
// any later column of its name.
func (e *Editor) Drop(n *Node) error {
	siblings, at, err := e.among(n)
	if err != nil {
		return err
	}
	return e.setChildren(n.Parent, slices.Delete(siblings, at, at+1))
}

// Move puts a column just before another of its struct, or just after it. Without
// another, it puts the column first, or last.
func (e *Editor) Move(n, other *Node, after bool) error {
	siblings, at, err := e.among(n)
	if err != nil {
		return err
	}
	siblings = slices.Delete(siblings, at, at+1)
	switch {
	case other == nil && after:
		at = len(siblings)
	case other == nil:
		at = 0
	case other.ID == n.ID || other.parentID() != n.parentID():
		return fmt.Errorf("%q is not another column of the same struct", other.FullName)
	case after:
		at = indexOfID(siblings, other.ID) + 1
	default:
		at = indexOfID(siblings, other.ID)
	}
	return e.setChildren(n.Parent, slices.Insert(siblings, at, n.Field))
}

// Widen changes a column's type to one that holds all its values.
func (e *Editor) Widen(n *Node, t Type) error {
	if err := validateShape(t, 0); err != nil || FormatType(t) == FormatType(n.Type) {
		return err
	}
	if !Widens(n.Type, t) {
		return fmt.Errorf("%s cannot become %s; only int to long, float to double, and more digits before a decimal's point are safe, "+
			"and in format version 3 date to timestamp and unknown to any type", FormatType(n.Type), FormatType(t))
	}
	wide := n.Field
	children, lastID := Renumber(Children(t), e.lastID)
	wide.Type, e.lastID = WithChildren(t, children), lastID
	if err := cmp.Or(InitialDefault.carry(n.Field, &wide), WriteDefault.carry(n.Field, &wide)); err != nil {
		return err
	}
	return e.update(n, func(f *Field) { *f = wide })
}

// Widens reports whether to is another type, in which files of type from can be read.
func Widens(from, to Type) bool {
	switch k := KindOf(to); KindOf(from) {
	case KindInt:
		return k == KindLong
	case KindFloat:
		return k == KindDouble
	case KindDate:
		return k == KindTimestamp || k == KindTimestampNs
	case KindUnknown:
		return k != KindUnknown
	case KindDecimal:
		narrow := from.(DecimalType)
		wide, ok := to.(DecimalType)
		return ok && wide.Scale() == narrow.Scale() && wide.Precision() > narrow.Precision()
	}
	return false
}

// MakeOptional lets a column be null.
func (e *Editor) MakeOptional(n *Node) error {
	return e.update(n, func(f *Field) { f.Required = false })
}

// Document sets a column's comment, or with empty text removes it.
func (e *Editor) Document(n *Node, text string) error {
	if _, _, err := e.among(n); err != nil {
		return err
	}
	return e.update(n, func(f *Field) { f.Doc = text })
}

// SetWriteDefault gives a column the [WriteDefault] of like.
func (e *Editor) SetWriteDefault(n *Node, like Field) error {
	if _, _, err := e.among(n); err != nil {
		return err
	}
	return e.update(n, func(f *Field) { f.WriteDefault = like.WriteDefault })
}

// SetKey replaces the columns that identify a row.
func (e *Editor) SetKey(columns []*Node) error {
	ids := []int{}
	for _, n := range columns {
		if _, ok := FindID(e.schema, n.ID); !ok {
			return fmt.Errorf("column %q cannot be a key: it is in a list or a map", n.FullName)
		}
		if err := validateKey(e.schema, n.ID); err != nil {
			return err
		}
		if !slices.Contains(ids, n.ID) {
			ids = append(ids, n.ID)
		}
	}
	e.schema = iceberg.NewSchemaWithIdentifiers(e.schema.ID, ids, e.schema.Fields()...)
	return nil
}

// among returns the fields of the struct that holds n, and its position there.
func (e *Editor) among(n *Node) (siblings []Field, at int, err error) {
	if n.Parent != nil && KindOf(n.Parent.Type) != KindStruct {
		return nil, 0, fmt.Errorf("it is the %s of a %s, not a column of its own", n.Name, n.Parent.Type.Type())
	}
	siblings = e.children(n.Parent)
	return siblings, indexOfID(siblings, n.ID), nil
}

func (e *Editor) children(parent *Node) []Field {
	if parent == nil {
		return e.schema.Fields()
	}
	return slices.Clone(Children(parent.Type))
}

func (e *Editor) update(n *Node, change func(f *Field)) error {
	siblings := e.children(n.Parent)
	at := indexOfID(siblings, n.ID)
	if at == 0 && n.Parent != nil && KindOf(n.Parent.Type) == KindMap {
		return fmt.Errorf("the keys of the map %q cannot change", n.Parent.FullName)
	}
	change(&siblings[at])
	return e.setChildren(n.Parent, siblings)
}

func (e *Editor) setChildren(parent *Node, children []Field) error {
	if parent != nil {
		return e.update(parent, func(f *Field) { f.Type = WithChildren(f.Type, children) })
	}
	e.schema = withFields(e.schema, children)
	return nil
}

// Check refuses the result of changes that were each allowed, such as a key column
// that was dropped while it still is one.
func (e *Editor) Check(before *Schema) error {
	nodes := NodesByID(e.schema)
	for _, id := range e.schema.IdentifierFieldIDs {
		if name, ok := before.FindColumnName(id); ok && nodes[id] == nil {
			return fmt.Errorf("column %q is part of the table's key; change the key first", name)
		}
	}
	seen := map[string]bool{}
	for _, n := range Nodes(e.schema) {
		if seen[n.FullName] {
			return fmt.Errorf("two columns would have the full name %q, which other engines refuse", n.FullName)
		}
		seen[n.FullName] = true
	}
	return Validate(e.schema)
}

// Same reports whether two schemas differ in nothing but their own IDs.
func Same(a, b *Schema) bool {
	return slices.Equal(slices.Sorted(slices.Values(a.IdentifierFieldIDs)), slices.Sorted(slices.Values(b.IdentifierFieldIDs))) &&
		slices.EqualFunc(a.Fields(), b.Fields(), func(x, y Field) bool { return x.Equals(y) })
}

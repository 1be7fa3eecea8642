package schema

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lakekit/lakekit/internal/lex"
)

// ErrNoColumn is matched by the error for a name that a schema does not have.
var ErrNoColumn = errors.New("no such column")

// Column is a field that is reached through structs alone, so that each row
// has one value of it.
type Column struct {
	Field
	// Path holds the field's position at each level.
	Path []int
	// FullName joins the names along Path with dots.
	FullName string
}

// Find returns the column called name: a top-level name as it stands, or else
// a dotted path whose parts may be in double quotes, or a field ID as in "#7".
func Find(s *Schema, name string) (Column, error) {
	if c, err := FindPath(s, []string{name}); err == nil {
		return c, nil
	}
	id, isID := parseID(name)
	if !isID {
		return FindPath(s, splitPath(name))
	}
	c, ok := FindID(s, id)
	if !ok {
		return c, fmt.Errorf("%w with field ID %d, outside lists and maps", ErrNoColumn, id)
	}
	return c, nil
}

// FindPath returns the column at a path of names. A name in another case
// matches if only one field has it.
func FindPath(s *Schema, path []string) (Column, error) {
	var c Column
	fields := s.Fields()
	for depth, name := range path {
		if depth > 0 && KindOf(c.Type) != KindStruct {
			return Column{}, fmt.Errorf("%w %q: %q is a %s, not a struct",
				ErrNoColumn, strings.Join(path, "."), c.FullName, FormatType(c.Type))
		}
		i := indexOfName(fields, name)
		if i < 0 {
			return Column{}, errNoneCalled(strings.Join(path, "."), fields)
		}
		c = c.child(i, fields[i])
		fields = Children(c.Type)
	}
	return c, nil
}

// FindID returns the column that has a field ID.
func FindID(s *Schema, id int) (Column, bool) {
	return findID(Column{}, s.Fields(), id)
}

func findID(parent Column, fields []Field, id int) (Column, bool) {
	for i, f := range fields {
		if f.ID == id {
			return parent.child(i, f), true
		}
		if KindOf(f.Type) == KindStruct {
			if c, ok := findID(parent.child(i, f), Children(f.Type), id); ok {
				return c, true
			}
		}
	}
	return Column{}, false
}

func (c Column) child(position int, f Field) Column {
	name := f.Name
	if len(c.Path) > 0 {
		name = c.FullName + "." + name
	}
	return Column{Field: f, Path: append(slices.Clip(c.Path), position), FullName: name}
}

// QuotedName returns a column's path as filters and specs spell it.
func QuotedName(s *Schema, c Column) string {
	names, fields := make([]string, len(c.Path)), s.Fields()
	for depth, position := range c.Path {
		names[depth], fields = lex.QuoteName(fields[position].Name), Children(fields[position].Type)
	}
	return strings.Join(names, ".")
}

func indexOfName(fields []Field, name string) int {
	if i := slices.IndexFunc(fields, func(f Field) bool { return f.Name == name }); i >= 0 {
		return i
	}
	folds := func(f Field) bool { return strings.EqualFold(f.Name, name) }
	i := slices.IndexFunc(fields, folds)
	if slices.ContainsFunc(fields[i+1:], folds) {
		return -1
	}
	return i
}

func errNoneCalled(name string, fields []Field) error {
	return fmt.Errorf("%w %q; there are %s", ErrNoColumn, name, listNames(fields))
}

func listNames(fields []Field) string {
	const most = 12
	var names []string
	for _, f := range fields[:min(len(fields), most)] {
		names = append(names, lex.QuoteName(f.Name))
	}
	if len(fields) > most {
		names = append(names, fmt.Sprintf("and %d more", len(fields)-most))
	}
	return strings.Join(names, ", ")
}

// Select returns the part of s that holds the named columns, in the order
// named. Selecting "a.b" keeps the struct a with its field b alone.
func Select(s *Schema, names ...string) (*Schema, error) {
	columns := make([]Column, len(names))
	for i, name := range names {
		c, err := Find(s, name)
		if err != nil {
			return nil, err
		}
		columns[i] = c
	}
	return SelectColumns(s, columns), nil
}

func selectPaths(fields []Field, paths [][]int) []Field {
	var order []int
	below := map[int][][]int{}
	for _, path := range paths {
		if below[path[0]] == nil {
			order = append(order, path[0])
		}
		below[path[0]] = append(below[path[0]], path[1:])
	}
	selected := make([]Field, len(order))
	for i, position := range order {
		f := fields[position]
		if whole := slices.ContainsFunc(below[position], func(rest []int) bool { return len(rest) == 0 }); !whole {
			f.Type = &StructType{FieldList: selectPaths(Children(f.Type), below[position])}
		}
		selected[i] = f
	}
	return selected
}

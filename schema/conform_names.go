package schema

import (
	"fmt"
	"slices"
)

// label is how a Go field or an Arrow field asks for its column.
type label struct {
	name string
	id   int // 0 unless pinned
}

// matchFields returns, for each label, the position of its column among the
// children of parent: the one with the pinned ID, or else the one that its name
// finds. A label that has no column is an error, or if partial is set, has
// position -1.
func matchFields(parent target, fields []Field, labels []label, partial bool) ([]int, error) {
	positions := make([]int, len(labels))
	owners := make([]*label, len(fields))
	for i, l := range labels {
		at := i
		switch {
		case l.id != 0:
			at = slices.IndexFunc(fields, func(f Field) bool { return f.ID == l.id })
		case i >= len(fields) || fields[i].Name != l.name:
			at = indexOfMember(parent.of, fields, l.name)
		}
		name := parent.child(Field{Name: l.name}).fullName
		switch {
		case at < 0 && partial:
			positions[i] = -1
			continue
		case at < 0 && l.id != 0:
			return nil, fmt.Errorf("%w with field ID %d, to which %q is pinned", ErrNoColumn, l.id, name)
		case at < 0:
			return nil, errNoneCalled(name, fields)
		case owners[at] != nil:
			return nil, fmt.Errorf("column %q is given twice, as %q and as %q", parent.child(fields[at]).fullName, owners[at].name, l.name)
		}
		positions[i], owners[at] = at, &labels[i]
	}
	return positions, nil
}

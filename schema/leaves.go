package schema

import "github.com/apache/iceberg-go"

// Leaves returns the columns of s in order, with each struct replaced by its fields.
func Leaves(s *Schema) []Column { return appendLeaves(nil, Column{}, s.Fields()) }

func appendLeaves(leaves []Column, parent Column, fields []Field) []Column {
	for i, f := range fields {
		if c := parent.child(i, f); KindOf(f.Type) == KindStruct {
			leaves = appendLeaves(leaves, c, Children(f.Type))
		} else {
			leaves = append(leaves, c)
		}
	}
	return leaves
}

// SelectColumns is [Select] for columns that were found in s.
func SelectColumns(s *Schema, columns []Column) *Schema {
	paths := make([][]int, len(columns))
	for i, c := range columns {
		paths[i] = c.Path
	}
	return partOf(s, iceberg.NewSchema(s.ID, selectPaths(s.Fields(), paths)...))
}

// SelectIDs is [Select] by field ID. It leaves out those that [FindID] does not find.
func SelectIDs(s *Schema, ids ...int) *Schema {
	var columns []Column
	for _, id := range ids {
		if c, found := FindID(s, id); found {
			columns = append(columns, c)
		}
	}
	return SelectColumns(s, columns)
}

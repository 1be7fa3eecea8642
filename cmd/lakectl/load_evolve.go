package main

import (
	"errors"

	"github.com/lakekit/lakekit/filter"
	"github.com/lakekit/lakekit/ingest"
	"github.com/lakekit/lakekit/schema"
)

// noteEvolved says what --evolve did to the table.
func (f *writeFlags) noteEvolved(changes []schema.Difference) {
	for _, c := range changes {
		switch c.Change {
		case "added":
			note("%s column %q as %s.", f.verb("Added", "add"), c.Column, c.To)
		case "type":
			note("%s column %q from %s to %s.", f.verb("Widened", "widen"), c.Column, c.From, c.To)
		}
	}
}

// isUnknownColumn reports whether err is about a file's column that the table lacks.
func isUnknownColumn(err error) bool {
	_, inFile := errors.AsType[*ingest.Error](err)
	return inFile && errors.Is(err, schema.ErrNoColumn)
}

// columnsIn returns the columns that a condition tests. If it is malformed, the write says so.
func columnsIn(condition textFlag) (names []string) {
	if expr, err := filter.Parse(string(condition)); err == nil {
		for name := range expr.Columns() {
			names = append(names, name)
		}
	}
	return names
}

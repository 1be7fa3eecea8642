package main

import (
	"github.com/lakekit/lakekit/filter"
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

// columnsIn returns the columns that a condition tests. If it is malformed, the write says so.
func columnsIn(condition textFlag) (names []string) {
	if expr, err := filter.Parse(string(condition)); err == nil {
		for name := range expr.Columns() {
			names = append(names, name)
		}
	}
	return names
}

package main

import "fmt"

// ownAppend is the yardstick of the rows here: lakekit appending a few rows to the same table.
const ownAppend engine = "lakekit's append"

func changes(s *settings) []workload {
	files := s.scaled(200_000)
	return []workload{change("schema", "add a column", files), change("tag", "make a tag", files), change("rollback", "roll back", files)}
}

// change times an operation of lakekit's that touches only the metadata JSON.
func change(op, title string, files int) workload {
	return workload{
		name: "change-" + op, title: fmt.Sprintf("%s, in a table of %s files", title, count(files)),
		engines: []engine{lakekit, ownAppend}, targets: []target{{1, ownAppend}},
		measure: func(l *lab, e engine) (measurement, error) {
			in, err := l.input(smallRows)
			if err != nil {
				return measurement{}, err
			}
			listed, err := l.listedTable(files)
			if err != nil {
				return measurement{}, err
			}
			timedOp := op
			if e == ownAppend {
				timedOp = "append"
			}
			return l.measure(lakekit, func(call caller) error {
				lake, err := l.copyOf(listed)
				if err != nil {
					return err
				}
				a := in.appendTo(lake)
				if _, err := call("append", a); err != nil { // so that there is something to roll back
					return err
				}
				a.WarmUp, a.Steps = 1, 20
				_, err = call(timedOp, a)
				return err
			})
		},
	}
}

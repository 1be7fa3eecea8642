package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/lakekit/lakekit/bench/internal/job"
	"github.com/lakekit/lakekit/interop/peer"
)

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
			timedOp := op
			if e == ownAppend {
				timedOp = "append"
			}
			return l.measure(lakekit, func(call caller) error {
				lake, err := l.copyOfListedTable(files)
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

// copyOfListedTable returns a table that has the same manifests, but writes and deletes only in a scratch folder.
func (l *lab) copyOfListedTable(files int) (lake peer.Lake, err error) {
	listed, err := l.listedTable(files)
	if err != nil {
		return lake, err
	}
	versions, err := job.Files(listed, ".metadata.json")
	if err != nil {
		return lake, err
	}
	text, err := os.ReadFile(versions[len(versions)-1].Path)
	if err != nil {
		return lake, err
	}
	var meta map[string]json.RawMessage
	if err := json.Unmarshal(text, &meta); err != nil {
		return lake, err
	}
	dir, err := os.MkdirTemp(l.scratch, "listed-")
	if err != nil {
		return lake, err
	}
	lake = peer.LocalLake(dir)
	meta["location"], _ = json.Marshal(lake.Warehouse + "/orders") // a string cannot fail
	delete(meta, "metadata-log")
	if text, err = json.Marshal(meta); err != nil {
		return lake, err
	}
	file := filepath.Join(dir, "00000-copy.metadata.json")
	if err := os.WriteFile(file, text, 0o600); err != nil {
		return lake, err
	}
	return lake, l.lakectlIn(lake, "register", job.Table, file)
}

package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/lakekit/lakekit/bench/internal/job"
	"github.com/lakekit/lakekit/interop/peer"
)

const smallRows = 100

func smallAppends(s *settings) []workload {
	return []workload{
		smallAppend("commit-20", s.scaled(20), s.scaled(20), target{2, icebergGo}),
		smallAppend("commit-1000", s.scaled(1000), s.scaled(50), target{10, icebergGo}),
	}
}

// smallAppend takes the mean of a window of appends around a number of snapshots, so that occasional work such as
// merging manifests counts. Every engine continues a history that lakekit wrote: its merged manifests spare the
// peers the long manifest list that they would have built.
func smallAppend(name string, snapshots, window int, t target) workload {
	before := max(1, snapshots-window/2-1)
	return workload{
		name: name, title: fmt.Sprintf("append %d rows, at %s snapshots", smallRows, count(snapshots)),
		engines: tableEngines, targets: []target{t},
		measure: func(l *lab, e engine) (measurement, error) {
			in, err := l.input(smallRows)
			if err != nil {
				return measurement{}, err
			}
			history, err := l.filledTable(lakekit, smallRows, before)
			if err != nil {
				return measurement{}, err
			}
			a := in.appendTo(history)
			a.WarmUp, a.Steps = 1, window
			var counted measurement
			m, err := l.measure(e, func(call caller) (err error) {
				if a.Lake, err = l.fork(history); err != nil {
					return err
				}
				return counted.addMetadata(a.Lake, a.WarmUp+a.Steps, func() (int64, error) {
					result, err := call("append", a)
					return result.Written, err
				})
			})
			m.metadata, m.appends = counted.metadata, counted.appends
			if err != nil {
				return m, err
			}
			return m, l.checkWritten(e, a.Lake, in.digest.Times(before+a.WarmUp+a.Steps))
		},
		floor: func(l *lab) (func() error, error) { return commitFloor(l, before) },
	}
}

// addMetadata counts what some appends write, less the data files that they leave. Unlike the size of the table's
// folder, that includes the files of lost attempts, those deleted since, and the catalog's own writes.
func (m *measurement) addMetadata(lake peer.Lake, appends int, run func() (written int64, err error)) error {
	before, err := dataBytes(lake)
	if err != nil {
		return err
	}
	written, err := run()
	if err != nil {
		return err
	}
	after, err := dataBytes(lake)
	m.metadata += written - (after - before)
	m.appends += appends
	return err
}

// fork copies a lake's catalog, so that commits to the copy leave the original where it was.
func (l *lab) fork(lake peer.Lake) (peer.Lake, error) {
	database, err := os.ReadFile(filepath.Join(job.Folder(lake), "catalog.db"))
	if err != nil {
		return lake, err
	}
	dir, err := os.MkdirTemp(l.scratch, "fork-")
	if err != nil {
		return lake, err
	}
	lake.URI = peer.LocalLake(dir).URI
	return lake, os.WriteFile(filepath.Join(dir, "catalog.db"), database, 0o600)
}

// commitFloor writes and syncs a commit's four files side by side, then their folder, then the pointer. Each has the
// size of the smallest of its kind in the table's history, except the JSON, which grows.
func commitFloor(l *lab, snapshots int) (func() error, error) {
	history, err := l.filledTable(lakekit, smallRows, snapshots)
	if err != nil {
		return nil, err
	}
	var contents [][]byte
	for _, suffix := range []string{".parquet", ".avro", ".avro", ".metadata.json"} {
		files, err := job.Files(history, suffix)
		if err != nil {
			return nil, err
		}
		slices.SortFunc(files, func(a, b job.File) int { return cmp.Compare(a.Size, b.Size) })
		if suffix == ".metadata.json" {
			// The forks have added to the folder, so go by the version number.
			files = slices.DeleteFunc(files, func(f job.File) bool { return filepath.Base(f.Path) < fmt.Sprintf("%05d", snapshots) })
		}
		contents = append(contents, make([]byte, files[0].Size))
	}
	pointer := filepath.Join(l.scratch, "pointer")
	return func() error {
		var writes errgroup.Group
		for _, content := range contents {
			writes.Go(func() error { return l.writeDurably(content) })
		}
		return errors.Join(writes.Wait(), syncPath(l.scratch), overwrite(pointer))
	}, overwrite(pointer)
}

func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

func overwrite(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return writeAndSync(file, []byte{1})
}

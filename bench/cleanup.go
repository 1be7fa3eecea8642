package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/lakekit/lakekit/bench/internal/job"
)

// strays is how many files that no snapshot knows lie in the table's folder.
const strays = 100

// A cleanup works on a table that has so many snapshots besides its current one.
type cleanup struct{ snapshots int }

func cleanups(s *settings) []workload {
	c := cleanup{s.scaled(1000)}
	engines, targets := []engine{lakekit, icebergGo}, []target{{4, icebergGo}}
	return []workload{{
		name: "expire", title: fmt.Sprintf("expire %s snapshots", count(c.snapshots)),
		engines: engines, targets: targets, measure: c.expire,
	}, {
		name: "orphans", title: fmt.Sprintf("find %d orphans, at %s snapshots", strays, count(c.snapshots)),
		engines: engines, targets: targets, measure: c.findOrphans,
	}}
}

// restored returns the table as lakekit wrote it. It is put back in the same folder, since its files name each other.
func (c cleanup) restored(l *lab) (piecemeal, error) {
	backup := filepath.Join(l.scratch, "backup")
	p, err := once(l, "the table to clean up", func() (piecemeal, error) {
		p, err := l.piecemealTable(c.snapshots+1, smallRows)
		if err != nil {
			return p, err
		}
		return p, errors.Join(p.dropOldVersions(), os.CopyFS(backup, os.DirFS(job.Folder(p.Lake))))
	})
	if err != nil {
		return p, err
	}
	return p, errors.Join(os.RemoveAll(job.Folder(p.Lake)), os.CopyFS(job.Folder(p.Lake), os.DirFS(backup)))
}

// dropOldVersions removes the metadata files that have left the log, which a writer does only some time afterwards.
func (p piecemeal) dropOldVersions() error {
	const inUse = 101 // the current one and its log
	versions, err := job.Files(p.Lake, ".metadata.json")
	for _, file := range versions[:max(0, len(versions)-inUse)] {
		err = errors.Join(err, os.Remove(file.Path))
	}
	return err
}

// expire checks that every engine leaves the same manifests, of which one is a list.
func (c cleanup) expire(l *lab, e engine) (measurement, error) {
	var p piecemeal
	m, err := l.measure(e, func(call caller) (err error) {
		if p, err = c.restored(l); err == nil {
			_, err = call("expire", job.Args{Lake: p.Lake, Steps: 1})
		}
		return err
	})
	if err != nil {
		return m, err
	}
	left, err := job.Files(p.Lake, ".avro")
	if err != nil {
		return m, err
	}
	if first, _ := once(l, "what expiry leaves", func() ([]job.File, error) { return left, nil }); !slices.Equal(left, first) {
		return m, fmt.Errorf("its %d manifests and lists are not the %d that the first engine left", len(left), len(first))
	}
	lists := slices.DeleteFunc(slices.Clone(left), func(f job.File) bool { return !strings.HasPrefix(filepath.Base(f.Path), "snap-") })
	if len(lists) != 1 {
		return m, fmt.Errorf("%d manifest lists are left", len(lists))
	}
	return m, l.checkWritten(e, p.Lake, p.digest)
}

func (c cleanup) findOrphans(l *lab, e engine) (measurement, error) {
	p, err := c.restored(l)
	if err != nil {
		return measurement{}, err
	}
	want, err := p.neglect()
	if err != nil {
		return measurement{}, err
	}
	return l.measure(e, func(call caller) error {
		found, err := call("orphans", job.Args{Lake: p.Lake, Steps: 1})
		for i, path := range found.Paths {
			found.Paths[i] = filepath.Base(path)
		}
		if slices.Sort(found.Paths); err == nil && !slices.Equal(found.Paths, want) {
			err = fmt.Errorf("the %d orphans that it found are not the %d strays", len(found.Paths), len(want))
		}
		return err
	})
}

// neglect leaves stray files among the data, and makes every file old enough to be an orphan. It returns their names.
func (p piecemeal) neglect() (names []string, err error) {
	data, err := job.Files(p.Lake, ".parquet")
	if err != nil {
		return nil, err
	}
	for i := range strays {
		names = append(names, fmt.Sprintf("stray-%03d.parquet", i))
		if err := os.WriteFile(filepath.Join(filepath.Dir(data[0].Path), names[i]), []byte("PAR1"), 0o600); err != nil {
			return nil, err
		}
	}
	files, err := job.Files(p.Lake, "")
	lastWeek := time.Now().AddDate(0, 0, -7)
	for _, file := range files {
		err = errors.Join(err, os.Chtimes(file.Path, lastWeek, lastWeek))
	}
	return names, err
}

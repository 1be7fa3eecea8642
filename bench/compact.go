package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lakekit/lakekit/bench/internal/job"
	"github.com/lakekit/lakekit/interop/peer"
)

func compactions(s *settings) []workload {
	large := compaction("compact-200", 200, s.scaled(fullRows/200))
	large.engines, large.targets = []engine{lakekit, icebergGo, spark}, []target{{3, icebergGo}, {5, spark}}
	large.floor = func(l *lab) (func() error, error) { return recompressFloor(l, s.scaled(fullRows)) }
	small := compaction("compact-1000", max(s.scaled(1000), fewestToCompact), smallRows)
	small.engines, small.targets = []engine{lakekit, icebergGo}, []target{{5, icebergGo}}
	return []workload{large, small}
}

// fewestToCompact is how many small files every engine finds worth compacting.
const fewestToCompact = 10

// compaction starts every run from the same table, which lakekit wrote.
func compaction(name string, files, rows int) workload {
	return workload{
		name: name, title: fmt.Sprintf("compact %s files of %s rows", count(files), count(rows)),
		measure: func(l *lab, e engine) (measurement, error) {
			start, err := once(l, "the table of "+name, func() (piecemeal, error) { return l.piecemealTable(files, rows) })
			if err != nil {
				return measurement{}, err
			}
			fresh := func() (peer.Lake, error) { return l.copyOf(start.Lake) }
			compacted := func(lake peer.Lake) error { return l.checkCompacted(lake, start.Lake) }
			return l.measureWrite(e, "compact", job.Args{Steps: 1}, fresh, start.digest, compacted)
		},
	}
}

// checkCompacted makes sure that an engine left none of the original's files in a copy of the table.
func (l *lab) checkCompacted(lake, original peer.Lake) error {
	plan, err := l.call(lakekit, "plan", job.Args{Lake: lake, Steps: 1})
	if slices.ContainsFunc(plan.Paths, func(path string) bool { return strings.Contains(path, job.Folder(original)+"/") }) {
		return fmt.Errorf("small files are left among %d", len(plan.Paths))
	}
	return err
}

// A piecemeal table has a snapshot for each of its files, and no order twice.
type piecemeal struct {
	peer.Lake
	digest job.Digest
}

func (l *lab) piecemealTable(files, rows int) (p piecemeal, err error) {
	in, err := l.inputInBatches(files*rows, files*rows)
	if err != nil {
		return p, err
	}
	p.digest = in.digest
	if p.Lake, err = l.newTable(""); err != nil {
		return p, err
	}
	// A race of one appends the parts of the input in turn.
	a := job.Args{Lake: p.Lake, Input: in.path, Count: rows, Steps: 1, Goroutines: 1, Appends: files}
	if _, err = l.inProcess(lakekit, func(call caller) error {
		return race{}.release([]caller{call}, a, make([]job.Result, 1))
	}); err != nil {
		return p, err
	}
	written, err := job.Files(p.Lake, ".parquet")
	if err == nil && len(written) != files {
		err = fmt.Errorf("%d appends left %d files", files, len(written))
	}
	return p, err
}

// recompressFloor is that of a scan and then that of an append.
func recompressFloor(l *lab, rows int) (func() error, error) {
	read, err := decompressFloor(l, rows)
	if err != nil {
		return nil, err
	}
	write, err := compressFloor(l, rows)
	return func() error { return errors.Join(read(), write()) }, err
}

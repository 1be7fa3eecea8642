package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/lakekit/lakekit/bench/internal/job"
	"github.com/lakekit/lakekit/interop/peer"
)

func bulkAppends(s *settings) []workload {
	rows := s.scaled(fullRows)
	whole := func(name, from string, structs bool) workload {
		w := bulkAppend(name, rows, "from "+from, "", structs)
		w.targets, w.noLargerThan = []target{{2, fasterPeer}}, pyiceberg
		return w
	}
	split := func(partitions int, spec string) workload {
		w := bulkAppend(fmt.Sprint("partitions-", partitions), rows, fmt.Sprintf("into %d partitions", partitions), spec, false)
		w.targets = []target{{3, icebergGo}, {2, pyiceberg}}
		return w
	}
	return []workload{
		whole("append-arrow", "Arrow", false),
		whole("append-structs", "structs (peers: Arrow)", true),
		split(30, "day(ts)"),
		split(240, "day(ts), bucket(8, customer_id)"),
	}
}

func bulkAppend(name string, rows int, how, partitionBy string, structs bool) workload {
	return workload{
		name: name, title: fmt.Sprintf("append %s rows %s", count(rows), how), engines: tableEngines,
		floor: func(l *lab) (func() error, error) { return compressFloor(l, rows) },
		measure: func(l *lab, e engine) (measurement, error) {
			// The peers take only Arrow, so for them the two unpartitioned rows are one.
			structs := structs && e == lakekit
			return once(l, fmt.Sprint(e, " appending ", partitionBy, structs), func() (measurement, error) {
				return measureBulkAppend(l, e, rows, partitionBy, structs)
			})
		},
	}
}

func measureBulkAppend(l *lab, e engine, rows int, partitionBy string, structs bool) (measurement, error) {
	in, err := l.input(rows)
	if err != nil {
		return measurement{}, err
	}
	a := in.appendTo(peer.Lake{})
	a.Structs = structs
	return l.measureWrite(e, "append", a, func() (peer.Lake, error) { return l.newTable(partitionBy) }, in.digest)
}

// measureWrite times an operation on a fresh table for each run, and checks what the last one left.
func (l *lab) measureWrite(e engine, op string, a job.Args, fresh func() (peer.Lake, error), want job.Digest, checks ...func(peer.Lake) error) (measurement, error) {
	discard := func() { _ = os.RemoveAll(job.Folder(a.Lake)) }
	defer discard()
	m, err := l.measure(e, func(call caller) (err error) {
		discard()
		if a.Lake, err = fresh(); err != nil {
			return err
		}
		_, err = call(op, a)
		return err
	})
	if err != nil {
		return m, err
	}
	for _, check := range checks {
		if err := check(a.Lake); err != nil {
			return m, err
		}
	}
	return l.checkedWrite(e, m, a.Lake, want)
}

// checkedWrite adds the size of the files that an engine has written, and checks their rows.
func (l *lab) checkedWrite(e engine, m measurement, lake peer.Lake, want job.Digest) (measurement, error) {
	written, err := dataBytes(lake)
	if m.written = uint64(written); err != nil {
		return m, err
	}
	if e == duckDB { // which wrote no table
		return m, l.checkRead(duckDB, job.Args{Lake: lake}, want)
	}
	return m, l.checkWritten(e, lake, want)
}

// shapeAppends must only be ahead of every peer.
func shapeAppends(s *settings) (rows []workload) {
	for _, shape := range untunedShapes(s) {
		for _, from := range []string{"Arrow", "structs"} {
			rows = append(rows, workload{
				name: "append-" + shape.name + "-" + strings.ToLower(from), title: "append " + shape.title + ", from " + from,
				engines: tableEngines, targets: []target{{1, fasterPeer}}, lacks: shape.lacks,
				measure: func(l *lab, e engine) (measurement, error) {
					return l.measureShapeAppend(e, shape, from == "structs" && e == lakekit)
				},
			})
		}
	}
	return rows
}

func (l *lab) measureShapeAppend(e engine, s shape, structs bool) (measurement, error) {
	return once(l, fmt.Sprintf("%s append %s (structs: %t)", e, s.title, structs), func() (measurement, error) {
		in, err := l.shapeInput(s)
		if err != nil {
			return measurement{}, err
		}
		a := in.appendTo(peer.Lake{})
		a.Shape, a.Structs = s.name, structs
		return l.measureWrite(e, "append", a, func() (peer.Lake, error) { return l.newShapeTable(s) }, in.digest)
	})
}

func dataBytes(lake peer.Lake) (total int64, err error) {
	files, err := job.Files(lake, ".parquet")
	for _, file := range files {
		total += file.Size
	}
	return total, err
}

package main

import (
	"fmt"
	"os"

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
	var a job.Args
	discard := func() { _ = os.RemoveAll(job.Folder(a.Lake)) }
	defer discard()
	m, err := l.measure(e, func(call caller) error {
		discard()
		lake, err := l.newTable(partitionBy)
		if err != nil {
			return err
		}
		a = in.appendTo(lake)
		a.Structs = structs
		_, err = call("append", a)
		return err
	})
	if err != nil {
		return m, err
	}
	written, err := dataBytes(a.Lake)
	if err != nil {
		return m, err
	}
	m.written = uint64(written)
	return m, l.checkWritten(e, a.Lake, in.digest)
}

func dataBytes(lake peer.Lake) (total int64, err error) {
	files, err := job.Files(lake, ".parquet")
	for _, file := range files {
		total += file.Size
	}
	return total, err
}

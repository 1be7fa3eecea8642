package main

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakekit/lakekit/bench/internal/job"
	"github.com/lakekit/lakekit/internal/orders"
	"github.com/lakekit/lakekit/internal/output"
	"github.com/lakekit/lakekit/interop/peer"
	"github.com/lakekit/lakekit/schema"
)

func csvLoads(s *settings) []workload {
	rows := s.scaled(fullRows)
	return []workload{{
		name: "append-csv", title: fmt.Sprintf("`lakectl append` of %s rows of CSV", count(rows)),
		engines: []engine{lakekit, pyiceberg, duckDB}, targets: []target{{2, pyiceberg}, {1, duckDB}},
		measure: func(l *lab, e engine) (measurement, error) { return measureCSVLoad(l, e, rows) },
	}}
}

// csvInput is a file of orders as `lakectl scan` would write it.
func (l *lab) csvInput(rows int) (input, error) {
	return once(l, fmt.Sprint(rows, " orders in CSV"), func() (in input, err error) {
		columns, err := schema.Parse(orders.DDL)
		if err != nil {
			return in, err
		}
		file, err := os.CreateTemp(l.scratch, "*.csv")
		if err != nil {
			return in, err
		}
		in.path = file.Name()
		err = output.Rows(l.ctx, output.Printer{Out: file, Format: output.CSV}, columns, func(yield func(arrow.RecordBatch, error) bool) {
			for _, batch := range orders.Batches(rows, batchRows, job.Seed) {
				if in.digest.AddBatch(batch, true); !yield(batch, nil) {
					return
				}
			}
		})
		return in, errors.Join(err, file.Close())
	})
}

func measureCSVLoad(l *lab, e engine, rows int) (m measurement, err error) {
	in, err := l.csvInput(rows)
	if err != nil {
		return m, err
	}
	var lake peer.Lake
	discard := func() { _ = os.RemoveAll(job.Folder(lake)) }
	defer discard()
	renew := func() (err error) {
		discard()
		lake, err = l.newTable("")
		return err
	}
	if e == lakekit { // The whole process is on the clock, which the peers are spared.
		m.seconds, err = median(l.runs, func() (float64, error) {
			if err := renew(); err != nil {
				return 0, err
			}
			syscall.Sync()
			return timed(func() error { return l.lakectlIn(lake, "append", job.Table, in.path) })()
		})
	} else {
		m, err = l.measure(e, func(call caller) error {
			if err := renew(); err != nil {
				return err
			}
			_, err := call("append_csv", in.appendTo(lake))
			return err
		})
	}
	if err != nil {
		return m, err
	}
	written, err := dataBytes(lake)
	if m.written = uint64(written); err != nil {
		return m, err
	}
	if e == duckDB { // which wrote no table
		return m, l.checkRead(duckDB, job.Args{Lake: lake}, in.digest)
	}
	return m, l.checkWritten(e, lake, in.digest)
}

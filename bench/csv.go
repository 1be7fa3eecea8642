package main

import (
	"errors"
	"fmt"
	"iter"
	"os"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakekit/lakekit/bench/internal/job"
	"github.com/lakekit/lakekit/internal/orders"
	"github.com/lakekit/lakekit/internal/output"
	"github.com/lakekit/lakekit/internal/parallel"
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
	return once(l, fmt.Sprint(rows, " orders in CSV"), func() (input, error) {
		columns, err := schema.Parse(orders.DDL)
		if err != nil {
			return input{}, err
		}
		return l.saveAs(output.CSV, columns, parallel.Values(orders.Batches(rows, batchRows, job.Seed)))
	})
}

func (l *lab) saveAs(format output.Format, columns *schema.Schema, batches iter.Seq2[arrow.RecordBatch, error]) (in input, err error) {
	file, err := os.CreateTemp(l.scratch, "*."+string(format))
	if err != nil {
		return in, err
	}
	in.path = file.Name()
	err = output.Rows(l.ctx, output.Printer{Out: file, Format: format}, columns, func(yield func(arrow.RecordBatch, error) bool) {
		for batch, err := range batches {
			if err == nil {
				in.digest.AddBatch(batch, true)
			}
			if !yield(batch, err) {
				return
			}
		}
	})
	return in, errors.Join(err, file.Close())
}

func measureCSVLoad(l *lab, e engine, rows int) (measurement, error) {
	in, err := l.csvInput(rows)
	if err != nil {
		return measurement{}, err
	}
	fresh := func() (peer.Lake, error) { return l.newTable("") }
	return load{command: []string{"append"}, op: "append_csv", in: in, fresh: fresh, want: in.digest}.measure(l, e)
}

package main

import (
	"math/rand/v2"
	"os"
	"slices"
	"syscall"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakekit/lakekit/bench/internal/job"
	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/internal/output"
	"github.com/lakekit/lakekit/interop/peer"
)

// A load brings a file into a table. For lakekit the whole lakectl process is on the clock, which the peers are spared.
type load struct {
	command []string // of lakectl, but for the table and the file
	op      string   // of a peer
	in      input
	fresh   func() (peer.Lake, error) // makes the table for a run
	want    job.Digest                // of the table afterwards
}

func (d load) measure(l *lab, e engine) (m measurement, err error) {
	if e != lakekit {
		return l.measureWrite(e, d.op, d.in.appendTo(peer.Lake{}), d.fresh, d.want)
	}
	var lake peer.Lake
	discard := func() { _ = os.RemoveAll(job.Folder(lake)) }
	defer discard()
	m.seconds, err = median(l.runs, func() (_ float64, err error) {
		discard()
		if lake, err = d.fresh(); err != nil {
			return 0, err
		}
		syscall.Sync()
		return timed(func() error { return l.lakectlIn(lake, append(d.command, job.Table, d.in.path)...) })()
	})
	if err != nil {
		return m, err
	}
	return l.checkedWrite(e, m, lake, d.want)
}

func flightLoads(s *settings) []workload {
	flights := realFlights(s)
	keys := max(flights.rows/300, 1)
	row := func(name, title string, ratio float64, prepare func(*lab) (load, error)) workload {
		return workload{
			name: name, title: title, lacks: flights.lacks, engines: []engine{lakekit, pyiceberg}, targets: []target{{ratio, pyiceberg}},
			measure: func(l *lab, e engine) (measurement, error) {
				d, err := once(l, "the input of "+name, func() (load, error) { return prepare(l) })
				if err != nil {
					return measurement{}, err
				}
				return d.measure(l, e)
			},
		}
	}
	appending := func(l *lab, op string, in input) load {
		fresh := func() (peer.Lake, error) { return l.newShapeTable(flights) }
		return load{command: []string{"append"}, op: op, in: in, fresh: fresh, want: in.digest}
	}
	return []workload{
		row("lakectl-append-parquet", "`lakectl append` of "+flights.title+" in Parquet", 2, func(l *lab) (load, error) {
			in, err := l.shapeInput(flights)
			if err == nil {
				in, err = l.asParquet(in)
			}
			return appending(l, "append_parquet", in), err
		}),
		row("lakectl-append-csv", "`lakectl append` of "+flights.title+" in CSV", 2, func(l *lab) (load, error) {
			in, err := l.saveAs(output.CSV, flights.columns, flights.batches(l))
			return appending(l, "append_csv", in), err
		}),
		row("lakectl-upsert", "`lakectl upsert` of "+count(keys)+" scattered keys into "+flights.title, 10, func(l *lab) (load, error) {
			return l.laterFlights(flights, keys)
		}),
	}
}

// asParquet has PyArrow convert an input, so that its encodings are not lakekit's own.
func (l *lab) asParquet(in input) (input, error) {
	_, err := l.call(pyiceberg, "save_parquet", job.Args{Input: in.path})
	in.path += ".parquet"
	return in, err
}

// laterFlights is an upsert that adds to the delay of some flights, chosen at random.
func (l *lab) laterFlights(flights shape, keys int) (d load, err error) {
	filled, err := l.filledShapeTable(lakekit, flights)
	if err != nil {
		return d, err
	}
	d = load{command: []string{"upsert", "--key", "id"}, op: "upsert_parquet", fresh: func() (peer.Lake, error) { return l.copyOf(filled) }}
	ids := rand.New(rand.NewPCG(job.Seed, 0)).Perm(flights.rows)[:keys]
	slices.Sort(ids)
	var changes []arrow.RecordBatch
	for batch, err := range flights.batches(l) {
		if err != nil {
			return d, err
		}
		var rows []int32
		delays := column.Values[int64](batch.Column(batch.Schema().FieldIndices("delay")[0]))
		for ; len(ids) > 0 && int64(ids[0]) < d.want.Rows+batch.NumRows(); ids = ids[1:] {
			row := int64(ids[0]) - d.want.Rows
			rows, delays[row] = append(rows, int32(row)), delays[row]+15
		}
		d.want.AddBatch(batch, true)
		changes = append(changes, column.TakeBatch(batch, rows))
	}
	if d.in, err = l.save(changes); err == nil {
		d.in, err = l.asParquet(d.in)
	}
	return d, err
}

package main

import (
	"fmt"

	"github.com/lakekit/lakekit/bench/internal/job"
	"github.com/lakekit/lakekit/internal/orders"
)

// A scan reads every column of the orders that pass a filter.
type scan struct {
	job.Args
	rows   int
	keep   func(*orders.Order) bool // the filter again, for the right answer; nil keeps all
	writer engine                   // whose files every engine reads; if empty, see measure
}

func scans(s *settings) []workload {
	rows := s.scaled(fullRows)
	id := int64(rows * 5 / 8)
	all := scan{rows: rows, Args: job.Args{Steps: 1}}
	structs, foreign, byID, byStore := all, all, all, all
	structs.Structs, structs.writer = true, lakekit
	foreign.writer = pyiceberg
	byID.Where, byID.keep = &job.Equal{Column: "order_id", Value: id}, func(o *orders.Order) bool { return o.OrderID == id }
	byStore.Where, byStore.keep = &job.Equal{Column: "store_id", Value: 7}, func(o *orders.Order) bool { return o.StoreID == 7 }
	warm := byID
	warm.WarmUp, warm.Steps = 1, 5

	toArrow := all.workload("scan-arrow", "scan %s rows to Arrow", target{2, fasterPeer})
	toArrow.floor = func(l *lab) (func() error, error) { return decompressFloor(l, rows) }
	toStructs := structs.workload("scan-structs", "scan %s rows to structs", target{2, parquetGo})
	toStructs.engines, toStructs.floor = []engine{lakekit, parquetGo}, toArrow.floor
	return []workload{
		toArrow,
		toStructs,
		foreign.workload("scan-foreign", "scan %s rows that PyIceberg wrote", target{1, fasterPeer}),
		byID.workload("filter-id", "`order_id = n` in %s rows", target{8, fasterPeer}),
		warm.workload("filter-id-warm", "`order_id = n` in %s rows, warm", target{20, fasterPeer}),
		byStore.workload("filter-store", "`store_id = 7` in %s rows", target{2, fasterPeer}),
	}
}

func (s scan) workload(name, title string, t target) workload {
	return workload{name: name, title: fmt.Sprintf(title, count(s.rows)), engines: tableEngines, targets: []target{t}, measure: s.measure}
}

// measure gives a peer the better of its times on lakekit's files and on its own.
func (s scan) measure(l *lab, e engine) (measurement, error) {
	if s.writer != "" {
		return s.measureOn(l, e, s.writer)
	}
	best, err := s.measureOn(l, e, lakekit)
	if err != nil || e == lakekit {
		return best, err
	}
	own, err := s.measureOn(l, e, e)
	if own.seconds < best.seconds {
		best = own
	}
	return best, err
}

func (s scan) measureOn(l *lab, e, writer engine) (m measurement, err error) {
	if s.Lake, err = l.filledTable(writer, s.rows, 1); err != nil {
		return m, err
	}
	want, err := s.answer(l)
	if err != nil {
		return m, err
	}
	return l.measureScan(e, s.Args, want)
}

// measureScan checks every value once, and the number of rows in each timed run.
func (l *lab) measureScan(e engine, a job.Args, want job.Digest) (measurement, error) {
	if err := l.checkRead(e, a, want); err != nil {
		return measurement{}, err
	}
	return l.measure(e, func(call caller) error {
		got, err := call("scan", a)
		if err == nil && got.Rows != want.Rows {
			err = fmt.Errorf("read %d rows, want %d", got.Rows, want.Rows)
		}
		return err
	})
}

// answer filters the source rows one by one.
func (s scan) answer(l *lab) (job.Digest, error) {
	if s.keep == nil {
		in, err := l.input(s.rows)
		return in.digest, err
	}
	return once(l, fmt.Sprint("the rows where ", *s.Where), func() (want job.Digest, _ error) {
		for _, order := range orders.Rows(s.rows, job.Seed) {
			if s.keep(&order) {
				want.AddOrder(&order, true)
			}
		}
		return want, nil
	})
}

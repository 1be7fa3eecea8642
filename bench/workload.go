package main

import (
	"fmt"
	"math"
	"slices"
	"time"
)

type engine string

const (
	lakekit   engine = "lakekit"
	icebergGo engine = "iceberg-go"
	pyiceberg engine = "pyiceberg"
	parquetGo engine = "parquet-go"
	duckDB    engine = "duckdb"
	spark     engine = "spark"

	fasterPeer engine = "the faster peer" // in a target
)

var tableEngines = []engine{lakekit, icebergGo, pyiceberg}

// A workload is one row of the report.
type workload struct {
	name, title  string
	engines      []engine
	targets      []target
	noLargerThan engine // whose files lakekit's must not exceed, if anyone's
	mayTrail     bool   // the targets hold even if a peer is ahead
	budget       uint64 // the bytes that lakekit's peak memory must not exceed, if any
	lacks        string // the variable or file for want of which the row is skipped, if it is

	// measure times one engine, and fails if its result is wrong.
	measure func(*lab, engine) (measurement, error)
	// floor, if set, prepares the I/O and compression that no engine can skip, and returns them to be timed.
	floor func(*lab) (func() error, error)
}

// A target is how many times faster than a peer lakekit should be.
type target struct {
	ratio float64
	peer  engine
}

type measurement struct {
	seconds float64
	memory  uint64 // the process's peak, or 0 if unknown
	written uint64 // bytes of data files
	steps   int    // made in those seconds, if the row is told as a rate

	// Totals of all runs.
	metadata      int64 // bytes, written by so many appends
	appends       int
	failed, raced int // appends
}

type outcome struct {
	workload
	measured     map[engine]measurement
	floorSeconds float64
}

func (w workload) run(l *lab) (outcome, error) {
	o := outcome{workload: w, measured: map[engine]measurement{}}
	if w.lacks != "" {
		return o, nil
	}
	l.row = w.name
	for _, e := range w.engines {
		if !l.engines.MatchString(string(e)) {
			continue
		}
		m, err := w.measure(l, e)
		if err != nil {
			return o, fmt.Errorf("%s: %w", e, err)
		}
		o.measured[e] = m
	}
	if w.floor == nil {
		return o, nil
	}
	work, err := w.floor(l)
	if err == nil {
		o.floorSeconds, err = median(l.runs, timed(work))
	}
	return o, err
}

// patience is the measured time after which no further run starts.
const patience = 5 * time.Second

func median(runs int, run func() (seconds float64, err error)) (float64, error) {
	var times []float64
	for total := 0.0; len(times) < max(runs, 1) && total < patience.Seconds(); {
		seconds, err := run()
		if err != nil {
			return 0, err
		}
		times, total = append(times, seconds), total+seconds
	}
	slices.Sort(times)
	return (times[(len(times)-1)/2] + times[len(times)/2]) / 2, nil
}

func timed(work func() error) func() (float64, error) {
	return func() (float64, error) {
		start := time.Now()
		err := work()
		return time.Since(start).Seconds(), err
	}
}

// ratio returns how many times faster lakekit was than a peer, or NaN if either was left out.
func (o outcome) ratio(peer engine) float64 {
	seconds := func(e engine) float64 {
		if m, ok := o.measured[e]; ok {
			return m.seconds
		}
		return math.NaN()
	}
	if peer != fasterPeer {
		return seconds(peer) / seconds(lakekit)
	}
	least := math.Inf(1)
	for _, e := range o.engines {
		if e != lakekit {
			least = min(least, o.ratio(e))
		}
	}
	return least
}

// nearFloor is how close to the floor a row that misses its ratio must be to hold.
const nearFloor = 1.3

// The verdicts of rows that lack a measurement.
const skipped, notJudged = "skipped: ", "not judged"

func (o outcome) verdict() string {
	ours := o.measured[lakekit]
	switch {
	case o.lacks != "":
		return skipped + o.lacks + " is missing"
	case ours.failed > 0:
		return "**no**: appends failed"
	case len(o.measured) < len(o.engines), o.budget > 0 && ours.memory == 0:
		return notJudged
	case !o.mayTrail && o.ratio(fasterPeer) <= 1:
		return "**no**: behind"
	case o.noLargerThan != "" && ours.written > o.measured[o.noLargerThan].written:
		return "**no**: larger files"
	case o.budget > 0 && ours.memory > o.budget:
		return "**no**: over the budget"
	case !slices.ContainsFunc(o.targets, func(t target) bool { return o.ratio(t.peer) < t.ratio }):
		return "yes"
	case ours.seconds <= nearFloor*o.floorSeconds:
		return "yes, by the floor"
	default:
		return "**no**"
	}
}

package main

import (
	"fmt"
	"os"
	"slices"

	"github.com/lakekit/lakekit/bench/internal/job"
	"github.com/lakekit/lakekit/internal/testenv"
	"github.com/lakekit/lakekit/interop/peer"
)

const flightsFile = "real/flights-3m.parquet"

// aggregates asks questions of 3,000,000 real flights, at any scale.
func aggregates() []workload {
	row := func(name, title string, q job.Question) workload {
		w := workload{
			name: "agg-" + name, title: "3,000,000 flights: " + title,
			engines: []engine{lakekit, duckDB}, targets: []target{{0.5, duckDB}}, mayTrail: true,
		}
		flights, found := testenv.SharedPath(flightsFile)
		if !found {
			w.lacks = "../shared/data/" + flightsFile
		}
		w.measure = func(l *lab, e engine) (measurement, error) { return l.measureQuestion(e, flights, q) }
		return w
	}
	return []workload{
		row("totals", "sums and extremes", job.Question{
			Aggregates: "count(*), sum(delay), avg(distance), max(delay)",
			SQL:        "select count(*), sum(delay), avg(distance), max(delay) from flights",
		}),
		row("origin", "by origin", job.Question{
			Aggregates: "count(*), avg(delay)", Groups: "origin",
			SQL: "select origin, count(*), avg(delay) from flights group by all order by all",
		}),
		row("day", "by day", job.Question{
			Aggregates: "count(*), sum(delay)", Groups: "day(date)",
			SQL: "select date::date, count(*), sum(delay) from flights group by all order by all",
		}),
		row("routes", "late ones by route", job.Question{
			Aggregates: "count(*), max(delay)", Groups: "origin, destination", Where: "delay > 15",
			SQL: "select origin, destination, count(*), max(delay) from flights where delay > 15 group by all order by all",
		}),
		row("distinct", "distinct times and destinations", job.Question{
			Aggregates: "count(distinct date), count(distinct destination)",
			SQL:        "select count(distinct date), count(distinct destination) from flights",
		}),
	}
}

// measureQuestion times an engine, whose every answer must be the other's.
func (l *lab) measureQuestion(e engine, flights string, q job.Question) (measurement, error) {
	lake, err := once(l, "the table of flights", func() (peer.Lake, error) {
		dir, err := os.MkdirTemp(l.scratch, "lake-")
		if err != nil {
			return peer.Lake{}, err
		}
		lake := peer.LocalLake(dir)
		return lake, l.lakectlIn(lake, "append", job.Table, flights, "--create")
	})
	if err != nil {
		return measurement{}, err
	}
	a, other := job.Args{Lake: lake, Steps: 1, Question: &q}, duckDB
	if e == duckDB {
		other = lakekit
	}
	want, err := l.call(other, "aggregate", a)
	if err != nil {
		return measurement{}, err
	}
	return l.measure(e, func(call caller) error {
		got, err := call("aggregate", a)
		if err == nil && (len(got.Answer) == 0 || !slices.Equal(got.Answer, want.Answer)) {
			err = fmt.Errorf("answered %.300s, but %s answers %.300s", fmt.Sprint(got.Answer), other, fmt.Sprint(want.Answer))
		}
		return err
	})
}

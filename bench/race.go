package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"slices"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/lakekit/lakekit/bench/internal/job"
	"github.com/lakekit/lakekit/internal/testenv"
	"github.com/lakekit/lakekit/interop/peer"
)

// A race is writers that append to one new table at once.
type race struct {
	processes, goroutines, appends int
	postgres                       string // the server's URI, or empty for SQLite
}

// icebergGoRacing are table properties that keep short what iceberg-go rewrites in each commit.
var icebergGoRacing = []string{
	"--property", "commit.manifest-merge.enabled=true",
	"--property", "commit.manifest.min-count-to-merge=30",
	"--property", "write.metadata.previous-versions-max=1",
	"--property", "write.metadata.delete-after-commit.enabled=false",
}

func races(s *settings) []workload {
	const retrying = "(iceberg-go: with reload and retry)"
	goroutines := race{processes: 1, goroutines: 32, appends: s.scaled(20)}
	onSQLite := race{processes: 8, goroutines: 1, appends: s.scaled(50)}
	onPostgres := onSQLite
	onPostgres.postgres = os.Getenv(testenv.PostgresVariable)
	rows := []workload{
		goroutines.workload("writers-goroutines", "32 goroutines", "(iceberg-go: behind a mutex)", 30),
		onSQLite.workload("writers-sqlite", "8 processes on SQLite", retrying, 5),
		onPostgres.workload("writers-postgres", "8 processes on PostgreSQL", retrying, 5),
	}
	if onPostgres.postgres == "" {
		rows[2].lacks = testenv.PostgresVariable
	}
	return rows
}

func (r race) workload(name, who, peerNote string, ratio float64) workload {
	return workload{
		name: name, title: fmt.Sprintf("%s, %d appends of %d rows each %s", who, r.appends, smallRows, peerNote),
		engines: []engine{lakekit, icebergGo}, targets: []target{{ratio, icebergGo}},
		measure: func(l *lab, e engine) (m measurement, err error) {
			m.seconds, err = median(l.runs, func() (float64, error) { return r.run(l, e, &m) })
			return m, err
		},
	}
}

func (r race) parts() int { return r.processes * r.goroutines * r.appends }

// run returns the time from the start of the first append to the end of the last, and adds all else to m.
func (r race) run(l *lab, e engine, m *measurement) (seconds float64, err error) {
	in, err := l.inputInBatches(r.parts()*smallRows, r.parts()*smallRows)
	if err != nil {
		return 0, err
	}
	lake, discard, err := r.newLake(l)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, discard()) }()
	var definition []string
	if e == icebergGo {
		definition = icebergGoRacing
	}
	if err := l.createIn(lake, definition...); err != nil {
		return 0, err
	}
	a := job.Args{Lake: lake, Input: in.path, Count: smallRows, Steps: 1, Goroutines: r.goroutines, Appends: r.appends, Profile: l.profileOf(e)}
	results := make([]job.Result, r.processes)
	if err := m.addMetadata(lake, r.parts(), func() (written int64, err error) {
		err = r.start(l, e, m, nil, func(racers []caller) error { return r.release(racers, a, results) })
		for _, result := range results {
			written += result.Written
		}
		return written, err
	}); err != nil {
		return 0, err
	}
	want, err := r.acknowledged(a, results, m)
	if err != nil {
		return 0, err
	}
	first := slices.MinFunc(results, func(a, b job.Result) int { return a.Began.Compare(b.Began) })
	last := slices.MaxFunc(results, func(a, b job.Result) int { return a.Ended.Compare(b.Ended) })
	return last.Ended.Sub(first.Began).Seconds(), l.checkWritten(e, lake, want)
}

func (r race) newLake(l *lab) (lake peer.Lake, discard func() error, err error) {
	dir, err := os.MkdirTemp(l.scratch, "race-")
	if err != nil {
		return lake, nil, err
	}
	// The files stay until the lab closes. For a minute after many are deleted, ext4
	// takes several times as long to create one, which would slow the next run.
	lake, discard = peer.LocalLake(dir), func() error { return nil }
	if r.postgres != "" {
		lake.URI, discard, err = testenv.NewDatabase(r.postgres)
	}
	return lake, discard, err
}

// start adds to the processes that are running until there are enough, for the length of use.
func (r race) start(l *lab, e engine, m *measurement, running []caller, use func([]caller) error) error {
	if len(running) == r.processes {
		return use(running)
	}
	memory, err := l.inProcess(e, func(call caller) error { return r.start(l, e, m, append(running, call), use) })
	m.memory = max(m.memory, memory)
	return err
}

// release waits until every process is ready, and then lets them all go.
func (r race) release(racers []caller, a job.Args, results []job.Result) error {
	for _, call := range racers {
		if _, err := call("ready", a); err != nil {
			return err
		}
	}
	syscall.Sync()
	var running errgroup.Group
	for i, call := range racers {
		own := a
		own.FirstPart = i * r.goroutines * r.appends
		running.Go(func() (err error) {
			results[i], err = call("race", own)
			return err
		})
	}
	return running.Wait()
}

// acknowledged digests the rows of the appends that succeeded, and counts the others in m.
func (r race) acknowledged(a job.Args, results []job.Result, m *measurement) (want job.Digest, err error) {
	batches, err := job.ReadStream(a.Input)
	if err != nil {
		return want, err
	}
	m.raced += r.parts()
	for part := range r.parts() {
		cause, failed := results[part/(r.goroutines*r.appends)].Failed[part]
		if !failed {
			want.AddBatch(a.Part(batches[0], part), true)
		} else if m.failed++; m.failed == 1 {
			log.Print("the first append that failed: ", cause)
		}
	}
	return want, nil
}

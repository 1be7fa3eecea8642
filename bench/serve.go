package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/lakekit/lakekit/internal/testenv"
)

const (
	icebergJava engine = "iceberg-java"

	// serverWarmUp is how long Java's server runs a row off the clock, for its JVM to compile what it needs.
	serverWarmUp = 30 * time.Second
)

// A traffic is what the connections to a REST server do in one run, on new tables.
type traffic struct {
	tables, steps int
	prepare       func(*restClient, []*servedTable) (step, error)
}

func restServers(s *settings) []workload {
	snapshots := s.scaled(100)
	row := func(name, what string, t traffic) workload {
		t.steps = s.scaled(t.steps)
		w := workload{
			name: name, title: fmt.Sprintf("REST server, %d connections, at %d snapshots: %s", connections, snapshots, what),
			engines: []engine{lakekit, icebergJava}, targets: []target{{2, icebergJava}},
			measure: func(l *lab, e engine) (measurement, error) { return t.measure(l, e, snapshots) },
		}
		if os.Getenv(testenv.PostgresVariable) == "" {
			w.lacks = testenv.PostgresVariable
		}
		return w
	}
	return []workload{
		row("serve-load", "each loads its own table", traffic{connections, 4000, loads}),
		row("serve-commit", "each commits appends to its own table", traffic{connections, 1600, separateAppends}),
		row("serve-race", "all commit appends to one branch, with reload and retry", traffic{1, 100, racingAppends}),
		row("serve-tag", "all commit tags to one table", traffic{1, 300, tags}),
	}
}

func (t traffic) measure(l *lab, e engine, snapshots int) (m measurement, err error) {
	server, err := l.restServer(e)
	if err != nil {
		return m, err
	}
	run := func() (float64, error) { return t.run(l, server, snapshots) }
	for start := time.Now(); e == icebergJava && time.Since(start).Seconds() < l.scale*serverWarmUp.Seconds(); {
		if _, err := run(); err != nil {
			return m, err
		}
	}
	m.seconds, err = median(l.runs, run)
	m.steps, m.memory = t.steps, peakMemory(server.pid)
	return m, err
}

func (t traffic) run(l *lab, server *restServer, snapshots int) (seconds float64, err error) {
	tables := make([]*servedTable, t.tables)
	for i := range tables {
		if tables[i], err = l.newServedTable(server, snapshots); err != nil {
			return 0, err
		}
	}
	step, err := t.prepare(server.client, tables)
	if err != nil {
		return 0, err
	}
	syscall.Sync() // so that no server waits for what another left unwritten
	if seconds, err = server.client.drive(t.steps, step); err != nil {
		return 0, err
	}
	return seconds, l.checkStored(server, tables)
}

// loads checks each table's first reply in full, and the others against that.
func loads(client *restClient, tables []*servedTable) (step, error) {
	checked := make([][]byte, len(tables))
	for i, t := range tables {
		reply, err := client.connection().get(t.path())
		if err == nil {
			checked[i], err = reply, t.checkReply(reply)
		}
		if err != nil {
			return nil, err
		}
	}
	return func(_ context.Context, i int, c *connection) error {
		reply, err := c.get(tables[i].path())
		if err == nil && !bytes.Equal(reply, checked[i]) {
			err = fmt.Errorf("two loads of %s differ", tables[i].name)
		}
		return err
	}, nil
}

func separateAppends(_ *restClient, tables []*servedTable) (step, error) {
	heads := make([]head, len(tables))
	for i, t := range tables {
		heads[i] = head{t.last.ID, t.last.SequenceNumber}
	}
	return func(_ context.Context, i int, c *connection) (err error) {
		if heads[i], err = tables[i].appendTo(c, heads[i]); errors.Is(err, errConflict) {
			return fmt.Errorf("the only writer of %s was told of a conflict", tables[i].name)
		}
		return err
	}, nil
}

// racingAppends does as Iceberg's Java client does: it loads the table before each try, and after a conflict it
// waits for 100 ms and up to a tenth more, doubling with each loss in a row.
func racingAppends(_ *restClient, tables []*servedTable) (step, error) {
	const firstWait = 100 * time.Millisecond
	waits := slices.Repeat([]time.Duration{firstWait}, connections)
	return func(enough context.Context, i int, c *connection) error {
		reply, err := c.get(tables[0].path())
		if err != nil {
			return err
		}
		snapshot, noSnapshot := numberIn(reply, "current-snapshot-id")
		sequence, noSequence := numberIn(reply, "last-sequence-number")
		if err := errors.Join(noSnapshot, noSequence); err != nil {
			return err
		}
		if _, err = tables[0].appendTo(c, head{snapshot, sequence}); !errors.Is(err, errConflict) {
			waits[i] = firstWait
			return err
		}
		select {
		case <-time.After(waits[i] + rand.N(waits[i]/10)):
		case <-enough.Done():
		}
		waits[i] *= 2
		return err
	}, nil
}

// tags do not conflict with one another, so it falls to the server to put them in order. One that it gives up on is
// sent again at once, under a new name.
func tags(_ *restClient, tables []*servedTable) (step, error) {
	sent := make([]int, connections)
	return func(_ context.Context, i int, c *connection) error {
		sent[i]++
		return tables[0].tag(c, fmt.Sprintf("tag-%d-%d", i, sent[i]))
	}, nil
}

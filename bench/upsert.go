package main

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/lakekit/lakekit/bench/internal/job"
	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/internal/orders"
	"github.com/lakekit/lakekit/interop/peer"
)

// defaultBudget is the memory that lakekit promises an operation will keep to.
const defaultBudget = 512 << 20

// An upsert gives new values to keys drawn in random order from the IDs below span. The table has those below rows.
type upsert struct {
	rows, keys, span int
	streamed         bool
}

func upserts(s *settings) []workload {
	rows := s.scaled(fullRows)
	few := upsert{rows: rows, keys: s.scaled(10_000), span: rows}
	many := upsert{rows: rows, keys: 2 * rows, span: 2 * rows, streamed: true}
	return []workload{{
		name: "upsert", title: fmt.Sprintf("upsert %s scattered keys into %s rows", count(few.keys), count(rows)),
		engines: []engine{lakekit, pyiceberg, spark}, targets: []target{{20, pyiceberg}, {5, spark}},
		measure: few.measure,
	}, {
		name: "upsert-memory", title: fmt.Sprintf("upsert %s streamed rows, in random order, into %s", count(many.keys), count(rows)),
		engines: []engine{lakekit}, budget: defaultBudget,
		measure: many.measure,
	}}
}

// measure starts every run from the same table, which lakekit wrote.
func (u upsert) measure(l *lab, e engine) (measurement, error) {
	filled, err := l.filledTable(lakekit, u.rows, 1)
	if err != nil {
		return measurement{}, err
	}
	in, err := once(l, fmt.Sprintf("the input of the upsert %+v", u), func() (upsertInput, error) { return u.input(l) })
	if err != nil {
		return measurement{}, err
	}
	a := in.appendTo(peer.Lake{})
	a.Streamed = u.streamed
	return l.measureWrite(e, "upsert", a, func() (peer.Lake, error) { return l.copyOf(filled) }, in.outcome)
}

type upsertInput struct {
	input
	outcome job.Digest // of the table afterwards
}

func (u upsert) input(l *lab) (in upsertInput, err error) {
	keys := rand.New(rand.NewPCG(job.Seed, 0)).Perm(u.span)[:u.keys]
	batches, replaced := orders.Batches(u.keys, batchRows, job.Seed+1), make([]bool, u.span)
	for i, key := range keys {
		column.Values[int64](batches[i/batchRows].Column(0))[i%batchRows], replaced[key] = int64(key), true
	}
	if in.input, err = l.save(batches); err != nil {
		return in, err
	}
	in.outcome = in.digest
	if !slices.Contains(replaced, false) {
		return in, nil
	}
	for _, order := range orders.Rows(u.rows, job.Seed) {
		if !replaced[order.OrderID] {
			in.outcome.AddOrder(&order, true)
		}
	}
	return in, nil
}

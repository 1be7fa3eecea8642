package ingest

import (
	"context"
	"errors"
	"slices"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

// maxEvolveAttempts bounds how often a load starts again for a schema that another
// writer changed.
const maxEvolveAttempts = 20

// evolve changes the table to hold the files' values, and returns rows without the
// columns that it left out for having none.
func (l *loading) evolve(ctx context.Context, tx *table.Tx, rows table.Source) (table.Source, error) {
	before, err := tx.Schema()
	if err != nil {
		return nil, err
	}
	d := newDrift(before, slices.Concat(l.NeverAdd, []string{table.ChangeColumn, table.OrderColumn, table.KeepColumn}))
	for _, src := range l.in.sources {
		// A column that is left out must still be empty when the rows are read.
		src.pinned = true
		if err := d.survey(ctx, src); err != nil {
			return nil, err
		}
	}
	if changes := d.alterations(); len(changes) > 0 {
		l.evolvedFrom = before
		if err := tx.Alter(ctx, changes...); err != nil {
			return nil, err
		}
		after, err := tx.Schema()
		if err != nil {
			return nil, err
		}
		l.result.Evolved = schema.Diff(before, after)
	}
	return withoutEmptyColumns(rows, d), nil
}

// commit writes to t. New columns get their IDs before the rows are written, so if
// another writer changes the schema first, it all starts again from that one.
func (l *loading) commit(ctx context.Context, t *table.Table) (table.Commit, error) {
	for attempt := 1; ; attempt++ {
		l.evolvedFrom, l.result.Evolved = nil, nil
		commit, err := t.Write(ctx, func(tx *table.Tx) error { return l.write(ctx, tx) })
		if commit.Repeat {
			l.result.Evolved = nil
		}
		if err == nil || l.evolvedFrom == nil || attempt == maxEvolveAttempts || errors.Is(err, catalog.ErrUnknown) {
			return commit, err
		}
		if now, readErr := t.Entry(ctx); readErr != nil || schema.Same(now.Metadata.Schema(), l.evolvedFrom) {
			return commit, err
		}
	}
}

package ingest

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

// ErrNoRows ends a [Load] with SkipEmpty whose files have no rows.
var ErrNoRows = errors.New("the input has no rows; nothing was done")

// Load says how files become a table's rows. The zero value appends them to a
// table that exists.
type Load struct {
	// ID, such as a run's ID or a date, makes the load happen once, in any order with
	// others. The same ID again is a Repeat if the [Input.Digest] is the same, and
	// otherwise fails with [ErrIDReused]. It does not go with [table.Batch].
	ID string
	// Write brings the rows to the table, by an overwrite or an upsert, say. Nil
	// appends them.
	Write func(tx *table.Tx, rows table.Source) error
	// Create makes the table if it is missing, in the same commit as the rows.
	Create bool
	// Schema gives the columns of a table that Create makes. Nil is [Input.Schema].
	Schema func(in *Input) (*schema.Schema, error)
	// Evolve adds the columns and nested fields that the table lacks, and widens those
	// that are too narrow, in the same commit as the rows. One that has only nulls so
	// far is left out. It reads the files twice.
	Evolve bool
	// NeverAdd names columns that Evolve passes over, such as those that only an
	// upsert's DeleteWhen tests.
	NeverAdd []string
	// SkipEmpty fails with [ErrNoRows], and makes no table, if there are no rows.
	SkipEmpty bool
	// Quarantine names a table of [BadRow], made if it is missing. Bad rows go there
	// instead of failing the load, unless they are most of it ([ErrMostlyBad]).
	Quarantine string
}

// Loaded reports a [Load].
type Loaded struct {
	table.Commit
	// Created tells that the load made the table.
	Created bool
	// Evolved is what Evolve changed.
	Evolved []schema.Difference
	// Quarantined counts the bad rows, even those that an earlier try had committed.
	Quarantined int64
}

// Load brings the files' rows to the table called name, in one commit or not at
// all. The options configure the write, and a table that it makes.
func (in *Input) Load(ctx context.Context, cat catalog.Catalog, name string, how Load, opts ...table.Option) (Loaded, error) {
	l := &loading{Load: how, in: in, cat: cat, name: name, opts: opts}
	if err := l.claimID(ctx); err != nil {
		return Loaded{}, err
	}
	return l.run(ctx)
}

// loading is one load under way.
type loading struct {
	Load
	in     *Input
	cat    catalog.Catalog
	name   string
	opts   []table.Option
	result Loaded
	// claim is nil for a load that the ledger does not record.
	claim *claim
	// evolvedFrom is the schema that the latest attempt changed, if it did.
	evolvedFrom *schema.Schema
}

func (l *loading) run(ctx context.Context) (Loaded, error) {
	if l.Quarantine != "" { // so that inference passes over malformed rows
		defer new(quarantine).attach(l.in)()
	}
	t, err := table.Open(ctx, l.cat, l.name, l.options()...)
	if l.Create && catalog.IsMissing(err) {
		if err = l.create(ctx); !errors.Is(err, catalog.ErrTableExists) {
			return l.outcome(err)
		}
		t, err = table.Open(ctx, l.cat, l.name, l.options()...) // another load made the table first
	}
	if err == nil {
		err = l.checkClaim(ctx, t)
	}
	if err == nil {
		l.result = Loaded{}
		l.result.Commit, err = l.commit(ctx, t)
	}
	return l.outcome(err)
}

func (l *loading) outcome(err error) (Loaded, error) {
	if errors.Is(err, errRepeat) {
		return Loaded{Commit: table.Commit{Repeat: true}}, nil
	}
	if err != nil {
		return Loaded{}, err
	}
	return l.result, nil
}

func (l *loading) create(ctx context.Context) error {
	s, err := l.newSchema(ctx)
	if l.SkipEmpty && errors.Is(err, ErrEmpty) {
		return ErrNoRows
	} else if err != nil {
		return err
	}
	l.result = Loaded{Created: true}
	_, l.result.Commit, err = table.CreateTx(ctx, l.cat, l.name, s, func(tx *table.Tx) error { return l.write(ctx, tx) }, l.options()...)
	l.afterCreate(ctx, err)
	return err
}

func (l *loading) newSchema(ctx context.Context) (*schema.Schema, error) {
	l.in.omitEmpty = l.Evolve
	defer func() { l.in.omitEmpty = false }()
	if l.Schema != nil {
		return l.Schema(l.in)
	}
	return l.in.Schema(ctx)
}

// write is all that a load does inside its transaction, which commits once it
// returns. After a lost race it is called again, with another transaction.
func (l *loading) write(ctx context.Context, tx *table.Tx) error {
	rows := table.Source(l.in.Rows)
	tx.RecordSources(l.in.locations()...)
	if l.Evolve {
		var err error
		if rows, err = l.evolve(ctx, tx, rows); err != nil {
			return err
		}
	}
	if l.Quarantine != "" {
		return l.writeSifted(ctx, tx, rows)
	}
	return l.writeRows(ctx, tx, rows)
}

func (l *loading) writeRows(ctx context.Context, tx *table.Tx, rows table.Source) error {
	if l.SkipEmpty {
		rows = refuseEmpty(rows)
	}
	if l.Write == nil {
		return tx.Append(ctx, rows)
	}
	return l.Write(tx, rows)
}

func refuseEmpty(rows table.Source) table.Source {
	return func(ctx context.Context, s *schema.Schema, zone *time.Location) iter.Seq2[arrow.RecordBatch, error] {
		return func(yield func(arrow.RecordBatch, error) bool) {
			empty := true
			for batch, err := range rows(ctx, s, zone) {
				if empty = false; !yield(batch, err) {
					return
				}
			}
			if empty {
				yield(nil, ErrNoRows)
			}
		}
	}
}

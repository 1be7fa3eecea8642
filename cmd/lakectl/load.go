package main

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/spf13/cobra"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/ingest"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

// loadFlags are shared by the commands that bring the rows of FILEs to a table.
type loadFlags struct {
	input               inputFlags
	definition          definitionFlags
	write               writeFlags
	create, skipIfEmpty bool
}

func (f *loadFlags) register(a *app, cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.create, "create", false, "make the table if it is missing, by default with a schema inferred from the files")
	cmd.Flags().BoolVar(&f.skipIfEmpty, "skip-if-empty", false, "exit with 99 if the files have no rows")
	f.write.register(a, cmd, withBranch, withLabels, withBatch, withDryRun)
	f.input.register(cmd)
	f.definition.register(cmd)
}

// A loader is what sets one of those commands apart.
type loader struct {
	// write changes a table that exists, and writeFirst one that is being made.
	write      func(t *table.Table, rows table.Source) (table.Commit, error)
	writeFirst func(tx *table.Tx, rows table.Source) error
	options    []table.Option
	// ownFlags are those of [definitionFlags] that have a use without --create.
	ownFlags []string
	// adapt, unless nil, makes an inferred schema into the new table's.
	adapt func(inferred *schema.Schema) (*schema.Schema, error)
}

func (a *app) load(ctx context.Context, name string, files []string, f *loadFlags, l loader) (w written, err error) {
	if _, err := tableName(name); err != nil {
		return w, err
	}
	if given := f.definition.firstGiven(l.ownFlags...); given != "" && !f.create {
		return w, usagef("--%s describes a new table, so it needs --create", given)
	}
	in, err := a.openInput(ctx, f.input, files)
	if err != nil {
		return w, err
	}
	defer in.Close()
	rows := table.Source(in.Rows)
	if f.skipIfEmpty {
		rows = skipIfEmpty(rows)
	}
	opts, err := f.write.options(ctx, in, a.zone.location)
	if err != nil {
		return w, err
	}
	opts = append(opts, l.options...)

	t, err := a.openTable(ctx, name, opts)
	if f.create && isMissing(err) {
		commit, createErr := a.loadNew(ctx, name, in, rows, f, l, opts)
		if !errors.Is(createErr, catalog.ErrTableExists) {
			return f.write.written(name, true, commit), createErr
		}
		t, err = a.openTable(ctx, name, opts) // another load made the table first
	}
	if err != nil {
		return w, err
	}
	commit, err := l.write(t, rows)
	return f.write.written(name, false, commit), err
}

func (a *app) loadNew(ctx context.Context, name string, in *input, rows table.Source, f *loadFlags, l loader, opts []table.Option) (table.Commit, error) {
	s, err := f.definition.givenSchema(ctx, a, f.input)
	if s == nil && err == nil {
		s, err = in.inferSchema(ctx)
		if f.skipIfEmpty && errors.Is(err, ingest.ErrEmpty) {
			err = errSkipped
		}
	}
	if err == nil && l.adapt != nil && f.definition.schema == "" {
		s, err = l.adapt(s)
	}
	if err != nil {
		return table.Commit{}, err
	}
	cat, err := a.openCatalog(ctx)
	if err != nil {
		return table.Commit{}, err
	}
	first := func(tx *table.Tx) error { return l.writeFirst(tx, rows) }
	_, commit, err := table.CreateTx(ctx, cat, name, s, first, append(f.definition.options(), opts...)...)
	return commit, err
}

// skipIfEmpty fails rows that turn out to be none, so that not even a table is made.
func skipIfEmpty(rows table.Source) table.Source {
	return func(ctx context.Context, s *schema.Schema, zone *time.Location) iter.Seq2[arrow.RecordBatch, error] {
		return func(yield func(arrow.RecordBatch, error) bool) {
			empty := true
			for batch, err := range rows(ctx, s, zone) {
				if empty = false; !yield(batch, err) {
					return
				}
			}
			if empty {
				yield(nil, errSkipped)
			}
		}
	}
}

// isMissing reports whether err says that a table or namespace is not there.
func isMissing(err error) bool {
	return errors.Is(err, catalog.ErrNoTable) || errors.Is(err, catalog.ErrNoNamespace)
}

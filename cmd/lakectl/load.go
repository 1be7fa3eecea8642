package main

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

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
	evolve              bool
	quarantine          textFlag
}

func (f *loadFlags) register(a *app, cmd *cobra.Command) {
	f.registerShared(a, cmd)
	f.write.register(a, cmd, withBatch)
	cmd.Flags().Var(&f.write.loadID, "load-id", "apply this load once, in any order with others; `TEXT` is a run's ID or a date")
	cmd.MarkFlagsMutuallyExclusive("load-id", "writer")
}

// registerShared adds the flags that ingest takes too.
func (f *loadFlags) registerShared(a *app, cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.create, "create", false, "make the table if it is missing, by default with a schema inferred from the files")
	cmd.Flags().BoolVar(&f.skipIfEmpty, "skip-if-empty", false, "exit with 99 if the files have no rows")
	cmd.Flags().Var(&f.quarantine, "quarantine", "put bad rows in `TABLE`, which is made if it is missing, and load the rest")
	f.write.register(a, cmd, withBranch, withLabels, withDryRun)
	cmd.Flags().BoolVar(&f.evolve, "evolve", false, "add the columns that the table lacks, and widen those that are too narrow")
	f.input.register(cmd)
	f.definition.register(cmd)
}

// A loader is what sets one of those commands apart.
type loader struct {
	// write is nil for an append.
	write   func(tx *table.Tx, rows table.Source) error
	options []table.Option
	// ownFlags are those of [definitionFlags] that have a use without --create.
	ownFlags []string
	// neverAdd is [ingest.Load.NeverAdd].
	neverAdd []string
	// adapt, unless nil, makes an inferred schema into the new table's.
	adapt func(inferred *schema.Schema) (*schema.Schema, error)
}

func (f *loadFlags) check(name string, l loader) error {
	if _, err := tableName(name); err != nil {
		return err
	}
	if f.quarantine != "" {
		if _, err := tableName(string(f.quarantine)); err != nil {
			return err
		}
	}
	return f.checkCreate(l.ownFlags...)
}

// checkCreate refuses the flags of a new table without --create, other than those named.
func (f *loadFlags) checkCreate(except ...string) error {
	if given := f.definition.firstGiven(except...); given != "" && !f.create {
		return usagef("--%s describes a new table, so it needs --create", given)
	}
	return nil
}

// how is the load that the flags ask for, in append, overwrite, upsert and ingest.
func (f *loadFlags) how(l loader) ingest.Load {
	return ingest.Load{
		ID:         string(f.write.loadID),
		Write:      l.write,
		Create:     f.create,
		Evolve:     f.evolve,
		NeverAdd:   l.neverAdd,
		SkipEmpty:  f.skipIfEmpty,
		Quarantine: string(f.quarantine),
	}
}

func (a *app) load(ctx context.Context, name string, files []string, f *loadFlags, l loader) (w written, err error) {
	if err := f.check(name, l); err != nil {
		return w, err
	}
	in, err := a.openInput(ctx, f.input, files)
	if err != nil {
		return w, err
	}
	defer in.Close()
	opts, err := f.write.options(ctx, in, a.zone.location)
	if err != nil {
		return w, err
	}
	cat, err := a.openCatalog(ctx)
	if err != nil {
		return w, err
	}
	how := f.how(l)
	how.Schema = func(*ingest.Input) (*schema.Schema, error) { return a.newSchema(ctx, in, f, l) }
	loaded, err := in.Load(ctx, cat, name, how, slices.Concat(f.definition.options(), opts, l.options)...)
	f.write.noteEvolved(loaded.Evolved)
	w = f.write.written(name, loaded.Created, loaded.Commit)
	w.QuarantinedRows, w.quarantine = loaded.Quarantined, how.Quarantine
	return w, err
}

// newSchema returns the schema of a table that --create makes.
func (a *app) newSchema(ctx context.Context, in *input, f *loadFlags, l loader) (*schema.Schema, error) {
	s, err := f.definition.givenSchema(ctx, a, f.input)
	if s == nil && err == nil {
		s, err = in.inferSchema(ctx)
	}
	if err == nil && l.adapt != nil && f.definition.schema == "" {
		return l.adapt(s)
	}
	return s, err
}

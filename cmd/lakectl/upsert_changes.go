package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/table"
)

// fromChangesFlags make another table's new rows the input of upsert.
type fromChangesFlags struct {
	source textFlag
	force  bool
}

func (f *fromChangesFlags) register(a *app, cmd *cobra.Command) {
	cmd.Flags().Var(&f.source, "from-changes", "in place of files, take the rows inserted into the table `SOURCE` since the last run; deletes there are ignored")
	cmd.Flags().BoolVar(&f.force, "force", false, "if the position in SOURCE is lost, start again from all its rows")
	// This fails only for a flag that does not exist, which the tests would show.
	_ = cmd.RegisterFlagCompletionFunc("from-changes", func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return a.completeTable(cmd, nil, typed)
	})
	cmd.Args = f.arguments
}

func (f *fromChangesFlags) arguments(cmd *cobra.Command, args []string) (err error) {
	switch {
	case f.source == "" && f.force:
		return errors.New("--force goes with --from-changes")
	case f.source == "" || len(args) == 0:
		return arguments(cmd, args)
	case len(args) > 1:
		return errors.New("give FILE or --from-changes, not both")
	}
	var ofFiles cobra.Command
	new(inputFlags).register(&ofFiles)
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if ofFiles.Flag(flag.Name) != nil || slices.Contains([]string{"writer", "batch", "load-id", "assume", "unavailable", "evolve"}, flag.Name) {
			err = fmt.Errorf("--%s is for files, and has no use with --from-changes", flag.Name)
		}
	})
	return err
}

func (a *app) upsertChanges(ctx context.Context, name string, f *upsertFlags) error {
	write, how := &f.load.write, f.merge()
	if err := f.load.checkCreate("key"); err != nil {
		return err
	}
	source, err := a.openToRead(ctx, string(f.changes.source))
	if err != nil {
		return err
	}
	t, _, err := a.openToWrite(ctx, name, write)
	created := f.load.create && catalog.IsMissing(err)
	if created {
		t, err = a.createLike(ctx, name, source, f)
	}
	if err != nil {
		return err
	}
	var opts []table.WriteOption
	if f.changes.force {
		opts = append(opts, table.Force())
	}
	commit, err := t.UpsertChanges(ctx, source.Table, how, opts...)
	switch {
	case errors.Is(err, table.ErrPositionLost):
		return fmt.Errorf("%w; --force applies all its rows again", err)
	case err != nil && created:
		return fmt.Errorf("%w; the table was made, and is empty", err)
	case err != nil:
		return err
	case f.load.skipIfEmpty && !created && commit == table.Commit{}:
		return errSkipped
	}
	commit.Repeat = false // the batch was another run's, and not one that the user numbered
	a.reportUpsert(ctx, write, write.written(name, created, commit))
	return nil
}

func (a *app) createLike(ctx context.Context, name string, source readable, f *upsertFlags) (*table.Table, error) {
	switch {
	case f.load.write.dryRun:
		return nil, usagef("a dry run from changes needs %s to exist", name)
	case f.load.definition.key == nil:
		return nil, usagef("give the new table's --key")
	}
	s, err := f.load.definition.givenSchema(ctx, a, f.load.input)
	if s == nil && err == nil {
		s, err = f.tableSchema(source.meta.Schema())
	}
	if err != nil {
		return nil, err
	}
	cat, err := a.openCatalog(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := table.Create(ctx, cat, name, s, append(f.load.definition.options(), table.IfNotExists())...); err != nil {
		return nil, err
	}
	t, _, err := a.openToWrite(ctx, name, &f.load.write)
	return t, err
}

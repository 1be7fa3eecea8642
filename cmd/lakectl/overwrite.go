package main

import (
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/lakekit/lakekit/internal/wording"
	"github.com/lakekit/lakekit/table"
)

type overwriteFlags struct {
	load                          loadFlags
	rows                          rowsFlags
	partitions, force, allowEmpty bool
}

func (a *app) overwriteCommand() *cobra.Command {
	var f overwriteFlags
	cmd := &cobra.Command{
		Use:   "overwrite TABLE FILE...",
		Short: "Replace some or all of a table's rows with those of files",
		Long: `Replace rows with those of files, in one commit. Running it twice gives the
same table.

Say which rows go with one of --where, --partitions and --all. With --where, the
new rows must match too. --partitions replaces the partitions that the files have
rows in; so that one stray row does not wipe a day, it refuses to remove more than
twice the rows that it brings to a partition.`,
		Example: `  lakectl overwrite sales.orders monday.csv --where "at >= '2026-07-20' and at < '2026-07-21'"
  lakectl overwrite sales.orders corrections.parquet --partitions --dry-run
  lakectl overwrite geo.airports airports.csv --all --create`,
		Args:              arguments,
		ValidArgsFunction: a.completeTableThenFiles,
		RunE:              a.run(func(ctx context.Context, args []string) error { return a.overwrite(ctx, args[0], args[1:], &f) }),
	}
	f.rows.register(cmd, "replace")
	f.load.register(a, cmd)
	cmd.Flags().BoolVar(&f.partitions, "partitions", false, "replace the partitions that the files have rows in")
	cmd.Flags().BoolVar(&f.force, "force", false, "let --partitions remove any number of rows")
	cmd.Flags().BoolVar(&f.allowEmpty, "allow-empty", false, "remove the rows even if the files have none")
	cmd.MarkFlagsMutuallyExclusive("allow-empty", "skip-if-empty")
	return cmd
}

func (f *overwriteFlags) scope() (table.Scope, error) {
	switch picked := f.rows.all || f.rows.where != nil; {
	case picked == f.partitions:
		return nil, usagef("say which rows to replace with one of --where EXPR, --partitions and --all")
	case f.partitions:
		return table.InputPartitions(), nil
	case f.force:
		return nil, usagef("--force is only for --partitions")
	}
	return f.rows.condition()
}

func (a *app) overwrite(ctx context.Context, name string, files []string, f *overwriteFlags) error {
	scope, err := f.scope()
	if err != nil {
		return err
	}
	l := loader{
		write: func(tx *table.Tx, rows table.Source) error { return tx.Overwrite(ctx, rows, scope) },
	}
	if f.force {
		l.options = append(l.options, table.Force())
	}
	if f.allowEmpty {
		l.options = append(l.options, table.AllowEmpty())
	}
	f.load.write.batch.operation = []string{"overwrite", f.rows.where.String(), strconv.FormatBool(f.partitions)}
	w, err := a.load(ctx, name, files, &f.load, l)
	if err != nil {
		return err
	}
	a.reportWritten(ctx, &f.load.write, w, phrase{
		did: "replaced", do: "replace", rows: wording.Count(w.DeletedRows, "row") + " of", detail: " with " + wording.Count(w.AddedRows, "row"),
		noRows: "no rows of", whyNone: "the input has none, and there are none to remove",
	})
	return nil
}

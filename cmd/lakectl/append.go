package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/lakekit/lakekit/internal/wording"
)

func (a *app) appendCommand() *cobra.Command {
	var f loadFlags
	cmd := &cobra.Command{
		Use:   "append TABLE FILE...",
		Short: "Add the rows of files to a table",
		Long: `Add the rows of files to a table, all in one commit or not at all.

FILE is Parquet, CSV, TSV, JSON or JSON Lines, gzipped or not; - with --format is
standard input. Columns are matched by name.

With --create, a missing table is made, and --schema, --partition, --sort, --key,
--format-version and --property describe it, as in 'lakectl create'.

Run twice, it adds the rows twice. With --load-id, or with --writer and --batch, it
is safe to run again after any failure: the same load succeeds, and adds nothing.`,
		Example: `  lakectl append sales.orders monday.csv tuesday.csv.gz
  lakectl append air.flights flights.parquet --create --partition 'day(date)'
  export-orders | lakectl append sales.orders - --format jsonl --label run=2026-07-25
  lakectl append sales.orders export-42.csv --writer nightly --batch 42
  lakectl append sales.orders orders.csv --load-id 2026-07-25 --quarantine sales.rejected`,
		Args:              arguments,
		ValidArgsFunction: a.completeTableThenFiles,
		RunE:              a.run(func(ctx context.Context, args []string) error { return a.append(ctx, args[0], args[1:], &f) }),
	}
	f.register(a, cmd)
	return cmd
}

func (a *app) append(ctx context.Context, name string, files []string, f *loadFlags) error {
	w, err := a.load(ctx, name, files, f, loader{})
	if err != nil {
		return err
	}
	a.reportWritten(ctx, &f.write, w, phrase{
		did: "appended", do: "append", rows: wording.Count(w.AddedRows, "row") + " to", noRows: "no rows to", whyNone: "the input has none",
	})
	return nil
}

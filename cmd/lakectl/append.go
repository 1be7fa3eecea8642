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

type appendFlags struct {
	input               inputFlags
	definition          definitionFlags
	write               writeFlags
	create, skipIfEmpty bool
}

func (a *app) appendCommand() *cobra.Command {
	var f appendFlags
	cmd := &cobra.Command{
		Use:   "append TABLE FILE...",
		Short: "Add the rows of files to a table",
		Long: `Add the rows of files to a table, all in one commit or not at all.

FILE is Parquet, CSV, TSV, JSON or JSON Lines, gzipped or not; - with --format is
standard input. Columns are matched by name.

With --writer and --batch it is safe to run again after any failure: the same
batch with the same content succeeds, and adds nothing.`,
		Example: `  lakectl append sales.orders monday.csv tuesday.csv.gz
  lakectl append air.flights flights.parquet --create --partition 'day(date)'
  export-orders | lakectl append sales.orders - --format jsonl --label run=2026-07-25
  lakectl append sales.orders export-42.csv --writer nightly --batch 42`,
		Args:              arguments,
		ValidArgsFunction: a.completeTableThenFiles,
		RunE:              a.run(func(ctx context.Context, args []string) error { return a.append(ctx, args[0], args[1:], f) }),
	}
	cmd.Flags().BoolVar(&f.create, "create", false, "make the table if it is missing, by default with a schema inferred from the files")
	cmd.Flags().BoolVar(&f.skipIfEmpty, "skip-if-empty", false, "exit with 99 if the files have no rows")
	f.write.register(a, cmd, withBranch, withLabels, withBatch)
	f.input.register(cmd)
	f.definition.register(cmd)
	return cmd
}

// appended is what append reports.
type appended struct {
	Table      string  `iceberg:"table"`
	Created    bool    `iceberg:"created"`
	SnapshotID *string `iceberg:"snapshot_id"`
	AddedRows  int64   `iceberg:"added_rows"`
	AddedFiles int64   `iceberg:"added_files"`
	AddedBytes int64   `iceberg:"added_bytes"`
	Repeat     bool    `iceberg:"repeat"`
}

func (a *app) append(ctx context.Context, name string, files []string, f appendFlags) error {
	if _, err := tableName(name); err != nil {
		return err
	}
	if given := f.definition.firstGiven(); given != "" && !f.create {
		return usagef("--%s describes a new table, so it needs --create", given)
	}
	if err := f.write.batch.check(); err != nil {
		return err
	}
	in, err := a.openInput(ctx, f.input, files)
	if err != nil {
		return err
	}
	defer in.Close()
	rows := table.Source(in.Rows)
	if f.skipIfEmpty {
		rows = skipIfEmpty(rows)
	}
	opts, err := f.write.options(ctx, in, a.zone.location)
	if err != nil {
		return err
	}

	t, err := a.openTable(ctx, name, opts)
	if f.create && isMissing(err) {
		var commit table.Commit
		if commit, err = a.createWith(ctx, name, in, rows, f, opts); err == nil {
			a.reportAppend(ctx, name, f, true, commit)
		}
		if !errors.Is(err, catalog.ErrTableExists) {
			return err
		}
		t, err = a.openTable(ctx, name, opts) // another load made the table first
	}
	if err != nil {
		return err
	}
	commit, err := t.Append(ctx, rows)
	if err == nil {
		a.reportAppend(ctx, name, f, false, commit)
	}
	return err
}

func (a *app) createWith(ctx context.Context, name string, in *input, rows table.Source, f appendFlags, opts []table.Option) (table.Commit, error) {
	s, err := f.definition.givenSchema(ctx, a, f.input)
	if s == nil && err == nil {
		s, err = in.inferSchema(ctx)
		if f.skipIfEmpty && errors.Is(err, ingest.ErrEmpty) {
			err = errSkipped
		}
	}
	if err != nil {
		return table.Commit{}, err
	}
	cat, err := a.openCatalog(ctx)
	if err != nil {
		return table.Commit{}, err
	}
	_, commit, err := table.CreateWith(ctx, cat, name, s, rows, append(f.definition.options(), opts...)...)
	return commit, err
}

func (a *app) reportAppend(ctx context.Context, name string, f appendFlags, created bool, c table.Commit) {
	result := appended{Table: name, Created: created, AddedRows: c.AddedRows, AddedFiles: int64(c.AddedFiles), AddedBytes: c.AddedBytes, Repeat: c.Repeat}
	result.SnapshotID, name = idOrNull(c.SnapshotID), f.write.target(name)
	if c.Repeat {
		reportRepeat(ctx, a, result, f.write.batch, name)
		return
	}
	opening := "Appended"
	if created {
		opening = "Created " + name + " and appended"
		name = "it"
	}
	if c.AddedRows == 0 {
		report(ctx, a, result, "%s no rows to %s: the input has none.", opening, name)
		return
	}
	report(ctx, a, result, "%s %s to %s in snapshot %d (%s, %s).",
		opening, counted(c.AddedRows, "row"), name, c.SnapshotID, counted(result.AddedFiles, "file"), byteSize(c.AddedBytes))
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

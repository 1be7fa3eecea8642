package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/lakekit/lakekit/ingest"
	"github.com/lakekit/lakekit/internal/wording"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

type upsertFlags struct {
	changes                          fromChangesFlags
	load                             loadFlags
	latestBy, deleteWhen, softDelete textFlag
}

func (a *app) upsertCommand() *cobra.Command {
	var f upsertFlags
	cmd := &cobra.Command{
		Use:   "upsert TABLE FILE...",
		Short: "Update rows by key from files, and add those that are new",
		Long: `Update the rows whose keys the files have, and add the others, in one commit.
Columns that the input lacks keep their values. Rows that would not change are not
written, so running it twice changes nothing more.

A key may repeat only with --latest-by, or in changes, which apply in order: those
of --format debezium, and files with --delete-when. Replaying older input would
bring a removed row back, so input that deletes needs --writer or --soft-delete.`,
		Example: `  lakectl upsert crm.customers customers.csv --key id --create
  lakectl upsert crm.customers events.jsonl --latest-by updated_at
  lakectl upsert crm.customers changes.csv --delete-when "op = 'D'" --soft-delete deleted
  lakectl upsert crm.customers events-42.json --format debezium --writer cdc --batch 42
  lakectl upsert crm.customers --from-changes crm.events --latest-by updated_at`,
		ValidArgsFunction: a.completeTableThenFiles,
		RunE:              a.run(func(ctx context.Context, args []string) error { return a.upsert(ctx, args[0], args[1:], &f) }),
	}
	f.load.register(a, cmd)
	f.changes.register(a, cmd)
	flags := cmd.Flags()
	flags.Var(&f.latestBy, "latest-by", "the `COLUMN` that holds a row's version; an older one never replaces a newer")
	flags.Var(&f.deleteWhen, "delete-when", "input rows for which `EXPR` is true delete their key; it may name columns that the table lacks")
	flags.Var(&f.softDelete, "soft-delete", "set this boolean `COLUMN` in place of removing rows")
	flags.Var(&f.load.input.assume, "assume", "how Debezium events without a schema are encoded: ms, us, ns, decimal-base64, decimal-string, bytes-base64, bytes-hex, before-key or before-full; may be repeated")
	flags.Var(&f.load.input.unavailable, "unavailable", "the `TEXT` for unavailable values, if not Debezium's default")
	flags.Lookup("key").Usage += " (default: the table's key)"
	flags.Lookup("format").Usage = strings.Replace(flags.Lookup("format").Usage, " or jsonl", ", jsonl or debezium", 1)
	return cmd
}

func (f *upsertFlags) merge() table.Merge {
	how := table.Merge{Key: f.load.definition.key, LatestBy: string(f.latestBy), SoftDelete: string(f.softDelete)}
	if f.deleteWhen != "" {
		how.DeleteWhen = table.Where(string(f.deleteWhen))
	}
	return how
}

func (a *app) upsert(ctx context.Context, name string, files []string, f *upsertFlags) error {
	if f.changes.source != "" {
		return a.upsertChanges(ctx, name, f)
	}
	how := f.merge()
	f.load.write.batch.operation = append([]string{"upsert", how.LatestBy, string(f.deleteWhen), how.SoftDelete}, how.Key...)
	w, err := a.load(ctx, name, files, &f.load, loader{
		write:    func(tx *table.Tx, rows table.Source) error { return tx.Upsert(ctx, rows, how) },
		ownFlags: []string{"key"},
		neverAdd: columnsIn(f.deleteWhen),
		adapt:    f.tableSchema,
	})
	if err != nil {
		return err
	}
	a.reportUpsert(ctx, &f.load.write, w)
	return nil
}

func (a *app) reportUpsert(ctx context.Context, f *writeFlags, w written) {
	a.reportWritten(ctx, f, w, phrase{
		did: "changed", do: "change", rows: wording.Count(w.AddedRows+w.UpdatedRows+w.DeletedRows, "row") + " of",
		detail: fmt.Sprintf(": %s added, %s updated, %s deleted", humanize.Comma(w.AddedRows), humanize.Comma(w.UpdatedRows), humanize.Comma(w.DeletedRows)),
		noRows: "no rows of", whyNone: "the input has nothing new",
	})
}

// tableSchema leaves out the columns that only steer an upsert, and adds that of
// --soft-delete.
func (f *upsertFlags) tableSchema(inferred *schema.Schema) (*schema.Schema, error) {
	fields := slices.DeleteFunc(slices.Clone(inferred.Fields()), func(field schema.Field) bool {
		return field.Name == table.ChangeColumn || field.Name == table.OrderColumn || field.Name == table.KeepColumn
	})
	if _, err := schema.Find(inferred, string(f.softDelete)); f.softDelete != "" && err != nil {
		fields = append(fields, schema.Field{Name: string(f.softDelete), Type: schema.Boolean})
	}
	fields, _ = schema.Renumber(fields, 0)
	return iceberg.NewSchema(0, fields...), nil
}

// assumeFlag gathers a repeated [COLUMN=]ENCODING.
type assumeFlag struct{ ingest.Assumptions }

func (f *assumeFlag) Type() string   { return "[COL=]ENCODING" }
func (f *assumeFlag) String() string { return "" }

func (f *assumeFlag) Set(text string) error {
	at := strings.LastIndexByte(text, '=')
	f.Assumptions = append(f.Assumptions, ingest.Assumption{Column: text[:max(at, 0)], Encoding: ingest.Encoding(text[at+1:])})
	return f.Check()
}

package main

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/wording"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

// definitionFlags describe a new table, for create and for --create.
type definitionFlags struct {
	set                           *pflag.FlagSet
	schema, like, partition, sort textFlag
	key                           columnsFlag
	formatVersion                 int
	properties                    pairsFlag
}

func (f *definitionFlags) register(cmd *cobra.Command) {
	f.set = pflag.NewFlagSet("", pflag.ContinueOnError)
	f.set.Var(&f.schema, "schema", "the `COLUMNS`, as in 'id long not null, at timestamptz'")
	f.set.Var(&f.like, "like", "infer the columns from `FILE`")
	f.set.Var(&f.partition, "partition", "the partition `SPEC`, as in 'day(at), bucket(16, id)'")
	f.set.Var(&f.sort, "sort", "the sort `ORDER`, as in 'city, at desc'")
	f.set.Var(&f.key, "key", "the columns that identify a row, for upsert")
	f.set.IntVar(&f.formatVersion, "format-version", 0, "Iceberg's format `VERSION`, 2 or 3 (default 2)")
	f.set.Var(&f.properties, "property", "set a table property; may be repeated")
	cmd.Flags().AddFlagSet(f.set)
	cmd.MarkFlagsMutuallyExclusive("schema", "like")
}

// firstGiven returns the name of one of the flags that is set, if any is.
func (f *definitionFlags) firstGiven(except ...string) (name string) {
	f.set.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && name == "" && !slices.Contains(except, flag.Name) {
			name = flag.Name
		}
	})
	return name
}

// givenSchema returns what --schema or --like says, or nil without either.
func (f *definitionFlags) givenSchema(ctx context.Context, a *app, how inputFlags) (*schema.Schema, error) {
	if f.schema != "" {
		return schema.Parse(string(f.schema))
	}
	if f.like == "" {
		return nil, nil
	}
	in, err := a.openInput(ctx, how, []string{string(f.like)})
	if err != nil {
		return nil, err
	}
	defer in.Close()
	return in.inferSchema(ctx)
}

func (f *definitionFlags) options() []table.Option {
	return []table.Option{
		table.PartitionBy(string(f.partition)), table.SortBy(string(f.sort)), table.Key(f.key...),
		table.FormatVersion(f.formatVersion), table.Properties(f.properties),
	}
}

type createFlags struct {
	definition  definitionFlags
	input       inputFlags
	ifNotExists bool
}

func (a *app) createCommand() *cobra.Command {
	var f createFlags
	cmd := &cobra.Command{
		Use:   "create TABLE",
		Short: "Make an empty table",
		Long: `Make an empty table, and its namespace if need be. Give the columns with --schema,
or have them inferred from a file with --like.

Types: boolean, int, long, float, double, decimal(9,2), date, time, timestamp,
timestamptz, string, uuid, fixed[16], binary, list<T>, map<K, V>, struct<a: T>.
With --format-version 3: timestamp_ns, timestamptz_ns, unknown, and 'qty int default 1'.
Transforms for --partition: year(c), month(c), day(c), hour(c), bucket(n, c), truncate(n, c).`,
		Example: `  lakectl create sales.orders --schema 'id long not null, at timestamptz' --partition 'day(at)'
  lakectl create geo.airports --like airports.csv --key iata`,
		Args:              arguments,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              a.run(func(ctx context.Context, args []string) error { return a.create(ctx, args[0], f) }),
	}
	f.definition.register(cmd)
	f.input.register(cmd)
	cmd.Flags().BoolVar(&f.ifNotExists, "if-not-exists", false, "succeed if the table is there already")
	return cmd
}

// tableChange is what the commands that add or remove a table report.
type tableChange struct {
	Table   string `iceberg:"table"`
	Changed bool   `iceberg:"changed"`
}

func (a *app) create(ctx context.Context, name string, f createFlags) error {
	if _, err := tableName(name); err != nil {
		return err
	}
	s, err := f.definition.givenSchema(ctx, a, f.input)
	if err != nil {
		return err
	}
	if s == nil {
		return usagef("give the columns with --schema or --like")
	}
	cat, err := a.openCatalog(ctx)
	if err != nil {
		return err
	}
	switch _, err := table.Create(ctx, cat, name, s, f.definition.options()...); {
	case f.ifNotExists && errors.Is(err, catalog.ErrTableExists):
		report(ctx, a, tableChange{name, false}, "%s exists already.", name)
	case err != nil:
		return err
	default:
		report(ctx, a, tableChange{name, true}, "Created %s with %s.", name, wording.Count(int64(s.NumFields()), "column"))
	}
	return nil
}

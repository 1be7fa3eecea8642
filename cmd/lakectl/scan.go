package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/lakekit/lakekit/internal/output"
	"github.com/lakekit/lakekit/table"
)

// scanFlags are shared by scan and time-travel.
type scanFlags struct {
	where              conditionsFlag
	columns            columnsFlag
	aggregates, groups listsFlag
	limit              numberFlag
	count, explain     bool
}

// registerRows adds the flags that changes has too.
func (f *scanFlags) registerRows(cmd *cobra.Command) {
	cmd.Flags().Var(&f.where, "where", "keep the rows for which a SQL condition is true; may be repeated")
	cmd.Flags().Var(&f.columns, "select", "print only these columns, as in 'id, home.city'")
	cmd.Flags().Var(&f.limit, "limit", "stop after N rows")
	cmd.Flags().BoolVar(&f.count, "count", false, "print the number of rows alone")
}

func (f *scanFlags) register(cmd *cobra.Command) {
	f.registerRows(cmd)
	cmd.Flags().Var(&f.aggregates, "agg", "print aggregates instead of rows, as in 'sum(amount) as total, count(*)'")
	cmd.Flags().Var(&f.groups, "group-by", "print a row for each group, as in 'city, day(at)'")
	cmd.Flags().BoolVar(&f.explain, "explain", false, "run the scan, and print how much each step skipped instead of the rows")
	cmd.MarkFlagsMutuallyExclusive("count", "explain")
	cmd.MarkFlagsMutuallyExclusive("select", "agg")
	cmd.MarkFlagsMutuallyExclusive("select", "group-by")
	cmd.Annotations = map[string]string{printsRows: "yes"}
}

func (f *scanFlags) options() []table.ScanOption {
	var opts []table.ScanOption
	for _, condition := range f.where {
		opts = append(opts, table.Where(condition))
	}
	if f.columns != nil {
		opts = append(opts, table.Select(f.columns...))
	}
	for _, list := range f.aggregates.conditionsFlag {
		opts = append(opts, table.Aggregate(list))
	}
	for _, list := range f.groups.conditionsFlag {
		opts = append(opts, table.GroupBy(list))
	}
	if f.limit.given {
		opts = append(opts, table.Limit(f.limit.value))
	}
	return opts
}

func (a *app) scanCommand() *cobra.Command {
	var f scanFlags
	cmd := &cobra.Command{
		Use:   "scan TABLE",
		Short: "Print a table's rows",
		Long: `Print a table's rows, in no promised order. TABLE may be a metadata file.

--where takes = != < <= > >=, [not] in, [not] between, [not] like, is [not] null,
is [not] nan, and, or, not, a.b for nested fields, "odd names" and 'text'.

--agg takes count(*), count(COL), count(distinct COL), sum, avg, min and max.
--group-by takes columns, and year, month, day or hour of one; groups are sorted.`,
		Example: `  lakectl scan air.flights --where "origin = 'SFO' and delay > 60" --select date,delay --limit 10
  lakectl scan air.flights --where "date >= '2001-03-01'" --count
  lakectl scan air.flights --agg 'count(*), avg(delay) as late' --group-by 'origin, month(date)'
  lakectl scan air.flights -o parquet > flights.parquet`,
		Args:              arguments,
		ValidArgsFunction: a.completeTableOrFile,
		RunE:              a.run(func(ctx context.Context, args []string) error { return a.scan(ctx, args[0], f) }),
	}
	f.register(cmd)
	return cmd
}

func (a *app) scan(ctx context.Context, name string, f scanFlags, at ...table.ScanOption) error {
	printing := !f.count && !f.explain
	switch {
	case a.format.IsBinary() && !printing:
		return errOnlyRows(a.format.Format)
	case a.binaryToTerminal():
		return errNotText(a.format.Format)
	case !printing || isRegularFile(os.Stdout): // elsewhere the bar would get in among the rows
		a.progress.begin()
	}
	t, err := a.openToRead(ctx, name, a.progress.titled("Scanning"))
	if err != nil {
		return err
	}
	scan := t.Scan(append(f.options(), at...)...)
	switch {
	case f.explain:
		return a.explain(ctx, scan)
	case f.count:
		count, err := scan.Count(ctx)
		if a.progress.end(); err == nil {
			_, err = fmt.Fprintln(stdout{}, count)
		}
		return err
	}
	s, err := scan.Schema(ctx)
	if err != nil {
		return err
	}
	return output.Rows(ctx, a.printer(t.zone), s, scan.Batches(ctx))
}

func isRegularFile(f *os.File) bool {
	info, err := f.Stat()
	return err == nil && info.Mode().IsRegular()
}

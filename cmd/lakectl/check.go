package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/lakekit/lakekit/internal/output"
	"github.com/lakekit/lakekit/internal/wording"
	"github.com/lakekit/lakekit/quality"
	"github.com/lakekit/lakekit/table"
)

type checkFlags struct {
	add, drop, where conditionsFlag
	at               textFlag
}

func (a *app) checkCommand() *cobra.Command {
	var f checkFlags
	cmd := &cobra.Command{
		Use:   "check TABLE",
		Short: "Run a table's checks, or add and drop them",
		Long: `Run a table's checks, whichever engine wrote its rows. It shows counts and samples
of what fails, and then exits with status 3. A RULE is one of:

  qty > 0 and city != 'Atlantis'     any condition; as in SQL, a null passes
  not null (id, city)
  unique (store, day)
  customer_id references sales.customers (id)
  row count within 20% of last load
  fresh within 2h                    the newest load
  fresh (ordered_at) within 1d       the newest value

The first two also refuse any write to main that would break them. 'lakectl publish'
runs every check, and 'lakectl describe' lists them.`,
		Example: `  lakectl check sales.orders --add 'qty > 0' --add 'unique (order_id)'
  lakectl check sales.orders
  lakectl check sales.orders --at audit --where "ordered_at >= '2026-07-25'" -o json`,
		Args:              arguments,
		ValidArgsFunction: a.completeTableOrFile,
		RunE: a.run(func(ctx context.Context, args []string) error {
			if len(f.add)+len(f.drop) > 0 {
				return a.alterChecks(ctx, args[0], f)
			}
			return a.check(ctx, args[0], f)
		}),
	}
	cmd.Flags().Var(&f.add, "add", "store a `RULE` with the table; may be repeated")
	cmd.Flags().Var(&f.drop, "drop", "remove a `RULE`; may be repeated")
	cmd.Flags().Var(&f.at, "at", "check the table as of `WHEN`, such as a branch")
	cmd.Flags().Var(&f.where, "where", "check only the rows for which a SQL condition is true; may be repeated")
	a.completeRefFlag(cmd, "at", anyRef)
	for _, alters := range []string{"add", "drop"} {
		cmd.MarkFlagsMutuallyExclusive(alters, "at")
		cmd.MarkFlagsMutuallyExclusive(alters, "where")
	}
	return cmd
}

type checksAltered struct {
	Table   string   `iceberg:"table"`
	Checks  []string `iceberg:"checks"`
	Changed bool     `iceberg:"changed"`
}

func (a *app) alterChecks(ctx context.Context, name string, f checkFlags) error {
	t, err := a.openTable(ctx, name, []table.Option{table.Timezone(a.zone.location)})
	if err != nil {
		return err
	}
	var changes []table.Alteration
	for _, rule := range f.drop {
		changes = append(changes, table.DropCheck(rule))
	}
	for _, rule := range f.add {
		changes = append(changes, table.AddCheck(rule))
	}
	altered, err := t.Alter(ctx, changes...)
	if err != nil {
		return err
	}
	result := checksAltered{name, listChecks(context.WithoutCancel(ctx), t), altered.Changed()}
	report(ctx, a, result, "%s%s has %s.", when(!result.Changed, "Nothing was changed: "), name, wording.Count(int64(len(result.Checks)), "check"))
	if a.forPeople() {
		for _, rule := range result.Checks {
			fmt.Fprintln(stdout{}, safeLine("  %s", rule))
		}
		if result.Changed && len(f.add) > 0 {
			note("The rows so far were not checked; to do that, run: %s check %s", program, wording.ShellLine(name))
		}
	}
	return nil
}

func listChecks(ctx context.Context, t *table.Table) []string {
	checks, err := t.Checks(ctx)
	if err != nil {
		complain("the checks could not be listed: %v", err)
	}
	rules := make([]string, len(checks))
	for i, c := range checks {
		rules[i] = c.Rule
	}
	return rules
}

func (a *app) check(ctx context.Context, name string, f checkFlags) error {
	a.progress.begin()
	t, err := a.openToRead(ctx, name, a.progress.titled("Checking"))
	if err != nil {
		return err
	}
	opts := (&scanFlags{where: f.where}).options()
	if f.at != "" {
		opts = append(opts, table.At(string(f.at)))
	}
	r, err := quality.Check(ctx, t.Table, opts...)
	if a.progress.end(); err != nil {
		return err
	}
	err = a.printReport(ctx, name, r)
	if len(r.Failed()) > 0 { // even if nobody read them
		return faultsError{fmt.Errorf("%s fails %s", name, failedShare(r))}
	}
	if len(r.Results) == 0 {
		note("%s has no checks; add one with --add RULE.", name)
	}
	return err
}

func failedShare(r quality.Report) string {
	return fmt.Sprintf("%d of %s", len(r.Failed()), wording.Count(int64(len(r.Results)), "check"))
}

type checked struct {
	Table      string         `iceberg:"table"`
	SnapshotID *string        `iceberg:"snapshot_id"`
	Passed     bool           `iceberg:"passed"`
	Checks     []listedResult `iceberg:"checks"`
}

type listedResult struct {
	Rule    string   `iceberg:"rule"`
	Kind    string   `iceberg:"kind"`
	Passed  bool     `iceberg:"passed"`
	Rows    int64    `iceberg:"rows"`
	Finding string   `iceberg:"finding"`
	Samples []string `iceberg:"samples"`
}

func (a *app) printReport(ctx context.Context, name string, r quality.Report) error {
	c := checked{name, idOrNull(r.SnapshotID), len(r.Failed()) == 0, []listedResult{}}
	var s summary
	for _, result := range r.Results {
		c.Checks = append(c.Checks, listedResult{
			result.Rule, string(result.Kind), result.Passed, result.Rows, wording.Redact(result.Finding), append([]string{}, result.Samples...),
		})
		s.add(when(result.Passed, "ok")+when(!result.Passed, "FAILED"), "%s", result.Rule+when(result.Finding != "", ": "+result.Finding))
		for _, sample := range result.Samples {
			s.add("", "  %s", sample)
		}
	}
	switch a.format.Format {
	case output.Table:
		return s.print()
	case output.JSON, output.JSONL:
		return output.Record(ctx, a.printer(nil), c)
	}
	return output.Records(ctx, a.printer(nil), c.Checks)
}

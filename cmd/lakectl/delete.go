package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/lakekit/lakekit/internal/wording"
	"github.com/lakekit/lakekit/table"
)

// rowsFlags pick the rows to change. No flag at all must never pass for all rows.
type rowsFlags struct {
	where conditionsFlag
	all   bool
}

func (f *rowsFlags) register(cmd *cobra.Command, verb string) {
	cmd.Flags().Var(&f.where, "where", verb+" the rows for which a SQL condition is true; if it is repeated, all must be")
	cmd.Flags().BoolVar(&f.all, "all", false, verb+" every row")
}

func (f *rowsFlags) condition() (table.Condition, error) {
	switch {
	case f.all == (f.where != nil):
		return table.Condition{}, usagef("say which rows with either --where EXPR or --all")
	case f.all:
		return table.AllRows(), nil
	}
	return table.Where(f.where.String()), nil
}

// editFlags are shared by the commands that change rows without any input.
type editFlags struct {
	rows  rowsFlags
	write writeFlags
}

func (f *editFlags) register(a *app, cmd *cobra.Command) {
	f.rows.register(cmd, cmd.Name())
	f.write.register(a, cmd, withBranch, withLabels, withBatch, withDryRun)
}

func (a *app) edit(ctx context.Context, name string, f *editFlags, change func(*table.Table, table.Condition) (table.Commit, error)) (written, error) {
	where, err := f.rows.condition()
	if err != nil {
		return written{}, err
	}
	t, _, err := a.openToWrite(ctx, name, &f.write)
	if err != nil {
		return written{}, err
	}
	commit, err := change(t, where)
	return f.write.written(name, false, commit), err
}

func (a *app) deleteCommand() *cobra.Command {
	var f editFlags
	cmd := &cobra.Command{
		Use:   "delete TABLE",
		Short: "Remove the rows that match a condition",
		Long: `Remove the rows for which --where is true, in one commit. A row for which it is
null stays, as in SQL. Either --where or --all is needed.

Earlier snapshots keep the rows, so time-travel still shows them. To remove them
from storage too, use 'lakectl erase'.`,
		Example: `  lakectl delete sales.orders --where "status = 'test'" --dry-run
  lakectl delete sales.orders --where "at < '2020-01-01'" --label reason=retention`,
		Args:              arguments,
		ValidArgsFunction: a.completeTable,
		RunE:              a.run(func(ctx context.Context, args []string) error { return a.delete(ctx, args[0], &f) }),
	}
	f.register(a, cmd)
	return cmd
}

func (a *app) delete(ctx context.Context, name string, f *editFlags) error {
	f.write.batch.operation = []string{"delete", f.rows.where.String()}
	w, err := a.edit(ctx, name, f, func(t *table.Table, where table.Condition) (table.Commit, error) { return t.Delete(ctx, where) })
	if err != nil {
		return err
	}
	a.reportWritten(ctx, &f.write, w, phrase{
		did: "deleted", do: "delete", rows: wording.Count(w.DeletedRows, "row") + " from", noRows: "no rows from", whyNone: "none matches",
	})
	return nil
}

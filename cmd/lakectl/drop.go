package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/table"
)

type dropFlags struct {
	write                 writeFlags
	ifExists, purge, list bool
}

func (a *app) dropCommand() *cobra.Command {
	var f dropFlags
	cmd := &cobra.Command{
		Use:   "drop TABLE",
		Short: "Remove a table from the catalog",
		Long: `Remove a table from the catalog. Its files stay, so 'lakectl register' can bring it back.

With --purge its files are deleted for good, other than those that it adopted. That
is refused if another table shares its folders, or for any other reason that would stop
'lakectl orphans'. If it is interrupted, run it again.`,
		Example: `  lakectl drop sales.orders --if-exists
  lakectl drop sales.orders --purge --dry-run`,
		Args:              arguments,
		ValidArgsFunction: a.completeTable,
		RunE:              a.run(func(ctx context.Context, args []string) error { return a.drop(ctx, args[0], &f) }),
	}
	cmd.Flags().BoolVar(&f.ifExists, "if-exists", false, "succeed if the table is not there")
	cmd.Flags().BoolVar(&f.purge, "purge", false, "delete its files too")
	cmd.Flags().BoolVar(&f.list, "list", false, "with --purge, print every file that would go, and change nothing")
	f.write.register(a, cmd, withDryRun)
	return cmd
}

func (a *app) drop(ctx context.Context, arg string, f *dropFlags) error {
	name, err := tableName(arg)
	switch {
	case err != nil:
		return err
	case f.purge:
		return a.purge(ctx, name, f)
	case f.list:
		return usagef("--list needs --purge")
	}
	var entry *catalog.Entry
	cat, err := a.openCatalog(ctx)
	if err == nil && f.write.dryRun {
		_, err = cat.Locate(ctx, name)
	} else if err == nil {
		entry, err = table.Drop(ctx, cat, name)
	}
	switch {
	case f.ifExists && catalog.IsMissing(err):
		report(ctx, a, tableChange{arg, false}, "%s does not exist.", name)
	case err != nil:
		return err
	case f.write.dryRun:
		report(ctx, a, tableChange{arg, false}, "Would drop %s, and keep its files.", name)
	case entry == nil:
		report(ctx, a, tableChange{arg, true}, "Dropped %s. Its files are kept.", name)
	default:
		report(ctx, a, tableChange{arg, true}, "Dropped %s. Its files are kept; to have it back, register %s", name, entry.Location)
	}
	return nil
}

package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/lakekit/lakekit/catalog"
)

func (a *app) dropCommand() *cobra.Command {
	var ifExists bool
	cmd := &cobra.Command{
		Use:               "drop TABLE",
		Short:             "Remove a table from the catalog",
		Long:              "Remove a table from the catalog. Its files stay, so 'lakectl register' can bring it back.",
		Example:           "  lakectl drop sales.orders --if-exists",
		Args:              arguments,
		ValidArgsFunction: a.completeTable,
		RunE:              a.run(func(ctx context.Context, args []string) error { return a.drop(ctx, args[0], ifExists) }),
	}
	cmd.Flags().BoolVar(&ifExists, "if-exists", false, "succeed if the table is not there")
	return cmd
}

func (a *app) drop(ctx context.Context, arg string, ifExists bool) error {
	name, err := tableName(arg)
	if err != nil {
		return err
	}
	var entry *catalog.Entry
	cat, err := a.openCatalog(ctx)
	if err == nil {
		entry, _ = cat.Load(ctx, name) // a table too damaged to load can still be dropped
		err = cat.Drop(ctx, name)
	}
	switch {
	case ifExists && isMissing(err):
		report(ctx, a, tableChange{arg, false}, "%s does not exist.", name)
	case err != nil:
		return err
	case entry == nil:
		report(ctx, a, tableChange{arg, true}, "Dropped %s. Its files are kept.", name)
	default:
		report(ctx, a, tableChange{arg, true}, "Dropped %s. Its files are kept; to have it back, register %s", name, entry.Location)
	}
	return nil
}

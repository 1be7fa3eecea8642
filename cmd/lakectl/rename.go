package main

import (
	"context"

	"github.com/spf13/cobra"
)

func (a *app) renameCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "rename OLD NEW",
		Short:             "Give a table another name",
		Long:              "Give a table another name, in any namespace that exists. Its files stay where they are.",
		Example:           "  lakectl rename sales.orders sales.orders_2025",
		Args:              arguments,
		ValidArgsFunction: a.completeTable,
		RunE:              a.run(a.rename),
	}
}

type renamed struct {
	Table   string `iceberg:"table"`
	OldName string `iceberg:"old_name"`
}

func (a *app) rename(ctx context.Context, args []string) error {
	from, err := tableName(args[0])
	if err != nil {
		return err
	}
	to, err := tableName(args[1])
	if err != nil {
		return err
	}
	cat, err := a.openCatalog(ctx)
	if err != nil {
		return err
	}
	if err := cat.Rename(ctx, from, to); err != nil {
		return err
	}
	report(ctx, a, renamed{to.String(), from.String()}, "Renamed %s to %s.", from, to)
	return nil
}

package main

import (
	"context"

	"github.com/spf13/cobra"
)

func (a *app) registerCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "register TABLE LOCATION",
		Short: "Add an existing table to the catalog, from its metadata file",
		Long: `Add an existing table to the catalog, from its metadata file.

Nothing is copied. Do not write to one table through two catalogs: each would
miss the other's commits.`,
		Example: "  lakectl register sales.orders /lake/orders/metadata/v7.metadata.json",
		Args:    arguments,
		RunE:    a.run(a.register),
	}
}

func (a *app) register(ctx context.Context, args []string) error {
	name, err := tableName(args[0])
	if err != nil {
		return err
	}
	cat, err := a.openCatalog(ctx)
	if err != nil {
		return err
	}
	entry, err := cat.Register(ctx, name, args[1])
	if err != nil {
		return err
	}
	report(ctx, a, tableChange{args[0], true}, "Registered %s from %s", name, entry.Location)
	return nil
}

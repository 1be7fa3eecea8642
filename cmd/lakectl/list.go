package main

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/output"
)

func (a *app) listCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "list [NAMESPACE]",
		Short: "List the tables",
		Example: `  lakectl list
  lakectl list sales -o json`,
		Args:              arguments,
		ValidArgsFunction: a.completeNamespace,
		RunE:              a.run(a.list),
	}
}

type listedTable struct {
	Table string `iceberg:"table"`
}

func (a *app) list(ctx context.Context, args []string) error {
	namespace := ""
	if len(args) > 0 {
		namespace = args[0]
	}
	names, err := a.tableNames(ctx, namespace)
	if err != nil {
		return err
	}
	if a.absentCatalog != "" {
		note("There is no catalog in %s yet.", a.absentCatalog)
	}
	listed := make([]listedTable, len(names))
	for i, name := range names {
		listed[i].Table = name
	}
	return output.Records(ctx, a.printer(nil), listed)
}

// tableNames returns the tables of a namespace, or for "" all but the ledgers.
func (a *app) tableNames(ctx context.Context, namespace string) ([]string, error) {
	cat, err := a.openCatalog(ctx)
	if err != nil {
		return nil, err
	}
	tables, err := cat.Tables(ctx, namespace)
	if namespace == "" {
		tables = slices.DeleteFunc(tables, catalog.Ident.IsLedger)
	}
	names := make([]string, len(tables))
	for i, name := range tables {
		names[i] = name.String()
	}
	return names, err
}

package main

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/output"
)

func (a *app) namespaceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "namespace",
		Short: "Create, drop and list namespaces",
		Example: `  lakectl namespace create sales
  lakectl namespace list`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return usagef("say create, drop or list") },
	}
	cmd.AddCommand(a.namespaceCreateCommand(), a.namespaceDropCommand(), a.namespaceListCommand())
	return cmd
}

type namespaceChange struct {
	Namespace string `iceberg:"namespace"`
	Changed   bool   `iceberg:"changed"`
}

func (a *app) namespaceCreateCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "create NAMESPACE",
		Short:             "Make a namespace, unless it exists",
		Example:           "  lakectl namespace create sales",
		Args:              arguments,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.run(func(ctx context.Context, args []string) error {
			cat, err := a.openCatalog(ctx)
			if err != nil {
				return err
			}
			switch err := cat.CreateNamespace(ctx, args[0]); {
			case errors.Is(err, catalog.ErrNamespaceExists):
				report(ctx, a, namespaceChange{args[0], false}, "The namespace %s exists already.", args[0])
			case err != nil:
				return err
			default:
				report(ctx, a, namespaceChange{args[0], true}, "Created the namespace %s.", args[0])
			}
			return nil
		}),
	}
}

func (a *app) namespaceDropCommand() *cobra.Command {
	var ifExists bool
	cmd := &cobra.Command{
		Use:               "drop NAMESPACE",
		Short:             "Remove a namespace that has no tables",
		Example:           "  lakectl namespace drop sales --if-exists",
		Args:              arguments,
		ValidArgsFunction: a.completeNamespace,
		RunE: a.run(func(ctx context.Context, args []string) error {
			cat, err := a.openCatalog(ctx)
			if err == nil {
				err = cat.DropNamespace(ctx, args[0])
			}
			switch {
			case ifExists && catalog.IsMissing(err):
				report(ctx, a, namespaceChange{args[0], false}, "The namespace %s does not exist.", args[0])
			case err != nil:
				return err
			default:
				report(ctx, a, namespaceChange{args[0], true}, "Dropped the namespace %s.", args[0])
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&ifExists, "if-exists", false, "succeed if the namespace is not there")
	return cmd
}

type listedNamespace struct {
	Namespace string `iceberg:"namespace"`
}

func (a *app) namespaceListCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "list",
		Short:             "List the namespaces",
		Example:           "  lakectl namespace list -o json",
		Args:              arguments,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.run(func(ctx context.Context, _ []string) error {
			names, err := a.namespaceNames(ctx)
			if err != nil {
				return err
			}
			listed := make([]listedNamespace, len(names))
			for i, name := range names {
				listed[i].Namespace = name
			}
			return output.Records(ctx, a.printer(nil), listed)
		}),
	}
}

func (a *app) namespaceNames(ctx context.Context) ([]string, error) {
	cat, err := a.openCatalog(ctx)
	if err != nil {
		return nil, err
	}
	names, err := cat.Namespaces(ctx)
	return slices.DeleteFunc(names, func(name string) bool { return name == catalog.LedgerNamespace }), err
}

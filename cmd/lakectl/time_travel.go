package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/lakekit/lakekit/table"
)

func (a *app) timeTravelCommand() *cobra.Command {
	var f scanFlags
	var at textFlag
	cmd := &cobra.Command{
		Use:   "time-travel TABLE",
		Short: "Print a table's rows as they were",
		Long: `Print a table's rows as they were, with the columns of that moment. Without --at,
list the points that can be reached. TABLE may be a metadata file.

WHEN is a snapshot ID, a branch or tag, a time (2026-07-25, '2026-07-25 10:00',
RFC 3339) or an age ('2h ago'). The other flags are those of scan.`,
		Example: `  lakectl time-travel sales.orders
  lakectl time-travel sales.orders --at '2h ago' --count
  lakectl time-travel sales.orders --at '2026-07-25 10:00' --timezone Europe/Oslo --where 'qty > 5'`,
		Args:              arguments,
		ValidArgsFunction: a.completeTableOrFile,
		RunE: a.run(func(ctx context.Context, args []string) error {
			switch {
			case at != "":
				return a.scan(ctx, args[0], f, table.At(string(at)))
			case f.options() != nil || f.count || f.explain || a.format.IsBinary():
				return usagef("say which moment to read with --at; with no flags, the command lists them")
			}
			return a.history(ctx, args)
		}),
	}
	cmd.Flags().Var(&at, "at", "read the table as of `WHEN`")
	f.register(cmd)
	return cmd
}

package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/wording"
)

func (a *app) resolveCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "resolve TOKEN",
		Short: "Settle a commit whose outcome was unknown",
		Long: `Settle a commit whose outcome was unknown.

A command that exits with 5 prints the TOKEN. Use the same catalog as it did. This
says whether the commit was made. If not, it now never will be, and the command can
be run again. Either answer exits with 0; if there is still none, the status is 5.`,
		Example:           "  lakectl resolve \"$token\" -o json",
		Args:              arguments,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              a.run(a.resolve),
	}
}

type resolved struct {
	Committed bool `iceberg:"committed"`
}

func (a *app) resolve(ctx context.Context, args []string) error {
	cat, err := a.openCatalog(ctx)
	if err != nil {
		return err
	}
	switch committed, err := cat.Resolve(ctx, args[0]); {
	case errors.Is(err, catalog.ErrUnknown):
		return err
	case err != nil: // it is no token
		return usageError{err}
	case committed:
		report(ctx, a, resolved{true}, "The commit was made. Do not run its command again.")
	default:
		report(ctx, a, resolved{false}, "The commit was not made, and now never will be. Its command can be run again.")
	}
	return nil
}

// resolveLine returns the command that settles a commit in this run's catalog.
func (a *app) resolveLine(token string) string {
	return program + " resolve " + token + a.catalogFlags()
}

// catalogFlags returns the flags that lead another command to this run's catalog.
func (a *app) catalogFlags() (flags string) {
	for _, flag := range [][2]string{{"catalog", a.flags.name}, {"warehouse", a.flags.warehouse}, {"uri", a.flags.uri}} {
		if flag[1] != "" {
			flags += " --" + flag[0] + " " + wording.ShellLine(wording.Redact(flag[1]))
		}
	}
	return flags
}

package main

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lakekit/lakekit/internal/output"
	"github.com/lakekit/lakekit/metadata"
)

// completionTimeout keeps a catalog that does not answer from freezing the shell.
const completionTimeout = 2 * time.Second

func completeFlag(cmd *cobra.Command, flag string, choices ...string) {
	// This fails only for a flag that does not exist, which the tests would show.
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
}

func (a *app) completeTable(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	return completeFirst(cmd, args, typed, func(ctx context.Context) ([]string, error) { return a.tableNames(ctx, "") })
}

func (a *app) completeTableThenFiles(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	return a.completeTable(cmd, args, typed)
}

// completeTableOrFile offers files, for a metadata location, where no table fits.
func (a *app) completeTableOrFile(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	names, directive := a.completeTable(cmd, args, typed)
	if len(args) == 0 && len(names) == 0 {
		directive = cobra.ShellCompDirectiveDefault
	}
	return names, directive
}

func (a *app) completeNamespace(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	return completeFirst(cmd, args, typed, a.namespaceNames)
}

// completeFirst offers names for a command's first argument.
func completeFirst(cmd *cobra.Command, args []string, typed string, list func(context.Context) ([]string, error)) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
	defer cancel()
	names, _ := list(ctx) // the command itself will say what is wrong
	return slices.DeleteFunc(names, func(name string) bool {
		// Shells expand some characters of what they are offered.
		return !strings.HasPrefix(name, typed) || output.Printable(name) != name || strings.ContainsAny(name, "$`")
	}), cobra.ShellCompDirectiveNoFileComp
}

// completeRefFlag offers the refs of the table that the command line has named.
func (a *app) completeRefFlag(cmd *cobra.Command, flag string, kind metadata.RefType) {
	// This fails only for a flag that does not exist, which the tests would show.
	_ = cmd.RegisterFlagCompletionFunc(flag, func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		return completeFirst(cmd, nil, typed, func(ctx context.Context) ([]string, error) { return a.refNames(ctx, args, kind) })
	})
}

// completeTableThenRef leaves out main, which cannot be dropped or published.
func (a *app) completeTableThenRef(kind metadata.RefType) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) == 0 {
			return a.completeTable(cmd, args, typed)
		}
		return completeFirst(cmd, args[1:], typed, func(ctx context.Context) ([]string, error) {
			names, err := a.refNames(ctx, args, kind)
			return slices.DeleteFunc(names, func(name string) bool { return name == metadata.Main }), err
		})
	}
}

func (a *app) refNames(ctx context.Context, args []string, kind metadata.RefType) (names []string, err error) {
	if len(args) == 0 {
		return nil, nil
	}
	t, err := a.openToRead(ctx, args[0])
	if err != nil {
		return nil, err
	}
	refs, err := t.Refs(ctx)
	for _, r := range refs {
		if kind == anyRef || r.Type == kind {
			names = append(names, r.Name)
		}
	}
	return names, err
}

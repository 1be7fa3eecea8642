package main

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lakekit/lakekit/internal/parallel"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/table"
)

type inspectFlags struct {
	at   textFlag
	scan scanFlags // of which only where and columns are offered
}

func inspectViews() []string {
	return []string{"snapshots", "files", "partitions", "manifests", "refs"}
}

func (a *app) inspectCommand() *cobra.Command {
	var f inspectFlags
	cmd := &cobra.Command{
		Use:   "inspect TABLE VIEW",
		Short: "List a table's snapshots, files, partitions, manifests or refs",
		Long: `List what a table is made of. VIEW is snapshots, files, partitions, manifests or refs
(its branches and tags). No data file is opened. TABLE may be a metadata file.

With --at, snapshots lists those that the point descends from, and refs those
that point to it. -o json, jsonl and csv give more columns.`,
		Example: `  lakectl inspect sales.orders partitions --where "ordered_at >= '2026-07-01'"
  lakectl inspect sales.orders files --at q2-close --select order_id
  lakectl inspect sales.orders snapshots -o json`,
		Args:        arguments,
		Annotations: map[string]string{printsRows: "yes"},
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			if len(args) == 0 {
				return a.completeTableOrFile(cmd, args, typed)
			}
			return completeFirst(cmd, args[1:], typed, func(context.Context) ([]string, error) { return inspectViews(), nil })
		},
		RunE: a.run(func(ctx context.Context, args []string) error { return a.inspect(ctx, args[0], args[1], f) }),
	}
	cmd.Flags().Var(&f.at, "at", "show the table as of `WHEN`")
	a.completeRefFlag(cmd, "at", anyRef)
	cmd.Flags().Var(&f.scan.where, "where", "keep the files in which rows may pass a SQL condition; may be repeated")
	cmd.Flags().Var(&f.scan.columns, "select", "show the statistics of only these columns of the files")
	return cmd
}

func (a *app) inspect(ctx context.Context, name, view string, f inspectFlags) error {
	switch {
	case !slices.Contains(inspectViews(), view):
		return usagef("there is no view %q; there are %s", view, strings.Join(inspectViews(), ", "))
	case f.scan.where != nil && view != "files" && view != "partitions":
		return usagef("--where is only for files and partitions")
	case f.scan.columns != nil && view != "files":
		return usagef("--select is only for files")
	case a.binaryToTerminal():
		return errNotText(a.format.Format)
	}
	t, err := a.openToRead(ctx, name)
	if err != nil {
		return err
	}
	p, scan := a.printer(t.zone), t.Scan(append(f.scan.options(), pointAt(f.at))...)
	at, err := scan.Snapshot(ctx) // a wrong flag fails here, before anything is printed
	if err != nil {
		return err
	}
	switch view {
	case "snapshots":
		snapshots, err := t.Snapshots(ctx, pointAt(f.at))
		if err != nil {
			return err
		}
		return printListing(ctx, p, parallel.Values(snapshots), snapshotRecordOf, func(s *metadata.Snapshot) snapshotLine { return snapshotLineOf(s, t.zone) })
	case "files":
		return printListing(ctx, p, scan.Files(ctx), fileRecordOf, fileLineOf)
	case "partitions":
		partitions, err := scan.Partitions(ctx)
		if err != nil {
			return err
		}
		return printListing(ctx, p, parallel.Values(partitions), partitionRecordOf, partitionLineOf)
	case "manifests":
		manifests, err := scan.Manifests(ctx)
		if err != nil {
			return err
		}
		return printListing(ctx, p, parallel.Values(manifests), manifestRecordOf, manifestLineOf)
	}
	return a.printRefs(ctx, t, func(r table.RefInfo) bool { return f.at == "" || at != nil && r.SnapshotID == at.ID })
}

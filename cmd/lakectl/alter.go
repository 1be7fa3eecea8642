package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/lakekit/lakekit/internal/wording"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

func (a *app) alterCommand() *cobra.Command {
	var dryRun, force bool
	cmd := &cobra.Command{
		Use:   "alter TABLE CHANGE...",
		Short: "Change a table's columns, partitioning, sort order or properties",
		Long: "Change a table without rewriting it. The changes are made in order, in one commit.\n\n" + changesHelp() + `
COL is a name, a dotted path, or a field ID as in '#7'. A change that is already
so succeeds and commits nothing.`,
		Example: `  lakectl alter sales.orders add-column note string rename-column qty units
  lakectl alter sales.orders upgrade 3 add-column currency string not null default EUR
  lakectl alter sales.orders widen-column '#4' long --dry-run
  lakectl alter sales.orders partition 'day(at), bucket(16, id)' sort 'city, at desc'`,
		Args:              arguments,
		ValidArgsFunction: a.completeTable,
		RunE:              a.run(func(ctx context.Context, args []string) error { return a.alter(ctx, args, dryRun, force) }),
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "show what would change, and commit nothing")
	cmd.Flags().BoolVar(&force, "force", false, "let set and unset change the records of writers, and widen-column make a date a timestamp")
	return cmd
}

type altered struct {
	Table    string   `iceberg:"table"`
	Changed  bool     `iceberg:"changed"`
	DryRun   bool     `iceberg:"dry_run"`
	SchemaID int64    `iceberg:"schema_id"`
	Changes  []string `iceberg:"changes,required"`
}

func (a *app) alter(ctx context.Context, args []string, dryRun, force bool) error {
	changes, err := parseChanges(args[1:])
	if err != nil {
		return err
	}
	for i := 0; force && i < len(changes); i++ {
		changes[i] = table.Forced(changes[i])
	}
	opening := "Altered"
	var opts []table.Option
	if dryRun {
		opening, opts = "Would alter", append(opts, table.DryRun())
	}
	t, err := a.openTable(ctx, args[0], opts)
	if err != nil {
		return err
	}
	done, err := t.Alter(ctx, changes...)
	if err != nil {
		return err
	}
	result := altered{t.Name(), done.Changed(), dryRun, int64(done.After.Schema().ID), describeChanges(done.Before, done.After)}
	if !done.Changed() {
		report(ctx, a, result, "Nothing to change: %s is already so.", t.Name())
		return nil
	}
	report(ctx, a, result, "%s %s:", opening, t.Name())
	for i := 0; a.forPeople() && i < len(result.Changes); i++ {
		_, _ = fmt.Fprintln(stdout{}, safeLine("  %s", result.Changes[i])) // report has told of a failure to print
	}
	return nil
}

// describeChanges says in a line each how two versions of a table differ.
func describeChanges(before, after *metadata.Table) []string {
	var lines []string
	for _, d := range schema.Diff(before.Schema(), after.Schema()) {
		lines = append(lines, fmt.Sprintf("column %s (#%d): %s", d.Column, d.ID, describeDifference(d)))
	}
	note := func(what string, changed bool, from, to string) {
		if changed {
			lines = append(lines, fmt.Sprintf("%s: %s -> %s", what, cmp.Or(from, "none"), cmp.Or(to, "none")))
		}
	}
	note("partition", before.Spec().ID() != after.Spec().ID(),
		partition.FormatSpec(before.Spec(), before.Schema()), partition.FormatSpec(after.Spec(), after.Schema()))
	note("sort", before.SortOrder().ID != after.SortOrder().ID,
		partition.FormatOrder(before.SortOrder(), before.Schema()), partition.FormatOrder(after.SortOrder(), after.Schema()))
	note("format version", before.FormatVersion != after.FormatVersion, strconv.Itoa(before.FormatVersion), strconv.Itoa(after.FormatVersion))
	for _, key := range slices.Sorted(maps.Keys(before.Properties)) {
		if _, kept := after.Properties[key]; !kept {
			lines = append(lines, "unset "+key)
		}
	}
	printable := wording.RedactProperties(after.Properties)
	for _, key := range slices.Sorted(maps.Keys(after.Properties)) {
		if old, had := before.Properties[key]; !had || old != after.Properties[key] {
			lines = append(lines, "set "+key+"="+printable[key])
		}
	}
	return lines
}

func describeDifference(d schema.Difference) string {
	switch d.Change {
	case "added":
		return "added as " + d.To
	case "dropped":
		return "dropped"
	case "renamed":
		return "renamed from " + d.From
	case "moved":
		return "moved from place " + d.From + " to " + d.To
	case "comment":
		return "comment " + strconv.Quote(d.To)
	case "default":
		return "default " + cmp.Or(d.To, "null")
	case "type":
		return d.From + " -> " + d.To
	}
	return cmp.Or(when(d.To == "true", "now "), "no longer ") + cmp.Or(when(d.Change == "key", "part of the key"), d.Change)
}

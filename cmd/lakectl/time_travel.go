package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/lakekit/lakekit/internal/parallel"
	"github.com/lakekit/lakekit/table"
)

func (a *app) timeTravelCommand() *cobra.Command {
	var f scanFlags
	var at textFlag
	cmd := &cobra.Command{
		Use:   "time-travel TABLE",
		Short: "Print a table's rows as they were",
		Long: `Print a table's rows as they were, with the columns of that moment. Without --at,
list the tags, the branches and the times that main moved. TABLE may be a
metadata file.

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
			return a.listPoints(ctx, args[0])
		}),
	}
	cmd.Flags().Var(&at, "at", "read the table as of `WHEN`")
	a.completeRefFlag(cmd, "at", anyRef)
	f.register(cmd)
	return cmd
}

// A pointRecord is somewhere to travel to. At is what --at takes.
type pointRecord struct {
	At         string    `iceberg:"at"`
	Type       string    `iceberg:"type"`
	SnapshotID string    `iceberg:"snapshot_id"`
	Time       time.Time `iceberg:"time"`
	Rows       *int64    `iceberg:"rows"`
	What       string    `iceberg:"what"`
}

type pointLine struct {
	At         string `iceberg:"at"`
	Type       string `iceberg:"type"`
	SnapshotID string `iceberg:"snapshot"`
	Rows       *int64 `iceberg:"rows"`
	What       string `iceberg:"what"`
}

func (a *app) listPoints(ctx context.Context, name string) error {
	t, err := a.openToRead(ctx, name)
	if err != nil {
		return err
	}
	refs, err := t.Refs(ctx)
	if err != nil {
		return err
	}
	moves, err := t.Timeline(ctx)
	if err != nil {
		return err
	}
	var points []pointRecord
	for _, r := range refs {
		points = append(points, pointRecord{r.Name, string(r.Type), idText(r.SnapshotID), r.Time, known(r.Rows), "as of " + t.moment(r.Time)})
	}
	for _, e := range moves {
		what := joinPresent(append([]string{e.What()}, pairs(e.Labels)...)...)
		points = append(points, pointRecord{t.moment(e.Time), "time", idText(e.SnapshotID), e.Time, known(e.TotalRows), what})
	}
	return printListing(ctx, a.printer(t.zone), parallel.Values(points), func(p pointRecord) pointRecord { return p },
		func(p pointRecord) pointLine { return pointLine{p.At, p.Type, p.SnapshotID, p.Rows, p.What} })
}

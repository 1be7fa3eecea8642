package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/lakekit/lakekit/internal/output"
	"github.com/lakekit/lakekit/internal/parallel"
	"github.com/lakekit/lakekit/internal/wording"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/table"
)

type changesFlags struct {
	rows               scanFlags
	from, to, consumer textFlag
	snapshot, ack      numberFlag
	list, drop         bool
}

func (a *app) changesCommand() *cobra.Command {
	var f changesFlags
	cmd := &cobra.Command{
		Use:   "changes TABLE",
		Short: "Print the rows that were inserted and deleted",
		Long: `Print the rows that were deleted between two points, and then those that were
inserted, told apart by the column _change. An update is one of each. Rows that came
and went, or were only rewritten, are left out. WHEN is as for time-travel.

A consumer is a named reader whose position the table keeps. It gets what it has not
acknowledged, at first every row, and gets it again until --ack moves it on. If its
position has expired or was rolled back, that is an error, never a gap.`,
		Example: `  lakectl changes sales.orders --from '2h ago' --where "city = 'Oslo'"
  lakectl changes sales.orders --snapshot 4218836125710432
  lakectl changes sales.orders --consumer billing -o jsonl > new.jsonl
  lakectl changes sales.orders --consumer billing --ack 4218836125710432
  lakectl changes sales.orders --consumers`,
		Args:              arguments,
		Annotations:       map[string]string{printsRows: "yes"},
		ValidArgsFunction: a.completeTableOrFile,
		RunE:              a.run(func(ctx context.Context, args []string) error { return a.changes(ctx, args[0], &f) }),
	}
	flags := cmd.Flags()
	flags.Var(&f.from, "from", "start from the rows as of `WHEN`")
	flags.Var(&f.to, "to", "end at the rows as of `WHEN` (default: the latest)")
	flags.Var(&f.snapshot, "snapshot", "print what the one commit `ID` changed")
	flags.Var(&f.consumer, "consumer", "start where the consumer `NAME` stands")
	flags.Var(&f.ack, "ack", "record that the consumer has dealt with the changes up to `SNAPSHOT`")
	flags.BoolVar(&f.drop, "drop", false, "forget the consumer's position")
	flags.BoolVar(&f.list, "consumers", false, "list the consumers, and how far behind each is")
	f.rows.registerRows(cmd)
	a.completeRefFlag(cmd, "from", anyRef)
	a.completeRefFlag(cmd, "to", anyRef)
	return cmd
}

func (f *changesFlags) check() error {
	starts := 0
	for _, given := range []bool{f.from != "", f.snapshot.given, f.consumer != "", f.list} {
		if given {
			starts++
		}
	}
	switch {
	case starts != 1:
		return usagef("give one of --from WHEN, --snapshot ID, --consumer NAME and --consumers")
	case f.snapshot.given && f.to != "":
		return usagef("--to goes with --from or --consumer")
	case f.ack.given && f.drop, (f.ack.given || f.drop) && f.consumer == "":
		return usagef("give either --ack or --drop, along with --consumer NAME")
	case !f.reads() && (f.to != "" || f.rows.count || f.rows.options() != nil):
		return usagef("--ack, --drop and --consumers print no rows, so they take no flags that choose rows")
	}
	return nil
}

func (f *changesFlags) reads() bool { return !f.list && !f.drop && !f.ack.given }

func (f *changesFlags) of(t *table.Table) *table.Changes {
	switch to, opts := pointAt(f.to), f.rows.options(); {
	case f.snapshot.given:
		return t.Changes(table.BeforeSnapshot(f.snapshot.value), table.AtSnapshot(f.snapshot.value), opts...)
	case f.consumer != "":
		return t.ChangesFor(string(f.consumer), append(opts, to)...)
	default:
		return t.Changes(table.At(string(f.from)), to, opts...)
	}
}

func (a *app) changes(ctx context.Context, name string, f *changesFlags) error {
	switch err := f.check(); {
	case err != nil:
		return err
	case a.format.IsBinary() && (f.rows.count || !f.reads()):
		return errOnlyRows(a.format.Format)
	case a.binaryToTerminal():
		return errNotText(a.format.Format)
	case f.list:
		return a.listConsumers(ctx, name)
	case !f.reads():
		return a.moveConsumer(ctx, name, f)
	}
	t, err := a.openToRead(ctx, name)
	if err != nil {
		return err
	}
	changes := f.of(t.Table)
	if f.rows.count {
		count, err := changes.Count(ctx)
		if err == nil {
			_, err = fmt.Fprintln(stdout{}, count)
		}
		return err
	}
	s, err := changes.Schema(ctx)
	if err == nil {
		err = output.Rows(ctx, a.printer(t.zone), s, changes.Batches(ctx))
	}
	if err != nil || f.consumer == "" || f.rows.limit.given {
		return err
	}
	return a.noteHowToAck(ctx, name, string(f.consumer), changes)
}

func (a *app) noteHowToAck(ctx context.Context, name, consumer string, changes *table.Changes) error {
	from, to, err := changes.Span(ctx)
	if err != nil || to == nil || from != nil && from.ID == to.ID {
		return err
	}
	if from == nil {
		note("Consumer %q is new, so these are all the table's rows.", consumer)
	}
	note("Once they are dealt with: %s changes %s --consumer %s --ack %d%s", program, wording.ShellLine(name), wording.ShellLine(consumer), to.ID, a.catalogFlags())
	return nil
}

type movedConsumer struct {
	Table      string  `iceberg:"table"`
	Consumer   string  `iceberg:"consumer"`
	SnapshotID *string `iceberg:"snapshot_id"`
}

func (a *app) moveConsumer(ctx context.Context, name string, f *changesFlags) error {
	t, err := a.openTable(ctx, name, nil)
	if err != nil {
		return err
	}
	moved := movedConsumer{name, string(f.consumer), idOrNull(f.ack.value)}
	if f.drop {
		if err = t.DropConsumer(ctx, moved.Consumer); err == nil {
			report(ctx, a, moved, "Dropped consumer %q of %s.", moved.Consumer, name)
		}
	} else if err = t.Ack(ctx, moved.Consumer, f.ack.value); err == nil {
		report(ctx, a, moved, "Consumer %q has acknowledged %s up to snapshot %d.", moved.Consumer, name, f.ack.value)
	}
	return err
}

type consumerRecord struct {
	Name       string  `iceberg:"consumer"`
	SnapshotID *string `iceberg:"snapshot_id"`
	LatestID   *string `iceberg:"latest_id"`
	Behind     *int64  `iceberg:"commits_behind"`
	Lost       *string `iceberg:"lost"`
}

type consumerLine struct {
	Name       string  `iceberg:"consumer"`
	SnapshotID *string `iceberg:"snapshot"`
	State      string  `iceberg:"state"`
}

func (a *app) listConsumers(ctx context.Context, name string) error {
	t, err := a.openToRead(ctx, name)
	if err != nil {
		return err
	}
	consumers, err := t.Consumers(ctx)
	if err != nil {
		return err
	}
	return printListing(ctx, a.printer(t.zone), parallel.Values(consumers), func(c table.Consumer) consumerRecord {
		r := consumerRecord{Name: c.Name, SnapshotID: idOrNull(c.SnapshotID), LatestID: idOrNull(t.meta.Refs[metadata.Main].SnapshotID)}
		if c.Lost != nil {
			r.Lost = new(c.Lost.Error())
		} else {
			r.Behind = new(int64(c.Behind))
		}
		return r
	}, func(c table.Consumer) consumerLine {
		line := consumerLine{c.Name, idOrNull(c.SnapshotID), "up to date"}
		if c.Lost != nil {
			line.State = "lost: expired or rolled back"
		} else if c.Behind > 0 {
			line.State = wording.Count(int64(c.Behind), "commit") + " behind"
		}
		return line
	})
}

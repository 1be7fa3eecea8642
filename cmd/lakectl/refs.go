package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/lakekit/lakekit/internal/parallel"
	"github.com/lakekit/lakekit/internal/wording"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/table"
)

// anyRef stands for branches and tags alike.
const anyRef metadata.RefType = ""

// A refKind is what tells the commands of branches from those of tags.
type refKind struct {
	metadata.RefType
	short, example string
	create         func(*table.Table, context.Context, table.Ref) (int64, error)
	drop           func(*table.Table, context.Context, string) error
}

func (a *app) branchCommand() *cobra.Command {
	return a.refCommand(refKind{
		metadata.Branch, "Create, drop and list branches, which take writes apart from main",
		"audit", (*table.Table).CreateBranch, (*table.Table).DropBranch,
	})
}

func (a *app) tagCommand() *cobra.Command {
	return a.refCommand(refKind{
		metadata.Tag, "Create, drop and list tags, which name a snapshot and keep it",
		"q2-close", (*table.Table).CreateTag, (*table.Table).DropTag,
	})
}

func (a *app) refCommand(k refKind) *cobra.Command {
	cmd := &cobra.Command{
		Use:     string(k.RefType),
		Short:   k.short,
		Example: fmt.Sprintf("  lakectl %[1]s create sales.orders %[2]s\n  lakectl time-travel sales.orders --at %[2]s --count", k.RefType, k.example),
		Args:    cobra.NoArgs,
		RunE:    func(*cobra.Command, []string) error { return usagef("say create, drop or list") },
	}
	cmd.AddCommand(a.refCreateCommand(k), a.refDropCommand(k), &cobra.Command{
		Use:               "list TABLE",
		Short:             fmt.Sprintf("List each %s of a table", k.RefType),
		Example:           fmt.Sprintf("  lakectl %s list sales.orders -o json", k.RefType),
		Args:              arguments,
		ValidArgsFunction: a.completeTableOrFile,
		RunE: a.run(func(ctx context.Context, args []string) error {
			t, err := a.openToRead(ctx, args[0])
			if err != nil {
				return err
			}
			return a.printRefs(ctx, t, func(r table.RefInfo) bool { return r.Type == k.RefType })
		}),
	})
	return cmd
}

type refChange struct {
	Table      string  `iceberg:"table"`
	Name       string  `iceberg:"name"`
	Type       string  `iceberg:"type"`
	SnapshotID *string `iceberg:"snapshot_id"`
}

func (a *app) refCreateCommand(k refKind) *cobra.Command {
	var at textFlag
	var replace bool
	var maxAge, maxSnapshotAge ageFlag
	var minSnapshots numberFlag
	cmd := &cobra.Command{
		Use:               "create TABLE NAME",
		Short:             fmt.Sprintf("Make a %s, unless it is at that snapshot already", k.RefType),
		Example:           fmt.Sprintf("  lakectl %s create sales.orders %s --at '2026-07-01' --max-age 365d", k.RefType, k.example),
		Args:              arguments,
		ValidArgsFunction: a.completeTable,
		RunE: a.run(func(ctx context.Context, args []string) error {
			if minSnapshots.given && (minSnapshots.value == 0 || minSnapshots.value > math.MaxInt32) {
				return usagef("--min-snapshots must be from 1 to %d", math.MaxInt32)
			}
			t, _, err := a.openToWrite(ctx, args[0], &writeFlags{})
			if err != nil {
				return err
			}
			id, err := k.create(t, ctx, table.Ref{
				Name: args[1], At: pointAt(at), Replace: replace,
				MaxAge: time.Duration(maxAge), MaxSnapshotAge: time.Duration(maxSnapshotAge), MinSnapshots: int(minSnapshots.value),
			})
			if err == nil {
				report(ctx, a, refChange{args[0], args[1], string(k.RefType), idOrNull(id)}, "The %s %s of %s is at snapshot %d.", k.RefType, args[1], args[0], id)
			}
			return err
		}),
	}
	cmd.Flags().Var(&at, "at", "point at the table as of `WHEN` (default: now)")
	a.completeRefFlag(cmd, "at", anyRef)
	cmd.Flags().BoolVar(&replace, "replace", false, "move it if it exists")
	cmd.Flags().Var(&maxAge, "max-age", "let expiry remove it once its snapshot is this old")
	if k.RefType == metadata.Branch {
		cmd.Flags().Var(&maxSnapshotAge, "max-snapshot-age", "let expiry remove its snapshots once they are this old")
		cmd.Flags().Var(&minSnapshots, "min-snapshots", "have expiry keep its newest N snapshots")
	}
	return cmd
}

func (a *app) refDropCommand(k refKind) *cobra.Command {
	var ifExists bool
	cmd := &cobra.Command{
		Use:               "drop TABLE NAME",
		Short:             fmt.Sprintf("Remove a %s; its snapshots stay until they expire", k.RefType),
		Example:           fmt.Sprintf("  lakectl %s drop sales.orders %s --if-exists", k.RefType, k.example),
		Args:              arguments,
		ValidArgsFunction: a.completeTableThenRef(k.RefType),
		RunE: a.run(func(ctx context.Context, args []string) error {
			t, err := a.openTable(ctx, args[0], nil)
			if err != nil {
				return err
			}
			entry, err := t.Entry(ctx)
			if err != nil {
				return err
			}
			result := refChange{Table: args[0], Name: args[1], Type: string(k.RefType)}
			switch err := k.drop(t, ctx, args[1]); {
			case ifExists && errors.Is(err, table.ErrNoRef):
				report(ctx, a, result, "%s has no %s %s.", args[0], k.RefType, args[1])
			case err != nil:
				return err
			default:
				was := entry.Metadata.Refs[args[1]].SnapshotID
				result.SnapshotID = idOrNull(was)
				report(ctx, a, result, "Dropped the %s %s of %s, which was at snapshot %d.", k.RefType, args[1], args[0], was)
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&ifExists, "if-exists", false, "succeed if it is not there")
	return cmd
}

type refRecord struct {
	Name             string    `iceberg:"name"`
	Type             string    `iceberg:"type"`
	SnapshotID       string    `iceberg:"snapshot_id"`
	Time             time.Time `iceberg:"time"`
	Rows             *int64    `iceberg:"rows"`
	MaxAgeMs         *int64    `iceberg:"max_age_ms"`
	MaxSnapshotAgeMs *int64    `iceberg:"max_snapshot_age_ms"`
	MinSnapshots     *int64    `iceberg:"min_snapshots"`
}

type refLine struct {
	Name       string `iceberg:"name"`
	Type       string `iceberg:"type"`
	SnapshotID string `iceberg:"snapshot"`
	Time       string `iceberg:"time"`
	Rows       *int64 `iceberg:"rows"`
	Retention  string `iceberg:"retention"`
}

func (a *app) printRefs(ctx context.Context, t readable, keep func(table.RefInfo) bool) error {
	refs, err := t.Refs(ctx)
	if err != nil {
		return err
	}
	refs = slices.DeleteFunc(refs, func(r table.RefInfo) bool { return !keep(r) })
	ifSet := func(n int64) *int64 {
		if n == 0 {
			return nil
		}
		return &n
	}
	return printListing(ctx, a.printer(t.zone), parallel.Values(refs), func(r table.RefInfo) refRecord {
		return refRecord{
			r.Name, string(r.Type), idText(r.SnapshotID), r.Time, known(r.Rows),
			ifSet(r.MaxRefAgeMs), ifSet(r.MaxSnapshotAgeMs), ifSet(int64(r.MinSnapshotsToKeep)),
		}
	}, func(r table.RefInfo) refLine {
		return refLine{r.Name, string(r.Type), idText(r.SnapshotID), t.moment(r.Time), known(r.Rows), joinPresent(
			when(r.MaxRefAgeMs > 0, "max age "+ageText(r.MaxRefAgeMs)),
			when(r.MaxSnapshotAgeMs > 0, "max snapshot age "+ageText(r.MaxSnapshotAgeMs)),
			when(r.MinSnapshotsToKeep > 0, "at least "+wording.Count(int64(r.MinSnapshotsToKeep), "snapshot")),
		)}
	})
}

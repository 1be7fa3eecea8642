package main

import (
	"context"
	"math"
	"path"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/lakekit/lakekit/internal/output"
	"github.com/lakekit/lakekit/internal/wording"
	"github.com/lakekit/lakekit/table"
)

type historyFlags struct {
	since, until, writer, branch textFlag
	labels                       pairsFlag
	limit                        numberFlag
}

func (a *app) historyCommand() *cobra.Command {
	var f historyFlags
	cmd := &cobra.Command{
		Use:   "history TABLE",
		Short: "Say what each commit did and who wrote it, newest first",
		Long: `Say what each commit did and who wrote it, newest first, on every branch.
Rollbacks and publishes are listed too, and the files that a load read; -o json
has their paths. TABLE may be a metadata file.

WHEN is a time (2026-07-25, '2026-07-25 10:00', RFC 3339), an age ('2h ago'), or a
snapshot ID, branch or tag, which stands for the time of its snapshot.`,
		Example: `  lakectl history sales.orders --since '2d ago' --writer nightly
  lakectl history sales.orders --label run=2026-07-25 -o json
  lakectl history sales.orders --branch audit --limit 5`,
		Args:              arguments,
		ValidArgsFunction: a.completeTableOrFile,
		RunE:              a.run(func(ctx context.Context, args []string) error { return a.history(ctx, args[0], f) }),
	}
	cmd.Flags().Var(&f.since, "since", "leave out what happened before `WHEN`")
	cmd.Flags().Var(&f.until, "until", "leave out what happened after `WHEN`")
	cmd.Flags().Var(&f.writer, "writer", "keep the commits of a writer, an engine or an application ID with this `NAME`")
	cmd.Flags().Var(&f.labels, "label", "keep the commits that have a label; may be repeated")
	cmd.Flags().Var(&f.branch, "branch", "keep the commits that the branch or tag `NAME` descends from")
	cmd.Flags().Var(&f.limit, "limit", "print only the newest N")
	for _, flag := range []string{"since", "until", "branch"} {
		a.completeRefFlag(cmd, flag, anyRef)
	}
	return cmd
}

func (f *historyFlags) options(ctx context.Context, t readable) (opts []table.HistoryOption, err error) {
	for _, end := range []struct {
		when   textFlag
		option func(time.Time) table.HistoryOption
	}{{f.since, table.Since}, {f.until, table.Until}} {
		if end.when != "" {
			at, err := t.timeOf(ctx, string(end.when))
			if err != nil {
				return nil, err
			}
			opts = append(opts, end.option(at))
		}
	}
	if f.writer != "" {
		opts = append(opts, table.ByWriter(string(f.writer)))
	}
	for key, value := range f.labels {
		opts = append(opts, table.Labelled(key, value))
	}
	if f.limit.given {
		opts = append(opts, table.Newest(int(min(f.limit.value, math.MaxInt32))))
	}
	return append(opts, table.OfBranch(string(f.branch))), nil
}

// timeOf reads WHEN as a time, which may lie outside the table's history.
func (t readable) timeOf(ctx context.Context, when string) (time.Time, error) {
	if _, isRef := t.meta.Refs[when]; !isRef {
		if at, err := table.ParseTime(when, t.zone); err == nil {
			return at, nil
		}
	}
	snap, err := t.Scan(table.At(when)).Snapshot(ctx)
	if snap == nil {
		return time.Time{}, err
	}
	return snap.Time(), nil
}

func (a *app) history(ctx context.Context, name string, f historyFlags) error {
	t, err := a.openToRead(ctx, name)
	if err != nil {
		return err
	}
	opts, err := f.options(ctx, t)
	if err != nil {
		return err
	}
	events, err := t.History(ctx, opts...)
	if err != nil {
		return err
	}
	if !a.forPeople() {
		return output.Records(ctx, a.printer(t.zone), historyRecords(events))
	}
	return output.Records(ctx, a.printer(t.zone), historyLines(events, t.zone, f.branch == ""))
}

type historyRecord struct {
	SnapshotID   string            `iceberg:"snapshot_id"`
	ParentID     *string           `iceberg:"parent_id"`
	FromID       *string           `iceberg:"from_id"`
	Time         time.Time         `iceberg:"time"`
	Operation    string            `iceberg:"operation"`
	Edit         *string           `iceberg:"edit"`
	RevertedID   *string           `iceberg:"reverted_id"`
	What         string            `iceberg:"what"`
	AddedRows    int64             `iceberg:"added_rows"`
	UpdatedRows  int64             `iceberg:"updated_rows"`
	DeletedRows  int64             `iceberg:"deleted_rows"`
	TotalRows    *int64            `iceberg:"total_rows"`
	AddedFiles   int64             `iceberg:"added_files"`
	DeletedFiles int64             `iceberg:"deleted_files"`
	Batches      map[string]int64  `iceberg:"batches"`
	Engine       string            `iceberg:"engine"`
	AppID        string            `iceberg:"app_id"`
	OnMain       bool              `iceberg:"on_main"`
	Refs         []string          `iceberg:"refs"`
	Labels       map[string]string `iceberg:"labels"`
	Sources      []string          `iceberg:"sources"`
	SourceCount  int64             `iceberg:"source_count"`
}

func historyRecords(events []table.Event) []historyRecord {
	records := make([]historyRecord, len(events))
	for i, e := range events {
		records[i] = historyRecord{
			SnapshotID: idText(e.SnapshotID), ParentID: idOrNull(e.ParentID), FromID: idOrNull(e.FromID),
			Time: e.Time, Operation: e.Operation, RevertedID: idOrNull(e.RevertedID), What: e.What(),
			AddedRows: e.AddedRows, UpdatedRows: e.UpdatedRows, DeletedRows: e.DeletedRows, TotalRows: known(e.TotalRows),
			AddedFiles: e.AddedFiles, DeletedFiles: e.DeletedFiles,
			Batches: map[string]int64{}, Engine: e.Engine, AppID: e.AppID,
			OnMain: e.OnMain, Refs: append([]string{}, e.Refs...), Labels: e.Labels,
			Sources: append([]string{}, e.Sources.Locations...), SourceCount: int64(e.Sources.Count),
		}
		if e.Edit != "" {
			records[i].Edit = &e.Edit
		}
		for _, b := range e.Batches {
			records[i].Batches[b.Writer] = b.Batch
		}
	}
	return records
}

type historyLine struct {
	Time       string `iceberg:"time"`
	SnapshotID string `iceberg:"snapshot"`
	What       string `iceberg:"what"`
	Who        string `iceberg:"who"`
	Total      *int64 `iceberg:"rows"`
	Notes      string `iceberg:"notes"`
}

func historyLines(events []table.Event, zone *time.Location, markOffMain bool) []historyLine {
	lines := make([]historyLine, len(events))
	for i, e := range events {
		notes := slices.Concat([]string{when(markOffMain && !e.OnMain, "not on main")}, e.Refs, pairs(e.Labels), []string{sourcesNote(e.Sources)})
		lines[i] = historyLine{e.Time.In(zone).Format(wording.MomentLayout), idText(e.SnapshotID), e.What(), e.Who(), known(e.TotalRows), joinPresent(notes...)}
	}
	return lines
}

// sourcesNote names the first file of a load. JSON output has the others.
func sourcesNote(s table.Sources) string {
	if len(s.Locations) == 0 {
		return ""
	}
	return "from " + path.Base(s.Locations[0]) + when(s.Count > 1, " and "+wording.Count(int64(s.Count-1), "other file"))
}

// listCommits follows a report's sentence with the commits that it spoke of. As in
// [report], a failure to print is none of the command.
func (a *app) listCommits(ctx context.Context, events []table.Event, zone *time.Location) {
	if a.forPeople() && len(events) > 0 {
		_ = output.Records(context.WithoutCancel(ctx), a.printer(zone), historyLines(events, zone, false))
	}
}

func commitIDs(events []table.Event) []string {
	ids := make([]string, len(events))
	for i, e := range events {
		ids[i] = idText(e.SnapshotID)
	}
	return ids
}

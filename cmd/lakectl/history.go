package main

import (
	"context"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/lakekit/lakekit/internal/output"
	"github.com/lakekit/lakekit/table"
)

func (a *app) historyCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "history TABLE",
		Short: "List a table's snapshots, newest first",
		Example: `  lakectl history sales.orders
  lakectl history sales.orders -o json`,
		Args:              arguments,
		ValidArgsFunction: a.completeTableOrFile,
		RunE:              a.run(a.history),
	}
}

func (a *app) history(ctx context.Context, args []string) error {
	t, err := a.openToRead(ctx, args[0])
	if err != nil {
		return err
	}
	events, err := t.History(ctx)
	if err != nil {
		return err
	}
	if a.forPeople() {
		return output.Records(ctx, a.printer(t.zone), historyLines(events, t.zone))
	}
	return output.Records(ctx, a.printer(t.zone), historyRecords(events))
}

type historyRecord struct {
	SnapshotID   string            `iceberg:"snapshot_id"`
	ParentID     *string           `iceberg:"parent_id"`
	Time         time.Time         `iceberg:"time"`
	Operation    string            `iceberg:"operation"`
	AddedRows    int64             `iceberg:"added_rows"`
	DeletedRows  int64             `iceberg:"deleted_rows"`
	TotalRows    *int64            `iceberg:"total_rows"`
	AddedFiles   int64             `iceberg:"added_files"`
	DeletedFiles int64             `iceberg:"deleted_files"`
	OnMain       bool              `iceberg:"on_main"`
	Refs         []string          `iceberg:"refs"`
	Labels       map[string]string `iceberg:"labels"`
}

func historyRecords(events []table.Event) []historyRecord {
	records := make([]historyRecord, len(events))
	for i, e := range events {
		records[i] = historyRecord{
			SnapshotID: strconv.FormatInt(e.SnapshotID, 10), Time: e.Time, Operation: e.Operation,
			AddedRows: e.AddedRows, DeletedRows: e.DeletedRows, TotalRows: known(e.TotalRows),
			AddedFiles: e.AddedFiles, DeletedFiles: e.DeletedFiles,
			OnMain: e.OnMain, Refs: append([]string{}, e.Refs...), Labels: e.Labels,
		}
		if e.ParentID != 0 {
			records[i].ParentID = snapshotText(&e.ParentID)
		}
	}
	return records
}

type historyLine struct {
	Time       string `iceberg:"time"`
	SnapshotID string `iceberg:"snapshot"`
	Operation  string `iceberg:"operation"`
	Added      int64  `iceberg:"added"`
	Deleted    int64  `iceberg:"deleted"`
	Total      *int64 `iceberg:"rows"`
	Notes      string `iceberg:"notes"`
}

func historyLines(events []table.Event, zone *time.Location) []historyLine {
	lines := make([]historyLine, len(events))
	for i, e := range events {
		notes := append([]string{when(!e.OnMain, "not on main")}, e.Refs...)
		lines[i] = historyLine{
			e.Time.In(zone).Format(momentLayout), strconv.FormatInt(e.SnapshotID, 10), e.Operation,
			e.AddedRows, e.DeletedRows, known(e.TotalRows), joinPresent(append(notes, pairs(e.Labels)...)...),
		}
	}
	return lines
}

// known returns nil for the -1 that stands for a count that nobody recorded.
func known(count int64) *int64 {
	if count < 0 {
		return nil
	}
	return &count
}

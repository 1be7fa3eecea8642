package main

import (
	"context"
	"fmt"

	"github.com/lakekit/lakekit/internal/output"
	"github.com/lakekit/lakekit/table"
)

// explained is what --explain reports. Each total counts what reached its step,
// and includes what that step skipped.
type explained struct {
	SnapshotID              *string `iceberg:"snapshot_id"`
	Manifests               int     `iceberg:"manifests"`
	ManifestsSkipped        int     `iceberg:"manifests_skipped"`
	Files                   int     `iceberg:"files"`
	FilesSkippedByManifest  int     `iceberg:"files_skipped_by_manifest"`
	FilesSkippedByPartition int     `iceberg:"files_skipped_by_partition"`
	FilesSkippedByMetrics   int     `iceberg:"files_skipped_by_metrics"`
	DeleteFiles             int     `iceberg:"delete_files"`
	RowGroups               int64   `iceberg:"row_groups"`
	RowGroupsSkipped        int64   `iceberg:"row_groups_skipped"`
	Pages                   int64   `iceberg:"pages"`
	PagesSkipped            int64   `iceberg:"pages_skipped"`
	RowsRead                int64   `iceberg:"rows_read"`
	RowsMatched             int64   `iceberg:"rows_matched"`
	RowsDeleted             int64   `iceberg:"rows_deleted"`
	BytesRead               int64   `iceberg:"bytes_read"`
}

func (a *app) explain(ctx context.Context, scan *table.Scan) error {
	snap, err := scan.Snapshot(ctx)
	if err != nil {
		return err
	}
	e, err := scan.Explain(ctx)
	if a.progress.end(); err != nil {
		return err
	}
	result := explained{
		Manifests: e.Manifests, ManifestsSkipped: e.ManifestsSkipped,
		Files: e.Files, FilesSkippedByManifest: e.FilesSkippedByManifest,
		FilesSkippedByPartition: e.FilesSkippedByPartition, FilesSkippedByMetrics: e.FilesSkippedByMetrics,
		RowGroups: e.RowGroups, RowGroupsSkipped: e.RowGroupsSkipped, Pages: e.Pages, PagesSkipped: e.PagesSkipped,
		RowsRead: e.RowsRead, RowsMatched: e.RowsMatched, RowsDeleted: e.RowsDeleted, DeleteFiles: e.DeleteFiles, BytesRead: e.BytesRead,
	}
	if snap != nil {
		result.SnapshotID = snapshotText(&snap.ID)
	}
	if !a.forPeople() {
		return output.Record(ctx, a.printer(nil), result)
	}
	return result.print(ctx, a.printer(nil))
}

func (e explained) print(ctx context.Context, p output.Printer) error {
	type step struct {
		Name    string `iceberg:"step"`
		Total   int64  `iceberg:"total"`
		Skipped int64  `iceberg:"skipped"`
		Left    int64  `iceberg:"left"`
	}
	var steps []step
	add := func(name string, total, skipped int64) (left int64) {
		steps = append(steps, step{name, total, skipped, total - skipped})
		return total - skipped
	}
	add("manifests", int64(e.Manifests), int64(e.ManifestsSkipped))
	files := add("files, by manifest", int64(e.Files), int64(e.FilesSkippedByManifest))
	files = add("files, by partition", files, int64(e.FilesSkippedByPartition))
	add("files, by column bounds", files, int64(e.FilesSkippedByMetrics))
	add("row groups", e.RowGroups, e.RowGroupsSkipped)
	add("pages", e.Pages, e.PagesSkipped)
	live := e.RowsRead
	if e.DeleteFiles > 0 {
		live = add("rows, by "+counted(int64(e.DeleteFiles), "delete file"), e.RowsRead, e.RowsDeleted)
	}
	add("rows", live, live-e.RowsMatched)
	if err := output.Records(ctx, p, steps); err != nil {
		return err
	}
	_, err := fmt.Fprintf(p.Out, "\nRead %s of data %sfiles to find %s.\n", byteSize(e.BytesRead), when(e.DeleteFiles > 0, "and delete "), counted(e.RowsMatched, "row"))
	return err
}

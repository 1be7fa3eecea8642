package main

import (
	"context"
	"fmt"

	"github.com/lakekit/lakekit/internal/output"
	"github.com/lakekit/lakekit/internal/wording"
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
		result.SnapshotID = new(idText(snap.ID))
	}
	if !a.forPeople() {
		return output.Record(ctx, a.printer(nil), result)
	}
	p := a.printer(nil)
	if err := output.Records(ctx, p, e.Steps()); err != nil {
		return err
	}
	_, err = fmt.Fprintf(p.Out, "\nRead %s of data %sfiles to find %s.\n", wording.Bytes(e.BytesRead), when(e.DeleteFiles > 0, "and delete "), wording.Count(e.RowsMatched, "row"))
	return err
}

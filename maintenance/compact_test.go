package maintenance_test

import (
	"fmt"
	"slices"
	"strconv"
	"testing"

	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/maintenance"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/snapshot"
	"github.com/lakekit/lakekit/table"
)

// compactFully compacts, and checks that the rows stay, that the plan was kept, and
// that nothing is left to do.
func compactFully(tb tabletest.Table, o maintenance.CompactOptions) maintenance.CompactionReport {
	t := tb.T
	t.Helper()
	before := tb.Rows()
	plan := tabletest.Must(maintenance.PlanCompaction(t.Context(), tb.Table, o))(t)
	report := tabletest.Must(plan.Run(t.Context()))(t)
	tb.Expect(table.AllRows(), before...)
	if report.RemovedFiles < plan.Files || report.RemovedDeleteFiles != plan.DeleteFiles {
		t.Errorf("planned %d files and %d delete files, but got %+v", plan.Files, plan.DeleteFiles, report)
	}
	if again := tabletest.Must(maintenance.PlanCompaction(t.Context(), tb.Table, o))(t); !o.Force && !again.Empty() {
		t.Errorf("a second run would rewrite %d files and drop %d delete files", again.Files, again.DeleteFiles)
	}
	return report
}

func compactedHead(tb tabletest.Table) (*metadata.Snapshot, []snapshot.Task) {
	t := tb.T
	t.Helper()
	entry := tabletest.Must(tb.Entry(t.Context()))(t)
	head := tabletest.Must(entry.Metadata.Head(metadata.Main))(t)
	return head, tabletest.Must(snapshot.PlanScan(t.Context(), entry.Files, entry.Metadata, head, nil))(t).Tasks
}

func wantCompactedFiles(tb tabletest.Table, data, deletes int) {
	tb.T.Helper()
	head, tasks := compactedHead(tb)
	if got := head.Summary["total-delete-files"]; len(tasks) != data || got != strconv.Itoa(deletes) {
		tb.T.Errorf("got %d data files and %s delete files, want %d and %d", len(tasks), got, data, deletes)
	}
}

func TestCompactionPacksEachPartitionInOneCommit(t *testing.T) {
	tb := tabletest.NewLake(t).Create("a.t", "id long, n int", table.PartitionBy("n"))
	if report := compactFully(tb, maintenance.CompactOptions{}); report.Commits != 0 {
		t.Errorf("an empty table gave %+v", report)
	}
	for i := range 3 {
		tb.Add(fmt.Sprint(i, "|NULL"), fmt.Sprint(i, "|0"), fmt.Sprint(i, "|5"))
	}
	start, _ := compactedHead(tb)
	report := compactFully(tb, maintenance.CompactOptions{})
	if report.Commits != 1 || report.Groups != 3 || report.RemovedFiles != 9 || report.AddedFiles != 3 || report.Rows != 9 {
		t.Errorf("got %+v", report)
	}
	head, tasks := compactedHead(tb)
	if head.Operation() != "replace" || head.ID != report.SnapshotID || slices.ContainsFunc(tasks, func(task snapshot.Task) bool {
		return task.SequenceNumber != start.SequenceNumber
	}) {
		t.Errorf("got snapshot %+v with files %+v", head, tasks)
	}
	tb.Expect(table.Where("n is null"), "0|NULL", "1|NULL", "2|NULL")
	tb.Expect(table.Where("n = 0"), "0|0", "1|0", "2|0")
	tb.Expect(table.Where("n = 5"), "0|5", "1|5", "2|5")
	wantCompactedFiles(tb, 3, 0)
}

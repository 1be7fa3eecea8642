package maintenance_test

import (
	"testing"
	"time"

	"github.com/lakekit/lakekit/internal/deletetest"
	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/maintenance"
	"github.com/lakekit/lakekit/snapshot"
	"github.com/lakekit/lakekit/table"
)

func compactionScope(task snapshot.Task) deletetest.Scope {
	return deletetest.Scope{SpecID: task.SpecID, Partition: task.Partition}
}

// compactionDeleteKeys commits an equality delete of the rows' first column.
func compactionDeleteKeys(tb tabletest.Table, in deletetest.Scope, rows ...string) {
	t := tb.T
	t.Helper()
	entry := tabletest.Must(tb.Entry(t.Context()))(t)
	s := entry.Metadata.Schema()
	for b, err := range tabletest.TextRows(rows...)(t.Context(), s, time.UTC) {
		file := tabletest.Must(deletetest.Equality(t.Context(), entry, in, s, tabletest.Must(b, err)(t), s.Field(0).ID))(t)
		if err := deletetest.Commit(t.Context(), tb.Catalog(), entry, file); err != nil {
			t.Error(err)
		}
	}
}

// compactionDeleteFirstRows commits one position delete file for some data files.
func compactionDeleteFirstRows(tb tabletest.Table, paths ...string) {
	t := tb.T
	t.Helper()
	entry, first := tabletest.Must(tb.Entry(t.Context()))(t), map[string][]int64{}
	for _, path := range paths {
		first[path] = []int64{0}
	}
	file := tabletest.Must(deletetest.Positions(t.Context(), entry, deletetest.Scope{}, first))(t)
	if err := deletetest.Commit(t.Context(), tb.Catalog(), entry, file); err != nil {
		t.Error(err)
	}
}

func TestCompactionAppliesEveryKindOfDelete(t *testing.T) {
	for _, groupBytes := range []int64{0, 1} {
		tb := tabletest.NewLake(t).Create("a.t", "id long")
		tb.Add("1", "2", "3")
		tb.Add("4", "5", "6")
		tb.Add("7", "8")
		compactionDeleteKeys(tb, deletetest.Scope{}, "2", "8")
		tabletest.Must(tb.Delete(t.Context(), table.Where("id = 6")))(t)
		_, tasks := compactedHead(tb)
		// Its bounds cover any name, and it is as old as the first outputs.
		compactionDeleteFirstRows(tb, "/", "~", tasks[0].Path, tasks[2].Path)
		report := compactFully(tb, maintenance.CompactOptions{GroupBytes: groupBytes})
		tb.Expect(table.AllRows(), "3", "5", "4")
		if head, _ := compactedHead(tb); report.RemovedDeleteFiles != 3 || head.Summary["total-delete-files"] != "0" {
			t.Errorf("got %+v and %v", report, head.Summary)
		}
	}
}

func TestCompactionDropsDanglingDeletesAlone(t *testing.T) {
	tb := tabletest.NewLake(t).Create("a.t", "id long")
	tb.Add("1", "2")
	compactionDeleteKeys(tb, deletetest.Scope{}, "9")
	compactionDeleteFirstRows(tb, "/gone.parquet")
	compactionDeleteFirstRows(tb, "/gone/a.parquet", "/gone/b.parquet")
	if report := compactFully(tb, maintenance.CompactOptions{}); report.RemovedFiles != 0 || report.RemovedDeleteFiles != 3 {
		t.Errorf("got %+v", report)
	}
	if head, _ := compactedHead(tb); head.Operation() != "replace" {
		t.Errorf("got a snapshot of %q", head.Operation())
	}
	wantCompactedFiles(tb, 1, 0)
}

func TestADeleteStaysForTheFilesThatAConditionLeavesOut(t *testing.T) {
	tb := tabletest.NewLake(t).Create("a.t", "id long")
	tb.Add("1", "2")
	tb.Add("8", "9")
	tb.Add("20", "21")
	compactionDeleteKeys(tb, deletetest.Scope{}, "1", "9")
	compactFully(tb, maintenance.CompactOptions{Where: table.Where("id < 5")})
	wantCompactedFiles(tb, 3, 1)

	// No data file has a 1 now, but the delete file does.
	if report := compactFully(tb, maintenance.CompactOptions{Where: table.Where("id = 1"), Force: true}); report.RemovedFiles != 1 {
		t.Errorf("got %+v", report)
	}
	wantCompactedFiles(tb, 3, 0)
	if report := compactFully(tb, maintenance.CompactOptions{Where: table.Where("id = 20"), Force: true}); report.RemovedFiles != 1 || report.Rows != 2 {
		t.Errorf("got %+v", report)
	}
}

func TestFewDeletesCanBeLeftAlone(t *testing.T) {
	tb := tabletest.NewLake(t).Create("a.t", "id long, n int", table.PartitionBy("n"))
	tb.Add("1|1", "2|1", "3|1", "4|1", "5|2", "6|2")
	tabletest.Must(tb.Delete(t.Context(), table.Where("id in (1, 5)")))(t)
	compactFully(tb, maintenance.CompactOptions{DeletedShare: 0.4})
	wantCompactedFiles(tb, 2, 1)
	if e := tabletest.Must(tb.History(t.Context(), table.Newest(1)))(t)[0]; e.TotalRows != 4 {
		t.Errorf("history counts %d rows", e.TotalRows)
	}
}

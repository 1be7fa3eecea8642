package maintenance_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/maintenance"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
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

func TestCompactionKeepsToItsConditionAndBranch(t *testing.T) {
	tb := tabletest.NewLake(t).Create("a.t", "id long, n int", table.PartitionBy("n"))
	tb.Add("1|1", "2|2")
	tb.Add("3|1", "4|2")
	tabletest.Must(tb.CreateBranch(t.Context(), table.Ref{Name: "dev"}))(t)
	if report := compactFully(tb, maintenance.CompactOptions{Branch: "dev"}); report.RemovedFiles != 4 {
		t.Errorf("on the branch: %+v", report)
	}
	wantCompactedFiles(tb, 4, 0)
	tb.Expect(table.At("dev"), "1|1", "2|2", "3|1", "4|2")
	compactFully(tb, maintenance.CompactOptions{Where: table.Where("n = 2")})
	wantCompactedFiles(tb, 3, 0)
}

func TestCompactionRefusesBadOptions(t *testing.T) {
	tb := tabletest.NewLake(t).Create("a.t", "id long")
	tb.Add("1")
	tabletest.Must(tb.CreateTag(t.Context(), table.Ref{Name: "v1"}))(t)
	for want, o := range map[string]maintenance.CompactOptions{
		"no sort order": {Sort: true}, "not by both": {Sort: true, ZOrder: []string{"id"}}, "nope": {Where: table.Where("nope = 1")},
		"is a tag": {Branch: "v1"}, `"dev"`: {Branch: "dev"}, "from 0 to 1": {DeletedShare: 2}, "negative": {MinFiles: -1},
	} {
		_, err := maintenance.PlanCompaction(t.Context(), tb.Table, o)
		tabletest.WantError(t, err, "a.t", want)
	}
}

func TestCompactionFollowsFieldIDs(t *testing.T) {
	tb := tabletest.NewLake(t).Create("a.t", "a int, b int")
	tb.Add("1|2")
	for _, change := range []table.Alteration{
		table.RenameColumn("a", "x"), table.RenameColumn("b", "a"), table.RenameColumn("x", "b"), table.DropColumn("b"), table.AddColumn("b", schema.Long),
	} {
		tabletest.Must(tb.Alter(t.Context(), change))(t)
	}
	tb.Add("3|4")
	compactFully(tb, maintenance.CompactOptions{})
	wantCompactedFiles(tb, 1, 0)
	tb.Expect(table.Select("a", "b"), "2|NULL", "3|4")
}

func TestCompactionMovesFilesToTheCurrentSpec(t *testing.T) {
	tb := tabletest.NewLake(t).Create("a.t", "id long, n int")
	tb.Add("1|1", "2|2")
	tabletest.Must(tb.Alter(t.Context(), table.SetPartitioning("n")))(t)
	tb.Add("3|1")
	compactFully(tb, maintenance.CompactOptions{})
	wantCompactedFiles(tb, 2, 0)
	if _, tasks := compactedHead(tb); tasks[0].SpecID != 1 || tasks[1].SpecID != 1 {
		t.Errorf("got %+v", tasks)
	}
}

func TestCompactionKeepsLineage(t *testing.T) {
	tb := tabletest.NewLake(t).Create("a.t", "id long, v int", table.FormatVersion(3))
	tb.Add("1|0", "2|0", "3|0")
	tb.Add("4|0")
	tabletest.Must(tb.Update(t.Context(), table.Set{"v": 1}, table.Where("id = 2")))(t)
	compactFully(tb, maintenance.CompactOptions{})
	wantCompactedFiles(tb, 1, 0)
	tb.Expect(table.Select("id", "_row_id", "_last_updated_sequence_number"), "1|0|1", "2|1|3", "3|2|1", "4|3|2")
}

func compactionRows(from, n int) []string {
	random, rows := rand.New(rand.NewPCG(uint64(from), 1)), make([]string, n)
	for i := range rows {
		rows[i] = fmt.Sprint(from+i, "|", random.Int64())
	}
	return rows
}

func compactionTarget(bytes int) table.Option {
	return table.Properties(map[string]string{metadata.TargetFileSize.Key: strconv.Itoa(bytes)})
}

func TestSortingLeavesFilesThatDoNotOverlap(t *testing.T) {
	tb := tabletest.NewLake(t).Create("a.t", "id long, v long", compactionTarget(16<<10))
	tb.Add(compactionRows(0, 3000)...)
	tabletest.Must(tb.Alter(t.Context(), table.SetSortOrder("v")))(t)
	tb.Add(compactionRows(3000, 3000)...)
	tb.Add(compactionRows(6000, 3000)...)
	report := compactFully(tb, maintenance.CompactOptions{Sort: true})
	values := tb.Rows(table.Select("v"))
	if report.AddedFiles < 4 || !slices.IsSortedFunc(values, func(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) }) {
		t.Errorf("the files of %+v are not in order", report)
	}
	if report := compactFully(tb, maintenance.CompactOptions{}); report.Commits != 0 {
		t.Errorf("packing after sorting gave %+v", report)
	}
	tb.Add(compactionRows(9000, 10)...)
	if report := compactFully(tb, maintenance.CompactOptions{Sort: true}); report.Commits != 0 {
		t.Errorf("ten more rows gave %+v", report)
	}
	if report := compactFully(tb, maintenance.CompactOptions{Sort: true, Full: true}); report.Rows != 9010 {
		t.Errorf("a full sort gave %+v", report)
	}
}

func TestCompactionEndsAtAnyTargetSize(t *testing.T) {
	for _, target := range []int{1, 2 << 10, 8 << 10} {
		tb := tabletest.NewLake(t).Create("a.t", "id long, v long")
		for i := range 6 {
			tb.Add(compactionRows(i*1000, 1+i*i*target/256)...)
		}
		tabletest.Must(tb.Alter(t.Context(), table.SetProperties(map[string]string{metadata.TargetFileSize.Key: strconv.Itoa(target)})))(t)
		compactFully(tb, maintenance.CompactOptions{GroupBytes: 3000})
		if _, tasks := compactedHead(tb); slices.ContainsFunc(tasks, func(task snapshot.Task) bool { return task.Records > 1 && task.Size > 2*int64(target) }) {
			t.Errorf("at a target of %d, got %+v", target, tasks)
		}
	}
}

func TestFrequentCompactionRewritesARowOnlyAFewTimes(t *testing.T) {
	const runs, each = 64, 500
	tb := tabletest.NewLake(t).Create("a.t", "id long, v long", compactionTarget(1<<20))
	var rewritten int64
	for i := range runs {
		tb.Add(compactionRows(i*each, each)...)
		plan := tabletest.Must(maintenance.PlanCompaction(t.Context(), tb.Table, maintenance.CompactOptions{}))(t)
		rewritten += tabletest.Must(plan.Run(t.Context()))(t).Rows
	}
	// Merging everything each time would rewrite a row 32 times.
	if _, tasks := compactedHead(tb); len(tasks) > 5 || rewritten > 7*runs*each {
		t.Errorf("%d files are left, and a row was rewritten %d times", len(tasks), rewritten/runs/each)
	}
	compactFully(tb, maintenance.CompactOptions{Full: true})
	wantCompactedFiles(tb, 1, 0)
}

func TestHistoryHoldsAcrossCompaction(t *testing.T) {
	for _, version := range []int{2, 3} {
		ctx, tb := t.Context(), tabletest.NewLake(t).Create("a.t", "id long", table.FormatVersion(version))
		tb.Add("1", "2", "3")
		bad := tb.Add("4", "5")
		deleted := tabletest.Must(tb.Delete(ctx, table.Where("id = 2")))(t)
		tabletest.Must(tb.CreateBranch(ctx, table.Ref{Name: "dev"}))(t)
		tabletest.Must(tb.Delete(ctx, table.Where("id = 3"), table.OnBranch("dev")))(t)
		tabletest.Must(tb.Append(ctx, tabletest.TextRows("6"), table.OnBranch("dev")))(t)
		compactFully(tb, maintenance.CompactOptions{Branch: "dev"})
		compactFully(tb, maintenance.CompactOptions{})

		for from, want := range map[int64]int64{deleted.SnapshotID: 0, bad.SnapshotID: 1} {
			if n := tabletest.Must(tb.Changes(table.AtSnapshot(from), table.Point{}).Count(ctx))(t); n != want {
				t.Errorf("got %d changes, want %d", n, want)
			}
		}
		if e := tabletest.Must(tb.History(ctx, table.Newest(1)))(t)[0]; e.TotalRows != 4 || e.What() != "rewrote 2 files as 1, changing no rows" {
			t.Errorf("history says %q, and %d rows", e.What(), e.TotalRows)
		}
		tabletest.Must(tb.Publish(ctx, "dev"))(t)
		tb.Expect(table.AllRows(), "1", "4", "5", "6")
		compactFully(tb, maintenance.CompactOptions{})
		tabletest.Must(tb.Revert(ctx, bad.SnapshotID))(t)
		compactFully(tb, maintenance.CompactOptions{})
		tabletest.Must(tb.Revert(ctx, deleted.SnapshotID))(t)
		tb.Expect(table.AllRows(), "1", "2", "6")
	}
}

func TestAnAdoptedFileIsNotTakenAgainAfterCompaction(t *testing.T) {
	l := tabletest.NewLake(t)
	outside, tb := l.Create("a.outside", "id long"), l.Create("a.t", "id long")
	outside.Add("1")
	_, tasks := compactedHead(outside)
	file := []string{tasks[0].Path}
	tabletest.Must(tb.AddFiles(t.Context(), file))(t)
	tb.Add("2")
	compactFully(tb, maintenance.CompactOptions{})
	_, err := tb.AddFiles(t.Context(), file)
	tabletest.WantError(t, err, table.ErrAlreadyAdded.Error(), "compacted")

	time.Sleep(2 * time.Millisecond)
	tb.Add("3")
	expireAll(tb)
	_, err = tb.AddFiles(t.Context(), file)
	tabletest.WantError(t, err, table.ErrMaybeAdded.Error())
	tabletest.Must(tb.AddFiles(t.Context(), file, table.Force(), table.DryRun()))(t)
	time.Sleep(20 * time.Millisecond) // a file's time comes from a coarser clock
	outside.Add("4")
	_, tasks = compactedHead(outside)
	tabletest.Must(tb.AddFiles(t.Context(), []string{tasks[1].Path}))(t)

	tabletest.Must(tb.Delete(t.Context(), table.AllRows()))(t)
	tabletest.Must(tb.AddFiles(t.Context(), file))(t)
	tb.Expect(table.AllRows(), "1")
}

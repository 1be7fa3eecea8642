package maintenance_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/deletetest"
	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/maintenance"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/snapshot"
	"github.com/lakekit/lakekit/table"
)

// compactWatched compacts a.t in another process, and calls watch as it reads.
func compactWatched(ctx context.Context, t *testing.T, l tabletest.Lake, o maintenance.CompactOptions, watch func(table.Progress), opts ...table.Option) (maintenance.CompactionReport, error) {
	t.Helper()
	own := l.Reopen().Open("a.t", append(opts, table.OnProgress(watch))...)
	return tabletest.Must(maintenance.PlanCompaction(ctx, own.Table, o))(t).Run(ctx)
}

// compactBeside has rival commit after the compaction has begun to read.
func compactBeside(t *testing.T, l tabletest.Lake, rival func()) maintenance.CompactionReport {
	t.Helper()
	once := sync.OnceFunc(rival)
	return tabletest.Must(compactWatched(t.Context(), t, l, maintenance.CompactOptions{}, func(table.Progress) { once() }))(t)
}

// oneGroupAtATime is a budget too small to share.
var oneGroupAtATime = table.MemoryBudget(32 << 20)

func TestADeleteHoldsWhicheverCommitsFirst(t *testing.T) {
	byPosition := func(tb tabletest.Table) { tabletest.Must(tb.Delete(tb.T.Context(), table.Where("id = 20")))(tb.T) }
	byKey := func(tb tabletest.Table) { compactionDeleteKeys(tb, deletetest.Scope{}, "20") }
	for name, c := range map[string]struct {
		remove          func(tabletest.Table)
		version, redone int
	}{"position": {byPosition, 2, 1}, "vector": {byPosition, 3, 1}, "equality": {byKey, 2, 0}} {
		for _, deleteFirst := range []bool{true, false} {
			t.Run(fmt.Sprint(name, deleteFirst), func(t *testing.T) {
				l := tabletest.NewLake(t)
				tb := l.Create("a.t", "id long", table.FormatVersion(c.version))
				tb.Add("10", "20")
				tb.Add("30")
				if !deleteFirst {
					compactFully(tb, maintenance.CompactOptions{})
					c.remove(tb)
				} else if report := compactBeside(t, l, func() { c.remove(tb) }); report.Redone != c.redone || report.Commits != 1 {
					t.Errorf("got %+v", report)
				}
				want := []string{"10", "30"}
				for i := range 12 { // enough for manifests to merge
					tb.Expect(table.AllRows(), want...)
					want = append(want, fmt.Sprint(100+i))
					tb.Add(want[len(want)-1])
				}
				manifests := tabletest.Must(maintenance.PlanManifests(t.Context(), tb.Table, maintenance.ManifestOptions{}))(t)
				tabletest.Must(manifests.Run(t.Context()))(t)
				tb.Expect(table.AllRows(), want...)
				compactFully(tb, maintenance.CompactOptions{})
				wantCompactedFiles(tb, 1, 0)
			})
		}
	}
}

func TestADeleteThatBeganBeforeACompactionFindsItsRows(t *testing.T) {
	tb := tabletest.NewLake(t).Create("a.t", "id long")
	tb.Add("10", "20")
	tb.Add("30")
	if err := tb.Transact(t.Context(), func(tx *table.Tx) error {
		defer compactFully(tb, maintenance.CompactOptions{})
		return tx.Delete(t.Context(), table.Where("id = 20"))
	}); err != nil {
		t.Fatal(err)
	}
	tb.Expect(table.AllRows(), "10", "30")
}

func twoPartitionsToCompact(t *testing.T, opts ...table.Option) (tabletest.Lake, tabletest.Table) {
	t.Helper()
	l := tabletest.NewLake(t)
	tb := l.Create("a.t", "id long, n int", append(opts, table.PartitionBy("n"))...)
	tb.Add("1|1", "2|1", "3|2")
	tb.Add("4|1", "5|2")
	return l, tb
}

func TestOnlyTheGroupThatLostIsDoneAgain(t *testing.T) {
	l, tb := twoPartitionsToCompact(t)
	report := compactBeside(t, l, func() {
		tb.Add("6|2")
		tabletest.Must(tb.Delete(t.Context(), table.Where("id = 1")))(t)
	})
	if report.Redone != 1 || report.Groups != 2 || report.Commits != 2 || report.RemovedFiles != 4 {
		t.Errorf("got %+v", report)
	}
	tb.Expect(table.AllRows(), "2|1", "3|2", "4|1", "5|2", "6|2")
	if outputs := tabletest.Must(filepath.Glob(filepath.Join(l.Dir, "a*", "t*", "data", "*", "*-t*.parquet")))(t); len(outputs) != 2 {
		t.Errorf("the compaction left %q", outputs)
	}
}

func TestTwoCompactionsGiveNoRowTwice(t *testing.T) {
	for _, expired := range []bool{false, true} {
		l, tb := twoPartitionsToCompact(t)
		_, inputs := compactedHead(tb)
		rival := sync.OnceFunc(func() {
			compactFully(tb, maintenance.CompactOptions{})
			for _, task := range inputs {
				if expired {
					l.Damaged()
					tabletest.Must(0, os.Remove(strings.TrimPrefix(task.Path, "file://")))(t)
				}
			}
		})
		report, err := compactWatched(t.Context(), t, l, maintenance.CompactOptions{}, func(table.Progress) { rival() }, oneGroupAtATime)
		if err != nil || report.Commits != 0 {
			t.Errorf("got %+v, %v", report, err)
		}
		tb.Expect(table.AllRows(), "1|1", "2|1", "3|2", "4|1", "5|2")
		wantCompactedFiles(tb, 2, 0)
	}
}

func TestAMissingInputIsNamedAndTheOtherGroupsAreKept(t *testing.T) {
	l, tb := twoPartitionsToCompact(t)
	l.Damaged()
	_, inputs := compactedHead(tb)
	lost := inputs[slices.IndexFunc(inputs, func(task snapshot.Task) bool { return task.Partition.Key() != inputs[0].Partition.Key() })].Path
	tabletest.Must(0, os.Remove(strings.TrimPrefix(lost, "file://")))(t)
	report, err := compactWatched(t.Context(), t, l, maintenance.CompactOptions{}, func(table.Progress) {}, oneGroupAtATime)
	if tabletest.WantError(t, err, lost); report.Groups != 1 {
		t.Errorf("got %+v", report)
	}
}

func TestEqualityDeletesConflictOnlyWithAChangeOfSpec(t *testing.T) {
	for name, c := range map[string]struct {
		spec    string
		newSpec bool // the delete is in it
		redone  int
		want    []string
	}{
		"same spec":           {"n", false, 0, []string{"2|1"}},
		"an input's":          {"bucket(1, id)", false, 1, []string{"2|1"}},
		"an output's, missed": {"bucket(1, id)", true, 1, []string{"1|1", "2|1"}},
	} {
		t.Run(name, func(t *testing.T) {
			l := tabletest.NewLake(t)
			tb := l.Create("a.t", "id long, n int", table.PartitionBy("n"))
			tb.Add("1|1")
			tb.Add("2|1")
			tabletest.Must(tb.Alter(t.Context(), table.SetPartitioning(c.spec)))(t)
			tb.Add("9|9")
			_, tasks := compactedHead(tb)
			in := tasks[0]
			if c.newSpec {
				in = tasks[2]
			}
			if report := compactBeside(t, l, func() { compactionDeleteKeys(tb, compactionScope(in), "1|1") }); report.Redone != c.redone {
				t.Errorf("got %+v", report)
			}
			tb.Expect(table.AllRows(), append(c.want, "9|9")...)
		})
	}
}

func TestCompactionNoticesARollbackAndANewLayout(t *testing.T) {
	l, tb := twoPartitionsToCompact(t)
	before, tasks := compactedHead(tb)
	for _, task := range tasks[:2] {
		compactionDeleteKeys(tb, compactionScope(task), "1|1")
	}
	compactBeside(t, l, func() { tabletest.Must(tb.Rollback(t.Context(), table.AtSnapshot(before.ID)))(t) })
	tb.Expect(table.Select("id"), "1", "2", "3", "4", "5")

	l, tb = twoPartitionsToCompact(t)
	var lineage []string
	columns := table.Select("id", "c", "_row_id", "_last_updated_sequence_number")
	compactBeside(t, l, func() {
		tabletest.Must(tb.Alter(t.Context(), table.UpgradeFormat(3), table.AddColumn("c", schema.Long, table.Default(7))))(t)
		tb.Add("6|3|8")
		lineage = tb.Rows(columns)
	})
	tb.Expect(columns, lineage...)
	wantCompactedFiles(tb, 3, 0)
}

func TestAGroupThatAlwaysLosesIsGivenUp(t *testing.T) {
	l := tabletest.NewLake(t)
	tb := l.Create("a.t", "id long, v long")
	tb.Add(compactionRows(0, 100)...)
	tb.Add("100|0")
	deleted := 0
	_, err := compactWatched(t.Context(), t, l, maintenance.CompactOptions{}, func(table.Progress) {
		tabletest.Must(tb.Delete(t.Context(), table.Where("id = ?", deleted)))(t)
		deleted++
	})
	if !errors.Is(err, catalog.ErrConflict) || len(tb.Rows()) != 101-deleted {
		t.Errorf("got %v, and %d rows after %d deletes", err, len(tb.Rows()), deleted)
	}
}

func TestFinishedGroupsOutlastTheContext(t *testing.T) {
	l, tb := twoPartitionsToCompact(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	report, err := compactWatched(ctx, t, l, maintenance.CompactOptions{}, func(p table.Progress) {
		if p.Done > 3 { // the second group has begun
			cancel()
		}
	}, oneGroupAtATime)
	if !errors.Is(err, context.Canceled) || report.Groups != 1 {
		t.Errorf("got %+v, %v", report, err)
	}
	if report := compactFully(tb, maintenance.CompactOptions{}); report.Groups != 1 {
		t.Errorf("the next run gave %+v", report)
	}
}

package table_test

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"testing"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/deletetest"
	"github.com/lakekit/lakekit/internal/rowio"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/snapshot"
	"github.com/lakekit/lakekit/storage"
	"github.com/lakekit/lakekit/table"
)

// compactBranch rewrites a branch's files as another engine would.
func (l lake) compactBranch(tb tbl, branch string) {
	l.t.Helper()
	ctx, e := l.t.Context(), tb.entry()
	meta, batch := e.Metadata, storage.NewBatch(ctx, e.Files.Store)
	head := must(meta.Head(branch))(l.t)
	tasks := must(snapshot.PlanScan(ctx, e.Files, meta, head, nil))(l.t).Tasks
	writer := must(rowio.NewWriter(ctx, batch, meta, rowio.WriteOptions{Rewrite: true}))(l.t)
	for b, err := range rowio.Read(ctx, e.Files, meta, tasks, rowio.ReadOptions{Schema: meta.Schema(), Projection: rowio.RewriteSchema(meta)}) {
		must(0, cmp.Or(err, writer.Write(b)))(l.t)
	}
	change := snapshot.Change{Added: must(writer.Close())(l.t)}
	for _, task := range tasks {
		change.Removed = append(change.Removed, task.File())
	}
	snap := must(snapshot.Next(ctx, e.Files, batch, meta, head, snapshot.NewID(meta), change))(l.t)
	must(0, batch.Wait())(l.t)
	snap.Summary["operation"] = "replace"
	l.elsewhere(tb, metadata.AddSnapshot{Snapshot: snap}, metadata.SetSnapshotRef{Name: branch, SnapshotID: snap.ID})
}

func (tb tbl) revert(c table.Commit, opts ...table.WriteOption) table.Commit {
	tb.T.Helper()
	return must(tb.Revert(tb.T.Context(), c.SnapshotID, opts...))(tb.T)
}

// expectInTheWay checks that a refusal names just some commits, newest first.
func expectInTheWay(t *testing.T, err error, commits ...table.Commit) {
	t.Helper()
	conflict, ok := errors.AsType[*table.RowConflictError](err)
	if !ok || !errors.Is(err, catalog.ErrConflict) {
		t.Fatalf("got %v, want a conflict over rows", err)
	}
	var want []int64
	for _, c := range commits {
		want = append(want, c.SnapshotID)
		wantError(t, err, strconv.FormatInt(c.SnapshotID, 10))
	}
	if got := snapshotIDs(conflict.Commits); !slices.Equal(got, want) {
		t.Errorf("%v names %d, want %d", err, got, want)
	}
}

func (tb tbl) expectNoRevert(c table.Commit, inTheWay ...table.Commit) {
	tb.T.Helper()
	before := tb.entry().Location
	_, err := tb.Revert(tb.T.Context(), c.SnapshotID)
	if expectInTheWay(tb.T, err, inTheWay...); tb.entry().Location != before {
		tb.T.Error("a refused revert changed the table")
	}
}

func TestRevertOfAnUntouchedLoadWritesNoFileAndFreesNoBatch(t *testing.T) {
	tb := newLake(t, inMemory()).create("a.t", "v int")
	tb.Add("1")
	bad := tb.batch(1)
	tb.Add("7")
	if dry := tb.revert(bad, table.DryRun()); dry.SnapshotID != 0 || dry.DeletedRows != 1 {
		t.Errorf("a dry run gave %+v", dry)
	}
	undone := tb.revert(bad, table.Label("why", "bad"))
	if expectCounts(t, undone, 0, 0, 1); undone.AddedFiles != 0 {
		t.Errorf("got %+v", undone)
	}
	before := tb.entry().Location
	if again := tb.revert(bad); again != (table.Commit{SnapshotID: undone.SnapshotID, Repeat: true}) || !tb.batch(1).Repeat || tb.entry().Location != before {
		t.Errorf("a second revert gave %+v", again)
	}
	tb.Expect(everything, "1", "7")
	tb.expectHistory([]string{fmt.Sprintf("reverted %d: removed 1 row / lakekit", bad.SnapshotID)}, table.Labelled("why", "bad"))
}

func TestRevertTakesOneCopyOfADoubledLoadAfterCompaction(t *testing.T) {
	inEachMode(t, func(t *testing.T, layout table.Option) {
		l := newLake(t, inMemory())
		tb := l.create("a.t", "v int, s string", layout)
		load := []string{"1|a", "1|a", "NULL|NULL"}
		first := tb.Add(load...)
		ids := tb.Rows(table.Select("v"))
		if tb.entry().Metadata.FormatVersion == 3 {
			ids = tb.Rows(table.Select("_row_id"))
		}
		second := tb.Add(load...)
		tb.Add("2|b")
		l.compactBranch(tb, metadata.Main)
		tb.alter(table.RenameColumn("s", "text"))
		tb.revert(second)
		tb.Expect(everything, append(load, "2|b")...)
		if tb.entry().Metadata.FormatVersion == 3 {
			tb.Expect(table.Select("_row_id"), append(ids, "6")...)
		}
		l.compactBranch(tb, metadata.Main)
		tb.revert(first)
		tb.Expect(everything, "2|b")
	})
}

func TestRevertNamesWhatIsInItsWayAndWorksOnceThatIsReverted(t *testing.T) {
	inEachMode(t, func(t *testing.T, layout table.Option) {
		l := newLake(t, inMemory())
		tb := l.create("a.t", "id int, v int", layout)
		tb.Add("0|0")
		load := tb.Add("1|0", "2|0", "3|0")
		l.compactBranch(tb, metadata.Main)
		deleted, updated := tb.delete("id = 1"), tb.update(table.Set{"v": 1}, "id = 2")
		tb.update(table.Set{"v": 9}, "id = 0")
		tb.expectNoRevert(load, updated, deleted)
		tb.revert(deleted)
		tb.expectNoRevert(load, updated)
		tb.revert(updated)
		undone := tb.revert(load)
		tb.Expect(everything, "0|9")
		tb.revert(undone)
		tb.Expect(everything, "0|9", "1|0", "2|0", "3|0")
		tb.revert(load)
		tb.Expect(everything, "0|9")
	})
}

func TestRevertNeverRestoresARowThatCameBack(t *testing.T) {
	l := newLake(t, inMemory())
	plain := l.create("a.plain", "id int, v int")
	plain.Add("1|0", "2|0")
	one, two := plain.delete("id = 1"), plain.delete("id = 2")
	plain.expectNoRevert(one, plain.Add("1|0"))
	plain.expectNoRevert(two, plain.overwrite(table.Where("id >= 2"), "3|0"))

	keyed := l.create("a.keyed", "id int not null, v int")
	keyed.alter(table.SetKey("id"))
	keyed.Add("1|0")
	keyed.expectNoRevert(keyed.delete("id = 1"), keyed.Add("1|5"))

	days := l.create("a.days", "id int, v int", table.PartitionBy("bucket(64, id)"))
	days.Add("1|0", "2|0")
	one, two = days.delete("id = 1"), days.delete("id = 2")
	days.expectNoRevert(one, days.overwrite(table.InputPartitions(), "1|5"))
	days.revert(two)
	days.Expect(everything, "1|5", "2|0")
}

func TestRevertLooksAgainAfterALostRace(t *testing.T) {
	inEachMode(t, func(t *testing.T, layout table.Option) {
		race := func(rival func(l lake, tb tbl, bad table.Commit)) (tbl, table.Commit, error) {
			l := newLake(t, inMemory())
			tb := l.create("a.t", "id int, v int", layout)
			tb.Add("1|0", "2|0")
			bad := tb.update(table.Set{"v": 1}, "id = 1")
			raced, _ := l.hook(func(commit int) {
				if commit == 1 {
					rival(l, tb, bad)
				}
			})
			c, err := raced.open("a.t").Revert(t.Context(), bad.SnapshotID)
			return tb, c, err
		}
		tb, c, err := race(func(l lake, tb tbl, _ table.Commit) { l.compactBranch(tb, metadata.Main) })
		expectCounts(t, must(c, err)(t), 1, 0, 1)
		tb.Expect(everything, "1|0", "2|0")

		if tb, c, err = race(func(_ lake, tb tbl, bad table.Commit) { tb.revert(bad) }); !must(c, err)(t).Repeat {
			t.Errorf("got %+v, want a repeat", c)
		}
		tb.Expect(everything, "1|0", "2|0")

		var rival table.Commit
		_, _, err = race(func(_ lake, tb tbl, _ table.Commit) { rival = tb.delete("v = 1") })
		expectInTheWay(t, err, rival)
		_, _, err = race(func(_ lake, tb tbl, _ table.Commit) { rival = tb.Add("1|0") })
		expectInTheWay(t, err, rival)
	})
}

func TestRevertNeedsTheCommitOnItsBranch(t *testing.T) {
	l := newLake(t, inMemory())
	tb := l.create("a.t", "v int")
	first, load := tb.Add("1"), tb.Add("2", "3")
	deleted := tb.delete("v = 1")
	dev := l.branch(tb)
	staged := dev.Add("4")
	_, err := tb.Revert(t.Context(), staged.SnapshotID)
	wantError(t, err, "not in the history of main")
	if _, err = tb.Revert(t.Context(), 404); !errors.Is(err, metadata.ErrNoSnapshot) {
		t.Errorf("got %v", err)
	}

	l.elsewhere(tb, expire(first))
	dev.revert(load) // an append needs no parent
	tb.Expect(table.At("dev"), "4")
	tb.Add("5")
	tb.publish()
	tb.revert(staged) // by the ID that it had on the branch
	if tb.Expect(everything, "5"); !tb.revert(load).Repeat {
		t.Error("main forgot the branch's revert")
	}

	l.elsewhere(tb, expire(load))
	_, err = tb.Revert(t.Context(), deleted.SnapshotID)
	wantError(t, err, "has expired")
}

func TestRevertByValueSpillsPastTheBudget(t *testing.T) {
	l := newLake(t, inMemory())
	tb := l.create("a.t", "v int")
	rows := make([]string, 40_000)
	for i := range rows {
		rows[i] = strconv.Itoa(i % 30_000)
	}
	tb.Add(rows[:15_000]...)
	bad := tb.Add(rows...)
	l.compactBranch(tb, metadata.Main)
	expectCounts(t, l.open("a.t", table.MemoryBudget(1<<20)).revert(bad), 0, 0, 40_000)
	tb.Expect(everything, rows[:15_000]...)
}

func TestAnotherEnginesUpsertIsRevertedOrPublished(t *testing.T) {
	l := newLake(t, inMemory())
	w := l.foreign("id long, v int")
	w.Add("1|0", "2|0")
	fork := w.Add("3|0")
	w.commit(append(w.data(`{"id": 1, "v": 5}`), w.keys(deletetest.Scope{}, []string{"id"}, `{"id": 1}`, `{"id": 2}`))...)
	theirs := table.Commit{SnapshotID: must(w.Scan().Snapshot(t.Context()))(t).ID}
	l.branch(w.tbl)
	w.Add("2|8")
	l.compactBranch(w.tbl, metadata.Main)
	expectCounts(t, w.revert(theirs), 2, 0, 1)
	w.Expect(everything, "1|0", "2|0", "2|8", "3|0")

	must(w.Rollback(t.Context(), after(fork)))(t)
	w.delete("id = 3")
	added := w.Add("9|9")
	w.expectNoPublish(added) // which its filter, for all we know, would match
	w.revert(added)
	w.publish()
	w.Expect(everything, "1|5")
}

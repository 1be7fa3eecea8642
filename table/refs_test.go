package table_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/table"
)

var onDev = table.OnBranch("dev")

// branch makes the branch dev, and returns a handle that writes to it.
func (l lake) branch(tb tbl) tbl {
	l.t.Helper()
	must(tb.CreateBranch(l.t.Context(), table.Ref{Name: "dev"}))(l.t)
	return l.open(tb.Name(), onDev)
}

func (tb tbl) publish() table.Publication {
	tb.T.Helper()
	return must(tb.Publish(tb.T.Context(), "dev"))(tb.T)
}

func snapshotIDs(events []table.Event) (ids []int64) {
	for _, e := range events {
		ids = append(ids, e.SnapshotID)
	}
	return ids
}

func TestABranchAndMainGoTheirOwnWays(t *testing.T) {
	l := newLake(t)
	tb := l.create("a.t", "v int")
	tb.Add("1")
	dev := l.branch(tb)
	dev.Add("2")
	tb.Add("3")
	dev.Add("4")
	tb.Expect(table.At("dev"), "1", "2", "4")
	tb.Expect(everything, "1", "3")
	tb.Expect(table.AsOf(time.Now()), "1", "3")
}

func TestRefsAreMadeOnceAndKeepTheirRetention(t *testing.T) {
	ctx, l := t.Context(), newLake(t)
	tb := l.create("a.t", "v int")
	first := tb.Add("1")
	tag := table.Ref{Name: "v1", At: table.AtSnapshot(first.SnapshotID), MaxAge: time.Hour}
	must(tb.CreateTag(ctx, tag))(t)
	must(tb.CreateBranch(ctx, table.Ref{Name: "dev", MaxSnapshotAge: time.Minute, MinSnapshots: 3}))(t)
	l.open("a.t", onDev).Add("2")
	tb.Add("3")

	before := tb.entry().Location
	if must(tb.CreateTag(ctx, tag))(t); tb.entry().Location != before {
		t.Error("making a tag again changed the table")
	}
	if _, err := tb.CreateTag(ctx, table.Ref{Name: "v1"}); !errors.Is(err, table.ErrRefExists) {
		t.Errorf("got %v, want ErrRefExists", err)
	}
	tb.Expect(table.At("v1"), "1")
	must(tb.CreateTag(ctx, table.Ref{Name: "v1", At: table.At("dev"), Replace: true}))(t)
	tb.Expect(table.At("v1"), "1", "2")
	refs := tb.entry().Metadata.Refs
	if got := fmt.Sprint(refs["v1"].Retention, refs["dev"].Retention); got != "{0 0 3600000} {3 60000 0}" {
		t.Errorf("got retention %s", got)
	}

	_, err := tb.Append(ctx, textRows("9"), table.OnBranch("v1"))
	wantError(t, err, `"v1" is a tag`)
	_, err = tb.CreateBranch(ctx, table.Ref{Name: "v1", Replace: true})
	wantError(t, err, `"v1" is a tag`)
	wantError(t, tb.DropBranch(ctx, "main"), "cannot be dropped")
	must(0, tb.DropTag(ctx, "v1"))(t)
	if err := tb.DropTag(ctx, "v1"); !errors.Is(err, table.ErrNoRef) {
		t.Errorf("got %v, want ErrNoRef", err)
	}
}

func TestAWriteToADroppedBranchIsRefused(t *testing.T) {
	l := newLake(t)
	tb := l.create("a.t", "v int")
	dev := l.branch(tb)
	dev.batch(1)
	_, err := dev.Append(t.Context(), meanwhile(func() { must(0, tb.DropBranch(t.Context(), "dev"))(t) }, textRows("2")))
	if !errors.Is(err, table.ErrNoRef) {
		t.Errorf("got %v, want ErrNoRef", err)
	}
	l.branch(tb).expectWriter(0)
}

func TestRollbackTakesWritersBackAndCanBeUndone(t *testing.T) {
	ctx, l := t.Context(), newLake(t)
	tb := l.create("a.t", "v int")
	s := []table.Commit{tb.batch(1), tb.Add("0"), tb.batch(2), tb.batch(3)}
	l.elsewhere(tb, expire(s[0]))
	to, left := table.AtSnapshot(s[1].SnapshotID), []int64{s[3].SnapshotID, s[2].SnapshotID}

	if dry := must(tb.Rollback(ctx, to, table.DryRun()))(t); !slices.Equal(snapshotIDs(dry.LeftBehind), left) {
		t.Errorf("a dry run gave %+v", dry)
	}
	tb.expectWriter(3)
	if done := must(tb.Rollback(ctx, to))(t); !slices.Equal(snapshotIDs(done.LeftBehind), left) {
		t.Errorf("got %+v", done)
	}
	tb.Expect(everything, "0", "1")
	tb.expectWriter(1)

	must(tb.Rollback(ctx, table.AtSnapshot(s[3].SnapshotID)))(t)
	tb.expectWriter(3)

	// The record must stay right even when nothing else remembers the rollback.
	must(tb.Rollback(ctx, to))(t)
	tb.Add("0")
	l.elsewhere(tb, expire(s...))
	tb.expectWriter(1)
	tb.batch(2)
	tb.Expect(table.Where("v > 0"), "1", "2")
}

func TestPublishFastForwardsOrReplaysOnce(t *testing.T) {
	l := newLake(t)
	tb := l.create("a.t", "v int", table.PartitionBy("v"))
	dev := l.branch(tb)
	first := dev.batch(1)
	if p := tb.publish(); p.Replayed || p.SnapshotID != first.SnapshotID {
		t.Errorf("got %+v, want main at %d", p, first.SnapshotID)
	}
	tb.expectWriter(1)

	staged := []table.Commit{dev.batch(2, table.Label("run", "7")), dev.batch(3)}
	tb.Add("10")
	states := len(must(tb.entry().Metadata.SnapshotLog())(t))
	p := tb.publish()
	if !p.Replayed || !slices.Equal(snapshotIDs(p.Commits), []int64{staged[1].SnapshotID, staged[0].SnapshotID}) {
		t.Errorf("got %+v", p)
	}
	meta := tb.entry().Metadata
	replayed := must(meta.Snapshot(*must(meta.Snapshot(p.SnapshotID))(t).ParentID))(t).Summary
	if replayed["source-snapshot-id"] != fmt.Sprint(staged[0].SnapshotID) || replayed["lakekit.label.run"] != "7" {
		t.Errorf("a replayed snapshot has the summary %v", replayed)
	}
	if got := len(must(meta.SnapshotLog())(t)); got != states+1 {
		t.Errorf("time travel sees %d new states, want 1", got-states)
	}

	tb.Add("11")
	before := tb.entry().Location
	if again := tb.publish(); len(again.Commits) != 0 || tb.entry().Location != before {
		t.Errorf("a second publish gave %+v", again)
	}
	dev.batch(4)
	tb.publish()
	tb.Expect(everything, "1", "2", "3", "4", "10", "11")
	tb.expectWriter(4)
}

func TestPublishRefusesWhatCouldLoseOrDoubleRows(t *testing.T) {
	setUp := func() (lake, tbl, tbl) {
		l := newLake(t, inMemory())
		tb := l.create("a.t", "v int")
		tb.batch(1)
		dev := l.branch(tb)
		dev.batch(2)
		return l, tb, dev
	}

	_, tb, _ := setUp()
	tb.batch(2)
	_, err := tb.Publish(t.Context(), "dev")
	wantError(t, err, catalog.ErrConflict.Error(), `writer "w"`)
	tb.Expect(everything, "1", "2")

	l, tb, dev := setUp()
	raced, _ := l.hook(func(int) { dev.Add("9") })
	_, err = raced.open("a.t").Publish(t.Context(), "dev")
	wantError(t, err, catalog.ErrConflict.Error(), "the branch moved")
	tb.Expect(everything, "1")

	l, tb, _ = setUp()
	gap := tb.Add("7")
	tb.Add("8")
	l.elsewhere(tb, expire(gap))
	_, err = tb.Publish(t.Context(), "dev")
	wantError(t, err, "have expired")
}

func TestPublishLooksAgainWhenMainMoves(t *testing.T) {
	l := newLake(t)
	tb := l.create("a.t", "v int")
	tb.Add("1")
	l.branch(tb).Add("2")
	raced, _ := l.hook(func(commit int) {
		if commit == 1 {
			tb.Add("3")
		}
	})
	if p := raced.open("a.t").publish(); !p.Replayed {
		t.Errorf("got %+v", p)
	}
	tb.Expect(table.At(metadata.Main), "1", "2", "3")
}

func TestUndoingARollbackOfEveryBatchKeepsTheWriter(t *testing.T) {
	l := newLake(t, inMemory())
	tb := l.create("a.t", "v int")
	before, loaded := tb.Add("0"), tb.batch(1)
	must(tb.Rollback(t.Context(), table.AtSnapshot(before.SnapshotID)))(t)
	must(tb.Rollback(t.Context(), table.AtSnapshot(loaded.SnapshotID)))(t)
	tb.Add("0")
	l.elsewhere(tb, expire(before, loaded))
	tb.expectWriter(1)
}

func TestAWriterThatOutlivesARollbackIsFenced(t *testing.T) {
	tb := newLake(t, inMemory()).create("a.t", "v int")
	before := tb.Add("0")
	tb.batch(1)
	must(tb.Rollback(t.Context(), table.AtSnapshot(before.SnapshotID)))(t)
	for range 2 { // with no batch left, and then with another replica's batch 1
		_, err := tb.Append(t.Context(), textRows("2"), table.Batch("w", 2, "offset 2"), table.Follows("offset 1"))
		wantError(t, err, table.ErrFenced.Error(), "batch 1", "rolled back")
		must(tb.Append(t.Context(), textRows("1", "2"), table.Batch("w", 1, "offset 2")))(t)
	}
	must(tb.Append(t.Context(), textRows("3"), table.Batch("w", 2, "offset 3"), table.Follows("offset 2")))(t)
	tb.Expect(everything, "0", "1", "2", "3")
}

func TestACommitThatWasReplayedTwiceIsPublishedOnce(t *testing.T) {
	ctx, l := t.Context(), newLake(t, inMemory())
	tb := l.create("a.t", "v int")
	tb.Add("1")
	l.branch(tb).Add("2")
	must(tb.CreateBranch(ctx, table.Ref{Name: "copy", At: table.At("dev")}))(t)
	before := tb.Add("3")
	tb.publish()
	must(tb.Rollback(ctx, table.AtSnapshot(before.SnapshotID)))(t)
	tb.Add("4")
	tb.publish()
	must(tb.Publish(ctx, "copy"))(t)
	tb.Expect(everything, "1", "2", "3", "4")
}

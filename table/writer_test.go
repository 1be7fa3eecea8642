package table_test

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/table"
)

// batch commits the row n as batch n of the writer w.
func (tb tbl) batch(n int64, opts ...table.WriteOption) table.Commit {
	tb.T.Helper()
	return must(tb.Append(tb.T.Context(), textRows(fmt.Sprint(n)), append(opts, table.Batch("w", n, fmt.Sprint("offset ", n)))...))(tb.T)
}

// expectWriter checks where the writer w stands. Batch 0 means nowhere.
func (tb tbl) expectWriter(batch int64, opts ...table.WriteOption) {
	tb.T.Helper()
	got := must(tb.Writer(tb.T.Context(), "w", opts...))(tb.T)
	if (got == nil) != (batch == 0) || got != nil && (got.Batch != batch || got.Checkpoint != fmt.Sprint("offset ", batch)) {
		tb.T.Errorf("the writer is at %+v, want batch %d", got, batch)
	}
}

// elsewhere commits updates as another engine would, knowing nothing of writers.
func (l lake) elsewhere(tb tbl, updates ...metadata.Update) {
	l.t.Helper()
	must(l.Commit(l.t.Context(), tb.entry(), catalog.Change{Updates: updates}))(l.t)
}

func moveMain(to table.Commit) metadata.Update {
	return metadata.SetSnapshotRef{Name: metadata.Main, SnapshotID: to.SnapshotID}
}

func expire(commits ...table.Commit) metadata.Update {
	var u metadata.RemoveSnapshots
	for _, c := range commits {
		u.SnapshotIDs = append(u.SnapshotIDs, c.SnapshotID)
	}
	return u
}

func TestBatchesCommitOnceAndInOrder(t *testing.T) {
	l := newLake(t)
	tb := l.create("a.t", "v int")
	tb.expectWriter(0)
	tb.batch(7)
	last := tb.batch(8)

	restarted := l.reopen().open("a.t")
	restarted.expectWriter(8)
	if repeat := restarted.batch(8); repeat != (table.Commit{SnapshotID: last.SnapshotID, Repeat: true}) {
		t.Errorf("the last batch again gave %+v", repeat)
	}
	for number, checkpoint := range map[int64]string{7: "offset 7", 8: "other rows", 10: "offset 10"} {
		_, err := restarted.Append(t.Context(), textRows("0"), table.Batch("w", number, checkpoint))
		if fenced, ok := errors.AsType[*table.FencedError](err); !ok || fenced.Last.Batch != 8 || fenced.Last.Checkpoint != "offset 8" {
			t.Errorf("batch %d: got %v, want it fenced at batch 8", number, err)
		}
	}
	tb.Expect(everything, "7", "8")
}

func TestReplicasRacingOnOneBatchCommitItOnce(t *testing.T) {
	l := newLake(t)
	tb := l.create("a.t", "v int")
	raced, _ := l.hook(func(int) { tb.batch(1) })
	if commit := raced.open("a.t").batch(1); !commit.Repeat {
		t.Errorf("the loser got %+v, want a repeat", commit)
	}
	tb.Expect(everything, "1")
	if files := l.files(".parquet"); len(files) != 1 {
		t.Errorf("the loser left its files: %q", files)
	}
}

func TestABatchWithoutRowsStillCounts(t *testing.T) {
	tb := newLake(t).create("a.t", "v int")
	must(tb.Append(t.Context(), textRows(), table.Batch("w", 1, "offset 1")))(t)
	tb.expectWriter(1)
	tb.batch(2)
}

func TestBadBatchesAreRefused(t *testing.T) {
	tb := newLake(t).create("a.t", "v int")
	for cause, opt := range map[string]table.WriteOption{
		"writer's name": table.Batch("", 1, ""),
		"negative":      table.Batch("w", -1, ""),
		"64 KiB":        table.Batch("w", 1, strings.Repeat("x", table.MaxCheckpoint+1)),
	} {
		_, err := tb.Append(t.Context(), textRows("1"), opt)
		wantError(t, err, cause)
	}
}

func TestWriterRecordsFollowOtherEngines(t *testing.T) {
	// The history is: a plain append, batch 1, a plain append, batches 2 and 3, a plain append.
	const refused = -1
	for name, c := range map[string]struct {
		updates func(s []table.Commit) []metadata.Update
		want    int64
	}{
		"expiry of every batch": {func(s []table.Commit) []metadata.Update { return []metadata.Update{expire(s[:5]...)} }, 3},
		"expiry above a kept batch": {func(s []table.Commit) []metadata.Update {
			return []metadata.Update{metadata.SetSnapshotRef{Name: "kept", Type: metadata.Tag, SnapshotID: s[1].SnapshotID}, expire(s[2:5]...)}
		}, 3},
		"a rollback":                     {func(s []table.Commit) []metadata.Update { return []metadata.Update{moveMain(s[3])} }, 2},
		"a rollback of every batch":      {func(s []table.Commit) []metadata.Update { return []metadata.Update{moveMain(s[0])} }, 0},
		"a rollback, then expiry of it":  {func(s []table.Commit) []metadata.Update { return []metadata.Update{moveMain(s[2]), expire(s[3:]...)} }, 1},
		"a rollback to an expired batch": {func(s []table.Commit) []metadata.Update { return []metadata.Update{moveMain(s[2]), expire(s[:2]...)} }, 1},
		"a rollback with no history at all": {func(s []table.Commit) []metadata.Update {
			return []metadata.Update{moveMain(s[2]), expire(s[0], s[1], s[3])}
		}, refused},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLake(t, inMemory())
			tb := l.create("a.t", "v int")
			l.elsewhere(tb, c.updates([]table.Commit{tb.Add("0"), tb.batch(1), tb.Add("0"), tb.batch(2), tb.batch(3), tb.Add("0")})...)
			if c.want == refused {
				_, err := tb.Append(t.Context(), textRows("3"), table.Batch("w", 3, "offset 3"))
				wantError(t, err, "rolled back")
				return
			}
			tb.expectWriter(c.want)
			for n := c.want + 1; n <= 4; n++ {
				tb.batch(n)
			}
			tb.Expect(table.Where("v > 0"), "1", "2", "3", "4")
		})
	}
}

// Tables keep these for good, so their spelling must not change.
func TestHowAWriterRecordIsStored(t *testing.T) {
	tb := newLake(t).create("a.t", "v int")
	tb.batch(1)
	id := tb.batch(2).SnapshotID
	meta := tb.entry().Metadata
	stored := maps.Clone(meta.Properties)
	maps.Copy(stored, must(meta.Snapshot(id))(t).Summary)
	for key, want := range map[string]string{
		"lakekit.writer.main/w": fmt.Sprintf(`{"batch":2,"checkpoint":"offset 2","snapshot-id":"%d","sequence-number":2}`, id),
		"lakekit.writer.w":      `{"batch":2,"checkpoint":"offset 2","previous":{"batch":1,"checkpoint":"offset 1"}}`,
	} {
		if stored[key] != want {
			t.Errorf("%s: got %s, want %s", key, stored[key], want)
		}
	}
}

package table_test

import (
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/storage"
	"github.com/lakekit/lakekit/storage/storagetest"
	"github.com/lakekit/lakekit/table"
)

func (tb tbl) expectHistory(want []string, opts ...table.HistoryOption) {
	tb.T.Helper()
	var got []string
	for _, e := range must(tb.History(tb.T.Context(), opts...))(tb.T) {
		got = append(got, e.What()+" / "+e.Who())
	}
	if diff := cmp.Diff(want, got); diff != "" {
		tb.T.Errorf("history (-want +got):\n%s", diff)
	}
}

func TestHistoryTellsCommitsFromRollbacksAndPublishes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, l := t.Context(), newLake(t, inMemory())
		tick := func() time.Time { time.Sleep(time.Second); return time.Now() }
		tb := l.create("a.t", "v int")
		first := tb.Add("0", "0")
		dev := l.branch(tb)
		staged := tick()
		one := dev.batch(1, table.Label("run", "7"))
		tick()
		tb.publish()
		tick()
		must(tb.Rollback(ctx, table.AtSnapshot(first.SnapshotID)))(t)
		rolledBack := tick()
		tb.Add("5")
		tick()
		tb.publish()

		all := []string{
			fmt.Sprintf("published %d, which appended 1 row in 1 file / w batch 1", one.SnapshotID),
			"appended 1 row in 1 file / lakekit",
			fmt.Sprintf("rolled back from %d / ", one.SnapshotID),
			fmt.Sprintf("published a branch, moving on from %d / ", first.SnapshotID),
			"appended 1 row in 1 file / w batch 1",
			"appended 2 rows in 1 file / lakekit",
		}
		tb.expectHistory(all)
		tb.expectHistory(all[1:5], table.Since(staged), table.Until(rolledBack))
		tb.expectHistory([]string{all[0], all[4]}, table.ByWriter("w"))
		tb.expectHistory(all[:1], table.Labelled("run", "7"), table.Newest(1))
		tb.expectHistory(nil, table.Labelled("other", ""))
		tb.expectHistory([]string{all[0], all[1], all[5]}, table.OfBranch("dev"))
		if _, err := tb.History(ctx, table.OfBranch("nope")); !errors.Is(err, table.ErrNoRef) {
			t.Errorf("got %v, want ErrNoRef", err)
		}

		var totals []int64
		for _, e := range must(tb.Timeline(ctx))(t) {
			totals = append(totals, e.TotalRows)
			if got := len(tb.Rows(table.AsOf(e.Time))); int64(got) != e.TotalRows {
				t.Errorf("as of %+v there are %d rows", e, got)
			}
		}
		if fmt.Sprint(totals) != "[4 3 2 3 2]" {
			t.Errorf("main held %v rows", totals)
		}
	})
}

func TestHistoryPutsOtherEnginesCommitsInWords(t *testing.T) {
	l := newLake(t, inMemory())
	l.Damaged()
	tb := l.create("a.t", "v int")
	for i, summary := range []map[string]string{
		{"operation": "append"},
		{
			"operation": "overwrite", "added-records": "3000", "added-data-files": "2", "deleted-records": "4", "added-position-deletes": "1",
			"engine-name": "spark", "spark.app.id": "app-7",
		},
		{"operation": "delete", "added-equality-deletes": "2", "flink.job-id": "f"},
		{"operation": "replace", "added-data-files": "1", "deleted-data-files": "9", "added-records": "5", "deleted-records": "5"},
		{"operation": "delete", "added-position-deletes": "7", "removed-position-deletes": "5"},
		{"operation": "overwrite", "added-data-files": "1", "deleted-data-files": "1", "added-records": "4", "deleted-records": "5"},
	} {
		n := int64(i + 1)
		l.elsewhere(tb, metadata.AddSnapshot{Snapshot: &metadata.Snapshot{ID: n, SequenceNumber: n, TimestampMs: n, ManifestList: "x", Summary: summary}})
	}
	const bySpark = "removed 5 rows and added 3,000 rows in 2 files / spark app-7"
	tb.expectHistory([]string{
		"replaced 5 rows with 4 rows in 1 file / ", "removed 2 rows / ",
		"rewrote 9 files as 1, changing no rows / ", "removed the rows of 2 keys / f", bySpark, "made a change that its writer did not count / ",
	})
	tb.expectHistory([]string{bySpark}, table.ByWriter("spark"), table.ByWriter("app-7"))
}

func BenchmarkHistoryOf10000Snapshots(b *testing.B) {
	meta := must(metadata.New(metadata.Definition{Schema: must(schema.Parse("v int"))(b), Location: "mem://t"}))(b)
	for n := range int64(10_000) {
		snap := &metadata.Snapshot{ID: n + 1, ParentID: &n, SequenceNumber: n + 1, TimestampMs: meta.LastUpdatedMs + 1, ManifestList: "x", Summary: map[string]string{
			"operation": "append", "added-records": "1", "total-records": fmt.Sprint(n), "lakekit.writer.w": fmt.Sprintf(`{"batch":%d}`, n),
		}}
		meta = must(meta.Apply("", time.Time{}, metadata.AddSnapshot{Snapshot: snap}, metadata.SetSnapshotRef{Name: metadata.Main, SnapshotID: snap.ID}))(b)
	}
	store := &storagetest.Memory{}
	must(0, storage.WriteAll(b.Context(), store, "mem://t/1.metadata.json", must(meta.Encode(nil))(b)))(b)
	for b.Loop() {
		cold := must(table.OpenFile(b.Context(), "mem://t/1.metadata.json", table.Store(store)))(b)
		if events := must(cold.History(b.Context()))(b); len(events) != 10_000 {
			b.Fatalf("%d events", len(events))
		}
	}
}

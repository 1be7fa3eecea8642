package table_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/table"
)

// hooked is a catalog that calls before ahead of each commit.
type hooked struct {
	catalog.Catalog
	before func(commit int)
	calls  int
}

func (h *hooked) Commit(ctx context.Context, base *catalog.Entry, c catalog.Change) (*catalog.Entry, error) {
	h.calls++
	h.before(h.calls)
	return h.Catalog.Commit(ctx, base, c)
}

func (l lake) hook(before func(commit int)) (lake, *hooked) {
	h := &hooked{Catalog: l.Catalog, before: before}
	l.Catalog = h
	return l, h
}

func TestWaitingAppendsShareACommitButNotTheirFaults(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLake(t)
		must(l.create("a.t", "v int").Append(t.Context(), textRows("0"), table.Batch("w", 1, "")))(t)
		doomed, cancel := context.WithCancel(t.Context())
		release := make(chan struct{})
		slow, counted := l.hook(func(commit int) {
			switch commit {
			case 1:
				<-release
			case 2: // the group's manifest is written, with the doomed rows in it
				cancel()
				synctest.Wait()
			}
		})
		tb := slow.open("a.t")

		var wg sync.WaitGroup
		var commits [8]table.Commit
		var errs [8]error
		start := func(ctx context.Context, i int, opts ...table.WriteOption) {
			wg.Go(func() { commits[i], errs[i] = tb.Append(ctx, textRows(strconv.Itoa(i)), opts...) })
			synctest.Wait()
		}
		start(t.Context(), 1, table.Batch("w", 2, "first"))
		start(doomed, 2)
		start(t.Context(), 3, table.Batch("w", 2, "stale"))
		start(t.Context(), 4)
		start(t.Context(), 5, table.Batch("other", 1, ""))
		start(t.Context(), 6, table.Label("k", "v"))
		close(release)
		wg.Wait()

		if !errors.Is(errs[2], context.Canceled) || !errors.Is(errs[3], table.ErrFenced) || errors.Join(errs[1], errs[4], errs[5], errs[6]) != nil {
			t.Fatalf("got errors %v", errs)
		}
		tb.Expect(everything, "0", "1", "4", "5", "6")
		if commits[4].SnapshotID != commits[5].SnapshotID || commits[4].SnapshotID == commits[6].SnapshotID || commits[4].AddedRows != 1 {
			t.Errorf("got commits %+v; want a snapshot for each set of labels, and each caller's own counts", commits)
		}
		if files := len(l.files(".parquet")); counted.calls != 3 || files != 5 {
			t.Errorf("got %d tries and %d data files, want 3 and 5", counted.calls, files)
		}
	})
}

func TestRetryLimits(t *testing.T) {
	for name, c := range map[string]struct {
		properties map[string]string
		limit      string
	}{
		"by default it outlasts its rivals": {nil, ""},
		"a number of retries":               {map[string]string{"commit.retry.num-retries": "3"}, "num-retries"},
		"a total time":                      {map[string]string{"commit.retry.min-wait-ms": "100", "commit.retry.total-timeout-ms": "500"}, "total-timeout-ms"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				l := newLake(t, inMemory())
				rival := l.create("a.t", "v int", table.Properties(c.properties))
				unlucky, _ := l.hook(func(commit int) {
					if commit <= 20 {
						rival.Add("0")
					}
				})
				_, err := unlucky.open("a.t").Append(t.Context(), textRows("1"))
				time.Sleep(time.Minute) // the loop's last pause
				if c.limit == "" {
					must(0, err)(t)
					rival.Expect(table.Where("v = 1"), "1")
					return
				}
				wantError(t, err, catalog.ErrConflict.Error(), c.limit)
				rival.Expect(table.Where("v = 1"))
			})
		})
	}
}

func TestManyGoroutinesAndHandlesLoseNothing(t *testing.T) {
	l := newLake(t)
	handles := []tbl{l.create("a.t", "v int"), l.reopen().open("a.t"), l.reopen().open("a.t")}
	var want []string
	var wg sync.WaitGroup
	for writer := range 12 {
		for i := range 5 {
			want = append(want, fmt.Sprint(writer*5+i))
		}
		mine := want[writer*5:]
		wg.Go(func() {
			for _, row := range mine {
				if _, err := handles[writer%3].Append(t.Context(), textRows(row)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	wg.Wait()
	handles[0].Expect(everything, want...)
}

func TestATransactionIsSeenWholeOrNotAtAll(t *testing.T) {
	ctx, l := t.Context(), newLake(t)
	tb := l.create("a.t", "v int")
	var ended *table.Tx
	changes := func(last string) func(tx *table.Tx) error {
		return func(tx *table.Tx) error {
			ended = tx
			must(0, tx.Append(ctx, textRows("1")))(t)
			must(0, tx.Alter(t.Context(), table.SetProperties(map[string]string{"loaded": last})))(t)
			tb.Expect(everything)
			_ = tx.Append(ctx, textRows(last)) // ignoring a failure must not commit the rest
			return nil
		}
	}
	wantError(t, tb.Transact(ctx, changes("x")), `"x"`)
	if files := l.files(".parquet"); len(files) != 0 || tb.entry().Metadata.Properties["loaded"] != "" {
		t.Errorf("a failed transaction left %q", files)
	}

	var commit table.Commit
	must(0, tb.Transact(ctx, func(tx *table.Tx) error {
		tx.OnCommit(func(c table.Commit) { commit = c })
		return changes("2")(tx)
	}))(t)
	tb.Expect(table.AtSnapshot(commit.SnapshotID), "1", "2")
	if meta := tb.entry().Metadata; meta.Properties["loaded"] != "2" || len(must(meta.MetadataLog())(t)) != 1 || commit.AddedRows != 2 {
		t.Errorf("got %+v and properties %v; want one commit with everything", commit, meta.Properties)
	}
	wantError(t, ended.Append(ctx, textRows("3")), "has ended")
}

func TestOldMetadataGoesOnlyAfterItsGrace(t *testing.T) {
	for property, deletes := range map[string]bool{"comment": true, "gc.enabled": false, "write.metadata.delete-after-commit.enabled": false} {
		synctest.Test(t, func(t *testing.T) {
			l := newLake(t)
			tb := l.create("a.t", "v int", table.Properties(map[string]string{"write.metadata.previous-versions-max": "2", property: "false"}))
			for range 5 {
				tb.Add("1")
			}
			time.Sleep(catalog.MetadataGrace - time.Second)
			tb.Add("1")
			young := len(l.files(".json"))
			time.Sleep(time.Second)
			tb.Add("1")
			want := 8
			if deletes {
				want = 5 // the current one, two in its log, and two that left it just now
			}
			if got := len(l.files(".json")); young != 7 || got != want {
				t.Errorf("%s=false: %d files, then %d; want 7, then %d", property, young, got, want)
			}
		})
	}
}

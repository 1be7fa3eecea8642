package stream_test

import (
	"context"
	"errors"
	"math"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/stream"
	"github.com/lakekit/lakekit/table"
)

func TestRowsAreCommittedByTimeSizeFlushOrClose(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, l := t.Context(), newLake(t)
		w := l.open(stream.FlushSize(3 * eventSize))
		takes := func(want time.Duration, wait func(context.Context) error) {
			t.Helper()
			started := time.Now()
			if l.check(wait(ctx)); time.Since(started) != want {
				t.Errorf("it took %v, want %v", time.Since(started), want)
			}
		}
		time.Sleep(time.Hour + time.Second)
		l.add(w, 1)
		time.Sleep(4 * time.Second)
		l.expect()
		takes(6*time.Second, l.add(w, 2).Wait)
		l.expect(1, 2)

		l.add(w, 3)
		takes(0, must(w.Add(ctx, event{ID: 4}, event{ID: 5}))(t).Wait)
		l.add(w, 6)
		takes(0, w.Flush)
		l.expect(1, 2, 3, 4, 5, 6)
		takes(0, w.Flush)
		last := l.add(w, 7)
		takes(0, w.Close)
		takes(0, last.Wait)
		takes(0, w.Close)

		_, err := w.Add(ctx, event{ID: 8})
		l.wantError(err, stream.ErrClosed)
		if l.expect(1, 2, 3, 4, 5, 6, 7); l.commits() != 4 {
			t.Errorf("got %d commits, want 4", l.commits())
		}
	})
}

func TestABadRowFailsOnlyItsOwnCall(t *testing.T) {
	for spec, bad := range map[string]event{
		"bucket(2, id)":    {Tags: []string{"\xff"}},
		"truncate(10, id)": {ID: math.MinInt64},
	} {
		l := newLake(t, table.PartitionBy(spec))
		w := l.open()
		l.add(w, 1)
		_, err := w.Add(t.Context(), event{ID: 2}, bad)
		if refused, ok := errors.AsType[*schema.ValueError](err); !ok || refused.Row != 1 {
			t.Errorf("%s: got %v, want an error about the second row", spec, err)
		}
		l.add(w, 3)
		l.check(w.Close(t.Context()))
		l.expect(1, 3)
	}
}

func TestTheCallerMayReuseItsMemory(t *testing.T) {
	l := newLake(t)
	w, rows := l.open(), []event{{1, []string{"kept"}}}
	must(w.Add(t.Context(), rows...))(t)
	rows[0].ID, rows[0].Tags[0] = 2, "changed"
	l.check(w.Close(t.Context()))
	if diff := cmp.Diff([]event{{1, []string{"kept"}}}, l.events()); diff != "" {
		t.Error(diff)
	}
}

func TestAFullBufferHoldsCallersUntilTheCatalogIsBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLake(t, table.MemoryBudget(8*2*eventSize)) // for buffers of two rows
		w := l.open()
		l.down.Store(true)
		first := l.add(w, 1)
		for id := range int64(3) {
			l.add(w, id+2)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		_, refused := w.Add(ctx, event{ID: -1})
		for _, err := range []error{refused, first.Wait(ctx)} {
			if !errors.Is(err, context.DeadlineExceeded) || !strings.Contains(err.Error(), errDown.Error()) {
				t.Errorf("got %v, want the deadline and the reason for the wait", err)
			}
		}

		time.AfterFunc(time.Minute, func() { l.down.Store(false) })
		l.check(l.add(w, 5).Wait(t.Context()))
		l.check(first.Wait(ctx))
		l.expect(1, 2, 3, 4, 5)
	})
}

func TestEveryRowAcceptedFromManyGoroutinesIsThereOnce(t *testing.T) {
	const callers, each = 8, 2000
	l := newLake(t)
	w := l.open(stream.FlushSize(1000*eventSize), stream.FlushEvery(time.Millisecond))
	var accepted [callers]int64
	var wg sync.WaitGroup
	for caller := range int64(callers) {
		wg.Go(func() {
			for ; accepted[caller] < each; accepted[caller]++ {
				if _, err := w.Add(t.Context(), event{ID: caller*each + accepted[caller]}); err != nil {
					l.wantError(err, stream.ErrClosed)
					return
				}
			}
			l.wantError(w.Close(t.Context()), nil) // while the others are still adding
		})
	}
	wg.Wait()
	var want []int64
	for caller, n := range accepted {
		for i := range n {
			want = append(want, int64(caller)*each+i)
		}
	}
	l.expect(want...)
}

func TestWaitingRowsFollowAChangeOfSchema(t *testing.T) {
	l := newLake(t)
	w := l.open()
	must(w.Add(t.Context(), event{1, []string{"before"}}))(t)
	must(l.table.Alter(t.Context(), table.RenameColumn("tags", "labels"), table.AddColumn("tags", schema.Long),
		table.RenameColumn("id", "n"), table.SetPartitioning("bucket(2, n)")))(t)
	l.check(w.Flush(t.Context()))
	must(w.Add(t.Context(), event{2, []string{"after"}}))(t)
	l.check(w.Flush(t.Context()))
	want := map[int64]string{1: "before", 2: "after"}
	for _, e := range l.events() {
		if strings.Join(e.Tags, "") != want[e.ID] {
			t.Errorf("got %v", e)
		}
	}
	l.expect(1, 2)

	must(l.table.Alter(t.Context(), table.DropColumn("labels")))(t)
	l.add(w, 3)
	if err := w.Close(t.Context()); err == nil {
		t.Error("rows were committed without a column for one of their fields")
	}
}

func TestWhatCouldNeverBeCommittedIsRefusedAtOnce(t *testing.T) {
	ctx, l := t.Context(), newLake(t)
	second := func(_ any, err error) error { return err }
	for want, err := range map[string]error{
		`"other"`:       second(stream.Open[struct{ Other int }](ctx, l.table)),
		"size above 0":  second(stream.Open[event](ctx, l.table, stream.FlushSize(0))),
		"writer's name": second(stream.Open[event](ctx, l.table, stream.Name(""))),
		"stream.Name":   second(l.open().AddUpTo(ctx, "1")),
		"of UTF-8":      second(l.open(stream.Name("w")).AddUpTo(ctx, "\xff")),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %s", err, want)
		}
	}
}

func BenchmarkAddOneRow(b *testing.B) {
	ctx, l := b.Context(), newLake(b)
	orders := must(table.Create(ctx, l.cat, "a.orders", schema.MustOf[Order]()))(b)
	w := must(stream.Open[Order](ctx, orders))(b)
	at := time.Now()
	b.ReportAllocs()
	b.ResetTimer()
	for id := range int64(b.N) {
		if _, err := w.Add(ctx, Order{id, at, "Oslo"}); err != nil {
			b.Fatal(err)
		}
	}
	l.check(w.Close(ctx))
}

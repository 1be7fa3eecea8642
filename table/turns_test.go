package table_test

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/storage"
)

// slowed is a catalog whose commits take a while.
type slowed struct {
	catalog.Catalog
	by time.Duration
}

func (s slowed) Commit(ctx context.Context, base *catalog.Entry, c catalog.Change) (*catalog.Entry, error) {
	time.Sleep(s.by)
	return s.Catalog.Commit(ctx, base, c)
}

func (l lake) openSlowed(by time.Duration) tbl {
	l.Catalog = slowed{l.Catalog, by}
	return l.open("a.t")
}

func TestASlowWriterGetsATurnAmongRivalsThatNeverPause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLake(t, inMemory())
		l.create("a.t", "v int")
		ctx, stop := context.WithTimeout(t.Context(), 30*time.Second)
		var rivals sync.WaitGroup
		for range 2 {
			rival := l.openSlowed(20 * time.Millisecond)
			rivals.Go(func() {
				for ctx.Err() == nil {
					_, _ = rival.Append(ctx, textRows("0")) // it fails only when the test ends
				}
			})
		}
		time.Sleep(time.Second)
		if _, err := l.openSlowed(50*time.Millisecond).Append(ctx, textRows("1")); err != nil {
			t.Error(err)
		}
		stop()
		rivals.Wait()
		time.Sleep(time.Minute) // the loops' last pauses
	})
}

func TestTheClaimOfAWriterThatDiedRunsOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLake(t, inMemory())
		entry := l.create("a.t", "v int").entry()
		claim := entry.Metadata.MetadataLocation() + "/lakekit-waiting"
		must(0, storage.WriteAll(t.Context(), entry.Files, claim, []byte("99999999 dead")))(t)
		tb, started := l.openSlowed(time.Millisecond), time.Now()
		for range 40 {
			tb.Add("1")
		}
		if _, err := entry.Files.Open(t.Context(), claim, -1); err == nil || time.Since(started).Round(time.Second) != 10*time.Second {
			t.Errorf("after %v, opening the claim gives %v; want it gone after one wait of 10s", time.Since(started), err)
		}
	})
}

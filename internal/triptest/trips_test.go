package triptest

import (
	"fmt"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/orders"
	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/maintenance"
	"github.com/lakekit/lakekit/storage/storagetest"
	"github.com/lakekit/lakekit/table"
)

const name = "a.t"

// A farLake is on a store whose requests take simulated time.
type farLake struct {
	tabletest.Lake
	store   *storagetest.Distant
	options []catalog.Option
}

func farAway(t *testing.T, test func(*testing.T, farLake)) {
	synctest.Test(t, func(t *testing.T) { test(t, newFarLake(t)) })
}

func newFarLake(t *testing.T) farLake {
	store := &storagetest.Distant{Store: new(storagetest.Memory)}
	options := []catalog.Option{catalog.Warehouse("mem://lake"), catalog.Store(store)}
	return farLake{tabletest.NewLake(t, options...), store, options}
}

func (l farLake) cold(opts ...table.Option) tabletest.Table {
	return l.Reopen(l.options...).Open(name, opts...)
}

type cost struct {
	storagetest.Traffic
	trips int
}

func (l farLake) costOf(do func()) cost {
	l.store.Take()
	start := time.Now()
	do()
	return cost{l.store.Take(), int(time.Since(start) / storagetest.RoundTrip)}
}

func TestAWarmCommitIsOneRoundTrip(t *testing.T) {
	farAway(t, func(t *testing.T, l farLake) {
		tb := l.Create(name, "v int")
		tb.Add("0")
		const commits = 40
		total := l.costOf(func() {
			for range commits {
				tb.Add("1")
			}
		})
		// Four files each. Every tenth merges manifests, and every eighth looks for a claim.
		if total.trips != commits || total.Writes != 4*commits+commits/10 || total.Reads != commits/8 || total.Deletes+total.Lists > 0 {
			t.Errorf("%d commits cost %+v", commits, total)
		}
	})
}

func TestOldMetadataIsDeletedInBatches(t *testing.T) {
	farAway(t, func(t *testing.T, l farLake) {
		tb := l.Create(name, "v int", table.Properties(map[string]string{"write.metadata.previous-versions-max": "1"}))
		commit := func(times int) {
			for range times {
				tb.Add("1")
				time.Sleep(catalog.MetadataGrace / 20)
			}
		}
		commit(22)
		if c := l.costOf(func() { commit(32) }); c.Deletes != 2 {
			t.Errorf("32 commits cost %+v, want 2 deletes", c)
		}
	})
}

// manyCommits leaves so many small files, each in a manifest of its own.
func manyCommits(l tabletest.Lake, n int) {
	tb := l.Create(name, "v int", table.Properties(map[string]string{"commit.manifest-merge.enabled": "false"}))
	for i := range n {
		tb.Add(strconv.Itoa(i))
	}
}

func TestSmallFilesAreReadSideBySide(t *testing.T) {
	farAway(t, func(t *testing.T, l farLake) {
		const files = 60
		manyCommits(l.Lake, files)
		ctx := t.Context()
		for _, c := range []struct {
			what         string
			do           func(tabletest.Table)
			reads, trips int
		}{
			{"a plan", func(tb tabletest.Table) { tabletest.Must(tb.Scan().Plan(ctx))(t) }, 2 + files, 3},
			{"a scan", func(tb tabletest.Table) { tb.Rows() }, 2 + 2*files, 4},
			{"a plan to expire", func(tb tabletest.Table) {
				tabletest.Must(maintenance.PlanExpiry(ctx, tb.Table, maintenance.ExpireOptions{}))(t)
			}, 1, 1},
			{"a search for orphans", func(tb tabletest.Table) {
				tabletest.Must(maintenance.PlanOrphans(ctx, tb.Table, maintenance.OrphanOptions{}))(t)
			}, 1 + 2*files, 3 + 4}, // and four listings
			{"a compaction", func(tb tabletest.Table) {
				tabletest.Must(tabletest.Must(maintenance.PlanCompaction(ctx, tb.Table, maintenance.CompactOptions{}))(t).Run(ctx))(t)
			}, 3 + 3*files, 9}, // the commit reads the list and manifests again
		} {
			if got := l.costOf(func() { c.do(l.cold()) }); got.Reads != c.reads || got.trips != c.trips {
				t.Errorf("%s costs %+v, want %d reads in %d round trips", c.what, got, c.reads, c.trips)
			}
		}
	})
}

const manyOrders = 400_000

func largeFile(t *testing.T, l tabletest.Lake) (bytes int64) {
	return tabletest.Must(l.Create(name, orders.DDL).Append(t.Context(), table.Rows(orders.Rows(manyOrders, 1))))(t).AddedBytes
}

// sumOfIDs reads whole orders.
func sumOfIDs(tb tabletest.Table, where string) (sum int64) {
	for order, err := range table.Read[orders.Order](tb.T.Context(), tb.Scan(table.Where(where))) {
		sum += tabletest.Must(order, err)(tb.T).OrderID
	}
	return sum
}

// This one runs in real time: a part that waits for a page holds its lock, which stops a simulated clock.
func TestALargeFileIsReadInFewRanges(t *testing.T) {
	l := newFarLake(t)
	size, all := largeFile(t, l.Lake), orders.Rows(manyOrders, 1)
	id := all[manyOrders/2].OrderID
	for _, c := range []struct {
		where  string
		keep   func(*orders.Order) bool
		budget int64
		reads  int     // at most; the metadata, list, manifest and footer take four
		share  float64 // of the file's bytes, at most
	}{
		{fmt.Sprint("order_id = ", id), func(o *orders.Order) bool { return o.OrderID == id }, 512 << 20, 15, 0.3},
		{"order_id >= 0", func(*orders.Order) bool { return true }, 512 << 20, 7, 1.05},
		{"store_id = 7", func(o *orders.Order) bool { return o.StoreID == 7 }, 512 << 20, 8, 1.05},
		{"note like '%none%'", func(*orders.Order) bool { return false }, 512 << 20, 5, 0.5},
		{"order_id >= 0", func(*orders.Order) bool { return true }, 8 << 20, 100, 1.6},
	} {
		var want, got int64
		for i := range all {
			if c.keep(&all[i]) {
				want += all[i].OrderID
			}
		}
		cost := l.costOf(func() { got = sumOfIDs(l.cold(table.MemoryBudget(c.budget)), c.where) })
		if got != want || cost.Reads > c.reads || float64(cost.Bytes) > c.share*float64(size) {
			t.Errorf("%s within %d bytes: the IDs add up to %d, want %d; it cost %+v of a file of %d bytes", c.where, c.budget, got, want, cost, size)
		}
	}
}

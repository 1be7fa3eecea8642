package maintenance_test

import (
	"context"
	"path"
	"runtime"
	"sync"
	"testing"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/maintenance"
	"github.com/lakekit/lakekit/storage"
	"github.com/lakekit/lakekit/table"
)

// A heapWatch looks at the live heap now and then as files are opened, and holds up all
// who open one meanwhile.
type heapWatch struct {
	storage.Store
	mu              sync.Mutex
	manifests, data int
	peak            int64
}

func (w *heapWatch) Open(ctx context.Context, location string, size int64) (storage.File, error) {
	w.mu.Lock()
	look := func(count *int, every int) {
		if *count++; *count%every == 0 {
			w.peak = max(w.peak, tabletest.LiveHeap())
		}
	}
	switch path.Ext(location) {
	case ".avro":
		look(&w.manifests, 60)
	case ".parquet":
		look(&w.data, 4000)
	}
	w.mu.Unlock()
	return w.Store.Open(ctx, location, size)
}

// Whatever holds a task or a path for each file takes over 250 bytes for each.
func TestMemoryDoesNotFollowTheNumberOfFiles(t *testing.T) {
	const files, mostEach = 30_000, 150
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2)) // what is in flight follows the cores
	watch := &heapWatch{Store: tabletest.Phantoms{Store: storage.New(nil)}}
	lake := tabletest.NewLake(t, catalog.Store(watch), catalog.Cache(storage.NewCache(256<<10)))
	lake.Damaged() // verified below, without reading every row
	tb := lake.Create("a.t", "id long", table.FormatVersion(3), table.MemoryBudget(4<<20),
		table.Properties(map[string]string{"commit.manifest.target-size-bytes": "32768", "write.avro.compression-codec": "none"}))
	tb.Add("1", "3")
	lake.AddPhantoms(tb, files-1)

	ctx := t.Context()
	for _, op := range []struct {
		name string
		// run returns a result to hold on to, and how many files it dealt with.
		run func() (any, int64)
	}{
		{"count", func() (any, int64) { return nil, tabletest.Must(tb.Scan().Count(ctx))(t) / 2 }},
		{"scan", func() (any, int64) {
			e := tabletest.Must(tb.Scan().Explain(ctx))(t)
			return e, e.RowsMatched / 2
		}},
		{"inspect", func() (any, int64) { return nil, tabletest.Must(tb.Scan().Partitions(ctx))(t)[0].Files }},
		{"health", func() (any, int64) { return nil, tabletest.Must(maintenance.Health(ctx, tb.Table))(t).Files.Count }},
		{"compact", func() (any, int64) {
			plan := tabletest.Must(maintenance.PlanCompaction(ctx, tb.Table, maintenance.CompactOptions{}))(t)
			return plan, int64(plan.Files)
		}},
		{"verify", func() (any, int64) {
			report := tabletest.Must(maintenance.Verify(ctx, tb.Table, maintenance.VerifyOptions{}))(t)
			return report, report.Files - int64(len(report.Faults))
		}},
		{"erase", func() (any, int64) {
			plan := tabletest.Must(maintenance.PlanErasure(ctx, tb.Table, table.Where("id = 2"), maintenance.EraseOptions{}))(t)
			return plan, int64(watch.data)
		}},
	} {
		before := tabletest.LiveHeap()
		watch.manifests, watch.data, watch.peak = 0, 0, 0
		result, done := op.run()
		each := (max(watch.peak, tabletest.LiveHeap()) - before) / files
		runtime.KeepAlive(result)
		if t.Logf("%s: %d bytes for each file", op.name, each); done != files || watch.peak == 0 || each > mostEach {
			t.Errorf("%s dealt with %d files, in %d bytes each", op.name, done, each)
		}
	}

	watch.manifests = 0
	manifests := len(tabletest.Must(tb.Scan().Manifests(ctx))(t))
	if rows := tb.Rows(table.Limit(3)); len(rows) != 3 || watch.manifests > manifests/2 {
		t.Errorf("%d rows took %d reads of %d manifests", len(rows), watch.manifests, manifests)
	}
	if e := tabletest.Must(tb.Scan(table.Limit(3)).Explain(ctx))(t); e.Files != files {
		t.Errorf("a limit has %d files explained", e.Files)
	}
}

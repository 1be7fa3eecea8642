package maintenance_test

import (
	"context"
	"flag"
	"fmt"
	"iter"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/maintenance"
	"github.com/lakekit/lakekit/storage"
)

var orphanCount = flag.Int("orphans", 50_000, "how many orphans the test of memory lists")

// orphanFlood adds made-up files to each listing.
type orphanFlood struct{ storage.Store }

func (s orphanFlood) List(ctx context.Context, folder string) iter.Seq2[storage.Object, error] {
	return func(yield func(storage.Object, error) bool) {
		for i := range *orphanCount {
			location := fmt.Sprintf("%s/data/day=%d/%s.parquet", folder, i/1000, uuid.New())
			if !yield(storage.Object{Location: location, Size: 1, Modified: time.Unix(1, 0)}, nil) {
				return
			}
		}
		s.Store.List(ctx, folder)(yield)
	}
}

func TestOrphansTakeLittleMemoryEach(t *testing.T) {
	tb := tabletest.NewLake(t, catalog.Store(orphanFlood{storage.New(nil)})).Create("a.t", "id long")
	before := tabletest.LiveHeap()
	plan := tabletest.Must(maintenance.PlanOrphans(t.Context(), tb.Table, maintenance.OrphanOptions{}))(t)
	each := (tabletest.LiveHeap() - before) / int64(*orphanCount)
	if t.Logf("%d bytes for each", each); plan.Files != int64(*orphanCount) || each > 80 {
		t.Errorf("planned %d files, in %d bytes each", plan.Files, each)
	}
}

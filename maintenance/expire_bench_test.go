package maintenance_test

import (
	"context"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/maintenance"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/storage/storagetest"
	"github.com/lakekit/lakekit/table"
)

// BenchmarkExpiry works out, for profiling, the files that an expiry would delete.
func BenchmarkExpiry(b *testing.B) {
	for _, c := range []struct {
		snapshots, kept int
		merge           string
	}{{1001, 1, "true"}, {1001, 1, "false"}, {5030, 5000, "true"}} {
		b.Run(fmt.Sprintf("%d to %d merge=%s", c.snapshots, c.kept, c.merge), func(b *testing.B) {
			ctx := context.WithoutCancel(b.Context())
			cat := tabletest.Must(catalog.Open(ctx, "sqlite:///"+filepath.Join(b.TempDir(), "catalog.db"),
				catalog.Warehouse("s3://lake"), catalog.Store(&storagetest.Memory{})))(b)
			defer cat.Close()
			t := tabletest.Must(table.Create(ctx, cat, "a.t", tabletest.Must(schema.Parse("v int"))(b),
				table.Properties(map[string]string{"commit.manifest-merge.enabled": c.merge})))(b)
			for range c.snapshots {
				before := tabletest.Must(t.Entry(ctx))(b)
				tabletest.Must(t.Append(ctx, tabletest.TextRows("1")))(b)
				tabletest.Must(0, before.Files.Delete(ctx, before.Location))(b) // they would fill the memory
			}
			for b.Loop() {
				plan := tabletest.Must(maintenance.PlanExpiry(ctx, t, maintenance.ExpireOptions{MaxSnapshots: c.kept}))(b)
				tabletest.Must(plan.Preview(ctx))(b)
			}
		})
	}
}

package maintenance_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/orders"
	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/maintenance"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

func BenchmarkCompaction(b *testing.B) {
	for _, size := range []struct{ files, rows int }{{200, 25_000}, {1000, 100}} {
		b.Run(fmt.Sprint(size.files, "x", size.rows), func(b *testing.B) {
			ctx, dir := b.Context(), b.TempDir()
			connect := func() catalog.Catalog {
				return tabletest.Must(catalog.Open(ctx, "sqlite:///"+filepath.Join(dir, "catalog.db"), catalog.Warehouse(dir)))(b)
			}
			cat := connect()
			defer cat.Close()
			t := tabletest.Must(table.Create(ctx, cat, "a.t", tabletest.Must(schema.Parse(orders.DDL))(b)))(b)
			rows := orders.Rows(size.files*size.rows, 1)
			var start table.Commit
			for ; len(rows) > 0; rows = rows[size.rows:] {
				start = tabletest.Must(t.Append(ctx, table.Rows(rows[:size.rows])))(b)
			}
			for b.Loop() {
				cold := connect()
				own := tabletest.Must(table.Open(ctx, cold, "a.t"))(b)
				plan := tabletest.Must(maintenance.PlanCompaction(ctx, own, maintenance.CompactOptions{}))(b)
				if report := tabletest.Must(plan.Run(ctx))(b); report.RemovedFiles != size.files {
					b.Fatalf("got %+v", report)
				}
				b.StopTimer()
				cold.Close()
				tabletest.Must(t.Rollback(ctx, table.AtSnapshot(start.SnapshotID)))(b)
				b.StartTimer()
			}
		})
	}
}

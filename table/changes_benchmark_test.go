package table_test

import (
	"path/filepath"
	"testing"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/catalog/sqlite"
	"github.com/lakekit/lakekit/internal/orders"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

// BenchmarkChanges is for profiling: 10,000 of a million rows are updated.
func BenchmarkChanges(b *testing.B) {
	ctx, rows := b.Context(), table.Rows(orders.Rows(1_000_000, 1))
	for _, mode := range []metadata.RowMode{metadata.CopyOnWrite, metadata.MergeOnRead} {
		cat := must(catalog.Open(ctx, sqlite.URI(filepath.Join(b.TempDir(), "catalog.db"))))(b)
		b.Cleanup(func() { cat.Close() })
		tb := must(table.Create(ctx, cat, "a.t", must(schema.Parse(orders.DDL))(b), rowsGoBy(mode)))(b)
		loaded := must(tb.Append(ctx, rows))(b)
		must(tb.Update(ctx, table.Set{"status": "recalled"}, table.Where("order_id < 10000")))(b)
		b.Run(string(mode), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				var n int64
				for batch, err := range tb.Changes(after(loaded), table.Point{}).Batches(ctx) {
					n += must(batch, err)(b).NumRows()
				}
				if n != 20_000 {
					b.Fatalf("got %d changes", n)
				}
			}
		})
	}
}

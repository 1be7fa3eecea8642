package table_test

import (
	"path/filepath"
	"testing"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/catalog/sqlite"
	"github.com/lakekit/lakekit/internal/orders"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

// BenchmarkAppend is for profiling. The comparison with other engines is in bench.
func BenchmarkAppend(b *testing.B) {
	for name, c := range map[string]struct{ rows, snapshots int }{"small": {100, 1000}, "large": {5_000_000, 0}} {
		b.Run(name, func(b *testing.B) {
			cat := must(catalog.Open(b.Context(), sqlite.URI(filepath.Join(b.TempDir(), "catalog.db"))))(b)
			defer cat.Close()
			tb := must(table.Create(b.Context(), cat, "a.t", must(schema.Parse(orders.DDL))(b)))(b)
			rows := table.Rows(orders.Rows(c.rows, 1))
			for range c.snapshots {
				must(tb.Append(b.Context(), rows))(b)
			}
			b.ReportAllocs()
			for b.Loop() {
				must(tb.Append(b.Context(), rows))(b)
			}
		})
	}
}

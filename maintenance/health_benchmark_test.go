package maintenance_test

import (
	"testing"

	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/maintenance"
	"github.com/lakekit/lakekit/table"
)

// BenchmarkLongHistory looks, with cold caches, at 200,000 files in 10,000 snapshots.
func BenchmarkLongHistory(b *testing.B) {
	ctx := b.Context()
	store, location := tabletest.LongHistory(b, []byte{0})
	open := func() *table.Table { return tabletest.Must(table.OpenFile(ctx, location, table.Store(store)))(b) }

	b.Run("health", func(b *testing.B) {
		for b.Loop() {
			if r := tabletest.Must(maintenance.Health(ctx, open()))(b); r.Files.ToCompact != 200_000 {
				b.Fatalf("got %+v", r)
			}
		}
	})
	b.Run("verify", func(b *testing.B) {
		for b.Loop() {
			if r := tabletest.Must(maintenance.Verify(ctx, open(), maintenance.VerifyOptions{}))(b); r.Files != 200_000 || len(r.Faults) > 0 {
				b.Fatalf("got %+v", r)
			}
		}
	})
}

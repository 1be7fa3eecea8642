package table_test

import (
	"flag"
	"math/rand/v2"
	"testing"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/orders"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

var (
	upsertTableRows = flag.Int("upsert.table", 5_000_000, "rows in the table of BenchmarkUpsert")
	upsertInputRows = flag.Int("upsert.input", 10_000, "rows in its input")
)

// BenchmarkUpsert changes one column of scattered rows. It holds few rows itself, so
// that the peak memory of the process is the upsert's.
func BenchmarkUpsert(b *testing.B) {
	const pattern = 100_000
	some, ctx := orders.Rows(pattern, 1), b.Context()
	rows := func(n int, id func(i int) int, more float64) table.Source {
		return table.Seq(func(yield func(orders.Order) bool) {
			for i := range n {
				at := id(i)
				o := some[at%pattern]
				if o.OrderID, o.Amount = int64(at), o.Amount+more; !yield(o) {
					return
				}
			}
		})
	}
	cat := must(catalog.Open(ctx, "sqlite:///"+b.TempDir()+"/catalog.db", catalog.Warehouse(b.TempDir())))(b)
	defer cat.Close()
	tb := must(table.Create(ctx, cat, "a.orders", must(schema.Parse(orders.DDL))(b), table.Key("order_id")))(b)
	must(tb.Append(ctx, rows(*upsertTableRows, func(i int) int { return i }, 0)))(b)
	const prime = 2_147_483_647
	for b.Loop() {
		first := rand.IntN(*upsertTableRows)
		scattered := rows(*upsertInputRows, func(i int) int { return int((int64(first) + int64(i)*prime) % int64(*upsertTableRows)) }, 1)
		if c := must(tb.Upsert(ctx, scattered, table.Merge{}, table.DryRun()))(b); c.UpdatedRows != int64(*upsertInputRows) {
			b.Fatal(c)
		}
	}
}

package console

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"testing"
	"time"

	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/server"
	"github.com/lakekit/lakekit/table"
)

// serve serves a lake on a loopback port until the test ends, and returns its origin.
func serve(t *testing.T, lake tabletest.Lake, options ...server.Option) string {
	s := tabletest.Must(server.New(lake.Catalog, options...))(t)
	listener := tabletest.Must(net.Listen("tcp", "127.0.0.1:0"))(t)
	ctx, stop := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- s.Serve(ctx, listener) }()
	t.Cleanup(func() {
		if stop(); <-ended != nil {
			t.Error("the server did not stop cleanly")
		}
	})
	return "http://" + listener.Addr().String()
}

// newShop returns a lake of generated data, whose orders have a history of every kind.
func newShop(t *testing.T) tabletest.Lake {
	ctx, lake, random := t.Context(), tabletest.NewLake(t), rand.New(rand.NewPCG(1, 2))
	orders := lake.Create("sales.orders", "order_id long not null, ordered_at timestamptz, city string, qty int, amount decimal(9,2)",
		table.PartitionBy("day(ordered_at)"), table.Key("order_id"), table.Properties(map[string]string{"owner": "finance"}))
	id, day, batch := 0, time.Date(2026, 7, 1, 0, 0, 0, 0, time.UTC), int64(0)
	add := func(days int, suffix string, opts ...table.WriteOption) {
		var rows []string
		for range days {
			for range 300 + random.IntN(900) {
				id++
				rows = append(rows, fmt.Sprintf("%d|%s|%s|%d|%.2f%s", id, day.Add(time.Duration(random.IntN(86400))*time.Second).Format(time.RFC3339),
					[]string{"Oslo", "Lisbon", "Kyoto", "Quito"}[id%4], 1+random.IntN(9), 5+200*random.Float64(), suffix))
			}
			day = day.AddDate(0, 0, 1)
		}
		tabletest.Must(orders.Append(ctx, tabletest.TextRows(rows...), opts...))(t)
	}
	checkout := func() table.WriteOption {
		batch++
		return table.Batch("checkout", batch, fmt.Sprint("offset=", id))
	}
	add(14, "", table.Label("source", "archive"))
	add(4, "", checkout())
	tabletest.Must(orders.CreateTag(ctx, table.Ref{Name: "q2-close"}))(t)
	add(3, "", checkout())
	tabletest.Must(orders.CreateBranch(ctx, table.Ref{Name: "backfill"}))(t)
	add(2, "", table.OnBranch("backfill"), table.Label("run", "42"))
	tabletest.Must(orders.Alter(ctx, table.RenameColumn("qty", "units"), table.WidenColumn("units", schema.Long)))(t)
	tabletest.Must(orders.Update(ctx, table.Set{"city": "Bergen"}, table.Where("order_id in (4, 8, 12)")))(t)
	tabletest.Must(orders.Alter(ctx, table.AddColumn("coupon", schema.String), table.DocumentColumn("amount", "In euros, with tax")))(t)
	add(1, "|NULL", table.OnBranch("backfill"), table.Label("run", "43"))
	add(4, "|SUMMER", checkout())
	tabletest.Must(orders.Delete(ctx, table.Where("order_id between 100 and 139")))(t)
	add(2, "|NULL", checkout())

	lake.Create("sales.customers", "id long, name string").Add("1|Ada", "2|Bo")
	clicks := lake.Create("web.clicks", "id long")
	for i := range 14 {
		clicks.Add(fmt.Sprint(i))
	}
	return lake
}

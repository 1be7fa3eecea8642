package stream_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strconv"
	"time"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/catalog/sqlite"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/stream"
	"github.com/lakekit/lakekit/table"
)

type Order struct {
	ID   int64     `iceberg:"order_id"`
	At   time.Time `iceberg:"ordered_at"`
	City string    `iceberg:"city"`
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// newOrders returns an empty table in a warehouse that done removes.
func newOrders(ctx context.Context) (orders *table.Table, done func()) {
	dir, err := os.MkdirTemp("", "warehouse")
	check(err)
	cat, err := catalog.Open(ctx, sqlite.URI(dir+"/catalog.db"))
	check(err)
	orders, err = table.Create(ctx, cat, "sales.orders", schema.MustOf[Order]())
	check(err)
	return orders, func() {
		check(cat.Close())
		check(os.RemoveAll(dir))
	}
}

func Example() {
	ctx := context.Background()
	orders, done := newOrders(ctx)
	defer done()

	w, err := stream.Open[Order](ctx, orders, stream.FlushEvery(10*time.Millisecond))
	check(err)

	receipt, err := w.Add(ctx, Order{1, time.Now(), "Oslo"})
	check(err)
	check(receipt.Wait(ctx))

	count, err := orders.Scan().Count(ctx)
	check(err)
	fmt.Println(count, "order is durable")
	check(w.Close(ctx))
	// Output: 1 order is durable
}

// A consumer keeps its position in the table, with the rows. Wherever a run ends,
// the next one goes on from the first message that is not in the table.
func ExampleWriter_AddUpTo() {
	ctx := context.Background()
	orders, done := newOrders(ctx)
	defer done()

	consume := func(topic []Order) {
		w, err := stream.Open[Order](ctx, orders, stream.Name("orders-topic"))
		check(err)
		offset := 0
		if checkpoint := w.Checkpoint(); checkpoint != "" {
			offset, err = strconv.Atoi(checkpoint)
			check(err)
		}
		fmt.Println("starting at offset", offset)
		for ; offset < len(topic); offset++ {
			_, err := w.AddUpTo(ctx, strconv.Itoa(offset+1), topic[offset])
			check(err)
		}
		check(w.Close(ctx))
	}
	topic := []Order{{1, time.Now(), "Oslo"}, {2, time.Now(), "Lima"}, {3, time.Now(), "Pune"}}
	consume(topic[:2])
	consume(topic)

	count, err := orders.Scan().Count(ctx)
	check(err)
	fmt.Println(count, "orders")
	// Output:
	// starting at offset 0
	// starting at offset 2
	// 3 orders
}

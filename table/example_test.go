package table_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/lakekit/lakekit/catalog"
	_ "github.com/lakekit/lakekit/catalog/sqlite"
	"github.com/lakekit/lakekit/schema"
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
	cat, err := catalog.Open(ctx, "sqlite:///"+dir+"/catalog.db", catalog.Warehouse(dir))
	check(err)
	orders, err = table.Create(ctx, cat, "sales.orders", schema.MustOf[Order](), table.PartitionBy("day(ordered_at)"))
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

	_, err := orders.Append(ctx, table.Rows([]Order{{1, time.Now(), "Oslo"}, {2, time.Now(), "Lima"}}))
	check(err)

	for order, err := range table.Read[Order](ctx, orders.Scan(table.Where("city = ?", "Lima"))) {
		check(err)
		fmt.Println(order.ID, order.City)
	}
	// Output: 2 Lima
}

func ExampleBatch() {
	ctx := context.Background()
	orders, done := newOrders(ctx)
	defer done()

	rows := table.Rows([]Order{{1, time.Now(), "Oslo"}})
	for range 2 { // as after a lost reply
		commit, err := orders.Append(ctx, rows, table.Batch("checkout", 1, "offset 100"))
		check(err)
		fmt.Println("added", commit.AddedRows, "repeat", commit.Repeat)
	}

	_, err := orders.Append(ctx, rows, table.Batch("checkout", 1, "offset 90"))
	fmt.Println("a stale replica is fenced:", errors.Is(err, table.ErrFenced))

	last, err := orders.Writer(ctx, "checkout")
	check(err)
	fmt.Println("resume with batch", last.Batch+1, "from", last.Checkpoint)
	// Output:
	// added 1 repeat false
	// added 0 repeat true
	// a stale replica is fenced: true
	// resume with batch 2 from offset 100
}

func ExampleTable_Transact() {
	ctx := context.Background()
	orders, done := newOrders(ctx)
	defer done()

	err := orders.Transact(ctx, func(tx *table.Tx) error {
		if err := tx.Append(ctx, table.Rows([]Order{{1, time.Now(), "Oslo"}})); err != nil {
			return err
		}
		return tx.Alter(ctx, table.SetProperties(map[string]string{"loaded-through": "2026-07-25"}))
	})
	check(err)

	count, err := orders.Scan().Count(ctx)
	check(err)
	entry, err := orders.Entry(ctx)
	check(err)
	fmt.Println(count, entry.Metadata.Properties["loaded-through"])
	// Output: 1 2026-07-25
}

func ExampleAtSnapshot() {
	ctx := context.Background()
	orders, done := newOrders(ctx)
	defer done()

	first, err := orders.Append(ctx, table.Rows([]Order{{1, time.Now(), "Oslo"}}))
	check(err)
	_, err = orders.Append(ctx, table.Rows([]Order{{2, time.Now(), "Lima"}}))
	check(err)

	then, err := orders.Scan(table.AtSnapshot(first.SnapshotID)).Count(ctx)
	check(err)
	now, err := orders.Scan().Count(ctx)
	check(err)
	fmt.Println(then, now)
	// Output: 1 2
}

func ExampleScan_Batches() {
	ctx := context.Background()
	orders, done := newOrders(ctx)
	defer done()

	_, err := orders.Append(ctx, table.Seq(func(yield func(Order) bool) {
		for id := range int64(1000) {
			if !yield(Order{id + 1, time.Unix(id, 0), "Oslo"}) {
				return
			}
		}
	}))
	check(err)

	for batch, err := range orders.Scan(table.Select("order_id"), table.Where("order_id > 997")).Batches(ctx) {
		check(err)
		fmt.Println(batch.Column(0))
	}
	// Output: [998 999 1000]
}

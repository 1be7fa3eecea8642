package table_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

// printOrders prints the table's rows in order of their IDs.
func printOrders(ctx context.Context, orders *table.Table) {
	var lines []string
	for order, err := range table.Read[Order](ctx, orders.Scan()) {
		check(err)
		lines = append(lines, fmt.Sprint(order.ID, " ", order.City))
	}
	slices.Sort(lines)
	fmt.Println(strings.Join(lines, ", "))
}

var noon = time.Date(2026, time.July, 25, 12, 0, 0, 0, time.UTC)

func ExampleTable_Upsert() {
	ctx := context.Background()
	orders, done := newOrders(ctx)
	defer done()
	_, err := orders.Append(ctx, table.Rows([]Order{{1, noon, "Oslo"}, {2, noon, "Lima"}}))
	check(err)

	commit, err := orders.Upsert(ctx, table.Rows([]Order{{2, noon, "Quito"}, {3, noon, "Accra"}}), table.Merge{Key: []string{"order_id"}})
	check(err)
	fmt.Println("updated", commit.UpdatedRows, "added", commit.AddedRows)
	printOrders(ctx, orders)
	// Output:
	// updated 1 added 1
	// 1 Oslo, 2 Quito, 3 Accra
}

func ExampleTable_Update() {
	ctx := context.Background()
	orders, done := newOrders(ctx)
	defer done()
	_, err := orders.Append(ctx, table.Rows([]Order{{1, noon, "Oslo"}, {2, noon, "Lima"}}))
	check(err)

	_, err = orders.Update(ctx, table.Set{"city": "Bergen"}, table.Where("city = ?", "Oslo"))
	check(err)
	printOrders(ctx, orders)
	// Output: 1 Bergen, 2 Lima
}

func ExampleTable_Overwrite() {
	ctx := context.Background()
	orders, done := newOrders(ctx)
	defer done()
	nextDay := noon.AddDate(0, 0, 1)
	_, err := orders.Append(ctx, table.Rows([]Order{{1, noon, "Oslo"}, {2, nextDay, "Lima"}}))
	check(err)

	// Only the days that the new rows fall in are replaced.
	_, err = orders.Overwrite(ctx, table.Rows([]Order{{3, nextDay, "Accra"}}), table.InputPartitions())
	check(err)
	printOrders(ctx, orders)
	// Output: 1 Oslo, 3 Accra
}

func ExampleTable_Revert() {
	ctx := context.Background()
	orders, done := newOrders(ctx)
	defer done()
	_, err := orders.Append(ctx, table.Rows([]Order{{1, noon, "Oslo"}, {2, noon, "Lima"}}))
	check(err)
	mistake, err := orders.Delete(ctx, table.Where("city = 'Oslo'"))
	check(err)
	_, err = orders.Append(ctx, table.Rows([]Order{{3, noon, "Accra"}}))
	check(err)

	_, err = orders.Revert(ctx, mistake.SnapshotID)
	check(err)
	printOrders(ctx, orders)
	// Output: 1 Oslo, 2 Lima, 3 Accra
}

func ExampleTable_Publish() {
	ctx := context.Background()
	orders, done := newOrders(ctx)
	defer done()
	_, err := orders.Append(ctx, table.Rows([]Order{{1, noon, "Oslo"}}))
	check(err)

	_, err = orders.CreateBranch(ctx, table.Ref{Name: "audit"})
	check(err)
	_, err = orders.Append(ctx, table.Rows([]Order{{2, noon, "Lima"}}), table.OnBranch("audit"))
	check(err)
	printOrders(ctx, orders)

	_, err = orders.Publish(ctx, "audit")
	check(err)
	printOrders(ctx, orders)
	// Output:
	// 1 Oslo
	// 1 Oslo, 2 Lima
}

func ExampleTable_Alter() {
	ctx := context.Background()
	orders, done := newOrders(ctx)
	defer done()

	altered, err := orders.Alter(ctx, table.RenameColumn("city", "town"), table.AddColumn("note", schema.String))
	check(err)
	for _, d := range schema.Diff(altered.Before.Schema(), altered.After.Schema()) {
		fmt.Println(d.Column, d.Change)
	}
	// Unordered output:
	// town renamed
	// note added
}

func ExampleTable_ChangesFor() {
	ctx := context.Background()
	orders, done := newOrders(ctx)
	defer done()
	catchUp := func() {
		changes := orders.ChangesFor("billing")
		for change, err := range table.ReadChanges[Order](ctx, changes) {
			check(err)
			fmt.Println(change.Row.City, "deleted:", change.Deleted)
		}
		check(changes.Ack(ctx))
	}

	_, err := orders.Append(ctx, table.Rows([]Order{{1, noon, "Oslo"}}))
	check(err)
	catchUp()
	_, err = orders.Update(ctx, table.Set{"city": "Bergen"}, table.AllRows())
	check(err)
	catchUp()
	// Output:
	// Oslo deleted: false
	// Oslo deleted: true
	// Bergen deleted: false
}

func ExampleAggregate() {
	ctx := context.Background()
	orders, done := newOrders(ctx)
	defer done()
	_, err := orders.Append(ctx, table.Rows([]Order{{1, noon, "Oslo"}, {2, noon, "Lima"}, {3, noon, "Oslo"}}))
	check(err)

	type total struct {
		City   string `iceberg:"city"`
		Orders int64  `iceberg:"orders"`
	}
	for row, err := range table.Read[total](ctx, orders.Scan(table.GroupBy("city"), table.Aggregate("count(*) as orders"))) {
		check(err)
		fmt.Println(row.City, row.Orders)
	}
	// Output:
	// Lima 1
	// Oslo 2
}

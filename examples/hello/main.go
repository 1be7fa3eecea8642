// Hello appends two orders to a table in ./warehouse, and reads one back.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/lakekit/lakekit/catalog"
	_ "github.com/lakekit/lakekit/catalog/sqlite"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

type order struct {
	ID     int64
	City   string
	Amount float64
}

func main() {
	ctx := context.Background()
	cat, err := catalog.Open(ctx, "sqlite:///warehouse/catalog.db")
	check(err)
	defer cat.Close()

	orders, err := table.Create(ctx, cat, "shop.orders", schema.MustOf[order](), table.IfNotExists())
	check(err)

	// The batch has a number, so running this again adds nothing.
	rows := []order{{1, "Oslo", 19.90}, {2, "Lima", 45}}
	_, err = orders.Append(ctx, table.Rows(rows), table.Batch("hello", 1, ""))
	check(err)

	for o, err := range table.Read[order](ctx, orders.Scan(table.Where("city = ?", "Oslo"))) {
		check(err)
		fmt.Printf("%+v\n", o)
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

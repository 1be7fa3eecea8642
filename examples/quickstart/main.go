package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/catalog/sqlite"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

// Order is a row of the table.
type Order struct {
	ID     int64     `iceberg:"order_id"`
	At     time.Time `iceberg:"ordered_at"`
	City   string    `iceberg:"city"`
	Amount float64   `iceberg:"amount"`
}

func main() {
	if err := inWarehouse(os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func inWarehouse(args []string) error {
	if len(args) > 0 {
		return run(context.Background(), args[0], os.Stdout)
	}
	warehouse, err := os.MkdirTemp("", "lakekit")
	if err != nil {
		return err
	}
	defer os.RemoveAll(warehouse)
	return run(context.Background(), warehouse, os.Stdout)
}

func run(ctx context.Context, warehouse string, out io.Writer) error {
	cat, err := catalog.Open(ctx, sqlite.URI(filepath.Join(warehouse, "catalog.db")))
	if err != nil {
		return err
	}
	defer cat.Close()

	orders, err := table.Create(ctx, cat, "sales.orders", schema.MustOf[Order](), table.PartitionBy("day(ordered_at)"))
	if err != nil {
		return err
	}
	fmt.Fprintln(out, "created", orders.Name())

	var commits []table.Commit
	for week := range 2 {
		commit, err := orders.Append(ctx, table.Rows(weekOfOrders(week)))
		if err != nil {
			return err
		}
		commits = append(commits, commit)
		fmt.Fprintf(out, "appended %d rows in %d files\n", commit.AddedRows, commit.AddedFiles)
	}

	scan := orders.Scan(table.Where("city = ? and ordered_at between '2026-07-10 12:00' and '2026-07-10 12:01'", "Oslo"))
	for order, err := range table.Read[Order](ctx, scan) {
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "order %d: %s, %s, %.2f\n", order.ID, order.At.Format(time.DateTime), order.City, order.Amount)
	}
	plan, err := scan.Plan(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "that filter read %d of %d files\n", len(plan.Tasks), plan.Files)

	for i, commit := range commits {
		rows, err := orders.Scan(table.AtSnapshot(commit.SnapshotID)).Count(ctx)
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "after append %d the table had %d rows\n", i+1, rows)
	}
	return nil
}

// weekOfOrders makes up an order every ten seconds.
func weekOfOrders(week int) []Order {
	const perWeek = 7 * 24 * 360
	start, cities := time.Date(2026, time.July, 1, 0, 0, 0, 0, time.UTC), []string{"Oslo", "Lima", "Pune"}
	orders := make([]Order, perWeek)
	for i := range orders {
		id := week*perWeek + i
		orders[i] = Order{int64(id), start.Add(time.Duration(id) * 10 * time.Second), cities[id%3], float64(id%9973) / 100}
	}
	return orders
}

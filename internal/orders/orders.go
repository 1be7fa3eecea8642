package orders

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// DDL is the schema of the rows.
const DDL = "order_id long not null, ts timestamptz not null, customer_id long, store_id int, qty int, " +
	"amount double, status string, city string, sku string, note string"

// Order is one row. Its optional columns are never null.
type Order struct {
	OrderID    int64     `iceberg:"order_id"`
	TS         time.Time `iceberg:"ts"`
	CustomerID int64     `iceberg:"customer_id"`
	StoreID    int32     `iceberg:"store_id"`
	Qty        int32     `iceberg:"qty"`
	Amount     float64   `iceberg:"amount"`
	Status     string    `iceberg:"status"`
	City       string    `iceberg:"city"`
	SKU        string    `iceberg:"sku"`
	Note       string    `iceberg:"note"`
}

const span = 30 * 24 * time.Hour

var (
	statuses = [...]string{"new", "paid", "shipped", "delivered", "returned"}
	prefixes = [...]string{"North", "South", "East", "West", "New", "Old", "Port", "Lake", "Fort"}
	towns    = [...]string{"Haven", "Bridge", "Field", "Ridge", "Harbor", "Springs", "Crossing"}
	words    = [...]string{
		"gift", "urgent", "fragile", "repeat", "bulk", "sample", "leave", "door", "call", "before",
		"after", "noon", "weekend", "office", "pickup", "wrap",
	}
)

// Rows returns n orders with IDs from 0, spread evenly over the first 30 days of 2026, UTC.
func Rows(n int, seed uint64) []Order {
	rows := make([]Order, n)
	next := generator(n, seed)
	for i := range rows {
		rows[i] = next()
	}
	return rows
}

// Batches returns the same rows as [Rows] in canonical Arrow batches of at most batchRows.
func Batches(n, batchRows int, seed uint64) []arrow.RecordBatch {
	b := array.NewRecordBuilder(memory.DefaultAllocator, arrowSchema())
	defer b.Release()
	next := generator(n, seed)
	var batches []arrow.RecordBatch
	for ; n > 0; n -= batchRows {
		rows := min(n, batchRows)
		b.Reserve(rows)
		for range rows {
			o := next()
			b.Field(0).(*array.Int64Builder).Append(o.OrderID)
			b.Field(1).(*array.TimestampBuilder).Append(arrow.Timestamp(o.TS.UnixMicro()))
			b.Field(2).(*array.Int64Builder).Append(o.CustomerID)
			b.Field(3).(*array.Int32Builder).Append(o.StoreID)
			b.Field(4).(*array.Int32Builder).Append(o.Qty)
			b.Field(5).(*array.Float64Builder).Append(o.Amount)
			for i, text := range [...]string{o.Status, o.City, o.SKU, o.Note} {
				b.Field(6 + i).(*array.StringBuilder).Append(text)
			}
		}
		batches = append(batches, b.NewRecordBatch())
	}
	return batches
}

func generator(n int, seed uint64) func() Order {
	random := rand.New(rand.NewPCG(seed, 0))
	pick := func(from []string) string { return from[random.IntN(len(from))] }
	start := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	step := (span / time.Duration(max(n, 1))).Truncate(time.Microsecond)
	id := int64(-1)
	return func() Order {
		id++
		return Order{
			OrderID:    id,
			TS:         start.Add(time.Duration(id) * step),
			CustomerID: random.Int64N(1_000_000),
			StoreID:    random.Int32N(500),
			Qty:        1 + random.Int32N(20),
			Amount:     float64(100+random.IntN(49_900)) / 100,
			Status:     pick(statuses[:]),
			City:       pick(prefixes[:]) + " " + pick(towns[:]),
			SKU:        fmt.Sprintf("SKU-%06d", random.IntN(200_000)),
			Note:       pick(words[:]) + " " + pick(words[:]) + " " + pick(words[:]) + " " + strconv.Itoa(random.IntN(10_000)),
		}
	}
}

func arrowSchema() *arrow.Schema {
	text := arrow.BinaryTypes.String
	fields := []arrow.Field{
		{Name: "order_id", Type: arrow.PrimitiveTypes.Int64},
		{Name: "ts", Type: arrow.FixedWidthTypes.Timestamp_us},
		{Name: "customer_id", Type: arrow.PrimitiveTypes.Int64},
		{Name: "store_id", Type: arrow.PrimitiveTypes.Int32},
		{Name: "qty", Type: arrow.PrimitiveTypes.Int32},
		{Name: "amount", Type: arrow.PrimitiveTypes.Float64},
		{Name: "status", Type: text},
		{Name: "city", Type: text},
		{Name: "sku", Type: text},
		{Name: "note", Type: text},
	}
	for i := range fields {
		fields[i].Nullable = i >= 2
		fields[i].Metadata = arrow.NewMetadata([]string{"PARQUET:field_id"}, []string{strconv.Itoa(i + 1)})
	}
	return arrow.NewSchema(fields, nil)
}

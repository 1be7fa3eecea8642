package main

import (
	"errors"
	"io"
	"log"
	"os"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/lakekit/lakekit/bench/internal/job"
	"github.com/lakekit/lakekit/internal/orders"
	"github.com/lakekit/lakekit/interop/peer"
)

// order matches the files' schema exactly, which spares the reader a conversion.
type order struct {
	OrderID    int64     `parquet:"order_id"`
	TS         time.Time `parquet:"ts,timestamp(microsecond)"`
	CustomerID int64     `parquet:"customer_id,optional"`
	StoreID    int32     `parquet:"store_id,optional"`
	Qty        int32     `parquet:"qty,optional"`
	Amount     float64   `parquet:"amount,optional"`
	Status     string    `parquet:"status,optional"`
	City       string    `parquet:"city,optional"`
	SKU        string    `parquet:"sku,optional"`
	Note       string    `parquet:"note,optional"`
}

func main() {
	if err := peer.Serve(map[string]job.Op{"scan": scan}); err != nil {
		log.Fatal(err)
	}
}

func scan(a job.Args) (job.Result, error) {
	files, err := job.Files(a.Lake, ".parquet")
	if err != nil {
		return job.Result{}, err
	}
	return a.Time(func(result *job.Result) error {
		for _, file := range files {
			if err := readFile(file, result, a.Verify); err != nil {
				return err
			}
		}
		return nil
	})
}

func readFile(f job.File, result *job.Result, verify bool) error {
	file, err := os.Open(f.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	// Reading ahead lets it decompress pages on other cores.
	opened, err := parquet.OpenFile(file, f.Size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true),
		parquet.ReadBufferSize(1<<20), parquet.FileReadMode(parquet.ReadModeAsync))
	if err != nil {
		return err
	}
	reader := parquet.NewGenericReader[order](opened)
	defer reader.Close()
	rows := make([]order, 1024)
	for err == nil {
		var n int
		n, err = reader.Read(rows)
		for i := range n {
			result.AddOrder((*orders.Order)(&rows[i]), verify)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

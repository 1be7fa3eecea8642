package main

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/lakekit/lakekit/bench/internal/job"
)

const filesPerManifest = 2000

// listFiles commits the entries of data files that do not exist, since planning opens none.
func listFiles(a job.Args) (job.Result, error) {
	random := rand.New(rand.NewPCG(job.Seed, 0))
	return timeOnTable(a, func(ctx context.Context, t *table.Table, _ *job.Result) error {
		for first := 0; first < a.Count; first += filesPerManifest {
			files := make([]iceberg.DataFile, min(filesPerManifest, a.Count-first))
			for i := range files {
				var err error
				if files[i], err = listedFile(first+i, random); err != nil {
					return err
				}
			}
			if err := commit(ctx, t, func(tx *table.Transaction) error {
				return tx.AddDataFiles(ctx, files, nil, table.WithoutDuplicateCheck())
			}); err != nil {
				return err
			}
		}
		return nil
	})
}

// listedFile has full metrics for the ten columns of orders, which vary between files as real ones do.
func listedFile(i int, random *rand.Rand) (iceberg.DataFile, error) {
	long := func(n int) []byte { return binary.LittleEndian.AppendUint64(nil, uint64(n)) }
	integer := func(n int) []byte { return long(n)[:4] }
	double := func(cents int) []byte { return long(int(math.Float64bits(float64(cents) / 100))) }
	sku := func(n int) []byte { return fmt.Appendf(nil, "SKU-%06d", n) }
	const start, microsPerOrder = 1_767_225_600_000_000, 518
	first, last := i*job.ListedRows, (i+1)*job.ListedRows-1
	bounds := [][2][]byte{
		{long(first), long(last)},
		{long(start + first*microsPerOrder), long(start + last*microsPerOrder)},
		{long(random.IntN(100)), long(999_999 - random.IntN(100))},
		{integer(0), integer(499)},
		{integer(1), integer(20)},
		{double(100 + random.IntN(5)), double(49_999 - random.IntN(5))},
		{[]byte("delivered"), []byte("shipped")},
		{[]byte("East Bridge"), []byte("West Springs")},
		{sku(random.IntN(20)), sku(199_999 - random.IntN(20))},
		{[]byte("after after afte"), []byte("wrap wrap wrap :")},
	}
	sizes, values, nulls := map[int]int64{}, map[int]int64{}, map[int]int64{}
	lower, upper := map[int][]byte{}, map[int][]byte{}
	var size int64
	for column, bound := range bounds {
		id := column + 1
		sizes[id], values[id], nulls[id] = 60_000+random.Int64N(500), job.ListedRows, 0
		lower[id], upper[id] = bound[0], bound[1]
		size += sizes[id]
	}
	file, err := iceberg.NewDataFileBuilder(*iceberg.UnpartitionedSpec, iceberg.EntryContentData, job.ListedPath(i),
		iceberg.ParquetFile, nil, nil, nil, job.ListedRows, size)
	if err != nil {
		return nil, err
	}
	const amountID = 6
	return file.ColumnSizes(sizes).ValueCounts(values).NullValueCounts(nulls).NaNValueCounts(map[int]int64{amountID: 0}).
		LowerBoundValues(lower).UpperBoundValues(upper).SplitOffsets([]int64{4}).Build(), nil
}

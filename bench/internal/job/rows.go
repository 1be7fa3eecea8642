package job

import (
	"fmt"
	"math"
	"math/bits"
	"os"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/zeebo/xxh3"

	"github.com/lakekit/lakekit/internal/orders"
)

// Digest stands for a set of rows, in any order: it depends on every value and on the row that holds it.
type Digest struct {
	Rows int64  `json:"rows"`
	Sum  uint64 `json:"sum"`
}

// Times returns the digest of n copies of the rows.
func (d Digest) Times(n int) Digest { return Digest{d.Rows * int64(n), d.Sum * uint64(n)} }

func mix(hash, value uint64) uint64 { return bits.RotateLeft64((hash^value)*0x9e3779b97f4a7c15, 29) }

// AddOrder counts a row, and digests it if verify is set.
func (d *Digest) AddOrder(o *orders.Order, verify bool) {
	d.Rows++
	if !verify {
		return
	}
	var hash uint64
	for _, value := range [...]uint64{
		uint64(o.OrderID), uint64(o.TS.UnixMicro()), uint64(o.CustomerID), uint64(o.StoreID), uint64(o.Qty),
		math.Float64bits(o.Amount),
		xxh3.HashString(o.Status), xxh3.HashString(o.City), xxh3.HashString(o.SKU), xxh3.HashString(o.Note),
	} {
		hash = mix(hash, value)
	}
	d.Sum += hash
}

// AddBatch is AddOrder for each row of a batch.
func (d *Digest) AddBatch(batch arrow.RecordBatch, verify bool) {
	d.Rows += batch.NumRows()
	if !verify {
		return
	}
	hashes := make([]uint64, batch.NumRows())
	for _, column := range batch.Columns() {
		value := cellsOf(column)
		for i := range hashes {
			hashes[i] = mix(hashes[i], value(i))
		}
	}
	for _, hash := range hashes {
		d.Sum += hash
	}
}

// cellsOf digests each cell of a column, whichever of Arrow's layouts an engine chose for it.
func cellsOf(column arrow.Array) func(int) uint64 {
	const null = 0x6e756c6c_6e756c6c
	value := valuesOf(column)
	return func(i int) uint64 {
		if column.IsNull(i) {
			return null
		}
		return value(i)
	}
}

func valuesOf(column arrow.Array) func(int) uint64 {
	switch a := column.(type) {
	case *array.Int32:
		return func(i int) uint64 { return uint64(a.Value(i)) }
	case *array.Int64:
		return func(i int) uint64 { return uint64(a.Value(i)) }
	case *array.Timestamp:
		return func(i int) uint64 { return uint64(a.Value(i)) }
	case *array.Float64:
		return func(i int) uint64 { return math.Float64bits(a.Value(i)) }
	case *array.Struct:
		fields := make([]func(int) uint64, a.NumField())
		for i := range fields {
			fields[i] = cellsOf(a.Field(i))
		}
		return func(i int) (hash uint64) {
			for _, field := range fields {
				hash = mix(hash, field(i))
			}
			return hash
		}
	case array.ListLike:
		_, unordered := a.(*array.Map)
		element := cellsOf(a.ListValues())
		return func(i int) uint64 {
			start, end := a.ValueOffsets(i)
			hash := uint64(end - start)
			for j := int(start); j < int(end); j++ {
				if unordered {
					hash += element(j)
				} else {
					hash = mix(hash, element(j))
				}
			}
			return hash
		}
	default:
		return func(i int) uint64 { return xxh3.HashString(a.ValueStr(i)) }
	}
}

// ReadStream reads an Arrow stream into memory.
func ReadStream(path string) ([]arrow.RecordBatch, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	stream, err := ipc.NewReader(file, ipc.WithBodySizeLimit(math.MaxInt64)) // a race's input is one batch
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	var batches []arrow.RecordBatch
	for stream.Next() {
		stream.RecordBatch().Retain()
		batches = append(batches, stream.RecordBatch())
	}
	return batches, stream.Err()
}

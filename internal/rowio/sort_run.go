package rowio

import (
	"bytes"
	"fmt"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/lakekit/lakekit/internal/column"
)

// A run is rows in order, with their keys as the last column. It is in memory,
// or else an Arrow stream in the spill file.
type run struct {
	rows    arrow.RecordBatch
	spilled extents
	schema  *arrow.Schema // of the spilled rows
}

// save writes batches to the spill file as the rows of r, in blocks.
func (s *Sorter) save(r *run, batches iter.Seq2[arrow.RecordBatch, error]) error {
	var saving bytes.Buffer
	stream := ipc.NewWriter(&saving)
	for b, err := range batches {
		if err != nil {
			return err
		}
		r.schema = b.Schema()
		for from, to := range Cut(b, s.limits.block, 0) {
			if err := stream.Write(b.NewSlice(int64(from), int64(to))); err != nil {
				return fmt.Errorf("set sorted rows aside: %w", err)
			}
			if r.spilled, err = s.spill.append(r.spilled, saving.Bytes()); err != nil {
				return err
			}
			saving.Reset()
		}
	}
	return nil
}

// open returns a function that gives the run's blocks in turn, and then nil.
func (s *Sorter) open(r *run) func() (arrow.RecordBatch, error) {
	var stream *ipc.Reader
	if s.keepRuns {
		r = new(*r)
	}
	return func() (b arrow.RecordBatch, err error) {
		if r.spilled == nil {
			b, r.rows = r.rows, nil
			return b, nil
		}
		if stream == nil {
			stream, err = ipc.NewReader(s.spill.reader(r.spilled))
		}
		if err == nil && stream.Next() {
			b = inSchema(stream.RecordBatch(), r.schema)
		} else if err == nil {
			err = stream.Err()
		}
		if err != nil {
			return nil, fmt.Errorf("read sorted rows back from a temporary file: %w", err)
		}
		return b, nil
	}
}

// inSchema returns b with the types that it was saved with. Arrow's reader makes an
// extension array of a UUID column, at any depth.
func inSchema(b arrow.RecordBatch, saved *arrow.Schema) arrow.RecordBatch {
	columns := make([]arrow.Array, b.NumCols())
	for i, arr := range b.Columns() {
		columns[i] = array.MakeFromData(withType(arr.Data(), saved.Field(i).Type))
	}
	return array.NewRecordBatch(saved, columns, b.NumRows())
}

func withType(data arrow.ArrayData, t arrow.DataType) arrow.ArrayData {
	children := make([]arrow.ArrayData, len(data.Children()))
	for i, child := range data.Children() {
		children[i] = withType(child, t.(arrow.NestedType).Fields()[i].Type)
	}
	return array.NewData(t, data.Len(), data.Buffers(), children, data.NullN(), data.Offset())
}

// A rowRange is neighbouring rows of a batch.
type rowRange struct {
	batch    arrow.RecordBatch
	from, to int
}

// Concatenate copies the rows of two batches of one schema into a third.
func Concatenate(a, b arrow.RecordBatch) (arrow.RecordBatch, error) {
	return concatenate([]rowRange{{a, 0, int(a.NumRows())}, {b, 0, int(b.NumRows())}})
}

// concatenate copies ranges into one batch.
func concatenate(ranges []rowRange) (_ arrow.RecordBatch, err error) {
	first, rows := ranges[0].batch, 0
	columns, parts := make([]arrow.Array, first.NumCols()), make([]arrow.Array, len(ranges))
	for c := range columns {
		for i, r := range ranges {
			parts[i] = array.NewSlice(r.batch.Column(c), int64(r.from), int64(r.to))
		}
		columns[c], err = array.Concatenate(parts, memory.DefaultAllocator)
		for _, part := range parts {
			part.Release()
		}
		if err != nil {
			return nil, fmt.Errorf("sort column %q: %w", first.ColumnName(c), err)
		}
	}
	for _, r := range ranges {
		rows += r.to - r.from
	}
	return array.NewRecordBatch(first.Schema(), columns, int64(rows)), nil
}

func sizeOf(b arrow.RecordBatch, from, to int) (bytes int) {
	for _, arr := range b.Columns() {
		bytes += column.Size(arr, from, to)
	}
	return bytes
}

// Cut divides b into single rows and ranges of at most limit bytes, counting
// perRow more for each row.
func Cut(b arrow.RecordBatch, limit, perRow int) iter.Seq2[int, int] {
	return func(yield func(from, to int) bool) {
		rows := int(b.NumRows())
		for from, n := 0, rows; from < rows; from += n {
			for n = min(2*n, rows-from); n > 1; {
				size := sizeOf(b, from, from+n) + n*perRow
				if size <= limit {
					break
				}
				n = max(int(float64(n)*float64(limit)/float64(size)*0.95), 1)
			}
			if !yield(from, from+n) {
				return
			}
		}
	}
}

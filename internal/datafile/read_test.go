package datafile

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strconv"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	arrowparquet "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/lakekit/lakekit/filter"
	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/internal/parallel"
	"github.com/lakekit/lakekit/internal/randrows"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/storage/storagetest"
)

const testLocation = "mem://t/data/1.parquet"

// query is a scan of one file. Only schema is needed.
type query struct {
	schema, projection *schema.Schema
	where              string
	mapping            schema.NameMapping
	constants          map[int]schema.Value
	batchBytes         int
}

func (q query) bound(t rapid.TB) *filter.Bound {
	t.Helper()
	if q.where == "" {
		return nil
	}
	e, err := filter.Parse(q.where)
	succeed(t, err)
	b, err := filter.Bind(e, q.schema, nil)
	succeed(t, err)
	return b
}

func (q query) try(t rapid.TB, data []byte) ([]string, ReadStats, error) {
	t.Helper()
	o := ScanOptions{Schema: q.schema, Projection: q.schema, Filter: q.bound(t), Mapping: q.mapping, BatchBytes: 1 << 20}
	if q.projection != nil {
		o.Projection = q.projection
	}
	if q.batchBytes > 0 {
		o.BatchBytes = q.batchBytes
	}
	scan, err := NewScan(o)
	succeed(t, err)
	in := Input{File: storagetest.NewFile(data), Location: testLocation, Constants: q.constants}
	if footer, err := readFooter(&newFile(in.File, "").src); err == nil {
		in.Rows = footer.Rows
	}
	f, err := scan.Open(in)
	if err != nil {
		return nil, ReadStats{}, err
	}
	var lines []string
	err = eachBatch(f, func(b arrow.RecordBatch) { lines = append(lines, randrows.Lines(o.Projection, b)...) })
	return lines, f.Stats(), err
}

// expect reads data, and returns the statistics.
func (q query) expect(t rapid.TB, data []byte, want []string) ReadStats {
	t.Helper()
	got, stats, err := q.try(t, data)
	succeed(t, err)
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("where %s (-want +got):\n%s", q.where, diff)
	}
	return stats
}

// eachBatch reads a file's parts side by side.
func eachBatch(f *File, use func(arrow.RecordBatch)) error {
	type readPart struct {
		*Part
		batches []arrow.RecordBatch
	}
	for p, err := range parallel.Map(context.Background(), f.Parts(), func(p *Part) (readPart, error) {
		read := readPart{Part: p}
		for !p.Done() {
			b, err := p.Next(context.Background())
			if err != nil {
				return read, err
			}
			if b != nil {
				read.batches = append(read.batches, b)
			}
		}
		return read, nil
	}) {
		if err != nil {
			return err
		}
		for _, b := range p.batches {
			use(b)
			b.Release()
		}
		if err := p.Close(); err != nil {
			return err
		}
	}
	return nil
}

// writeWithArrow writes with arrow-go, which shares no code with the reader.
func writeWithArrow(t rapid.TB, batches []arrow.RecordBatch, options ...arrowparquet.WriterProperty) []byte {
	t.Helper()
	var out bytes.Buffer
	w, err := pqarrow.NewFileWriter(batches[0].Schema(), &out, arrowparquet.NewWriterProperties(options...),
		pqarrow.NewArrowWriterProperties(pqarrow.WithAllocator(memory.DefaultAllocator)))
	succeed(t, err)
	for _, b := range batches {
		succeed(t, w.WriteBuffered(b))
	}
	succeed(t, w.Close())
	return out.Bytes()
}

func drawArrowOptions(t *rapid.T) []arrowparquet.WriterProperty {
	codecs := []compress.Compression{
		compress.Codecs.Uncompressed, compress.Codecs.Snappy, compress.Codecs.Gzip, compress.Codecs.Lz4Raw,
	}
	return []arrowparquet.WriterProperty{
		arrowparquet.WithCompression(rapid.SampledFrom(codecs).Draw(t, "codec")),
		arrowparquet.WithDataPageVersion(arrowparquet.DataPageVersion(rapid.IntRange(0, 1).Draw(t, "page version"))),
		arrowparquet.WithDictionaryDefault(rapid.Bool().Draw(t, "dictionary")),
		arrowparquet.WithDictionaryPageSizeLimit(rapid.Int64Range(8, 200).Draw(t, "dictionary bytes")),
		arrowparquet.WithDataPageSize(rapid.Int64Range(1, 200).Draw(t, "page bytes")),
		arrowparquet.WithBatchSize(rapid.Int64Range(1, 20).Draw(t, "values between checks")),
		arrowparquet.WithMaxRowGroupLength(rapid.Int64Range(5, 200).Draw(t, "group rows")),
		arrowparquet.WithPageIndexEnabled(rapid.Bool().Draw(t, "page index")),
		arrowparquet.WithStoreDecimalAsInteger(rapid.Bool().Draw(t, "decimals as integers")),
	}
}

// drawPredicate compares columns with values that the batch has, so that bounds matter.
func drawPredicate(t *rapid.T, s *schema.Schema, b arrow.RecordBatch, depth int) (text string) {
	if depth > 0 && rapid.Bool().Draw(t, "compound") {
		form := rapid.SampledFrom([]string{"(%s and %s)", "(%s or %s)", "not (%s or %s)"}).Draw(t, "form")
		return fmt.Sprintf(form, drawPredicate(t, s, b, depth-1), drawPredicate(t, s, b, depth-1))
	}
	c := rapid.SampledFrom(randrows.Columns(s)).Draw(t, "column")
	v := schema.Value(column.NewCells(column.Leaf(b, c.Path)).At(rapid.IntRange(0, int(b.NumRows())-1).Draw(t, "row")))
	if v == nil {
		return c.Quoted + rapid.SampledFrom([]string{" is null", " is not null"}).Draw(t, "test")
	}
	literal := bytes.ReplaceAll(schema.AppendText(nil, c.Type, v, nil), []byte("'"), []byte("''"))
	return fmt.Sprintf("%s %s '%s'", c.Quoted, rapid.SampledFrom([]string{"=", "!=", "<", "<=", ">", ">="}).Draw(t, "operator"), literal)
}

// checkRandomScans compares scans of a file with its rows, filtered in memory.
func checkRandomScans(t *rapid.T, s *schema.Schema, b arrow.RecordBatch, data []byte) {
	q := query{schema: s, batchBytes: rapid.SampledFrom([]int{1, 100, 1000, 1 << 20}).Draw(t, "batch bytes")}
	lines := randrows.Lines(s, b)
	q.expect(t, data, lines)
	for range 4 {
		q.where = drawPredicate(t, s, b, 2)
		var want []string
		for _, row := range q.bound(t).Rows(func(id int) arrow.Array {
			c, _ := schema.FindID(s, id)
			return column.Leaf(b, c.Path)
		}, len(lines)) {
			want = append(want, lines[row])
		}
		if stats := q.expect(t, data, want); stats.RowsMatched != int64(len(want)) || stats.RowsRead > b.NumRows() {
			t.Fatalf("%+v for %d of %d rows", stats, len(want), b.NumRows())
		}
	}
}

func drawRows(t *rapid.T) (*schema.Schema, arrow.RecordBatch) {
	s := randrows.Schema().Draw(t, "schema")
	return s, randrows.Batch(s, 120).Filter(func(b arrow.RecordBatch) bool { return b.NumRows() > 0 }).Draw(t, "rows")
}

func TestScansOfOurFilesEqualARowByRowFilter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, b := drawRows(t)
		checkRandomScans(t, s, b, writeBatches(t, s, map[string]string{
			"write.parquet.page-row-limit":  strconv.Itoa(rapid.IntRange(1, 30).Draw(t, "page rows")),
			"write.parquet.page-size-bytes": strconv.Itoa(rapid.IntRange(20, 500).Draw(t, "page bytes")),
			"write.parquet.row-group-limit": strconv.Itoa(rapid.IntRange(5, 200).Draw(t, "group rows")),
		}, b).data)
	})
}

// cleaned takes b through a file. That clears what lies under nulls, which arrow-go would write.
func cleaned(t *rapid.T, s *schema.Schema, b arrow.RecordBatch) (clean []arrow.RecordBatch) {
	scan, err := NewScan(ScanOptions{Projection: s, BatchBytes: 1 << 20})
	succeed(t, err)
	f, err := scan.Open(Input{File: storagetest.NewFile(writeBatches(t, s, nil, b).data), Rows: b.NumRows()})
	succeed(t, err)
	succeed(t, eachBatch(f, func(b arrow.RecordBatch) {
		b.Retain()
		clean = append(clean, b)
	}))
	return clean
}

func TestScansOfArrowsFilesEqualARowByRowFilter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, b := drawRows(t)
		checkRandomScans(t, s, b, writeWithArrow(t, cleaned(t, s, b), drawArrowOptions(t)...))
	})
}

func TestProjectionsReachIntoStructs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, b := drawRows(t)
		c := rapid.SampledFrom(randrows.Columns(s)).Draw(t, "column")
		projection, err := schema.Select(s, c.Quoted)
		succeed(t, err)
		scan, err := NewScan(ScanOptions{Projection: projection, BatchBytes: 100})
		succeed(t, err)
		f, err := scan.Open(Input{File: storagetest.NewFile(writeBatches(t, s, nil, b).data), Rows: b.NumRows()})
		succeed(t, err)
		want, row := column.NewCells(column.Leaf(b, c.Path)), 0
		succeed(t, eachBatch(f, func(got arrow.RecordBatch) {
			cells := column.NewCells(column.Leaf(got, make([]int, len(c.Path))))
			for i := range int(got.NumRows()) {
				if g, w := cells.At(i), want.At(row); !slices.Equal(g, w) || (g == nil) != (w == nil) {
					t.Fatalf("row %d is %x, want %x", row, g, w)
				}
				row++
			}
		}))
		if row != int(b.NumRows()) {
			t.Fatalf("got %d of %d rows", row, b.NumRows())
		}
	})
}

package datafile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/google/go-cmp/cmp"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
	"pgregory.net/rapid"

	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/internal/orders"
	"github.com/lakekit/lakekit/internal/randrows"
	"github.com/lakekit/lakekit/schema"
)

// written is a file that a test wrote.
type written struct {
	Summary
	schema *schema.Schema
	data   []byte
}

func succeed(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func schemaOf(t rapid.TB, ddl string) *schema.Schema {
	t.Helper()
	s, err := schema.Parse(ddl)
	succeed(t, err)
	return s
}

func writeBatches(t rapid.TB, s *schema.Schema, properties map[string]string, batches ...arrow.RecordBatch) written {
	t.Helper()
	e, err := NewEncoder(s, properties)
	succeed(t, err)
	var out bytes.Buffer
	w, buffer := e.NewWriter(&out), e.NewBuffer()
	more := 0
	for _, b := range batches {
		more += int(b.NumRows())
	}
	for _, b := range batches {
		more -= int(b.NumRows())
		succeed(t, e.Scatter(b, []Share{{To: buffer}}))
		succeed(t, w.Write(buffer, more))
		buffer.Release()
	}
	summary, err := w.Close()
	succeed(t, err)
	return written{summary, s, out.Bytes()}
}

// writeColumn writes a file of one optional column, from its values as text.
func writeColumn(t rapid.TB, typeName string, properties map[string]string, texts ...string) written {
	t.Helper()
	s := schemaOf(t, "v "+typeName)
	return writeBatches(t, s, properties, columnBatch(t, s, texts))
}

func columnBatch(t rapid.TB, s *schema.Schema, texts []string) arrow.RecordBatch {
	t.Helper()
	of := s.Field(0).Type
	parse, b := schema.TextParser(of, nil), column.NewBuilder(schema.ArrowType(of), len(texts))
	for _, text := range texts {
		if text == "NULL" {
			b.Append(nil)
			continue
		}
		value, err := parse([]byte{}, text)
		succeed(t, err)
		b.Append(value)
	}
	return array.NewRecordBatch(schema.ToArrow(s), []arrow.Array{b.Finish()}, int64(len(texts)))
}

func batchFromJSON(t rapid.TB, s *schema.Schema, rows string) arrow.RecordBatch {
	t.Helper()
	b, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema.ToArrow(s), strings.NewReader(rows))
	succeed(t, err)
	return b
}

// lines reads the file with arrow-go, which shares no code with the writer.
func (f written) lines(t rapid.TB) []string {
	t.Helper()
	parquetFile, err := file.NewParquetReader(bytes.NewReader(f.data))
	succeed(t, err)
	r, err := pqarrow.NewFileReader(parquetFile, pqarrow.ArrowReadProperties{BatchSize: 1 << 16}, memory.DefaultAllocator)
	succeed(t, err)
	batches, err := r.GetRecordReader(context.Background(), nil, nil)
	succeed(t, err)
	var lines []string
	for batches.Next() {
		lines = append(lines, randrows.Lines(f.schema, batches.RecordBatch())...)
	}
	succeed(t, batches.Err())
	return lines
}

func (f written) open(t rapid.TB) *parquet.File {
	t.Helper()
	opened, err := parquet.OpenFile(bytes.NewReader(f.data), int64(len(f.data)))
	succeed(t, err)
	return opened
}

func (f written) chunk(t rapid.TB, column int) format.ColumnMetaData {
	t.Helper()
	return f.open(t).Metadata().RowGroups[0].Columns[column].MetaData
}

func (f written) mustHold(t rapid.TB, batches ...arrow.RecordBatch) {
	t.Helper()
	want, got := randrows.Lines(f.schema, batches...), f.lines(t)
	if !slices.Equal(want, got) {
		t.Fatalf("rows differ (-wrote +read):\n%.2000s", cmp.Diff(want, got))
	}
	if f.Records != int64(len(want)) || f.Size != int64(len(f.data)) {
		t.Fatalf("summary says %d rows in %d bytes, want %d in %d", f.Records, f.Size, len(want), len(f.data))
	}
}

// drawFile writes random rows under random limits. It repeats rows, so that dictionaries pay.
func drawFile(t *rapid.T) (written, []arrow.RecordBatch) {
	s := randrows.Schema().Draw(t, "schema")
	batches := rapid.SliceOfN(randrows.Batch(s, 12), 1, 3).Draw(t, "batches")
	for i, b := range batches {
		if n := int32(b.NumRows()); n > 0 && rapid.Bool().Draw(t, "repeat") {
			batches[i] = column.TakeBatch(b, rapid.SliceOfN(rapid.Int32Range(0, n-1), 20, 60).Draw(t, "rows"))
		}
	}
	properties := map[string]string{}
	for _, name := range []string{"row-group-limit", "page-row-limit", "page-size-bytes", "dict-size-bytes"} {
		if rapid.Bool().Draw(t, "set") {
			properties["write.parquet."+name] = strconv.Itoa(rapid.SampledFrom([]int{1, 3, 9, 17, 40, 100, 2000}).Draw(t, name))
		}
	}
	return writeBatches(t, s, properties, batches...), batches
}

func TestAnotherReaderSeesTheRowsThatWereWritten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		if f, batches := drawFile(t); len(randrows.Lines(f.schema, batches...)) > 0 {
			f.mustHold(t, batches...)
		}
	})
}

func TestNullsEmptiesAndZerosStayApart(t *testing.T) {
	s := schemaOf(t, "n int, s string, l list<int>")
	f := writeBatches(t, s, nil, batchFromJSON(t, s,
		`[{"n": 0, "s": "", "l": null}, {"n": null, "s": null, "l": []}, {"n": null, "s": null, "l": [null, 1]}]`))
	if diff := cmp.Diff([]string{`0 "" null`, `null null []`, `null null [null, 1]`}, f.lines(t)); diff != "" {
		t.Error(diff)
	}
	if stats := f.chunk(t, 1).Statistics; stats.MinValue == nil || stats.MaxValue == nil || stats.NullCount != 2 {
		t.Errorf("statistics of an empty string and two nulls: %+v", stats)
	}
}

func TestScatteredRowsSurviveSavingAndLoading(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := randrows.Schema().Draw(t, "schema")
		e, err := NewEncoder(s, nil)
		succeed(t, err)
		var saved, out bytes.Buffer
		var want []arrow.RecordBatch
		last := e.NewBuffer()
		for _, b := range rapid.SliceOfN(randrows.Batch(s, 12), 1, 3).Draw(t, "batches") {
			if b.NumRows() > 0 {
				last.Save(&saved)
				last.Release()
				rows := rapid.SliceOfN(rapid.Int32Range(0, int32(b.NumRows())-1), 1, 9).Draw(t, "rows")
				succeed(t, e.Scatter(b, []Share{{To: e.NewBuffer()}, {To: last, Rows: rows}}))
				want = append(want, column.TakeBatch(b, rows))
			}
		}
		if len(want) == 0 {
			return
		}
		all, w := e.NewBuffer(), e.NewWriter(&out)
		for range want {
			succeed(t, all.Load(&saved))
		}
		if err := all.Load(&saved); !errors.Is(err, io.EOF) {
			t.Fatalf("after the last rows: %v", err)
		}
		all.Absorb(last)
		succeed(t, w.Write(all, 0))
		summary, err := w.Close()
		succeed(t, err)
		written{summary, s, out.Bytes()}.mustHold(t, want...)
	})
}

func TestEachColumnChoosesItsEncoding(t *testing.T) {
	const rows = 200_000
	random := rand.New(rand.NewPCG(1, 2))
	for name, c := range map[string]struct {
		value             func(i int) int
		dictionary, plain bool
	}{
		"few values":               {func(i int) int { return i % 7 }, true, false},
		"distinct values":          {func(i int) int { return i }, false, true},
		"too many for the limit":   {func(int) int { return random.IntN(60_000) }, false, true},
		"few, then past the limit": {func(i int) int { return max(i, 50_000) }, true, true},
	} {
		t.Run(name, func(t *testing.T) {
			texts := make([]string, rows)
			for i := range texts {
				texts[i] = "a longer value " + strconv.Itoa(c.value(i))
			}
			s := schemaOf(t, "v string")
			b := columnBatch(t, s, texts)
			f := writeBatches(t, s, map[string]string{"write.parquet.dict-size-bytes": "500000"}, b)
			f.mustHold(t, b)
			chunk := f.chunk(t, 0)
			if slices.Contains(chunk.Encoding, v1Dictionary) != c.dictionary || slices.Contains(chunk.Encoding, format.Plain) != c.plain {
				t.Errorf("encodings are %v", chunk.Encoding)
			}
		})
	}
}

func TestEveryCodecIsReadable(t *testing.T) {
	s, batches := schemaOf(t, orders.DDL), orders.Batches(1500, 1490, 1)
	sizes := map[string]int64{}
	for setting, want := range map[string]format.CompressionCodec{
		"": format.Zstd, "zstd 19": format.Zstd, "GZIP": format.Gzip, "gzip 0": format.Gzip, "snappy": format.Snappy,
		"lz4": format.Lz4Raw, "brotli": format.Brotli, "uncompressed": format.Uncompressed,
	} {
		codec, level, hasLevel := strings.Cut(setting, " ")
		properties := map[string]string{codecProperty: codec}
		if hasLevel {
			properties[levelProperty] = level
		}
		f := writeBatches(t, s, properties, batches...)
		f.mustHold(t, batches...)
		if got := f.chunk(t, 0).Codec; got != want {
			t.Errorf("%q wrote %v", setting, got)
		}
		sizes[setting] = f.Size
	}
	if sizes["zstd 19"] >= sizes[""] || sizes[""] >= sizes["uncompressed"] || sizes["GZIP"] >= sizes["gzip 0"] {
		t.Errorf("a higher level made no smaller file: %v", sizes)
	}
}

func TestRowGroupsAndPagesKeepToTheirLimits(t *testing.T) {
	const groupBytes, pageBytes, pageRows = 300_000, 20_000, 1000
	f := writeBatches(t, schemaOf(t, orders.DDL), map[string]string{
		"write.parquet.row-group-size-bytes": strconv.Itoa(groupBytes),
		"write.parquet.page-size-bytes":      strconv.Itoa(pageBytes),
		"write.parquet.page-row-limit":       strconv.Itoa(pageRows),
		codecProperty:                        "uncompressed",
	}, orders.Batches(20_000, 7000, 1)...)
	opened := f.open(t)
	groups := opened.Metadata().RowGroups
	if len(groups) < 3 || len(f.SplitOffsets) != len(groups) {
		t.Fatalf("%d row groups, %d split offsets", len(groups), len(f.SplitOffsets))
	}
	for g, group := range groups {
		if size := group.TotalCompressedSize; size > groupBytes*11/10 || (g < len(groups)-1 && size < groupBytes*9/10) {
			t.Errorf("row group %d has %d bytes", g, size)
		}
		if first := group.Columns[0].MetaData.DataPageOffset; f.SplitOffsets[g] != first {
			t.Errorf("split offset %d is %d, want %d", g, f.SplitOffsets[g], first)
		}
		indexes := opened.OffsetIndexes()[g*len(group.Columns):][:len(group.Columns)]
		for c, index := range indexes {
			starts, end := map[int64]bool{}, group.NumRows
			for _, page := range slices.Backward(index.PageLocations) {
				if end-page.FirstRowIndex > pageRows || page.CompressedPageSize > pageBytes+64 {
					t.Errorf("column %d has a page of %d rows and %d bytes", c, end-page.FirstRowIndex, page.CompressedPageSize)
				}
				starts[page.FirstRowIndex], end = true, page.FirstRowIndex
			}
			for _, page := range indexes[0].PageLocations {
				if !starts[page.FirstRowIndex] {
					t.Errorf("column %d has no page at row %d, only at %v", c, page.FirstRowIndex, slices.Sorted(maps.Keys(starts)))
				}
			}
		}
	}
}

func TestSchemaIsWrittenAsJavaDoes(t *testing.T) {
	s := schemaOf(t, `"a.b" decimal(9,2) not null, a_x2Eb decimal(18,0), big decimal(19,1), huge decimal(38,0), t time, ts timestamp,
		tz timestamptz, u uuid, "2nd" map<string, list<struct<f fixed(3)>>>`)
	var got []string
	for _, el := range writeBatches(t, s, nil).open(t).Metadata().Schema[1:] {
		line := fmt.Sprintf("%v %s=%d %s", el.RepetitionType.V, el.Name, el.FieldID, &el.LogicalType)
		if el.Type.Valid {
			line += fmt.Sprintf(" %v/%d", el.Type.V, el.TypeLength.V)
		}
		got = append(got, strings.Join(strings.Fields(line), " "))
	}
	want := []string{
		"REQUIRED a_x2Eb=1 DECIMAL(9,2) INT32/0",
		"OPTIONAL a_x2Eb_2=2 DECIMAL(18,0) INT64/0",
		"OPTIONAL big=3 DECIMAL(19,1) FIXED_LEN_BYTE_ARRAY/9",
		"OPTIONAL huge=4 DECIMAL(38,0) FIXED_LEN_BYTE_ARRAY/16",
		"OPTIONAL t=5 TIME(isAdjustedToUTC=false,unit=MICROS) INT64/0",
		"OPTIONAL ts=6 TIMESTAMP(isAdjustedToUTC=false,unit=MICROS) INT64/0",
		"OPTIONAL tz=7 TIMESTAMP(isAdjustedToUTC=true,unit=MICROS) INT64/0",
		"OPTIONAL u=8 UUID FIXED_LEN_BYTE_ARRAY/16",
		"OPTIONAL _2nd=9 MAP",
		"REPEATED key_value=0",
		"REQUIRED key=10 STRING BYTE_ARRAY/0",
		"OPTIONAL value=11 LIST",
		"REPEATED list=0",
		"OPTIONAL element=12",
		"OPTIONAL f=13 FIXED_LEN_BYTE_ARRAY/3",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestNamesCanBeKeptForReadersThatGoByName(t *testing.T) {
	e, err := NewEncoder(schemaOf(t, `"Cost $" int`), nil, KeepNames())
	succeed(t, err)
	var out bytes.Buffer
	_, err = e.NewWriter(&out).Close()
	succeed(t, err)
	if got := (written{data: out.Bytes()}).open(t).Metadata().Schema[1].Name; got != "Cost $" {
		t.Errorf("the column is called %q", got)
	}
}

func TestBadWritePropertiesAreNamed(t *testing.T) {
	for property, value := range map[string]string{
		codecProperty: "lzo", levelProperty: "high", "write.parquet.page-size-bytes": "0", "write.target-file-size-bytes": "1GB",
		defaultMetricsProperty: "truncate(0)", columnMetricsProperty + "v": "all", inferredLimitProperty: "-1",
	} {
		_, err := NewEncoder(schemaOf(t, "v int"), map[string]string{property: value})
		if err == nil || !strings.Contains(err.Error(), property) || !strings.Contains(err.Error(), value) {
			t.Errorf("%s=%s: %v", property, value, err)
		}
	}
}

func TestBatchesThatDoNotFitTheSchemaAreRefused(t *testing.T) {
	for _, c := range []struct{ table, batch, rows, want string }{
		{"v int not null", "v int", `[{"v": 1}, {"v": null}]`, `column "v" is required`},
		{"v struct<x int not null>", "v struct<x int>", `[{"v": {"x": null}}]`, `column "v.x" is required`},
		{"v long", "v string", `[{"v": "a"}]`, `column "v" cannot hold Arrow's utf8`},
		{"v list<int>", "v int", `[{"v": 1}]`, `no column "v.element"`},
		{"v int, w int", "v int", `[{"v": 1}]`, `no column "w"`},
	} {
		e, err := NewEncoder(schemaOf(t, c.table), nil)
		succeed(t, err)
		err = e.Scatter(batchFromJSON(t, schemaOf(t, c.batch), c.rows), []Share{{To: e.NewBuffer()}})
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s into %s: got %v, want %s", c.batch, c.table, err, c.want)
		}
	}
}

func TestEncodingsDoNotDependOnWhereBatchesEnd(t *testing.T) {
	const groupRows = 1 << 17
	s, all := schemaOf(t, orders.DDL), orders.Batches(2*groupRows, 2*groupRows, 1)[0]
	sizeWithCutAt := func(row int64) int64 {
		f := writeBatches(t, s, map[string]string{"write.parquet.row-group-limit": strconv.Itoa(groupRows)},
			all.NewSlice(0, row), all.NewSlice(row, all.NumRows()-dictionarySample))
		if f.Records != all.NumRows()-dictionarySample {
			t.Fatalf("wrote %d rows", f.Records)
		}
		return f.Size
	}
	even := sizeWithCutAt(groupRows)
	for _, past := range []int64{1, 256} {
		if size := sizeWithCutAt(groupRows + past); size > even+even/100 {
			t.Errorf("a batch that ends %d rows into a row group makes %d bytes of %d", past, size, even)
		}
	}
}

package datafile

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	arrowparquet "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	arrowschema "github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/google/go-cmp/cmp"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
	"pgregory.net/rapid"

	"github.com/lakekit/lakekit/internal/randrows"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/storage/storagetest"
)

var (
	required = arrowparquet.Repetitions.Required
	optional = arrowparquet.Repetitions.Optional
	repeated = arrowparquet.Repetitions.Repeated
)

// rawColumn is a leaf's values and levels, exactly as they are to be stored.
type rawColumn func(file.ColumnChunkWriter) error

func raw[T any](values []T, def, rep []int16) rawColumn {
	return func(w file.ColumnChunkWriter) error {
		_, err := w.(interface {
			WriteBatch([]T, []int16, []int16) (int64, error)
		}).WriteBatch(values, def, rep)
		return err
	}
}

// writeRaw writes a file of one top-level column with arrow-go's lowest API.
func writeRaw(t rapid.TB, node arrowschema.Node, columns []rawColumn, options ...arrowparquet.WriterProperty) []byte {
	t.Helper()
	var out bytes.Buffer
	root := groupNode("root", required, arrowschema.ConvertedTypes.None, node)
	w := file.NewParquetWriter(&out, root, file.WithWriterProps(arrowparquet.NewWriterProperties(options...)))
	group, err := w.AppendRowGroupChecked()
	succeed(t, err)
	for _, write := range columns {
		chunk, err := group.NextColumn()
		succeed(t, err)
		succeed(t, write(chunk))
	}
	succeed(t, w.Close())
	return out.Bytes()
}

func groupNode(name string, r arrowparquet.Repetition, as arrowschema.ConvertedType, fields ...arrowschema.Node) *arrowschema.GroupNode {
	return arrowschema.MustGroup(arrowschema.NewGroupNodeConverted(name, r, fields, as, -1))
}

// writeRequired writes a column v with field ID 1.
func writeRequired(t rapid.TB, physical arrowparquet.Type, length int, logical arrowschema.LogicalType, values rawColumn, options ...arrowparquet.WriterProperty) []byte {
	t.Helper()
	node, err := arrowschema.NewPrimitiveNodeLogical("v", required, logical, physical, length, 1)
	succeed(t, err)
	return writeRaw(t, node, []rawColumn{values}, options...)
}

// editFooter returns the file with other metadata.
func editFooter(t rapid.TB, data []byte, edit func(*fileMeta)) []byte {
	t.Helper()
	start := len(data) - 8 - int(binary.LittleEndian.Uint32(data[len(data)-8:]))
	var meta fileMeta
	_, err := decodeThrift(data[start:], &meta)
	succeed(t, err)
	edit(&meta)
	encoded, err := thrift.Marshal(new(thrift.CompactProtocol), &meta)
	succeed(t, err)
	return withFooter(data[:start], encoded)
}

func withFooter(body, footer []byte) []byte {
	return append(binary.LittleEndian.AppendUint32(slices.Concat(body, footer), uint32(len(footer))), "PAR1"...)
}

// readAsIs returns the type of a file's first column, and its rows.
func readAsIs(data []byte) (typeName string, lines []string, err error) {
	f, s, err := OpenAsIs(context.Background(), storagetest.NewFile(data), testLocation, 1<<10)
	if err != nil {
		return "", nil, err
	}
	err = eachBatch(f, func(b arrow.RecordBatch) { lines = append(lines, randrows.Lines(s, b)...) })
	return schema.FormatType(s.Field(0).Type), lines, err
}

func expectAsIs(t *testing.T, data []byte, wantType string, want ...string) {
	t.Helper()
	gotType, got, err := readAsIs(data)
	succeed(t, err)
	wantType = schema.FormatType(schemaOf(t, "v "+wantType).Field(0).Type)
	if diff := cmp.Diff(want, got); diff != "" || gotType != wantType {
		t.Errorf("read %s as %s (-want +got):\n%s", wantType, gotType, diff)
	}
}

func expectError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range append(parts, testLocation) {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one with %q", err, part)
		}
	}
}

func int96Of(at time.Time) (v arrowparquet.Int96) {
	midnight := time.Date(at.Year(), at.Month(), at.Day(), 0, 0, 0, 0, time.UTC)
	binary.LittleEndian.PutUint64(v[:], uint64(at.Sub(midnight)))
	binary.LittleEndian.PutUint32(v[8:], uint32(midnight.Unix()/86400+2440588))
	return v
}

func TestOtherWritersTypesLoseNothing(t *testing.T) {
	types, none := arrowparquet.Types, arrowschema.NoLogicalType{}
	millis, nanos := arrowschema.TimeUnitMillis, arrowschema.TimeUnitNanos
	int32s := func(v ...int32) rawColumn { return raw(v, nil, nil) }
	int64s := func(v ...int64) rawColumn { return raw(v, nil, nil) }
	int96s := func(at time.Time) rawColumn { return raw([]arrowparquet.Int96{int96Of(at)}, nil, nil) }
	for _, c := range []struct {
		physical arrowparquet.Type
		logical  arrowschema.LogicalType
		values   rawColumn
		as, want string
	}{
		{types.Int32, arrowschema.NewIntLogicalType(8, true), int32s(-128), "int", "-128"},
		{types.Int32, arrowschema.NewIntLogicalType(16, false), int32s(65535), "int", "65535"},
		{types.Int32, arrowschema.NewIntLogicalType(32, false), int32s(-1), "long", "4294967295"},
		{types.Int64, arrowschema.NewIntLogicalType(64, false), int64s(-1), "decimal(20,0)", "18446744073709551615"},
		{types.Int32, arrowschema.NewTimeLogicalType(true, millis), int32s(1500), "time", "00:00:01.5"},
		{types.Int64, arrowschema.NewTimeLogicalType(true, nanos), int64s(1000), "time", "00:00:00.000001"},
		{types.Int64, arrowschema.NewTimestampLogicalType(false, millis), int64s(-1), "timestamp", "1969-12-31T23:59:59.999"},
		{types.Int64, arrowschema.NewTimestampLogicalType(false, nanos), int64s(-1000), "timestamp", "1969-12-31T23:59:59.999999"},
		{types.Int96, none, int96s(time.Date(3000, 1, 2, 3, 4, 5, 6000, time.UTC)), "timestamptz", "3000-01-02T03:04:05.000006+00:00"},
		{types.Int96, none, int96s(time.Date(1, 1, 1, 0, 0, 1, 0, time.UTC)), "timestamptz", "0001-01-01T00:00:01+00:00"},
		{types.ByteArray, arrowschema.EnumLogicalType{}, raw([]arrowparquet.ByteArray{{'a'}}, nil, nil), "string", `"a"`},
	} {
		expectAsIs(t, writeRequired(t, c.physical, -1, c.logical, c.values), c.as, c.want)
	}

	halves := raw([]arrowparquet.FixedLenByteArray{{0, 0xbe}, {0, 0x82}, {0, 0x80}}, nil, nil)
	expectAsIs(t, writeRequired(t, types.FixedLenByteArray, 2, arrowschema.Float16LogicalType{}, halves), "float", "-1.5", "-0.000030517578", "-0")

	for _, data := range [][]byte{
		writeRequired(t, types.Int64, -1, arrowschema.NewTimestampLogicalType(true, nanos), int64s(7)),
		writeRequired(t, types.Int96, -1, none, int96s(time.Unix(0, 7).UTC())),
	} {
		gotType, got, err := readAsIs(data)
		succeed(t, err)
		if gotType != schema.FormatType(schema.TimestamptzNs) || got[0] != "1970-01-01T00:00:00.000000007+00:00" {
			t.Errorf("nanoseconds came back as %s %v", gotType, got)
		}
		_, _, err = query{schema: schemaOf(t, "v timestamptz")}.try(t, data)
		expectError(t, err, `"v"`, "nanoseconds")
	}

	for as, data := range map[string][]byte{
		"timestamp": writeRequired(t, types.Int64, -1, arrowschema.NewTimestampLogicalType(false, millis), int64s(math.MaxInt64/999)),
		"long":      writeRequired(t, types.Int64, -1, arrowschema.NewIntLogicalType(64, false), int64s(-1)),
		"int":       writeRequired(t, types.Int32, -1, arrowschema.NewIntLogicalType(32, false), int32s(-1)),
	} {
		_, _, err := query{schema: schemaOf(t, "v "+as)}.try(t, data)
		expectError(t, err, `"v"`, "out of the range")
	}
}

func TestDecimalsInEveryPhysicalTypeAreFound(t *testing.T) {
	types, money := arrowparquet.Types, arrowschema.NewDecimalLogicalType(9, 2)
	options := []arrowparquet.WriterProperty{arrowparquet.WithPageIndexEnabled(true), arrowparquet.WithBloomFilterEnabled(true)}
	for _, data := range [][]byte{
		writeRequired(t, types.Int32, -1, money, raw([]int32{-150, 300}, nil, nil), options...),
		writeRequired(t, types.Int64, -1, money, raw([]int64{-150, 300}, nil, nil), options...),
		writeRequired(t, types.ByteArray, -1, money, raw([]arrowparquet.ByteArray{{0xff, 0x6a}, {1, 0x2c}}, nil, nil), options...),
		writeRequired(t, types.FixedLenByteArray, 4, money, raw([]arrowparquet.FixedLenByteArray{{0xff, 0xff, 0xff, 0x6a}, {0, 0, 1, 0x2c}}, nil, nil), options...),
	} {
		for _, s := range []*schema.Schema{schemaOf(t, "v decimal(9,2)"), schemaOf(t, "v decimal(30,2)")} {
			query{schema: s, where: "v < 0"}.expect(t, data, []string{"-1.50"})
			query{schema: s, where: "v = -1.5"}.expect(t, data, []string{"-1.50"})
			if stats := (query{schema: s, where: "v < -1.5 or v > 3"}).expect(t, data, nil); stats.RowGroupsSkipped != 1 {
				t.Errorf("the bounds were not used: %+v", stats)
			}
		}
	}
}

func TestListsAndMapsOfOldWritersRead(t *testing.T) {
	as := arrowschema.ConvertedTypes
	number := func(name string, r arrowparquet.Repetition) arrowschema.Node {
		return arrowschema.NewInt32Node(name, r, -1)
	}
	// [1, 2], null, [], [3]
	column := raw([]int32{1, 2, 3}, []int16{2, 2, 0, 1, 2}, []int16{0, 1, 0, 0, 0})
	list := func(entry arrowschema.Node) arrowschema.Node { return groupNode("v", optional, as.List, entry) }

	expectAsIs(t, writeRaw(t, list(number("element", repeated)), []rawColumn{column}),
		"list<int not null>", "[1, 2]", "null", "[]", "[3]")
	expectAsIs(t, writeRaw(t, list(groupNode("bag", repeated, as.None, number("item", required))), []rawColumn{column}),
		"list<int not null>", "[1, 2]", "null", "[]", "[3]")
	for _, name := range []string{"array", "v_tuple"} {
		expectAsIs(t, writeRaw(t, list(groupNode(name, repeated, as.None, number("n", required))), []rawColumn{column}),
			"list<struct<n int not null> not null>", "[{1}, {2}]", "null", "[]", "[{3}]")
	}
	pair := groupNode("pair", repeated, as.None, number("a", required), number("b", required))
	expectAsIs(t, writeRaw(t, list(pair), []rawColumn{column, column}),
		"list<struct<a int not null, b int not null> not null>", "[{1 1}, {2 2}]", "null", "[]", "[{3 3}]")
	expectAsIs(t, writeRaw(t, groupNode("v", optional, as.MapKeyValue, pair), []rawColumn{column, column}),
		"map<int, int not null>", "[1 1, 2 2]", "null", "[]", "[3 3]")
	expectAsIs(t, writeRaw(t, number("v", repeated), []rawColumn{raw([]int32{1, 2}, []int16{1, 1, 0}, []int16{0, 1, 0})}),
		"list<int not null>", "[1, 2]", "[]")
	nested := raw([]int32{1, 2, 3}, []int16{3, 3, 2, 3}, []int16{0, 2, 1, 1})
	expectAsIs(t, writeRaw(t, list(groupNode("array", repeated, as.List, number("array", repeated))), []rawColumn{nested}),
		"list<list<int not null> not null>", "[[1, 2], [], [3]]")
}

// handMade returns a file of one int column, given as the bodies of its v1 pages.
func handMade(t rapid.TB, repetition format.FieldRepetitionType, levels format.Encoding, rows int64, entries []int32, bodies ...[]byte) []byte {
	t.Helper()
	data, chunk := []byte("PAR1"), []fileChunk{{Meta: fileChunkMeta{Type: format.Int32, DataAt: 4}}}
	for i, body := range bodies {
		header, err := thrift.Marshal(new(thrift.CompactProtocol), &format.PageHeader{
			CompressedPageSize: int32(len(body)), UncompressedPageSize: int32(len(body)),
			DataPageHeader: thrift.New(format.DataPageHeader{NumValues: entries[i], DefinitionLevelEncoding: levels, RepetitionLevelEncoding: levels}),
		})
		succeed(t, err)
		data = slices.Concat(data, header, body)
		chunk[0].Meta.Values += int64(entries[i])
	}
	chunk[0].Meta.CompressedSize = int64(len(data) - 4)
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), &fileMeta{
		Schema:    []fileElement{{Name: "root", Children: 1}, {Name: "v", Type: thrift.New(format.Int32), Repetition: repetition}},
		Rows:      rows,
		RowGroups: []fileRowGroup{{Chunks: chunk, Rows: rows}},
	})
	succeed(t, err)
	return withFooter(data, footer)
}

func TestARowMaySpanPages(t *testing.T) {
	// The levels are packed from the top bit: repetition, then definition.
	data := handMade(t, format.Repeated, format.BitPacked, 3, []int32{2, 1, 3},
		[]byte{0b00 << 6, 0b11 << 6, 1, 0, 0, 0, 2, 0, 0, 0},
		[]byte{0b1 << 7, 0b1 << 7, 3, 0, 0, 0},
		[]byte{0b100 << 5, 0b100 << 5, 4, 0, 0, 0})
	_, _, err := readAsIs(data)
	expectError(t, err, "4 rows")
	data = editFooter(t, data, func(m *fileMeta) { m.Rows, m.RowGroups[0].Rows = 4, 4 })
	id := 1
	for _, batchBytes := range []int{1, 20, 1000} {
		query{schema: schemaOf(t, "v list<int>"), mapping: schema.NameMapping{{Names: []string{"v"}, FieldID: &id}}, batchBytes: batchBytes}.
			expect(t, data, []string{"[1]", "[2, 3, 4]", "[]", "[]"})
	}
}

// encodedFiles returns the same rows in each encoding and codec that other writers use.
func encodedFiles(t rapid.TB, rows int) (s *schema.Schema, lines []string, files map[string][]byte) {
	s = schemaOf(t, "flag boolean, small int, big long, real double, text string, code fixed(3), list list<long>")
	texts := make([]string, rows)
	for i := range texts {
		texts[i] = fmt.Sprintf(`{"flag": %t, "small": %d, "big": %d, "real": %d.5, "text": "%s%d", "code": "AA%02d", "list": [%d, null]}`,
			i%3 == 0, i*i-50, i<<33, i, strings.Repeat("ab", i%40), i, i%100, -i)
		if i%7 == 3 {
			texts[i] = "{}"
		}
	}
	b := batchFromJSON(t, s, "["+strings.Join(texts, ",")+"]")
	files = map[string][]byte{}
	write := func(name string, options ...arrowparquet.WriterProperty) {
		for _, version := range []arrowparquet.DataPageVersion{arrowparquet.DataPageV1, arrowparquet.DataPageV2} {
			files[fmt.Sprintf("%s in v%d pages", name, version+1)] = writeWithArrow(t, []arrow.RecordBatch{b}, append(options,
				arrowparquet.WithDataPageVersion(version), arrowparquet.WithBatchSize(200), arrowparquet.WithDataPageSize(1000))...)
		}
	}
	encodings := arrowparquet.Encodings
	for encoding, columns := range map[arrowparquet.Encoding][]string{
		encodings.RLE:                  {"flag"},
		encodings.DeltaBinaryPacked:    {"small", "big", "list.list.element"},
		encodings.DeltaLengthByteArray: {"text"},
		encodings.DeltaByteArray:       {"text"},
		encodings.ByteStreamSplit:      {"small", "big", "real", "code"},
	} {
		options := []arrowparquet.WriterProperty{arrowparquet.WithDictionaryDefault(false)}
		for _, name := range columns {
			options = append(options, arrowparquet.WithEncodingFor(name, encoding))
		}
		write(encoding.String(), options...)
	}
	codecs := compress.Codecs
	for _, codec := range []compress.Compression{codecs.Snappy, codecs.Gzip, codecs.Brotli, codecs.Zstd, codecs.Lz4Raw} {
		write(codec.String(), arrowparquet.WithCompression(codec), arrowparquet.WithDictionaryPageSizeLimit(2000))
	}
	write("indexed", arrowparquet.WithPageIndexEnabled(true), arrowparquet.WithBloomFilterEnabledFor("small", true), arrowparquet.WithMaxBloomFilterBytes(64))
	return s, randrows.Lines(s, b), files
}

func TestEveryEncodingAndCodecReads(t *testing.T) {
	s, lines, files := encodedFiles(t, 500)
	for name, data := range files {
		t.Run(name, func(t *testing.T) {
			query{schema: s, batchBytes: 20_000}.expect(t, data, lines)
			query{schema: s, where: "small in (-49, 159950)"}.expect(t, data, []string{lines[1], lines[400]})
		})
	}
}

func TestParquetGosFilesRead(t *testing.T) {
	type row struct {
		Code [3]byte `parquet:"code,delta"`
		Text *string `parquet:"text"`
		Flag bool    `parquet:"flag"`
	}
	text := "x"
	var out bytes.Buffer
	succeed(t, parquet.Write(&out, []row{{[3]byte{1, 2, 3}, &text, true}, {[3]byte{1, 2, 4}, nil, false}}))
	expectAsIs(t, out.Bytes(), "fixed(3)", `010203 "x" true`, "010204 null false")
}

func TestDeltasOfInt32MayBeTakenIn64Bits(t *testing.T) {
	src, err := new(delta.BinaryPackedEncoding).EncodeInt64(nil, []int64{math.MaxUint32, 0, math.MaxInt32, math.MinInt32})
	succeed(t, err)
	got, err := decodeDeltaIntegers(src, 4, 4)
	succeed(t, err)
	if diff := cmp.Diff([]int32{-1, 0, math.MaxInt32, math.MinInt32}, arrow.GetData[int32](got)); diff != "" {
		t.Error(diff)
	}
}

func TestLZ4ReadsWithAndWithoutHadoopsFraming(t *testing.T) {
	text := bytes.Repeat([]byte("lakekit "), 50)
	block := make([]byte, lz4.CompressBlockBound(len(text)))
	n, err := lz4.CompressBlock(text, block, nil)
	succeed(t, err)
	framed := slices.Concat(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(len(text))), uint32(n)), block[:n])
	for copies, src := range map[int][]byte{1: block[:n], 2: slices.Concat(framed, framed)} {
		got := make([]byte, copies*len(text))
		if err := decompress(format.Lz4, got, src); err != nil || !bytes.Equal(got, bytes.Repeat(text, copies)) {
			t.Errorf("got %q, %v", got, err)
		}
	}
}

func TestNullsEmptiesAndManyDistinctStringsComeBack(t *testing.T) {
	s := schemaOf(t, "n int, s string, l list<int>")
	b := batchFromJSON(t, s, `[{"n": 0, "s": "", "l": []}, {}, {"l": [null, 1]}]`)
	query{schema: s}.expect(t, writeWithArrow(t, []arrow.RecordBatch{b}), []string{`0 "" []`, "null null null", "null null [null, 1]"})

	s, texts := schemaOf(t, "v string"), make([]string, 200_000)
	for i := range texts {
		texts[i] = fmt.Sprint("key-", i)
	}
	b = columnBatch(t, s, texts)
	// They outgrow the dictionary, so the chunk goes on with plain pages.
	got, _, err := query{schema: s}.try(t, writeWithArrow(t, []arrow.RecordBatch{b}))
	if err != nil || !slices.Equal(got, randrows.Lines(s, b)) {
		t.Errorf("got %d rows, %v", len(got), err)
	}
}

func TestABatchStaysSmallWhenADictionaryHidesLargeValues(t *testing.T) {
	const rows, batchBytes = 300, 64 << 10
	s := schemaOf(t, "v string")
	data := writeWithArrow(t, []arrow.RecordBatch{columnBatch(t, s, slices.Repeat([]string{strings.Repeat("x", 10_000)}, rows))})
	f, _, err := OpenAsIs(t.Context(), storagetest.NewFile(data), testLocation, batchBytes)
	succeed(t, err)
	var got int64
	succeed(t, eachBatch(f, func(b arrow.RecordBatch) {
		if got += b.NumRows(); b.NumRows()*10_000 > MostBatches*batchBytes {
			t.Errorf("a batch has %d rows", b.NumRows())
		}
	}))
	if got != rows {
		t.Errorf("got %d rows", got)
	}
}

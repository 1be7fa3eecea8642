package datafile

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	arrowparquet "github.com/apache/arrow-go/v18/parquet"
	"github.com/parquet-go/parquet-go"

	"github.com/lakekit/lakekit/schema"
)

func evenNumbers(n int) []string {
	texts := make([]string, n)
	for i := range texts {
		texts[i] = strconv.Itoa(2 * i)
	}
	return texts
}

func TestStatisticsSkipRowGroupsAndPages(t *testing.T) {
	numbers := evenNumbers(1000)
	f := writeColumn(t, "long", map[string]string{"write.parquet.row-group-limit": "250", "write.parquet.page-row-limit": "50"}, numbers...)
	got := query{schema: f.schema, where: "v >= 590 and v < 704"}.expect(t, f.data, numbers[295:352])
	want := ReadStats{RowGroups: 4, RowGroupsSkipped: 3, Pages: 5, PagesSkipped: 2, RowsRead: 150, RowsMatched: 57, BytesRead: got.BytesRead}
	if got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestPagesWithoutAPassingRowAreNotDecoded(t *testing.T) {
	s := schemaOf(t, "a int, b int")
	rows := slices.Repeat([]string{`{"a": 0, "b": 1}`, `{"a": 2, "b": 1}`}, 50)
	rows[55] = `{"a": 1, "b": 7}`
	b := batchFromJSON(t, s, "["+strings.Join(rows, ",")+"]")
	data := writeBatches(t, s, map[string]string{"write.parquet.page-row-limit": "10"}, b).data
	if stats := (query{schema: s, where: "a = 1"}).expect(t, data, []string{"1 7"}); stats.Pages != 20 || stats.PagesSkipped != 9 {
		t.Errorf("got %+v", stats)
	}
}

func TestBloomFiltersSkipRowGroups(t *testing.T) {
	for stored, readAs := range map[string]string{"int": "long", "long": "long", "float": "double", "string": "string", "decimal(20,0)": "decimal(25,0)"} {
		b := columnBatch(t, schemaOf(t, "v "+stored), evenNumbers(100))
		data := writeWithArrow(t, []arrow.RecordBatch{b}, arrowparquet.WithBloomFilterEnabled(true), arrowparquet.WithMaxBloomFilterBytes(1<<10))
		s := schemaOf(t, "v "+readAs)
		if stats := (query{schema: s, where: "v in ('51', '77')"}).expect(t, data, nil); stats.RowGroupsSkipped != 1 {
			t.Errorf("%s: got %+v", stored, stats)
		}
		for _, present := range evenNumbers(100) {
			if rows, _, err := (query{schema: s, where: "v = '" + present + "'"}).try(t, data); len(rows) != 1 {
				t.Fatalf("%s %s: got %v, %v", stored, present, rows, err)
			}
		}
	}
}

func TestMissingStatisticsProveNothing(t *testing.T) {
	f := writeColumn(t, "int", map[string]string{"write.parquet.row-group-limit": "2"}, "NULL", "1", "NULL", "2")
	data := editFooter(t, f.data, func(m *fileMeta) {
		first, second := &m.RowGroups[0].Chunks[0], &m.RowGroups[1].Chunks[0]
		first.ColumnIndexLength, second.ColumnIndexLength = 0, 0
		first.Meta.Statistics.Nulls.Reset()
		second.Meta.Statistics = fileStatistics{}
	})
	for where, want := range map[string][]string{"v is null": {"null", "null"}, "v = 1": {"1"}, "v = 2": {"2"}} {
		query{schema: f.schema, where: where}.expect(t, data, want)
	}
}

func TestBoundsInAWrongOrderAreNotTrusted(t *testing.T) {
	withBounds := func(f written, stats fileStatistics, edit func(*fileMeta)) []byte {
		return editFooter(t, f.data, func(m *fileMeta) {
			m.RowGroups[0].Chunks[0].ColumnIndexLength, m.RowGroups[0].Chunks[0].Meta.Statistics = 0, stats
			edit(m)
		})
	}
	// As signed bytes, the second bytes run é, a, b.
	f := writeColumn(t, "string", nil, "xa", "xé", "y")
	q, want := query{schema: f.schema, where: "v = 'xa'"}, []string{`"xa"`}
	q.expect(t, withBounds(f, fileStatistics{LegacyMin: []byte("xé"), LegacyMax: []byte("y")}, func(*fileMeta) {}), want)
	q.expect(t, withBounds(f, fileStatistics{Min: []byte("xé"), Max: []byte("y")}, func(m *fileMeta) { m.ColumnOrders = nil }), want)

	f = writeColumn(t, "int", nil, "1", "2")
	legacy := fileStatistics{LegacyMin: schema.IntValue(schema.KindInt, 1), LegacyMax: schema.IntValue(schema.KindInt, 2)}
	if stats := (query{schema: f.schema, where: "v = 3"}).expect(t, withBounds(f, legacy, func(*fileMeta) {}), nil); stats.RowGroupsSkipped != 1 {
		t.Errorf("the old bounds of an int are sound, but got %+v", stats)
	}

	ids := []string{"10000000-0000-0000-0000-000000000000", "70000000-0000-0000-0000-000000000000", "e0000000-0000-0000-0000-000000000000"}
	f = writeColumn(t, "uuid", nil, ids...)
	data := withBounds(f, fileStatistics{Min: append([]byte{0xe0}, make([]byte, 15)...), Max: append([]byte{0x70}, make([]byte, 15)...)}, func(*fileMeta) {})
	for _, id := range ids {
		query{schema: f.schema, where: "v = '" + id + "'"}.expect(t, data, []string{id})
	}
}

func TestNaNsAreFoundWhateverTheBoundsSay(t *testing.T) {
	type row struct {
		V float64 `parquet:"v,id(1)"`
	}
	s, nan := schemaOf(t, "v double"), math.NaN()
	var out bytes.Buffer
	succeed(t, parquet.Write(&out, []row{{2}, {nan}, {nan}, {6}, {nan}, {nan}, {math.Copysign(0, -1)}}, parquet.MaxRowsPerRowGroup(2)))
	for where, want := range map[string]int{"v != 2": 6, "v = 0": 1, "v is nan": 4, "v > 100": 4, "v = 6": 1, "v <= 2": 2} {
		if rows, _, err := (query{schema: s, where: where}).try(t, out.Bytes()); len(rows) != want {
			t.Errorf("where %s: got %v, %v", where, rows, err)
		}
	}
}

package datafile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/parquet-go/parquet-go"
	"pgregory.net/rapid"

	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/schema"
)

func TestBoundsInTheManifest(t *testing.T) {
	const top, a15 = "\U0010FFFF", "aaaaaaaaaaaaaaa"
	double := func(f float64) schema.Value { return schema.FloatValue(schema.KindDouble, f) }
	text := func(s string) schema.Value { return schema.Value(s) }
	negativeZero := double(math.Copysign(0, -1))
	const uuid = "000000-0000-0000-0000-000000000000"
	for _, c := range []struct {
		of           string
		values       []string
		lower, upper schema.Value
	}{
		{"double", []string{"2", "NaN"}, double(2), double(2)},
		{"double", []string{"NaN", "6"}, double(6), double(6)},
		{"double", []string{"NaN", "NULL"}, nil, nil},
		{"double", []string{"-0"}, negativeZero, negativeZero},
		{"double", []string{"0", "-0", "0"}, negativeZero, double(0)},
		{"string", []string{"", "NULL"}, text(""), text("")},
		{"string", []string{a15 + "é"}, text(a15 + "é"), text(a15 + "é")},
		{"string", []string{a15 + "éz"}, text(a15 + "é"), text(a15 + "ê")},
		{"string", []string{a15 + "\uD7FFz"}, text(a15 + "\uD7FF"), text(a15 + "\uE000")},
		{"string", []string{a15 + top + "z"}, text(a15 + top), text(a15[1:] + "b")},
		{"string", []string{strings.Repeat(top, 17)}, text(strings.Repeat(top, 16)), nil},
		{"decimal(9,2)", []string{"3.00", "-1.50"}, text("\xFF\x6A"), text("\x01\x2C")},
		{"decimal(18,2)", []string{"3.00", "-1.50"}, text("\xFF\x6A"), text("\x01\x2C")},
		{"decimal(30,2)", []string{"3.00", "-1.50"}, text("\xFF\x6A"), text("\x01\x2C")},
		{"uuid", []string{"10" + uuid, "70" + uuid}, append(text("\x10"), make([]byte, 15)...), append(text("\x70"), make([]byte, 15)...)},
		{"uuid", []string{"10" + uuid, "e0" + uuid}, nil, nil},
	} {
		m := writeColumn(t, c.of, nil, c.values...).Metrics[0]
		if diff := cmp.Diff([]schema.Value{c.lower, c.upper}, []schema.Value{m.Lower, m.Upper}); diff != "" {
			t.Errorf("%s %q: %s", c.of, c.values, diff)
		}
	}
}

func TestLongBinariesHaveBoundsThatCoverThem(t *testing.T) {
	for value, want := range map[string][]byte{"\x01\x02\x03": {1, 3}, "\x01\xFF\x03": {2}, "\xFF\xFF\x03": nil, "\xFF\xFF": {0xFF, 0xFF}} {
		got := bounds{[]byte(value), []byte(value)}.truncated(schema.KindBinary, 2)
		if string(got.lower) != value[:2] || !cmp.Equal(got.upper, want) {
			t.Errorf("%x: bounds %x and %x", value, got.lower, got.upper)
		}
	}
}

func TestParquetStatisticsHideNoNaNAndNoZero(t *testing.T) {
	f := writeColumn(t, "double", nil, "2", "NaN")
	if chunk := f.open(t).Metadata().RowGroups[0].Columns[0]; chunk.MetaData.Statistics.MaxValue != nil || chunk.ColumnIndexOffset != 0 {
		t.Errorf("a chunk with NaN has bounds: %+v", chunk)
	}
	for _, zero := range []string{"0", "-0"} {
		stats := writeColumn(t, "float", nil, zero).chunk(t, 0).Statistics
		if got := fmt.Sprintf("%x %x", stats.MinValue, stats.MaxValue); got != "00000080 00000000" {
			t.Errorf("bounds of %s are %s, want -0 and 0", zero, got)
		}
	}
}

func TestMetricsModes(t *testing.T) {
	s := schemaOf(t, "s struct<x string>, a string, l list<int>, b string")
	const long = "abcdefghijklmnopqrstuvwxyz"
	b := batchFromJSON(t, s, fmt.Sprintf(`[{"s": {"x": %[1]q}, "a": %[1]q, "l": [1], "b": "b"}, {}]`, long))
	for _, c := range []struct {
		properties map[string]string
		want       string
	}{
		{nil, "s.x 2/1 abcdefghijklmnoq, a 2/1 abcdefghijklmnoq, l.element -1/-1, b 2/1 b"},
		{map[string]string{defaultMetricsProperty: "counts"}, "s.x 2/1, a 2/1, l.element -1/-1, b 2/1"},
		{map[string]string{inferredLimitProperty: "2"}, "a 2/1 abcdefghijklmnoq, b 2/1 b"},
		{map[string]string{inferredLimitProperty: "0", columnMetricsProperty + "b": "counts"}, "b 2/1"},
		{map[string]string{inferredLimitProperty: "1", defaultMetricsProperty: "truncate(1)"}, "s.x 2/1 b, a 2/1 b, l.element -1/-1, b 2/1 b"},
		{
			map[string]string{defaultMetricsProperty: "none", columnMetricsProperty + "s.x": "Full", columnMetricsProperty + "a": "truncate(2)"},
			"s.x 2/1 " + long + ", a 2/1 ac",
		},
	} {
		var got []string
		for _, m := range writeBatches(t, s, c.properties, b).Metrics {
			name, _ := s.FindColumnName(m.FieldID)
			got = append(got, strings.TrimSpace(fmt.Sprintf("%s %d/%d %s", name, m.Values, m.Nulls, []byte(m.Upper))))
			if m.Size <= 0 {
				t.Errorf("%s has size %d", name, m.Size)
			}
		}
		if got := strings.Join(got, ", "); got != c.want {
			t.Errorf("%v:\n got %s\nwant %s", c.properties, got, c.want)
		}
	}
}

func TestMetricsAreTrueOfTheRows(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f, batches := drawFile(t)
		for _, m := range f.Metrics {
			c, flat := schema.FindID(f.schema, m.FieldID)
			if !flat {
				continue
			}
			k := schema.KindOf(c.Type)
			want := schema.Metrics{FieldID: m.FieldID, Size: m.Size, Lower: m.Lower, Upper: m.Upper}
			if !k.IsFloat() {
				want.NaNs = -1
			}
			var values []schema.Value
			for _, b := range batches {
				cells := column.NewCells(column.Leaf(b, c.Path))
				for i := range int(b.NumRows()) {
					want.Values++
					switch v := schema.Value(bytes.Clone(cells.At(i))); {
					case v == nil:
						want.Nulls++
					case v.IsNaN(k):
						want.NaNs++
					default:
						values = append(values, v)
					}
				}
			}
			if diff := cmp.Diff(want, m); diff != "" {
				t.Fatal(diff)
			}
			if len(values) == 0 || (k == schema.KindUUID && m.Lower == nil) {
				continue
			}
			slices.SortFunc(values, func(a, b schema.Value) int { return schema.Compare(k, a, b) })
			mayBeCut := func(v schema.Value) bool { return len(v) > 16 && (k == schema.KindString || k == schema.KindBinary) }
			least, greatest := values[0], values[len(values)-1]
			if order := schema.Compare(k, m.Lower, least); order > 0 || (order < 0 && !mayBeCut(least)) {
				t.Fatalf("%s: lower bound %x for %x", c.FullName, m.Lower, least)
			}
			if m.Upper == nil && mayBeCut(greatest) {
				continue
			}
			if order := schema.Compare(k, m.Upper, greatest); order < 0 || (order > 0 && !mayBeCut(greatest)) {
				t.Fatalf("%s: upper bound %x for %x", c.FullName, m.Upper, greatest)
			}
		}
	})
}

func TestPageIndexesAreTrueOfThePages(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f, _ := drawFile(t)
		for _, group := range f.open(t).RowGroups() {
			for _, chunk := range group.ColumnChunks() {
				checkPageIndexes(t, chunk.(*parquet.FileColumnChunk))
			}
		}
	})
}

// checkPageIndexes decodes a chunk with parquet-go, which also checks each page's CRC.
func checkPageIndexes(t *rapid.T, chunk *parquet.FileColumnChunk) {
	offsets, err := chunk.OffsetIndex()
	succeed(t, err)
	index, err := chunk.ColumnIndex()
	hasIndex := !errors.Is(err, parquet.ErrMissingColumnIndex)
	if hasIndex {
		succeed(t, err)
	}
	compare, pages := chunk.Type().Compare, chunk.Pages()
	defer pages.Close()
	least, greatest, hasBounds := chunk.Bounds()
	var rows, nulls int64
	var earlier []parquet.Value
	for i := range offsets.NumPages() {
		page, err := pages.ReadPage()
		succeed(t, err)
		values := make([]parquet.Value, page.NumValues())
		if _, err := page.Values().ReadValues(values); !errors.Is(err, io.EOF) {
			succeed(t, err)
		}
		if offsets.FirstRowIndex(i) != rows || values[0].RepetitionLevel() != 0 {
			t.Fatalf("page %d does not start with row %d", i, rows)
		}
		rows, nulls = rows+page.NumRows(), nulls+page.NumNulls()
		if !hasIndex {
			continue
		}
		values = slices.DeleteFunc(values, parquet.Value.IsNull)
		if index.NullCount(i) != page.NumNulls() || index.NullPage(i) != (len(values) == 0) {
			t.Fatalf("page %d has %d nulls, not %d", i, page.NumNulls(), index.NullCount(i))
		}
		if len(values) == 0 {
			continue
		}
		lower, upper := index.MinValue(i), index.MaxValue(i)
		for _, v := range values {
			if compare(v, lower) < 0 || compare(v, upper) > 0 || (hasBounds && (compare(v, least) < 0 || compare(v, greatest) > 0)) {
				t.Fatalf("%v is outside its page's %v to %v, or its chunk's %v to %v", v, lower, upper, least, greatest)
			}
		}
		for j, bound := range earlier {
			if order := compare(bound, []parquet.Value{lower, upper}[j]); (order > 0 && index.IsAscending()) || (order < 0 && index.IsDescending()) {
				t.Fatalf("page %d is out of the stated order", i)
			}
		}
		earlier = []parquet.Value{lower, upper}
	}
	if chunk.NullCount() != nulls {
		t.Fatalf("the chunk has %d nulls, not %d", nulls, chunk.NullCount())
	}
}

package table_test

import (
	"encoding/hex"
	"fmt"
	"strings"
	"testing"

	"github.com/lakekit/lakekit/table"
)

func TestFloatsWithNaNAndNegativeZero(t *testing.T) {
	for _, spec := range []string{"", "v"} {
		tb := newLake(t).create("a.t", "v double", table.PartitionBy(spec))
		tb.Add("2", "NaN")
		tb.Add("-0")
		tb.Add("NaN", "6")
		tb.Expect(table.Where("v != 2"), "NaN", "-0", "NaN", "6")
		tb.Expect(table.Where("v = 0"), "-0")
		tb.Expect(table.Where("v is nan"), "NaN", "NaN")
		tb.Expect(table.Where("v > 6"), "NaN", "NaN")
	}
}

func TestStringsThatAreHardToBound(t *testing.T) {
	tb := newLake(t).create("a.t", "s string")
	values := []string{strings.Repeat("a", 15) + "éz", strings.Repeat("a", 15) + "\ud7ffz", strings.Repeat("\U0010ffff", 17)}
	for _, v := range values {
		tb.Add(v)
	}
	for i, v := range values {
		tb.Expect(table.Where("s = ?", v), v)
		tb.Expect(table.Where("s >= ?", v), values[i:]...)
	}
}

func TestNullsAreFoundWithoutMetrics(t *testing.T) {
	tb := newLake(t).create("a.t", "v int", table.Properties(map[string]string{"write.metadata.metrics.default": "none"}))
	tb.Add("NULL", "1")
	tb.Expect(table.Where("v is null"), "NULL")
	tb.Expect(table.Where("v is not null"), "1")
}

func TestNullAndZeroAreDifferentPartitions(t *testing.T) {
	tb := newLake(t).create("a.t", "n int", table.PartitionBy("n"))
	if files := tb.Add("NULL", "0", "5").AddedFiles; files != 3 {
		t.Errorf("wrote %d files, want 3", files)
	}
	tb.Expect(table.Where("n is null"), "NULL")
	tb.Expect(table.Where("n = 0"), "0")
	tb.Expect(table.Where("n = 5"), "5")
}

func TestPartitionsBelowZero(t *testing.T) {
	l := newLake(t)
	for _, transform := range []string{"hour", "day", "month", "year"} {
		tb := l.create("a."+transform, "at timestamptz", table.PartitionBy(transform+"(at)"))
		tb.Add("1969-12-31T23:30Z")
		if got := must(tb.Scan().Plan(t.Context()))(t).Tasks[0].Partition[0].Int(); got != -1 {
			t.Errorf("%s gives %d, want -1", transform, got)
		}
		tb.Expect(table.Where("at < '1970-01-01'"), "1969-12-31T23:30:00+00:00")
	}
	tb := l.create("a.ints", "v int", table.PartitionBy("truncate(10, v)"))
	tb.Add("-3")
	if got := must(tb.Scan().Plan(t.Context()))(t).Tasks[0].Partition[0].Int(); got != -10 {
		t.Errorf("truncate gives %d, want -10", got)
	}
	_, err := tb.Append(t.Context(), textRows("-2147483648"))
	wantError(t, err, `"v"`)
	tb.Expect(table.Where("v < 0"), "-3")
}

func TestNotLikeKeepsTheRestOfATruncatedPartition(t *testing.T) {
	tb := newLake(t).create("a.t", "s string", table.PartitionBy("truncate(3, s)"))
	tb.Add("cart", "carp", "dog")
	tb.Expect(table.Where("s not like 'cart%'"), "carp", "dog")
}

func TestNegativeDecimalsInEachWidth(t *testing.T) {
	l := newLake(t)
	for _, precision := range []int{9, 18, 38} {
		tb := l.create(fmt.Sprint("a.t", precision), fmt.Sprintf("v decimal(%d,2)", precision))
		tb.Add("-1.50", "3.00")
		tb.Expect(table.Where("v < 0"), "-1.50")
		if plan := must(tb.Scan(table.Where("v < -1.5 or v > 3")).Plan(t.Context()))(t); plan.FilesSkippedByMetrics != 1 {
			t.Errorf("decimal(%d,2): the bounds are not tight: %+v", precision, plan)
		}
	}
}

func TestUUIDsOnBothSidesOfTheSignBit(t *testing.T) {
	tb := newLake(t).create("a.t", "id uuid")
	var ids []string
	for _, first := range []byte{0x10, 0x70, 0xe0} {
		ids = append(ids, hex.EncodeToString([]byte{first})+"000000-0000-0000-0000-000000000000")
	}
	tb.Add(ids...)
	for _, id := range ids {
		tb.Expect(table.Where("id = ?", id), id)
	}
}

func TestOddNamesAndValuesStayUnderTheTable(t *testing.T) {
	l := newLake(t)
	tb := l.create("a.my t", `"2nd.zone" string`, table.PartitionBy(`"2nd.zone"`))
	values := []string{"a/b", "x y+z", "5%#", "..", "../../..", "", "NULL", strings.Repeat("é", 300)}
	tb.Add(values...)
	tb = l.reopen().open("a.my t")
	tb.Expect(everything, values...)
	tb.Expect(table.Where(`"2nd.zone" = ''`), "")
	folder := strings.TrimPrefix(tb.entry().Metadata.Location, "file://")
	for _, file := range l.files("") {
		if !strings.HasPrefix(file, folder+"/") {
			t.Errorf("%s is outside %s", file, folder)
		}
	}
}

func TestExplainShowsEachStep(t *testing.T) {
	tb := newLake(t).create("a.t", "day date, id long", table.PartitionBy("day"),
		table.Properties(map[string]string{"write.parquet.page-row-limit": "10"}))
	var rows []string
	for id := range 300 {
		rows = append(rows, fmt.Sprintf("2026-01-0%d|%d", 1+id/100, id))
	}
	tb.Add(rows...)
	tb.Add("2025-01-01|0")

	e := must(tb.Scan(table.Where("day >= '2026-01-02' and id = 255")).Explain(t.Context()))(t)
	got := fmt.Sprint(e.Files, e.FilesSkippedByManifest, e.FilesSkippedByPartition, e.FilesSkippedByMetrics, e.RowsRead, e.RowsMatched)
	if want := "4 1 1 1 10 1"; got != want {
		t.Errorf("files, skipped by manifest, partition and metrics, rows read and matched: got %s, want %s", got, want)
	}
}

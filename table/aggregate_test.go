package table_test

import (
	"errors"
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lakekit/lakekit/table"
)

func TestAnAnswerIsReadLikeAnyScan(t *testing.T) {
	tb := newLake(t).create("shop.sales", "id long, city string, amount long")
	tb.Add("1|Oslo|5", "2|Bergen|7", "3|Oslo|1")
	tb.Add("4|Oslo|10", "5|Tromsø|2")
	question := []table.ScanOption{table.Where("id > 1"), table.GroupBy("city"), table.Aggregate("count(*), sum(amount) as total")}

	type line struct {
		Town         string `iceberg:"town,id=2"`
		Count, Total int64
	}
	var got []line
	for l, err := range table.Read[line](t.Context(), tb.Scan(append(question, table.Limit(2))...)) {
		got = append(got, must(l, err)(t))
	}
	if diff := cmp.Diff([]line{{"Bergen", 1, 7}, {"Oslo", 2, 11}}, got); diff != "" {
		t.Error(diff)
	}
	if n := must(tb.Scan(question...).Count(t.Context()))(t); n != 3 {
		t.Errorf("%d groups, want 3", n)
	}
	if e := must(tb.Scan(question...).Explain(t.Context()))(t); e.RowsMatched != 4 {
		t.Errorf("%d rows matched, want 4", e.RowsMatched)
	}
	for _, err := range table.Read[struct{ Amount int64 }](t.Context(), tb.Scan(question...)) {
		wantError(t, err, "Amount")
	}
	_, err := tb.Scan(append(question, table.Select("id"))...).Schema(t.Context())
	wantError(t, err, "shop.sales", "both select columns and aggregate")
}

func TestAPlainCountOpensNoDataFile(t *testing.T) {
	tb := newLake(t).create("shop.sales", "id long")
	count := table.Aggregate("count(*)")
	tb.Expect(count, "0")
	tb.Add("1", "2", "3")
	tb.Expect(count, "3")
	if e := must(tb.Scan(count).Explain(t.Context()))(t); e.BytesRead != 0 {
		t.Errorf("read %d bytes", e.BytesRead)
	}
	if diff := cmp.Diff([]string{"2"}, tb.Rows(count, table.Where("id > 1"))); diff != "" {
		t.Error(diff)
	}
}

func TestGroupsBeyondTheBudgetAreReadAgainButExplainedOnce(t *testing.T) {
	l := newLake(t)
	var ids []string
	for id := range 5000 {
		ids = append(ids, strconv.Itoa(id))
	}
	roomy := l.create("shop.sales", "id long")
	roomy.Add(ids...)
	tight := l.open("shop.sales", table.MemoryBudget(256<<10))
	if diff := cmp.Diff(ids, tight.Rows(table.GroupBy("id"))); diff != "" {
		t.Error(diff)
	}
	once := must(roomy.Scan(table.GroupBy("id")).Explain(t.Context()))(t)
	often := must(tight.Scan(table.GroupBy("id")).Explain(t.Context()))(t)
	if often.RowsMatched != 5000 || often.BytesRead <= once.BytesRead {
		t.Errorf("matched %d rows in %d bytes, and one reading takes %d", often.RowsMatched, often.BytesRead, once.BytesRead)
	}
}

func TestAnOverflowNamesItsColumn(t *testing.T) {
	tb := newLake(t).create("shop.sales", "cents long")
	tb.Add("9223372036854775807", "1")
	_, err := tb.Scan(table.Aggregate("sum(cents)")).Count(t.Context())
	if wantError(t, err, "shop.sales", `"cents"`); !errors.Is(err, table.ErrOverflow) {
		t.Errorf("%v is not ErrOverflow", err)
	}
}

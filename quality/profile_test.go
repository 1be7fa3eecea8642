package quality_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/quality"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

// expectProfile compares a line for the table and one for each column.
func expectProfile(t *testing.T, p quality.TableProfile, want ...string) {
	t.Helper()
	got := []string{fmt.Sprintf("%d rows, read %d of %d", p.Rows, p.FilesRead, p.Files)}
	for _, c := range p.Columns {
		line := fmt.Sprintf("%s nulls=%d", c.Name, c.Nulls)
		if c.NaNs > 0 {
			line += fmt.Sprintf(" nans=%d", c.NaNs)
		}
		if c.Min != nil {
			mark := map[bool]string{true: "?"}
			line += fmt.Sprintf(" %s%s..%s%s", *c.Min, mark[c.MinIsBound], *c.Max, mark[c.MaxIsBound])
		}
		if c.Distinct != nil {
			line += fmt.Sprintf(" distinct=%d %v", *c.Distinct, c.Common)
		}
		if c.Estimated {
			line += " estimated"
		}
		got = append(got, line)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestProfileCountsEveryKindOfValue(t *testing.T) {
	tb := tabletest.NewLake(t).Create("a.t", "s string, x double, d decimal(9,2), ok boolean")
	expectProfile(t, tabletest.Must(quality.Profile(t.Context(), tb.Table, table.Select("s")))(t), "0 rows, read 0 of 0", "s nulls=0 distinct=0 []")
	tb.Add("b|NaN|-1.5|true", "|-0|2|NULL", "b|0|2|false", "NULL|-3|NULL|true")
	tb.Add("b|NaN|2|NULL", "b|0|2|NULL") // statistics say all there is to say
	expectProfile(t, tabletest.Must(quality.Profile(t.Context(), tb.Table))(t), "6 rows, read 1 of 2",
		"s nulls=1 ..b distinct=2 [{b 4}]",
		"x nulls=0 nans=2 -3..0 distinct=3 [{0 3} {NaN 2}]",
		"d nulls=1 -1.50..2.00 distinct=2 [{2.00 4}]",
		"ok nulls=3 false..true distinct=2 [{true 2}]")
	_, err := quality.Profile(t.Context(), tb.Table, table.Limit(1))
	tabletest.WantError(t, err, "a.t", "limit")
}

func TestQuickProfileTrustsOnlyWhatStatisticsProve(t *testing.T) {
	ctx, long := t.Context(), strings.Repeat("m", 16)
	tb := tabletest.NewLake(t).Create("a.t", "n int, s string")
	tb.Add("1|"+long+"a", "2|"+long+"z", "NULL|NULL")
	tb.Add("5|"+long+"b", "9|"+long+"c")
	quick := func(opts ...table.ScanOption) quality.TableProfile {
		return tabletest.Must(quality.QuickProfile(ctx, tb.Table, opts...))(t)
	}
	cut := long + "?.." + long[1:] + "n?"
	expectProfile(t, quick(), "5 rows, read 0 of 2", "n nulls=1 1..9", "s nulls=1 "+cut)
	expectProfile(t, quick(table.Where("n > 5")), "1 rows, read 1 of 1", "n nulls=0 9..9", "s nulls=0 "+long+"c.."+long+"c")

	if _, err := tb.Alter(ctx, table.SetProperties(map[string]string{"write.delete.mode": "merge-on-read"}),
		table.WidenColumn("n", schema.Long), table.AddColumn("later", schema.Int)); err != nil {
		t.Fatal(err)
	}
	expectProfile(t, quick(table.Select("n", "later")), "5 rows, read 2 of 2", "n nulls=1 1..9", "later nulls=5")
	tabletest.Must(tb.Delete(ctx, table.Where("n = 1 or n is null")))(t)
	expectProfile(t, quick(table.Select("n")), "3 rows, read 1 of 2", "n nulls=0 2..9")
}

func TestProfileEstimatesOnlyTheColumnsThatOutgrowTheBudget(t *testing.T) {
	const n, common = 150_000, 15_000
	tb := tabletest.NewLake(t).Create("a.t", "id long, s string, small int")
	rows := make([]string, n)
	for i := range rows {
		text := fmt.Sprint("value number ", i)
		if i >= n-2*common && i%2 == 0 { // long after the tally has filled
			text = "late"
		} else if i == 1 {
			text = "NULL"
		}
		rows[i] = fmt.Sprintf("%d|%s|%d", i, text, i%2)
	}
	tb.Add(rows...)
	exact := tabletest.Must(quality.Profile(t.Context(), tb.Table))(t)
	expectProfile(t, exact, "150000 rows, read 1 of 1", "id nulls=0 0..149999 distinct=150000 []",
		"s nulls=1 late..value number 99999 distinct=135000 [{late 15000}]", "small nulls=0 0..1 distinct=2 [{0 75000} {1 75000}]")

	for _, budget := range []int64{1, 1 << 20, 16 << 20} {
		p := tabletest.Must(quality.Profile(t.Context(), tb.With(table.MemoryBudget(budget))))(t)
		for i, c := range p.Columns {
			want := exact.Columns[i]
			if c.Estimated != (c.Name != "small") || math.Abs(float64(*c.Distinct)/float64(*want.Distinct)-1) > 0.02 {
				t.Errorf("budget %d, %s: %d distinct, estimated %t", budget, c.Name, *c.Distinct, c.Estimated)
			}
			c.Estimated, c.Distinct = false, want.Distinct
			if diff := cmp.Diff(want, c); diff != "" {
				t.Errorf("budget %d: %s", budget, diff)
			}
		}
	}
}

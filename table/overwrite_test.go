package table_test

import (
	"errors"
	"testing"
	"time"

	"github.com/lakekit/lakekit/table"
)

func TestOverwriteByConditionCanRunTwice(t *testing.T) {
	inEachMode(t, func(t *testing.T, layout table.Option) {
		tb := newLake(t).create("a.t", "day int, v int", layout)
		tb.Add("1|1", "2|2", "2|3", "NULL|4")
		expectCounts(t, tb.overwrite(table.Where("day = 2"), "2|9"), 1, 0, 2)
		tb.overwrite(table.Where("day = 2"), "2|9")
		tb.Expect(everything, "1|1", "2|9", "NULL|4")
		expectCounts(t, tb.overwrite(table.AllRows(), "NULL|0"), 1, 0, 3)
		tb.Expect(everything, "NULL|0")
	})
}

func TestOverwriteRefusesRowsOutsideItsScopeAndEmptyInput(t *testing.T) {
	l := newLake(t)
	tb, scope := l.create("a.t", "day int, v int"), table.Where("day = 2")
	tb.Add("1|1", "2|2")
	for _, stray := range []string{"3|0", "NULL|0"} {
		_, err := tb.Overwrite(t.Context(), textRows("2|5", stray), scope)
		if wantError(t, err, "day", "row 2"); !errors.Is(err, table.ErrOutsideScope) {
			t.Errorf("got %v", err)
		}
	}
	for _, scope := range []table.Scope{scope, table.AllRows(), table.InputPartitions()} {
		if _, err := tb.Overwrite(t.Context(), textRows(), scope); !errors.Is(err, table.ErrEmptyInput) {
			t.Errorf("got %v", err)
		}
	}
	if files := l.files(".parquet"); len(files) != 1 {
		t.Errorf("the refusals left %q", files)
	}
	expectCounts(t, must(tb.Overwrite(t.Context(), textRows(), table.InputPartitions(), table.AllowEmpty()))(t), 0, 0, 0)
	expectCounts(t, must(tb.Overwrite(t.Context(), textRows(), scope, table.AllowEmpty()))(t), 0, 0, 1)
	tb.Expect(everything, "1|1")
}

func TestAStrayRowDoesNotWipeAPartition(t *testing.T) {
	tb := newLake(t).create("a.t", "d date, v int", table.PartitionBy("d"))
	tb.Add("2026-03-01|1", "2026-03-01|2", "2026-03-01|3", "2026-03-02|4", "2026-03-02|5", "NULL|6")
	input := textRows("2026-03-02|7", "2026-03-01|8")
	_, err := tb.Overwrite(t.Context(), input, table.InputPartitions())
	if wantError(t, err, "d=2026-03-01", "lose 3 rows and gain 1"); !errors.Is(err, table.ErrShrinksPartition) {
		t.Errorf("got %v", err)
	}
	expectCounts(t, tb.overwrite(table.InputPartitions(), "2026-03-02|7", "NULL|0"), 2, 0, 3)
	must(tb.Overwrite(t.Context(), input, table.InputPartitions(), table.Force()))(t)
	tb.Expect(everything, "2026-03-01|8", "2026-03-02|7", "NULL|0")
}

func TestEditsReachFilesOfAnEarlierSpec(t *testing.T) {
	inEachMode(t, func(t *testing.T, layout table.Option) {
		tb := newLake(t).create("a.t", "id int, d date", layout, table.PartitionBy("month(d)"))
		tb.Add("1|2026-03-01", "2|2026-03-02", "3|2026-03-03", "4|2026-03-04")
		tb.alter(table.SetPartitioning("day(d)"))
		tb.delete("id = 1")
		tb.update(table.Set{"id": 20}, "id = 2")
		expectCounts(t, tb.overwrite(table.InputPartitions(), "30|2026-03-03"), 1, 0, 1)
		tb.Expect(everything, "20|2026-03-02", "30|2026-03-03", "4|2026-03-04")
	})
}

func TestOverwritingPartitionsTakesInARivalsRows(t *testing.T) {
	l := newLake(t)
	tb := l.create("a.t", "p int, v int", table.PartitionBy("p"))
	tb.Add("1|1", "2|2")
	race := func(rivals ...string) error {
		return tb.Transact(t.Context(), func(tx *table.Tx) error {
			defer l.open("a.t").Add(rivals...)
			return tx.Overwrite(t.Context(), textRows("1|9"), table.InputPartitions())
		})
	}
	must(0, race("1|3", "2|4"))(t)
	tb.Expect(everything, "1|9", "2|2", "2|4")
	if err := race("1|5", "1|6"); !errors.Is(err, table.ErrShrinksPartition) {
		t.Errorf("got %v", err)
	}
	tb.Expect(table.Where("p = 1"), "1|9", "1|5", "1|6")
}

func TestLocalDaysAreNotOverwrittenAsPartitions(t *testing.T) {
	l := newLake(t)
	l.create("a.t", "shop string, at timestamptz, v int", table.PartitionBy("shop, day(at)"))
	tb := l.open("a.t", table.Timezone(must(time.LoadLocation("Asia/Tokyo"))(t)))
	tb.Add("o'neil|2026-03-01 23:00|1", "o'neil|2026-03-02 01:00|2", "other|2026-03-02 01:00|3")
	input := []string{"o'neil|2026-03-02 08:00|4"}
	_, err := tb.Overwrite(t.Context(), textRows(input...), table.InputPartitions(), table.Force())
	meant, ok := errors.AsType[*table.ZoneError](err)
	if !ok {
		t.Fatalf("got %v", err)
	}
	tb.overwrite(table.Where(meant.Where), input...)
	tb.Expect(table.Select("v"), "1", "3", "4")

	winter := l.open("a.t", table.Timezone(must(time.LoadLocation("Europe/London"))(t)))
	expectCounts(t, winter.overwrite(table.InputPartitions(), "other|2026-03-01 01:00|5"), 1, 0, 1)
}

package quality_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/quality"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

func addChecks(tb tabletest.Table, rules ...string) {
	tb.T.Helper()
	for _, rule := range rules {
		tabletest.Must(tb.Alter(tb.T.Context(), table.AddCheck(rule)))(tb.T)
	}
}

// expectFailures takes each failed check as its finding and samples, joined by " | ".
func expectFailures(tb tabletest.Table, opt table.ScanOption, want ...string) {
	tb.T.Helper()
	var got []string
	for _, r := range tabletest.Must(quality.Check(tb.T.Context(), tb.Table, opt))(tb.T).Failed() {
		got = append(got, strings.Join(append([]string{r.Finding}, r.Samples...), " | "))
	}
	if !slices.Equal(got, want) {
		tb.T.Errorf("got %q, want %q", got, want)
	}
}

func TestStatisticsSettleARowRule(t *testing.T) {
	l := tabletest.NewLake(t)
	l.Damaged()
	tb := l.Create("a.t", "id long, at timestamptz")
	tb.Add("1|"+time.Now().Format(time.RFC3339), "2|2020-01-01")
	addChecks(tb, "id between 1 and 2", "not null (id, at)")
	for _, task := range tabletest.Must(tb.Scan().Plan(t.Context()))(t).Tasks {
		tabletest.Must(0, os.Remove(strings.TrimPrefix(task.Path, "file://")))(t)
	}
	expectFailures(l.Reopen().Open("a.t"), table.AllRows())
}

func TestKeysCompareAsInSQL(t *testing.T) {
	l := tabletest.NewLake(t)
	l.Create("a.parent", "id long").Add("1", "1", "NULL", "5000000000")
	tb := l.Create("a.t", "id int, boss long, name string, x double")
	tb.Add("1|NULL|a|0", "2|1|a|-0", "NULL|2|a|NaN", "NULL|7|a|NaN", "2|7|b|NULL", "2|NULL|a|NULL")
	addChecks(tb, "unique (name, id)", "unique (x)", "id references a.parent (id)", "boss references a.t (id)")
	expectFailures(tb, table.AllRows(),
		`2 rows share 1 key | name="a", id=2 in 2 rows`, "4 rows share 2 keys | x=0 in 2 rows | x=NaN in 2 rows",
		"a.t lacks 1 value, of 2 rows | boss=7 in 2 rows", "a.parent lacks 1 value, of 3 rows | id=2 in 3 rows")
	expectFailures(tb, table.Where("boss = 2")) // the row that it refers to need not be among those checked
}

func TestAReferenceWithinATableFollowsItsTarget(t *testing.T) {
	tb := tabletest.NewLake(t).Create("a.t", "id long, boss long")
	old := tb.Add("1|NULL", "2|1")
	addChecks(tb, "boss references a.t (id)")
	tabletest.Must(tb.Alter(t.Context(), table.RenameColumn("id", "key")))(t)
	expectFailures(tb, table.AtSnapshot(old.SnapshotID))
	_, err := tb.Alter(t.Context(), table.DropColumn("key"))
	tabletest.WantError(t, err, "boss references a.t (key)", "drop the check first")
}

func TestUniqueBeyondTheBudget(t *testing.T) {
	type row struct{ Key string }
	tb := tabletest.NewLake(t).Create("a.t", "key string", table.MemoryBudget(1<<20))
	rows := make([]row, 100_001)
	for i := range rows {
		rows[i].Key = fmt.Sprint("key-", i*7919%100_000)
	}
	tabletest.Must(tb.Append(t.Context(), table.Rows(rows)))(t)
	addChecks(tb, "unique key")
	expectFailures(tb, table.AllRows(), `2 rows share 1 key | key="key-0" in 2 rows`)
}

func TestThePastIsCheckedInItsOwnColumns(t *testing.T) {
	tb := tabletest.NewLake(t).Create("a.t", "qty int")
	old := tb.Add("-1")
	tabletest.Must(tb.Alter(t.Context(), table.RenameColumn("qty", "units"), table.AddColumn("qty", schema.Int)))(t)
	addChecks(tb, "units > 0", "not null qty")
	expectFailures(tb, table.AtSnapshot(old.SnapshotID), "broken by 1 row | qty=-1")
	expectFailures(tb, table.Limit(0), "broken by 1 row | units=-1, qty=null", "broken by 1 row | units=-1, qty=null")
}

func TestRowCountComparesTheLastTwoLoads(t *testing.T) {
	tb, ctx := tabletest.NewLake(t).Create("a.t", "id long"), t.Context()
	addChecks(tb, "row count within 25% of last load")
	tb.Add("1", "2", "3", "4")
	expectFailures(tb, table.AllRows())
	tb.Add("5", "6", "7")
	expectFailures(tb, table.AllRows())
	short := tb.Add("8")
	tabletest.Must(tb.Update(ctx, table.Set{"id": 0}, table.Where("id < 4")))(t)
	expectFailures(tb, table.AllRows(), "the newest load has 1 row, and the one before had 3")
	tabletest.Must(tb.Revert(ctx, short.SnapshotID))(t)
	expectFailures(tb, table.AllRows())
	tabletest.Must(tb.Overwrite(ctx, tabletest.TextRows(), table.AllRows(), table.AllowEmpty()))(t)
	expectFailures(tb, table.AllRows(), "the newest load has 0 rows, and the one before had 3")
}

func TestFreshness(t *testing.T) {
	tb := tabletest.NewLake(t).Create("a.t", "day date")
	addChecks(tb, "fresh (day) within 2h", "fresh within 1h")
	expectFailures(tb, table.AllRows(), "no row is that recent", "the table's history has no load")
	tb.Add("2020-01-01", "2020-03-01")
	expectFailures(tb, table.AllRows(), "no row is that recent | newest=2020-03-01")
	tb.Add(time.Now().UTC().Format(time.DateOnly))
	expectFailures(tb, table.AllRows())
	addChecks(tb, "fresh within 1ns")
	tabletest.WantError(t, tabletest.Must(quality.Check(t.Context(), tb.Table))(t).Err(), "1 check failed: fresh within 1ns: the newest load was at")
}

func TestPublishChecksWhatItWouldCommit(t *testing.T) {
	for name, rival := range map[string]func(tabletest.Table){
		"a doubled key": func(tb tabletest.Table) { tb.Add("2") },
		"a new check":   func(tb tabletest.Table) { addChecks(tb, "id < 2") },
	} {
		for _, when := range []string{"before", "during"} {
			t.Run(name+" "+when, func(t *testing.T) {
				l, ctx := tabletest.NewLake(t), t.Context()
				tb := l.Create("a.t", "id long")
				tb.Add("1")
				addChecks(tb, "unique (id)")
				tabletest.Must(tb.CreateBranch(ctx, table.Ref{Name: "b"}))(t)
				tabletest.Must(tb.Append(ctx, tabletest.TextRows("2"), table.OnBranch("b")))(t)
				due := when == "during"
				if !due {
					rival(tb)
				}
				racing := l.Open("a.t", table.OnProgress(func(table.Progress) { // as the checks read
					if due {
						due = false
						rival(tb)
					}
				}))
				_, err := quality.Publish(ctx, racing.Table, "b")
				if _, failed := errors.AsType[*quality.FailedError](err); !failed {
					t.Fatalf("got %v, want failed checks", err)
				}
				expectFailures(tb, table.AllRows())
			})
		}
	}
}

func TestPublishReplaysWhatPasses(t *testing.T) {
	tb, ctx := tabletest.NewLake(t).Create("a.t", "id long"), t.Context()
	tb.Add("1")
	addChecks(tb, "unique (id)", "id > 0")
	tabletest.Must(tb.CreateBranch(ctx, table.Ref{Name: "b"}))(t)
	tabletest.Must(tb.Append(ctx, tabletest.TextRows("2", "-2"), table.OnBranch("b")))(t)
	tabletest.Must(tb.Delete(ctx, table.Where("id < 0"), table.OnBranch("b")))(t)
	tb.Add("3")
	p := tabletest.Must(quality.Publish(ctx, tb.Table, "b"))(t)
	if !p.Replayed || len(p.Report.Results) != 2 || p.Report.SnapshotID != p.SnapshotID {
		t.Errorf("got %+v", p)
	}
	tb.Expect(table.AllRows(), "1", "2", "3")
}

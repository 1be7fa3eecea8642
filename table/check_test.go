package table_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

func withChecks(tb tabletest.Table, rules ...string) tabletest.Table {
	tb.T.Helper()
	for _, rule := range rules {
		tabletest.Must(tb.Alter(tb.T.Context(), table.AddCheck(rule)))(tb.T)
	}
	return tb
}

func expectChecks(tb tabletest.Table, want ...string) {
	tb.T.Helper()
	var got []string
	for _, c := range tabletest.Must(tb.Checks(tb.T.Context()))(tb.T) {
		got = append(got, c.Rule)
	}
	if !slices.Equal(got, want) {
		tb.T.Errorf("the checks are %q, want %q", got, want)
	}
}

func expectBreach(t *testing.T, err error, want table.RuleError) {
	t.Helper()
	if got, ok := errors.AsType[*table.RuleError](err); !ok || *got != want {
		t.Errorf("got %v, want %v", err, &want)
	}
}

func TestChecksPrintAsTheyMeanAndDropAsTheyPrint(t *testing.T) {
	l := tabletest.NewLake(t)
	l.Create("a.other-one", "id long")
	oslo := tabletest.Must(time.LoadLocation("Europe/Oslo"))(t)
	tb := l.Create("a.t", `id int, "not" string, at timestamptz, day date, "unique" boolean, home struct<zip: int>, x double`, table.Timezone(oslo))
	for rule, want := range map[string]string{
		"0 < ID":                  "id > 0",
		"id not between -1 and 5": "id not between -1 and 5",
		`not ("not" like 'a''%' or id in (1,2)) and (x is not nan or home.zip <> 3)`: `not ("not" like 'a''%' or id in (1, 2)) and (x is not nan or home.zip != 3)`,
		"at >= '2026-01-01'":                      "at >= '2025-12-31T23:00:00+00:00'",
		"day < date '2030-01-01'":                 "day < '2030-01-01'",
		"unique":                                  "unique = true",
		"NOT NULL id, home":                       "id is not null and home is not null",
		"unique(home.zip,id)":                     "unique (home.zip, id)",
		`id references a."other-one"(id)`:         `id references a."other-one" (id)`,
		"Row count within 2.5 % of the last load": "row count within 2.5% of last load",
		"fresh within 1d 2h":                      "fresh within 1d2h",
		"fresh at within 2h":                      "fresh (at) within 2h",
	} {
		for _, drop := range []string{rule, want} {
			expectChecks(withChecks(tb, rule, want), want)
			tabletest.Must(tb.Alter(t.Context(), table.DropCheck(drop)))(t)
			expectChecks(tb)
		}
	}
	for rule, want := range map[string]string{
		"nope > 0": "no such column", "id >": "a value", "id > 'x'": `column "id"`, "unique (home)": "cannot be unique", "unique (id": `")"`,
		"not null (nope)": "no such column", "fresh (id) within 1h": "a date or a timestamp", "fresh within soon": "not a duration",
		"row count > 5": "within 20%", "id references a.missing (id)": "a.missing", `day references a."other-one" (id)`: "is a date",
		"id references a.t": "parentheses", "": "a column",
	} {
		_, err := tb.Alter(t.Context(), table.AddCheck(rule))
		tabletest.WantError(t, err, want)
	}
}

func TestChecksFollowTheirColumns(t *testing.T) {
	l, ctx := tabletest.NewLake(t), t.Context()
	other := l.Create("a.other", "id long")
	tb := withChecks(l.Create("a.t", "id int, qty int"), "qty < 3000000000", "unique (id)", "id references a.other (id)")
	tabletest.Must(tb.Alter(ctx, table.RenameColumn("qty", "units"), table.WidenColumn("units", schema.Long), table.RenameColumn("id", "qty")))(t)
	tabletest.Must(other.Alter(ctx, table.RenameColumn("id", "key")))(t)
	expectChecks(tb, "units < 3000000000", "unique (qty)", "qty references a.other (key)")
	tb.Add("1|2999999999")
	_, err := tb.Append(ctx, tabletest.TextRows("2|3000000000"))
	expectBreach(t, err, table.RuleError{Rule: "units < 3000000000", Values: "qty=2, units=3000000000"})

	_, err = tb.Alter(ctx, table.DropColumn("units"))
	tabletest.WantError(t, err, `column "units" cannot be dropped`, "units < 3000000000", "drop the check first")
	tabletest.Must(tb.Alter(ctx, table.DropCheck("units < 3000000000"), table.DropColumn("units")))(t)
}

func TestRowRulesBindEveryWriteToMain(t *testing.T) {
	ctx, rows := t.Context(), tabletest.TextRows
	tb := tabletest.NewLake(t).Create("a.t", "id long, qty int", table.Properties(map[string]string{"write.delete.mode": "copy-on-write"}))
	tb.Add("1|1", "2|-2", "3|-3", "4|4")
	deletion := tabletest.Must(tb.Delete(ctx, table.Where("id = 2")))(t)
	withChecks(tb, "qty > 0")
	breach := func(row int64, values string) table.RuleError {
		return table.RuleError{Rule: "qty > 0", Row: row, Values: values}
	}

	_, err := tb.Append(ctx, rows("5|NULL", "6|0"))
	expectBreach(t, err, breach(1, "id=6, qty=0"))
	_, err = tb.Overwrite(ctx, rows("6|0"), table.AllRows())
	expectBreach(t, err, breach(0, "id=6, qty=0"))
	_, err = tb.Update(ctx, table.Set{"qty": 0}, table.Where("id = 1"))
	expectBreach(t, err, breach(-1, "id=1, qty=0"))
	_, err = tb.Upsert(ctx, table.Rows([]struct{ ID, Qty int64 }{{1, 7}, {9, 0}}), table.Merge{Key: []string{"id"}})
	expectBreach(t, err, breach(-1, "id=9, qty=0"))
	_, err = tb.Revert(ctx, deletion.SnapshotID)
	expectBreach(t, err, breach(-1, "id=2, qty=-2"))

	file := newDump(t).write("f.parquet", "id long, qty int", `{"id":7,"qty":1},{"id":8},{"id":9,"qty":-1}`)
	_, err = tb.AddFiles(ctx, []string{file})
	tabletest.WantError(t, err, "row 3 of ", "f.parquet breaks the rule qty > 0: id=9, qty=-1")

	tabletest.Must(tb.Delete(ctx, table.Where("id = 4")))(t) // which only moves the bad row 3
	tb.Add("5|NULL")
	tabletest.Must(tb.CreateBranch(ctx, table.Ref{Name: "b"}))(t)
	tabletest.Must(tb.Append(ctx, rows("6|0"), table.OnBranch("b")))(t)
	_, publishErr := tb.Publish(ctx, "b")
	if _, err = tb.Rollback(ctx, table.At("b")); !errors.Is(err, table.ErrUnchecked) || !errors.Is(publishErr, table.ErrUnchecked) {
		t.Errorf("the rollback gave %v and the publish %v", err, publishErr)
	}
	tb.Expect(table.AllRows(), "1|1", "3|-3", "5|NULL")
	tabletest.Must(tb.Rollback(ctx, table.AtSnapshot(deletion.SnapshotID)))(t)
}

func TestARuleBindsWritesThatAreUnderWay(t *testing.T) {
	ctx, l := t.Context(), tabletest.NewLake(t)
	tb := l.Create("a.t", "id long, qty int")
	tb.Add("1|1")
	for values, write := range map[string]func(tx *table.Tx) error{
		"id=2, qty=0": func(tx *table.Tx) error { return tx.Append(ctx, tabletest.TextRows("2|0")) },
		"id=3, qty=0": func(tx *table.Tx) error { return tx.Overwrite(ctx, tabletest.TextRows("3|0"), table.AllRows()) },
		"id=1, qty=0": func(tx *table.Tx) error { return tx.Update(ctx, table.Set{"qty": 0}, table.AllRows()) },
	} {
		err := tb.Transact(ctx, func(tx *table.Tx) error {
			defer withChecks(l.Open("a.t"), "qty > 0")
			return write(tx)
		})
		expectBreach(t, err, table.RuleError{Rule: "qty > 0", Row: -1, Values: values})
		tabletest.Must(tb.Alter(ctx, table.DropCheck("qty > 0")))(t)
	}
	tb.Expect(table.AllRows(), "1|1")
}

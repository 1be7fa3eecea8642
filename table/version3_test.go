package table_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

func TestNanosecondsAreKept(t *testing.T) {
	type tick struct {
		At   time.Time `iceberg:",timestamptz_ns"`
		Wall time.Time `iceberg:",timestamp_ns"`
	}
	l, epoch := newLake(t, inMemory()), time.Unix(0, 0).UTC()
	tb := onHandle(t, must(table.Create(t.Context(), l, "a.t", schema.MustOf[tick](), version3, table.PartitionBy("hour(at)")))(t))
	must(tb.Append(t.Context(), table.Rows([]tick{{epoch.Add(-1), epoch.Add(1)}, {epoch, epoch.Add(2)}})))(t)
	tb.Expect(table.Where("at < ?", epoch), "1969-12-31T23:59:59.999999999+00:00|1970-01-01T00:00:00.000000001")
	found := 0
	for row, err := range table.Read[tick](t.Context(), tb.Scan(table.Where("wall > '1970-01-01 00:00:00.000000001'"))) {
		if found++; must(row, err)(t) != (tick{epoch, epoch.Add(2)}) {
			t.Errorf("got %v", row)
		}
	}
	if found != 1 {
		t.Errorf("got %d rows, want 1", found)
	}
	_, err := tb.Append(t.Context(), table.Rows([]tick{{epoch.AddDate(300, 0, 0), epoch}}))
	wantError(t, err, `"at"`, "out of range")
}

func TestUnknownIsNullUntilItGetsAType(t *testing.T) {
	l := newLake(t, inMemory())
	tb := l.create("a.t", "id int, u unknown, s struct<v: unknown, n: int>, l list<unknown>", version3, table.SortBy("id desc"), table.PartitionBy("bucket(2, id)"))
	must(0, tb.addJSON("id int, u string, s struct<n: int>", `[{"id":1,"s":{"n":5}},{"id":2},{"id":3}]`))(t)
	wantError(t, tb.addJSON("id int, u string", `[{"id":1,"u":"x"}]`), `"u" is unknown`)
	must(tb.Update(t.Context(), table.Set{"id": 4}, table.Where("id = 3 and u is null")))(t)
	tb.Expect(table.Select("id", "u"), "1|NULL", "2|NULL", "4|NULL")
	tb.expectLines(table.Where("u is not null or s.v is not null"))

	tb.evolve(table.WidenColumn("u", must(schema.ParseType("list<int>"))(t)), table.WidenColumn("s.v", schema.String), table.WidenColumn("l.element", schema.Int))
	must(0, tb.addJSON("id int, u list<int>, s struct<v: string>", `[{"id":5,"u":[1],"s":{"v":"x"}}]`))(t)
	tb.expectLines(everything, "1 null {null 5} null", "2 null null null", "4 null null null", `5 [1] {"x" null} null`)
}

func TestADateBecomesATimestamp(t *testing.T) {
	l := newLake(t, inMemory())
	for _, wide := range []schema.Type{schema.Timestamp, schema.TimestampNs} {
		tb := l.create(fmt.Sprint("a.", wide), "id int, d date", version3, table.PartitionBy("year(d)"))
		tb.Add("1|1969-12-31")
		tb.Add("2|2026-07-25")
		tb.evolve(table.AddColumn("e", schema.Date, table.Default("2000-01-01")), table.AddColumn("f", schema.Float, table.Default(0.1)))
		tb.evolve(table.Forced(table.WidenColumn("d", wide)), table.Forced(table.WidenColumn("e", wide)), table.WidenColumn("f", schema.Double))
		tb.Add("3|2026-07-25 10:30|NULL|NULL")
		tb.Expect(table.Where("d <= '2026-07-25'"),
			"1|1969-12-31T00:00:00|2000-01-01T00:00:00|0.10000000149011612", "2|2026-07-25T00:00:00|2000-01-01T00:00:00|0.10000000149011612")
		if plan := must(tb.Scan(table.Where("d > '2026-07-25'")).Plan(t.Context()))(t); len(plan.Tasks) != 1 {
			t.Errorf("%d files are planned, want 1: a date's bounds still prune", len(plan.Tasks))
		}
	}
	tb := l.create("a.far", "a date, b date, c date", version3, table.PartitionBy("a, bucket(2, b)"))
	tb.Add("2026-07-25|2026-07-25|9999-12-31")
	for _, column := range []string{"a", "b"} {
		_, err := tb.Alter(t.Context(), table.Forced(table.WidenColumn(column, schema.Timestamp)))
		wantError(t, err, "values would change")
	}
	_, err := tb.Alter(t.Context(), table.WidenColumn("c", schema.Timestamptz))
	wantError(t, err, "date cannot become timestamptz")
	_, err = tb.Alter(t.Context(), table.WidenColumn("c", schema.TimestampNs))
	wantError(t, err, "miss the earlier rows")
	tb.evolve(table.Forced(table.WidenColumn("c", schema.TimestampNs)))
	_, err = tb.Scan().Explain(t.Context())
	wantError(t, err, `"c"`, "out of the range")
}

func TestVariantAndGeoColumnsAreKept(t *testing.T) {
	for _, typ := range []string{"variant", "geometry(srid:3857)", "geography(srid:4269, karney)"} {
		l := newLake(t)
		l.create("a.t", "id int, v binary", version3).Add("1|aa", "2|bb", "3|cc")
		tb := l.patched("a.t", `"binary"`, `"`+typ+`"`)
		tb.evolve(table.RenameColumn("v", "shape"))
		tb.addID(4)
		must(tb.Delete(t.Context(), table.Where("id = 1")))(t)
		if text := string(must(tb.entry().Metadata.Encode(nil))(t)); strings.Count(text, typ) != 2 {
			t.Errorf("want %s in both schemas of %s", typ, text)
		}
		name, _, _ := strings.Cut(typ, "(")
		_, err := tb.Scan().Explain(t.Context())
		wantError(t, err, `"shape"`, name)
		_, err = tb.Update(t.Context(), table.Set{"id": 5}, table.Where("id = 2"))
		wantError(t, err, `"shape"`, name)
		wantError(t, tb.addJSON("shape string", `[{"shape":"x"}]`), `"shape"`, name)
		tb.evolve(table.SetProperties(map[string]string{"write.delete.mode": "copy-on-write"}))
		_, err = tb.Delete(t.Context(), table.Where("id = 2"))
		wantError(t, err, `"shape"`, name)
		tb.Expect(table.Select("id"), "2", "3", "4")
	}
}

func TestAppendsToARequiredVariantOrGeoColumnAreRefused(t *testing.T) {
	for _, typ := range []string{"variant", "geometry(srid:3857)"} {
		for _, column := range []string{"shape binary not null", "s struct<n: int, shape: binary not null> not null"} {
			l := newLake(t)
			l.create("a.t", "id int, "+column, version3)
			tb := l.patched("a.t", `"binary"`, `"`+typ+`"`)
			if strings.HasPrefix(column, "shape") {
				wantError(t, tb.addJSON("id int", `[{"id":1}]`), "shape")
				wantError(t, tb.addJSON("id int, shape string", `[{"id":1}]`), "shape")
			} else {
				wantError(t, tb.addJSON("id int, s struct<n: int>", `[{"id":1,"s":{"n":1}}]`), "shape")
			}
			tb.Expect(table.Select("id"))
		}
	}
}

func TestMultiArgumentTransformsAreKeptOrRefused(t *testing.T) {
	l := newLake(t)
	l.create("a.t", "id int, n int", version3, table.PartitionBy("bucket(1, id)"), table.SortBy("id")).Add("1|1", "2|2")
	tb := l.patched("a.t", `"source-id":1`, `"source-ids":[1,2]`, `"bucket[1]"`, `"zorder"`, `"identity"`, `"zorder"`)
	tb.Expect(table.Where("id = 2"), "2|2")
	_, err := tb.Append(t.Context(), textRows("3|3"))
	wantError(t, err, "zorder")
	_, err = tb.Alter(t.Context(), table.DropColumn("n"))
	wantError(t, err, "zorder")
	tb.evolve(table.SetPartitioning(""))
	tb.Add("3|3")
	tb.Expect(everything, "1|1", "2|2", "3|3")
	if text := string(must(tb.entry().Metadata.Encode(nil))(t)); strings.Count(text, `"source-ids":[1,2]`) != 2 {
		t.Errorf("the spec or the order is lost in %s", text)
	}
}

var lineage = table.Select("id", "_row_id", "_last_updated_sequence_number")

func TestRowsKeepTheirLineage(t *testing.T) {
	for _, mode := range []string{"copy-on-write", "merge-on-read"} {
		tb := newLake(t, inMemory()).create("a.t", "id int, n int", version3,
			table.Properties(map[string]string{"write.delete.mode": mode, "write.update.mode": mode}))
		tb.Add("10|0", "11|0", "12|0")
		tb.Add("13|0")
		tb.Expect(lineage, "10|0|1", "11|1|1", "12|2|1", "13|3|2")
		must(tb.Update(t.Context(), table.Set{"n": 1}, table.Where("id = 11")))(t)
		tb.Expect(lineage, "10|0|1", "11|1|3", "12|2|1", "13|3|2")
		must(tb.Delete(t.Context(), table.Where("id = 10")))(t)
		next := tb.entry().Metadata.NextRowID
		tb.Add("14|0")
		tb.Expect(lineage, "11|1|3", "12|2|1", "13|3|2", fmt.Sprintf("14|%d|5", next))
	}
}

func TestALostSwapTakesNewRowIDs(t *testing.T) {
	l := newLake(t, inMemory())
	rival := l.create("a.t", "id int", version3)
	unlucky, _ := l.hook(func(commit int) {
		if commit == 1 {
			rival.Add("10", "11")
		}
	})
	tb := unlucky.open("a.t")
	tb.Add("12")
	tb.Expect(lineage, "10|0|1", "11|1|1", "12|2|2")
}

func TestAnUpgradeGivesRowIDsAtTheNextWrite(t *testing.T) {
	l := newLake(t, inMemory())
	rival := l.create("a.t", "id int")
	rival.Add("10", "11", "12")
	must(rival.Delete(t.Context(), table.Where("id = 10")))(t)
	unlucky, _ := l.hook(func(commit int) {
		if commit == 1 {
			rival.evolve(table.UpgradeFormat(3))
			rival.Expect(table.Select("id", "_row_id"), "11|NULL", "12|NULL")
		}
	})
	tb := unlucky.open("a.t")
	tb.Add("13")
	tb.Expect(lineage, "11|1|1", "12|2|1", "13|3|3")
	must(tb.Update(t.Context(), table.Set{"id": 21}, table.Where("id = 11")))(t)
	tb.Expect(lineage, "21|1|4", "12|2|1", "13|3|3")
}

package table_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/apache/iceberg-go"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

type alterations = []table.Alteration

func (tb tbl) alter(changes ...table.Alteration) table.Altered {
	tb.T.Helper()
	return must(tb.Alter(tb.T.Context(), changes...))(tb.T)
}

func (tb tbl) expectColumns(want string) {
	tb.T.Helper()
	var got []string
	for _, n := range schema.Nodes(tb.entry().Metadata.Schema()) {
		got = append(got, fmt.Sprintf("%d:%s", n.ID, n.FullName))
	}
	if strings.Join(got, " ") != want {
		tb.T.Errorf("got columns %s, want %s", got, want)
	}
}

func swapNames(a, b string) alterations {
	return alterations{table.RenameColumn(a, "spare"), table.RenameColumn(b, a), table.RenameColumn("spare", b)}
}

func setProperty(key, value string) table.Alteration {
	return table.SetProperties(map[string]string{key: value})
}

func TestWidenedColumnsAreFilteredInOldAndNewFiles(t *testing.T) {
	for _, c := range []struct{ from, to, spec string }{
		{"int", "long", ""},
		{"int", "long", "v"},
		{"int", "long", "truncate(10, v)"},
		{"int", "long", "bucket(4, v)"},
		{"float", "double", ""},
		{"float", "double", "v"},
		{"decimal(4,0)", "decimal(20,0)", "v"},
		{"decimal(4,0)", "decimal(20,0)", "bucket(4, v)"},
	} {
		t.Run(c.to+" by "+c.spec, func(t *testing.T) {
			l := newLake(t)
			tb := l.create("a.t", "v "+c.from, table.PartitionBy(c.spec))
			tb.Add("-2", "9")
			tb.alter(table.WidenColumn("v", must(schema.ParseType(c.to))(t)))
			tb.Add("6000000000")
			for _, reader := range []tbl{tb, l.reopen().open("a.t")} {
				reader.Expect(table.Where("v < 0"), "-2")
				reader.Expect(table.Where("v > 9"), "6000000000")
				reader.Expect(table.Where("v in (9, 6000000000)"), "9", "6000000000")
			}
		})
	}
}

func TestValuesFollowTheirIDThroughSwapDropAndAdd(t *testing.T) {
	tb := newLake(t).create("a.t", "a int, b int")
	tb.Add("1|2")
	tb.alter(swapNames("a", "b")...)
	tb.alter(table.DropColumn("b"))
	tb.alter(table.AddColumn("b", schema.Int))
	tb.expectColumns("2:a 3:b")
	tb.Expect(table.Where("a = 2 and b is null"), "2|NULL")
	tb.Expect(table.Where("b = 1 or b = 2"))
}

func TestAColumnOfAnEarlierSpecIsKeptButSuchATableReads(t *testing.T) {
	l := newLake(t)
	tb := l.create("a.t", "id int, city string", table.PartitionBy("city"))
	tb.Add("1|Oslo")
	tb.alter(table.SetPartitioning(""))
	_, err := tb.Alter(t.Context(), table.DropColumn("city"))
	wantError(t, err, `"city"`, "partition spec 0", "other engines")

	text := strings.NewReplacer(`"current-schema-id":0`, `"current-schema-id":1`,
		`"schemas":[`, `"schemas":[{"type":"struct","schema-id":1,"fields":[{"id":1,"name":"id","type":"int","required":false}]},`,
	).Replace(string(must(tb.entry().Metadata.Encode(nil))(t)))
	foreign := l.register("a.foreign", text)
	foreign.alter(table.AddColumn("n", schema.Int))
	foreign.Add("2|5")
	foreign.Expect(table.Where("id > 0"), "1|NULL", "2|5")
}

// register adds a table whose metadata is text.
func (l lake) register(name, text string) tbl {
	l.t.Helper()
	path := l.Dir + "/00001-" + name + ".metadata.json"
	must(0, os.WriteFile(path, []byte(text), 0o600))(l.t)
	must(l.Register(l.t.Context(), must(catalog.ParseIdent(name))(l.t), path))(l.t)
	return l.open(name)
}

func TestThePastKeepsItsNamesThroughARollback(t *testing.T) {
	tb := newLake(t).create("a.t", "qty int")
	moment := func() time.Time {
		time.Sleep(2 * time.Millisecond) // the log counts in milliseconds
		defer time.Sleep(2 * time.Millisecond)
		return time.Now()
	}
	early := moment()
	first := table.AtSnapshot(tb.Add("1").SnapshotID)
	tb.alter(table.RenameColumn("qty", "units"))
	tb.Add("2")
	between := moment()
	must(tb.Rollback(t.Context(), first))(t)
	for _, c := range []struct {
		at   table.Point
		name string
		rows []string
	}{
		{first, "qty", []string{"1"}},
		{table.AsOf(between), "units", []string{"1", "2"}},
		{table.AsOf(moment()), "qty", []string{"1"}},
		{table.Point{}, "units", []string{"1"}},
	} {
		tb.Expect(c.at, c.rows...)
		if got := must(tb.Scan(c.at).Schema(t.Context()))(t).Field(0).Name; got != c.name {
			t.Errorf("the column is %q, want %q", got, c.name)
		}
	}
	_, err := tb.Scan(table.AsOf(early)).Count(t.Context())
	wantError(t, err, "earliest time")
}

func TestOneFilterPrunesOldAndNewSpecs(t *testing.T) {
	tb := newLake(t).create("a.t", "at date", table.PartitionBy("month(at)"), table.Properties(map[string]string{"write.metadata.metrics.default": "none"}))
	tb.Add("2026-01-05", "2026-01-06", "2026-02-05")
	tb.alter(table.SetPartitioning("day(at)"))
	tb.Add("2026-01-05", "2026-01-06", "2026-02-05")
	where := table.Where("at = '2026-01-05'")
	tb.Expect(where, "2026-01-05", "2026-01-05")
	if plan := must(tb.Scan(where).Plan(t.Context()))(t); plan.Files != 5 || len(plan.Tasks) != 2 {
		t.Errorf("the plan reads %d of %d files, want 2 of 5", len(plan.Tasks), plan.Files)
	}
}

func TestEarlierLayoutsGetTheirIDsBack(t *testing.T) {
	tb := newLake(t).create("a.t", "id long, at date", table.PartitionBy("bucket(4, id)"), table.SortBy("at"))
	for _, c := range []struct {
		changes alterations
		want    string
	}{
		{alterations{table.SetPartitioning("day(at), bucket(8, id)"), table.SetSortOrder("")}, "0 1 0 1001:at_day 1002:id_bucket_1002"},
		{alterations{table.RenameColumn("id", "n"), table.SetPartitioning("bucket(4, n), day(at) as d"), table.SetSortOrder("n")}, "1 2 2 1000:id_bucket 1001:d"},
		{alterations{table.RenameColumn("n", "id"), table.SetPartitioning("bucket(4, id)"), table.SetSortOrder("at")}, "0 0 1 1000:id_bucket"},
	} {
		meta := tb.alter(c.changes...).After
		ids := []string{fmt.Sprint(meta.Schema().ID, meta.Spec().ID(), meta.SortOrder().ID)}
		for _, f := range partition.FieldsOf(meta.Spec()) {
			ids = append(ids, fmt.Sprintf("%d:%s", f.FieldID, f.Name))
		}
		if got := strings.Join(ids, " "); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

const nestedColumns = `id int not null, at date, home struct<city: string not null>, lines list<struct<sku: string, n: int>>,
	stock map<int, int not null>, price decimal(9,2)`

func TestEveryChangeWorksAtDepthAndOnlyOnce(t *testing.T) {
	tb := newLake(t).create("a.t", nestedColumns)
	for i, change := range (alterations{
		table.AddColumn("lines.tags", must(schema.ParseType("list<string>"))(t)), table.AddColumn(`home."a.b"`, schema.Int),
		table.RenameColumn("lines.element.sku", "code"), table.RenameColumn("#7", "home.town"), table.DropColumn("at"),
		table.WidenColumn("lines.n", schema.Long), table.WidenColumn("stock.value", schema.Long), table.MakeOptional("#12"),
		table.MoveColumnFirst("lines.n"), table.MoveColumnAfter("id", "home"), table.MoveColumnBefore("price", "id"), table.MoveColumnLast("home"),
		table.DocumentColumn("lines.code", "as printed"), table.SetKey("id"), table.SetKey(),
		table.SetPartitioning("bucket(2, id)"), table.SetSortOrder("home.town desc"), setProperty("k", ""), table.UnsetProperties("k"),
	}) {
		first := tb.alter(change).Changed()
		location := tb.entry().Location
		if again := tb.alter(change).Changed(); !first || again || tb.entry().Location != location {
			t.Errorf("change %d: changed is %t, and then %t", i, first, again)
		}
	}
	tb.expectColumns("6:price 1:id 4:lines 8:lines.element 10:lines.element.n 9:lines.element.code 13:lines.element.tags " +
		"14:lines.element.tags.element 5:stock 11:stock.key 12:stock.value 3:home 7:home.town 15:home.a.b")
}

func TestUnsafeChangesAreRefusedWithTheReason(t *testing.T) {
	tb := newLake(t).create("a.t", nestedColumns, table.Key("id"), table.PartitionBy("day(at)"), table.SortBy("home.city"))
	tb.alter(table.RenameColumn("price", "cost"))
	location := tb.entry().Location
	for reason, change := range map[string]table.Alteration{
		"as int":                     table.AddColumn("id", schema.Long),
		"not a struct":               table.AddColumn("id.x", schema.Int),
		"not supported":              table.AddColumn("x", nil),
		"format version 3":           table.AddColumn("x", schema.TimestampNs),
		"has a field of that name":   table.AddColumn("at_day", schema.Int),
		"full name":                  table.AddColumn(`"home.city"`, schema.Int),
		`has "id" already`:           table.RenameColumn("cost", "ID"),
		"cannot move":                table.RenameColumn("cost", "home.cost"),
		"is empty":                   table.RenameColumn("cost", ""),
		"element of a list":          table.RenameColumn("lines.element", "x"),
		"table's key":                table.DropColumn("id"),
		"partition spec 0":           table.DropColumn("at"),
		"sorted by it":               table.DropColumn("home"),
		`renamed to "cost"`:          table.DropColumn("price"),
		"there are id, at":           table.DropColumn("typo"),
		"field ID 99":                table.DropColumn("#99"),
		"value of a map":             table.DropColumn("stock.value"),
		"keys of the map":            table.WidenColumn("stock.key", schema.Long),
		"int cannot become double":   table.WidenColumn("id", schema.Double),
		"cannot become decimal(12,3": table.WidenColumn("cost", iceberg.DecimalTypeOf(12, 3)),
		"cannot become decimal(8,2":  table.WidenColumn("cost", iceberg.DecimalTypeOf(8, 2)),
		`"id" cannot be a key`:       table.MakeOptional("id"),
		"may be null":                table.SetKey("home.city"),
		"in a list or a map":         table.SetKey("stock.value"),
		"same struct":                table.MoveColumnAfter("id", "home.city"),
		"has had the name":           table.SetPartitioning("month(at) as at_day"),
		"cannot go back":             table.UpgradeFormat(1),
		"unsupported format version": table.UpgradeFormat(9),
		"reserved":                   setProperty("format-version", "1"),
		"compression-codec":          setProperty("write.parquet.compression-codec", "zip"),
		`no such column "x"`:         setProperty("write.metadata.metrics.column.x", "full"),
		"not a name mapping":         setProperty("schema.name-mapping.default", "{"),
		"writer's record":            table.UnsetProperties("lakekit.writer.main/w"),
		"alteration is empty":        {},
	} {
		_, err := tb.Alter(t.Context(), table.AddColumn("fine", schema.Int), change)
		wantError(t, err, reason)
	}
	if tb.entry().Location != location {
		t.Error("a refused change was committed")
	}
	tb.alter(table.DropColumn("id"), table.SetKey(), table.Forced(setProperty("lakekit.writer.main/w", "{}")))
}

func TestPropertiesThatNameColumnsFollowThem(t *testing.T) {
	const metrics, mapping = "write.metadata.metrics.column.", "schema.name-mapping.default"
	tb := newLake(t).create("a.t", "a int, b int, c int, s struct<x: int>", table.Properties(map[string]string{
		metrics + "a": "full", metrics + "b": "none", metrics + "c": "counts", metrics + "s.x": "full",
		mapping: `[{"names":["a"],"field-id":1},{"names":["b"],"field-id":2},{"names":["s"],"field-id":4}]`,
	}))
	got := tb.alter(append(swapNames("a", "b"), table.DropColumn("c"), table.RenameColumn("s", "z"))...).After.Properties
	for key, want := range map[string]string{
		metrics + "a": "none", metrics + "b": "full", metrics + "c": "", metrics + "s.x": "", metrics + "z.x": "full",
		mapping: `[{"names":["a"],"field-id":1},{"names":["b"],"field-id":2},{"names":["s","z"],"field-id":4,"fields":[{"names":["x"],"field-id":5}]}]`,
	} {
		if got[key] != want {
			t.Errorf("%s is %q, want %q", key, got[key], want)
		}
	}
}

func TestAnEarlyVersion1TableCanBeUpgradedAndWritten(t *testing.T) {
	l := newLake(t)
	tb := l.register("a.old", `{"format-version":1,"location":"`+l.Dir+`/old","last-updated-ms":1,"last-column-id":1,
		"schema":{"type":"struct","fields":[{"id":1,"name":"v","type":"int","required":false}]},
		"partition-spec":[{"name":"v","transform":"identity","source-id":1}]}`)
	if _, err := tb.Alter(t.Context(), table.SetPartitioning("")); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("got %v, want a refusal", err)
	}
	tb.alter(table.UpgradeFormat(2))
	tb.Add("1")
	tb = l.reopen().open("a.old")
	tb.Expect(table.Where("v = 1"), "1")
	if text := string(must(tb.entry().Metadata.Encode(nil))(t)); !strings.Contains(text, `"field-id":1000`) || tb.entry().Metadata.UUID == "" {
		t.Errorf("version 2 needs partition field IDs and a UUID: %s", text)
	}
}

package table_test

import (
	"encoding/json"
	"errors"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/lakekit/lakekit/internal/randrows"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

var version3 = table.FormatVersion(3)

type onlyID struct{ ID int32 }

func (tb tbl) addID(id int32) {
	tb.T.Helper()
	must(tb.Append(tb.T.Context(), table.Rows([]onlyID{{id}})))(tb.T)
}

// addJSON appends rows that have only the given columns.
func (tb tbl) addJSON(columns, rows string) error {
	b, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema.ToArrow(must(schema.Parse(columns))(tb.T)), strings.NewReader(rows))
	must(b, err)(tb.T)
	_, err = tb.Append(tb.T.Context(), table.Batches(func(yield func(arrow.RecordBatch, error) bool) { yield(b, nil) }))
	return err
}

// expectLines is expect for rows with nested columns.
func (tb tbl) expectLines(opt table.ScanOption, want ...string) {
	tb.T.Helper()
	scan := tb.Scan(opt)
	var got []string
	for b, err := range scan.Batches(tb.T.Context()) {
		got = append(got, randrows.Lines(must(scan.Schema(tb.T.Context()))(tb.T), must(b, err)(tb.T))...)
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		tb.T.Errorf("got rows %q, want %q", got, want)
	}
}

func (tb tbl) evolve(changes ...table.Alteration) table.Altered {
	tb.T.Helper()
	return must(tb.Alter(tb.T.Context(), changes...))(tb.T)
}

// patched returns a table after replacing text in its metadata, to stand for what
// only another engine writes.
func (l lake) patched(name string, oldNew ...string) tbl {
	l.t.Helper()
	path := strings.TrimPrefix(l.open(name).entry().Location, "file://")
	text := string(must(os.ReadFile(path))(l.t))
	for pair := range slices.Chunk(oldNew, 2) {
		if !strings.Contains(text, pair[0]) {
			l.t.Fatalf("no %s in %s", pair[0], text)
		}
		text = strings.ReplaceAll(text, pair[0], pair[1])
	}
	must(0, os.WriteFile(path, []byte(text), 0o600))(l.t)
	return l.reopen().open(name)
}

func TestADefaultOfEveryTypeIsExact(t *testing.T) {
	l := newLake(t, inMemory())
	tb := l.create("a.t", "id int", version3)
	tb.addID(1)
	var texts, stored []string
	for i, c := range [][3]string{
		{"boolean", "false", `false`},
		{"int", "0", `0`},
		{"long", "9007199254740993", `9007199254740993`},
		{"float", "0.1", `0.1`},
		{"double", "2", `2.0`},
		{"decimal(38,2)", "123456789012345678901234567890.10"},
		{"date", "1969-12-31"},
		{"time", "10:30:00.000001"},
		{"timestamp", "2026-07-25T10:30:00"},
		{"timestamptz_ns", "2026-07-25T10:30:00.123456789+00:00"},
		{"string", ""},
		{"binary", "00ff"},
		{"fixed[2]", "0a0b"},
		{"uuid", "f79c3e09-677c-4bbd-a479-3f349cb785e7"},
	} {
		name := string(rune('a' + i))
		add := table.AddColumn(name, must(schema.ParseType(c[0]))(t), table.Default(c[1]), table.NotNull())
		if !tb.evolve(add).Changed() || tb.evolve(add).Changed() {
			t.Errorf("%s: want a change the first time only", c[0])
		}
		tb.Expect(table.Select(name), c[1])
		if n := len(tb.Rows(table.Where(name+" = ?", c[1]))) - len(tb.Rows(table.Where(name+" != ?", c[1]))); n != 1 {
			t.Errorf("%s: filters do not see the default", c[0])
		}
		if c[2] == "" {
			c[2] = `"` + c[1] + `"`
		}
		texts, stored = append(texts, c[1]), append(stored, `"initial-default":`+c[2]+`,"write-default":`+c[2])
	}
	tb.addID(2)
	tb.Expect(everything, "1|"+strings.Join(texts, "|"), "2|"+strings.Join(texts, "|"))
	text := string(must(json.Marshal(tb.entry().Metadata.Schema()))(t))
	for _, want := range stored {
		if !strings.Contains(text, want) {
			t.Errorf("no %s in %s", want, text)
		}
	}
}

func TestAWriteDefaultChangesOnlyLaterRows(t *testing.T) {
	tb := newLake(t, inMemory()).create("a.t", "id int", version3)
	tb.addID(1)
	tb.evolve(table.AddColumn("qty", schema.Int, table.Default(5)), table.SetDefault("qty", 6), table.SetPartitioning("qty"))
	tb.addID(2)
	tb.Add("3|NULL")
	tb.evolve(table.SetDefault("qty", nil))
	tb.addID(4)
	tb.Expect(everything, "1|5", "2|6", "3|NULL", "4|NULL")
	tb.Expect(table.Where("qty is null"), "3|NULL", "4|NULL")
	must(tb.Update(t.Context(), table.Set{"id": 9}, table.Where("qty < 6")))(t)
	tb.Expect(table.Where("qty is not null"), "9|5", "2|6")
}

func TestADefaultInAStructShowsOnlyWhereTheStructDoes(t *testing.T) {
	const columns = "id int, home struct<zip: int>, lines list<struct<sku: int>>"
	tb := newLake(t, inMemory()).create("a.t", columns, version3)
	must(0, tb.addJSON(columns, `[{"id":1,"home":{"zip":7},"lines":[{"sku":1},null]},{"id":2},{"id":3,"home":{}}]`))(t)
	tb.evolve(table.AddColumn("home.land", schema.String, table.Default("NO"), table.NotNull()), table.AddColumn("lines.qty", schema.Int, table.Default(1)))
	must(0, tb.addJSON(columns, `[{"id":4,"home":{"zip":8},"lines":[{"sku":2}]},{"id":5}]`))(t)
	tb.expectLines(table.Where("home.land = 'NO'"), `1 {7 "NO"} [{1 1}, null]`, `3 {null "NO"} null`, `4 {8 "NO"} [{2 1}]`)
	tb.expectLines(table.Where("home.land is null"), "2 null null", "5 null null")
	tb.expectLines(table.Select("home.land"), "null", "null", `{"NO"}`, `{"NO"}`, `{"NO"}`)
}

func TestNestedDefaultsOfOtherEnginesAreFollowed(t *testing.T) {
	l := newLake(t)
	tb := l.create("a.t", "id int", version3)
	tb.addID(1)
	for _, f := range must(schema.Parse("p struct<x: int, y: int>, tags list<long>, stock map<string, int>"))(t).Fields() {
		tb.evolve(table.AddColumn(f.Name, f.Type))
	}
	tb = l.patched("a.t",
		`"name":"p"`, `"name":"p","initial-default":{},"write-default":{}`, `"name":"x"`, `"name":"x","initial-default":1,"write-default":2`,
		`"name":"tags"`, `"name":"tags","initial-default":[9007199254740993,null],"write-default":[]`,
		`"name":"stock"`, `"name":"stock","initial-default":{"keys":["a"],"values":[1]}`)
	tb.evolve(table.DocumentColumn("id", "so that the schema is written again"))
	tb.addID(2)
	first, second := `1 {1 null} [9007199254740993, null] ["a" 1]`, "2 {2 null} [] null"
	tb.expectLines(table.Where("p is not null and tags is not null and p.y is null"), first, second)
	tb.expectLines(table.Where("p.x = 1 and stock is not null"), first)
}

func TestDefaultsThatCannotBeAreRefused(t *testing.T) {
	l := newLake(t, inMemory())
	tb := l.create("a.t", "id int default 1", version3)
	for want, change := range map[string]table.Alteration{
		"needs a default":      table.AddColumn("a", schema.Int, table.NotNull()),
		"not a whole number":   table.AddColumn("a", schema.Int, table.Default(1.5)),
		"NaN cannot":           table.AddColumn("a", schema.Double, table.Default(math.NaN())),
		"no default but null":  table.AddColumn("a", schema.Unknown, table.Default(1)),
		`has "id" already, as`: table.AddColumn("id", schema.Int, table.Default(2)),
	} {
		_, err := tb.Alter(t.Context(), change)
		wantError(t, err, want)
	}
	_, err := schema.Parse("at timestamptz default '2026-07-25 10:30'")
	wantError(t, err, "offset")

	old := l.create("a.old", "day date")
	for _, change := range []table.Alteration{
		table.AddColumn("a", schema.Int, table.Default(1)), table.SetDefault("day", "2026-07-25"), table.AddColumn("a", schema.Unknown),
		table.AddColumn("a", schema.TimestampNs), table.Forced(table.WidenColumn("day", schema.Timestamp)),
	} {
		if _, err := old.Alter(t.Context(), change); !errors.Is(err, metadata.ErrNeedsVersion3) {
			t.Errorf("got %v in version 2", err)
		}
	}
}

func TestRowsInFlightTakeARivalsDefault(t *testing.T) {
	l := newLake(t, inMemory())
	rival := l.create("a.t", "id int", version3)
	unlucky, _ := l.hook(func(commit int) {
		if commit == 1 {
			rival.evolve(table.AddColumn("n", schema.Int, table.Default(7), table.NotNull()))
		}
	})
	tb := unlucky.open("a.t")
	tb.addID(1)
	tb.Expect(everything, "1|7")
}

func TestAnUpsertGivesDefaultsOnlyToNewRows(t *testing.T) {
	tb := newLake(t, inMemory()).create("a.t", "id int, v string, u unknown", version3)
	tb.Add("1|a|NULL", "2|b|NULL")
	tb.evolve(table.AddColumn("n", schema.Int, table.Default(7), table.NotNull()), table.SetDefault("n", 8))
	tb.merges(headed("id|v", "1|a", "2|c", "3|d"), byID, 1, 1, 0)
	tb.merges(headed("id|n|u", "1|7|NULL", "3|9|NULL"), byID, 0, 1, 0)
	tb.Expect(everything, "1|a|NULL|7", "2|c|NULL|7", "3|d|NULL|9")
	tb.Expect(table.Select("id", "_row_id", "_last_updated_sequence_number"), "1|0|1", "2|1|2", "3|3|3")

	tb.evolve(table.SetProperties(map[string]string{"write.delete.mode": "copy-on-write"}))
	tb.Add("4|e|NULL|1", "5|f|NULL|1")
	deletion := must(tb.Delete(t.Context(), table.Where("id = 4")))(t)
	if n := must(tb.Changes(table.BeforeSnapshot(deletion.SnapshotID), table.Point{}).Count(t.Context()))(t); n != 1 {
		t.Errorf("got %d changes, want 1", n)
	}
}

package ingest_test

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/ingest"
	"github.com/lakekit/lakekit/internal/output"
	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/table"
)

var quarantining = ingest.Load{Quarantine: "a.bad"}

// badRowsIn returns the quarantine's rows in the order of their files and lines.
func badRowsIn(t *testing.T, cat catalog.Catalog) (rows []ingest.BadRow) {
	t.Helper()
	bad := tabletest.Must(table.Open(t.Context(), cat, "a.bad"))(t)
	for row, err := range table.Read[ingest.BadRow](t.Context(), bad.Scan()) {
		rows = append(rows, tabletest.Must(row, err)(t))
	}
	slices.SortFunc(rows, func(a, b ingest.BadRow) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Position, b.Position))
	})
	return rows
}

// wantBadRows takes the start of "line|raw|reason" for each row.
func wantBadRows(t *testing.T, cat catalog.Catalog, want ...string) {
	t.Helper()
	var got []string
	for _, row := range badRowsIn(t, cat) {
		got = append(got, fmt.Sprintf("%d|%s|%s", row.Line, row.Raw, row.Reason))
	}
	if !slices.EqualFunc(got, want, strings.HasPrefix) {
		t.Errorf("quarantined\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func wantNoQuarantine(t *testing.T, cat catalog.Catalog) {
	t.Helper()
	if _, err := table.Open(t.Context(), cat, "a.bad"); !errors.Is(err, catalog.ErrNoTable) {
		t.Errorf("opening the quarantine gave %v", err)
	}
}

func parquetOfCSV(t *testing.T, columns, csv string) string {
	var b bytes.Buffer
	s := mustParse(t, columns)
	if err := output.Rows(t.Context(), output.Printer{Out: &b, Format: output.Parquet}, s, open(t, "f.csv", csv).Rows(t.Context(), s, nil)); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func TestQuarantineTakesEachKindOfBadRow(t *testing.T) {
	const good = `{"id":7,"v":"g"}`
	for _, c := range []struct {
		name, content string
		good          int
		bad           []string
	}{
		{"f.csv", "id,v\r\nx,a\r\nx,a\r\n\r\n,b\r\n1\r\n2,\"two\nlines\",3\r\n3,\xff\r\n4,\"a\"b\r\n-1,c\r\n" + strings.Repeat("7,g\r\n", 8), 8, []string{
			`2|x,a|column "id"`, `3|x,a|column "id"`, `5|,b|column "id": it is required`, "6|1|it has 1 field",
			"7|2,\"two\nlines\",3|it has 3 fields", "9|3,\ufffd|column \"v\"", `10|4,"a"b|text follows`, "11|-1,c|it breaks the rule id > 0",
		}},
		{"f.jsonl", `{"id":2,` + "\n" + good + "\n" + `{"id":1,"v":"cut` + "\n" + good + "\n}\n" + `{"v":"a","id":1.5}` + "\n{}\n5\n" +
			`{"id":3,"v":"` + "\xff\"}\n" + `{"id":-1}` + "\n" + good + "x\n" + strings.Repeat(good+"\n", 6) + "{\n  \"id\": 7,\n  \"v\": \"g\"\n}", 9, []string{
			`1|{"id":2,|it is not valid JSON`, `3|{"id":1,"v":"cut|it is not valid JSON`, "5|}|it is not valid JSON", `6|{"v":"a","id":1.5}|column "id"`,
			`7|{}|column "id": it is required`, "8|5|a row must be", "9|{\"id\":3,\"v\":\"\ufffd\"}|it is not UTF-8", `10|{"id":-1}|it breaks`, "11|" + good + "x|it is not valid",
		}},
		{"f.json", `[{"id":"x"},{"id":"x"},` + strings.Repeat(good+",", 4) + "null,\n" + `{"id":-1}]`, 4, []string{
			`1|{"id":"x"}|column "id"`, `1|{"id":"x"}|column "id"`, "1|null|a row must be", `2|{"id":-1}|it breaks`,
		}},
		{"f.parquet", parquetOfCSV(t, "v string, id long", "id,v\n7,g\n9999999999,a\n,b\n7,g\n-1,c\n7,g\n"), 3, []string{
			`2|{"v":"a","id":9999999999}|column "id"`, `3|{"v":"b","id":null}|column "id"`, `5|{"v":"c","id":-1}|it breaks`,
		}},
	} {
		for name, write := range map[string]func(*table.Tx, table.Source) error{
			"append":    nil,
			"overwrite": func(tx *table.Tx, rows table.Source) error { return tx.Overwrite(t.Context(), rows, table.AllRows()) },
		} {
			t.Run(c.name+" "+name, func(t *testing.T) {
				l := tabletest.NewLake(t)
				tb := l.Create("a.t", "id int not null, v string")
				tabletest.Must(tb.Alter(t.Context(), table.AddCheck("id > 0")))(t)
				loaded := tabletest.Must(open(t, c.name, c.content).Load(t.Context(), l.Catalog, "a.t", ingest.Load{Quarantine: "a.bad", Write: write}))(t)
				tb.Expect(table.AllRows(), slices.Repeat([]string{"7|g"}, c.good)...)
				if wantBadRows(t, l.Catalog, c.bad...); loaded.Quarantined != int64(len(c.bad)) {
					t.Errorf("counted %d bad rows", loaded.Quarantined)
				}
				for _, row := range badRowsIn(t, l.Catalog) {
					if exact := row.RawBytes != nil && bytes.Contains(*row.RawBytes, []byte{0xff}); exact != strings.Contains(row.Raw, "\ufffd") {
						t.Errorf("line %d has the bytes %v", row.Line, row.RawBytes)
					}
				}
			})
		}
	}
}

func TestQuarantineInAnUpsert(t *testing.T) {
	l := tabletest.NewLake(t)
	tb := l.Create("a.t", "id long, v string not null, n int")
	tb.Add("1|a|1", "2|b|2", "3|c|3")
	tabletest.Must(tb.Alter(t.Context(), table.AddCheck("not null (n)"), table.AddCheck("n > 0")))(t)
	in := open(t, "f.jsonl", `{"id":1,"v":"new"}
{"id":2,"v":"lost","n":"x"}
{"id":null,"v":"d","n":4}
{"id":2,"v":null}
{"id":2,"n":-1}
{"id":2,"n":20}
{"id":3,"v":null,"n":-1,"_change":"delete"}
{"id":4,"v":"d","n":4}`)
	tabletest.Must(in.Load(t.Context(), l.Catalog, "a.t", ingest.Load{Quarantine: "a.bad", Write: func(tx *table.Tx, rows table.Source) error {
		return tx.Upsert(t.Context(), rows, table.Merge{Key: []string{"id"}})
	}}, table.Batch("w", 1, "")))(t)
	tb.Expect(table.AllRows(), "1|new|1", "2|b|20", "4|d|4")
	wantBadRows(t, l.Catalog, "2|", `3|{"id":null,"v":"d","n":4}|column "id": a key`, `4|{"id":2,"v":null}|column "v"`, `5|{"id":2,"n":-1}|it breaks the rule n > 0`)
}

// The rows that load must be those of the same file without its bad lines, wherever
// in a nested value, and in which chunk, each went wrong.
func TestQuarantineLeavesNoTraceOfABadRow(t *testing.T) {
	const columns = "id long, ok boolean, d decimal(9,2), s struct<a: string, b: list<int>>, m map<string, list<struct<x: int>>>"
	spoilers := [][2]string{{`[1,`, `[1,"x",`}, {`"x":3`, `"x":"y"`}, {`"l":`, `"k":`}, {`}]}}`, `}]`}, {`1.5`, `1.555`}, {`"id":`, `"id":-`}}
	var dirty, clean strings.Builder
	var badLines []int64
	for i := range 20_000 {
		line := fmt.Sprintf(`{"ok":%t,"s":{"a":"%d","b":[1,null,%[2]d]},"id":%[2]d,"d":1.5,"m":{"k":null,"l":[null,{"x":3}]}}`+"\n", i%2 == 0, i+1)
		if i%5 == 0 {
			line = fmt.Sprintf(`{"id":%d}`+"\n", i+1)
		} else if spoiler := spoilers[i%len(spoilers)]; i%7 < 2 {
			dirty.WriteString(strings.Replace(line, spoiler[0], spoiler[1], 1))
			badLines = append(badLines, int64(i+1))
			continue
		}
		dirty.WriteString(line)
		clean.WriteString(line)
	}
	l := tabletest.NewLake(t)
	got, want := l.Create("a.got", columns), l.Create("a.want", columns)
	tabletest.Must(got.Alter(t.Context(), table.AddCheck("id > 0")))(t)
	tabletest.Must(open(t, "f.jsonl", dirty.String()).Load(t.Context(), l.Catalog, "a.got", quarantining))(t)
	tabletest.Must(want.Append(t.Context(), open(t, "f.jsonl", clean.String()).Rows))(t)
	if !slices.Equal(got.Rows(), want.Rows()) {
		t.Error("the rows differ from those of the clean file")
	}
	if !slices.EqualFunc(badRowsIn(t, l.Catalog), badLines, func(r ingest.BadRow, line int64) bool { return r.Line == line }) {
		t.Error("other lines were quarantined than the bad ones")
	}
}

func TestQuarantineStillFailsAFaultyFile(t *testing.T) {
	rows, objects := strings.Repeat("7,g\n", 5), strings.Repeat(`{"id":7}`+"\n", 5)
	for _, c := range [][3]string{
		{"f.csv", "id,w\n" + rows, `no such column "w"`},
		{"f.jsonl", objects + `{"id":"x"}` + "\n" + `{"w":1}`, `no such column "w"`},
		{"f.csv", "id,v\nx,a\n" + rows + "1,\"open\n" + rows, "line 8: a quote is opened"},
		{"f.csv", "id,v\n" + rows + "1,\"open\n2,b\n3,\"c\"\n", "line 7: a quote is opened"},
		{"f.csv", "id,v\n" + rows + "\"1,234\",a\n", "ambiguous"},
		{"f.json", `[{"id":1},{"id":2},{"id":3},{"id":]`, "nothing tells where the row ends"},
		{"f.json", objects + "{\n \"v\": [\n  {\"id\":1}\n  {\"id\":2}\n  {\"id\":3}\n ]\n}", "nothing tells where the row ends"},
		{"f.jsonl", objects + `{"v":` + strings.Repeat("[", 20_000), "limit"},
		{"f.csv", "id,v\n1,a\nx,b\ny,c\n", `f.csv: most rows are bad (2 of 3), so none was loaded or quarantined; for example, line 3: column "id"`},
	} {
		l := tabletest.NewLake(t)
		tb := l.Create("a.t", "id int, v string")
		_, err := open(t, c[0], c[1]).Load(t.Context(), l.Catalog, "a.t", quarantining)
		wantError(t, err, c[2])
		tb.Expect(table.AllRows())
		wantNoQuarantine(t, l.Catalog)
	}
}

func TestQuarantineInfersPastMalformedRows(t *testing.T) {
	for name, content := range map[string]string{"f.csv": "id\n1\nx,y\n2\n", "f.jsonl": "{\"id\":1}\n{\"other\":\"x\",\n{\"id\":2}\n"} {
		l := tabletest.NewLake(t)
		loaded := tabletest.Must(open(t, name, content).Load(t.Context(), l.Catalog, "a.t", ingest.Load{Create: true, Quarantine: "a.bad"}))(t)
		if l.Open("a.t").Expect(table.Where("id > 0"), "1", "2"); loaded.Quarantined != 1 {
			t.Errorf("%s: counted %d bad rows", name, loaded.Quarantined)
		}
	}
}

func TestQuarantineKnowsAFileByItsContent(t *testing.T) {
	l := tabletest.NewLake(t)
	l.Create("a.t", "id int")
	l.Create("a.u", "id int")
	path := writeFile(t, "f.csv", "")
	load := func(name, content string, opts ...table.Option) {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if loaded, err := ingest.New([]string{path}, ingest.Options{}).Load(t.Context(), l.Catalog, name, quarantining, opts...); err != nil || loaded.Quarantined != 1 {
			t.Fatal(loaded, err)
		}
	}
	load("a.t", "id\nx\n1\n", table.DryRun())
	wantNoQuarantine(t, l.Catalog)
	load("a.t", "id\nx\n1\n")
	load("a.t", "id\nx\n1\n")
	wantBadRows(t, l.Catalog, "2|x|")
	load("a.t", "id\nx\n2\n")
	load("a.u", "id\nx\n2\n")
	wantBadRows(t, l.Catalog, "2|x|", "2|x|", "2|x|")
}

func TestQuarantineMustBeATableOfBadRows(t *testing.T) {
	l := tabletest.NewLake(t)
	l.Create("a.t", "id int")
	l.Create("a.other", "id int")
	for name, want := range map[string]string{"a.t": "it is the table being loaded", "a.other": "it lacks the columns"} {
		_, err := open(t, "f.csv", "id\n1\n").Load(t.Context(), l.Catalog, "a.t", ingest.Load{Quarantine: name})
		wantError(t, err, want)
	}
}

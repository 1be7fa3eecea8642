package ingest_test

import (
	"strings"
	"testing"
	"time"

	"github.com/lakekit/lakekit/ingest"
	"github.com/lakekit/lakekit/internal/output"
	"github.com/lakekit/lakekit/internal/tabletest"
)

func TestFills(t *testing.T) {
	const pattern = "sales_{store}_{day}.csv"
	s := mustParse(t, "id int, store string not null, day date, tags list<int>")
	for _, c := range []struct {
		name, content string
		options       ingest.Options
		want, refusal string
	}{
		{"sales_007_2026-07-25.csv", "id\n1\n", ingest.Options{FromName: pattern}, "1,007,2026-07-25,", ""},
		{"sales_a_2026-07-25.csv.gz", gzipped("id,STORE\n1,a\n2,\n"), ingest.Options{FromName: pattern}, "1,a,2026-07-25,\n2,a,2026-07-25,", ""},
		{"sales_new_york_2026-07-25.csv", "id\n1\n", ingest.Options{FromName: "*/sales_{store}_{day:10}.*"}, "1,new_york,2026-07-25,", ""},
		{"a.json", `{"id":1}`, ingest.Options{FileColumn: "store", Set: map[string]string{"Day": "2026-01-02"}}, "1,a.json,2026-01-02,", ""},
		{"sales_new_york_2026-07-25.csv", "id\n1\n", ingest.Options{FromName: pattern}, "", "more than one way"},
		{"old_sales_a_2026-07-25.csv", "id\n1\n", ingest.Options{FromName: pattern}, "", "does not match the pattern"},
		{"sales_a_monday.csv", "id\n1\n", ingest.Options{FromName: pattern}, "", `column "day": the file's name says "monday"`},
		{"sales_a_2026-07-25.csv", "id,store\n1,a\n2,b\n", ingest.Options{FromName: pattern}, "", `column "store": row 2 has "b", but the file's name says "a"`},
		{"a.csv", "id\n1\n", ingest.Options{FromName: "{store.csv"}, "", "a brace"},
		{"a.csv", "id\n1\n", ingest.Options{FromName: "{store}.csv", FileColumn: "Store"}, "", "filled twice"},
		{"a.csv", "id\n1\n", ingest.Options{FileColumn: "file"}, "", `no such column "file"`},
		{"a.csv", "id\n1\n", ingest.Options{FileColumn: "tags"}, "", "one value cannot fill"},
		{"a.csv", "id\n1\n", ingest.Options{Set: map[string]string{"store": ""}}, "", "set to nothing"},
	} {
		got, err := convert(t, ingest.New([]string{writeFile(t, c.name, c.content)}, c.options), s, output.CSV)
		if c.refusal != "" {
			wantError(t, err, c.refusal)
		} else if want := "id,store,day,tags\n" + c.want + "\n"; err != nil || got != want {
			t.Errorf("%s: got %q, %v; want %q", c.name, got, err, want)
		}
	}
}

func TestFillsAreInferredFromEveryFile(t *testing.T) {
	files := []string{writeFile(t, "7_2026-07-25.csv", "id\n1\n"), writeFile(t, "007_2026-07-26.csv", "id\n2\n")}
	in := ingest.New(files, ingest.Options{FromName: "{store}_{day}.csv", Set: map[string]string{"n": "1"}, FileColumn: "file", TimeColumn: "at"})
	const want = "id: long, n: long, store: string, day: date, file: string, at: timestamptz"
	if got, err := inferred(t, in); err != nil || got != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestTheTimeOfTheLoadIsFilledIn(t *testing.T) {
	before := time.Now().Add(-time.Millisecond)
	got, err := convert(t, ingest.New([]string{writeFile(t, "a.csv", "id\n1\n")}, ingest.Options{TimeColumn: "at"}), mustParse(t, "id int, at timestamptz"), output.CSV)
	at, _ := time.Parse(time.RFC3339, strings.TrimSpace(strings.TrimPrefix(got, "id,at\n1,")))
	if err != nil || at.Before(before) || at.After(time.Now()) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestFillsDecideTheDigest(t *testing.T) {
	digest := func(name string, o ingest.Options) string {
		return tabletest.Must(ingest.New([]string{writeFile(t, name, "id\n1\n")}, o).Digest(t.Context()))(t)
	}
	seen := map[string]bool{digest("a.csv", ingest.Options{}): true}
	for _, o := range []ingest.Options{{Set: map[string]string{"s": "1"}}, {Set: map[string]string{"s": "2"}}, {FromName: "{s}.csv"}, {FileColumn: "s"}, {TimeColumn: "s"}} {
		first := digest("a.csv", o)
		if seen[first] || first != digest("a.csv", o) || (first != digest("b.csv", o)) != (o.FromName+o.FileColumn != "") {
			t.Errorf("%+v has the wrong effect on the digest", o)
		}
		seen[first] = true
	}
}

func TestAnUpsertFillsRowsThatLackTheColumn(t *testing.T) {
	r := newReplica(t, "v int, store string", ingest.JSON)
	r.apply(`{"id":1,"v":1,"store":"old"}`, `{"id":2,"v":2,"store":"old"}`)
	r.options.Set = map[string]string{"store": "new"}
	r.apply(`{"id":1,"store":"new"}`, `{"id":2,"v":3}`)
	r.want("1,1,new", "2,3,new")
}

package ingest_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/lakekit/lakekit/ingest"
	"github.com/lakekit/lakekit/internal/orders"
	"github.com/lakekit/lakekit/internal/output"
	"github.com/lakekit/lakekit/internal/randrows"
)

func TestEverySpellingOfAFileGivesTheSameRows(t *testing.T) {
	const want = `{"id":1,"name":"a, \"b\""}` + "\n" + `{"id":2,"name":""}` + "\n" + `{"id":3,"name":null}` + "\n"
	const csv = "id,name\n1,\"a, \"\"b\"\"\"\n2,\"\"\n3,\n"
	s := mustParse(t, "id long not null, name string")
	for name, content := range map[string]string{
		"plain.csv":       csv,
		"bom.csv":         "\ufeff" + csv,
		"crlf.csv":        strings.ReplaceAll(csv, "\n", "\r\n"),
		"blank-lines.csv": "\n" + strings.ReplaceAll(csv, "\n", "\n\r\n  \n"),
		"unended.csv":     strings.TrimSuffix(csv, "\n"),
		"reordered.CSV":   "NAME,\"Id\"\n\"a, \"\"b\"\"\",\"1\"\n\"\",2\n,3\n",
		"zipped.csv.gz":   gzipped("\ufeff" + csv),
		"tabs.tsv":        "id\tname\n1\ta, \"b\"\n2\t\"\"\n3\t\n",
		"lines.jsonl":     want,
		"zipped.json.gz":  gzipped(want),
		"array.json":      "\ufeff [\r\n" + `{"name":"a, \"b\"","id":1}, {"ID":"2","name":""}` + "\n,{\n\"id\": 3.0\n}]\n",
	} {
		got, err := convert(t, open(t, name, content), s, output.JSONL)
		if err != nil || got != want {
			t.Errorf("%s: got %s, %v", name, got, err)
		}
	}
}

func TestBadFilesAreRefusedWithThePlaceOfTheFault(t *testing.T) {
	s := mustParse(t, "id int not null, name string, home struct<zip: int>, tags list<int not null>, stock map<int, int>, raw binary")
	zipped := gzipped("id\n1\n2\n")
	for _, c := range []struct{ name, content, want string }{
		{"a.csv", "id,name\n1,\"x\ny\"\nseven,z\n", `a.csv, line 4, column "id": "seven" does not fit int`},
		{"a.csv", "id\n3000000000\n", "out of range"},
		{"a.csv", "id\n1.5\n", "not a whole number"},
		{"a.csv", "id,name\n,x\n", `line 2, column "id": it is required`},
		{"a.csv", "name\nx\n", `line 1: the header lacks the required column "id"`},
		{"a.csv", "id,nick\n", `line 1: the table has no such column "nick"; there are id, name`},
		{"a.csv", "id,name\n1,a\r2,b\n", "line 2: a carriage return"},
		{"a.csv", "id,,name\n1,x,a\n", `line 2: column 2 has no name in the header on line 1, but holds "x"`},
		{"a.csv", "i\x00d\x00\n\x00", "not UTF-8"},
		{"a.csv", "id,ID\n", `column "id" appears twice`},
		{"a.csv", "id,name\n1\n", "line 2: it has 1 field, and the header on line 1 has 2"},
		{"a.csv", "id,name\n1,a,b\n", "line 2: it has 3 fields"},
		{"a.csv", "id,name\n1,\"a\n2,b\n", "line 2: a quote is opened and never closed"},
		{"a.csv", "id,name\n1,\"a\"b\n", "line 2: text follows a closing quote"},
		{"a.csv", "id,name\n1, \"a\"\n", "line 2: a space comes before an opening quote"},
		{"a.csv", "id,name\n1,caf\xe9\n", `column "name": "caf\xe9" does not fit string: it is not UTF-8`},
		{"a.csv", "id,tags\n1,[1] 2\n", `column "tags": more text follows`},
		{"a.csv", "id,name\n1,\"" + strings.Repeat("x\n", ingest.MaxRecordBytes/2+1), "line 2: the record is longer than the limit of 16 MiB"},
		{"a.csv", strings.Repeat("x", ingest.MaxRecordBytes+1), "line 1: the record is longer"},
		{"a.csv.gz", zipped[:len(zipped)-6], "unexpected EOF"},
		{"a.jsonl", "{\"id\":1}\n{\"id\":2,\"home\":{\"zip\":\"x\"}}", `a.jsonl, line 2, column "home.zip": "x" does not fit int`},
		{"a.jsonl", `{"name":"x"}`, `column "id": it is required`},
		{"a.jsonl", `{"id":1,"tags":[null]}`, `column "tags": it is required`},
		{"a.jsonl", `{"id":1,"tags":5}`, `"5" does not fit list<int not null>`},
		{"a.jsonl", `{"id":1,"raw":12}`, `"12" does not fit binary`},
		{"a.jsonl", `{"id":1,"id":2}`, "appears twice"},
		{"a.jsonl", `{"id":1,"stock":{"1":1,"01":2}}`, `key "01" appears twice`},
		{"a.jsonl", `{"id":1,"city":2}`, `no such column "city"`},
		{"a.jsonl", "{\"id\":1}\n{\"id\":2\n{\"id\":3}\n", "line 3: it is not valid JSON"},
		{"a.jsonl", "{\"id\":1}\n{\"id\":2", "line 2: it is not valid JSON"},
		{"a.jsonl", "{\"id\":1}\n7\n", "line 2: a row must be a JSON object, not 7"},
		{"a.json", `[{"id":1},{"id":"x"}]`, `line 1, byte 20, column "id"`},
		{"a.json", `[{"id":1}`, "not valid JSON"},
		{"a.json", `[{"id":1} {"id":2}]`, "not valid JSON"},
		{"a.json", `[{"id":1}][{"id":2}]`, "more text follows"},
		{"a.json", `[{"id":1}],{"id":2}]`, "more text follows"},
		{"a.json", `[[{"id":1}]]`, "a.json, line 1"},
		{"a.json", `{"id":1,"name":` + strings.Repeat("[", 20_000), "exceeded max depth"},
		{"a.parquet", "id\n1\n", "a.parquet"},
		{"a.xlsx", "", "unknown format"},
	} {
		t.Run(c.want, func(t *testing.T) {
			_, err := convert(t, open(t, c.name, c.content), s, output.JSONL)
			wantError(t, err, c.want)
		})
	}
}

func TestAPipeThatBreaksIsNotTakenForOneThatEnded(t *testing.T) {
	broken := errors.New("broken")
	for _, text := range []string{"", "id\n1\n"} {
		stdin := io.MultiReader(strings.NewReader(text), iotest.ErrReader(broken))
		in := ingest.New([]string{"-"}, ingest.Options{Format: ingest.CSV, Stdin: stdin})
		if _, err := convert(t, in, mustParse(t, "id int"), output.CSV); !errors.Is(err, broken) {
			t.Errorf("after %q: got %v", text, err)
		}
	}
}

func TestRecordsAndLineNumbersSurviveBeingCutIntoChunks(t *testing.T) {
	const rows = 60_000
	s := mustParse(t, "id long, note string")
	var csv, lines strings.Builder
	csv.WriteString("id,note\n")
	for i := range rows {
		fmt.Fprintf(&csv, "%d,\"{\"\"a\"\",\n%s}\\\"\n", i, strings.Repeat("x", i%50))
		fmt.Fprintf(&lines, `{"id":%d,"note":"{\"a\",\n%s}\\"}`+"\n", i, strings.Repeat("x", i%50))
	}
	array := "[" + strings.ReplaceAll(strings.TrimSpace(lines.String()), "\n", ",\n")
	for _, c := range []struct {
		name, good, bad string
		badLine         int
	}{
		{"a.csv", csv.String(), csv.String() + "x,\n", 2*rows + 2},
		{"a.jsonl", lines.String(), lines.String() + `{"id":"x"}`, rows + 1},
		{"a.json", array + "]", array + ",\n" + `{"id":"x"}]`, rows + 1},
	} {
		if got, err := convert(t, open(t, c.name, c.good), s, output.CSV); err != nil || got != csv.String() {
			t.Errorf("%s: the rows differ; error %v", c.name, err)
		}
		_, err := convert(t, open(t, c.name, c.bad), s, output.CSV)
		if fault, ok := errors.AsType[*ingest.Error](err); !ok || fault.Line != c.badLine || fault.Column != "id" {
			t.Errorf("%s: got %v, want an error on line %d", c.name, err, c.badLine)
		}
	}
}

func TestShortRecordsIntoAWideTableMakeSmallBatches(t *testing.T) {
	columns := []string{"id int"}
	for i := range 999 {
		columns = append(columns, fmt.Sprintf("c%d int", i))
	}
	ddl := strings.Join(columns, ", ")
	for name, content := range map[string]string{"a.csv": "id\n" + strings.Repeat("1\n", 3000), "a.jsonl": strings.Repeat("{}", 3000)} {
		var total int64
		for batch, err := range open(t, name, content).Rows(t.Context(), mustParse(t, ddl), nil) {
			if err != nil {
				t.Fatal(err)
			}
			if total += batch.NumRows(); batch.NumRows() > 1100 {
				t.Errorf("%s: a batch has %d rows of 1,000 columns", name, batch.NumRows())
			}
		}
		if total != 3000 {
			t.Errorf("%s: got %d rows", name, total)
		}
	}
}

func TestWhatIsWrittenAsDataIsReadBackTheSame(t *testing.T) {
	zone, err := time.LoadLocation("America/St_Johns")
	if err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(r *rapid.T) {
		s := randrows.Schema().Draw(r, "schema")
		batch := randrows.Batch(s, 20).Draw(r, "rows")
		for _, format := range []output.Format{output.CSV, output.JSON, output.JSONL, output.Parquet} {
			var text strings.Builder
			rows := func(yield func(arrow.RecordBatch, error) bool) { yield(batch, nil) }
			if err := output.Rows(t.Context(), output.Printer{Out: &text, Format: format, Zone: zone}, s, rows); err != nil {
				r.Fatal(err)
			}
			as, _ := ingest.ParseFormat(string(format))
			in := ingest.New([]string{"-"}, ingest.Options{Format: as, EmptyRows: ingest.KeepEmptyRows, TotalsRow: ingest.KeepTotalsRow, HeaderLine: 1, Stdin: strings.NewReader(text.String())})
			var got []string
			for read, err := range in.Rows(t.Context(), s, nil) {
				if err != nil {
					r.Fatalf("%s: %v\n%q", format, err, text.String())
				}
				got = append(got, randrows.Lines(s, read)...)
			}
			if err := in.Close(); err != nil {
				r.Fatal(err)
			}
			if diff := cmp.Diff(strings.Join(randrows.Lines(s, batch), "\n"), strings.Join(got, "\n")); diff != "" {
				r.Fatalf("%s: %s\n%q", format, diff, text.String())
			}
		}
	})
}

// FuzzText checks that no text panics, and that an inferred schema writes and
// reads back the rows that it read.
func FuzzText(f *testing.F) {
	f.Add("a,b,c\n1,\"x\"\"\ny\",2026-07-25\r\n2.5,,\n", false)
	f.Add(`[{"a":[1,{"b":null}],"c":{"d":"2026-07-25T10:00Z"}},{"e":1e3}]`, true)
	f.Fuzz(func(t *testing.T, text string, isJSON bool) {
		name, format := "a.csv", output.CSV
		if isJSON {
			name, format = "a.json", output.JSON
		}
		keeping := func(text string) *ingest.Input {
			return ingest.New([]string{writeFile(t, name, text)}, ingest.Options{EmptyRows: ingest.KeepEmptyRows, TotalsRow: ingest.KeepTotalsRow, HeaderLine: 1})
		}
		in := keeping(text)
		s, err := in.Schema(t.Context())
		if err != nil {
			return
		}
		first, err := convert(t, in, s, format)
		if err != nil {
			if !strings.Contains(err.Error(), "UTF-8") && !strings.Contains(err.Error(), "twice") {
				t.Fatalf("the rows do not fit their own schema: %v", err)
			}
			return
		}
		if second, err := convert(t, keeping(first), s, format); err != nil || second != first {
			t.Fatalf("wrote %q, then %q, %v", first, second, err)
		}
	})
}

func BenchmarkOrders(b *testing.B) {
	s := mustParse(b, orders.DDL)
	for _, format := range []output.Format{output.CSV, output.JSONL} {
		var text strings.Builder
		batches := orders.Batches(200_000, 8192, 1)
		write := func(out io.Writer) {
			if err := output.Rows(b.Context(), output.Printer{Out: out, Format: format}, s, each(batches)); err != nil {
				b.Fatal(err)
			}
		}
		write(&text)
		in := open(b, "orders."+string(format), text.String())
		run := func(name string, once func()) {
			b.Run(string(format)+"/"+name, func(b *testing.B) {
				b.SetBytes(int64(text.Len()))
				b.ReportAllocs()
				for b.Loop() {
					once()
				}
			})
		}
		run("write", func() { write(io.Discard) })
		run("infer", func() {
			if _, err := in.Schema(b.Context()); err != nil {
				b.Fatal(err)
			}
		})
		run("read", func() {
			for _, err := range in.Rows(b.Context(), s, nil) {
				if err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func each(batches []arrow.RecordBatch) func(yield func(arrow.RecordBatch, error) bool) {
	return func(yield func(arrow.RecordBatch, error) bool) {
		for _, batch := range batches {
			if !yield(batch, nil) {
				return
			}
		}
	}
}

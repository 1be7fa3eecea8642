package ingest_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/lakekit/lakekit/ingest"
	"github.com/lakekit/lakekit/internal/output"
	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

var withEvolve = ingest.Load{Evolve: true}

// wantTable checks the columns of a.b, and its rows as sorted JSON Lines.
func wantTable(t *testing.T, l tabletest.Lake, columns string, rows ...string) {
	t.Helper()
	tb := l.Open("a.b")
	s := tabletest.Must(tb.Entry(t.Context()))(t).Metadata.Schema()
	if got := schema.FormatType(&schema.StructType{FieldList: s.Fields()}); got != "struct<"+columns+">" {
		t.Errorf("got  %s\nwant struct<%s>", got, columns)
	}
	var b strings.Builder
	if err := output.Rows(t.Context(), output.Printer{Out: &b, Format: output.JSONL}, s, tb.Scan().Batches(t.Context())); err != nil {
		t.Fatal(err)
	}
	if got := slices.Sorted(slices.Values(strings.Fields(b.String()))); !slices.Equal(got, rows) {
		t.Errorf("got  %s\nwant %s", got, rows)
	}
}

func parquetOf(t *testing.T, rows string, fields ...arrow.Field) string {
	t.Helper()
	data := tabletest.Must(array.TableFromJSON(memory.DefaultAllocator, arrow.NewSchema(fields, nil), []string{rows}))(t)
	var b bytes.Buffer
	if err := pqarrow.WriteTable(data, &b, 100, nil, pqarrow.DefaultWriterProps()); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func TestEvolve(t *testing.T) {
	long := arrow.Field{Name: "x", Type: arrow.PrimitiveTypes.Int64}
	for _, c := range []struct{ name, before, file, content, after, row string }{
		{"adds", "id int", "a.csv", "id,zip,a.b\n1,007,2\n", `id: int, zip: string, "a.b": long`, `{"id":1,"zip":"007","a.b":2}`},
		{
			"widens", "i int, f float, d decimal(4,2)", "a.csv", "i,f,d\n2147483648,16777217,12345.5\n",
			"i: long, f: double, d: decimal(7,2)", `{"i":2147483648,"f":16777217,"d":12345.50}`,
		},
		{
			"leaves what fits", "i int, f float, d decimal(4,2)", "a.csv", "i,f,d\n-2147483648,0.1234567,012.5\n",
			"i: int, f: float, d: decimal(4,2)", `{"i":-2147483648,"f":0.1234567,"d":12.50}`,
		},
		{
			"as people spell", "order_id int, d decimal(4,2), code string", "a.csv", "Order ID;d;code\n3000000000;12.345,5;03/04/2026\n",
			"order_id: long, d: decimal(7,2), code: string", `{"order_id":3000000000,"d":12345.50,"code":"03/04/2026"}`,
		},
		{"waits for a value", "id int", "a.csv", "id,later\n1,\n", "id: int", `{"id":1}`},
		{
			"nested", "s struct<x: int>, l list<struct<x: int>>, m map<string, struct<x: int>>", "a.json",
			`{"s":{"x":3000000000,"y":true,"z":null},"l":[{"x":1,"y":"a","z":[]}],"m":{"k":{"y":1,"z":null}},"n":[{"y":1,"z":{}}],"z":{"z":null}}`,
			"s: struct<x: long, y: boolean>, l: list<struct<x: int, y: string>>, m: map<string, struct<x: int, y: long>>, n: list<struct<y: long>>",
			`{"s":{"x":3000000000,"y":true},"l":[{"x":1,"y":"a"}],"m":{"k":{"x":null,"y":1}},"n":[{"y":1}]}`,
		},
		{
			"parquet", "s struct<x: int>", "a.parquet",
			parquetOf(t, `[{"s":{"x":1,"y":"a"},"x":2}]`, arrow.Field{Name: "s", Type: arrow.StructOf(long, arrow.Field{Name: "y", Type: arrow.BinaryTypes.String})},
				long, arrow.Field{Name: "later", Type: arrow.Null, Nullable: true}),
			"s: struct<x: long, y: string>, x: long", `{"s":{"x":1,"y":"a"},"x":2}`,
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			l := tabletest.NewLake(t)
			l.Create("a.b", c.before)
			tabletest.Must(open(t, c.file, c.content).Load(t.Context(), l, "a.b", withEvolve))(t)
			wantTable(t, l, c.after, c.row)
		})
	}
}

func TestEvolveChangesNothingUnlessTheRowsLoad(t *testing.T) {
	l := tabletest.NewLake(t)
	l.Create("a.b", "id int, f float")
	for content, refusal := range map[string]string{
		"id,new\n1.5,a\n":                 `line 2, column "id"`,
		"f,new\n12345678901234567891,a\n": "more digits than even a double keeps",
	} {
		_, err := open(t, "a.csv", content).Load(t.Context(), l, "a.b", withEvolve)
		wantError(t, err, refusal)
	}
	wantTable(t, l, "id: int, f: float")
}

func TestEvolveKnowsFormerNames(t *testing.T) {
	l := tabletest.NewLake(t)
	tb := l.Create("a.b", "qty int, s struct<x: int>")
	tabletest.Must(tb.Alter(t.Context(), table.RenameColumn("qty", "quantity"), table.RenameColumn("s.x", "y")))(t)
	tabletest.Must(open(t, "a.json", `{"QTY":3000000000,"s":{"x":1}}`).Load(t.Context(), l, "a.b", withEvolve))(t)
	wantTable(t, l, "quantity: long, s: struct<y: int>", `{"quantity":3000000000,"s":{"y":1}}`)
}

func TestEvolveStartsAgainAfterARival(t *testing.T) {
	l := tabletest.NewLake(t)
	l.Create("a.b", "id int")
	rival := sync.OnceFunc(func() {
		tabletest.Must(open(t, "b.csv", "id,b,both\n2,x,x\n").Load(t.Context(), l, "a.b", withEvolve))(t)
	})
	how := ingest.Load{Evolve: true, Write: func(tx *table.Tx, rows table.Source) error {
		rival()
		return tx.Append(t.Context(), rows)
	}}
	for range 2 {
		tabletest.Must(open(t, "a.csv", "id,a,both\n1,5,6\n").Load(t.Context(), l, "a.b", how, table.Batch("w", 0, "")))(t)
	}
	wantTable(t, l, "id: int, b: string, both: string, a: long", `{"id":1,"b":null,"both":"6","a":5}`, `{"id":2,"b":"x","both":"x","a":null}`)
}

func TestEvolveInANewTableAndAnUpsert(t *testing.T) {
	l := tabletest.NewLake(t)
	how := ingest.Load{Evolve: true, Create: true, NeverAdd: []string{"op"}, Write: func(tx *table.Tx, rows table.Source) error {
		return tx.Upsert(t.Context(), rows, table.Merge{Key: []string{"id"}, DeleteWhen: table.Where("op = 'D'")})
	}}
	tabletest.Must(open(t, "a.csv", "id,v,later,op\n1,a,,I\n2,b,,I\n").Load(t.Context(), l, "a.b", how))(t)
	tabletest.Must(l.Open("a.b").Alter(t.Context(), table.DropColumn("op")))(t)
	tabletest.Must(open(t, "a.json", `{"id":1,"later":5,"none":null,"op":"U"} {"id":2,"v":"B","op":"U"}`).Load(t.Context(), l, "a.b", how))(t)
	wantTable(t, l, "id: long, v: string, later: long", `{"id":1,"v":"a","later":5}`, `{"id":2,"v":"B","later":null}`)
}

func TestAnUpsertNamesTheParquetFileOfABadValue(t *testing.T) {
	r := newReplica(t, "v int", ingest.Parquet)
	id := arrow.Field{Name: "id", Type: arrow.PrimitiveTypes.Int64}
	wantError(t, r.try(parquetOf(t, `[{"id":1},{"id":3000000000}]`, id)), `input: column "id", row 2`)
}

func TestALoadRecordsItsSources(t *testing.T) {
	l := tabletest.NewLake(t)
	var files []string
	for i := range 40 {
		files = append(files, writeFile(t, fmt.Sprint(i, ".csv"), "id\n1\n"))
	}
	tabletest.Must(ingest.New(files, ingest.Options{}).Load(t.Context(), l, "a.b", ingest.Load{Create: true}))(t)
	got := tabletest.Must(l.Open("a.b").History(t.Context()))(t)[0].Sources
	if n := len(got.Locations); got.Count != 40 || n == 0 || n == 40 || !slices.Equal(got.Locations, files[:n]) {
		t.Errorf("got %+v", got)
	}
}

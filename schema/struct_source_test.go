package schema_test

import (
	"os"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"
	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/lakekit/lakekit/internal/randrows"
	"github.com/lakekit/lakekit/schema"
)

const printedColumns = `order_id long not null comment 'from the till', "order id" int, "2nd,zone" string, "-" boolean, f float, d double not null,
	price decimal(9,2), days list<date> not null, opens time, wall timestamp, at timestamptz not null, u uuid, digest fixed(2),
	blob binary not null, home struct<city: string, geo: struct<x: double not null> not null>, stock map<string, list<struct<n: int>>>`

// The printed file is part of this test, so it is known to compile.
func TestAPrintedStructHoldsEveryRow(t *testing.T) {
	s := tableSchema(t, printedColumns)
	got, err := schema.FormatGo(s, "schema_test", "printedRow")
	want, _ := os.ReadFile("struct_source_printed_test.go")
	if diff := cmp.Diff(string(want), string(got)); err != nil || diff != "" {
		t.Fatal(err, diff)
	}
	renamed := schema.NewEditor(s, 0)
	for _, name := range []string{"order_id", "home.geo.x", "stock.n"} {
		if n, err := schema.Locate(renamed.Schema(), name); err != nil || renamed.Rename(n, "other") != nil {
			t.Fatal("cannot rename", name, err)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		b := randrows.Batch(s, 5).Draw(t, "rows")
		rows, err := decode[printedRow](s, b)
		if err != nil {
			t.Fatal(err)
		}
		again, err := encode(renamed.Schema(), rows...)
		if err != nil {
			t.Fatal(err)
		}
		back, err := decode[printedRow](renamed.Schema(), again)
		if diff := cmp.Diff(withoutMaps(s, b), withoutMaps(s, again)); err != nil || diff != "" {
			t.Fatal(err, diff)
		}
		for i := range rows {
			if diff := cmp.Diff(rows[i].Stock, back[i].Stock); diff != "" {
				t.Fatal(diff)
			}
		}
	})
}

// withoutMaps leaves out the last column, since a Go map keeps no order.
func withoutMaps(s *schema.Schema, b arrow.RecordBatch) []string {
	return randrows.Lines(iceberg.NewSchema(0, s.Fields()[:s.NumFields()-1]...), b)
}

func TestAStructIsNotPrintedForKeysThatGoCannotCompare(t *testing.T) {
	if _, err := schema.FormatGo(tableSchema(t, "m map<list<int>, int>"), "p", "Row"); err == nil || !strings.Contains(err.Error(), `"m"`) {
		t.Errorf("got %v, want an error that names the column", err)
	}
}

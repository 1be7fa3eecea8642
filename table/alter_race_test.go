package table_test

import (
	"errors"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/google/go-cmp/cmp"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

func TestATransactionMeetsARivalsChange(t *testing.T) {
	addC := table.AddColumn("c", schema.Int)
	for name, c := range map[string]struct {
		ours   alterations
		row    string // that we then append, if any
		rivals alterations
		// Without columns, a conflict is expected.
		columns, want string
	}{
		"both add":                 {alterations{addC}, "", alterations{table.AddColumn("d", schema.Int)}, "1:a 2:b 3:d 4:c", ""},
		"both rename alike":        {alterations{table.RenameColumn("a", "x")}, "", alterations{table.RenameColumn("a", "x")}, "1:x 2:b", ""},
		"by ID, past a swap":       {alterations{table.DropColumn("#1")}, "", swapNames("a", "b"), "2:a", ""},
		"by name, past a swap":     {alterations{table.DropColumn("a")}, "", swapNames("a", "b"), "", ""},
		"a spec, past a swap":      {alterations{table.SetSortOrder("a")}, "", swapNames("a", "b"), "", ""},
		"past a rename":            {alterations{table.WidenColumn("a", schema.Long)}, "", alterations{table.RenameColumn("a", "x")}, "", ""},
		"rows, field ID taken":     {alterations{addC}, "1|2|3", alterations{table.AddColumn("d", schema.Int)}, "", ""},
		"rows, field ID dropped":   {alterations{table.AddColumn("b", schema.Int)}, "1|2", alterations{table.DropColumn("b")}, "", ""},
		"rows, spec ID taken":      {alterations{table.SetPartitioning("a")}, "1|2", alterations{table.SetPartitioning("b")}, "", ""},
		"rows, order ID taken":     {alterations{table.SetSortOrder("a")}, "1|2", alterations{table.SetSortOrder("b")}, "", ""},
		"rows, the same column":    {alterations{addC}, "1|2|3", alterations{addC}, "1:a 2:b 3:c", "1|2|3"},
		"rows, only its schema ID": {alterations{addC, table.SetPartitioning("c")}, "1|2|3", alterations{table.DropColumn("a")}, "2:b 3:c", "2|3"},
		"in flight, drop":          {nil, "1|2", alterations{table.DropColumn("a"), table.AddColumn("a", schema.Int)}, "2:b 3:a", "2|NULL"},
		"in flight, swap":          {nil, "1|2", append(swapNames("a", "b"), table.MoveColumnFirst("a")), "2:a 1:b", "2|1"},
		"in flight, new spec":      {nil, "1|2", alterations{table.SetPartitioning("b")}, "1:a 2:b", "1|2"},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLake(t)
			tb := l.create("a.t", "a int, b int")
			err := tb.Transact(t.Context(), func(tx *table.Tx) error {
				must(0, tx.Alter(t.Context(), c.ours...))(t)
				if c.row != "" {
					must(0, tx.Append(t.Context(), textRows(c.row)))(t)
				}
				l.open("a.t").alter(c.rivals...)
				return nil
			})
			if c.columns == "" {
				if !errors.Is(err, catalog.ErrConflict) || len(l.files(".parquet")) > 0 {
					t.Fatalf("got %v, want a conflict that leaves no file", err)
				}
				return
			}
			must(0, err)(t)
			if tb.expectColumns(c.columns); c.want != "" {
				tb.Expect(table.Where("b is null or b > 0"), c.want)
			}
		})
	}
}

func TestFilesWrittenBeforeTheirPartitionSourceWidenedAreFound(t *testing.T) {
	for narrow, wide := range map[string]string{"int": "long", "float": "double", "decimal(4,0)": "decimal(20,0)"} {
		l := newLake(t)
		tb := l.create("a.t", "v "+narrow, table.PartitionBy("v"))
		tb.Add("1")
		must(tb.CreateBranch(t.Context(), table.Ref{Name: "dev"}))(t)
		must(tb.Append(t.Context(), textRows("-3"), table.OnBranch("dev")))(t)
		must(0, tb.Transact(t.Context(), func(tx *table.Tx) error {
			defer l.open("a.t").alter(table.WidenColumn("v", must(schema.ParseType(wide))(t)), table.RenameColumn("v", "w"), table.SetPartitioning(""))
			return tx.Append(t.Context(), textRows("-2"))
		}))(t)
		if !must(tb.Publish(t.Context(), "dev"))(t).Replayed {
			t.Error("the branch was not replayed")
		}
		for _, reader := range []tbl{tb, l.reopen().open("a.t")} {
			reader.Expect(table.Where("w < 0"), "-2", "-3")
			reader.Expect(table.Where("w = -3"), "-3")
		}
	}
}

func TestRowsAreRefusedOnceAnotherEngineRequiresWhatTheyLack(t *testing.T) {
	l := newLake(t)
	tb := l.create("a.t", "a int")
	must(tb.CreateBranch(t.Context(), table.Ref{Name: "dev"}))(t)
	must(tb.Append(t.Context(), textRows("NULL"), table.OnBranch("dev")))(t)
	tb.Add("1")
	inFlight := tb.Transact(t.Context(), func(tx *table.Tx) error {
		required := must(schema.Parse("a int not null"))(t)
		required.ID = 1
		updates := []metadata.Update{metadata.AddSchema{Schema: required}, metadata.SetCurrentSchema{SchemaID: 1}}
		must(l.Commit(t.Context(), tb.entry(), catalog.Change{Updates: updates}))(t)
		return tx.Append(t.Context(), textRows("NULL"))
	})
	_, replayed := tb.Publish(t.Context(), "dev")
	for _, err := range []error{inFlight, replayed} {
		wantError(t, err, "conflict", `"a" became required`)
	}
	tb.Expect(everything, "1")
}

func TestAFormerNameWorksUntilAnotherColumnTakesIt(t *testing.T) {
	type line struct{ SKU string }
	type order struct {
		Qty   *int32
		Lines []line
	}
	tb := newLake(t).create("a.t", "qty int, lines list<struct<sku: string>>")
	rows := []order{{new(int32(1)), []line{{"x"}}}}
	encoder := must(schema.NewEncoder[order](tb.entry().Metadata.Schema()))(t)
	expect := func(want []order, opts ...table.ScanOption) {
		t.Helper()
		if diff := cmp.Diff(want, readAll[order](t, tb.Scan(opts...))); diff != "" {
			t.Error(diff)
		}
	}

	tb.alter(table.RenameColumn("qty", "n"), table.RenameColumn("lines", "items"))
	tb.alter(table.RenameColumn("n", "units"), table.RenameColumn("items.sku", "code"))
	must(tb.Append(t.Context(), table.Rows(rows)))(t)
	must(tb.Append(t.Context(), table.Arrow(oneBatch(t, must(encoder.Encode(rows))(t)))))(t)
	expect([]order{rows[0], rows[0]}, table.Where("units = 1"))
	expect([]order{{Qty: rows[0].Qty}}, table.Select("#1"), table.Limit(1))

	tb.alter(table.AddColumn("qty", schema.Int))
	expect([]order{{Lines: rows[0].Lines}}, table.Limit(1))
	expect([]order{{}}, table.Select("units"), table.Limit(1))
	must(tb.Append(t.Context(), table.Rows(rows)))(t)
	expect(rows, table.Where("units is null"))

	tb.alter(table.DropColumn("qty"))
	if _, err := tb.Append(t.Context(), table.Rows(rows)); !errors.Is(err, schema.ErrNoColumn) {
		t.Errorf("got %v, but the name must not go back to its first column", err)
	}
}

func TestAFormerNameIsItsLastHoldersWhenASchemaComesBack(t *testing.T) {
	tb := newLake(t).create("a.t", "a int, b int")
	tb.alter(swapNames("a", "b")...)
	tb.alter(swapNames("a", "b")...)
	tb.alter(table.RenameColumn("a", "x"))
	must(tb.Append(t.Context(), table.Rows([]struct{ A int32 }{{7}})))(t)
	tb.Expect(everything, "7|NULL")
}

func oneBatch(t *testing.T, b arrow.RecordBatch) array.RecordReader {
	return must(array.NewRecordReader(b.Schema(), []arrow.RecordBatch{b}))(t)
}

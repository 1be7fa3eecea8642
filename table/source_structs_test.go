package table_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakekit/lakekit/internal/orders"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

func structSources(rows []orders.Order) map[string]table.Source {
	return map[string]table.Source{"slice": table.Rows(rows), "iterator": table.Seq(slices.Values(rows))}
}

func TestRetainedBatchesOfStructsKeepTheirRowsAndOrder(t *testing.T) {
	s, rows := schema.MustOf[orders.Order](), orders.Rows(200_000, 1)
	decoder, err := schema.NewDecoder[orders.Order](s)
	if err != nil {
		t.Fatal(err)
	}
	for name, source := range structSources(rows) {
		// Every other batch is let go, so that its memory is reused.
		kept, first, n := map[int]arrow.RecordBatch{}, 0, 0
		for b, err := range source(t.Context(), s, nil) {
			if err != nil {
				t.Fatal(err)
			}
			if n++; n%2 == 1 {
				b.Retain()
				kept[first] = b
			}
			first += int(b.NumRows())
		}
		if first != len(rows) || len(kept) < 3 {
			t.Fatalf("%s: %d rows in %d batches", name, first, n)
		}
		for first, b := range kept {
			if got, err := decoder.Decode(nil, b); err != nil || !slices.Equal(got, rows[first:][:len(got)]) {
				t.Errorf("%s: the batch from row %d changed: %v", name, first, err)
			}
		}
	}
}

func TestTheFirstBadStructIsTheOneNamed(t *testing.T) {
	rows := orders.Rows(100_000, 1)
	rows[60_000].Note, rows[99_999].Note = "\xff", "\xff"
	for name, source := range structSources(rows) {
		var last error
		for _, err := range source(t.Context(), schema.MustOf[orders.Order](), nil) {
			last = err
		}
		if bad, ok := errors.AsType[*schema.ValueError](last); !ok || bad.Row != 60_000 {
			t.Errorf("%s: got %v", name, last)
		}
	}
}

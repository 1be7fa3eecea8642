package column_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/internal/randrows"
	"github.com/lakekit/lakekit/schema"
)

func TestTakeCopiesTheRowsAskedFor(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := randrows.Schema().Draw(t, "schema")
		b := randrows.Batch(s, 20).Draw(t, "batch")
		lines := randrows.Lines(s, b)
		var rows []int32
		var want []string
		for range 2 * len(lines) {
			row := rapid.IntRange(0, len(lines)-1).Draw(t, "row")
			rows, want = append(rows, int32(row)), append(want, lines[row])
		}
		if got := randrows.Lines(s, column.TakeBatch(b, rows)); !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestCellsGiveBackWhatWasBuilt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		kind := randrows.Primitive().Draw(t, "type")
		values := rapid.SliceOf(rapid.OneOf(randrows.Value(kind), rapid.Just[schema.Value](nil))).Draw(t, "values")
		builder := column.NewBuilder(schema.ArrowType(kind), 0)
		for _, v := range values {
			builder.Append(v)
		}
		cells := column.NewCells(builder.Finish())
		for i, want := range values {
			if got := cells.At(i); string(got) != string(want) || (got == nil) != (want == nil) {
				t.Fatalf("cell %d: got %#v, want %#v", i, got, want)
			}
		}
	})
}

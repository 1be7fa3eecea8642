package keys_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"pgregory.net/rapid"

	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/internal/keys"
	"github.com/lakekit/lakekit/internal/randrows"
)

// model is an index as a map from the text of a key.
type model map[string]int32

func (m model) check(t rapid.TB, x *keys.Index, columns []arrow.Array) {
	var wantIDs, wantFirsts []int32
	for row := range columns[0].Len() {
		var cells [][]byte
		for _, arr := range columns {
			cells = append(cells, column.NewCells(arr).At(row))
		}
		key := fmt.Sprintf("%#v", cells)
		if _, ok := m[key]; !ok {
			m[key], wantFirsts = int32(len(m)), append(wantFirsts, int32(row))
		}
		wantIDs = append(wantIDs, m[key])
	}
	ids := make([]int32, len(wantIDs))
	if firsts := x.Assign(ids, columns, nil); !slices.Equal(ids, wantIDs) || !slices.Equal(firsts, wantFirsts) || x.Len() != len(m) {
		t.Fatalf("IDs %v, firsts %v and length %d; want %v, %v and %d", ids, firsts, x.Len(), wantIDs, wantFirsts, len(m))
	}
}

func TestKeysGetIDsInOrderOfAppearance(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := randrows.Schema().Draw(t, "schema")
		chosen := rapid.SliceOfN(rapid.SampledFrom(randrows.Columns(s)), 1, 3).Draw(t, "columns")
		var x keys.Index
		m := model{}
		for range 4 {
			if rapid.IntRange(0, 3).Draw(t, "reset") == 3 {
				x.Reset()
				clear(m)
			}
			b := randrows.Batch(s, 30).Draw(t, "rows")
			var columns []arrow.Array
			for _, c := range chosen {
				columns = append(columns, column.Leaf(b, c.Path))
			}
			m.check(t, &x, columns)
		}
	})
}

func TestIDsSurviveGrowth(t *testing.T) {
	const rows = 100_000
	b := column.NewBuilder(arrow.BinaryTypes.String, rows)
	for i := range rows {
		if b.Append(fmt.Appendf(nil, "%*d", i%10, i%70_000)); i%1000 == 0 {
			b.Append(nil)
		}
	}
	model{}.check(t, new(keys.Index), []arrow.Array{b.Finish()})
}

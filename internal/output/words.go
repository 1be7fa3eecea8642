package output

import (
	"iter"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakekit/lakekit/schema"
)

// A Cell is a value as a [Table] spells it, before [Printable].
type Cell struct {
	Text         string
	Null, Number bool
}

// Cells yields the rows of a batch that is in s, for a caller who lays them out.
func Cells(s *schema.Schema, batch arrow.RecordBatch, zone *time.Location) iter.Seq[[]Cell] {
	return func(yield func([]Cell) bool) {
		columns := rowCells(s, batch, zone).children
		var text []byte
		for i := range int(batch.NumRows()) {
			row := make([]Cell, len(columns))
			for j, c := range columns {
				text = c.appendForPeople(text[:0], i)
				row[j] = Cell{string(text), c.array.IsNull(i), isNumber(c.kind)}
			}
			if !yield(row) {
				return
			}
		}
	}
}

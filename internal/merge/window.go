package merge

import (
	"bytes"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/internal/rowio"
	"github.com/lakekit/lakekit/schema"
)

// A window is the changes to some neighbouring keys: all that count, in order.
type window struct {
	in              *Input
	batch           arrow.RecordBatch
	given           []byte
	kinds           []kind
	numbers         []int64
	orders, sortKey *array.Binary
	versions        [2]*column.Cells // two, to compare one with another

	changes []change
	starts  []int32 // where each key's changes start, and then where the last end
	doubt   error   // why a doubtful delete is refused
	// carried is how many rows come from the window before, which has confirmed them.
	carried int32
}

// A change is a row of a window.
type change struct {
	row int32
	// dated is the row that has its version, or -1. For a delete that has none of its
	// own, that is the row before it, so a replay of both is as harmless as of one.
	dated int32
}

// windows yields the whole input, in the order of its keys.
func (in *Input) windows() iter.Seq2[*window, error] {
	return func(yield func(*window, error) bool) {
		var open arrow.RecordBatch // the last key so far, which may go on in the next batch
		for b, err := range in.sorter.Sorted() {
			var carried int64
			if err == nil && open != nil {
				carried = open.NumRows()
				b, err = rowio.Concatenate(open, b)
			}
			var w *window
			if err == nil {
				w, err = in.newWindow(b, carried)
			}
			if err != nil {
				yield(nil, err)
				return
			}
			if open = w.cutLastKey(); w.keys() > 0 && !yield(w, nil) {
				return
			}
		}
		if open != nil {
			yield(in.newWindow(open, open.NumRows()))
		}
	}
}

func (in *Input) newWindow(b arrow.RecordBatch, carried int64) (*window, error) {
	own, n := b.Columns()[in.tableColumns:], int32(b.NumRows())
	w := &window{
		in: in, batch: b, given: own[givenAt].Data().Buffers()[1].Bytes()[own[givenAt].Data().Offset()*len(in.everGiven):],
		kinds: column.Values[kind](own[kindAt]), numbers: column.Values[int64](own[numberAt]),
		orders: own[orderAt].(*array.Binary), sortKey: own[sortKeyAt].(*array.Binary),
		changes: make([]change, 0, n), starts: make([]int32, 1, n+1), carried: int32(carried),
	}
	if in.version >= 0 {
		versions := in.leaf(b, in.version)
		w.versions = [2]*column.Cells{column.NewCells(versions), column.NewCells(versions)}
	}
	for from, to := int32(0), int32(0); from < n; from = to {
		for to++; to < n && bytes.Equal(w.keyOfRow(from), w.keyOfRow(to)); to++ {
			if in.version < 0 && (w.kinds[to-1] == plainRow || w.kinds[to] == plainRow) {
				return nil, fmt.Errorf("%w: rows %d and %d both have %s", ErrDuplicateKey, w.numbers[to-1]+1, w.numbers[to]+1, w.describeKey(to))
			}
		}
		w.addKey(from, to)
	}
	return w, w.doubt
}

// addKey takes the rows of one key, but for those older than one before them.
func (w *window) addKey(from, to int32) {
	start, newest := len(w.changes), int32(-1)
	for row := from; row < to; row++ {
		if v := w.version(row); v != nil {
			if newest >= 0 && w.in.compareVersions(v, w.versions[1].At(int(newest))) < 0 {
				w.skipOlder(row)
				continue
			}
			newest = row
		}
		w.changes = append(w.changes, change{row, newest})
		w.confirmInInput(w.changes[start:])
	}
	if len(w.changes)-start > 2 {
		w.changes = w.changes[:start+len(w.withoutSuperseded(w.changes[start:]))]
	}
	w.starts = append(w.starts, int32(len(w.changes)))
}

// withoutSuperseded drops the changes to a key that later ones hide whatever the
// table holds, so that a key which changes a million times still takes little room.
func (w *window) withoutSuperseded(changes []change) []change {
	covered, deleted, dates := w.in.slots.newSet(), false, int32(-1)
	for i := len(changes) - 1; i > 0; i-- {
		c := &changes[i]
		needed := i == len(changes)-1 || c.row == dates
		if w.isDelete(*c) {
			needed, deleted = needed || !deleted, true
		} else {
			for at, bits := range w.givenBy(*c)[:len(covered)] {
				needed, covered[at] = needed || bits&^covered[at] != 0, covered[at]|bits
			}
		}
		if needed {
			dates = c.dated
		} else {
			c.row = -1
		}
	}
	return slices.DeleteFunc(changes, func(c change) bool { return c.row < 0 })
}

// cutLastKey takes the last key out, and returns its changes as a batch.
func (w *window) cutLastKey() arrow.RecordBatch {
	var rows []int32
	for _, c := range w.changesOf(w.keys() - 1) {
		rows = append(rows, c.row)
	}
	w.starts = w.starts[:w.keys()]
	return column.TakeBatch(w.batch, rows)
}

func (w *window) keys() int                  { return len(w.starts) - 1 }
func (w *window) changesOf(key int) []change { return w.changes[w.starts[key]:w.starts[key+1]] }
func (w *window) key(key int) []byte         { return w.keyOfRow(w.changes[w.starts[key]].row) }
func (w *window) isDelete(c change) bool     { return w.kinds[c.row] >= deleteRow }
func (w *window) givenBy(c change) slotSet   { return w.in.setOf(w.given, int(c.row)) }

func (w *window) keyOfRow(row int32) []byte {
	key := w.sortKey.Value(int(row))
	return key[:len(key)-w.orders.ValueLen(int(row))]
}

// version returns nil if the row, which may be -1, has none.
func (w *window) version(row int32) schema.Value {
	if row < 0 || w.versions[0] == nil {
		return nil
	}
	return w.versions[0].At(int(row))
}

func (r *rules) compareVersions(a, b schema.Value) int {
	return schema.Compare(schema.KindOf(r.slots[r.version].Type), a, b)
}

func (w *window) describeKey(row int32) string {
	parts := make([]string, len(w.in.key))
	for i, slot := range w.in.key {
		s := w.in.slots[slot]
		text := string(schema.AppendText(nil, s.Type, column.NewCells(w.in.leaf(w.batch, slot)).At(int(row)), w.in.Zone))
		format := "%s = %.100s"
		if schema.KindOf(s.Type) == schema.KindString {
			format = "%s = %.100q"
		}
		parts[i] = fmt.Sprintf(format, s.FullName, text)
	}
	return strings.Join(parts, ", ")
}

package merge

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakekit/lakekit/internal/column"
)

// DoubtfulDelete in [ChangeColumn] is a delete in which all but the source's key may
// be made up, even the key that it is matched by. It is followed by the field IDs of its
// other values, each after a space, and is refused unless the row that it finds has them too.
const DoubtfulDelete = "delete?"

// ErrDoubtfulDelete is matched by that refusal.
var ErrDoubtfulDelete = errors.New("a delete may hold the whole row, or only the source's key and made-up values")

// addWitnesses takes the field IDs of a [DoubtfulDelete].
func (in *Input) addWitnesses(ids string) error {
	for text := range strings.FieldsSeq(ids) {
		id, _ := strconv.Atoi(text) // 0 is no column's
		i := in.slots[:in.tableSlots].index(id)
		if i < 0 {
			return fmt.Errorf("%.20q is the ID of no column", text)
		}
		in.witnesses.add(i, in.slots[i].end)
	}
	return nil
}

// skipOlder is told of each row that is left out for its version.
func (w *window) skipOlder(row int32) {
	if w.kinds[row] == doubtfulDeleteRow && w.version(row) != nil {
		w.refuse(row, "is older than the row if its %q is real, and not if that is the column's default", w.in.slots[w.in.version].FullName)
	}
}

func (w *window) refuse(row int32, format string, args ...any) {
	if w.doubt == nil {
		w.doubt = fmt.Errorf("%w: that of %s %s", ErrDoubtfulDelete, w.describeKey(row), fmt.Sprintf(format, args...))
	}
}

// confirm holds a doubtful delete to the row that it would remove. valueOf returns
// where that row has its value for a slot, or nil if that is not known.
func (w *window) confirm(c change, valueOf func(slot int) (values arrow.Array, row int32)) {
	for i, s := range w.in.slots[:w.in.tableSlots] {
		if !w.in.witnesses.has(i) || !w.givenBy(c).has(i) || s.isStruct() || i == w.in.flag {
			continue
		}
		values, row := valueOf(i)
		if values == nil {
			continue
		}
		differs := []bool{false}
		column.MarkDifferences(differs, column.Take(w.in.leaf(w.batch, i), []int32{c.row}), column.Take(values, []int32{row}), []int32{0})
		if differs[0] {
			w.refuse(c.row, "has another %q than the row with that key, so it may be meant for another row", s.FullName)
			return
		}
	}
}

// confirmInInput takes the changes to one key, and holds the last to those before it.
func (w *window) confirmInInput(changes []change) {
	last, earlier := changes[len(changes)-1], changes[:len(changes)-1]
	if w.kinds[last.row] != doubtfulDeleteRow || len(earlier) == 0 || last.row < w.carried {
		return
	}
	w.confirm(last, func(slot int) (arrow.Array, int32) {
		for _, c := range slices.Backward(earlier) {
			if w.givenBy(c).has(slot) {
				return w.in.leaf(w.batch, slot), c.row
			} else if w.isDelete(c) {
				break
			}
		}
		return nil, 0
	})
}

// confirmInTable holds the first change to a key to the next stored row, or to none.
func (p *plan) confirmInTable(first change) {
	switch w := p.window; {
	case w.kinds[first.row] != doubtfulDeleteRow:
	case p.stored == nil:
		w.refuse(first.row, "finds no row, so its key may be a column's default")
	default:
		w.confirm(first, func(slot int) (arrow.Array, int32) {
			now := slices.Index(p.from, slot)
			if now < 0 || !p.slots[now].Type.Equals(p.in.slots[slot].Type) { // altered meanwhile
				return nil, 0
			}
			return column.Leaf(p.stored.batch, p.slots[now].Path), int32(p.stored.row)
		})
	}
}

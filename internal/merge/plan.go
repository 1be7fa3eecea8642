package merge

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/iceberg-go"

	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/schema"
)

// A plan says where each value of some rows is to come from.
type plan struct {
	*Join
	window *window
	stored *stored // nil if the rows are new

	lasts []int32 // for each row, the window's last change to it
	bases []int32 // and the stored row that it replaces
	// picks has, for each row that its last change does not give in full, the
	// source of each slot: a row of the window, fromStored or fromBlank.
	picks   []int32
	partial []int32 // those rows
	grown   bool    // the table has slots that it lacked when the input was read
}

const (
	fromStored = -1 - iota
	fromBlank
)

func (j *Join) newPlan(w *window, s *stored) *plan {
	return &plan{Join: j, window: w, stored: s, grown: slices.Contains(j.from, -1)}
}

// add applies a key's changes to the next stored row, or to none. Updated means
// that the plan has gained a row, which may yet equal the stored one.
func (p *plan) add(changes []change) Outcome {
	w, soft, hasBase := p.window, p.in.flag >= 0, p.stored != nil
	if hasBase {
		changes = p.notOlder(changes)
	}
	if len(changes) == 0 {
		return Unchanged
	}
	p.confirmInTable(changes[0])
	last := changes[len(changes)-1]
	switch {
	case !soft && w.isDelete(last):
		return Deleted
	case !soft:
		for i, c := range slices.Backward(changes) {
			if w.isDelete(c) {
				changes, hasBase = changes[i+1:], false
				break
			}
		}
	case !hasBase && last.dated < 0 && !slices.ContainsFunc(changes, func(c change) bool { return !w.isDelete(c) }):
		return Unchanged // there is neither a row to mark nor a version to remember
	}
	if w.isDelete(last) || p.grown || !w.givenBy(last).hasFirst(p.in.tableSlots) {
		p.partial = append(p.partial, int32(len(p.lasts)))
		for _, slot := range p.from {
			p.picks = append(p.picks, p.pick(slot, changes, hasBase))
		}
	}
	if p.lasts = append(p.lasts, last.row); p.stored != nil {
		p.bases = append(p.bases, int32(p.stored.row))
	}
	return Updated
}

// notOlder leaves out the changes that the next stored row has overtaken.
func (p *plan) notOlder(changes []change) []change {
	s := p.stored
	if s.versions == nil || changes[0].dated < 0 && p.in.flag < 0 { // a hard delete forgets the version
		return changes
	}
	version, least := s.versions.At(s.row), 0
	if version == nil {
		return changes
	}
	// A log's delete has the version of the row that it deleted, which must not return.
	if s.flags != nil && slices.Equal(s.flags.At(s.row), []byte{1}) {
		least = 1
	}
	isOlder := func(c change) bool {
		return c.dated >= 0 && p.in.compareVersions(p.window.version(c.dated), version) < least
	}
	if !slices.ContainsFunc(changes, isOlder) {
		return changes
	}
	for _, c := range changes {
		if least == 0 && isOlder(c) { // a row that is marked already needs no delete
			p.window.skipOlder(c.row)
		}
	}
	return slices.DeleteFunc(slices.Clone(changes), isOlder)
}

// pick returns the source of one of the input's slots, which may be -1. A soft delete
// sets only its mark and its version in a row that exists: the rest is often filler.
func (p *plan) pick(slot int, changes []change, hasBase bool) int32 {
	w, in, last := p.window, p.in, changes[len(changes)-1]
	if slot >= 0 {
		if slot == in.flag {
			return last.row
		}
		if slot == in.version && last.dated >= 0 || w.isDelete(last) && last.dated == last.row && in.slots.encloses(slot, in.version) {
			return last.dated
		}
		for _, c := range slices.Backward(changes) {
			if !w.isDelete(c) && w.givenBy(c).has(slot) {
				return c.row
			}
		}
	}
	switch {
	case hasBase:
		return fromStored
	case slot >= 0 && w.isDelete(last) && w.givenBy(last).has(slot):
		return last.row
	}
	return fromBlank
}

// build returns the rows with the columns of s: the table's, and then its lineage.
func (p *plan) build(s *arrow.Schema) (arrow.RecordBatch, error) {
	columns, err := p.members(0, len(p.slots), nil)
	if err != nil {
		return nil, err
	}
	for c := len(columns); c < s.NumFields(); c++ {
		if p.stored != nil {
			columns = append(columns, column.Take(p.stored.batch.Column(c), p.bases))
		} else {
			columns = append(columns, column.Repeat(s.Field(c).Type, nil, len(p.lasts)))
		}
	}
	return array.NewRecordBatch(s, columns, int64(len(p.lasts))), nil
}

var errRequired = errors.New("it has no value, but the column is required")

// members builds the columns among some slots. Those of a struct are null where the
// bitmap of its parent says so.
func (p *plan) members(from, to int, parent []byte) (columns []arrow.Array, err error) {
	for i := from; i < to; i = p.slots[i].end {
		arr, err := p.column(i, parent)
		if err != nil {
			return nil, err
		}
		for row := 0; p.slots[i].Required && arr.NullN() > 0 && row < arr.Len(); row++ {
			if last := p.lasts[row]; arr.IsNull(row) && (parent == nil || bitutil.BitIsSet(parent, row)) {
				cause := fmt.Errorf("%w (%s)", errRequired, p.window.describeKey(last))
				return nil, &schema.ValueError{Column: p.slots[i].FullName, Row: p.window.numbers[last], Err: cause}
			}
		}
		columns = append(columns, arr)
	}
	return columns, nil
}

func (p *plan) column(i int, parent []byte) (arrow.Array, error) {
	sources, order, err := p.sources(i)
	switch slot := p.slots[i]; {
	case err != nil:
		return nil, err
	case slot.isStruct():
		valid, nulls := make([]byte, (len(order)+7)/8), 0
		for row, k := range order {
			s := &sources[k]
			if s.arr.IsValid(int(s.rows[0])) && (parent == nil || bitutil.BitIsSet(parent, row)) {
				bitutil.SetBit(valid, row)
			} else {
				nulls++
			}
			s.rows = s.rows[1:]
		}
		fields, err := p.members(i+1, slot.end, valid)
		return column.New(schema.ArrowType(slot.Type), len(order), nulls, [][]byte{valid}, fields...), err
	}
	return interleave(sources[:], order)
}

// A source is some rows of an array.
type source struct {
	arr  arrow.Array
	rows []int32
}

// sources returns what a slot takes from the window, the stored rows and the blank,
// and from which of the three each row takes its turn.
func (p *plan) sources(slot int) (sources [3]source, order []uint8, err error) {
	const input, stored, blank = 0, 1, 2
	order = make([]uint8, len(p.lasts))
	if len(p.partial) == 0 {
		sources[input].rows = p.lasts
	}
	for row, next := 0, 0; len(p.partial) > 0 && row < len(order); row++ {
		pick := p.lasts[row]
		if next < len(p.partial) && int(p.partial[next]) == row {
			pick, next = p.picks[next*len(p.slots)+slot], next+1
		}
		switch pick {
		case fromStored:
			order[row], pick = stored, p.bases[row]
		case fromBlank:
			order[row], pick = blank, 0
		}
		sources[order[row]].rows = append(sources[order[row]].rows, pick)
	}
	s := p.slots[slot]
	if sources[blank].arr = p.blanks[slot]; p.stored != nil {
		sources[stored].arr = column.Leaf(p.stored.batch, s.Path)
	}
	if len(sources[input].rows) > 0 {
		sources[input].arr = p.in.leaf(p.window.batch, p.from[slot])
		if !s.isStruct() && !s.Type.Equals(p.in.slots[p.from[slot]].Type) {
			sources[input].arr, err = conform(sources[input].arr, s.Field)
		}
	}
	return sources, order, err
}

// interleave returns an array whose every row is the next of the source that order names.
func interleave(sources []source, order []uint8) (arrow.Array, error) {
	var parts []arrow.Array
	next, total := make([]int32, len(sources)), int32(0)
	for k, s := range sources {
		if next[k] = total; len(s.rows) > 0 {
			parts, total = append(parts, column.Take(s.arr, s.rows)), total+int32(len(s.rows))
		}
	}
	if len(parts) == 1 {
		return parts[0], nil
	}
	all, err := array.Concatenate(parts, memory.DefaultAllocator)
	if err != nil {
		return nil, err
	}
	rows := make([]int32, len(order))
	for row, k := range order {
		rows[row] = next[k]
		next[k]++
	}
	return column.Take(all, rows), nil
}

// conform returns arr in the type of f, or for nil the one value that f has in a row
// that lacks it.
func conform(arr arrow.Array, f schema.Field) (arrow.Array, error) {
	b := array.NewRecordBatch(arrow.NewSchema(nil, nil), nil, 1)
	if arr != nil {
		b = array.NewRecordBatch(arrow.NewSchema([]arrow.Field{{Name: f.Name, Type: arr.DataType()}}, nil), []arrow.Array{arr}, int64(arr.Len()))
	}
	f.Required = false
	b, err := schema.Conform(b, iceberg.NewSchema(0, f), time.UTC)
	if err != nil {
		return nil, err
	}
	return b.Column(0), nil
}

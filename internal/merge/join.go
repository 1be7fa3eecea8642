package merge

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lakekit/lakekit/filter"
	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/internal/rowio"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
)

// A Join applies an input to one version of its table, whose schema may have moved on.
type Join struct {
	// Where passes every stored row that has one of the input's keys.
	Where *filter.Bound

	in    *Input
	meta  *metadata.Table
	slots slots
	from  []int // the input's slot for each, or -1
	// blanks has, for each slot, the value of a new row that nothing gave one.
	blanks     []arrow.Array
	keyColumns *schema.Schema
	keyPaths   [][]int
}

// NewJoin fails with [metadata.ErrConflict] if the input no longer fits the table.
func NewJoin(in *Input, meta *metadata.Table) (_ *Join, err error) {
	s := meta.Schema()
	j := &Join{Where: in.where(), in: in, meta: meta, slots: slotsOf(s)}
	for i, then := range in.slots[:in.tableSlots] {
		now := j.slots.index(then.ID)
		fits := now >= 0 && (then.isStruct() || then.Type.Equals(j.slots[now].Type) || !slices.Contains(in.key, i) && schema.Widens(then.Type, j.slots[now].Type))
		if !fits && (in.everGiven.has(i) || i == in.version || i == in.flag) {
			return nil, fmt.Errorf("%w: column %q was dropped or changed its type meanwhile", metadata.ErrConflict, then.FullName)
		}
	}
	for _, slot := range j.slots {
		blank, err := conform(nil, slot.Field)
		if err != nil {
			return nil, err
		}
		j.from, j.blanks = append(j.from, in.slots[:in.tableSlots].index(slot.ID)), append(j.blanks, blank)
	}
	var names []string
	for _, id := range in.KeyIDs() {
		names = append(names, fmt.Sprint("#", id))
	}
	if j.keyColumns, err = schema.Select(s, names...); err != nil {
		return nil, err
	}
	for _, id := range in.KeyIDs() {
		c, _ := schema.FindID(j.keyColumns, id)
		j.keyPaths = append(j.keyPaths, c.Path)
	}
	return j, nil
}

// pathOf returns where one of the input's slots is in the table.
func (j *Join) pathOf(slot int) []int { return j.slots[slices.Index(j.from, slot)].Path }

// Outcome is what becomes of the stored rows, told one at a time.
type Outcome uint8

// The outcomes.
const (
	Unchanged Outcome = iota
	Updated
	Deleted
)

// A Report is told the outcome for each stored row that has one of the input's keys.
type Report func(task int, position int64, outcome Outcome)

var errStopped = errors.New("the consumer stopped")

// Rows yields the rows to write, new and updated, in [rowio.RewriteSchema]. Where the
// table has a key twice, each row changes as if it were the only one.
func (j *Join) Rows(ctx context.Context, t Table, report Report) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		err := j.run(ctx, t, report, func(b arrow.RecordBatch) error {
			if b.NumRows() > 0 && !yield(b, nil) {
				return errStopped
			}
			return nil
		})
		if err != nil && !errors.Is(err, errStopped) {
			yield(nil, err)
		}
	}
}

func (j *Join) run(ctx context.Context, t Table, report Report, write func(arrow.RecordBatch) error) error {
	keyer, err := j.in.keyer(j.meta.Schema())
	if err != nil {
		return err
	}
	candidates := make(rowSet, len(t.Tasks))
	if err := j.sift(t, func(task int, position int64) bool { candidates.add(task, position); return true }); err != nil {
		return err
	}
	sorter := rowio.NewSorter(ctx, keyer.Keys, j.in.Budget/4)
	defer sorter.Close()
	for found, err := range j.fetch(t, candidates) {
		if err == nil {
			err = sorter.Add(withPlaces(found))
		}
		if err != nil {
			return err
		}
	}
	next, stop := iter.Pull2(sorter.Sorted())
	defer stop()
	r := joinRun{Join: j, written: schema.ToArrow(rowio.RewriteSchema(j.meta)), nextStored: next, report: report, write: write}
	for w, err := range j.in.windows() {
		if err == nil {
			err = errors.Join(ctx.Err(), r.apply(w))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// withPlaces returns rows with their task and position as further columns.
func withPlaces(found rowio.Located) arrow.RecordBatch {
	b, long := found.Batch, arrow.PrimitiveTypes.Int64
	fields, columns := b.Schema().Fields(), slices.Clone(b.Columns())
	for _, values := range [][]int64{slices.Repeat([]int64{int64(found.Task)}, len(found.Positions)), found.Positions} {
		fields = append(fields, arrow.Field{Name: "place", Type: long})
		columns = append(columns, column.New(long, len(values), 0, [][]byte{nil, arrow.GetBytes(values)}))
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, b.NumRows())
}

// stored is a sorted batch of candidates.
type stored struct {
	batch            arrow.RecordBatch
	tasks, positions []int64
	keys             *array.Binary
	versions, flags  *column.Cells // nil if the rules have none
	row              int           // the first that is still to be joined
}

// A joinRun is one walk along the input and the candidates.
type joinRun struct {
	*Join
	written    *arrow.Schema
	nextStored func() (arrow.RecordBatch, error, bool)
	stored     *stored
	report     Report
	write      func(arrow.RecordBatch) error
}

// advance leaves stored with a row to join, or nil at the end.
func (r *joinRun) advance() error {
	if r.stored != nil && r.stored.row < r.stored.keys.Len() {
		return nil
	}
	b, err, more := r.nextStored()
	if r.stored = nil; !more || err != nil {
		return err
	}
	cells := func(inputSlot int) *column.Cells {
		if inputSlot < 0 {
			return nil
		}
		return column.NewCells(column.Leaf(b, r.pathOf(inputSlot)))
	}
	own := b.Columns()[r.written.NumFields():]
	r.stored = &stored{
		batch: b, tasks: column.Values[int64](own[0]), positions: column.Values[int64](own[1]), keys: own[2].(*array.Binary),
		versions: cells(r.in.version), flags: cells(r.in.flag),
	}
	return nil
}

// apply updates the stored rows up to a window's last key, and inserts its other keys.
func (r *joinRun) apply(w *window) error {
	matched := make([]bool, w.keys())
	for key := 0; key < w.keys(); {
		if err := r.advance(); err != nil {
			return err
		}
		s := r.stored
		if s == nil {
			break
		}
		updates := r.newPlan(w, s)
		for key < w.keys() && s.row < s.keys.Len() {
			switch order := bytes.Compare(w.key(key), s.keys.Value(s.row)); {
			case order < 0:
				key++
				continue
			case order == 0:
				matched[key] = true
				if outcome := updates.add(w.changesOf(key)); outcome != Updated {
					r.report(int(s.tasks[s.row]), s.positions[s.row], outcome)
				}
			}
			s.row++
		}
		if err := r.finish(updates); err != nil {
			return err
		}
	}
	inserts := r.newPlan(w, nil)
	for key, has := range matched {
		if !has {
			inserts.add(w.changesOf(key))
		}
	}
	if w.doubt != nil {
		return w.doubt
	}
	return r.finish(inserts)
}

// finish writes a plan's rows, but for those that come out as they were.
func (r *joinRun) finish(p *plan) error {
	if len(p.lasts) == 0 {
		return nil
	}
	b, err := p.build(r.written)
	if err != nil {
		return err
	}
	if s := p.stored; s != nil {
		differs := make([]bool, len(p.bases))
		for c := range r.meta.Schema().NumFields() {
			column.MarkDifferences(differs, b.Column(c), s.batch.Column(c), p.bases)
		}
		var changed []int32
		for row, base := range p.bases {
			outcome := Unchanged
			if differs[row] {
				outcome, changed = Updated, append(changed, int32(row))
			}
			r.report(int(s.tasks[base]), s.positions[base], outcome)
		}
		if len(changed) < len(differs) {
			b = column.TakeBatch(b, changed)
		}
	}
	return r.write(rowio.MarkUpdated(r.meta, b))
}

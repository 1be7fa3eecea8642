package aggregate

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/axiomhq/hyperloglog"

	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/internal/keys"
	"github.com/lakekit/lakekit/schema"
)

// A Tally counts each value of one primitive column, in a single reading. It is
// exact until [Tally.Shrink] is called. From then on it keeps only the values that
// may be common, as lossy counting does, and a HyperLogLog sketch of all the rest.
type Tally struct {
	kind     schema.Kind
	dataType arrow.DataType

	index  keys.Index
	values keyStore
	counts []int64 // by ID, since the value last entered the index
	missed []int64 // by ID, the most times that it can have come before that

	// No value outside the index has come more than cutoff times.
	cutoff  int64
	sketch  *hyperloglog.Sketch // nil while the tally is exact
	dropped Summary             // of the values that have left the index
	room    int64               // the bytes that it may use once it is not exact

	ids, firsts []int32 // scratch
}

// A Summary is what a [Tally] has found.
type Summary struct {
	Nulls, NaNs int64
	Min, Max    schema.Value // of the other values
	Distinct    int64        // NaN is one value, and null is none
	Common      []Frequency  // of values that repeat, the most common first
	// Estimated says that Distinct is an estimate, and that Common has lower bounds.
	Estimated bool
}

// A Frequency is a value and how often it came.
type Frequency struct {
	Value schema.Value
	Count int64
}

const (
	tallyStep = 4096 // rows
	// Once it is not exact, a tally stays small enough for the processor's cache.
	leastValues, keptValues, mostValues = 1 << 6, 1 << 12, 1 << 15
	leastBytes                          = 8 << 10
)

// NewTally returns an empty tally of a primitive type.
func NewTally(t schema.Type) *Tally {
	return &Tally{kind: schema.KindOf(t), dataType: schema.ArrowType(t), values: keyStore{width: 1}}
}

// Add counts the cells of arr.
func (t *Tally) Add(arr arrow.Array) {
	for from := 0; from < arr.Len(); from += tallyStep {
		step := array.NewSlice(arr, int64(from), int64(min(from+tallyStep, arr.Len())))
		ids := t.number(step)
		counts := t.counts
		for _, id := range ids {
			counts[id]++
		}
		if step.Release(); t.sketch != nil && t.isFull() {
			t.keepCommon()
		}
	}
}

// isFull reports whether the values held come near the tally's room. Its slices and
// tables may be twice as large as their contents.
func (t *Tally) isFull() bool {
	const perValue = 64
	n := len(t.counts)
	return n > mostValues || n > leastValues && 2*int64(n*perValue+2*len(t.values.cells)) > t.room
}

// AddRepeated counts one value, or null, n times.
func (t *Tally) AddRepeated(v schema.Value, n int64) {
	if n > 0 {
		id := t.number(column.Repeat(t.dataType, v, 1))[0]
		t.counts[id] += n
	}
}

// number returns the ID of each cell, and enters the values that are new.
func (t *Tally) number(arr arrow.Array) []int32 {
	columns := []arrow.Array{normalized(arr)}
	t.ids = resized(t.ids, arr.Len())
	t.firsts = t.index.Assign(t.ids, columns, t.firsts[:0])
	t.values.add(cellsOf(columns), t.firsts)
	for range t.firsts {
		t.counts, t.missed = append(t.counts, 0), append(t.missed, t.cutoff)
	}
	return t.ids
}

func (t *Tally) value(id int) schema.Value { return t.values.at(onlyGroup+int32(id), 0) }

// Size returns the bytes that grow with the number of values.
func (t *Tally) Size() int64 {
	return t.index.Size() + int64(cap(t.values.cells)+8*cap(t.values.ends)+16*cap(t.counts))
}

// Shrink drops at least half of the values, unless they are a handful, and frees their
// memory. From then on the tally aims to stay within room bytes.
func (t *Tally) Shrink(room int64) {
	if t.room = room; t.sketch == nil {
		t.sketch = hyperloglog.New16NoSparse()
	}
	kept, counts, missed := t.dropRare()
	t.index, t.values, t.counts, t.missed = keys.Index{}, keyStore{width: 1}, nil, nil
	t.enter(kept, counts, missed)
}

// keepCommon is Shrink for a tally that will soon need its memory again.
func (t *Tally) keepCommon() {
	kept, counts, missed := t.dropRare()
	t.index.Reset()
	t.values.cells, t.values.ends, t.counts, t.missed = t.values.cells[:0], t.values.ends[:1], t.counts[:0], t.missed[:0]
	t.enter(kept, counts, missed)
}

func (t *Tally) enter(values arrow.Array, counts, missed []int64) {
	t.number(values)
	copy(t.counts, counts)
	copy(t.missed, missed)
}

// dropRare raises the cutoff, accounts for the values at or below it, and returns the others.
func (t *Tally) dropRare() (values arrow.Array, counts, missed []int64) {
	var repeated []int64 // the upper bounds of all but the rarest
	for id, count := range t.counts {
		if most := count + t.missed[id]; most > t.cutoff+1 {
			repeated = append(repeated, most)
		}
	}
	t.cutoff++
	keep := min(len(t.counts)/2, keptValues)
	if len(t.counts) <= leastValues && len(t.values.cells) <= leastBytes {
		keep = len(t.counts) // dropping a common one would free next to nothing
	}
	if len(repeated) > keep {
		slices.Sort(repeated)
		t.cutoff = repeated[len(repeated)-1-keep]
	}
	kept := column.NewBuilder(t.dataType, 0)
	for id, count := range t.counts {
		if v := t.value(id); count+t.missed[id] > t.cutoff {
			kept.Append(v)
			counts, missed = append(counts, count), append(missed, t.missed[id])
		} else {
			t.account(&t.dropped, v, count)
		}
	}
	return kept.Finish(), counts, missed
}

// account adds a value to all of s but its common values, and to the sketch.
func (t *Tally) account(s *Summary, v schema.Value, count int64) {
	if v == nil {
		s.Nulls += count
		return
	}
	if s.Distinct++; t.sketch != nil {
		t.sketch.Insert(v)
	}
	if v.IsNaN(t.kind) {
		s.NaNs += count
		return
	}
	if s.Min == nil || schema.Compare(t.kind, v, s.Min) < 0 {
		s.Min = bytes.Clone(v)
	}
	if s.Max == nil || schema.Compare(t.kind, v, s.Max) > 0 {
		s.Max = bytes.Clone(v)
	}
}

// Summary returns the figures so far, with up to common values that repeat. A value
// is listed only if it is certainly more common than every value that was dropped.
func (t *Tally) Summary(common int) Summary {
	s := t.dropped
	byRank := func(a, b Frequency) int {
		if a.Count != b.Count {
			return cmp.Compare(b.Count, a.Count)
		}
		return schema.Compare(t.kind, a.Value, b.Value)
	}
	for id, count := range t.counts {
		f := Frequency{t.value(id), count}
		if t.account(&s, f.Value, count); f.Value == nil || count <= max(t.cutoff, 1) {
			continue
		}
		if rank, _ := slices.BinarySearchFunc(s.Common, f, byRank); rank < common {
			f.Value = bytes.Clone(f.Value)
			s.Common = slices.Insert(s.Common[:min(len(s.Common), common-1)], rank, f)
		}
	}
	if s.Estimated = t.sketch != nil; s.Estimated {
		// So far Distinct has counted a value once for each time that it entered the index.
		s.Distinct = min(s.Distinct, int64(t.sketch.Estimate()))
	}
	return s
}

package keys

import (
	"github.com/apache/arrow-go/v18/arrow"
)

// stepRows is how many rows go through the columns together, so that they stay
// in the processor's cache.
const stepRows = 1024

// An Index gives each distinct row of its key columns an ID. Null is a value
// like any other, and floats are equal if their bits are. The zero value is
// empty. It is for one goroutine, and for fewer than 2³¹ keys.
type Index struct {
	columns []columnIDs
	pairs   []Ints // the ID so far, and that of each column after the first
	scratch scratch
}

// scratch is room to work on one step of rows.
type scratch struct {
	own   [stepRows]int32
	words [stepRows]int64
}

// Len returns how many keys the index has.
func (x *Index) Len() int {
	switch {
	case len(x.pairs) > 0:
		return int(x.pairs[len(x.pairs)-1].count)
	case len(x.columns) > 0:
		return int(x.columns[0].count)
	}
	return 0
}

// Assign writes the ID of each row to ids, and appends to firsts the rows that
// brought a new key, in the order of their IDs. There is at least one column, and
// each is primitive, canonical, as long as ids and of the same type in every call.
func (x *Index) Assign(ids []int32, columns []arrow.Array, firsts []int32) []int32 {
	if x.columns == nil {
		x.columns, x.pairs = make([]columnIDs, len(columns)), make([]Ints, len(columns)-1)
	}
	for from := 0; from < len(ids); from += stepRows {
		step, next := ids[from:min(from+stepRows, len(ids))], int32(x.Len())
		x.number(step, columns, from, &x.scratch)
		for row, end := 0, int32(x.Len()); next < end; row++ {
			if step[row] == next {
				firsts, next = append(firsts, int32(from+row)), next+1
			}
		}
	}
	return firsts
}

// number writes the IDs of a step of rows, which starts at from.
func (x *Index) number(step []int32, columns []arrow.Array, from int, room *scratch) {
	own, words := room.own[:len(step)], room.words[:len(step)]
	x.columns[0].assign(step, columns[0], from, words)
	for i, arr := range columns[1:] {
		x.columns[i+1].assign(own, arr, from, words)
		for row, id := range step {
			words[row] = int64(id)<<32 | int64(own[row])
		}
		x.pairs[i].Assign(step, words)
	}
}

// Size returns the bytes that grow with the number of keys.
func (x *Index) Size() (size int64) {
	for _, c := range x.columns {
		size += int64(slotBytes*len(c.slots) + 8*len(c.sieve) + cap(c.text) + 8*cap(c.ends))
	}
	for _, p := range x.pairs {
		size += int64(slotBytes*len(p.slots) + 8*len(p.sieve))
	}
	return size
}

// Reset forgets every key, and keeps the memory for more of the same types.
func (x *Index) Reset() {
	for i := range x.columns {
		x.columns[i].reset()
	}
	for i := range x.pairs {
		x.pairs[i].reset()
	}
}

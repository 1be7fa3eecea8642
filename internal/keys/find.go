package keys

import (
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"
)

// Absent is the ID of a key that a sealed index lacks.
const Absent = -1

// Seal ends the adding of keys until Reset, so that the index can be searched.
func (x *Index) Seal() {
	for i := range x.columns {
		c := &x.columns[i]
		if c.seal(); !c.hasNull {
			c.null = Absent
		}
	}
	for i := range x.pairs {
		x.pairs[i].seal()
	}
}

// Find writes the ID of each row to ids, or [Absent]. The columns are as for Assign.
// The index must be sealed, and then any number of goroutines may search it.
func (x *Index) Find(ids []int32, columns []arrow.Array) {
	if x.columns == nil {
		for i := range ids {
			ids[i] = Absent
		}
		return
	}
	room := new(scratch)
	for from := 0; from < len(ids); from += stepRows {
		x.number(ids[from:min(from+stepRows, len(ids))], columns, from, room)
	}
}

func (n *Ints) sealed() bool { return n.sieve != nil }

func (n *Ints) seal() {
	slots := n.table()
	n.sieve = make([]uint64, len(slots)/4) // at least 32 bits for each key
	for _, s := range slots {
		if s.taken {
			word, bit := sieveBit(s.key, len(n.sieve))
			n.sieve[word] |= bit
		}
	}
}

func sieveBit(key int64, words int) (word, bit uint64) {
	word, rest := bits.Mul64(uint64(key)*goldenRatio, uint64(words))
	return word, 1 << (rest >> 58)
}

func (n *Ints) lookUp(ids []int32, keys []int64) {
	sieve, ids := n.sieve, ids[:len(keys)]
	for i, key := range keys {
		ids[i] = Absent
		if word, bit := sieveBit(key, len(sieve)); sieve[word]&bit != 0 {
			if s := find(n.slots, key); s.taken {
				ids[i] = s.id
			}
		}
	}
}

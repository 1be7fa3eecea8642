package keys

import "math/bits"

// Ints gives each distinct int64 the next ID from 0. It is a hash table with
// linear probing, several times quicker than a map in this one use. The zero
// value is empty.
type Ints struct {
	slots []slot // a power of two of them
	count int32
	// sieve, once the table is sealed, has a bit set for the hash of each key. It
	// turns most other keys away without a probe or a mispredicted branch.
	sieve []uint64
}

type slot struct {
	key   int64
	id    int32
	taken bool
}

const (
	slotBytes   = 16
	goldenRatio = 0x9e3779b97f4a7c15
	// Up to sparseSlots, a table trades room for fewer probes.
	sparseSlots = 1 << 16
)

// Len returns how many IDs have been given.
func (n *Ints) Len() int32 { return n.count }

// Skip returns the next ID, which no key will get.
func (n *Ints) Skip() int32 {
	n.count++
	return n.count - 1
}

// Assign writes the ID of each key to ids.
func (n *Ints) Assign(ids []int32, keys []int64) {
	if n.sealed() {
		n.lookUp(ids, keys)
		return
	}
	slots, ids := n.table(), ids[:len(keys)]
	for i, key := range keys {
		if s := find(slots, key); s.taken {
			ids[i] = s.id
		} else {
			ids[i] = n.insert(s, key)
			slots = n.slots
		}
	}
}

func (n *Ints) table() []slot {
	if n.slots == nil {
		n.slots = make([]slot, 256)
	}
	return n.slots
}

// find returns the slot that holds key, or the free one where it belongs.
func find(slots []slot, key int64) *slot {
	at, _ := bits.Mul64(uint64(key)*goldenRatio, uint64(len(slots)))
	for ; ; at = (at + 1) & uint64(len(slots)-1) {
		if s := &slots[at]; s.key == key || !s.taken {
			return s
		}
	}
}

// insert puts key in the free slot s, and may replace the table.
func (n *Ints) insert(s *slot, key int64) int32 {
	if n.sealed() {
		return Absent
	}
	id := n.Skip()
	*s = slot{key, id, true}
	factor := 2
	if len(n.slots) < sparseSlots {
		factor = 4
	}
	if int(n.count) > len(n.slots)/factor {
		larger := make([]slot, factor*len(n.slots))
		for _, s := range n.slots {
			if s.taken {
				*find(larger, s.key) = s
			}
		}
		n.slots = larger
	}
	return id
}

func (n *Ints) reset() {
	clear(n.slots)
	n.count, n.sieve = 0, nil
}

package partition

import "math/bits"

// numbering gives each distinct key the next number from 0. It is a hash table
// with linear probing, several times quicker than a map in this one use.
type numbering struct {
	slots []slot // a power of two of them, at most a quarter taken
	count int32
}

type slot struct {
	key    int64
	number int32
	taken  bool
}

// number writes the number of each key to numbers.
func (n *numbering) number(numbers []int32, keys []int64) {
	if n.slots == nil {
		n.slots = make([]slot, 256)
	}
	slots, numbers := n.slots, numbers[:len(keys)]
	for i, key := range keys {
		s := find(slots, key)
		if !s.taken {
			*s = slot{key, n.count, true}
			if n.count++; int(n.count) > len(slots)/4 {
				slots = grown(slots)
			}
		}
		numbers[i] = s.number
	}
	n.slots = slots
}

// find returns the slot that holds key, or the free one where it belongs.
func find(slots []slot, key int64) *slot {
	const goldenRatio = 0x9e3779b97f4a7c15
	at, _ := bits.Mul64(uint64(key)*goldenRatio, uint64(len(slots)))
	for ; ; at = (at + 1) & uint64(len(slots)-1) {
		if s := &slots[at]; s.key == key || !s.taken {
			return s
		}
	}
}

func grown(slots []slot) []slot {
	larger := make([]slot, 4*len(slots))
	for _, s := range slots {
		if s.taken {
			*find(larger, s.key) = s
		}
	}
	return larger
}

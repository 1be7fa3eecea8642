package maintenance

import (
	"cmp"
	"hash/maphash"
	"slices"
)

// printOf stands for a path as it is spelled. Two paths share a print once in 2^64, so
// whoever relies on one must say why that does no harm.
func printOf(path string) uint64 { return maphash.String(fingerprintSeed, path) }

// A printMap holds values by prints of millions of files, in under half the memory of a
// Go map. A print may be in it more than once. Its zero value is empty.
type printMap[V any] struct {
	buckets [][]printEntry[V] // by a print's first bits, and each in order
}

type printEntry[V any] struct {
	value V // first, so that an empty one takes no room
	print uint64
}

// A printSet is a printMap of nothing but prints.
type printSet = printMap[struct{}]

const printBucketBits = 12

func (m *printMap[V]) find(id uint64) (bucket *[]printEntry[V], at int, found bool) {
	if m.buckets == nil {
		m.buckets = make([][]printEntry[V], 1<<printBucketBits)
	}
	bucket = &m.buckets[id>>(64-printBucketBits)]
	at, found = slices.BinarySearchFunc(*bucket, id, func(e printEntry[V], id uint64) int { return cmp.Compare(e.print, id) })
	return bucket, at, found
}

// get returns the value that was put last.
func (m *printMap[V]) get(id uint64) (value V, found bool) {
	bucket, at, found := m.find(id)
	if found {
		value = (*bucket)[at].value
	}
	return value, found
}

func (m *printMap[V]) has(id uint64) bool {
	_, _, found := m.find(id)
	return found
}

// put adds a value beside any others, and reports whether there were some.
func (m *printMap[V]) put(id uint64, value V) (again bool) {
	bucket, at, again := m.find(id)
	if n := len(*bucket); n == cap(*bucket) { // append would leave up to half unused
		*bucket = append(make([]printEntry[V], 0, n+n/8+4), *bucket...)
	}
	*bucket = slices.Insert(*bucket, at, printEntry[V]{value, id})
	return again
}

// add puts a print that is not there yet, and reports whether it did.
func (m *printMap[V]) add(id uint64) bool {
	var none V
	return !m.has(id) && !m.put(id, none)
}

// remove takes out the value that was put last, if there is one.
func (m *printMap[V]) remove(id uint64) {
	if bucket, at, found := m.find(id); found {
		*bucket = slices.Delete(*bucket, at, at+1)
	}
}

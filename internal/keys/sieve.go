package keys

import (
	"hash/maphash"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakekit/lakekit/internal/column"
)

// A Sieve is a bloom filter of keys, for when there may be too many for an [Index].
// While it has room, it passes about one other key in a million.
type Sieve struct {
	seed      maphash.Seed
	mostWords int
	// hashes wait until their number is known, or calls for the most words anyway.
	hashes []uint64
	words  []uint64
}

const wordsPerKey = 4

// NewSieve returns an empty sieve that stays within about limit bytes.
func NewSieve(limit int64) *Sieve {
	return &Sieve{seed: maphash.MakeSeed(), mostWords: int(min(max(limit/8, 1), 1<<27))}
}

// Add adds the key of each row. The columns are as for [Index.Assign].
func (s *Sieve) Add(columns []arrow.Array) {
	s.hash(columns, func(_ int, hashes []uint64) {
		if s.hashes = append(s.hashes, hashes...); s.words != nil || len(s.hashes)*wordsPerKey >= s.mostWords {
			s.Seal()
		}
	})
}

// Seal must be called after the last Add. Any number of goroutines may then sift.
func (s *Sieve) Seal() {
	if s.words == nil {
		s.words = make([]uint64, min(len(s.hashes)*wordsPerKey+1, s.mostWords))
	}
	for _, hash := range s.hashes {
		*s.wordOf(hash) |= bitsOf(hash)
	}
	s.hashes = nil
}

// Sift returns the rows whose keys may have been added.
func (s *Sieve) Sift(columns []arrow.Array) (rows []int32) {
	s.hash(columns, func(from int, hashes []uint64) {
		for i, hash := range hashes {
			// One bit turns most keys away.
			if word := *s.wordOf(hash); word>>(hash&63)&1 != 0 && bitsOf(hash)&^word == 0 {
				rows = append(rows, int32(from+i))
			}
		}
	})
	return rows
}

func (s *Sieve) wordOf(hash uint64) *uint64 {
	at, _ := bits.Mul64(hash, uint64(len(s.words)))
	return &s.words[at]
}

func bitsOf(h uint64) uint64 {
	return 1<<(h&63) | 1<<(h>>6&63) | 1<<(h>>12&63) | 1<<(h>>18&63) | 1<<(h>>24&63) | 1<<(h>>30&63)
}

// hash shows visit the hashes of each step of rows.
func (s *Sieve) hash(columns []arrow.Array, visit func(from int, hashes []uint64)) {
	room := make([]uint64, stepRows)
	for from, n := 0, columns[0].Len(); from < n; from += stepRows {
		hashes := room[:min(stepRows, n-from)]
		clear(hashes)
		for _, arr := range columns {
			switch arr.DataType().ID() {
			case arrow.INT64, arrow.FLOAT64, arrow.TIME64, arrow.TIMESTAMP:
				mixAll[uint64](hashes, arr, from)
			case arrow.INT32, arrow.FLOAT32, arrow.DATE32:
				mixAll[uint32](hashes, arr, from)
			default:
				cells := column.NewCells(arr)
				for i := range hashes {
					hashes[i] = mix(hashes[i] ^ maphash.Bytes(s.seed, cells.At(from+i)))
				}
			}
		}
		visit(from, hashes)
	}
}

func mixAll[T uint32 | uint64](hashes []uint64, arr arrow.Array, from int) {
	values := column.Values[T](arr)
	for start, end := range column.ValidRuns(arr, from, from+len(hashes)) {
		run := hashes[start-from : end-from]
		for i, v := range values[start:end] {
			run[i] = mix(run[i] ^ uint64(v))
		}
	}
}

// mix lets every bit of x reach every other.
func mix(x uint64) uint64 {
	high, low := bits.Mul64(x+goldenRatio, goldenRatio)
	high, low = bits.Mul64(high^low, goldenRatio)
	return high ^ low
}

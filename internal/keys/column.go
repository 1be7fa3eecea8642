package keys

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakekit/lakekit/internal/column"
)

// columnIDs numbers the values of one column.
type columnIDs struct {
	Ints
	null    int32
	hasNull bool

	// Values too long for a word are known by their hash, and kept to be compared.
	// That of an ID is text[ends[id]:ends[id+1]].
	seed maphash.Seed
	text []byte
	ends []int
}

// assign numbers the rows that start at from, with words as room to work in.
func (c *columnIDs) assign(ids []int32, arr arrow.Array, from int, words []int64) {
	values, done := c.loopOver(arr, words), from
	for start, end := range column.ValidRuns(arr, from, from+len(ids)) {
		c.assignNull(ids[done-from : start-from])
		values(ids[start-from:end-from], start)
		done = end
	}
	c.assignNull(ids[done-from:])
}

func (c *columnIDs) assignNull(ids []int32) {
	for i := range ids {
		if !c.hasNull && !c.sealed() {
			c.null, c.hasNull = c.Skip(), true
		}
		ids[i] = c.null
	}
}

// loopOver returns the loop that numbers rows of arr that are not null.
func (c *columnIDs) loopOver(arr arrow.Array, words []int64) func(ids []int32, from int) {
	switch arr.DataType().ID() {
	case arrow.INT64, arrow.FLOAT64, arrow.TIME64, arrow.TIMESTAMP:
		values := column.Values[int64](arr)
		return func(ids []int32, from int) { c.Assign(ids, values[from:][:len(ids)]) }
	case arrow.INT32, arrow.FLOAT32, arrow.DATE32:
		values := column.Values[int32](arr)
		return func(ids []int32, from int) {
			for i, v := range values[from:][:len(ids)] {
				words[i] = int64(v)
			}
			c.Assign(ids, words[:len(ids)])
		}
	case arrow.STRING, arrow.BINARY:
		offsets, text := column.Offsets(arr), column.Bytes(arr)
		return func(ids []int32, from int) { c.assignStrings(ids, offsets[from:], text) }
	}
	cells := column.NewCells(arr)
	return func(ids []int32, from int) {
		for i := range ids {
			ids[i] = c.idOf(cells.At(from + i))
		}
	}
}

func (c *columnIDs) assignStrings(ids, offsets []int32, text []byte) {
	slots, offsets := c.table(), offsets[:len(ids)+1]
	for i := range ids {
		start, end := int(offsets[i]), int(offsets[i+1])
		if end-start < 8 && start+8 <= len(text) {
			if s := find(slots, shortWord(text[start:], end-start)); s.taken {
				ids[i] = s.id
				continue
			}
		}
		ids[i] = c.idOf(text[start:end])
		slots = c.slots
	}
}

// shortWord packs the first n of 8 bytes, at most 7, with their count. It is never negative.
func shortWord(b []byte, n int) int64 {
	return int64(binary.LittleEndian.Uint64(b)&(1<<(8*n&63)-1)) | int64(n)<<56
}

func (c *columnIDs) idOf(value []byte) int32 {
	if len(value) < 8 {
		var padded [8]byte
		word := shortWord(padded[:], copy(padded[:], value))
		s := find(c.table(), word)
		if s.taken {
			return s.id
		}
		return c.insert(s, word)
	}
	if c.ends == nil {
		if c.sealed() {
			return Absent
		}
		c.seed, c.ends = maphash.MakeSeed(), []int{0}
	}
	// A value whose hash is taken by another tries the hashes that follow.
	for hash := int64(maphash.Bytes(c.seed, value)); ; hash++ {
		word := hash | math.MinInt64
		s := find(c.table(), word)
		if !s.taken {
			if c.sealed() {
				return Absent
			}
			id := c.insert(s, word)
			for len(c.ends) <= int(id) {
				c.ends = append(c.ends, len(c.text))
			}
			c.text = append(c.text, value...)
			c.ends = append(c.ends, len(c.text))
			return id
		}
		if bytes.Equal(value, c.text[c.ends[s.id]:c.ends[s.id+1]]) {
			return s.id
		}
	}
}

func (c *columnIDs) reset() {
	c.Ints.reset()
	c.hasNull, c.text, c.ends = false, c.text[:0], c.ends[:0]
}

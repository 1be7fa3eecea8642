package datafile

import (
	"bytes"
	"encoding/binary"
	"iter"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/parquet-go/bitpack/unsafecast"
)

// The loops here turn levels into Arrow's bitmaps and offsets. Nulls and the
// lengths of lists follow no pattern, so none of them branches on a level.

// cells finds b's cells among the entries of a leaf at or below it.
func (b *binding) cells(e *entries) (cells, error) {
	if e.def == nil && b.rep == e.leaf.maxRep {
		return cells{n: e.n}, nil
	}
	if e.def == nil {
		e.def = appendRepeated(nil, e.leaf.maxDef, e.n)
	}
	levels := e.def
	if e.rep != nil {
		levels = keepCells(getBuffer(e.n), e.def, e.rep, b.cellDef, b.rep)
		defer putBuffer(levels)
	}
	c := cells{n: len(levels)}
	c.valid, c.nulls = packAtLeast(levels, b.node.def)
	if c.nulls == 0 {
		putBuffer(c.valid)
		c.valid = nil
	} else if b.required && b.node.optional && bytes.IndexByte(levels, b.node.def-1) >= 0 {
		return c, errRequired
	}
	return c, nil
}

// atLeast returns 1 if a level reaches least, and else 0.
func atLeast(level, least uint8) int {
	return int((uint(least) - 1 - uint(level)) >> (bits.UintSize - 1))
}

// keepCells copies the definition levels that reach leastDef and whose repetition
// levels do not pass mostRep.
func keepCells(dst, defs, reps []byte, leastDef, mostRep uint8) []byte {
	n := 0
	for i, def := range defs[:len(reps)] {
		dst[n] = def
		n += atLeast(def, leastDef) & atLeast(mostRep, reps[i])
	}
	return dst[:n]
}

// packAtLeast returns a pooled bitmap of the levels that reach least, and how
// many do not. Levels are followed by padding.
func packAtLeast(levels []byte, least uint8) (bitmap []byte, below int) {
	const toTopByte = 0x0002040810204081
	bitmap = getBuffer((len(levels) + 7) / 8)
	padded := levels[:8*len(bitmap)]
	for i := range bitmap {
		bitmap[i] = byte(eachAtLeast(binary.LittleEndian.Uint64(padded[8*i:]), least) * toTopByte >> 56)
	}
	if spare := len(levels) % 8; spare > 0 {
		bitmap[len(bitmap)-1] &= 1<<spare - 1
	}
	return bitmap, len(levels) - bitutil.CountSetBits(bitmap, 0, len(levels))
}

// offsets returns where the entries of each of n lists or maps start.
func (b *binding) offsets(e *entries, n int) ([]int32, error) {
	offsets := getInts(n + 1)
	if !findOffsets(offsets, e.def, e.rep, b.cellDef, b.node.def+1, b.rep+1) {
		return nil, damaged("a value continues a list that is empty")
	}
	return offsets, nil
}

// findOffsets is for lists that are cells from cellDef on, and whose elements have
// the levels elementDef and elementRep. It reports whether the levels make sense.
func findOffsets(offsets []int32, defs, reps []byte, cellDef, elementDef, elementRep uint8) bool {
	cell, count, wasOpen, bad := 0, 0, 0, 0
	for i, def := range defs[:len(reps)] {
		rep := reps[i]
		open, continues := atLeast(def, elementDef), atLeast(rep, elementRep)
		offsets[cell] = int32(count)
		cell += atLeast(def, cellDef) &^ continues
		count += open & atLeast(elementRep, rep)
		bad |= continues &^ (open & wasOpen)
		wasOpen = open
	}
	offsets[len(offsets)-1] = int32(count)
	return bad == 0
}

// makeRoomForNulls moves each value to its cell, and zeroes the nulls.
func (v *values) makeRoomForNulls(c cells) {
	if v.width == 0 {
		v.spreadOffsets(c)
		return
	}
	spread := getBuffer(c.n * v.width)
	clear(spread)
	switch v.width {
	case 1:
		moveToCells(spread, v.data, c.valid)
	case 4:
		moveToCells(unsafecast.Slice[uint32](spread), unsafecast.Slice[uint32](v.data), c.valid)
	case 8:
		moveToCells(unsafecast.Slice[uint64](spread), unsafecast.Slice[uint64](v.data), c.valid)
	default:
		for i, cell := range setBits(c.valid) {
			copy(spread[cell*v.width:], v.at(i))
		}
	}
	putBuffer(v.data)
	v.data = spread
}

// spreadOffsets puts each length at its cell, and adds them up.
func (v *values) spreadOffsets(c cells) {
	spread, offsets := getInts(c.n+1), v.offsets
	clear(spread)
	for i, cell := range setBits(c.valid) {
		spread[cell+1] = offsets[i+1] - offsets[i]
	}
	var end int32
	for cell, length := range spread {
		end += length
		spread[cell] = end
	}
	putInts(offsets)
	v.offsets = spread
}

func moveToCells[T uint8 | uint32 | uint64](cells, values []T, valid []byte) {
	for i, cell := range setBits(valid) {
		cells[cell] = values[i]
	}
}

// setBits counts the set bits of a bitmap that is followed by padding, and yields their places.
func setBits(bitmap []byte) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		n := 0
		for at := 0; at < len(bitmap); at += 8 {
			word := binary.LittleEndian.Uint64(bitmap[at : at+8])
			if left := len(bitmap) - at; left < 8 {
				word &= 1<<(8*left) - 1
			}
			for ; word != 0; word &= word - 1 {
				if !yield(n, 8*at+bits.TrailingZeros64(word)) {
					return
				}
				n++
			}
		}
	}
}

package datafile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"sync"

	"github.com/parquet-go/parquet-go/format"
)

// Levels are below 128, so a word holds eight with a bit of each to spare.
const eachByte, eachTopBit = 0x0101010101010101, 0x8080808080808080

// eachAtLeast sets the top bit of those of eight levels that reach least, and no other bit.
func eachAtLeast(levels uint64, least uint8) uint64 {
	return (levels | eachTopBit - eachByte*uint64(least)) & eachTopBit
}

// repeatedLevels has a block of each level, so that a short run is one move.
var repeatedLevels = sync.OnceValue(func() *[128][padding]byte {
	blocks := new([128][padding]byte)
	for level := range blocks {
		copy(blocks[level][:], bytes.Repeat([]byte{byte(level)}, padding))
	}
	return blocks
})

var errTooDeep = errors.New("it nests deeper than its column")

// cutLevels decodes the levels at the start of a v1 page's body.
func cutLevels(src []byte, n int, highest uint8, encoding format.Encoding, omitFull bool) (levels, rest []byte, err error) {
	switch {
	case highest == 0:
		return nil, src, nil
	case encoding == format.BitPacked:
		return cutPackedLevels(src, n, highest)
	case encoding != format.RLE:
		return nil, nil, fmt.Errorf("levels in encoding %s: %w", encoding, errors.ErrUnsupported)
	}
	stream, rest, err := cutPrefixed(src)
	if err != nil {
		return nil, nil, err
	}
	levels, err = decodeLevelRuns(stream, n, highest, omitFull)
	return levels, rest, err
}

// decodeLevelRuns decodes n levels into a pooled buffer. With omitFull, it returns
// nil if all are the highest.
func decodeLevelRuns(src []byte, n int, highest uint8, omitFull bool) ([]byte, error) {
	if highest == 0 {
		return nil, nil
	}
	if header, size := binary.Uvarint(src); omitFull && header == uint64(n)<<1 && 0 < size && size < len(src) && src[size] == highest {
		return nil, nil
	}
	levels := getBuffer(n)
	err := expandRuns(levels, src, highest)
	if err != nil || omitFull && bytes.Count(levels, []byte{highest}) == n {
		putBuffer(levels)
		return nil, err
	}
	return levels, nil
}

// expandRuns fills levels, which is followed by padding, from repeated and bit-packed
// runs. Scattered nulls make these a few bytes each, and parquet-go's decoder
// spends most of its time between them.
func expandRuns(levels, src []byte, highest uint8) error {
	width, room := bits.Len8(highest), levels[:cap(levels)]
	blocks, tooDeep := repeatedLevels(), uint64(0)
	for done := 0; done < len(levels); {
		header, size := binary.Uvarint(src)
		if size <= 0 || size == len(src) {
			return errShortPage
		}
		if src = src[size:]; header>>1 > uint64(len(levels)-done+mostRunPadding) {
			return errValueCount
		}
		if header&1 == 0 {
			if src[0] > highest {
				return errTooDeep
			}
			end, same := min(done+int(header>>1), len(levels)), &blocks[src[0]]
			for ; done < end; done += padding {
				*(*[padding]byte)(room[done:]) = *same
			}
			done, src = end, src[1:]
			continue
		}
		// Some writers leave out the padding of the last run.
		n := min(8*int(header>>1), len(levels)-done)
		if size = (n*width + 7) / 8; size > len(src) {
			return errShortPage
		}
		tooDeep |= unpackLevels(room[done:done+n], src, width, highest)
		done, src = done+n, src[size:]
	}
	if tooDeep != 0 {
		return errTooDeep
	}
	return nil
}

// unpackLevels gives each level of a bit-packed run a byte. Its result is 0 unless
// one passes highest.
func unpackLevels(levels, src []byte, width int, highest uint8) (tooDeep uint64) {
	w := uint(width) & 7
	fours, twos, ones := uint64(1)<<(4*w)-1, (uint64(1)<<(2*w)-1)*(1<<32+1), (uint64(1)<<w-1)*0x0001000100010001
	for at := 0; at < len(levels); at += 8 {
		var word uint64
		if len(src) >= 8 {
			word, src = binary.LittleEndian.Uint64(src), src[w:]
		} else {
			var last [8]byte
			src = src[copy(last[:w], src):]
			word = binary.LittleEndian.Uint64(last[:])
		}
		word = word&fours | word>>(4*w)&fours<<32
		word = word&twos | word>>(2*w)&twos<<16
		word = word&ones | word>>w&ones<<8
		if left := len(levels) - at; left < 8 {
			word &= 1<<(8*left) - 1
		}
		tooDeep |= eachAtLeast(word, highest+1)
		binary.LittleEndian.PutUint64(levels[at:at+8], word)
	}
	return tooDeep
}

// cutPackedLevels reads the first writers' levels, packed from the top bit down.
func cutPackedLevels(src []byte, n int, highest uint8) (levels, rest []byte, err error) {
	width := bits.Len8(highest)
	size := (n*width + 7) / 8
	if size > len(src) {
		return nil, nil, errShortPage
	}
	levels = getBuffer(n)
	clear(levels)
	for bit := range n * width {
		level := &levels[bit/width]
		if *level = *level<<1 | src[bit/8]>>(7-bit%8)&1; *level > highest {
			return nil, nil, errTooDeep
		}
	}
	return levels, src[size:], nil
}

// findRows counts a first entry that continues the last page's row as a start too.
func (p *page) findRows() {
	starts, rows := getInts(p.entries+1), min(p.entries, 1)
	starts[0] = 0
	for i, rep := range p.rep[rows:] {
		starts[rows] = int32(i + 1)
		rows += atLeast(0, rep)
	}
	starts[rows] = int32(p.entries)
	p.rowStarts = starts[:rows+1]
}

package datafile

import (
	"encoding/binary"
	"math/bits"
	"sync"

	"github.com/klauspost/compress/huff0"
	"github.com/klauspost/compress/zstd"

	"github.com/lakekit/lakekit/internal/column"
)

// expandStride fills dst from a zstd frame like those of [stride.appendFrame].
// It keeps the repeated bytes in registers, where a general decoder must wait
// to read back what it has just written. For any other frame, sound or not, it
// returns false, and what dst holds is unspecified.
func expandStride(dst, frame []byte) bool {
	var header zstd.Header
	frame, err := header.DecodeAndStrip(frame)
	if err != nil || header.Skippable || header.HasCheckSum || header.DictionaryID != 0 ||
		!header.SingleSegment || header.FrameContentSize != uint64(len(dst)) {
		return false
	}
	x := strideExpander{dst: dst}
	for len(frame) >= 3 {
		head := readUint(frame[:3])
		size := int(head >> 3)
		if frame = frame[3:]; size > min(len(frame), maxBlockBytes) {
			return false
		}
		switch kind := head & 6; {
		case kind == 0 && size <= len(dst)-x.at:
			x.at += copy(dst[x.at:], frame[:size])
		case kind != compressedBlock || !x.block(frame[:size]):
			return false
		}
		if frame = frame[size:]; head&1 != 0 {
			return len(frame) == 0 && x.at == len(dst)
		}
	}
	return false
}

var huffmanDecoders = sync.Pool{New: func() any { return new(huff0.Scratch) }}

type strideExpander struct {
	dst    []byte
	at     int
	offset int // the last that a block spelled out
}

func (x *strideExpander) block(block []byte) bool {
	// The sequences come first: another encoder's fail there, at no cost.
	var size, from, to int
	switch {
	case len(block) < 8:
		return false
	case block[0]&15 == longSizes|rawLiterals:
		size = int(readUint(block[:3]) >> 4)
		from, to = 3, 3+size
	case block[0]&15 == longSizes|huffmanLiterals:
		sizes := readUint(block[:5]) >> 4
		size, from, to = int(sizes&(1<<18-1)), 5, 5+int(sizes>>18)
	}
	if from == 0 || to > len(block) {
		return false
	}
	s, n, ok := x.sequences(block[to:])
	if total := size + n*s.matched; !ok || size < n*s.literal || total > min(len(x.dst)-x.at, maxBlockBytes) {
		return false
	}
	literals := block[from:to]
	if block[0]&3 == huffmanLiterals {
		scratch := huffmanDecoders.Get().(*huff0.Scratch)
		defer huffmanDecoders.Put(scratch)
		table, streams, err := huff0.ReadTable(literals, scratch)
		if err != nil {
			return false
		}
		room := column.Block(size)
		defer recycle(room)
		if literals, err = table.Decoder().Decompress4X(room[:0:size], streams); err != nil || len(literals) != size {
			return false
		}
	}
	s.expand(x.dst, x.at, literals, n)
	x.at += n * x.offset
	x.at += copy(x.dst[x.at:], literals[n*s.literal:])
	return true
}

// sequences reads a block's description of n records.
func (x *strideExpander) sequences(b []byte) (s stride, n int, ok bool) {
	switch {
	case len(b) == 6 && b[0] < 0x80:
		n = int(b[0])
	case len(b) == 7 && b[0] >= 0x80 && b[0] < 0xFF:
		n = int(b[0]-0x80)<<8 | int(b[1])
	case len(b) == 8 && b[0] == 0xFF:
		n = 0x7F00 + int(readUint(b[1:3]))
	}
	if n == 0 {
		return s, 0, false
	}
	b = b[len(b)-5:]
	s = stride{literal: int(b[1]), matched: int(b[3]) + minMatch}
	size, offsetValue := s.literal+s.matched, int(b[4])
	if n == 1 && offsetValue == size+3 {
		x.offset = size
	} else if offsetValue != 1 {
		return s, 0, false
	}
	return s, n, b[0] == oneSymbolEach && int(b[2]) == bits.Len8(b[4])-1 &&
		s.literal > 0 && size <= maxStride && size == x.offset && size <= x.at
}

// expand writes n records from at, taking their matched bytes from the one before.
func (s stride) expand(dst []byte, at int, literals []byte, n int) {
	size := s.literal + s.matched
	var before [maxStride]byte
	copy(before[s.literal:size], dst[at-s.matched:at])
	low, high := binary.LittleEndian.Uint64(before[:]), binary.LittleEndian.Uint64(before[8:])
	lowMask, highMask := firstBytes[s.literal][0], firstBytes[s.literal][1]
	next := 0
	for ; n > 0 && at+maxStride <= len(dst) && next+maxStride <= len(literals); n-- {
		from, to := (*[maxStride]byte)(literals[next:]), (*[maxStride]byte)(dst[at:])
		binary.LittleEndian.PutUint64(to[:], binary.LittleEndian.Uint64(from[:])&lowMask|low)
		binary.LittleEndian.PutUint64(to[8:], binary.LittleEndian.Uint64(from[8:])&highMask|high)
		at, next = at+size, next+s.literal
	}
	for ; n > 0; n-- {
		next += copy(before[:s.literal], literals[next:])
		at += copy(dst[at:], before[:size])
	}
}

func readUint(b []byte) (n uint64) {
	for i, part := range b {
		n |= uint64(part) << (8 * i)
	}
	return n
}

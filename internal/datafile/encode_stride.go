package datafile

import (
	"encoding/binary"
	"math/bits"
	"sync"

	"github.com/klauspost/compress/huff0"
	"github.com/klauspost/compress/zstd"
)

// Plain IDs, times and codes are records of one length, in which a few bytes
// vary and the others repeat those of the record before. A zstd encoder finds
// that out again for every value, and spends most of a write on it. This file
// states it once, in an ordinary zstd frame (RFC 8878): when all the sequences
// of a block are alike, they take no bits, and only the varying bytes remain.
// That is several times faster to write and, with expandStride, to read.

const (
	maxStride    = 16
	strideSample = 256 // records
)

// From the zstd format.
const (
	minMatch        = 3
	maxBlockBytes   = 128 << 10
	compressedBlock = 2 << 1        // in a block's header
	oneSymbolEach   = 0b01_01_01_00 // the modes of a block's three code tables

	rawLiterals, huffmanLiterals, longSizes = 0, 2, 3 << 2 // in the header of its literals
)

// A stride is the shape of records: literal bytes that vary, then matched
// bytes that seldom do.
type stride struct {
	start            int // of a record, in the page
	literal, matched int
}

// findStride looks at a sample of the values that end src, each of size bytes.
// It fails where zstd's search would do better.
func findStride(src []byte, values, size int) (stride, bool) {
	if size <= minMatch || size > maxStride || values <= strideSample || values*size > len(src) {
		return stride{}, false
	}
	start := len(src) - values*size
	var changes [maxStride]int
	repeats := 0
	for n := range strideSample {
		// Scattered, so that no period in the values lines up with the sample.
		at := start + int(uint64(uint32(n)*0x9e3779b1)*uint64(values-1)>>32)*size
		same := 1
		for i, b := range src[at : at+size] {
			differs := int(uint32(-int32(b^src[at+size+i])) >> 31)
			changes[i] += differs
			same &^= differs
		}
		repeats += same
	}
	// The longest run of steady bytes may wrap round into the next value.
	var best stride
	for i, run := 0, 0; i < 2*size; i++ {
		if run++; changes[i%size] > strideSample/64 {
			run = 0
		}
		if run > best.matched {
			best = stride{start: start + (i+1)%size, literal: size - run, matched: run}
		}
	}
	return best, best.matched >= minMatch && best.literal > 0 && repeats < strideSample/8
}

// appendFrame appends src as a zstd frame.
func (s stride) appendFrame(dst, src []byte) ([]byte, error) {
	dst, err := appendFrameHeader(dst, len(src))
	size := s.literal + s.matched
	at := s.start + size
	dst = appendRawBlocks(dst, src[:at], false)
	literals := reserve([]byte(nil), min(len(src), maxBlockBytes))
	defer recycle(literals)
	for offsetKnown := false; len(src)-at >= maxStride; {
		limit := maxBlockBytes/size - 1
		if !offsetKnown {
			limit = 1
		}
		n := s.collect(literals[:cap(literals)], src, at, limit)
		at += n * size
		// The record that ended the run follows it, whole.
		odd := src[at:min(at+size, len(src))]
		at += len(odd)
		if n == 0 {
			dst = appendRawBlocks(dst, odd, false)
			continue
		}
		dst = s.appendBlock(dst, append(literals[:n*s.literal], odd...), n, offsetKnown)
		offsetKnown = true
	}
	return appendRawBlocks(dst, src[at:], true), err
}

// collect copies the literal bytes of the records from at, for as long as
// their matched bytes do match. It returns the number of records.
func (s stride) collect(literals, src []byte, at, limit int) int {
	size := s.literal + s.matched
	lowMask := firstBytes[size][0] &^ firstBytes[s.literal][0]
	highMask := firstBytes[size][1] &^ firstBytes[s.literal][1]
	limit = min(limit, (len(src)-at-maxStride)/size+1)
	low := binary.LittleEndian.Uint64(src[at-size:]) & lowMask
	high := binary.LittleEndian.Uint64(src[at-size+8:]) & highMask
	for n := range limit {
		record := (*[maxStride]byte)(src[at+n*size:])
		if binary.LittleEndian.Uint64(record[:])&lowMask != low || binary.LittleEndian.Uint64(record[8:])&highMask != high {
			return n
		}
		*(*[maxStride]byte)(literals[n*s.literal:]) = *record
	}
	return limit
}

// appendBlock appends a compressed block of n records. The frame's first has
// one record, and spells out the offset that the others repeat.
func (s stride) appendBlock(dst, literals []byte, n int, offsetKnown bool) []byte {
	header := len(dst)
	dst = appendLiterals(append(dst, 0, 0, 0), literals)
	switch {
	case n < 0x80:
		dst = append(dst, byte(n))
	case n < 0x7F00:
		dst = append(dst, byte(n>>8|0x80), byte(n))
	default:
		dst = binary.LittleEndian.AppendUint16(append(dst, 0xFF), uint16(n-0x7F00))
	}
	offsetValue := uint(1) // the last offset again
	if !offsetKnown {
		offsetValue = uint(s.literal+s.matched) + 3
	}
	// The bit stream holds only the offset's low bits; its top bit marks the end.
	dst = append(dst, oneSymbolEach, byte(s.literal), byte(bits.Len(offsetValue)-1), byte(s.matched-minMatch), byte(offsetValue))
	appendUint(dst[:header], uint64(len(dst)-header-3)<<3|compressedBlock, 3)
	return dst
}

var huffmanEncoders = sync.Pool{New: func() any { return &huff0.Scratch{Reuse: huff0.ReusePolicyNone} }}

// appendLiterals appends a block's literals, Huffman-coded if that saves an eighth.
func appendLiterals(dst, literals []byte) []byte {
	if len(literals) >= 1<<10 {
		scratch := huffmanEncoders.Get().(*huff0.Scratch)
		defer huffmanEncoders.Put(scratch)
		scratch.WantLogLess = 3
		// Its errors say that the bytes do not shrink.
		if coded, _, err := huff0.Compress4X(literals, scratch); err == nil {
			return append(appendUint(dst, uint64(len(coded))<<22|uint64(len(literals))<<4|longSizes|huffmanLiterals, 5), coded...)
		}
	}
	return append(appendUint(dst, uint64(len(literals))<<4|longSizes|rawLiterals, 3), literals...)
}

func appendFrameHeader(dst []byte, contentSize int) ([]byte, error) {
	header := zstd.Header{SingleSegment: true, HasFCS: true, FrameContentSize: uint64(contentSize)}
	return header.AppendTo(dst)
}

// appendRawBlocks appends src as it is.
func appendRawBlocks(dst, src []byte, endFrame bool) []byte {
	for ; len(src) > maxBlockBytes; src = src[maxBlockBytes:] {
		dst = appendRawBlocks(dst, src[:maxBlockBytes], false)
	}
	header := uint64(len(src)) << 3
	if endFrame {
		header |= 1
	}
	return append(appendUint(dst, header, 3), src...)
}

// appendUint appends the low bytes of n, least first.
func appendUint(dst []byte, n uint64, size int) []byte {
	for i := range size {
		dst = append(dst, byte(n>>(8*i)))
	}
	return dst
}

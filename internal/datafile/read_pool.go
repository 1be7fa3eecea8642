package datafile

import (
	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/lakekit/lakekit/internal/column"
)

// padding is the spare capacity behind every buffer that is decoded from or
// into. It lets kernels move whole blocks without minding the end.
const padding = 64

// getBuffer returns n pooled bytes of any content, followed by padding.
func getBuffer(n int) []byte { return column.Block(n + padding)[:n] }

// putBuffer takes back a buffer that nothing refers to any more. It may be nil,
// or one that a decoder allocated in place of ours.
func putBuffer(b []byte) { column.Recycle(b) }

// grow returns the pooled buffer b, or its replacement, with room for n more bytes.
func grow(b []byte, n int) []byte {
	if len(b)+n+padding <= cap(b) {
		return b
	}
	grown := getBuffer(len(b) + max(n, len(b)/2))[:len(b)]
	copy(grown, b)
	putBuffer(b)
	return grown
}

// getInts, putInts and growInts are the same for offsets and indexes.
func getInts(n int) []int32 { return unsafecast.Slice[int32](getBuffer(4 * n)) }

func putInts(ints []int32) { putBuffer(unsafecast.Slice[byte](ints)) }

func growInts(ints []int32, n int) []int32 {
	return unsafecast.Slice[int32](grow(unsafecast.Slice[byte](ints), 4*n))
}

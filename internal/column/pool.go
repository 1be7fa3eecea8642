package column

import (
	mathbits "math/bits"
	"sync"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// smallestBlock is the size of the least pooled block.
const smallestBlock = 64

// blockPools holds free blocks of memory, by sizeClass.
var blockPools [4 * mathbits.UintSize]sync.Pool

// sizeClass rounds a size up to 5, 6, 7 or 8 times a power of two.
func sizeClass(size int) (class, rounded int) {
	last := max(size, smallestBlock) - 1
	shift := mathbits.Len(uint(last)) - 3
	return 4*shift + last>>shift&3, (last>>shift + 1) << shift
}

// Block returns an empty slice with room for size bytes of any content. Reusing
// blocks spares the clearing, page faults and collection that new memory costs.
func Block(size int) []byte {
	class, size := sizeClass(size)
	if block, ok := blockPools[class].Get().(*byte); ok {
		return unsafe.Slice(block, size)[:0]
	}
	return make([]byte, 0, size)
}

// Recycle takes back a block that nothing refers to any more. It may be nil, or
// one that append allocated in place of a [Block].
func Recycle(block []byte) {
	if class, size := sizeClass(cap(block)); size == cap(block) {
		blockPools[class].Put(unsafe.SliceData(block))
	}
}

// recycler is how released arrays give their buffers back.
type recycler struct{}

func (recycler) Allocate(n int) []byte { return Block(n)[:n] }

func (recycler) Reallocate(n int, b []byte) []byte {
	moved := Block(n)[:n]
	copy(moved, b)
	Recycle(b)
	return moved
}

func (recycler) Free(b []byte) { Recycle(b) }

// PooledBuffer hands a block, which may be nil, over to Arrow, to be recycled once released.
func PooledBuffer(block []byte) *memory.Buffer {
	if block == nil {
		return nil
	}
	return memory.NewBufferWithAllocator(block, recycler{})
}

// NewPooled returns a primitive array without nulls that owns its blocks.
func NewPooled(t arrow.DataType, length int, blocks ...[]byte) arrow.Array {
	buffers := make([]*memory.Buffer, 1+len(blocks))
	for i, block := range blocks {
		buffers[1+i] = memory.NewBufferWithAllocator(block, recycler{})
	}
	data := array.NewData(t, length, buffers, nil, 0, 0)
	defer data.Release()
	for _, buffer := range buffers[1:] {
		buffer.Release()
	}
	return array.MakeFromData(data)
}

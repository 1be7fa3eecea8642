package column

import (
	"encoding/binary"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// Builder makes a primitive array from values in the single-value form. The
// caller keeps the strings of one array under 2 GiB.
type Builder struct {
	dataType      arrow.DataType
	layout        layout
	width         int
	length, nulls int
	valid, data   []byte
	offsets       []int32
	pooled        bool
}

// NewBuilder returns a builder with room for about capacity cells.
func NewBuilder(t arrow.DataType, capacity int) *Builder {
	b := &Builder{dataType: t, valid: make([]byte, 0, capacity/8+1)}
	b.layout, b.width = layoutOf(t)
	if b.layout == variable {
		b.offsets = make([]int32, 1, capacity+1)
		b.data = make([]byte, 0, capacity*8)
	} else {
		b.data = make([]byte, 0, capacity*b.width)
	}
	return b
}

// Len returns the number of cells so far.
func (b *Builder) Len() int { return b.length }

// Append adds a cell: null for nil, and else a value of the type's own width.
func (b *Builder) Append(value []byte) {
	b.valid = appendBit(b.valid, b.length, value != nil)
	if value == nil {
		b.nulls++
	}
	switch {
	case b.layout == variable:
		b.reserve(len(value))
		b.data = append(b.data, value...)
		b.offsets = append(b.offsets, int32(len(b.data)))
	case b.layout == bits:
		b.data = appendBit(b.data, b.length, value != nil && value[0] != 0)
	case b.layout == decimals:
		n := Decimal(value)
		b.data = binary.LittleEndian.AppendUint64(b.data, n.LowBits())
		b.data = binary.LittleEndian.AppendUint64(b.data, uint64(n.HighBits()))
	case value == nil:
		b.data = append(b.data, make([]byte, b.width)...)
	default:
		b.data = append(b.data, value[:b.width]...)
	}
	b.length++
}

// Finish returns the array. The builder must not be used again.
func (b *Builder) Finish() arrow.Array {
	if b.dataType.ID() == arrow.NULL {
		return array.NewNull(b.length)
	}
	buffers := [][]byte{b.valid, b.data}
	if b.layout == variable {
		buffers = [][]byte{b.valid, arrow.GetBytes(b.offsets), b.data}
	}
	if b.pooled {
		return b.finishPooled(buffers)
	}
	return New(b.dataType, b.length, b.nulls, buffers)
}

// Repeat returns n copies of value. For nil, t may be nested too.
func Repeat(t arrow.DataType, value []byte, n int) arrow.Array {
	if value == nil {
		return array.MakeArrayOfNull(memory.DefaultAllocator, t, n)
	}
	b := NewBuilder(t, n)
	for range n {
		b.Append(value)
	}
	return b.Finish()
}

// RepeatCell returns n copies of the first cell of arr.
func RepeatCell(arr arrow.Array, n int) arrow.Array { return Take(arr, make([]int32, n)) }

// New wraps buffers, the validity bitmap first, as an array without copying.
func New(t arrow.DataType, length, nulls int, buffers [][]byte, children ...arrow.Array) arrow.Array {
	wrapped := make([]*memory.Buffer, len(buffers))
	for i, b := range buffers {
		if i > 0 || nulls > 0 {
			wrapped[i] = memory.NewBufferBytes(b)
		}
	}
	childData := make([]arrow.ArrayData, len(children))
	for i, child := range children {
		childData[i] = child.Data()
	}
	data := array.NewData(t, length, wrapped, childData, nulls, 0)
	defer data.Release()
	return array.MakeFromData(data)
}

func appendBit(bitmap []byte, i int, set bool) []byte {
	if i%8 == 0 {
		bitmap = append(bitmap, 0)
	}
	if set {
		bitmap[i/8] |= 1 << (i % 8)
	}
	return bitmap
}

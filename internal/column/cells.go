package column

import (
	"encoding/binary"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

// layout is how a primitive array stores its values.
type layout uint8

const (
	fixedWidth layout = iota // as the single-value form does
	variable
	bits
	decimals
)

func layoutOf(t arrow.DataType) (l layout, width int) {
	switch t.ID() {
	case arrow.STRING, arrow.BINARY:
		return variable, 0
	case arrow.BOOL:
		return bits, 0
	case arrow.DECIMAL128:
		return decimals, arrow.Decimal128SizeBytes
	}
	if fixed, ok := t.(arrow.FixedWidthDataType); ok {
		width = fixed.Bytes()
	}
	return fixedWidth, width
}

// buffer returns the bytes of an array's buffer, which may be absent.
func buffer(data arrow.ArrayData, i int) []byte {
	if buffers := data.Buffers(); i < len(buffers) && buffers[i] != nil {
		return buffers[i].Bytes()
	}
	return nil
}

// Values returns the cells of a fixed-width array as T, nulls included.
func Values[T arrow.FixedWidthType](arr arrow.Array) []T {
	if arr.Len() == 0 {
		return nil
	}
	return arrow.GetData[T](buffer(arr.Data(), 1))[arr.Data().Offset():][:arr.Len()]
}

// Offsets returns the Len+1 offsets of a string, binary, list or map array.
func Offsets(arr arrow.Array) []int32 {
	if arr.Len() == 0 {
		return []int32{0}
	}
	return arrow.GetData[int32](buffer(arr.Data(), 1))[arr.Data().Offset():][:arr.Len()+1]
}

// Bytes returns what the [Offsets] of a string or binary array point into. It
// is never nil.
func Bytes(arr arrow.Array) []byte {
	if data := buffer(arr.Data(), 2); data != nil {
		return data
	}
	return []byte{}
}

// Cells reads a primitive array one cell at a time. It is not safe for
// concurrent use.
type Cells struct {
	layout        layout
	width, offset int
	valid, data   []byte
	offsets       []int32
	scratch       [16]byte
}

// NewCells returns a reader of arr.
func NewCells(arr arrow.Array) *Cells {
	c := &Cells{offset: arr.Data().Offset(), data: buffer(arr.Data(), 1)}
	c.layout, c.width = layoutOf(arr.DataType())
	if arr.NullN() > 0 {
		c.valid = arr.NullBitmapBytes()
	}
	if c.layout == variable {
		c.offsets, c.data = Offsets(arr), Bytes(arr)
	}
	return c
}

// At returns cell i in the single-value form, or nil for null. The bytes last
// until the next call, and must not be changed.
func (c *Cells) At(i int) []byte {
	at := c.offset + i
	if c.valid != nil && bitutil.BitIsNotSet(c.valid, at) {
		return nil
	}
	switch c.layout {
	case variable:
		return c.data[c.offsets[i]:c.offsets[i+1]:c.offsets[i+1]]
	case bits:
		c.scratch[0] = c.data[at/8] >> (at % 8) & 1
		return c.scratch[:1]
	case decimals:
		return AppendDecimal(c.scratch[:0], arrow.GetData[decimal128.Num](c.data)[at])
	default:
		return c.data[at*c.width:][:c.width:c.width]
	}
}

// AppendDecimal appends n in big-endian two's complement, in as few bytes as
// hold it.
func AppendDecimal(dst []byte, n decimal128.Num) []byte {
	var full [16]byte
	binary.BigEndian.PutUint64(full[:], uint64(n.HighBits()))
	binary.BigEndian.PutUint64(full[8:], n.LowBits())
	start := 0
	for start < 15 && int8(full[start]) == int8(full[start+1])>>7 {
		start++
	}
	return append(dst, full[start:]...)
}

// Decimal reads up to 16 bytes of big-endian two's complement.
func Decimal(b []byte) decimal128.Num {
	var high, low uint64
	if len(b) > 0 && int8(b[0]) < 0 {
		high, low = ^high, ^low
	}
	for _, next := range b {
		high, low = high<<8|low>>56, low<<8|uint64(next)
	}
	return decimal128.New(int64(high), low)
}

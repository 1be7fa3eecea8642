package column

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// NewPooledBuilder is [NewBuilder] for an array that gives its memory back for reuse
// once it is released.
func NewPooledBuilder(t arrow.DataType, capacity int) *Builder {
	b := &Builder{dataType: t, pooled: true, valid: Block(capacity/8 + 1)}
	b.layout, b.width = layoutOf(t)
	if b.layout == variable {
		b.offsets = arrow.GetData[int32](Block(4 * (capacity + 1))[:4*(capacity+1)])[:1]
		b.offsets[0] = 0
		b.data = Block(capacity * 8)
	} else {
		b.data = Block(capacity * b.width)
	}
	return b
}

// reserve makes room for size more bytes of values.
func (b *Builder) reserve(size int) {
	if b.pooled && len(b.data)+size > cap(b.data) {
		outgrown := b.data
		b.data = append(Block(2*len(outgrown)+size), outgrown...)
		Recycle(outgrown)
	}
}

// AppendStrings adds a cell for each value to an array of strings or binaries.
func (b *Builder) AppendStrings(values []string) {
	size := 0
	for _, value := range values {
		size += len(value)
	}
	b.reserve(size)
	data, offsets := b.data, b.offsets
	for _, value := range values {
		data = append(data, value...)
		offsets = append(offsets, int32(len(data)))
	}
	b.data, b.offsets = data, offsets
	b.addValid(len(values))
}

// AppendParsed adds a cell for each text, whose single-value form parse appends to
// its argument. After an error the builder must not be used again.
func (b *Builder) AppendParsed(texts []string, parse func(dst []byte, text string) ([]byte, error)) (err error) {
	if b.layout != fixedWidth {
		value := make([]byte, 0, 16)
		for _, text := range texts {
			if value, err = parse(value[:0], text); err != nil {
				return err
			}
			b.Append(value)
		}
		return nil
	}
	data := b.data
	for _, text := range texts {
		if data, err = parse(data, text); err != nil {
			return err
		}
	}
	b.data = data
	b.addValid(len(texts))
	return nil
}

// addValid counts n cells whose values are in place.
func (b *Builder) addValid(n int) {
	b.valid = append(b.valid, make([]byte, (b.length+n+7)/8-len(b.valid))...)
	bitutil.SetBitsTo(b.valid, int64(b.length), int64(n), true)
	b.length += n
}

// finishPooled returns an array that owns blocks, the validity bitmap first.
func (b *Builder) finishPooled(blocks [][]byte) arrow.Array {
	if b.nulls == 0 {
		Recycle(blocks[0])
		blocks[0] = nil
	}
	buffers := make([]*memory.Buffer, len(blocks))
	for i, block := range blocks {
		if buffers[i] = PooledBuffer(block); block != nil {
			defer buffers[i].Release()
		}
	}
	data := array.NewData(b.dataType, b.length, buffers, nil, b.nulls, 0)
	defer data.Release()
	return array.MakeFromData(data)
}

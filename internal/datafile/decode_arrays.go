package datafile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/schema"
)

var errRequired = errors.New("it is required, and has a null")

// assembler builds the arrays of one batch from the entries of their leaves.
type assembler struct {
	group *groupReader
	rows  selection
	// allowance is how many more bytes the batch may take.
	allowance int
}

// array reads a column that has one value in each row.
func (a *assembler) array(b *binding) (arrow.Array, error) {
	data, levels, err := a.build(b)
	if err != nil {
		return nil, err
	}
	if levels != nil {
		levels.free()
	}
	if data == nil {
		data = b.absent(a.rows.count())
	}
	defer data.Release()
	if data.Len() != a.rows.count() {
		return nil, b.blame(damaged("it has %d values for %d rows", data.Len(), a.rows.count()))
	}
	return array.MakeFromData(data), nil
}

// build returns b's array, and the entries of a leaf below it, from whose levels
// the columns around it get their shape. Both are nil if the file lacks b.
func (a *assembler) build(b *binding) (arrow.ArrayData, *entries, error) {
	if b.node == nil {
		return nil, nil, nil
	}
	var levels *entries
	children := make([]arrow.ArrayData, len(b.children))
	defer releaseAll(children)
	for i, child := range b.children {
		data, e, err := a.build(child)
		if err != nil {
			return nil, nil, err
		}
		if children[i] = data; levels == nil {
			levels = e
		} else if e != nil {
			e.free()
		}
	}
	var err error
	if levels == nil {
		if levels, err = a.group.chunks[b.leaf.index].read(a.rows, a.allowance); err != nil {
			return nil, nil, b.blame(err)
		}
		a.allowance -= levels.size()
	}
	data, err := b.assemble(levels, children)
	return data, levels, b.blame(err)
}

func releaseAll[T interface {
	comparable
	Release()
}](all []T) {
	var none T
	for _, one := range all {
		if one != none {
			one.Release()
		}
	}
}

// cells says which cells of an array are null.
type cells struct {
	n, nulls int
	// valid is nil if none is null.
	valid []byte
}

// newData makes an array's data from pooled buffers, which it takes over.
func (c cells) newData(t arrow.DataType, children []arrow.ArrayData, contents ...[]byte) arrow.ArrayData {
	buffers := append(make([]*memory.Buffer, 0, 3), column.PooledBuffer(c.valid))
	for _, b := range contents {
		buffers = append(buffers, column.PooledBuffer(grow(b, 0)))
	}
	defer releaseAll(buffers)
	return array.NewData(t, c.n, buffers, children, c.nulls, 0)
}

func (b *binding) assemble(e *entries, children []arrow.ArrayData) (arrow.ArrayData, error) {
	c, err := b.cells(e)
	if err != nil {
		return nil, err
	}
	if b.cell != nil {
		return b.repeated(c), nil
	}
	switch b.kind {
	case schema.KindStruct:
		if err := b.completeChildren(children, c.n); err != nil {
			return nil, err
		}
		return c.newData(b.arrowType, children), nil
	case schema.KindList, schema.KindMap:
		offsets, err := b.offsets(e, c.n)
		if err != nil {
			return nil, err
		}
		n := int(offsets[c.n])
		if err := b.completeChildren(children, n); err != nil {
			return nil, err
		}
		if b.kind == schema.KindMap {
			children = []arrow.ArrayData{cells{n: n}.newData(b.arrowType.(*arrow.MapType).Elem(), children)}
			defer releaseAll(children)
		}
		return c.newData(b.arrowType, children, unsafecast.Slice[byte](offsets)), nil
	default:
		return b.primitive(&e.values, c)
	}
}

// completeChildren supplies the children that the file lacks.
func (b *binding) completeChildren(children []arrow.ArrayData, n int) error {
	for i, child := range children {
		if child == nil {
			children[i] = b.children[i].absent(n)
		} else if child.Len() != n {
			return damaged("its fields disagree on the number of values")
		}
	}
	return nil
}

// absent returns n cells of a column that the file lacks.
func (b *binding) absent(n int) arrow.ArrayData {
	if b.cell != nil {
		return b.repeated(cells{n: n})
	}
	if len(b.children) == 0 {
		return column.Repeat(b.arrowType, b.constant, n).Data()
	}
	children := make([]arrow.ArrayData, len(b.children))
	for i, child := range b.children {
		children[i] = child.absent(n)
	}
	return cells{n: n}.newData(b.arrowType, children)
}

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
		levels = getBuffer(e.n)
		defer putBuffer(levels)
		n := 0
		for i, def := range e.def {
			if levels[n] = def; def >= b.cellDef && e.rep[i] <= b.rep {
				n++
			}
		}
		levels = levels[:n]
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

// packAtLeast returns a pooled bitmap of the levels that reach least, and how
// many do not. Levels are below 128, and followed by padding.
func packAtLeast(levels []byte, least uint8) (bitmap []byte, below int) {
	const ones, tops, toTopByte = 0x0101010101010101, 0x8080808080808080, 0x0002040810204081
	bitmap = getBuffer((len(levels) + 7) / 8)
	padded := levels[:8*len(bitmap)]
	for i := range bitmap {
		// Subtracting leaves a byte's top bit set only if the byte was large enough.
		reached := (binary.LittleEndian.Uint64(padded[8*i:]) | tops - ones*uint64(least)) & tops
		bitmap[i] = byte(reached * toTopByte >> 56)
	}
	if spare := len(levels) % 8; spare > 0 {
		bitmap[len(bitmap)-1] &= 1<<spare - 1
	}
	return bitmap, len(levels) - bitutil.CountSetBits(bitmap, 0, len(levels))
}

// offsets returns where the entries of each of n lists or maps start.
func (b *binding) offsets(e *entries, n int) ([]int32, error) {
	offsets, cell, count, open := getInts(n+1), 0, int32(0), false
	for i, rep := range e.rep {
		def := e.def[i]
		switch {
		case rep <= b.rep:
			if open = def > b.node.def; def >= b.cellDef {
				offsets[cell] = count
				cell++
			}
			if open {
				count++
			}
		case !open || def <= b.node.def:
			return nil, damaged("a value continues a list that is empty")
		case rep == b.rep+1:
			count++
		}
	}
	offsets[n] = count
	return offsets, nil
}

// primitive makes an array of v, whose buffers it takes.
func (b *binding) primitive(v *values, c cells) (arrow.ArrayData, error) {
	if v.n != c.n-c.nulls {
		return nil, damaged("it has %d values for %d cells", v.n, c.n-c.nulls)
	}
	if err := b.conversion.apply(v); err != nil {
		return nil, fmt.Errorf("reading it as %s: %w", schema.FormatType(b.typ), err)
	}
	if c.nulls > 0 {
		v.makeRoomForNulls(c)
	}
	data, offsets := grow(v.data, 0), v.offsets
	v.data, v.offsets = nil, nil
	switch {
	case v.width == 0:
		return c.newData(b.arrowType, nil, unsafecast.Slice[byte](offsets), data), nil
	case b.kind == schema.KindBoolean:
		defer putBuffer(data)
		bitmap, _ := packAtLeast(data, 1)
		return c.newData(b.arrowType, nil, bitmap), nil
	}
	return c.newData(b.arrowType, nil, data), nil
}

// makeRoomForNulls moves each value to its cell, from the last, and zeroes the nulls.
func (v *values) makeRoomForNulls(c cells) {
	if v.width == 0 {
		v.offsets = growInts(v.offsets, c.nulls)[:c.n+1]
		for cell, next := c.n-1, v.n; cell >= next; cell-- {
			v.offsets[cell+1] = v.offsets[next]
			next -= int(c.valid[cell>>3] >> (cell & 7) & 1)
		}
		return
	}
	v.data = grow(v.data, c.nulls*v.width)[:c.n*v.width]
	switch v.width {
	case 1:
		moveToCells(v.data, c.valid, v.n)
	case 4:
		moveToCells(unsafecast.Slice[uint32](v.data), c.valid, v.n)
	case 8:
		moveToCells(unsafecast.Slice[uint64](v.data), c.valid, v.n)
	default:
		for cell, next := c.n-1, v.n; cell >= next; cell-- {
			if bitutil.BitIsSet(c.valid, cell) {
				next--
				copy(v.at(cell), v.at(next))
			} else {
				clear(v.at(cell))
			}
		}
	}
}

func moveToCells[T uint8 | uint32 | uint64](cells []T, valid []byte, next int) {
	for cell := len(cells) - 1; cell >= next; cell-- {
		// Without a branch, since nulls follow no pattern.
		bit := valid[cell>>3] >> (cell & 7) & 1
		next -= int(bit)
		cells[cell] = cells[next] & -T(bit)
	}
}

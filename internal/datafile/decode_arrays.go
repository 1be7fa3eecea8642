package datafile

import (
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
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

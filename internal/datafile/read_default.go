package datafile

import (
	"bytes"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/schema"
)

// bindDefault binds the last field of a path, whose first field is missing from a
// struct that the file has. taken says that the field is read apart from that struct.
func (br *binder) bindDefault(in place, path []*wanted, taken bool) (*binding, error) {
	w, cell := path[len(path)-1], path[0].initial
	if _, isConstant := br.constants[w.id]; isConstant {
		return br.bindAbsent(w, nil), nil
	}
	if err := path[0].badInitial; err != nil {
		return nil, path[0].blame(err)
	}
	for i, field := range path[1:] {
		cell = memberOf(cell, slices.Index(path[i].fields, field))
	}
	leaf := in.node.firstLeaf()
	if cell == nil || !taken || in.node.def == 0 || leaf == nil {
		return br.bindAbsent(w, cell), nil
	}
	// The default must not show where the struct is null, which only its levels tell.
	br.leaves = append(br.leaves, leaf)
	optional := *w
	optional.required = false
	return &binding{wanted: &optional, node: in.node, leaf: leaf, cell: cell}, nil
}

// memberOf returns a field of a struct's one cell. Nil is null.
func memberOf(cell arrow.Array, position int) arrow.Array {
	if cell == nil || cell.(*array.Struct).Field(position).NullN() > 0 {
		return nil
	}
	return cell.(*array.Struct).Field(position)
}

// bindAbsent binds a field that the file lacks to its identity partition's value,
// or else to cell, which is nil for null.
func (br *binder) bindAbsent(w *wanted, cell arrow.Array) *binding {
	b := &binding{wanted: w}
	switch v, isConstant := br.constants[w.id]; {
	case w.kind == schema.KindStruct:
		for i, field := range w.fields {
			b.children = append(b.children, br.bindAbsent(field, memberOf(cell, i)))
		}
		if cell == nil && !slices.ContainsFunc(b.children, func(child *binding) bool { return !child.isNull() }) {
			b.children = nil
		}
	case isConstant:
		b.constant = w.kind.Widened(v) // it may date from before a promotion
	case cell == nil:
	case w.kind.IsPrimitive():
		b.constant = bytes.Clone(column.NewCells(cell).At(0))
	default:
		b.cell = cell
	}
	return b
}

// isNull reports whether a field that the file lacks is null.
func (b *binding) isNull() bool { return b.constant == nil && b.children == nil && b.cell == nil }

// repeated returns b's default in each of the cells that is not null.
func (b *binding) repeated(c cells) arrow.ArrayData {
	data := column.RepeatCell(b.cell, c.n).Data()
	buffers := slices.Clone(data.Buffers())
	if buffers[0] = column.PooledBuffer(c.valid); buffers[0] != nil {
		defer buffers[0].Release()
	}
	return array.NewData(data.DataType(), c.n, buffers, data.Children(), c.nulls, 0)
}

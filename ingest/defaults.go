package ingest

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/schema"
)

// appendDefault adds the value of a field that a row leaves out.
func (b *builder) appendDefault() (err error) {
	if b.field.WriteDefault == nil {
		return b.appendNull()
	}
	if b.byDefault == nil {
		if b.byDefault, err = schema.WriteDefault.Cell(b.field); err != nil {
			return err
		}
	}
	b.appendFrom(b.byDefault, 0)
	return nil
}

// appendFrom adds cell i of an array of the field's type.
func (b *builder) appendFrom(arr arrow.Array, i int) {
	switch list, isList := arr.(array.ListLike); {
	case b.leaf != nil:
		b.leaf.Append(column.NewCells(arr).At(i))
		b.length++
	case arr.IsNull(i):
		b.pad()
	case isList:
		for at, end := list.ValueOffsets(i); at < end; at++ {
			if b.kind == schema.KindMap {
				b.appendMembers(list.ListValues(), int(at))
			} else {
				b.children[0].appendFrom(list.ListValues(), int(at))
			}
		}
		b.endList()
	default:
		b.appendMembers(arr, i)
		b.length++
	}
}

func (b *builder) appendMembers(structs arrow.Array, i int) {
	for position, child := range b.children {
		child.appendFrom(structs.(*array.Struct).Field(position), i)
	}
}

package ingest

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lakekit/lakekit/schema"
)

// withTableNames returns batch, whose memory it shares, with its columns and nested fields
// named as s names them. The caller releases it. [schema.Conform] refuses those that match none.
func withTableNames(batch arrow.RecordBatch, s *schema.Schema) arrow.RecordBatch {
	fields, columns := batch.Schema().Fields(), make([]arrow.Array, batch.NumCols())
	tables := s.Fields() // a copy, so it is made once
	for i, values := range batch.Columns() {
		among := tables
		if i < len(tables) && tables[i].Name == fields[i].Name { // as is usual, and spares a search
			among = tables[i : i+1]
		}
		data := renamedMember(&fields[i], values.Data(), s, among)
		columns[i] = array.MakeFromData(data)
		data.Release()
		defer columns[i].Release()
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, batch.NumRows())
}

// renamedMember makes own the one of fields that it matches, and returns its data.
func renamedMember(own *arrow.Field, data arrow.ArrayData, s *schema.Schema, fields []schema.Field) arrow.ArrayData {
	position, err := schema.MemberLike(s, fields, own.Name)
	if err != nil {
		data.Retain()
		return data
	}
	if _, err := schema.Member(s, fields, own.Name); err != nil { // or errors could not tell two spellings apart
		own.Name = fields[position].Name
	}
	data = renamedWithin(data, s, fields[position].Type)
	own.Type = data.DataType()
	return data
}

func renamedWithin(data arrow.ArrayData, s *schema.Schema, t schema.Type) arrow.ArrayData {
	var children []arrow.ArrayData
	defer func() {
		for _, child := range children {
			child.Release()
		}
	}()
	fields := schema.Children(t)
	switch id, kind := data.DataType().ID(), schema.KindOf(t); {
	case id == arrow.STRUCT && kind == schema.KindStruct:
		members := data.DataType().(*arrow.StructType).Fields()
		for i, child := range data.Children() {
			children = append(children, renamedMember(&members[i], child, s, fields))
		}
		return withChildren(data, arrow.StructOf(members...), children...)
	case id == arrow.LIST && kind == schema.KindList:
		children = append(children, renamedWithin(data.Children()[0], s, fields[0].Type))
		return withChildren(data, arrow.ListOf(children[0].DataType()), children...)
	case id == arrow.MAP && kind == schema.KindMap:
		entries := data.Children()[0]
		keys, values := renamedWithin(entries.Children()[0], s, fields[0].Type), renamedWithin(entries.Children()[1], s, fields[1].Type)
		renamed := arrow.MapOf(keys.DataType(), values.DataType())
		children = append(children, withChildren(entries, renamed.Elem(), keys, values), keys, values)
		return withChildren(data, renamed, children[0])
	}
	data.Retain()
	return data
}

// givenPart returns the part of s that a batch has, with nothing required, since an
// upsert must see which columns are absent.
func givenPart(s *schema.Schema, batch arrow.RecordBatch) (*schema.Schema, error) {
	fields, err := givenFields(s, s.Fields(), batch.Schema().Fields())
	return schema.Derive(s, nil, fields), err
}

func givenFields(s *schema.Schema, fields []schema.Field, given []arrow.Field) (part []schema.Field, err error) {
	taken := make([]bool, len(fields))
	for _, g := range given {
		position, err := schema.Member(s, fields, g.Name)
		if err != nil {
			return nil, err
		}
		f := fields[position]
		if members, isStruct := g.Type.(*arrow.StructType); isStruct && schema.KindOf(f.Type) == schema.KindStruct {
			children, err := givenFields(s, schema.Children(f.Type), members.Fields())
			if err != nil {
				return nil, inColumn(f.Name, err)
			}
			f.Type = &schema.StructType{FieldList: children}
		}
		if f.Required = false; !taken[position] { // Conform refuses one that is given twice
			part, taken[position] = append(part, f), true
		}
	}
	return part, nil
}

package ingest

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lakekit/lakekit/internal/merge"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

// A new column that has no value yet is not added, and yet must not fail the load. So
// the files are read with a stand-in for it, which is then taken out of the rows.

// firstStandInID is above the IDs of any table, and below those that an upsert adds.
const firstStandInID = 1_900_000_000

func withoutEmptyColumns(rows table.Source, d *drift) table.Source {
	return func(ctx context.Context, s *schema.Schema, zone *time.Location) iter.Seq2[arrow.RecordBatch, error] {
		adder := &standIns{table: s, unknown: d.unknown}
		fields := adder.among(s.Fields(), d.unknown[0])
		if adder.count == 0 {
			return rows(ctx, s, zone)
		}
		return func(yield func(arrow.RecordBatch, error) bool) {
			for batch, err := range rows(ctx, schema.Derive(s, s.IdentifierFieldIDs, fields), zone) {
				if err == nil {
					kept := array.NewStructData(onlyFields(array.RecordToStructArray(batch).Data(), s.Fields()))
					batch = array.RecordFromStructArray(kept, nil)
				}
				if !yield(batch, err) {
					return
				}
			}
		}
	}
}

type standIns struct {
	table   *schema.Schema
	unknown map[int]*shape
	count   int
}

// among returns fields with a stand-in for each member of found that they lack, at
// any depth. Found is nil where the files had nothing new.
func (a *standIns) among(fields []schema.Field, found *shape) []schema.Field {
	below, added := make([]*shape, len(fields)), []schema.Field(nil)
	if found != nil {
		for _, m := range found.members {
			if position, err := schema.MemberLike(a.table, fields, m.name); err == nil {
				below[position] = m
			} else if m.typeOfValues() == nil {
				added = append(added, a.standIn(m.name))
			}
		}
	}
	fields = slices.Clone(fields)
	for i := range fields {
		fields[i].Type = a.within(fields[i].ID, fields[i].Type, below[i])
	}
	end := slices.IndexFunc(fields, merge.IsSpare) // those must stay last
	if end < 0 {
		end = len(fields)
	}
	return slices.Insert(fields, end, added...)
}

func (a *standIns) standIn(name string) schema.Field {
	a.count++
	// A string takes any JSON. With a default, no row of an upsert asks to keep it.
	f := schema.Field{ID: firstStandInID + a.count, Name: name, Type: schema.String}
	_ = schema.WriteDefault.Set(&f, schema.Value{}) // any string is one
	return f
}

// within takes the shape of a column that was just added, or nil.
func (a *standIns) within(id int, t schema.Type, added *shape) schema.Type {
	switch t := t.(type) {
	case *schema.StructType:
		if added == nil {
			added = a.unknown[id]
		}
		return &schema.StructType{FieldList: a.among(t.FieldList, added)}
	case *schema.ListType:
		if added != nil {
			added = added.element
		}
		list := *t
		list.Element = a.within(t.ElementID, t.Element, added)
		return &list
	case *schema.MapType:
		entries := *t
		entries.ValueType = a.within(t.ValueID, t.ValueType, nil)
		return &entries
	}
	return t
}

// onlyFields returns a struct without the members, at any depth, that fields lack.
func onlyFields(data arrow.ArrayData, fields []schema.Field) arrow.ArrayData {
	var members []arrow.Field
	var children []arrow.ArrayData
	for i, member := range data.DataType().(*arrow.StructType).Fields() {
		if at := slices.IndexFunc(fields, func(f schema.Field) bool { return f.Name == member.Name }); at >= 0 {
			child := onlyType(data.Children()[i], fields[at].Type)
			member.Type = child.DataType()
			members, children = append(members, member), append(children, child)
		}
	}
	return withChildren(data, arrow.StructOf(members...), children...)
}

func onlyType(data arrow.ArrayData, t schema.Type) arrow.ArrayData {
	switch fields := schema.Children(t); schema.KindOf(t) {
	case schema.KindStruct:
		return onlyFields(data, fields)
	case schema.KindList:
		elements := onlyType(data.Children()[0], fields[0].Type)
		return withChildren(data, arrow.ListOf(elements.DataType()), elements)
	case schema.KindMap:
		entries := onlyFields(data.Children()[0], fields)
		return withChildren(data, arrow.MapOf(entries.Children()[0].DataType(), entries.Children()[1].DataType()), entries)
	}
	return data
}

func withChildren(data arrow.ArrayData, t arrow.DataType, children ...arrow.ArrayData) arrow.ArrayData {
	return array.NewData(t, data.Len(), data.Buffers(), children, data.NullN(), data.Offset())
}

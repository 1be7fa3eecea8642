package ingest

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakekit/lakekit/schema"
)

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

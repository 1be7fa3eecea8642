package schema

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"
)

// FromArrow returns the schema of a new table for batches like those of s, with
// fresh field IDs. Each column gets the narrowest type that holds its values,
// except that times are in microseconds and decimals have at most 38 digits:
// [Conform] refuses the values that need more.
func FromArrow(s *arrow.Schema) (*Schema, error) {
	fields, err := fieldsFromArrow(target{}, s.Fields(), 0)
	if err != nil {
		return nil, err
	}
	fields, _ = Renumber(fields, 0)
	converted := iceberg.NewSchema(0, fields...)
	if err := Validate(converted); err != nil {
		return nil, err
	}
	return converted, nil
}

func fieldsFromArrow(parent target, given []arrow.Field, depth int) ([]Field, error) {
	if depth > MaxDepth {
		return nil, errTooDeep
	}
	fields := make([]Field, len(given))
	for i, g := range given {
		fields[i] = Field{Name: g.Name, Required: !g.Nullable && g.Type.ID() != arrow.NULL}
		extension, _ := g.Metadata.GetValue(arrowExtensionKey)
		var err error
		if fields[i].Type, err = typeFromArrow(parent.child(fields[i]), g.Type, extension, depth); err != nil {
			return nil, err
		}
	}
	return fields, nil
}

func typeFromArrow(at target, t arrow.DataType, extension string, depth int) (Type, error) {
	nested := func(like Type, children ...arrow.Field) (Type, error) {
		fields, err := fieldsFromArrow(at, children, depth+1)
		if err != nil {
			return nil, err
		}
		return WithChildren(like, fields), nil
	}
	switch t := t.(type) {
	case arrow.ExtensionType:
		return typeFromArrow(at, t.StorageType(), t.ExtensionName(), depth)
	case *arrow.DictionaryType:
		return typeFromArrow(at, t.ValueType, extension, depth)
	case *arrow.RunEndEncodedType:
		return typeFromArrow(at, t.Encoded(), extension, depth)
	case *arrow.StructType:
		return nested(&StructType{}, t.Fields()...)
	case *arrow.MapType:
		return nested(&MapType{}, t.KeyField(), t.ItemField())
	case arrow.ListLikeType:
		return nested(&ListType{}, t.ElemField())
	case *arrow.FixedSizeBinaryType:
		if extension == arrowUUIDName && t.ByteWidth == 16 {
			return UUID, nil
		}
		if t.ByteWidth > 0 {
			return iceberg.FixedTypeOf(t.ByteWidth), nil
		}
	case *arrow.TimestampType:
		if t.TimeZone != "" {
			return Timestamptz, nil
		}
		return Timestamp, nil
	case arrow.DecimalType:
		scale := int(min(max(t.GetScale(), 0), maxPrecision))
		wholeDigits := max(int(t.GetPrecision())-int(t.GetScale()), 0)
		return iceberg.DecimalTypeOf(min(max(wholeDigits+scale, 1), maxPrecision), scale), nil
	}
	if plain := plainFromArrow(t.ID()); plain != nil {
		return plain, nil
	}
	return nil, fmt.Errorf("column %q has Arrow type %s, which Iceberg has no type for; convert it or leave it out", at.fullName, t)
}

func plainFromArrow(id arrow.Type) Type {
	switch id {
	case arrow.BOOL:
		return Boolean
	case arrow.INT8, arrow.INT16, arrow.INT32, arrow.UINT8, arrow.UINT16:
		return Int
	case arrow.INT64, arrow.UINT32:
		return Long
	case arrow.UINT64:
		return iceberg.DecimalTypeOf(uint64Digits, 0)
	case arrow.FLOAT16, arrow.FLOAT32:
		return Float
	case arrow.FLOAT64:
		return Double
	case arrow.DATE32, arrow.DATE64:
		return Date
	case arrow.TIME32, arrow.TIME64:
		return Time
	case arrow.STRING, arrow.LARGE_STRING, arrow.STRING_VIEW, arrow.NULL:
		return String
	case arrow.BINARY, arrow.LARGE_BINARY, arrow.BINARY_VIEW:
		return Binary
	}
	return nil
}

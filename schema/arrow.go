package schema

import (
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
)

// Keys of the metadata on canonical Arrow fields.
const (
	arrowFieldIDKey   = "PARQUET:field_id"
	arrowExtensionKey = "ARROW:extension:name"
	arrowUUIDName     = "arrow.uuid"
)

// ToArrow returns the canonical Arrow form of s: the one that scans yield, and
// that an append takes without converting. Fields carry their IDs as
// "PARQUET:field_id".
func ToArrow(s *Schema) *arrow.Schema {
	return arrow.NewSchema(arrowFields(s.Fields()), nil)
}

// ArrowType returns the canonical Arrow form of t.
func ArrowType(t Type) arrow.DataType {
	switch k := KindOf(t); k {
	case KindBoolean:
		return arrow.FixedWidthTypes.Boolean
	case KindInt:
		return arrow.PrimitiveTypes.Int32
	case KindLong:
		return arrow.PrimitiveTypes.Int64
	case KindFloat:
		return arrow.PrimitiveTypes.Float32
	case KindDouble:
		return arrow.PrimitiveTypes.Float64
	case KindDecimal:
		decimal := t.(DecimalType)
		return &arrow.Decimal128Type{Precision: int32(decimal.Precision()), Scale: int32(decimal.Scale())}
	case KindDate:
		return arrow.FixedWidthTypes.Date32
	case KindTime:
		return arrow.FixedWidthTypes.Time64us
	case KindTimestamp, KindTimestamptz, KindTimestampNs, KindTimestamptzNs:
		return arrowTimestamp(k)
	case KindString:
		return arrow.BinaryTypes.String
	case KindUUID:
		return &arrow.FixedSizeBinaryType{ByteWidth: 16}
	case KindFixed:
		return &arrow.FixedSizeBinaryType{ByteWidth: t.(FixedType).Len()}
	case KindBinary:
		return arrow.BinaryTypes.Binary
	case KindStruct:
		return arrow.StructOf(arrowFields(Children(t))...)
	case KindList:
		return arrow.ListOfField(arrowFields(Children(t))[0])
	case KindMap:
		entry := arrowFields(Children(t))
		return arrow.MapOfFields(entry[0], entry[1])
	default:
		return arrow.Null
	}
}

func arrowTimestamp(k Kind) arrow.DataType {
	t := &arrow.TimestampType{Unit: arrow.Microsecond}
	if k.TicksPerSecond() == 1e9 {
		t.Unit = arrow.Nanosecond
	}
	if k.HasZone() {
		t.TimeZone = "UTC"
	}
	return t
}

func arrowFields(fields []Field) []arrow.Field {
	converted := make([]arrow.Field, len(fields))
	for i, f := range fields {
		keys, values := []string{arrowFieldIDKey}, []string{strconv.Itoa(f.ID)}
		if KindOf(f.Type) == KindUUID {
			keys, values = append(keys, arrowExtensionKey), append(values, arrowUUIDName)
		}
		converted[i] = arrow.Field{
			Name:     f.Name,
			Type:     ArrowType(f.Type),
			Nullable: !f.Required,
			Metadata: arrow.NewMetadata(keys, values),
		}
	}
	return converted
}

package schema

import (
	"github.com/apache/iceberg-go"
)

type (
	// Schema is a table's list of fields.
	Schema = iceberg.Schema
	// Field is a named, typed member of a schema or struct.
	Field = iceberg.NestedField
	// Type is the type of a field.
	Type = iceberg.Type
	// StructType is a type with named fields.
	StructType = iceberg.StructType
	// ListType is a type with any number of elements.
	ListType = iceberg.ListType
	// MapType is a type with keys and values.
	MapType = iceberg.MapType
	// DecimalType is a fixed-point number of up to 38 digits.
	DecimalType = iceberg.DecimalType
	// FixedType is a byte string of one length.
	FixedType = iceberg.FixedType
	// NameMapping gives field IDs to the columns of files that have none.
	NameMapping = iceberg.NameMapping
)

// The primitive types that take no parameters.
var (
	Boolean       Type = iceberg.BooleanType{}
	Int           Type = iceberg.Int32Type{}
	Long          Type = iceberg.Int64Type{}
	Float         Type = iceberg.Float32Type{}
	Double        Type = iceberg.Float64Type{}
	Date          Type = iceberg.DateType{}
	Time          Type = iceberg.TimeType{}
	Timestamp     Type = iceberg.TimestampType{}
	Timestamptz   Type = iceberg.TimestampTzType{}
	TimestampNs   Type = iceberg.TimestampNsType{}
	TimestamptzNs Type = iceberg.TimestampTzNsType{}
	String        Type = iceberg.StringType{}
	UUID          Type = iceberg.UUIDType{}
	Binary        Type = iceberg.BinaryType{}
	Unknown       Type = iceberg.UnknownType{}
)

// Kind is a type without its parameters, for switching on.
type Kind uint8

// The kinds of type.
const (
	KindUnsupported Kind = iota
	KindBoolean
	KindInt
	KindLong
	KindFloat
	KindDouble
	KindDecimal
	KindDate
	KindTime
	KindTimestamp
	KindTimestamptz
	KindTimestampNs
	KindTimestamptzNs
	KindString
	KindUUID
	KindFixed
	KindBinary
	KindStruct
	KindList
	KindMap
	// KindUnknown is that of a column that is always null, until it is given a type.
	KindUnknown
	// KindOpaque is that of variant, geometry and geography. A table keeps such
	// columns, whose values cannot be read or written here.
	KindOpaque
)

// KindOf returns the kind of t.
func KindOf(t Type) Kind {
	switch t.(type) {
	case iceberg.BooleanType:
		return KindBoolean
	case iceberg.Int32Type:
		return KindInt
	case iceberg.Int64Type:
		return KindLong
	case iceberg.Float32Type:
		return KindFloat
	case iceberg.Float64Type:
		return KindDouble
	case DecimalType:
		return KindDecimal
	case iceberg.DateType:
		return KindDate
	case iceberg.TimeType:
		return KindTime
	case iceberg.TimestampType:
		return KindTimestamp
	case iceberg.TimestampTzType:
		return KindTimestamptz
	case iceberg.TimestampNsType:
		return KindTimestampNs
	case iceberg.TimestampTzNsType:
		return KindTimestamptzNs
	case iceberg.StringType:
		return KindString
	case iceberg.UUIDType:
		return KindUUID
	case FixedType:
		return KindFixed
	case iceberg.BinaryType:
		return KindBinary
	case *StructType:
		return KindStruct
	case *ListType:
		return KindList
	case *MapType:
		return KindMap
	case iceberg.UnknownType:
		return KindUnknown
	case iceberg.VariantType, iceberg.GeometryType, iceberg.GeographyType:
		return KindOpaque
	}
	return KindUnsupported
}

// IsPrimitive reports whether a [Value] can hold the kind.
func (k Kind) IsPrimitive() bool { return k >= KindBoolean && k <= KindBinary }

// IsFloat reports whether the kind has a NaN.
func (k Kind) IsFloat() bool { return k == KindFloat || k == KindDouble }

// IsTimestamp reports whether the kind is a timestamp of any zone and unit.
func (k Kind) IsTimestamp() bool { return k >= KindTimestamp && k <= KindTimestamptzNs }

// IsInteger reports whether the kind is stored as a whole number, as dates and
// times are.
func (k Kind) IsInteger() bool {
	return k == KindInt || k == KindLong || k >= KindDate && k <= KindTimestamptzNs
}

// HasZone reports whether the kind is an instant rather than a wall-clock time.
func (k Kind) HasZone() bool { return k == KindTimestamptz || k == KindTimestamptzNs }

// TicksPerSecond returns the resolution of a time or timestamp kind.
func (k Kind) TicksPerSecond() int64 {
	if k == KindTimestampNs || k == KindTimestamptzNs {
		return 1e9
	}
	return 1e6
}

// Children returns the fields of a struct, the element of a list, or the key
// and value of a map. A primitive has none.
func Children(t Type) []Field {
	if nested, ok := t.(iceberg.NestedType); ok {
		return nested.Fields()
	}
	return nil
}

// IsStored reports whether lakekit's data files hold a column of type t. They leave
// out unknown and opaque columns, and those that are nothing without one.
func IsStored(t Type) bool {
	if KindOf(t).IsPrimitive() {
		return true
	}
	children, stored := Children(t), 0
	for _, child := range children {
		if IsStored(child.Type) {
			stored++
		}
	}
	return stored > 0 && (KindOf(t) == KindStruct || stored == len(children))
}

// withFields returns a schema with the ID and the key of s.
func withFields(s *Schema, fields []Field) *Schema {
	return iceberg.NewSchemaWithIdentifiers(s.ID, s.IdentifierFieldIDs, fields...)
}

// WithChildren returns a type like the nested type t, with other [Children].
func WithChildren(t Type, children []Field) Type {
	switch t.(type) {
	case *ListType:
		element := children[0]
		return &ListType{ElementID: element.ID, Element: element.Type, ElementRequired: element.Required}
	case *MapType:
		key, value := children[0], children[1]
		return &MapType{KeyID: key.ID, KeyType: key.Type, ValueID: value.ID, ValueType: value.Type, ValueRequired: value.Required}
	case *StructType:
		return &StructType{FieldList: children}
	}
	return t
}

// Metrics describes one column of one data file. A count of -1 and a nil bound
// are not known. Bounds cover the values other than null and NaN.
type Metrics struct {
	FieldID                   int
	Size, Values, Nulls, NaNs int64
	Lower, Upper              Value
}

package datafile

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/lakekit/lakekit/schema"
)

// schemaElement stands in for format.SchemaElement, which drops a field ID of 0.
type schemaElement struct {
	Type        thrift.Null[format.Type]                `thrift:"1,optional"`
	TypeLength  int32                                   `thrift:"2,optional"`
	Repetition  thrift.Null[format.FieldRepetitionType] `thrift:"3,optional"`
	Name        string                                  `thrift:"4,required"`
	NumChildren int32                                   `thrift:"5,optional"`
	Converted   thrift.Null[deprecated.ConvertedType]   `thrift:"6,optional"`
	Scale       thrift.Null[int32]                      `thrift:"7,optional"`
	Precision   int32                                   `thrift:"8,optional"`
	FieldID     thrift.Null[int32]                      `thrift:"9,optional"`
	Logical     format.LogicalType                      `thrift:"10,optional"`
}

// A hop leads from an Arrow array to one of its children.
type hop struct {
	child    int  // position in a struct, or intoList
	optional bool // the child may be null
	name     string
}

const intoList = -1

// A leafSpec describes one Parquet column.
type leafSpec struct {
	id       int
	name     string // in full, as the table spells it
	kind     schema.Kind
	physical format.Type
	width    int      // bytes of a value; 0 where they vary
	path     []string // in the Parquet schema
	hops     []hop    // from the batch to the column's array
	maxDef   byte
	maxRep   byte
	metrics  metricsMode
}

// bytewise reports whether values are byte strings rather than numbers.
func (l *leafSpec) bytewise() bool {
	return l.physical == format.ByteArray || l.physical == format.FixedLenByteArray
}

// enter returns the spec of a child of the group that l stands for.
func (l leafSpec) enter(child int, f schema.Field, parquetName string) leafSpec {
	if l.name != "" {
		l.name += "."
	}
	l.id, l.name, l.kind = f.ID, l.name+f.Name, schema.KindOf(f.Type)
	l.path = append(slices.Clip(l.path), parquetName)
	l.hops = append(slices.Clip(l.hops), hop{child: child, optional: !f.Required, name: l.name})
	if !f.Required {
		l.maxDef++
	}
	return l
}

func (e *Encoder) addSchema(s *schema.Schema) error {
	fields := s.Fields()
	if countStored(fields) == 0 {
		return errors.New("a table without columns that can be stored can hold no rows")
	}
	e.leaves = make([]leafSpec, 0, len(fields))
	e.elements = append(make([]schemaElement, 0, 1+len(fields)), schemaElement{Name: "table", NumChildren: countStored(fields)})
	return e.addFields(leafSpec{}, fields)
}

func countStored(fields []schema.Field) (n int32) {
	for _, f := range fields {
		if !leftOut(f) {
			n++
		}
	}
	return n
}

// leftOut reports whether a field can only be null, and so has no column in a file.
func leftOut(f schema.Field) bool { return !f.Required && !schema.IsStored(f.Type) }

func (e *Encoder) addFields(parent leafSpec, fields []schema.Field) error {
	taken := make(map[string]bool, len(fields))
	for i, f := range fields {
		if leftOut(f) {
			continue
		}
		name := f.Name
		if !e.keepNames {
			name = schema.SanitizeName(name)
		}
		for taken[name] { // "a.b" and "a_x2Eb" sanitise alike; readers go by ID.
			name += "_" + strconv.Itoa(f.ID)
		}
		taken[name] = true
		if err := e.addField(parent.enter(i, f, name), f); err != nil {
			return err
		}
	}
	return nil
}

func (e *Encoder) addField(l leafSpec, f schema.Field) error {
	if l.maxDef >= math.MaxUint8-1 {
		return fmt.Errorf("column %q is nested too deeply to write", l.name)
	}
	el := schemaElement{Name: l.path[len(l.path)-1], FieldID: thrift.New(int32(f.ID)), Repetition: thrift.New(format.Optional)}
	if f.Required {
		el.Repetition = thrift.New(format.Required)
	}
	switch t := f.Type.(type) {
	case *schema.StructType:
		if el.NumChildren = countStored(t.FieldList); el.NumChildren == 0 {
			return fmt.Errorf("column %q is a struct without fields, which Parquet cannot hold", l.name)
		}
		e.elements = append(e.elements, el)
		return e.addFields(l, t.FieldList)
	case *schema.ListType:
		el.annotate(&format.ListType{}, deprecated.List)
		element := t.ElementField()
		return e.addField(e.addRepeated(l, el, "list", 1).enter(intoList, element, "element"), element)
	case *schema.MapType:
		el.annotate(&format.MapType{}, deprecated.Map)
		l = e.addRepeated(l, el, "key_value", 2)
		l.hops = append(slices.Clip(l.hops), hop{child: intoList, name: l.name}) // Arrow's map is a list of structs.
		return e.addFields(l, []schema.Field{t.KeyField(), t.ValueField()})
	}
	if !el.setPrimitive(&l, f.Type) {
		return fmt.Errorf("column %q has type %s, which lakekit cannot write", l.name, f.Type)
	}
	e.elements, e.leaves = append(e.elements, el), append(e.leaves, l)
	return nil
}

// addRepeated adds the two outer levels of a list or map.
func (e *Encoder) addRepeated(l leafSpec, outer schemaElement, name string, children int32) leafSpec {
	outer.NumChildren = 1
	e.elements = append(e.elements, outer, schemaElement{Name: name, NumChildren: children, Repetition: thrift.New(format.Repeated)})
	l.path = append(slices.Clip(l.path), name)
	l.maxDef++
	l.maxRep++
	return l
}

func (el *schemaElement) annotate(logical format.LogicalTypeValue, converted deprecated.ConvertedType) {
	el.Logical.Value, el.Converted = logical, thrift.New(converted)
}

// setPrimitive gives el and l the Parquet type that Iceberg Java uses for t.
func (el *schemaElement) setPrimitive(l *leafSpec, t schema.Type) bool {
	micros := format.TimeUnit{Value: &format.MicroSeconds{}}
	l.physical, l.width = format.Int64, 8
	switch l.kind {
	case schema.KindBoolean:
		l.physical, l.width = format.Boolean, 1
	case schema.KindInt:
		l.physical, l.width = format.Int32, 4
	case schema.KindLong:
	case schema.KindFloat:
		l.physical, l.width = format.Float, 4
	case schema.KindDouble:
		l.physical = format.Double
	case schema.KindDate:
		l.physical, l.width = format.Int32, 4
		el.annotate(&format.DateType{}, deprecated.Date)
	case schema.KindTime:
		el.annotate(&format.TimeType{Unit: micros}, deprecated.TimeMicros)
	case schema.KindTimestamp, schema.KindTimestamptz:
		el.annotate(&format.TimestampType{IsAdjustedToUTC: l.kind == schema.KindTimestamptz, Unit: micros}, deprecated.TimestampMicros)
	case schema.KindTimestampNs, schema.KindTimestamptzNs:
		nanos := format.TimeUnit{Value: &format.NanoSeconds{}}
		el.Logical.Value = &format.TimestampType{IsAdjustedToUTC: l.kind == schema.KindTimestamptzNs, Unit: nanos}
	case schema.KindString:
		l.physical, l.width = format.ByteArray, 0
		el.annotate(&format.StringType{}, deprecated.UTF8)
	case schema.KindBinary:
		l.physical, l.width = format.ByteArray, 0
	case schema.KindUUID:
		l.physical, l.width = format.FixedLenByteArray, 16
		el.Logical.Value = &format.UUIDType{}
	case schema.KindFixed:
		l.physical, l.width = format.FixedLenByteArray, t.(schema.FixedType).Len()
	case schema.KindDecimal:
		el.setDecimal(l, t.(schema.DecimalType))
	default:
		return false
	}
	el.Type = thrift.New(l.physical)
	if l.physical == format.FixedLenByteArray {
		el.TypeLength = int32(l.width)
	}
	return true
}

func (el *schemaElement) setDecimal(l *leafSpec, t schema.DecimalType) {
	el.Precision, el.Scale = int32(t.Precision()), thrift.New(int32(t.Scale()))
	el.annotate(&format.DecimalType{Precision: el.Precision, Scale: el.Scale.V}, deprecated.Decimal)
	switch {
	case el.Precision <= 9:
		l.physical, l.width = format.Int32, 4
	case el.Precision > 18:
		signedBits := float64(el.Precision)*math.Log2(10) + 1
		l.physical, l.width = format.FixedLenByteArray, int(math.Ceil(signedBits/8))
	}
}

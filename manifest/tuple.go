package manifest

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"

	"github.com/apache/iceberg-go"

	"github.com/lakekit/lakekit/internal/avro"
	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
)

// tupleDecoder turns a manifest's partition record into a tuple of the spec's
// current types.
type tupleDecoder struct {
	width  int
	fields []storedField
	opaque bool // some values have no type that is understood
}

type storedField struct {
	avro.Field
	position int // in the tuple, or -1
	kind     schema.Kind
}

func newTupleDecoder(record *avro.Type, spec *partition.Spec, types []schema.Type) (tupleDecoder, error) {
	d := tupleDecoder{width: len(types)}
	if record != nil {
		for _, field := range record.Fields {
			d.fields = append(d.fields, storedField{Field: field, position: -1})
		}
	}
	for i, t := range types {
		field := spec.Field(i)
		_, void := field.Transform.(iceberg.VoidTransform)
		_, unknown := field.Transform.(iceberg.UnknownTransform)
		at := slices.IndexFunc(d.fields, func(f storedField) bool { return f.ID == field.FieldID })
		switch kind := schema.KindOf(t); {
		case at >= 0 && !unknown && holds(d.fields[at].Type.NonNull(), kind):
			d.fields[at].position, d.fields[at].kind = i, kind
		case void, unknown, !kind.IsPrimitive(): // no filter or reader looks at these, so they stay null
		case at < 0:
			return d, fmt.Errorf("it lacks partition field %q (ID %d)", field.Name, field.FieldID)
		default:
			return d, fmt.Errorf("partition field %q is stored as Avro %s, which cannot hold a %s",
				field.Name, d.fields[at].Type.NonNull().Kind, schema.FormatType(t))
		}
	}
	d.opaque = slices.ContainsFunc(d.fields, func(f storedField) bool { return f.position < 0 })
	return d, nil
}

// holds reports whether an Avro type can store a kind, or one that was widened to it.
func holds(t *avro.Type, kind schema.Kind) bool {
	switch t.Kind {
	case avro.Boolean:
		return kind == schema.KindBoolean
	case avro.Int:
		return kind == schema.KindInt || kind == schema.KindDate || kind == schema.KindLong
	case avro.Long:
		return kind.IsInteger()
	case avro.Float:
		return kind.IsFloat()
	case avro.Double:
		return kind == schema.KindDouble
	case avro.Bytes, avro.String, avro.Fixed:
		return kind == schema.KindDecimal || kind >= schema.KindString && kind <= schema.KindBinary
	default:
		return false
	}
}

// decode fills tuple with values that it appends to buf, and returns buf.
func (d *tupleDecoder) decode(c *avro.Cursor, tuple partition.Tuple, buf []byte) []byte {
	if buf == nil {
		buf = make([]byte, 0, 8*d.width) // an empty string must not be nil
	}
	for i := range d.fields {
		field := &d.fields[i]
		switch t := c.Branch(field.Type); {
		case t == nil:
		case field.position < 0:
			c.Skip(t)
		default:
			start := len(buf)
			var ok bool
			if buf, ok = readValue(c, buf, t, field.kind); !ok {
				c.Fail(fmt.Errorf("a value of partition field %.40q does not fit its type", field.Name))
			}
			tuple[field.position] = buf[start:len(buf):len(buf)]
		}
	}
	return buf
}

func readValue(c *avro.Cursor, dst []byte, t *avro.Type, kind schema.Kind) (_ []byte, ok bool) {
	var stored schema.Value
	switch t.Kind {
	case avro.Int, avro.Long:
		n, start := c.Long(), len(dst)
		dst = schema.AppendInt(dst, kind, n)
		return dst, schema.Value(dst[start:]).Int() == n
	case avro.Boolean:
		return avro.AppendBool(dst, c.Bool()), true
	case avro.Float:
		stored = c.Fixed(4)
	case avro.Double:
		stored = c.Fixed(8)
	case avro.Fixed:
		stored = c.Fixed(int64(t.Size))
	default:
		stored = c.Bytes()
	}
	switch {
	case !kind.Decodes(stored):
		return dst, false
	case kind.IsFloat():
		return append(dst, schema.FloatValue(kind, stored.Float())...), true
	case kind == schema.KindDecimal:
		return column.AppendDecimal(dst, stored.Decimal()), true
	}
	return append(dst, stored...), true
}

// valueType is how a manifest that we write stores one partition field.
type valueType struct {
	kind schema.Kind
	size int // of an Avro fixed
}

func valueTypeOf(t schema.Type) valueType {
	v := valueType{kind: schema.KindOf(t)}
	switch t := t.(type) {
	case schema.FixedType:
		v.size = t.Len()
	case schema.DecimalType:
		largest := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(t.Precision())), nil)
		v.size = largest.BitLen()/8 + 1 // with a sign bit
	case iceberg.UUIDType:
		v.size = 16
	}
	return v
}

var errValue = errors.New("its value does not fit its type")

// append encodes a value that is not null.
func (t valueType) append(dst []byte, v schema.Value) ([]byte, error) {
	switch k := t.kind; {
	case !k.Decodes(v):
		return dst, errValue
	case k == schema.KindBoolean:
		return avro.AppendBool(dst, v.Int() != 0), nil
	case k.IsInteger():
		return avro.AppendLong(dst, v.Int()), nil
	case k.IsFloat():
		return append(dst, schema.FloatValue(k, v.Float())...), nil
	case k == schema.KindString || k == schema.KindBinary:
		return avro.AppendBytes(dst, v), nil
	case k == schema.KindDecimal && len(v) < t.size:
		for range t.size - len(v) {
			dst = append(dst, byte(int8(v[0])>>7)) // extends the sign
		}
	case len(v) != t.size:
		return dst, errValue
	}
	return append(dst, v...), nil
}

// cover widens the summary to hold v, which it may keep.
func (s *Summary) cover(kind schema.Kind, v schema.Value) {
	switch {
	case v == nil:
		s.NoNulls = false
	case v.IsNaN(kind):
		s.NoNaNs = false
	default:
		s.Lower, s.Upper = widen(kind, s.Lower, s.Upper, v)
	}
}

func (s *Summary) mayHold(kind schema.Kind, v schema.Value) bool {
	usable := func(bound schema.Value) bool { return bound != nil && kind.Decodes(bound) && !bound.IsNaN(kind) }
	switch {
	case v == nil:
		return !s.NoNulls
	case kind == schema.KindUUID || !kind.Decodes(v): // writers disagree on the order of UUIDs
		return true
	case v.IsNaN(kind):
		return !s.NoNaNs
	}
	return (!usable(s.Lower) || schema.Compare(kind, s.Lower, v) <= 0) && (!usable(s.Upper) || schema.Compare(kind, v, s.Upper) <= 0)
}

// below is the order of bounds, in which -0 comes before 0.
func below(kind schema.Kind, a, b schema.Value) bool {
	order := schema.Compare(kind, a, b)
	return order < 0 || order == 0 && kind.IsFloat() && math.Signbit(a.Float()) && !math.Signbit(b.Float())
}

package datafile

import (
	"fmt"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/lakekit/lakekit/schema"
)

// meaning is what a column's annotation says of its physical values.
type meaning uint8

const (
	meansItself meaning = iota
	meansUnsigned
	meansDecimal
	meansDate
	meansTime
	meansTimestamp
	meansText
	meansUUID
	meansFloat16
	meansNull
	meansUnordered // intervals and shapes: bytes whose statistics mean nothing
)

// storedType is the type of a column in a file, with Parquet's two generations
// of annotations made one.
type storedType struct {
	physical format.Type
	// width is the bytes of a decoded value: 1 for a boolean, 0 if it varies,
	// and -1 if the type is not valid.
	width            int
	meaning          meaning
	precision, scale int
	tick             time.Duration
	utc              bool
}

func storedTypeOf(e *fileElement) storedType {
	t := storedType{physical: e.Type.V, width: -1}
	switch t.physical {
	case format.Boolean:
		t.width = 1
	case format.Int32, format.Float:
		t.width = 4
	case format.Int64, format.Double:
		t.width = 8
	case format.Int96:
		t.width, t.meaning, t.tick, t.utc = 12, meansTimestamp, time.Nanosecond, true
		return t
	case format.ByteArray:
		t.width = 0
	case format.FixedLenByteArray:
		if e.TypeLength > 0 && e.TypeLength <= 1<<20 {
			t.width = int(e.TypeLength)
		}
	}
	if e.Logical.Value != nil {
		t.annotate(e.Logical.Value)
	} else if e.Converted.Valid {
		t.annotateAsOfOld(e)
	}
	return t
}

func (t *storedType) annotate(logical format.LogicalTypeValue) {
	switch l := logical.(type) {
	case *format.StringType, *format.EnumType, *format.JsonType:
		t.meaning = meansText
	case *format.UUIDType:
		t.meaning = meansUUID
	case *format.Float16Type:
		t.meaning = meansFloat16
	case *format.NullType:
		t.meaning = meansNull
	case *format.DateType:
		t.meaning = meansDate
	case *format.GeometryType, *format.GeographyType:
		t.meaning = meansUnordered
	case *format.DecimalType:
		t.meaning, t.precision, t.scale = meansDecimal, int(l.Precision), int(l.Scale)
	case *format.TimeType:
		t.meaning, t.tick = meansTime, tickOf(l.Unit)
	case *format.TimestampType:
		t.meaning, t.tick, t.utc = meansTimestamp, tickOf(l.Unit), l.IsAdjustedToUTC
	case *format.IntType:
		// Narrower unsigned numbers are the same when read as signed.
		if !l.IsSigned && l.BitWidth >= 32 {
			t.meaning = meansUnsigned
		}
	}
}

func tickOf(unit format.TimeUnit) time.Duration {
	if unit.Value == nil {
		return 0
	}
	return unit.Value.Duration()
}

func (t *storedType) annotateAsOfOld(e *fileElement) {
	switch e.Converted.V {
	case deprecated.UTF8, deprecated.Enum, deprecated.Json:
		t.meaning = meansText
	case deprecated.Decimal:
		t.meaning, t.precision, t.scale = meansDecimal, int(e.Precision), int(e.Scale)
	case deprecated.Date:
		t.meaning = meansDate
	case deprecated.TimeMillis:
		t.meaning, t.tick = meansTime, time.Millisecond
	case deprecated.TimeMicros:
		t.meaning, t.tick = meansTime, time.Microsecond
	case deprecated.TimestampMillis:
		t.meaning, t.tick, t.utc = meansTimestamp, time.Millisecond, true
	case deprecated.TimestampMicros:
		t.meaning, t.tick, t.utc = meansTimestamp, time.Microsecond, true
	case deprecated.Uint32, deprecated.Uint64:
		t.meaning = meansUnsigned
	case deprecated.Interval:
		t.meaning = meansUnordered
	}
}

func (t storedType) isInteger() bool { return t.physical == format.Int32 || t.physical == format.Int64 }

func (t storedType) isBytes() bool {
	return t.physical == format.ByteArray || t.physical == format.FixedLenByteArray
}

// natural returns the Iceberg type that holds the column's values. Timestamps
// are in microseconds; see [File.readAsMicroseconds].
func (t storedType) natural() (schema.Type, error) {
	const maxPrecision, uint64Digits = 38, 20
	switch t.meaning {
	case meansUnsigned:
		if t.physical == format.Int32 {
			return schema.Long, nil
		}
		return iceberg.DecimalTypeOf(uint64Digits, 0), nil
	case meansDecimal:
		if t.precision < 1 || t.precision > maxPrecision || t.scale < 0 || t.scale > t.precision {
			return nil, fmt.Errorf("decimal(%d,%d) is not supported; Iceberg holds up to %d digits", t.precision, t.scale, maxPrecision)
		}
		return iceberg.DecimalTypeOf(t.precision, t.scale), nil
	case meansDate:
		return schema.Date, nil
	case meansTime:
		return schema.Time, nil
	case meansTimestamp:
		if t.utc {
			return schema.Timestamptz, nil
		}
		return schema.Timestamp, nil
	case meansText, meansNull:
		return schema.String, nil
	case meansUUID:
		return schema.UUID, nil
	case meansFloat16:
		return schema.Float, nil
	default:
		return t.unannotated(), nil
	}
}

func (t storedType) unannotated() schema.Type {
	switch t.physical {
	case format.Boolean:
		return schema.Boolean
	case format.Int32:
		return schema.Int
	case format.Int64:
		return schema.Long
	case format.Float:
		return schema.Float
	case format.Double:
		return schema.Double
	case format.FixedLenByteArray:
		return iceberg.FixedTypeOf(t.width)
	default:
		return schema.Binary
	}
}

func (t storedType) String() string {
	if natural, err := t.natural(); err == nil {
		return fmt.Sprintf("%s (%s)", schema.FormatType(natural), t.physical)
	}
	return t.physical.String()
}

package ingest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/lakekit/lakekit/internal/parallel"
	"github.com/lakekit/lakekit/schema"
)

// ErrNoEventSchema refuses to infer a table from [Debezium] events without a schema.
var ErrNoEventSchema = errors.New("the event has no schema, and its values do not tell their types")

// connectSchema is Kafka Connect's description of a value.
type connectSchema struct {
	Type       string            `json:"type"`
	Name       string            `json:"name"`  // of a logical type
	Field      string            `json:"field"` // its name in a struct
	Default    jsontext.Value    `json:"default"`
	Parameters map[string]scalar `json:"parameters"`
	Fields     []*connectSchema  `json:"fields"`
	Items      *connectSchema    `json:"items"`
	Keys       *connectSchema    `json:"keys"`
	Values     *connectSchema    `json:"values"`
}

const (
	connectDecimal  = "org.apache.kafka.connect.data.Decimal"
	variableDecimal = "io.debezium.data.VariableScaleDecimal"
	day             = 24 * time.Hour
)

// logical returns the column type that a logical type stands for, or nil. The unit
// is that of a time which is written as a number.
func (c *connectSchema) logical() (t schema.Type, unit time.Duration) {
	switch c.Name {
	case "io.debezium.time.Date", "org.apache.kafka.connect.data.Date":
		return schema.Date, day
	case "io.debezium.time.Time", "org.apache.kafka.connect.data.Time":
		return schema.Time, time.Millisecond
	case "io.debezium.time.MicroTime":
		return schema.Time, time.Microsecond
	case "io.debezium.time.NanoTime":
		return schema.Time, time.Nanosecond
	case "io.debezium.time.Timestamp", "org.apache.kafka.connect.data.Timestamp":
		return schema.Timestamp, time.Millisecond
	case "io.debezium.time.MicroTimestamp":
		return schema.Timestamp, time.Microsecond
	case "io.debezium.time.NanoTimestamp":
		return schema.Timestamp, time.Nanosecond
	case "io.debezium.time.IsoDate":
		return schema.Date, 0
	case "io.debezium.time.IsoTime", "io.debezium.time.ZonedTime":
		return schema.Time, 0
	case "io.debezium.time.IsoTimestamp":
		return schema.Timestamp, 0
	case "io.debezium.time.ZonedTimestamp":
		return schema.Timestamptz, 0
	case "io.debezium.data.Uuid":
		return schema.UUID, 0
	case variableDecimal:
		return schema.String, 0 // no one scale holds them all
	case connectDecimal:
		precision, _ := strconv.Atoi(string(cmp.Or(c.Parameters["connect.decimal.precision"], "38")))
		if scale, err := c.scale(); err == nil && 0 <= scale && scale <= precision && 0 < precision && precision <= 38 {
			return iceberg.DecimalTypeOf(precision, scale), 0
		}
		return schema.String, 0
	}
	return nil, 0
}

func (c *connectSchema) scale() (int, error) {
	scale, err := strconv.Atoi(string(c.Parameters["scale"]))
	if err != nil {
		return 0, errors.New("the event's schema gives the decimal no scale")
	}
	return scale, nil
}

// rowSchema returns the part of an event's schema that describes its row, or nil if
// the event has no schema.
func rowSchema(written jsontext.Value) (*connectSchema, error) {
	if written.Kind() != '{' {
		return nil, nil
	}
	var envelope connectSchema
	if err := json.Unmarshal(written, &envelope); err != nil || !envelope.isWhole() {
		return nil, errors.New(`its "schema" is not one of Kafka Connect's`)
	}
	i := slices.IndexFunc(envelope.Fields, func(f *connectSchema) bool { return f.Field == "after" })
	if i < 0 {
		return nil, errors.New(`its "schema" has no field "after"`)
	}
	return envelope.Fields[i], nil
}

// isWhole reports whether c has all the parts that its type needs.
func (c *connectSchema) isWhole() bool {
	switch {
	case c == nil, slices.ContainsFunc(c.Fields, func(f *connectSchema) bool { return !f.isWhole() }):
		return false
	case c.Type == "array":
		return c.Items.isWhole()
	case c.Type == "map":
		return c.Keys.isWhole() && c.Values.isWhole()
	}
	return true
}

func (c *connectSchema) dataType() schema.Type {
	if t, _ := c.logical(); t != nil {
		return t
	}
	switch c.Type {
	case "boolean":
		return schema.Boolean
	case "int8", "int16", "int32":
		return schema.Int
	case "int64":
		return schema.Long
	case "float", "float32":
		return schema.Float
	case "double", "float64":
		return schema.Double
	case "bytes":
		return schema.Binary
	case "array":
		return &schema.ListType{Element: c.Items.dataType()}
	case "map":
		return &schema.MapType{KeyType: c.Keys.dataType(), ValueType: c.Values.dataType()}
	case "struct":
		fields := make([]schema.Field, len(c.Fields))
		for i, f := range c.Fields {
			fields[i] = schema.Field{Name: f.Field, Type: f.dataType()}
		}
		return &schema.StructType{FieldList: fields}
	}
	return schema.String
}

func (f *debeziumFile) infer(ctx context.Context, _ *schema.Schema) (*shape, error) {
	return mergeAll(parallel.Map(ctx, f.chunks(chunkCells), func(c jsonChunk) (*shape, error) {
		found := &shape{}
		var e event
		var last jsontext.Value
		return found, c.eachObject(func(r *jsonReader) error {
			if hasRow, err := e.read(r); err != nil || !hasRow || last != nil && bytes.Equal(last, e.Schema) {
				return err
			}
			last = e.Schema.Clone()
			row, err := rowSchema(last)
			if row == nil {
				return cmp.Or(err, ErrNoEventSchema)
			}
			declared := &shape{seen: sawObject}
			for _, field := range row.Fields {
				member, err := declared.member([]byte(field.Field))
				if err != nil {
					return fmt.Errorf("its schema: %w", err)
				}
				member.declared = field.dataType()
			}
			return found.merge(declared)
		})
	}))
}

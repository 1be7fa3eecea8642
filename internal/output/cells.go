package output

import (
	"fmt"
	"math"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/schema"
)

// cells turns the values of one array into text.
type cells struct {
	field schema.Field
	kind  schema.Kind
	zone  *time.Location
	array arrow.Array

	values   *column.Cells // of a primitive
	children []*cells
	offsets  []int32 // of a list or a map
	// label is the field's name as a JSON object has it, with the colon.
	label []byte
	// fault, shared by a row's cells, is set if a value has no form in JSON.
	fault *error
}

// rowCells returns the batch's rows as the cells of a struct.
func rowCells(s *schema.Schema, batch arrow.RecordBatch, zone *time.Location) *cells {
	row := &cells{kind: schema.KindStruct, zone: zone, fault: new(error)}
	row.addChildren(s.Fields(), batch.Columns()...)
	return row
}

func (c *cells) addChildren(fields []schema.Field, arrays ...arrow.Array) {
	for i, f := range fields {
		child := &cells{field: f, kind: schema.KindOf(f.Type), zone: c.zone, array: arrays[i], fault: c.fault}
		child.label = append(child.quote(nil, []byte(f.Name)), ':')
		below := schema.Children(f.Type)
		switch a := arrays[i].(type) {
		case *array.Struct:
			for j := range below {
				child.addChildren(below[j:j+1], a.Field(j))
			}
		case *array.Map:
			child.offsets = column.Offsets(a)
			child.addChildren(below, a.Keys(), a.Items())
		case *array.List:
			child.offsets = column.Offsets(a)
			child.addChildren(below, a.ListValues())
		default:
			child.values = column.NewCells(a)
		}
		c.children = append(c.children, child)
	}
}

// appendText appends cell i without quotes, a nested one in JSON. For null it
// appends nothing, and reports false.
func (c *cells) appendText(dst []byte, i int) ([]byte, bool) {
	if c.values == nil {
		if c.array.IsNull(i) {
			return dst, false
		}
		return c.appendJSON(dst, i), true
	}
	value := c.values.At(i)
	if value == nil {
		return dst, false
	}
	return schema.AppendText(dst, c.field.Type, value, c.zone), true
}

func (c *cells) appendJSON(dst []byte, i int) []byte {
	switch {
	case c.values != nil:
		return c.appendJSONValue(dst, c.values.At(i))
	case c.array.IsNull(i):
		return append(dst, "null"...)
	case c.kind == schema.KindStruct:
		return c.appendObject(dst, i)
	case c.kind == schema.KindList:
		dst = append(dst, '[')
		for j := c.offsets[i]; j < c.offsets[i+1]; j++ {
			dst = append(c.children[0].appendJSON(dst, int(j)), ',')
		}
		return closeWith(dst, ']')
	}
	dst = append(dst, '{')
	var key []byte
	for j := c.offsets[i]; j < c.offsets[i+1]; j++ {
		key, _ = c.children[0].appendText(key[:0], int(j))
		dst = append(c.quote(dst, key), ':')
		dst = append(c.children[1].appendJSON(dst, int(j)), ',')
	}
	return closeWith(dst, '}')
}

func (c *cells) appendObject(dst []byte, i int) []byte {
	dst = append(dst, '{')
	for _, child := range c.children {
		dst = append(child.appendJSON(append(dst, child.label...), i), ',')
	}
	return closeWith(dst, '}')
}

// closeWith puts closer in place of the comma that follows the last item.
func closeWith(dst []byte, closer byte) []byte {
	if dst[len(dst)-1] == ',' {
		dst = dst[:len(dst)-1]
	}
	return append(dst, closer)
}

// appendJSONValue writes numbers with all their digits. JSON has no NaN or
// infinity, so those are strings.
func (c *cells) appendJSONValue(dst []byte, value schema.Value) []byte {
	switch {
	case value == nil:
		return append(dst, "null"...)
	case c.kind == schema.KindString:
		return c.quote(dst, value)
	case c.kind == schema.KindBoolean,
		isNumber(c.kind) && (!c.kind.IsFloat() || math.Abs(value.Float()) <= math.MaxFloat64):
		return schema.AppendText(dst, c.field.Type, value, c.zone)
	}
	return append(schema.AppendText(append(dst, '"'), c.field.Type, value, c.zone), '"')
}

func (c *cells) quote(dst, text []byte) []byte {
	dst, err := jsontext.AppendQuote(dst, text)
	if err != nil {
		*c.fault = fmt.Errorf("column %q holds %.60q, which is not UTF-8 and so cannot be JSON", c.field.Name, text)
	}
	return dst
}

func isNumber(k schema.Kind) bool {
	return k == schema.KindInt || k == schema.KindLong || k == schema.KindDecimal || k.IsFloat()
}

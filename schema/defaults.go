package schema

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/lakekit/lakekit/internal/column"
)

// A Default is one of a field's two default values. A [Field] holds each as decoded
// JSON, in which a number is a [json.Number] and so keeps all its digits.
type Default uint8

const (
	// InitialDefault is a field's value in the files that were written before it was added.
	InitialDefault Default = iota
	// WriteDefault is a field's value in new rows that leave it out.
	WriteDefault
)

// String returns the default's name in table metadata.
func (d Default) String() string { return [...]string{"initial-default", "write-default"}[d] }

func (d Default) in(f *Field) *any {
	if d == InitialDefault {
		return &f.InitialDefault
	}
	return &f.WriteDefault
}

// Cell returns f's default as a canonical array of one cell, or nil if it is null.
func (d Default) Cell(f Field) (arrow.Array, error) {
	stored := *d.in(&f)
	if stored == nil {
		return nil, nil
	}
	cell, err := d.array(f.Type, []any{stored})
	if err != nil {
		return nil, fmt.Errorf("its %s: %w", d, err)
	}
	return cell, nil
}

// Text returns f's default as JSON, or "" if it is null.
func (d Default) Text(f Field) string {
	stored := *d.in(&f)
	if stored == nil {
		return ""
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(stored); err != nil {
		return fmt.Sprint(stored)
	}
	return strings.TrimSpace(text.String())
}

// Set makes v, a primitive or nil for null, the default of f.
func (d Default) Set(f *Field, v Value) error {
	if v == nil {
		*d.in(f) = nil
		return nil
	}
	k, text := KindOf(f.Type), string(AppendText(nil, f.Type, v, nil))
	var stored any = text
	switch {
	case !k.IsPrimitive():
		return errNoDefault(f.Type)
	case k == KindBoolean:
		stored = v.Int() != 0
	case k.IsFloat() && !(math.Abs(v.Float()) <= math.MaxFloat64):
		return fmt.Errorf("%s cannot be a default: table metadata has no way to write it", text)
	case k.IsFloat() && !strings.ContainsAny(text, ".e"):
		stored = json.Number(text + ".0") // Java takes no whole number for a float
	case k.IsFloat() || k == KindInt || k == KindLong:
		stored = json.Number(text)
	case (k == KindDate || k.IsTimestamp()) && v.Time(k).Year() > 9999:
		return fmt.Errorf("%s cannot be a default: other engines read none past the year 9999", text)
	}
	*d.in(f) = stored
	return nil
}

func errNoDefault(t Type) error {
	if KindOf(t) == KindStruct {
		return errors.New("a struct takes no default but null; give its fields defaults")
	}
	return fmt.Errorf("type %s takes no default but null", FormatType(t))
}

// carry gives to, which is from with a wider type, the same default.
func (d Default) carry(from Field, to *Field) error {
	cell, err := d.Cell(from)
	if cell == nil {
		return err
	}
	v := KindOf(to.Type).Widened(column.NewCells(cell).At(0))
	if v == nil {
		return fmt.Errorf("its %s does not fit %s", d, FormatType(to.Type))
	}
	return d.Set(to, v)
}

// array converts values in Iceberg's JSON form, of which nil is null.
func (d Default) array(t Type, values []any) (arrow.Array, error) {
	fields := Children(t)
	if fields == nil {
		return primitiveDefaults(t, values)
	}
	valid, nulls, offsets := make([]byte, len(values)/8+1), 0, []int32{0}
	below := make([][]any, len(fields))
	for i, v := range values {
		parts, ok := d.parts(t, fields, v)
		if !ok {
			return nil, fmt.Errorf("%.60q does not fit %s", fmt.Sprint(v), FormatType(t))
		}
		for j, part := range parts {
			below[j] = append(below[j], part...)
		}
		if offsets = append(offsets, int32(len(below[0]))); v == nil {
			nulls++
		} else {
			bitutil.SetBit(valid, i)
		}
	}
	children := make([]arrow.Array, len(fields))
	for j, f := range fields {
		var err error
		if children[j], err = d.array(f.Type, below[j]); err != nil {
			return nil, err
		}
	}
	dataType, buffers := ArrowType(t), [][]byte{valid}
	if KindOf(t) != KindStruct {
		buffers = append(buffers, arrow.GetBytes(offsets))
	}
	if pairs, ok := dataType.(*arrow.MapType); ok {
		children = []arrow.Array{column.New(pairs.Elem(), children[0].Len(), 0, [][]byte{nil}, children...)}
	}
	return column.New(dataType, len(values), nulls, buffers, children...), nil
}

// parts returns what a struct, list or map adds to the array of each of its fields.
func (d Default) parts(t Type, fields []Field, v any) (parts [][]any, ok bool) {
	object, isObject := v.(map[string]any)
	switch KindOf(t) {
	case KindList:
		elements, isList := v.([]any)
		parts, ok = [][]any{elements}, isList
	case KindMap:
		keys, hasKeys := object["keys"].([]any)
		values, hasValues := object["values"].([]any)
		parts, ok = [][]any{keys, values}, hasKeys && hasValues && len(keys) == len(values)
	default:
		for _, f := range fields {
			member, given := object[strconv.Itoa(f.ID)]
			if isObject && !given {
				member = *d.in(&f)
			}
			parts = append(parts, []any{member})
		}
		ok = isObject
	}
	for i, part := range parts {
		for _, member := range part {
			ok = ok && (member != nil || !fields[i].Required)
		}
	}
	return parts, ok || v == nil
}

func primitiveDefaults(t Type, values []any) (arrow.Array, error) {
	b, parse := column.NewBuilder(ArrowType(t), len(values)), TextParser(t, time.UTC)
	for _, v := range values {
		text := fmt.Sprint(v)
		switch v := v.(type) {
		case nil:
			b.Append(nil)
			continue
		case []any, map[string]any:
			return nil, fmt.Errorf("%.60q does not fit %s", text, FormatType(t))
		case float64:
			if !KindOf(t).IsFloat() && math.Abs(v) >= 1<<53 {
				return nil, fmt.Errorf("%s is a float64, too large to be exact", text)
			}
		case []byte:
			text = hex.EncodeToString(v)
		}
		value, err := parse(nil, text)
		if err != nil {
			return nil, err
		}
		b.Append(value)
	}
	return b.Finish(), nil
}

// FromJSON decodes a schema as table metadata holds it. Unlike the schema's own
// UnmarshalJSON, it keeps the numbers in defaults exact.
func FromJSON(data []byte) (*Schema, error) {
	s := new(Schema)
	if err := s.UnmarshalJSON(data); err != nil || !bytes.Contains(data, []byte(`-default"`)) {
		return s, err
	}
	var tree any
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(&tree); err != nil {
		return nil, err
	}
	return withFields(s, Children(withDefaultsOf(tree, new(s.AsStruct())))), nil
}

// withDefaultsOf returns t with the defaults that are in its decoded JSON.
func withDefaultsOf(tree any, t Type) Type {
	object, _ := tree.(map[string]any)
	members, _ := object["fields"].([]any)
	fields := Children(t)
	for i := range fields {
		f := &fields[i]
		inner := object[f.Name] // "element", "key" or "value"
		if KindOf(t) == KindStruct && i < len(members) {
			member, _ := members[i].(map[string]any)
			inner, f.InitialDefault, f.WriteDefault = member["type"], member[InitialDefault.String()], member[WriteDefault.String()]
		}
		f.Type = withDefaultsOf(inner, f.Type)
	}
	return WithChildren(t, fields)
}

package schema

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/apache/iceberg-go"
)

// Of returns the schema of a new table for rows of struct type T:
//
//	type Order struct {
//		OrderID int64                                     // order_id long not null
//		At      time.Time `iceberg:"ordered_at"`          // timestamptz not null
//		City    *string   `iceberg:"city,id=3"`           // optional, and pinned to its field ID
//		Price   Decimal   `iceberg:",decimal(9,2)"`
//		Ships   time.Time `iceberg:",date"`
//		Tags    []string
//		Cache   []byte    `iceberg:"-"`
//	}
//
// Pointers, slices, maps and types like sql.Null are optional, and the rest
// required, unless the tag says "required" or "optional". A type in the tag is
// that of the field, or of the elements or map values in it. The fields of an
// embedded struct count as T's own.
func Of[T any]() (*Schema, error) {
	t, err := rowType[T]()
	if err != nil {
		return nil, err
	}
	d := deriver{pinned: map[int]bool{}}
	fields, err := d.fields(target{}, t)
	if err == nil { // before making the schema, which panics if two fields pin one ID
		err = validateFields("", d.number(fields), map[int]string{}, 0)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", t, err)
	}
	s := iceberg.NewSchema(0, fields...)
	if _, err := bindRows[T](binder{}, s); err != nil { // a tag may name a type that does not suit its field
		return nil, err
	}
	return s, nil
}

// MustOf is [Of] for a type that is known to be good. It panics otherwise.
func MustOf[T any]() *Schema {
	s, err := Of[T]()
	if err != nil {
		panic(err)
	}
	return s
}

// deriver finds the columns for a Go type.
type deriver struct {
	within []reflect.Type
	pinned map[int]bool
	lastID int
}

func (d *deriver) fields(parent target, t reflect.Type) ([]Field, error) {
	members, err := goFields(t)
	if err != nil {
		return nil, err
	}
	fields := make([]Field, len(members))
	for i, m := range members {
		f, err := d.field(parent, m.name, m.goType, m.leafType)
		if err != nil {
			return nil, err
		}
		f.ID, f.Required = m.id, m.required || f.Required && !m.optional
		fields[i], d.pinned[m.id] = f, true
	}
	return fields, nil
}

func (d *deriver) field(parent target, name string, t reflect.Type, leaf Type) (Field, error) {
	t, nullable := nullableOf(t)
	f := Field{Name: name, Required: !nullable && !canBeNil(t)}
	at := parent.child(f)
	switch {
	case slices.Contains(d.within, t):
		return f, fmt.Errorf(`column %q: %s contains itself, which no schema can; tag the field "-"`, at.fullName, t)
	case len(d.within) > MaxDepth:
		return f, errTooDeep
	}
	d.within = append(d.within, t)
	defer func() { d.within = d.within[:len(d.within)-1] }()

	var err error
	children := make([]Field, 2)
	switch k := t.Kind(); {
	case (k == reflect.Slice || k == reflect.Array) && !isBytes(t):
		children[0], err = d.field(at, "element", t.Elem(), leaf)
		f.Type = WithChildren(&ListType{}, children)
	case k == reflect.Map:
		if children[0], err = d.field(at, "key", t.Key(), nil); err == nil {
			children[1], err = d.field(at, "value", t.Elem(), leaf)
		}
		f.Type = WithChildren(&MapType{}, children)
	case leaf != nil:
		f.Type = leaf
	case isRecord(t):
		children, err = d.fields(at, t)
		f.Type = &StructType{FieldList: children}
	default:
		if f.Type, err = defaultType(t); err != nil {
			err = fmt.Errorf("column %q: %w", at.fullName, err)
		}
	}
	return f, err
}

func defaultType(t reflect.Type) (Type, error) {
	switch {
	case isTime(t):
		return Timestamptz, nil
	case t == reflect.TypeFor[time.Duration]():
		return Time, nil
	case isDecimal(t):
		return nil, errors.New(`a decimal needs its precision and scale, as in iceberg:",decimal(9,2)"`)
	}
	switch t.Kind() {
	case reflect.Bool:
		return Boolean, nil
	case reflect.Int8, reflect.Int16, reflect.Int32, reflect.Uint8, reflect.Uint16:
		return Int, nil
	case reflect.Int, reflect.Int64, reflect.Uint, reflect.Uint32, reflect.Uint64:
		return Long, nil
	case reflect.Float32:
		return Float, nil
	case reflect.Float64:
		return Double, nil
	case reflect.String:
		return String, nil
	case reflect.Slice:
		return Binary, nil
	case reflect.Array:
		if t.Len() == 16 && t.Name() == "UUID" { // from whichever package
			return UUID, nil
		}
		return iceberg.FixedTypeOf(t.Len()), nil
	}
	if hasText(t) {
		return String, nil
	}
	return nil, fmt.Errorf(`no column can hold Go type %s; tag the field "-" to leave it out`, t)
}

// number gives the fields that are not pinned the IDs that are free, in the
// order of [Renumber].
func (d *deriver) number(fields []Field) []Field {
	for i := range fields {
		for fields[i].ID == 0 {
			if d.lastID++; !d.pinned[d.lastID] {
				fields[i].ID = d.lastID
			}
		}
	}
	for i, f := range fields {
		fields[i].Type = WithChildren(f.Type, d.number(Children(f.Type)))
	}
	return fields
}

package schema

import (
	"database/sql/driver"
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// goField is an exported field of a struct, or of a struct embedded in it.
type goField struct {
	label
	goType reflect.Type
	offset uintptr
	// The rest is what its tag asks of a new table.
	leafType           Type
	required, optional bool
}

// goFields returns the fields of struct type t that are columns.
func goFields(t reflect.Type) ([]goField, error) {
	var fields []goField
	for f := range t.Fields() {
		tag := f.Tag.Get("iceberg")
		unnamed := tag == "" || tag[0] == ','
		switch {
		case tag == "-":
		case f.Anonymous && unnamed && f.Type.Kind() == reflect.Pointer && isRecord(f.Type.Elem()):
			return nil, fmt.Errorf(`%s embeds the pointer %s; embed the struct itself, or tag it with a name or "-"`, t, f.Type)
		case f.Anonymous && unnamed && isRecord(f.Type):
			inner, err := goFields(f.Type)
			if err != nil {
				return nil, err
			}
			for _, field := range inner {
				field.offset += f.Offset
				fields = append(fields, field)
			}
		case f.IsExported() || f.Anonymous && !unnamed:
			field := goField{label: label{name: snakeCase(f.Name)}, goType: f.Type, offset: f.Offset}
			if err := field.applyTag(tag); err != nil {
				return nil, fmt.Errorf("the tag of %s.%s: %w", t, f.Name, err)
			}
			fields = append(fields, field)
		case tag != "":
			return nil, fmt.Errorf("%s.%s has a tag, but is not exported", t, f.Name)
		}
	}
	return fields, nil
}

func (f *goField) applyTag(tag string) error {
	name, options, more := strings.Cut(tag, ",")
	if name != "" {
		f.name = name
	}
	for more {
		var option string
		option, options, more = strings.Cut(options, ",")
		if more && strings.Count(option, "(") > strings.Count(option, ")") { // as in decimal(9,2)
			var rest string
			rest, options, more = strings.Cut(options, ",")
			option += "," + rest
		}
		if err := f.applyOption(strings.TrimSpace(option)); err != nil {
			return err
		}
	}
	if f.required && f.optional {
		return errors.New("it says both required and optional")
	}
	return nil
}

func (f *goField) applyOption(option string) (err error) {
	switch id, pinned := strings.CutPrefix(option, "id="); {
	case pinned:
		if f.id, err = strconv.Atoi(id); err != nil || f.id < 1 {
			return fmt.Errorf("%q is not a field ID, which is a number from 1", id)
		}
	case option == "required":
		f.required = true
	case option == "optional":
		f.optional = true
	case option != "":
		if f.leafType, err = ParseType(option); err != nil || !KindOf(f.leafType).IsPrimitive() {
			return fmt.Errorf("%q is not an option; there are id=N, required, optional, and primitive types such as date or decimal(9,2)", option)
		}
	}
	return nil
}

// snakeCase turns OrderID into order_id, HTTPStatus into http_status, and
// ItemIDs into item_ids.
func snakeCase(name string) string {
	var b strings.Builder
	letters := []rune(name)
	lowerAt := func(i int) bool { return i < len(letters) && unicode.IsLower(letters[i]) }
	for i, r := range letters {
		if i > 0 && unicode.IsUpper(r) && letters[i-1] != '_' {
			plural := lowerAt(i+1) && letters[i+1] == 's' && !lowerAt(i+2)
			if !unicode.IsUpper(letters[i-1]) || lowerAt(i+1) && !plural {
				b.WriteByte('_')
			}
		}
		b.WriteRune(unicode.ToLower(r))
	}
	return b.String()
}

// isRecord reports whether t is a struct whose fields are columns, and not one
// value such as a time.
func isRecord(t reflect.Type) bool {
	if _, nullable := nullableOf(t); t.Kind() != reflect.Struct || nullable || isTime(t) || isDecimal(t) {
		return false
	}
	for f := range t.Fields() {
		if f.IsExported() || f.Anonymous {
			return true
		}
	}
	return !hasText(t)
}

func isTime(t reflect.Type) bool { return t.ConvertibleTo(reflect.TypeFor[time.Time]()) }

func isDecimal(t reflect.Type) bool { return t.ConvertibleTo(reflect.TypeFor[Decimal]()) }

func isBytes(t reflect.Type) bool {
	return (t.Kind() == reflect.Slice || t.Kind() == reflect.Array && t.Len() > 0) && t.Elem().Kind() == reflect.Uint8
}

type textual interface {
	encoding.TextMarshaler
	encoding.TextUnmarshaler
}

func hasText(t reflect.Type) bool { return reflect.PointerTo(t).Implements(reflect.TypeFor[textual]()) }

// nullableOf returns what t holds if it is a pointer or like sql.Null, and else t.
func nullableOf(t reflect.Type) (reflect.Type, bool) {
	if t.Kind() == reflect.Pointer {
		return t.Elem(), true
	}
	if null := sqlNullIn(t); null != nil {
		return null.Field(0).Type, true
	}
	return t, false
}

// sqlNullIn returns the struct that t is or merely wraps if it has the shape of
// [database/sql.Null]: a value, a Valid flag, and a Value method.
func sqlNullIn(t reflect.Type) reflect.Type {
	switch {
	case t.Kind() != reflect.Struct || !t.Implements(reflect.TypeFor[driver.Valuer]()):
	case t.NumField() == 1 && t.Field(0).Anonymous:
		return sqlNullIn(t.Field(0).Type)
	case t.NumField() == 2 && t.Field(1).Name == "Valid" && t.Field(1).Type.Kind() == reflect.Bool:
		return t
	}
	return nil
}

func canBeNil(t reflect.Type) bool { return t.Kind() == reflect.Slice || t.Kind() == reflect.Map }

// rowType returns the struct that T is or points to.
func rowType[T any]() (reflect.Type, error) {
	t := reflect.TypeFor[T]()
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if !isRecord(t) {
		return nil, fmt.Errorf("a row must be a struct or a pointer to one, not %s", reflect.TypeFor[T]())
	}
	return t, nil
}

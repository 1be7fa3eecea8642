package schema

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/apache/iceberg-go"
)

const (
	// MaxDepth is how deeply structs, lists and maps may nest.
	MaxDepth = 32
	// maxFixedLength keeps a damaged schema from sizing a huge buffer.
	maxFixedLength = 1 << 20
	// maxFieldID is the last ID below those reserved for metadata columns.
	maxFieldID = math.MaxInt32 - 200
)

var errTooDeep = fmt.Errorf("types nest deeper than the limit of %d levels", MaxDepth)

// Validate returns why s cannot be the schema of a table, or nil.
func Validate(s *Schema) error {
	if s == nil || s.NumFields() == 0 {
		return errors.New("a table needs at least one column")
	}
	if err := validateFields("", s.Fields(), map[int]string{}, 0); err != nil {
		return err
	}
	for _, id := range s.IdentifierFieldIDs {
		if err := validateKey(s, id); err != nil {
			return err
		}
	}
	return nil
}

func validateFields(prefix string, fields []Field, owners map[int]string, depth int) error {
	if depth > MaxDepth {
		return errTooDeep
	}
	names := make(map[string]bool, len(fields))
	for _, f := range fields {
		name := prefix + f.Name
		switch {
		case f.Name == "" || !utf8.ValidString(f.Name):
			return fmt.Errorf("column name %q is empty or not UTF-8", name)
		case names[f.Name]:
			return fmt.Errorf("column %q appears twice", name)
		case f.ID < 0 || f.ID > maxFieldID:
			return fmt.Errorf("column %q has field ID %d, outside 0 to %d", name, f.ID, maxFieldID)
		case f.Required && KindOf(f.Type) == KindUnknown:
			return fmt.Errorf("column %q cannot be required: type unknown is always null", name)
		case owners[f.ID] != "":
			return fmt.Errorf("columns %q and %q share field ID %d", owners[f.ID], name, f.ID)
		}
		names[f.Name], owners[f.ID] = true, name
		if err := validateType(f.Type); err != nil {
			return fmt.Errorf("column %q: %w", name, err)
		}
		if children := Children(f.Type); children != nil {
			if err := validateFields(name+".", children, owners, depth+1); err != nil {
				return err
			}
		}
	}
	return nil
}

func validateType(t Type) error {
	switch t := t.(type) {
	case *StructType:
		if len(t.FieldList) == 0 {
			return errors.New("a struct needs at least one field")
		}
	case FixedType:
		if t.Len() < 1 || t.Len() > maxFixedLength {
			return fmt.Errorf("the length of a fixed must be 1 to %d", maxFixedLength)
		}
	default:
		if KindOf(t) == KindUnsupported {
			return fmt.Errorf("type %v is not supported", t)
		}
	}
	return nil
}

func validateKey(s *Schema, id int) error {
	c, ok := FindID(s, id)
	switch k := KindOf(c.Type); {
	case !ok:
		return fmt.Errorf("key field %d is not a column of the table", id)
	case !k.IsPrimitive() || k.IsFloat():
		return fmt.Errorf("column %q cannot be a key: it is a %s", c.FullName, FormatType(c.Type))
	case !c.Required || s.FieldHasOptionalParent(id):
		return fmt.Errorf("column %q cannot be a key: it may be null", c.FullName)
	}
	return nil
}

// WithKey returns s with the named columns as its key, for a new table. Since a
// key cannot be null, they become required.
func WithKey(s *Schema, names ...string) (*Schema, error) {
	fields := s.Fields()
	var ids []int
	for _, name := range names {
		c, err := Find(s, name)
		if err != nil {
			return nil, fmt.Errorf("key: %w", err)
		}
		level := fields
		for _, position := range c.Path {
			level[position].Required = true
			level = Children(level[position].Type)
		}
		if !slices.Contains(ids, c.ID) {
			ids = append(ids, c.ID)
		}
	}
	keyed := iceberg.NewSchemaWithIdentifiers(s.ID, ids, fields...)
	return keyed, Validate(keyed)
}

// Renumber returns fields with new IDs that follow last, and the last ID that it
// gave. Like Java, it numbers each level before the levels below it.
func Renumber(fields []Field, last int) ([]Field, int) {
	fields = slices.Clone(fields)
	for i := range fields {
		last++
		fields[i].ID = last
	}
	for i, f := range fields {
		var children []Field
		children, last = Renumber(Children(f.Type), last)
		fields[i].Type = WithChildren(f.Type, children)
	}
	return fields, last
}

// SanitizeName returns name as Java spells it inside Avro and Parquet files,
// which allow only letters, digits and underscores.
func SanitizeName(name string) string {
	var b strings.Builder
	for i, unit := range utf16.Encode([]rune(name)) {
		switch r := rune(unit); {
		case r == '_' || unicode.IsLetter(r) || i > 0 && unicode.IsDigit(r):
			b.WriteRune(r)
		case unicode.IsDigit(r):
			fmt.Fprintf(&b, "_%c", r)
		default:
			fmt.Fprintf(&b, "_x%X", r)
		}
	}
	return b.String()
}

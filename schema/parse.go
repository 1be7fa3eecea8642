package schema

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/apache/iceberg-go"

	"github.com/lakekit/lakekit/internal/lex"
)

// Parse returns the schema that text such as this describes:
//
//	id long not null, price decimal(9,2) comment 'in euros', tags list<string>,
//	home struct<city: string, zip: int>, stock map<string, long not null>
//
// Columns are optional unless marked "not null". SQL's names for the types,
// such as bigint and varchar, work too. In format version 3, "default 0" or
// "default 'none'" after that gives a column its [WriteDefault].
func Parse(text string) (*Schema, error) {
	tokens := lex.New(text)
	fields := parseFields(tokens, 0)
	if err := tokens.End(); err != nil {
		return nil, fmt.Errorf("schema: %w", err)
	}
	fields, _ = Renumber(fields, 0)
	s := iceberg.NewSchema(0, fields...)
	if err := Validate(s); err != nil {
		return nil, fmt.Errorf("schema: %w", err)
	}
	return s, nil
}

// ParseType returns the type that text names, as in [Parse]. Nested fields have
// no IDs yet.
func ParseType(text string) (Type, error) {
	tokens := lex.New(text)
	t := parseType(tokens, 0)
	if err := tokens.End(); err != nil {
		return nil, fmt.Errorf("type: %w", err)
	}
	return t, nil
}

// ParseColumn is [ParseType] for a type that "not null" and a default may follow.
// The field has no name.
func ParseColumn(text string) (Field, error) {
	tokens := lex.New(text)
	f := parseColumn(tokens, 0)
	if err := tokens.End(); err != nil {
		return Field{}, fmt.Errorf("type: %w", err)
	}
	return f, nil
}

func parseColumn(tokens *lex.Tokens, depth int) Field {
	f := parseMember(tokens, depth)
	if tokens.Accept("default") {
		parseDefault(tokens, &f)
		if tokens.Accept("not") { // SQL has them in either order
			tokens.Expect("null")
			f.Required = true
		}
	}
	return f
}

func parseFields(tokens *lex.Tokens, depth int) []Field {
	var fields []Field
	for more := true; more; more = tokens.Accept(",") {
		name := tokens.Name()
		tokens.Accept(":")
		f := parseColumn(tokens, depth)
		f.Name = name
		if tokens.Accept("comment") {
			f.Doc = tokens.Text()
		}
		fields = append(fields, f)
	}
	return fields
}

func parseDefault(tokens *lex.Tokens, f *Field) {
	if tokens.Accept("null") {
		return
	}
	var text string
	if tokens.Accept("-") {
		text = "-"
	}
	if k := tokens.Peek().Kind; k != lex.Number && (text != "" || k != lex.Text && !tokens.Is("true") && !tokens.Is("false")) {
		tokens.Unexpected("a number, true, false or text in single quotes")
		return
	}
	text += tokens.Peek().Value
	v, err := TextParser(f.Type, time.UTC)(nil, text)
	// A schema does not know the time zone of its table.
	switch elsewhere, _ := TextParser(f.Type, time.FixedZone("", 3600))(nil, text); {
	case !KindOf(f.Type).IsPrimitive():
		err = errNoDefault(f.Type)
	case err != nil:
	case !bytes.Equal(v, elsewhere):
		err = errors.New("it needs a time of day with an offset, as in '2026-07-25T10:30:00Z'")
	default:
		err = WriteDefault.Set(f, v)
	}
	if err != nil {
		tokens.Fail("the default: %w", err)
	}
	tokens.Next()
}

func parseMember(tokens *lex.Tokens, depth int) Field {
	f := Field{Type: parseType(tokens, depth)}
	if tokens.Accept("not") {
		tokens.Expect("null")
		f.Required = true
	}
	return f
}

func parseType(tokens *lex.Tokens, depth int) Type {
	if depth > MaxDepth {
		tokens.Fail("%v", errTooDeep)
		return nil
	}
	switch {
	case tokens.Accept("struct"):
		tokens.Expect("<")
		defer tokens.Expect(">")
		return &StructType{FieldList: parseFields(tokens, depth+1)}
	case tokens.Accept("list"), tokens.Accept("array"):
		tokens.Expect("<")
		defer tokens.Expect(">")
		return WithChildren(&ListType{}, []Field{parseMember(tokens, depth+1)})
	case tokens.Accept("map"):
		tokens.Expect("<")
		defer tokens.Expect(">")
		key := parseMember(tokens, depth+1)
		tokens.Expect(",")
		return WithChildren(&MapType{}, []Field{key, parseMember(tokens, depth+1)})
	case tokens.Accept("decimal"), tokens.Accept("numeric"):
		return parseDecimalType(tokens)
	case tokens.Accept("fixed"):
		closer := "]"
		if !tokens.Accept("[") {
			tokens.Expect("(")
			closer = ")"
		}
		defer tokens.Expect(closer)
		return iceberg.FixedTypeOf(tokens.Int("a length", 1, maxFixedLength))
	}
	t := plainType(strings.ToLower(tokens.Peek().Value))
	if t == nil || tokens.Peek().Kind != lex.Word {
		tokens.Unexpected("a type such as long, double, string, date, timestamptz, decimal(9,2) or list<int>")
	}
	tokens.Next()
	return t
}

func parseDecimalType(tokens *lex.Tokens) Type {
	tokens.Expect("(")
	defer tokens.Expect(")")
	precision, scale := tokens.Int("a precision", 1, 38), 0
	if tokens.Accept(",") {
		scale = tokens.Int("a scale", 0, precision)
	}
	return iceberg.DecimalTypeOf(precision, scale)
}

func plainType(name string) Type {
	switch name {
	case "boolean", "bool":
		return Boolean
	case "int", "integer":
		return Int
	case "long", "bigint":
		return Long
	case "float", "real":
		return Float
	case "double":
		return Double
	case "date":
		return Date
	case "time":
		return Time
	case "timestamp":
		return Timestamp
	case "timestamptz":
		return Timestamptz
	case "timestamp_ns":
		return TimestampNs
	case "timestamptz_ns":
		return TimestamptzNs
	case "string", "text", "varchar":
		return String
	case "uuid":
		return UUID
	case "binary":
		return Binary
	case "unknown":
		return Unknown
	}
	return nil
}

// FormatType returns t as [ParseType] reads it.
func FormatType(t Type) string {
	switch t := t.(type) {
	case *StructType:
		members := make([]string, len(t.FieldList))
		for i, f := range t.FieldList {
			members[i] = lex.QuoteName(f.Name) + ": " + formatMember(f)
		}
		return "struct<" + strings.Join(members, ", ") + ">"
	case *ListType:
		return "list<" + formatMember(t.ElementField()) + ">"
	case *MapType:
		return "map<" + FormatType(t.KeyType) + ", " + formatMember(t.ValueField()) + ">"
	case DecimalType:
		return fmt.Sprintf("decimal(%d,%d)", t.Precision(), t.Scale())
	}
	return fmt.Sprint(t)
}

func formatMember(f Field) string {
	if f.Required {
		return FormatType(f.Type) + " not null"
	}
	return FormatType(f.Type)
}

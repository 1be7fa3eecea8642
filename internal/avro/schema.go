package avro

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// Limits on a file's schema. A named type counts again wherever it is used.
const (
	MaxSchemaBytes = 1 << 20
	MaxSchemaDepth = 32
	MaxSchemaTypes = 10_000
)

// Kind is the physical form of a value. Logical types are ignored.
type Kind uint8

// The kinds of value that Avro has.
const (
	Null Kind = iota
	Boolean
	Int
	Long
	Float
	Double
	Bytes
	String
	Fixed
	Enum
	Record
	Array
	Map
	Union
)

var kindNames = [...]string{
	"null", "boolean", "int", "long", "float", "double", "bytes", "string",
	"fixed", "enum", "record", "array", "map", "union",
}

func (k Kind) String() string { return kindNames[k] }

// Type is a node of a parsed schema.
type Type struct {
	Kind     Kind
	Size     int     // of a Fixed
	Fields   []Field // of a Record, without those that take no bytes
	Items    *Type   // of an Array or Map
	Branches []*Type // of a Union

	depth, types int
}

// Field is a field of a record.
type Field struct {
	Name string
	ID   int // Iceberg's field-id, or -1
	Type *Type
}

// empty reports whether values of t take no bytes. A reader that looped over
// such values would work without consuming input, so they are never visited.
func (t *Type) empty() bool {
	return t.Kind == Null || t.Kind == Fixed && t.Size == 0 || t.Kind == Record && len(t.Fields) == 0
}

// NonNull returns the type that an optional value has when it is present, or t
// itself if it is no union of null with one other type.
func (t *Type) NonNull() *Type {
	switch b := t.Branches; {
	case len(b) == 1, len(b) == 2 && b[1].Kind == Null:
		return b[0]
	case len(b) == 2 && b[0].Kind == Null:
		return b[1]
	}
	return t
}

var errSchemaDepth = fmt.Errorf("it nests deeper than the limit of %d", MaxSchemaDepth)

// ParseSchema parses a schema's JSON text. Recursive types are refused.
func ParseSchema(text []byte) (*Type, error) {
	if len(text) > MaxSchemaBytes {
		return nil, fmt.Errorf("bad Avro schema: it is longer than the limit of %d bytes", MaxSchemaBytes)
	}
	var tree any
	if err := json.Unmarshal(text, &tree); err != nil {
		return nil, fmt.Errorf("bad Avro schema: %w", err)
	}
	t, err := namedTypes{}.parse(tree, 1)
	if err != nil {
		return nil, fmt.Errorf("bad Avro schema: %w", err)
	}
	return t, nil
}

// namedTypes holds the finished named types, by name without namespace.
type namedTypes map[string]*Type

func shortName(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }

func (n namedTypes) parse(tree any, depth int) (*Type, error) {
	if depth > MaxSchemaDepth {
		return nil, errSchemaDepth
	}
	switch tree := tree.(type) {
	case string:
		for kind := Null; kind <= String; kind++ {
			if kind.String() == tree {
				return &Type{Kind: kind}, nil
			}
		}
		if t := n[shortName(tree)]; t != nil {
			return t, nil
		}
		return nil, fmt.Errorf("type %.40q is unknown or recursive", tree)
	case []any:
		union := &Type{Kind: Union}
		for _, branch := range tree {
			t, err := n.child(union, branch, depth)
			if err != nil {
				return nil, err
			}
			union.Branches = append(union.Branches, t)
		}
		return union, nil
	case map[string]any:
		return n.parseObject(tree, depth)
	}
	return nil, errors.New("a type is missing")
}

// child parses a type inside parent and charges it to the parent's limits.
func (n namedTypes) child(parent *Type, tree any, depth int) (*Type, error) {
	t, err := n.parse(tree, depth+1)
	if err != nil {
		return nil, err
	}
	parent.depth = max(parent.depth, t.depth+1)
	parent.types += t.types + 1
	if parent.depth > MaxSchemaDepth {
		return nil, errSchemaDepth
	}
	if parent.types > MaxSchemaTypes {
		return nil, fmt.Errorf("it has more than the limit of %d types", MaxSchemaTypes)
	}
	return t, nil
}

func (n namedTypes) parseObject(object map[string]any, depth int) (*Type, error) {
	t := &Type{}
	var err error
	switch kind, _ := object["type"].(string); kind {
	case "record":
		t.Kind = Record
		err = n.parseFields(t, object["fields"], depth)
	case "array":
		t.Kind = Array
		if t.Items, err = n.child(t, object["items"], depth); err == nil && t.Items.empty() {
			err = errors.New("an array's items take no bytes")
		}
	case "map":
		t.Kind = Map
		t.Items, err = n.child(t, object["values"], depth)
	case "fixed":
		t.Kind = Fixed
		if t.Size = smallNumber(object["size"]); t.Size < 0 {
			err = errors.New("a fixed type has no valid size")
		}
	case "enum":
		t.Kind = Enum
	default:
		return n.parse(object["type"], depth+1)
	}
	if name, ok := object["name"].(string); ok {
		n[shortName(name)] = t
	}
	return t, err
}

func (n namedTypes) parseFields(record *Type, tree any, depth int) error {
	fields, ok := tree.([]any)
	if !ok {
		return errors.New("a record has no list of fields")
	}
	for _, field := range fields {
		object, _ := field.(map[string]any)
		t, err := n.child(record, object["type"], depth)
		if err != nil {
			return err
		}
		if !t.empty() {
			name, _ := object["name"].(string)
			record.Fields = append(record.Fields, Field{Name: name, ID: smallNumber(object["field-id"]), Type: t})
		}
	}
	return nil
}

// smallNumber returns a JSON number that fits 31 bits, or -1.
func smallNumber(tree any) int {
	if f, ok := tree.(float64); ok && f >= 0 && f < 1<<31 {
		return int(f)
	}
	return -1
}

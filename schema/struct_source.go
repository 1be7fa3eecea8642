package schema

import (
	"fmt"
	"go/format"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

const (
	timeImport   = "time"
	uuidImport   = "github.com/google/uuid"
	schemaImport = "github.com/lakekit/lakekit/schema"
)

// FormatGo returns a Go file with a struct for the rows of s. Its fields are pinned
// to their IDs, so it keeps working when columns are renamed.
func FormatGo(s *Schema, packageName, typeName string) ([]byte, error) {
	g := &goFile{imports: map[string]bool{}, typeNames: map[string]bool{}}
	if _, err := g.declare(typeName, s.Fields(), false); err != nil {
		return nil, err
	}
	text := "package " + packageName + "\n\n"
	if len(g.imports) > 0 {
		var imports []string
		for _, path := range []string{timeImport, uuidImport, schemaImport} {
			if g.imports[path] {
				imports = append(imports, strconv.Quote(path))
			}
		}
		text += "import (\n" + strings.Join(imports, "\n\n") + "\n)\n\n"
	}
	return format.Source([]byte(text + strings.Join(g.types, "\n")))
}

type goFile struct {
	imports, typeNames map[string]bool
	types              []string
}

// declare adds a struct type, and returns the name that it got.
func (g *goFile) declare(name string, fields []Field, inKey bool) (string, error) {
	name = unique(name, g.typeNames)
	at, taken := len(g.types), map[string]bool{}
	g.types = append(g.types, "")
	var b strings.Builder
	fmt.Fprintf(&b, "type %s struct {\n", name)
	for _, f := range fields {
		if !IsStored(f.Type) {
			fmt.Fprintf(&b, "// %q is %q, which has no Go type.\n", f.Name, f.Type.Type())
			continue
		}
		member := unique(exportedName(f.Name), taken)
		goType, err := g.typeOf(name+member, f, inKey)
		if err != nil {
			return "", fmt.Errorf("column %q: %w", f.Name, err)
		}
		fmt.Fprintf(&b, "%s %s `iceberg:%q`", member, goType, tagOf(f))
		if words := strings.FieldsFunc(f.Doc, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }); len(words) > 0 {
			b.WriteString(" // " + strings.Join(words, " "))
		}
		b.WriteByte('\n')
	}
	g.types[at] = b.String() + "}\n"
	return name, nil
}

// typeOf returns the Go type of a field. A struct is declared under name.
func (g *goFile) typeOf(name string, f Field, inKey bool) (goType string, err error) {
	k, children := KindOf(f.Type), Children(f.Type)
	switch {
	case inKey && (k == KindList || k == KindMap):
		return "", fmt.Errorf("the key of a Go map cannot hold a %s", f.Type.Type())
	case k == KindList:
		goType, err = g.typeOf(name, children[0], false)
		return "[]" + goType, err
	case k == KindMap:
		key, err := g.typeOf(name+"Key", children[0], true)
		if err != nil {
			return "", err
		}
		goType, err = g.typeOf(name, children[1], false)
		return "map[" + key + "]" + goType, err
	case k == KindBinary && !inKey:
		return "[]byte", nil
	case k == KindStruct:
		goType, err = g.declare(name, children, inKey)
	default:
		goType = g.scalar(f.Type)
	}
	if !f.Required {
		goType = "*" + goType
	}
	return goType, err
}

func (g *goFile) scalar(t Type) string {
	switch KindOf(t) {
	case KindBoolean:
		return "bool"
	case KindInt:
		return "int32"
	case KindLong:
		return "int64"
	case KindFloat:
		return "float32"
	case KindDouble:
		return "float64"
	case KindString, KindBinary:
		return "string"
	case KindFixed:
		return fmt.Sprintf("[%d]byte", t.(FixedType).Len())
	case KindDecimal:
		g.imports[schemaImport] = true
		return "schema.Decimal"
	case KindUUID:
		g.imports[uuidImport] = true
		return "uuid.UUID"
	case KindTime:
		g.imports[timeImport] = true
		return "time.Duration"
	}
	g.imports[timeImport] = true
	return "time.Time"
}

// tagOf pins a field, and says of its column what the Go type does not.
func tagOf(f Field) string {
	tag := f.Name
	if tag == "-" || strings.ContainsAny(tag, ",`") { // no tag can spell it, and the ID decides
		tag = SanitizeName(tag)
	}
	if f.ID > 0 {
		tag += ",id=" + strconv.Itoa(f.ID)
	}
	leaf := f.Type
	for KindOf(leaf) == KindList || KindOf(leaf) == KindMap {
		children := Children(leaf)
		leaf = children[len(children)-1].Type
	}
	if k := KindOf(leaf); k == KindDecimal || k == KindDate || k.IsTimestamp() && k != KindTimestamptz {
		tag += "," + FormatType(leaf)
	}
	if k := KindOf(f.Type); f.Required && (k == KindList || k == KindMap || k == KindBinary) {
		tag += ",required"
	}
	return tag
}

// exportedName turns order_id into OrderID.
func exportedName(column string) string {
	var name []rune
	for _, word := range strings.FieldsFunc(column, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		if slices.Contains([]string{"id", "ip", "url", "uri", "uuid", "http", "json", "sku"}, word) {
			word = strings.ToUpper(word)
		}
		letters := []rune(word)
		name = append(append(name, unicode.ToUpper(letters[0])), letters[1:]...)
	}
	if len(name) == 0 || !unicode.IsUpper(name[0]) {
		return "X" + string(name)
	}
	return string(name)
}

func unique(name string, taken map[string]bool) string {
	free := name
	for n := 2; taken[free]; n++ {
		free = name + strconv.Itoa(n)
	}
	taken[free] = true
	return free
}

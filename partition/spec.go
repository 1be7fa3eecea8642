package partition

import (
	"errors"
	"fmt"
	"strings"

	"github.com/apache/iceberg-go"

	"github.com/lakekit/lakekit/internal/lex"
	"github.com/lakekit/lakekit/schema"
)

type (
	// Spec says how a table's rows are partitioned.
	Spec = iceberg.PartitionSpec
	// Field is one named transform of a column in a [Spec].
	Field = iceberg.PartitionField
	// Transform turns a column's value into a partition value.
	Transform = iceberg.Transform
)

// maxFields is how many fields the text of a spec or sort order may have.
const maxFields = 256

// ParseSpec returns the spec that text such as this describes:
//
//	day(at), bucket(16, id), truncate(3, sku) as family, address.city
//
// Blank text leaves a table unpartitioned. The spec has ID 0, and its fields
// have the IDs and default names that Iceberg Java gives those of a new table.
func ParseSpec(text string, s *schema.Schema) (*Spec, error) {
	var fields []Field
	err := parseList(text, func(tokens *lex.Tokens) {
		t, source := parseTerm(tokens, s)
		f := Field{
			SourceIDs: []int{source.ID},
			FieldID:   iceberg.PartitionDataIDStart + len(fields),
			Name:      defaultName(t, source),
			Transform: t,
		}
		if tokens.Accept("as") {
			f.Name = tokens.Name()
		}
		if err := checkField(f, fields, s); err != nil {
			tokens.Fail("%s: %w", formatTerm(t, source.ID, s), err)
		}
		fields = append(fields, f)
	})
	if err != nil {
		return nil, fmt.Errorf("partition spec: %w", err)
	}
	return new(iceberg.NewPartitionSpec(fields...)), nil
}

// parseList calls parseItem for each of the comma-separated items of text.
func parseList(text string, parseItem func(*lex.Tokens)) error {
	tokens := lex.New(text)
	for n, more := 0, tokens.Peek().Kind != lex.End; more; n, more = n+1, tokens.Accept(",") {
		if n == maxFields {
			tokens.Fail("there are more fields than the limit of %d", maxFields)
		}
		parseItem(tokens)
	}
	return tokens.End()
}

func defaultName(t Transform, source schema.Column) string {
	switch t.(type) {
	case iceberg.IdentityTransform:
		return source.FullName
	case iceberg.BucketTransform:
		return source.FullName + "_bucket"
	case iceberg.TruncateTransform:
		return source.FullName + "_trunc"
	case iceberg.VoidTransform:
		return source.FullName + "_null"
	}
	return source.FullName + "_" + t.String()
}

// checkField refuses a field that other engines would refuse after earlier ones.
func checkField(f Field, earlier []Field, s *schema.Schema) error {
	const wayOut = `give it another with "as NAME"`
	if f.Name == "" {
		return errors.New("its name is empty")
	}
	for _, other := range earlier {
		if other.SourceID() == f.SourceID() && redundant(other.Transform, f.Transform) {
			return fmt.Errorf("it is redundant beside %s; keep one of them", formatTerm(other.Transform, other.SourceID(), s))
		}
		// Manifests hold the sanitised names, so those must differ too.
		if schema.SanitizeName(other.Name) == schema.SanitizeName(f.Name) {
			return fmt.Errorf("an earlier field has the name %q; %s", other.Name, wayOut)
		}
	}
	if clashes(f, s) {
		return fmt.Errorf("a column has the name %q; %s", f.Name, wayOut)
	}
	return nil
}

func redundant(a, b Transform) bool {
	_, aIsTime := a.(iceberg.TimeTransform)
	_, bIsTime := b.(iceberg.TimeTransform)
	return aIsTime && bIsTime || a.Equals(b) && !isVoid(a)
}

func isVoid(t Transform) bool {
	_, void := t.(iceberg.VoidTransform)
	return void
}

// FormatSpec returns spec as [ParseSpec] reads it.
func FormatSpec(spec *Spec, s *schema.Schema) string {
	terms := make([]string, spec.NumFields())
	for i, f := range spec.Fields() {
		terms[i] = formatTerm(f.Transform, f.SourceID(), s)
		if source, _ := schema.FindID(s, f.SourceID()); f.Name != defaultName(f.Transform, source) {
			terms[i] += " as " + lex.QuoteName(f.Name)
		}
	}
	return strings.Join(terms, ", ")
}

package randrows

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"
	"pgregory.net/rapid"

	"github.com/lakekit/lakekit/internal/lex"
	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
)

// Primitive generates the primitive types that hold values.
func Primitive() *rapid.Generator[schema.Type] {
	return rapid.Custom(func(t *rapid.T) schema.Type {
		plain := []schema.Type{
			schema.Long, schema.String, schema.Int, schema.Double, schema.Timestamptz, schema.Date,
			schema.Boolean, schema.Float, schema.Time, schema.Timestamp, schema.UUID, schema.Binary,
			schema.TimestampNs, schema.TimestamptzNs,
		}
		switch i := evenly(t, len(plain)+3); {
		case i < len(plain):
			return plain[i]
		case i == len(plain):
			return iceberg.FixedTypeOf(pick(t, 1, 3, 4, 8, 16, 20))
		}
		precision := pick(t, 9, 1, 10, 18, 19, 38) // each side of where Parquet's storage changes
		return iceberg.DecimalTypeOf(precision, rapid.IntRange(0, precision).Draw(t, "scale"))
	})
}

// Schema generates schemas of those types, nested up to three deep. The first
// column is a primitive. A table needs format version 3 for some of them.
func Schema() *rapid.Generator[*schema.Schema] {
	return rapid.Custom(func(t *rapid.T) *schema.Schema {
		fields := drawFields(t, 6, 3)
		fields[0].Type = Primitive().Draw(t, "first")
		fields, _ = schema.Renumber(fields, 0)
		return iceberg.NewSchema(0, fields...)
	})
}

func drawFields(t *rapid.T, most, depth int) []schema.Field {
	fields := make([]schema.Field, rapid.IntRange(1, most).Draw(t, "fields"))
	for i := range fields {
		fields[i] = drawMember(t, depth)
		fields[i].Name = fmt.Sprintf(pick(t, "c%d", "c%d", "c%d", "Col%d", "%dnd.zone", "é %d"), i)
	}
	return fields
}

func drawMember(t *rapid.T, depth int) schema.Field {
	f := schema.Field{Required: evenly(t, 3) == 2}
	switch shape := evenly(t, 9); {
	case depth == 0 || shape < 6:
		f.Type = Primitive().Draw(t, "type")
	case shape == 6:
		f.Type = &schema.StructType{FieldList: drawFields(t, 3, depth-1)}
	case shape == 7:
		f.Type = schema.WithChildren(&schema.ListType{}, []schema.Field{drawMember(t, depth-1)})
	default:
		key := Primitive().Filter(func(key schema.Type) bool { return !schema.KindOf(key).IsFloat() }).Draw(t, "key")
		f.Type = schema.WithChildren(&schema.MapType{}, []schema.Field{{Type: key}, drawMember(t, depth-1)})
	}
	return f
}

// Column is a primitive column that a filter or a spec can name.
type Column struct {
	schema.Column
	// Quoted is its path as filters and specs spell it.
	Quoted string
}

// Columns returns the primitives of s that are reached through structs alone.
func Columns(s *schema.Schema) []Column { return columnsBelow(s, "", s.Fields()) }

func columnsBelow(s *schema.Schema, prefix string, fields []schema.Field) []Column {
	var columns []Column
	for _, f := range fields {
		quoted := prefix + lex.QuoteName(f.Name)
		if k := schema.KindOf(f.Type); k == schema.KindStruct {
			columns = append(columns, columnsBelow(s, quoted+".", schema.Children(f.Type))...)
		} else if k.IsPrimitive() {
			c, _ := schema.FindID(s, f.ID)
			columns = append(columns, Column{c, quoted})
		}
	}
	return columns
}

// Spec generates specs of up to three fields for s, and the unpartitioned one.
// [partition.FormatSpec] gives their text.
func Spec(s *schema.Schema) *rapid.Generator[*partition.Spec] {
	columns := Columns(s)
	return rapid.Custom(func(t *rapid.T) *partition.Spec {
		spec := new(iceberg.NewPartitionSpec())
		var terms []string
		for range evenly(t, 4) {
			c := pick(t, columns...)
			size := pick(t, 2, 1, 3, 10, 16, 1000)
			forms := []string{
				"%s", fmt.Sprintf("bucket(%d, %%s)", size), fmt.Sprintf("truncate(%d, %%s)", size),
				"day(%s)", "hour(%s)", "month(%s)", "year(%s)",
			}
			if evenly(t, 16) == 15 {
				forms = []string{"void(%s)"}
			}
			// Take the first form that suits the column and the earlier fields.
			for _, form := range rapid.Permutation(forms).Draw(t, "forms") {
				longer := slices.Concat(terms, []string{fmt.Sprintf(form, c.Quoted)})
				if parsed, err := partition.ParseSpec(strings.Join(longer, ", "), s); err == nil {
					spec, terms = parsed, longer
					break
				}
			}
		}
		return spec
	})
}

// evenly draws a number below n, without rapid's strong leaning to small ones.
// It still shrinks to 0.
func evenly(t *rapid.T, n int) int {
	const largePrime = 2654435761
	return int(uint64(rapid.Uint32().Draw(t, "choice")) * largePrime >> 7 % uint64(n))
}

func pick[T any](t *rapid.T, choices ...T) T { return choices[evenly(t, len(choices))] }

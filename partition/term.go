package partition

import (
	"fmt"
	"math"
	"strings"

	"github.com/apache/iceberg-go"

	"github.com/lakekit/lakekit/internal/lex"
	"github.com/lakekit/lakekit/schema"
)

// parseTerm reads a column or a transform of one, as specs and sort orders
// both have them. A size may come before the column, as in Spark, or after it,
// as in Trino.
func parseTerm(tokens *lex.Tokens, s *schema.Schema) (Transform, schema.Column) {
	var t Transform = iceberg.IdentityTransform{}
	path := tokens.Path()
	if len(path) == 1 && tokens.Accept("(") {
		t, path = parseCall(tokens, strings.ToLower(path[0]))
		tokens.Expect(")")
	}
	source, err := schema.FindPath(s, path)
	if err != nil {
		tokens.Fail("%w", err)
	} else if err := checkSource(t, source.Type); err != nil {
		tokens.Fail("column %q: %w", source.FullName, err)
	}
	return t, source
}

func parseCall(tokens *lex.Tokens, name string) (t Transform, path []string) {
	switch name {
	case "bucket":
		n, path := parseSized(tokens, "a number of buckets")
		return iceberg.BucketTransform{NumBuckets: n}, path
	case "truncate":
		n, path := parseSized(tokens, "a width")
		return iceberg.TruncateTransform{Width: n}, path
	case "year", "years":
		t = iceberg.YearTransform{}
	case "month", "months":
		t = iceberg.MonthTransform{}
	case "day", "days":
		t = iceberg.DayTransform{}
	case "hour", "hours":
		t = iceberg.HourTransform{}
	case "void":
		t = iceberg.VoidTransform{}
	case "identity":
		t = iceberg.IdentityTransform{}
	default:
		tokens.Fail("%.40q is not a transform; there are year, month, day, hour, bucket, truncate, identity and void", name)
		t = iceberg.VoidTransform{}
	}
	return t, tokens.Path()
}

func parseSized(tokens *lex.Tokens, what string) (size int, path []string) {
	if kind := tokens.Peek().Kind; kind == lex.Word || kind == lex.Name {
		path = tokens.Path()
		if !tokens.Accept(",") {
			tokens.Unexpected("a comma and " + what)
		}
		return tokens.Int(what, 1, math.MaxInt32), path
	}
	size = tokens.Int(what, 1, math.MaxInt32)
	tokens.Expect(",")
	return size, tokens.Path()
}

// formatTerm is the inverse of parseTerm. A dropped column is shown by its ID.
func formatTerm(t Transform, sourceID int, s *schema.Schema) string {
	name := fmt.Sprintf("#%d", sourceID)
	if source, ok := schema.FindID(s, sourceID); ok {
		name = schema.QuotedName(s, source)
	}
	switch t := t.(type) {
	case iceberg.IdentityTransform:
		return name
	case iceberg.BucketTransform:
		return fmt.Sprintf("bucket(%d, %s)", t.NumBuckets, name)
	case iceberg.TruncateTransform:
		return fmt.Sprintf("truncate(%d, %s)", t.Width, name)
	}
	return fmt.Sprintf("%s(%s)", t, name)
}

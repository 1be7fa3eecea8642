package randrows

import (
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/schema"
)

// Lines returns a line of text for each row of some batches in s. Two rows have
// the same line only if they have the same values: -0 is not 0, and NaN is NaN.
func Lines(s *schema.Schema, batches ...arrow.RecordBatch) []string {
	var lines []string
	fields := s.Fields()
	for _, b := range batches {
		for row := range int(b.NumRows()) {
			lines = append(lines, formatFields(fields, b.Column, row))
		}
	}
	return lines
}

func formatFields(fields []schema.Field, arrayOf func(int) arrow.Array, row int) string {
	cells := make([]string, len(fields))
	for i, f := range fields {
		cells[i] = formatCell(f.Type, arrayOf(i), row)
	}
	return strings.Join(cells, " ")
}

func formatCell(t schema.Type, arr arrow.Array, row int) string {
	if arr.IsNull(row) {
		return "null"
	}
	switch arr := arr.(type) {
	case *array.Struct:
		return "{" + formatFields(schema.Children(t), arr.Field, row) + "}"
	case array.ListLike:
		arrayOf := func(int) arrow.Array { return arr.ListValues() }
		if schema.KindOf(t) == schema.KindMap {
			arrayOf = arr.ListValues().(*array.Struct).Field
		}
		var elements []string
		for at, end := arr.ValueOffsets(row); at < end; at++ {
			elements = append(elements, formatFields(schema.Children(t), arrayOf, int(at)))
		}
		return "[" + strings.Join(elements, ", ") + "]"
	}
	text := string(schema.AppendText(nil, t, column.NewCells(arr).At(row), nil))
	if k := schema.KindOf(t); k == schema.KindString || k == schema.KindBinary {
		return strconv.Quote(text)
	}
	return text
}

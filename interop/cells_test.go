package interop

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/google/uuid"
)

// A cell is a value as JSON: null, a string for any primitive, an array for a list, and an object for a struct or a
// map. engines/cells.py spells values the same way.
type cell = any

type row []cell

// cellAt spells an Arrow value without help from lakekit, whose mistakes it must show.
func cellAt(values arrow.Array, i int) cell {
	if values.IsNull(i) || values.DataType().ID() == arrow.NULL {
		return nil
	}
	switch a := values.(type) {
	case array.ExtensionArray:
		return cellAt(a.Storage(), i)
	case *array.Float32:
		return floatCell(float64(a.Value(i)))
	case *array.Float64:
		return floatCell(a.Value(i))
	case *array.Decimal128:
		scale := a.DataType().(*arrow.Decimal128Type).Scale
		unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
		return new(big.Rat).SetFrac(a.Value(i).BigInt(), unit).FloatString(int(scale))
	case *array.Time64:
		return a.Value(i).ToTime(a.DataType().(*arrow.Time64Type).Unit).Format("15:04:05.000000")
	case *array.Timestamp:
		unit := a.DataType().(*arrow.TimestampType).Unit
		if unit == arrow.Nanosecond {
			return a.Value(i).ToTime(unit).Format("2006-01-02T15:04:05.000000000")
		}
		return a.Value(i).ToTime(unit).Format("2006-01-02T15:04:05.000000")
	case *array.Binary:
		return hex.EncodeToString(a.Value(i))
	case *array.FixedSizeBinary:
		if id, err := uuid.FromBytes(a.Value(i)); err == nil {
			return id.String()
		}
		return hex.EncodeToString(a.Value(i))
	case *array.Struct:
		fields := map[string]cell{}
		for f, field := range a.DataType().(*arrow.StructType).Fields() {
			fields[field.Name] = cellAt(a.Field(f), i)
		}
		return fields
	case *array.Map:
		pairs := map[string]cell{}
		for at, end := a.ValueOffsets(i); at < end; at++ {
			pairs[cellAt(a.Keys(), int(at)).(string)] = cellAt(a.Items(), int(at))
		}
		return pairs
	case array.ListLike:
		items := []cell{}
		for at, end := a.ValueOffsets(i); at < end; at++ {
			items = append(items, cellAt(a.ListValues(), int(at)))
		}
		return items
	default:
		return strings.Clone(a.ValueStr(i))
	}
}

func floatCell(f float64) string { return strings.ToLower(fmt.Sprintf("%+.16e", f)) }

// rowsOf returns the named columns of a batch.
func rowsOf(batch arrow.RecordBatch, columns []string) []row {
	rows := make([]row, batch.NumRows())
	for _, name := range columns {
		values := batch.Column(batch.Schema().FieldIndices(name)[0])
		for i := range rows {
			rows[i] = append(rows[i], cellAt(values, i))
		}
	}
	return rows
}

// sortedLines makes rows comparable whatever their order, with one cell a line so that a difference names its column.
func sortedLines(columns []string, rows []row) []string {
	var lines []string
	for _, r := range rows {
		for c, value := range r {
			text, _ := json.Marshal(value) // cells are JSON by definition
			lines = append(lines, fmt.Sprintf("%s %v: %s = %s", columns[0], r[0], columns[c], text))
		}
	}
	slices.Sort(lines)
	return lines
}

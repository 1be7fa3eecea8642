package column

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// MarkDifferences sets differs[i] where row i of a is not row rows[i] of b, an array
// of the same type, as a [Speller] sees them.
func MarkDifferences(differs []bool, a, b arrow.Array, rows []int32) {
	spellA, spellB := spellerOf(a), spellerOf(b)
	var x, y []byte
	for i, row := range rows {
		if !differs[i] {
			x, y = spellA(x[:0], i), spellB(y[:0], int(row))
			differs[i] = !bytes.Equal(x, y)
		}
	}
}

// A Speller appends a row's value in a form that no other value of its type has, or
// starts with. Null equals null, NaN equals NaN, -0 is not 0, and the order of a map's
// entries does not count. It is for one goroutine.
type Speller func(dst []byte, row int) []byte

// SpellRows returns the speller of the rows that columns make together.
func SpellRows(columns []arrow.Array) Speller {
	spellers := make([]Speller, len(columns))
	for i, arr := range columns {
		spellers[i] = spellerOf(arr)
	}
	return func(dst []byte, row int) []byte {
		for _, spell := range spellers {
			dst = spell(dst, row)
		}
		return dst
	}
}

// Every value that is not null starts with a byte other than this.
const spelledNull = 0

func spellerOf(arr arrow.Array) Speller {
	if arr.DataType().ID() == arrow.NULL {
		return func(dst []byte, _ int) []byte { return dst }
	}
	spell := valueSpeller(arr)
	if arr.NullN() == 0 {
		return spell
	}
	return func(dst []byte, row int) []byte {
		if arr.IsNull(row) {
			return append(dst, spelledNull)
		}
		return spell(dst, row)
	}
}

func spellLength(dst []byte, n int) []byte { return binary.AppendUvarint(dst, uint64(n)+1) }

func spellWord(dst []byte, word uint64) []byte {
	return binary.LittleEndian.AppendUint64(append(dst, 1), word)
}

// spellFloat gives all NaNs one form, since a rewrite by Java may change their bits.
func spellFloat(dst []byte, f float64) []byte {
	if math.IsNaN(f) {
		f = math.NaN()
	}
	return spellWord(dst, math.Float64bits(f))
}

func valueSpeller(arr arrow.Array) Speller {
	switch arr := arr.(type) {
	case *array.Int64, *array.Timestamp, *array.Time64:
		values := Values[uint64](arr)
		return func(dst []byte, row int) []byte { return spellWord(dst, values[row]) }
	case *array.Int32, *array.Date32:
		values := Values[uint32](arr)
		return func(dst []byte, row int) []byte { return spellWord(dst, uint64(values[row])) }
	case *array.Float64:
		return func(dst []byte, row int) []byte { return spellFloat(dst, arr.Value(row)) }
	case *array.Float32:
		return func(dst []byte, row int) []byte { return spellFloat(dst, float64(arr.Value(row))) }
	case *array.Struct:
		fields := make([]arrow.Array, arr.NumField())
		for i := range fields {
			fields[i] = arr.Field(i)
		}
		spell := SpellRows(fields)
		return func(dst []byte, row int) []byte { return spell(append(dst, 1), row) }
	case *array.Map:
		return mapSpeller(arr)
	case array.ListLike:
		offsets, spell := Offsets(arr), spellerOf(arr.ListValues())
		return func(dst []byte, row int) []byte {
			dst = spellLength(dst, int(offsets[row+1]-offsets[row]))
			for element := offsets[row]; element < offsets[row+1]; element++ {
				dst = spell(dst, int(element))
			}
			return dst
		}
	}
	cells := NewCells(arr)
	return func(dst []byte, row int) []byte {
		value := cells.At(row)
		return append(spellLength(dst, len(value)), value...)
	}
}

func mapSpeller(arr *array.Map) Speller {
	offsets, spell := Offsets(arr), spellerOf(arr.ListValues())
	var text []byte
	var entries [][]byte
	return func(dst []byte, row int) []byte {
		text, entries = text[:0], entries[:0]
		for entry := offsets[row]; entry < offsets[row+1]; entry++ {
			start := len(text)
			text = spell(text, int(entry))
			entries = append(entries, text[start:])
		}
		slices.SortFunc(entries, bytes.Compare)
		dst = spellLength(dst, len(entries))
		for _, entry := range entries {
			dst = append(dst, entry...)
		}
		return dst
	}
}

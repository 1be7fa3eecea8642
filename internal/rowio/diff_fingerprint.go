package rowio

import (
	"encoding/binary"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/zeebo/xxh3"

	"github.com/lakekit/lakekit/internal/column"
)

// A fingerprint stands for the values of a row. Among a trillion rows, the chance
// that two different ones share theirs is below one in 10¹⁴.
type fingerprint = xxh3.Uint128

func fingerprints(b arrow.RecordBatch, seed uint64) []fingerprint {
	spell, prints := spellAll(b.Columns()), make([]fingerprint, b.NumRows())
	var text []byte
	for row := range prints {
		text = spell(text[:0], row)
		prints[row] = xxh3.Hash128Seed(text, seed)
	}
	return prints
}

// A speller appends a row's value in a form that no other value of its type has,
// or starts with.
type speller func(dst []byte, row int) []byte

func spellAll(columns []arrow.Array) speller {
	spellers := make([]speller, len(columns))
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

func spellerOf(arr arrow.Array) speller {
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

func valueSpeller(arr arrow.Array) speller {
	switch arr := arr.(type) {
	case *array.Int64, *array.Timestamp, *array.Time64:
		values := column.Values[uint64](arr)
		return func(dst []byte, row int) []byte { return spellWord(dst, values[row]) }
	case *array.Int32, *array.Date32:
		values := column.Values[uint32](arr)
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
		spell := spellAll(fields)
		return func(dst []byte, row int) []byte { return spell(append(dst, 1), row) }
	case array.ListLike:
		offsets, spell := column.Offsets(arr), spellerOf(arr.ListValues())
		return func(dst []byte, row int) []byte {
			dst = spellLength(dst, int(offsets[row+1]-offsets[row]))
			for element := offsets[row]; element < offsets[row+1]; element++ {
				dst = spell(dst, int(element))
			}
			return dst
		}
	}
	cells := column.NewCells(arr)
	return func(dst []byte, row int) []byte {
		value := cells.At(row)
		return append(spellLength(dst, len(value)), value...)
	}
}

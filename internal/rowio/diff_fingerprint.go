package rowio

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/zeebo/xxh3"

	"github.com/lakekit/lakekit/internal/column"
)

// A fingerprint stands for the values of a row. Among a trillion rows, the chance
// that two different ones share theirs is below one in 10¹⁴.
type fingerprint = xxh3.Uint128

func fingerprints(b arrow.RecordBatch, seed uint64) []fingerprint {
	spell, prints := column.SpellRows(b.Columns()), make([]fingerprint, b.NumRows())
	var text []byte
	for row := range prints {
		text = spell(text[:0], row)
		prints[row] = xxh3.Hash128Seed(text, seed)
	}
	return prints
}

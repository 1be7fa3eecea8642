package datafile

import (
	"strings"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/format"

	"github.com/lakekit/lakekit/filter"
	"github.com/lakekit/lakekit/schema"
)

// chunkRange returns what the statistics of a primitive's chunk prove.
func (f *File) chunkRange(b *binding, chunk *fileChunk) filter.Range {
	stats := &chunk.Meta.Statistics
	r := filter.Range{
		NoNulls:  b.leaf.maxDef == 0 || stats.Nulls.Valid && stats.Nulls.V == 0,
		NoNaNs:   stats.NaNs.Valid && stats.NaNs.V == 0,
		NoValues: b.leaf.maxDef > 0 && stats.Nulls.Valid && stats.Nulls.V == chunk.Meta.Values,
	}
	r.NoNaNs = r.NoNaNs || r.NoValues
	switch {
	case stats.Min != nil || stats.Max != nil:
		if f.footer.hasTrueOrder(b.leaf) {
			r.Lower, r.Upper = b.bounds(stats.Min, stats.Max)
		}
	case b.leaf.sortsAsSigned():
		r.Lower, r.Upper = b.bounds(stats.LegacyMin, stats.LegacyMax)
	}
	return r
}

// pageRange returns what the column index proves of page i, in a chunk of which whole is known.
func (f *File) pageRange(b *binding, chunk indexedChunk, i int, whole filter.Range) filter.Range {
	index := chunk.index
	count := func(counts []int64) int64 {
		if len(counts) != len(chunk.pages) {
			return -1
		}
		return counts[i]
	}
	nulls := count(index.NullCounts)
	if index.NullPages[i] {
		// Some writers flag every page so when they keep no statistics.
		if nulls == chunk.pages[i].rows.len() {
			return filter.Exactly(b.kind, nil)
		}
		return whole
	}
	whole.NoNulls = whole.NoNulls || nulls == 0
	whole.NoNaNs = whole.NoNaNs || count(index.NaNCounts) == 0
	if f.footer.hasTrueOrder(b.leaf) {
		whole.Lower, whole.Upper = b.bounds(index.MinValues[i], index.MaxValues[i])
	}
	return whole
}

// sortsAsSigned reports whether the order that the first writers used for every
// type is the right one for this.
func (t storedType) sortsAsSigned() bool {
	return !t.isBytes() && t.physical != format.Int96 && t.meaning != meansUnsigned
}

// hasTrueOrder reports whether a leaf's bounds were found in its type's own order.
func (f *footer) hasTrueOrder(leaf *fileLeaf) bool {
	switch {
	case leaf.physical == format.Int96 || leaf.meaning == meansUnordered:
		return false
	case leaf.meaning == meansDecimal && leaf.isBytes() && strings.HasPrefix(f.CreatedBy, "parquet-cpp version"):
		return false // it compared their bytes as signed, until it took Arrow's name
	case len(f.ColumnOrders) != len(f.leaves):
		return leaf.sortsAsSigned()
	}
	return f.ColumnOrders[leaf.index].Value != nil
}

// bounds converts a pair of stored bounds, or returns none if they cannot be right.
func (b *binding) bounds(least, greatest []byte) (lower, upper schema.Value) {
	lower, upper = b.bound(least), b.bound(greatest)
	// A writer that keeps no bounds for an index may leave them empty.
	if lower == nil || len(upper) == 0 || lower.IsNaN(b.kind) || upper.IsNaN(b.kind) || schema.Compare(b.kind, lower, upper) > 0 {
		return nil, nil
	}
	return lower, upper
}

func (b *binding) bound(stored []byte) schema.Value {
	width := b.leaf.width
	switch {
	case stored == nil || width > 0 && len(stored) != width:
		return nil
	case b.conversion.fill == nil:
		return stored
	case len(stored) == 0:
		return nil
	}
	converted := make([]byte, b.conversion.width)
	if b.conversion.fill(converted, &values{n: 1, width: len(stored), data: stored}) != nil {
		return nil
	}
	if b.kind == schema.KindDecimal {
		return schema.DecimalValue(unsafecast.Slice[decimal128.Num](converted)[0])
	}
	return converted
}

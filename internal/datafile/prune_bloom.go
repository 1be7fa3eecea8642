package datafile

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go/bloom"
	"github.com/parquet-go/parquet-go/bloom/xxhash"
	"github.com/parquet-go/parquet-go/format"

	"github.com/lakekit/lakekit/schema"
)

// bloomFilters reads a file's bloom filters when the filter first asks them.
type bloomFilters struct {
	src source
	// The last one that was read, and where it lies.
	at     int64
	blocks bloom.SplitBlockFilter
	// err is the first failure, after which nothing is said to be lacking.
	err error
}

// lacks returns a test for values that a chunk cannot hold, or nil.
func (f *bloomFilters) lacks(b *binding, chunk *fileChunk) func(schema.Value) bool {
	at := chunk.Meta.BloomFilterAt
	if at <= 0 {
		return nil
	}
	return func(v schema.Value) bool {
		stored := b.stored(v)
		if stored == nil || f.err != nil {
			return false
		}
		if f.at != at {
			f.blocks, f.err = readBloomFilter(f.src, at)
			f.at, f.err = at, b.blame(f.err)
		}
		return len(f.blocks) > 0 && !f.blocks.Check(xxhash.Sum64(stored))
	}
}

// readBloomFilter returns nil for a filter of a kind that it does not know.
func readBloomFilter(src source, at int64) (bloom.SplitBlockFilter, error) {
	const headerBytes, maxBytes = 256, 128 << 20
	data, err := src.read(span{at, min(at+headerBytes, src.size)})
	if err != nil {
		return nil, err
	}
	var header format.BloomFilterHeader
	n, err := decodeThrift(data, &header)
	if err != nil {
		return nil, damaged("bloom filter: %w", err)
	}
	_, plain := header.Compression.Value.(*format.BloomFilterUncompressed)
	if !plain || header.Algorithm.Value == nil || header.Hash.Value == nil || header.NumBytes > maxBytes {
		return nil, nil
	}
	if header.NumBytes%bloom.BlockSize != 0 {
		return nil, damaged("its bloom filter claims %d bytes", header.NumBytes)
	}
	data, err = src.read(spanOf(at+int64(n), int64(header.NumBytes)))
	return bloom.MakeSplitBlockFilter(data), err
}

// stored returns the bytes in which the file would hold v, or nil unless there
// is just one way to spell it.
func (b *binding) stored(v schema.Value) []byte {
	leaf := b.leaf
	switch {
	case b.kind == schema.KindBoolean || v.IsNaN(b.kind):
		return nil
	case b.kind == schema.KindDecimal && leaf.width > 0 && leaf.width <= 16:
		n := v.Decimal()
		digits := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, n.LowBits()), uint64(n.HighBits()))[:leaf.width]
		if leaf.isBytes() {
			slices.Reverse(digits)
		}
		return digits
	case b.kind == schema.KindInt || b.kind == schema.KindLong:
		return binary.LittleEndian.AppendUint64(nil, uint64(v.Int()))[:leaf.width]
	case b.kind == schema.KindDouble && leaf.physical == format.Float:
		return binary.LittleEndian.AppendUint32(nil, math.Float32bits(float32(v.Float())))
	case b.conversion.fill == nil:
		return v
	}
	return nil
}

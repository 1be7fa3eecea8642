package datafile

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math"
	"math/bits"
	"math/rand/v2"
	"unsafe"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/format"
)

// A dictBuilder numbers the distinct values of a column chunk.
type dictBuilder struct {
	leaf  *leafSpec
	plain []byte // the values as a dictionary page holds them
	count int

	// An open-addressed table of value numbers, counted from 1.
	table []uint32
	shift uint8
	// Random, so that no input is slow each time. Neither affects the file.
	multiplier uint64
	seed       maphash.Seed

	// For bytewise columns.
	keys  []dictKey
	epoch uint32 // counts calls of add
}

// A dictKey identifies a value of up to 16 bytes without a look at plain.
type dictKey struct {
	low, high     uint64 // the bytes, or the first 8 and a hash of a longer value
	start, length uint32
	epoch         uint32 // the last call of add that met the value
}

func newDictBuilder(l *leafSpec) *dictBuilder {
	return &dictBuilder{leaf: l, multiplier: rand.Uint64() | 1, seed: maphash.MakeSeed()}
}

func (b *dictBuilder) held() int {
	return cap(b.plain) + 4*cap(b.table) + cap(b.keys)*int(unsafe.Sizeof(dictKey{}))
}

// dropTable frees what only add needs.
func (b *dictBuilder) dropTable() {
	recycle(b.table)
	recycle(b.keys)
	b.table, b.keys = nil, nil
}

func (b *dictBuilder) release() {
	b.dropTable()
	recycle(b.plain)
	b.plain = nil
}

// add stores the number of each value of d in indexes. For a bytewise column
// it also widens bounds, which is cheap here: only once for each distinct value.
func (b *dictBuilder) add(d leafData, indexes []int32, bounds *bounds) {
	if b.table == nil {
		b.resize(1024)
	}
	switch {
	case b.leaf.bytewise():
		b.addStrings(d, indexes, bounds)
	case b.leaf.width == 4:
		addWords(b, unsafecast.Slice[uint32](d.data), indexes)
	default:
		addWords(b, unsafecast.Slice[uint64](d.data), indexes)
	}
}

func (b *dictBuilder) hash(low, high uint64) uint64 {
	over, under := bits.Mul64(low^b.multiplier, high^0x9e3779b97f4a7c15)
	return (over ^ under) * b.multiplier
}

// resize rebuilds the table with the given number of places, a power of two.
func (b *dictBuilder) resize(places int) {
	recycle(b.table)
	b.table, _ = extend([]uint32(nil), places-slack)
	b.table, b.shift = b.table[:places], uint8(64-bits.Len(uint(places-1)))
	clear(b.table)
	for i := range b.count {
		var low, high uint64
		switch {
		case b.leaf.bytewise():
			low, high = b.keys[i].low+uint64(b.keys[i].length), b.keys[i].high
		case b.leaf.width == 4:
			low = uint64(binary.NativeEndian.Uint32(b.plain[4*i:]))
		default:
			low = binary.NativeEndian.Uint64(b.plain[8*i:])
		}
		place := int(b.hash(low, high) >> b.shift)
		for b.table[place] != 0 {
			place = (place + 1) & (places - 1)
		}
		b.table[place] = uint32(i + 1)
	}
}

// claim gives the value that was just stored a free place in the table.
func (b *dictBuilder) claim(place int) {
	b.count++
	b.table[place] = uint32(b.count)
	// A collision costs a missed branch, so tables are sparse while they fit the cache.
	if places := len(b.table); b.count > places/2 || (b.count > places/8 && places < 1<<13) {
		b.resize(4 * places)
	}
}

func addWords[T uint32 | uint64](b *dictBuilder, values []T, indexes []int32) {
	table, known := b.table, unsafecast.Slice[T](b.plain)
	indexes = indexes[:len(values)]
	for i, v := range values {
		place := int(b.hash(uint64(v), 0) >> (b.shift & 63))
		number := table[place]
		for number != 0 && known[number-1] != v {
			place = (place + 1) & (len(table) - 1)
			number = table[place]
		}
		if number == 0 {
			b.plain, _ = extend(b.plain, b.leaf.width)
			known = unsafecast.Slice[T](b.plain)
			known[b.count] = v
			b.claim(place)
			table, number = b.table, uint32(b.count)
		}
		indexes[i] = int32(number - 1)
	}
}

// firstBytes[n] masks the first n of 16 bytes.
var firstBytes = [17][2]uint64{
	{0, 0},
	{1<<8 - 1, 0},
	{1<<16 - 1, 0},
	{1<<24 - 1, 0},
	{1<<32 - 1, 0},
	{1<<40 - 1, 0},
	{1<<48 - 1, 0},
	{1<<56 - 1, 0},
	{ones, 0},
	{ones, 1<<8 - 1},
	{ones, 1<<16 - 1},
	{ones, 1<<24 - 1},
	{ones, 1<<32 - 1},
	{ones, 1<<40 - 1},
	{ones, 1<<48 - 1},
	{ones, 1<<56 - 1},
	{ones, ones},
}

const ones = math.MaxUint64

func (b *dictBuilder) addStrings(d leafData, indexes []int32, bounds *bounds) {
	b.epoch++
	data, at := d.data[:cap(d.data)], 0
	for i, length := range d.lengths {
		start := at
		at += int(length)
		head := (*[16]byte)(data[start:])
		low, high := binary.LittleEndian.Uint64(head[:]), binary.LittleEndian.Uint64(head[8:])
		if length <= 16 {
			low, high = low&firstBytes[length][0], high&firstBytes[length][1]
		} else {
			high = maphash.Bytes(b.seed, data[start:at])
		}
		place := int(b.hash(low+uint64(length), high) >> (b.shift & 63))
		number := b.table[place]
		for number != 0 {
			k := &b.keys[number-1]
			if k.low == low && k.high == high && k.length == length &&
				(length <= 16 || bytes.Equal(b.plain[k.start:][:length], data[start:at])) {
				break
			}
			place = (place + 1) & (len(b.table) - 1)
			number = b.table[place]
		}
		if number == 0 {
			b.storeString(data[start:at], dictKey{low: low, high: high, length: length})
			b.claim(place)
			number = uint32(b.count)
		}
		if k := &b.keys[number-1]; k.epoch != b.epoch {
			k.epoch = b.epoch
			bounds.widen(b.leaf, data[start:at])
		}
		indexes[i] = int32(number - 1)
	}
}

func (b *dictBuilder) storeString(value []byte, k dictKey) {
	b.plain = reserve(b.plain, 4+len(value))
	if b.leaf.physical == format.ByteArray {
		b.plain = binary.LittleEndian.AppendUint32(b.plain, k.length)
	}
	k.start = uint32(len(b.plain))
	b.plain, b.keys = append(b.plain, value...), append(reserve(b.keys, 1), k)
}

// pays predicts, from the distinct values found in a sample, whether a dictionary
// of all the chunk's values will fit the limit and be clearly smaller than they are.
func (b *dictBuilder) pays(found, sampled, expected, limit int) bool {
	distinct := predictDistinct(float64(found), float64(sampled), float64(expected))
	width := float64(len(b.plain)) / float64(b.count)
	indexes := float64(expected) * math.Log2(distinct) / 8
	// Both forms are compressed afterwards, which helps plain values more.
	return distinct*width <= float64(limit) && distinct*width+indexes < 0.7*float64(expected)*width
}

// predictDistinct takes values to be drawn evenly from a population, finds
// the population that explains the sample, and draws from it again.
func predictDistinct(distinct, sampled, expected float64) float64 {
	if expected <= sampled {
		return distinct
	}
	drawn := func(population, draws float64) float64 { return -population * math.Expm1(-draws/population) }
	population := distinct
	for drawn(population, sampled) < distinct-0.5 && population < 16*expected {
		population *= 1.125
	}
	return max(distinct, drawn(population, expected))
}

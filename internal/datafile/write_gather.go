package datafile

import (
	"encoding/binary"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/format"

	"github.com/lakekit/lakekit/schema"
)

// copyAll appends every value, if Arrow's form of them is Parquet's.
func (s *shredder) copyAll(d *leafData) bool {
	switch l := s.leaf; {
	case l.physical == format.ByteArray:
		offsets := s.offsets[:s.rows+1]
		d.data = appendPooled(d.data, s.data[offsets[0]:offsets[s.rows]])
		var lengths []uint32
		d.lengths, lengths = extend(d.lengths, s.rows)
		for i, end := range offsets[1:] {
			lengths[i] = uint32(end - offsets[i])
		}
	case l.bytewise() || l.physical == format.Boolean || l.kind == schema.KindDecimal:
		return false
	default:
		d.data = appendPooled(d.data, s.data[:s.rows*l.width])
	}
	return true
}

// gather appends the values at the given positions.
func (s *shredder) gather(d *leafData, at []int32) {
	l := s.leaf
	if l.physical == format.ByteArray {
		s.gatherStrings(d, at)
		return
	}
	var out []byte
	d.data, out = extend(d.data, len(at)*l.width)
	if l.bytewise() {
		var lengths []uint32
		d.lengths, lengths = extend(d.lengths, len(at))
		for i := range lengths {
			lengths[i] = uint32(l.width)
		}
	}
	switch arr := s.arrays[len(s.arrays)-1].(type) {
	case *array.Boolean:
		for i, j := range at {
			out[i] = 0
			if arr.Value(int(j)) {
				out[i] = 1
			}
		}
	case *array.Decimal128:
		gatherDecimals(l, out, arr.Values(), at)
	case *array.FixedSizeBinary:
		for i, j := range at {
			copy(out[i*l.width:], arr.Value(int(j)))
		}
	default:
		if l.width == 4 {
			gatherWords[uint32](out, s.data, at)
		} else {
			gatherWords[uint64](out, s.data, at)
		}
	}
}

func gatherWords[T uint32 | uint64](out, data []byte, at []int32) {
	to, from := unsafecast.Slice[T](out)[:len(at)], unsafecast.Slice[T](data)
	for i, j := range at {
		to[i] = from[j]
	}
}

func gatherDecimals(l *leafSpec, out []byte, from []decimal128.Num, at []int32) {
	var whole [16]byte
	for i, j := range at {
		to := out[i*l.width:][:l.width]
		if l.bytewise() {
			binary.BigEndian.PutUint64(whole[:], uint64(from[j].HighBits()))
			binary.BigEndian.PutUint64(whole[8:], from[j].LowBits())
			copy(to, whole[16-l.width:])
		} else {
			binary.LittleEndian.PutUint64(whole[:], from[j].LowBits())
			copy(to, whole[:])
		}
	}
}

func (s *shredder) gatherStrings(d *leafData, at []int32) {
	var lengths []uint32
	d.lengths, lengths = extend(d.lengths, len(at))
	offsets, total := s.offsets, 0
	for i, j := range at {
		lengths[i] = uint32(offsets[j+1] - offsets[j])
		total += int(lengths[i])
	}
	var out []byte
	d.data, out = extend(d.data, total)
	out, n := out[:cap(out)], 0
	for i, j := range at {
		length := int(lengths[i])
		copyValue(out[n:], s.data[offsets[j]:], length)
		n += length
	}
}

// copyValue copies n bytes and may spoil up to slack more. Moving a fixed
// number saves a call, and a branch on the length that the processor would miss.
func copyValue(to, from []byte, n int) {
	if n <= slack && len(from) >= slack {
		*(*[16]byte)(to), *(*[16]byte)(to[16:]) = [16]byte(from), [16]byte(from[16:])
	} else {
		copy(to, from[:n])
	}
}

package datafile

import (
	"encoding/binary"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/format"

	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/schema"
)

// A shredder turns one column of a batch into Parquet's levels and values.
type shredder struct {
	leaf   *leafSpec
	arrays []arrow.Array // one for each hop
	rows   int
	dense  bool // no lists and no nulls: each row is one value

	// The buffers of the last array, from its first element.
	data    []byte
	offsets []int32

	slots, spare slots
}

// slots are the entries of a column on the way down to it: where each is in
// the current array, or absent once it has met a null or an empty list.
type slots struct {
	at       []int32
	def, rep []byte
}

const absent = -1

func newShredder(l *leafSpec, batch arrow.RecordBatch) (*shredder, error) {
	s := &shredder{leaf: l, rows: int(batch.NumRows()), dense: l.maxRep == 0}
	var arr arrow.Array
	for i, h := range l.hops {
		list, isList := arr.(array.ListLike)
		parent, isStruct := arr.(*array.Struct)
		switch {
		case i == 0 && h.child < int(batch.NumCols()):
			arr = batch.Column(h.child)
		case isList && h.child == intoList:
			arr = list.ListValues()
		case isStruct && h.child != intoList && h.child < parent.NumField():
			arr = parent.Field(h.child)
		default:
			return nil, fmt.Errorf("the batch has no column %q", h.name)
		}
		s.arrays = append(s.arrays, arr)
		s.dense = s.dense && arr.NullN() == 0
	}
	if !s.findBuffers(arr) {
		return nil, fmt.Errorf("column %q cannot hold Arrow's %s", l.name, arr.DataType())
	}
	return s, nil
}

// findBuffers reports whether arr is laid out as the column needs.
func (s *shredder) findBuffers(arr arrow.Array) bool {
	l, id := s.leaf, arr.DataType().ID()
	switch {
	case l.physical == format.Boolean:
		return id == arrow.BOOL
	case l.kind == schema.KindDecimal:
		return id == arrow.DECIMAL128
	case l.physical == format.ByteArray:
		if id != arrow.STRING && id != arrow.BINARY {
			return false
		}
		s.offsets, s.data = column.Offsets(arr), column.Bytes(arr)
		return true
	}
	t, ok := arr.DataType().(arrow.FixedWidthDataType)
	if !ok || t.BitWidth() != 8*l.width || id == arrow.DICTIONARY || (id == arrow.FIXED_SIZE_BINARY) != l.bytewise() {
		return false
	}
	if arr.Len() > 0 {
		s.data = arr.Data().Buffers()[1].Bytes()[arr.Data().Offset()*l.width:]
	}
	return true
}

// warm reads the values once in order, which the processor does far faster
// than it would fetch them in the order of many partitions.
func (s *shredder) warm() {
	n, data := s.arrays[len(s.arrays)-1].Len(), s.data
	if s.offsets != nil {
		data = data[s.offsets[0]:s.offsets[n]]
		touch(unsafecast.Slice[byte](s.offsets))
	} else {
		data = data[:min(len(data), n*s.leaf.width)]
	}
	touch(data)
}

// touch is not inlined, so that the compiler keeps its loads.
//
//go:noinline
func touch(data []byte) (sum byte) {
	const cacheLine = 64
	for i := 0; i < len(data); i += cacheLine {
		sum += data[i]
	}
	return sum
}

func (s *shredder) release() {
	for _, set := range [...]slots{s.slots, s.spare} {
		recycle(set.at)
		recycle(set.def)
		recycle(set.rep)
	}
}

// shred appends the given rows to d; nil means all.
func (s *shredder) shred(d *leafData, rows []int32) error {
	l, n := s.leaf, len(rows)
	if rows == nil {
		n = s.rows
	}
	if n == 0 {
		return nil
	}
	if s.dense {
		if l.maxDef > 0 {
			var added []byte
			d.def, added = extend(d.def, n)
			fillBytes(added, l.maxDef)
		}
		if rows == nil && s.copyAll(d) {
			return nil
		}
		if rows != nil {
			s.gather(d, rows)
		} else {
			s.gather(d, s.start(nil, n))
		}
		return nil
	}

	s.start(rows, n)
	if err := s.descend(); err != nil {
		return err
	}
	if l.maxDef > 0 {
		d.def = appendPooled(d.def, s.slots.def)
	}
	if l.maxRep > 0 {
		d.rep = appendPooled(d.rep, s.slots.rep)
	}
	at, present := s.slots.at, 0
	for _, i := range at {
		at[present] = i
		present += int(uint32(^i) >> 31) // 0 if absent
	}
	s.gather(d, at[:present])
	return nil
}

// start makes one slot for each row, and returns their positions.
func (s *shredder) start(rows []int32, n int) []int32 {
	s.slots.resize(n)
	clear(s.slots.def)
	clear(s.slots.rep)
	for i := copy(s.slots.at, rows); i < n; i++ {
		s.slots.at[i] = int32(i)
	}
	return s.slots.at
}

func (s *slots) resize(n int) {
	s.at, _ = extend(s.at[:0], n)
	s.def, _ = extend(s.def[:0], n)
	s.rep, _ = extend(s.rep[:0], n)
}

// descend moves the slots down every hop.
func (s *shredder) descend() error {
	var depth byte
	for i, h := range s.leaf.hops {
		if h.child == intoList {
			depth++
			s.expand(s.arrays[i-1].(array.ListLike), depth)
		}
		arr := s.arrays[i]
		hasNulls := arr.NullN() > 0
		if !h.optional && !hasNulls {
			continue
		}
		valid, offset := arr.NullBitmapBytes(), arr.Data().Offset()
		for j, at := range s.slots.at {
			switch {
			case at == absent:
			case !hasNulls || bitutil.BitIsSet(valid, offset+int(at)):
				if h.optional {
					s.slots.def[j]++
				}
			case h.optional:
				s.slots.at[j] = absent
			default:
				return fmt.Errorf("column %q is required, but a row has null in it", h.name)
			}
		}
	}
	return nil
}

// expand replaces each slot that holds a list with a slot for each element.
func (s *shredder) expand(list array.ListLike, depth byte) {
	from, to := &s.slots, &s.spare
	total := 0
	for _, at := range from.at {
		var start, end int64
		if at != absent {
			start, end = list.ValueOffsets(int(at))
		}
		total += max(1, int(end-start))
	}
	to.resize(total)
	n := 0
	for j, at := range from.at {
		var start, end int64
		if at != absent {
			start, end = list.ValueOffsets(int(at))
		}
		def, rep := from.def[j], from.rep[j]
		if start == end {
			to.at[n], to.def[n], to.rep[n] = absent, def, rep
			n++
		}
		for ; start < end; start++ {
			to.at[n], to.def[n], to.rep[n] = int32(start), def+1, rep
			rep = depth
			n++
		}
	}
	s.slots, s.spare = s.spare, s.slots
}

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

// fillBytes sets s, and some of its slack, to b.
func fillBytes(s []byte, b byte) {
	for i := 0; i < len(s); i += 8 {
		binary.LittleEndian.PutUint64(s[i:i+8], uint64(b)*0x0101010101010101)
	}
}

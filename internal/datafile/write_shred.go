package datafile

import (
	"encoding/binary"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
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

	if len(l.hops) == 1 && l.hops[0].optional {
		s.shredOptional(d, rows, n)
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

// shredOptional is for a column that is not nested. It has no branch on a null,
// which the processor would miss.
func (s *shredder) shredOptional(d *leafData, rows []int32, n int) {
	var def []byte
	d.def, def = extend(d.def, n)
	s.slots.at, _ = extend(s.slots.at[:0], n)
	at, present := s.slots.at, 0
	valid, offset := s.arrays[0].NullBitmapBytes(), uint(s.arrays[0].Data().Offset())
	for i := range def {
		row := int32(i)
		if rows != nil {
			row = rows[i]
		}
		bit := offset + uint(row)
		level := valid[bit/8] >> (bit % 8) & 1
		def[i], at[present] = level, row
		present += int(level)
	}
	s.gather(d, at[:present])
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
			s.expand(column.Offsets(s.arrays[i-1]), depth)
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
func (s *shredder) expand(offsets []int32, depth byte) {
	from, to := s.slots, &s.spare
	total := 0
	for _, at := range from.at {
		if total++; at != absent {
			total += max(0, int(offsets[at+1]-offsets[at])-1)
		}
	}
	to.resize(total)
	ats, defs, reps, n := to.at, to.def, to.rep, 0
	for j, at := range from.at {
		var start, end int32
		if at != absent {
			start, end = offsets[at], offsets[at+1]
		}
		def, rep := from.def[j], from.rep[j]
		if start == end {
			ats[n], defs[n], reps[n] = absent, def, rep
			n++
		}
		for ; start < end; start++ {
			ats[n], defs[n], reps[n] = start, def+1, rep
			rep = depth
			n++
		}
	}
	s.slots, s.spare = s.spare, s.slots
}

// fillBytes sets s, and some of its slack, to b.
func fillBytes(s []byte, b byte) {
	for i := 0; i < len(s); i += 8 {
		binary.LittleEndian.PutUint64(s[i:i+8], uint64(b)*0x0101010101010101)
	}
}

package datafile

import (
	"cmp"
	"encoding/binary"
	"errors"

	"github.com/parquet-go/bitpack/unsafecast"
)

var (
	// errBatchTooLarge asks for the same rows again, in smaller batches.
	errBatchTooLarge = errors.New("a row is over the limit of 1 GiB")
	errBadIndex      = errors.New("a value lies outside its dictionary")
)

// values is a run of values without nulls: those of a page, of a dictionary, or
// of an array in the making. Its data is followed by padding.
type values struct {
	n int
	// width is the bytes of each value, or 0 if they have offsets.
	width int
	data  []byte
	// Value i is data[offsets[i]+gap:offsets[i+1]]. The gap steps over the length
	// that plain encoding puts first, so that a page is used where it lies.
	offsets []int32
	gap     int32
	// longest is no less than the length of any value of a page or dictionary.
	longest int
	// spill, if set, stands for the data of a huge page.
	spill *spill
}

func (v *values) at(i int) []byte {
	if v.width > 0 {
		return v.data[i*v.width:][:v.width]
	}
	return v.data[v.offsets[i]+v.gap : v.offsets[i+1]]
}

// free gives back the buffers of an array in the making.
func (v *values) free() {
	putBuffer(v.data)
	putInts(v.offsets)
	v.data, v.offsets = nil, nil
}

// plainValues finds n values of a width, or byte arrays, in plain encoding.
func plainValues(data []byte, n, width int) (values, error) {
	if n*cmp.Or(width, 4) > len(data) {
		return values{}, errShortPage
	}
	if width > 0 {
		return values{n: n, width: width, data: data[:n*width]}, nil
	}
	offsets, at, longest := getInts(n+1), 0, 0
	for i := range offsets[:n] {
		if at+4 > len(data) {
			return values{}, errShortPage
		}
		offsets[i] = int32(at)
		length := int(binary.LittleEndian.Uint32(data[at : at+4]))
		at += 4 + length
		longest |= length
	}
	if at > len(data) {
		return values{}, errShortPage
	}
	offsets[n] = int32(at)
	return values{n: n, data: data, offsets: offsets, gap: 4, longest: longest}, nil
}

// room says how much an array in the making may and will grow.
type room struct {
	// limit is the most bytes that its values may take.
	limit int
	// pieces guesses how many appends of this size are to come, this one included.
	pieces float64
}

// reserve makes room for n more values of size bytes in all.
func (v *values) reserve(n, size int, r room) error {
	if len(v.data)+size > r.limit {
		return errBatchTooLarge
	}
	if len(v.data)+size+padding > cap(v.data) {
		v.data = grow(v.data, max(size, min(int(float64(size)*r.pieces), r.limit-len(v.data))))
	}
	if v.width == 0 {
		v.offsets = growInts(v.offsets, n)
	}
	return nil
}

// appendRanges appends the values of src between each pair of indexes, which
// ascend. It makes room for the few between the ranges too.
func (v *values) appendRanges(src *values, ranges []int32, r room) error {
	if src.spill != nil {
		return v.appendSpilled(src, ranges, r)
	}
	first, last := int(ranges[0]), int(ranges[len(ranges)-1])
	size := (last - first) * v.width
	if v.width == 0 {
		size = int(src.offsets[last]-src.offsets[first]) - (last-first)*int(src.gap)
	}
	if err := v.reserve(last-first, size, r); err != nil {
		return err
	}
	for ; len(ranges) >= 2; ranges = ranges[2:] {
		from, to := int(ranges[0]), int(ranges[1])
		n := to - from
		if v.width > 0 {
			v.data = append(v.data, src.data[from*v.width:to*v.width]...)
		} else {
			end := copyStrings(v.data[:cap(v.data)], len(v.data), v.offsets[v.n+1:][:n], src.data[:cap(src.data)], src.offsets[from:to+1], int(src.gap))
			v.data, v.offsets = v.data[:end], v.offsets[:v.n+1+n]
		}
		v.n += n
	}
	return nil
}

// appendAt appends the values of src at the given indexes.
func (v *values) appendAt(src *values, indexes []int32, r room) error {
	if src.spill != nil {
		return v.appendSpilled(src, rangesOf(indexes), r)
	}
	n := len(indexes)
	size := n * max(v.width, src.longest)
	if v.width == 0 && (src.longest >= 2*block || len(v.data)+size > r.limit) {
		size = 0
		for _, i := range indexes {
			if uint(i) >= uint(src.n) {
				return errBadIndex
			}
			size += len(src.at(int(i)))
		}
	}
	if err := v.reserve(n, size, r); err != nil {
		return err
	}
	var ok bool
	start, end := len(v.data), len(v.data)+size
	switch dst := v.data[start:end]; v.width {
	case 0:
		end, ok = gatherStrings(v.data[:cap(v.data)], start, v.offsets[v.n+1:][:n], src, indexes)
		v.offsets = v.offsets[:v.n+1+n]
	case 4:
		ok = gather(unsafecast.Slice[uint32](dst), unsafecast.Slice[uint32](src.data), indexes)
	case 8:
		ok = gather(unsafecast.Slice[uint64](dst), unsafecast.Slice[uint64](src.data), indexes)
	default:
		ok = gatherBytes(dst, src, indexes)
	}
	if !ok {
		return errBadIndex
	}
	v.data, v.n = v.data[:end], v.n+n
	return nil
}

func gather[T uint32 | uint64](dst, src []T, indexes []int32) bool {
	dst = dst[:len(indexes)]
	for i, index := range indexes {
		at := int(uint32(index))
		if at >= len(src) {
			return false
		}
		dst[i] = src[at]
	}
	return true
}

func gatherBytes(dst []byte, src *values, indexes []int32) bool {
	for i, index := range indexes {
		if uint(index) >= uint(src.n) {
			return false
		}
		copy(dst[i*src.width:], src.at(int(index)))
	}
	return true
}

// block is how many bytes of a short string are moved at once, whatever its
// length: far quicker than a call to memmove. Padding makes that safe.
const block = 32

func moveString(dst []byte, at int, src []byte, from, length int) {
	if length > block {
		copy(dst[at:], src[from:from+length])
		return
	}
	to, text := (*[block]byte)(dst[at:at+block]), (*[block]byte)(src[from:from+block])
	*(*[16]byte)(to[:16]) = [16]byte(text[:16])
	*(*[16]byte)(to[16:]) = [16]byte(text[16:])
}

func copyStrings(dst []byte, at int, ends []int32, src []byte, offsets []int32, gap int) int {
	from := int(offsets[0]) + gap
	for i, end := range offsets[1:][:len(ends)] {
		length := int(end) - from
		moveString(dst, at, src, from, length)
		at, from = at+length, int(end)+gap
		ends[i] = int32(at)
	}
	return at
}

func gatherStrings(dst []byte, at int, ends []int32, src *values, indexes []int32) (end int, ok bool) {
	text, offsets, gap := src.data[:cap(src.data)], src.offsets, int(src.gap)
	for i, index := range indexes[:len(ends)] {
		next := int(uint32(index)) + 1
		if next >= len(offsets) {
			return at, false
		}
		from := int(offsets[next-1]) + gap
		length := int(offsets[next]) - from
		moveString(dst, at, text, from, length)
		at += length
		ends[i] = int32(at)
	}
	return at, true
}

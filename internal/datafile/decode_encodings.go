package datafile

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/encoding/bytestreamsplit"
	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/format"
)

// parquet-go's decoders allocate whatever their input asks for. So each stream
// is first measured here, against the count that its page declares.

var (
	errShortPage  = errors.New("it has fewer values than it declares")
	errValueCount = errors.New("its values do not match the count that it declares")
)

// runs is a measured stream of repeated and bit-packed runs.
type runs struct {
	data []byte
	// count may pass the count that was asked for, since packed runs are padded.
	count int
}

// mostRunPadding is by how many values a run may pass the end of its page.
const mostRunPadding = 1 << 16

// measureRuns finds the runs at the start of src that hold n values of 1 to 32 bits.
func measureRuns(src []byte, n, width int) (runs, error) {
	var r runs
	at := 0
	for r.count < n {
		header, size := binary.Uvarint(src[min(at, len(src)):])
		if size <= 0 {
			return r, errShortPage
		}
		if header>>1 > uint64(n-r.count+mostRunPadding) {
			return r, errValueCount
		}
		at += size
		count, packed := int(header>>1), header&1 == 1
		size = (width + 7) / 8
		needed := size
		if packed {
			// Some writers leave out the padding of the last run.
			count, size = 8*count, count*width
			needed = min(size, ((n-r.count)*width+7)/8)
		}
		if at+needed > len(src) || at+size > cap(src) {
			return r, errShortPage
		}
		at, r.count = at+size, r.count+count
	}
	r.data = src[:at]
	return r, nil
}

// cutPrefixed splits src after a stream that follows its length.
func cutPrefixed(src []byte) (stream, rest []byte, err error) {
	if len(src) < 4 || int(binary.LittleEndian.Uint32(src)) > len(src)-4 {
		return nil, nil, errShortPage
	}
	end := 4 + int(binary.LittleEndian.Uint32(src))
	return src[4:end], src[end:], nil
}

// decodeIndexes returns n dictionary indexes in a pooled buffer.
func decodeIndexes(src []byte, n int) ([]int32, error) {
	if len(src) == 0 || src[0] > 32 {
		return nil, errors.New("its dictionary indexes have no valid width")
	}
	width := int(src[0])
	if width == 0 {
		indexes := getInts(n)
		clear(indexes)
		return indexes, nil
	}
	r, err := measureRuns(src[1:], n, width)
	if err != nil {
		return nil, err
	}
	indexes, err := (&rle.Encoding{BitWidth: width}).DecodeInt32(getInts(r.count), r.data)
	if err != nil {
		return nil, err
	}
	return indexes[:n], nil
}

// skipDeltas checks that src starts with n delta-packed integers, and returns
// what follows them.
func skipDeltas(src []byte, n int) ([]byte, error) {
	var header [4]uint64
	for i := range header {
		var size int
		if header[i], size = binary.Uvarint(src); size <= 0 {
			return nil, errShortPage
		}
		src = src[size:]
	}
	perBlock, miniBlocks, count := header[0], header[1], header[2]
	if count != uint64(n) || perBlock > 1<<20 || miniBlocks == 0 || miniBlocks > perBlock {
		return nil, errValueCount
	}
	perMiniBlock := int(perBlock / miniBlocks)
	for left := n - 1; left > 0; {
		_, size := binary.Uvarint(src)
		end := size + int(miniBlocks)
		if size <= 0 || end > len(src) {
			return nil, errShortPage
		}
		for _, width := range src[size:end] {
			if left > 0 {
				if width > 64 {
					return nil, errValueCount
				}
				end, left = end+perMiniBlock*int(width)/8, left-perMiniBlock
			}
		}
		src = src[min(end, len(src)):]
	}
	return src, nil
}

// decodeValues decodes n values that have no dictionary. Unless the result lies
// in src, its data is pooled, and is returned as owned too.
func decodeValues(src []byte, n int, encoding format.Encoding, t storedType) (v values, owned []byte, err error) {
	if n*t.width > maxPageBytes {
		return v, nil, errPageTooLarge
	}
	switch {
	case t.physical == format.Boolean && (encoding == format.Plain || encoding == format.RLE):
		owned, err = decodeBooleans(src, n, encoding)
	case encoding == format.Plain:
		v, err = plainValues(src, n, t.width)
		return v, nil, err
	case encoding == format.DeltaBinaryPacked && t.isInteger():
		owned, err = decodeDeltaIntegers(src, n, t.width)
	case encoding == format.ByteStreamSplit && t.width > 0:
		owned, err = decodeSplitStreams(src, n, t.width)
	case (encoding == format.DeltaLengthByteArray || encoding == format.DeltaByteArray) && t.isBytes():
		v, err = decodeDeltaBytes(src, n, encoding, t.width)
		return v, v.data, err
	default:
		err = fmt.Errorf("encoding %s of %s: %w", encoding, t.physical, errors.ErrUnsupported)
	}
	if err == nil && len(owned) != n*t.width {
		err = errValueCount
	}
	return values{n: n, width: t.width, data: owned}, owned, err
}

func decodeBooleans(src []byte, n int, encoding format.Encoding) ([]byte, error) {
	if encoding == format.RLE {
		stream, _, err := cutPrefixed(src)
		if err != nil {
			return nil, err
		}
		return decodeLevelRuns(stream, n, 1, false)
	}
	if n > 8*len(src) {
		return nil, errShortPage
	}
	flags := getBuffer(n)
	for i := range flags {
		flags[i] = src[i>>3] >> (i & 7) & 1
	}
	return flags, nil
}

func decodeDeltaIntegers(src []byte, n, width int) ([]byte, error) {
	if _, err := skipDeltas(src, n); err != nil {
		return nil, err
	}
	// DuckDB takes the deltas of 32-bit numbers in 64 bits; their low halves are right.
	longs, err := new(delta.BinaryPackedEncoding).DecodeInt64(unsafecast.Slice[int64](getBuffer(8*n)), src)
	if width == 8 {
		return unsafecast.Slice[byte](longs), err
	}
	ints := unsafecast.Slice[int32](longs)[:len(longs)]
	for i, v := range longs {
		ints[i] = int32(v)
	}
	return unsafecast.Slice[byte](ints), err
}

func decodeSplitStreams(src []byte, n, width int) ([]byte, error) {
	if len(src) != n*width {
		return nil, errValueCount
	}
	var split bytestreamsplit.Encoding
	switch dst := getBuffer(len(src)); width {
	case 4:
		ints, err := split.DecodeInt32(unsafecast.Slice[int32](dst), src)
		return unsafecast.Slice[byte](ints), err
	case 8:
		longs, err := split.DecodeInt64(unsafecast.Slice[int64](dst), src)
		return unsafecast.Slice[byte](longs), err
	default:
		return split.DecodeFixedLenByteArray(dst, src, width)
	}
}

func decodeDeltaBytes(src []byte, n int, encoding format.Encoding, width int) (values, error) {
	rest, err := skipDeltas(src, n)
	if err != nil {
		return values{}, err
	}
	size, decode := len(rest), new(delta.LengthByteArrayEncoding).DecodeByteArray
	if encoding == format.DeltaByteArray {
		if _, err := skipDeltas(rest, n); err != nil {
			return values{}, err
		}
		var prefixed delta.ByteArrayEncoding
		if size, decode = prefixed.EstimateDecodeByteArraySize(src), prefixed.DecodeByteArray; size > maxPageBytes {
			return values{}, errPageTooLarge
		}
	}
	data, offsets, err := decode(getBuffer(size+padding), src, unsafecast.Slice[uint32](getInts(n+1)))
	if err != nil {
		return values{}, err
	}
	if len(offsets) != n+1 {
		return values{}, errValueCount
	}
	v := values{n: n, width: width, data: grow(data, 0), offsets: unsafecast.Slice[int32](offsets)}
	for i, end := range offsets[1:] {
		length := int(end - offsets[i])
		if width > 0 && length != width {
			return values{}, errValueCount
		}
		v.longest = max(v.longest, length)
	}
	return v, nil
}

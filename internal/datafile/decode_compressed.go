package datafile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

var (
	errPageSize = errors.New("it does not decompress to its declared size")

	zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
		return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecoderLowmem(false), zstd.WithDecodeAllCapLimit(true))
	})
	gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}
)

// greatestExpansion returns how many bytes one compressed byte can stand for.
func greatestExpansion(codec format.CompressionCodec) int64 {
	switch codec {
	case format.Uncompressed:
		return 1
	case format.Snappy:
		return 32
	case format.Lz4, format.Lz4Raw:
		return 255
	case format.Gzip:
		return 1032
	case format.Zstd:
		return 1 << 15
	default:
		return maxPageBytes
	}
}

// decompress fills dst from src exactly. Unlike parquet-go's codecs, it never
// lets the input decide how much to allocate.
func decompress(codec format.CompressionCodec, dst, src []byte) error {
	if len(dst) == 0 {
		return nil
	}
	switch codec {
	case format.Uncompressed:
		copy(dst, src)
		return filled(dst, len(src), nil)
	case format.Zstd:
		if expandStride(dst, src) {
			return nil
		}
		decoder, err := zstdDecoder()
		if err != nil {
			return err
		}
		out, err := decoder.DecodeAll(src, dst[:0])
		if len(out) > 0 && &out[0] != &dst[0] {
			copy(dst, out)
		}
		return filled(dst, len(out), err)
	case format.Snappy:
		if n, err := s2.DecodedLen(src); err != nil || n != len(dst) {
			return filled(dst, n, err)
		}
		_, err := s2.Decode(dst, src)
		return err
	case format.Gzip:
		r := gzipReaders.Get().(*gzip.Reader)
		defer gzipReaders.Put(r)
		if err := r.Reset(bytes.NewReader(src)); err != nil {
			return err
		}
		return fillFromStream(dst, r)
	case format.Brotli:
		return fillFromStream(dst, brotli.NewReader(bytes.NewReader(src)))
	case format.Lz4, format.Lz4Raw:
		// Writers disagree on whether the older of the two has Hadoop's framing.
		if codec == format.Lz4 && fillFromHadoopFrames(dst, src) {
			return nil
		}
		n, err := lz4.UncompressBlock(src, dst)
		return filled(dst, n, err)
	default:
		return fmt.Errorf("compression codec %s: %w", codec, errors.ErrUnsupported)
	}
}

func filled(dst []byte, n int, err error) error {
	if err == nil && n != len(dst) {
		return errPageSize
	}
	return err
}

func fillFromStream(dst []byte, r io.Reader) error {
	if _, err := io.ReadFull(r, dst); err != nil {
		return fmt.Errorf("%w: %w", errPageSize, err)
	}
	// Reaching the end is what checks the stream's own checksum.
	extra, err := io.Copy(io.Discard, io.LimitReader(r, 1))
	return filled(dst, len(dst)+int(extra), err)
}

// fillFromHadoopFrames reads LZ4 frames: each is its decompressed size, then
// blocks that follow their compressed sizes.
func fillFromHadoopFrames(dst, src []byte) bool {
	for len(src) >= 4 {
		size := int(binary.BigEndian.Uint32(src))
		if src = src[4:]; size > len(dst) {
			return false
		}
		for size > 0 {
			if len(src) < 4 || int(binary.BigEndian.Uint32(src)) > len(src)-4 {
				return false
			}
			block := src[4:][:binary.BigEndian.Uint32(src)]
			n, err := lz4.UncompressBlock(block, dst[:size])
			if err != nil {
				return false
			}
			src, dst, size = src[4+len(block):], dst[n:], size-n
		}
	}
	return len(src) == 0 && len(dst) == 0
}

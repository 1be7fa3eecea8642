package datafile

import (
	"cmp"
	"fmt"
	"strings"
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/compress/brotli"
	"github.com/parquet-go/parquet-go/compress/gzip"
	"github.com/parquet-go/parquet-go/compress/lz4"
	"github.com/parquet-go/parquet-go/compress/snappy"
	"github.com/parquet-go/parquet-go/compress/uncompressed"
	"github.com/parquet-go/parquet-go/format"
)

const (
	codecProperty = "write.parquet.compression-codec"
	levelProperty = "write.parquet.compression-level"
)

// A packer compresses pages.
type packer struct {
	codec format.CompressionCodec
	level zstd.EncoderLevel // if the codec is zstd
	other compress.Codec    // if it is not
}

func newPacker(properties map[string]string) (packer, error) {
	const unset = -1
	level, err := intProperty(properties, levelProperty, -1<<20, unset)
	if err != nil {
		return packer{}, err
	}
	var codec compress.Codec
	switch name := cmp.Or(properties[codecProperty], "zstd"); strings.ToLower(name) {
	case "zstd":
		return packer{codec: format.Zstd, level: min(zstd.EncoderLevelFromZstd(level), strongestZstd)}, nil
	case "gzip":
		codec = &gzip.Codec{Level: min(max(level, gzip.DefaultCompression), gzip.BestCompression)}
	case "brotli":
		codec = &brotli.Codec{Quality: min(max(level, 1), 11)}
	case "snappy":
		codec = &snappy.Codec{}
	case "lz4", "lz4_raw": // Parquet has deprecated the framing that "lz4" once meant.
		codec = &lz4.Codec{}
	case "uncompressed", "none":
		codec = &uncompressed.Codec{}
	default:
		return packer{}, fmt.Errorf("table property %s is %q: it must be zstd, gzip, snappy, lz4, brotli or uncompressed", codecProperty, name)
	}
	return packer{codec: codec.CompressionCodec(), other: codec}, nil
}

// strongestZstd also serves the levels above it, of which the library may have more.
const strongestZstd = zstd.SpeedBestCompression

// zstdEncoders are shared by all tables: each has large tables of its own.
var zstdEncoders [strongestZstd + 1]sync.Pool

// tinyPage is the size below which zstd takes longer to build its code tables
// than the rest of the column takes to write, to save less than its footer takes.
const tinyPage = 512

// compress overwrites dst with the page's body. At zstd's lowest level, the
// default, it takes short cuts that trade a little size for much time.
func (k packer) compress(dst []byte, p *outPage) ([]byte, error) {
	src := p.body
	if k.other != nil {
		return k.other.Encode(dst, src)
	}
	if k.level == zstd.SpeedFastest {
		if len(src) < tinyPage {
			frame, err := appendFrameHeader(dst[:0], len(src))
			return appendRawBlocks(frame, src, true), err
		}
		values := int(p.tally.levels - p.tally.nulls)
		if s, ok := findStride(src, values, p.valueSize); ok && len(src) <= zstdWindow {
			// The sample may have misled.
			if frame, err := s.appendFrame(dst[:0], src); len(frame) <= len(src)-values*(s.matched-1) {
				return frame, err
			}
		}
	}
	return compressZstd(dst, src, k.level)
}

// zstdWindow is what a reader must remember: a page of the default size.
const zstdWindow = 1 << 20

func compressZstd(dst, src []byte, level zstd.EncoderLevel) ([]byte, error) {
	e, ok := zstdEncoders[level].Get().(*zstd.Encoder)
	if !ok {
		var err error
		e, err = zstd.NewWriter(nil,
			zstd.WithEncoderLevel(level),
			zstd.WithEncoderConcurrency(1),
			zstd.WithWindowSize(zstdWindow),
			zstd.WithZeroFrames(true),
			zstd.WithEncoderCRC(false), // the page has one
			zstd.WithAllLitEntropyCompression(true))
		if err != nil {
			return nil, err
		}
	}
	defer zstdEncoders[level].Put(e)
	return e.EncodeAll(src, dst[:0]), nil
}

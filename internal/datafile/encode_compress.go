package datafile

import (
	"cmp"
	"encoding/binary"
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

// A packer compresses pages. Its function overwrites dst.
type packer struct {
	codec    format.CompressionCodec
	compress func(dst, src []byte) ([]byte, error)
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
		return packer{format.Zstd, zstdLevel(zstd.EncoderLevelFromZstd(level)).compress}, nil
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
	return packer{codec.CompressionCodec(), codec.Encode}, nil
}

type zstdLevel zstd.EncoderLevel

// zstdEncoders are shared by all tables: each has large tables of its own.
var zstdEncoders [zstd.SpeedBestCompression + 1]sync.Pool

// tinyPage is the size below which building zstd's code tables takes most of
// the time of a small append, to save less than the file's footer takes.
const tinyPage = 4 << 10

func (level zstdLevel) compress(dst, src []byte) ([]byte, error) {
	if len(src) < tinyPage && level == zstdLevel(zstd.SpeedFastest) {
		return storedFrame(dst[:0], src)
	}
	e, ok := zstdEncoders[level].Get().(*zstd.Encoder)
	if !ok {
		var err error
		e, err = zstd.NewWriter(nil,
			zstd.WithEncoderLevel(zstd.EncoderLevel(level)),
			zstd.WithEncoderConcurrency(1),
			zstd.WithWindowSize(1<<20), // a page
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

// storedFrame appends a zstd frame that holds src, at most 128 KiB, as it is.
func storedFrame(dst, src []byte) ([]byte, error) {
	header := zstd.Header{SingleSegment: true, HasFCS: true, FrameContentSize: uint64(len(src))}
	dst, err := header.AppendTo(dst)
	const lastRawBlock = 1
	dst = binary.LittleEndian.AppendUint32(dst, uint32(len(src))<<3|lastRawBlock)
	return append(dst[:len(dst)-1], src...), err
}

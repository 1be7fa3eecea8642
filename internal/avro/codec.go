package avro

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
)

// Codec is a block compression, under the name that Avro gives it.
type Codec string

// The codecs that are read and written.
const (
	Uncompressed Codec = "null"
	Deflate      Codec = "deflate"
	Snappy       Codec = "snappy"
	Zstd         Codec = "zstandard"
)

var errBlockSize = fmt.Errorf("a block inflates past the limit of %d MiB", MaxBlockBytes>>20)

// Setting up a compressor costs more than a small file does, so all are reused.
var (
	inflaters = sync.Pool{New: func() any { return flate.NewReader(bytes.NewReader(nil)) }}
	deflaters = sync.Pool{New: func() any {
		w, _ := flate.NewWriter(nil, flate.DefaultCompression) // only a bad level fails
		return w
	}}
	zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
		return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecoderMaxMemory(MaxBlockBytes))
	})
	zstdEncoder = sync.OnceValues(func() (*zstd.Encoder, error) { return zstd.NewWriter(nil) })
)

// decompress returns the content of a block, in buf if that has room.
func (c Codec) decompress(buf, block []byte) ([]byte, error) {
	switch c {
	case Uncompressed:
		return append(buf[:0], block...), nil
	case Deflate:
		return inflate(buf[:0], block)
	case Snappy:
		return unsnap(buf, block)
	case Zstd:
		decoder, err := zstdDecoder()
		if err != nil {
			return nil, err
		}
		buf, err = decoder.DecodeAll(block, buf[:0])
		if errors.Is(err, zstd.ErrDecoderSizeExceeded) {
			err = errBlockSize
		}
		return buf, err
	}
	return nil, c.unsupported()
}

func (c Codec) unsupported() error {
	return fmt.Errorf("the Avro codec %.40q is not one of deflate, snappy, zstandard and null: %w", string(c), errors.ErrUnsupported)
}

func inflate(buf, block []byte) ([]byte, error) {
	r := inflaters.Get().(interface {
		io.Reader
		flate.Resetter
	})
	defer inflaters.Put(r)
	if err := r.Reset(bytes.NewReader(block), nil); err != nil {
		return nil, err
	}
	for {
		if len(buf) == cap(buf) {
			buf = slices.Grow(buf, min(max(len(buf), 4*len(block), 512), MaxBlockBytes+1-len(buf)))
		}
		n, err := r.Read(buf[len(buf):cap(buf)])
		switch buf = buf[:len(buf)+n]; {
		case len(buf) > MaxBlockBytes:
			return nil, errBlockSize
		case errors.Is(err, io.EOF):
			return buf, nil
		case err != nil:
			return nil, err
		}
	}
}

func unsnap(buf, block []byte) ([]byte, error) {
	if len(block) < crc32.Size {
		return nil, errShort
	}
	block, sum := block[:len(block)-crc32.Size], block[len(block)-crc32.Size:]
	if n, err := snappy.DecodedLen(block); err == nil && n > MaxBlockBytes {
		return nil, errBlockSize
	}
	buf, err := snappy.Decode(buf[:cap(buf)], block)
	if err == nil && crc32.ChecksumIEEE(buf) != binary.BigEndian.Uint32(sum) {
		err = errors.New("a block does not match its checksum")
	}
	return buf, err
}

// compress returns the stored form of a block.
func (c Codec) compress(content []byte) ([]byte, error) {
	switch c {
	case Uncompressed:
		return content, nil
	case Deflate:
		w := deflaters.Get().(*flate.Writer)
		defer deflaters.Put(w)
		out := bytes.NewBuffer(make([]byte, 0, len(content)/4))
		w.Reset(out)
		_, err := w.Write(content)
		err = errors.Join(err, w.Close())
		return out.Bytes(), err
	case Snappy:
		return binary.BigEndian.AppendUint32(snappy.Encode(nil, content), crc32.ChecksumIEEE(content)), nil
	case Zstd:
		encoder, err := zstdEncoder()
		if err != nil {
			return nil, err
		}
		return encoder.EncodeAll(content, nil), nil
	}
	return nil, c.unsupported()
}

package avro

import (
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"slices"
)

// WorthCompressing is the least content of a compressed file. A smaller one would
// still take a few disk pages and one request, and more time to write and to read.
const WorthCompressing = 16 << 10

// AppendLong appends an int or a long.
func AppendLong(dst []byte, n int64) []byte { return binary.AppendVarint(dst, n) }

// AppendBytes appends a string or a bytes value.
func AppendBytes[T ~string | ~[]byte](dst []byte, value T) []byte {
	return append(AppendLong(dst, int64(len(value))), value...)
}

// AppendBool appends a boolean.
func AppendBool(dst []byte, b bool) []byte {
	if b {
		return append(dst, 1)
	}
	return append(dst, 0)
}

// AppendPresent starts a value whose type is a union of null, then another.
func AppendPresent(dst []byte, present bool) []byte {
	if present {
		return AppendLong(dst, 1)
	}
	return AppendLong(dst, 0)
}

// Header is the encoded header of a file, apart from its codec. Files can share one.
type Header []byte

// NewHeader encodes a schema and further metadata, given as key, value, key, value.
func NewHeader(schema string, keysAndValues ...string) Header {
	h := AppendLong([]byte(magic), int64(len(keysAndValues)/2+2))
	h = AppendBytes(AppendBytes(h, schemaKey), schema)
	for _, text := range keysAndValues {
		h = AppendBytes(h, text)
	}
	return h
}

// Builder makes a container file in memory. Append a record's encoding to
// Block, then call EndRecord.
type Builder struct {
	Block []byte

	header  Header
	codec   Codec
	marker  [syncBytes]byte
	records int // in Block
	total   int
	content int
	blocks  []byte
}

// NewBuilder starts a file.
func NewBuilder(header Header, codec Codec) *Builder {
	b := &Builder{header: header, codec: codec, Block: make([]byte, 0, 2048)}
	_, _ = rand.Read(b.marker[:]) // never fails
	return b
}

// EndRecord counts the record that was just appended to Block.
func (b *Builder) EndRecord() {
	b.records++
	b.total++
}

// Size estimates the size of the file so far, from above.
func (b *Builder) Size() int { return len(b.header) + len(b.blocks) + len(b.Block) }

// Full reports that the file is halfway to a limit of Open, and should be finished.
func (b *Builder) Full() bool { return b.total >= MaxRecords/2 || b.content >= MaxContentBytes/2 }

// Flush ends the current block.
func (b *Builder) Flush() error {
	if b.records == 0 {
		return nil
	}
	if len(b.Block) > MaxBlockBytes {
		return fmt.Errorf("a block of %d bytes is past the limit of %d MiB", len(b.Block), MaxBlockBytes>>20)
	}
	stored, err := b.codec.compress(b.Block)
	if err != nil {
		return err
	}
	b.blocks = AppendBytes(AppendLong(b.blocks, int64(b.records)), stored)
	b.blocks = append(b.blocks, b.marker[:]...)
	b.content += len(b.Block)
	b.Block, b.records = b.Block[:0], 0
	return nil
}

// Finish returns the file.
func (b *Builder) Finish() ([]byte, error) {
	if len(b.blocks) == 0 && len(b.Block) < WorthCompressing {
		b.codec = Uncompressed
	}
	if err := b.Flush(); err != nil {
		return nil, err
	}
	lastKey := AppendLong(AppendBytes(AppendBytes(nil, codecKey), b.codec), 0)
	return slices.Concat([]byte(b.header), lastKey, b.marker[:], b.blocks), nil
}

package avro

import (
	"bytes"
	"errors"
	"fmt"
	"sync/atomic"
)

// Limits on one container file.
const (
	MaxBlockBytes   = 128 << 20 // a block, inflated
	MaxContentBytes = 1 << 30   // all blocks, inflated
	MaxRecords      = 4_000_000
	MaxHeaderKeys   = 1000
)

const (
	magic     = "Obj\x01"
	syncBytes = 16
	schemaKey = "avro.schema"
	codecKey  = "avro.codec"
)

// Container is a file split into header and blocks, for reading once. Its
// blocks may be read concurrently.
type Container struct {
	Header  map[string][]byte
	Blocks  []Block
	Records int

	codec    Codec
	inflated atomic.Int64
}

// Block is a run of records, still compressed.
type Block struct {
	Records int
	stored  []byte
}

// Open checks a file's framing. The result aliases data.
func Open(data []byte) (*Container, error) {
	c := NewCursor(data)
	if string(c.Fixed(int64(len(magic)))) != magic {
		return nil, errors.New("it is not an Avro file")
	}
	file := &Container{Header: map[string][]byte{}, codec: Uncompressed}
	for n := c.Items(); n > 0; n = c.Items() {
		if len(file.Header)+n > MaxHeaderKeys {
			return nil, fmt.Errorf("its header has more than the limit of %d keys", MaxHeaderKeys)
		}
		for range n {
			key := string(c.Bytes())
			file.Header[key] = c.Bytes()
		}
	}
	if codec := file.Header[codecKey]; len(codec) > 0 {
		file.codec = Codec(codec)
	}
	marker := c.Fixed(syncBytes)
	for c.remaining() > 0 {
		records, stored := c.Long(), c.Bytes()
		if !bytes.Equal(c.Fixed(syncBytes), marker) {
			c.Fail(errors.New("a block does not end with the file's sync marker"))
		}
		if records < 0 || records > int64(MaxRecords-file.Records) {
			c.Fail(fmt.Errorf("a block claims %d records, and the limit for a file is %d", records, MaxRecords))
		}
		if records > 0 && c.err == nil {
			file.Records += int(records)
			file.Blocks = append(file.Blocks, Block{int(records), stored})
		}
	}
	return file, c.err
}

// Schema returns the JSON text of the schema that the file was written with.
func (f *Container) Schema() []byte { return f.Header[schemaKey] }

// Read calls record once for each record of a block, until the cursor fails.
// The block is inflated into buf if that has room; Read returns the buffer
// that it used, which everything read through the cursor aliases.
func (f *Container) Read(b Block, buf []byte, record func(*Cursor)) ([]byte, error) {
	buf, err := f.codec.decompress(buf, b.stored)
	if err != nil {
		return nil, err
	}
	if f.inflated.Add(int64(len(buf))) > MaxContentBytes {
		return nil, fmt.Errorf("it inflates past the limit of %d MiB", MaxContentBytes>>20)
	}
	c := NewCursor(buf)
	for i := 0; i < b.Records && c.err == nil; i++ {
		record(c)
	}
	if c.remaining() > 0 {
		c.Fail(fmt.Errorf("a block has %d bytes after its last record", c.remaining()))
	}
	return buf, c.err
}

package datafile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strings"
	"unsafe"
)

// ErrDamaged is matched by the error for a file that breaks Parquet's rules.
var ErrDamaged = errors.New("damaged Parquet file")

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrDamaged, fmt.Errorf(format, args...))
}

const (
	maxFooterBytes = 64 << 20
	// tailBytes is read first. It usually takes in the footer and the page
	// indexes, and all of a small file.
	tailBytes = 64 << 10
)

var (
	errEncrypted  = errors.New("encrypted Parquet is not supported")
	errUnforeseen = errors.New("decoding failed")
)

// footer describes a file. It is shared between scans through the cache.
type footer struct {
	fileMeta
	root   *fileNode
	leaves []*fileLeaf
	// footprint estimates its memory, with the page indexes that it may come to hold.
	footprint int64
}

// readFooter leaves src holding the end of the file.
func readFooter(src *source) (*footer, error) {
	const trailerBytes = 8 // the footer's length, and the magic
	tail, err := src.holding(span{max(0, src.size-src.tail), src.size}, unpooled)
	if err != nil {
		return nil, err
	}
	*src = tail
	if src.size < 4+trailerBytes || !bytes.HasSuffix(src.held, []byte("PAR1")) {
		return nil, whyNotParquet(*src)
	}
	end := src.size - trailerBytes
	length := int64(binary.LittleEndian.Uint32(src.bytes(span{end, src.size})))
	if length > end-4 {
		return nil, damaged("its footer claims %d of its %d bytes", length, src.size)
	}
	if length > maxFooterBytes {
		return nil, fmt.Errorf("its footer of %d bytes is over the limit of %d MiB", length, maxFooterBytes>>20)
	}
	data, err := src.read(span{end - length, end})
	if err != nil {
		return nil, err
	}
	f := &footer{footprint: 2*length + 1024}
	if _, err := decodeThrift(bytes.Clone(data), &f.fileMeta); err != nil {
		return nil, damaged("footer: %w", err)
	}
	if f.Encryption.Value != nil {
		return nil, errEncrypted
	}
	if err := f.buildTree(); err != nil {
		return nil, err
	}
	return f, f.checkRowGroups(span{4, end - length})
}

func whyNotParquet(src source) error {
	head, err := src.read(span{0, min(4, src.size)})
	switch magic := string(head); {
	case err != nil:
		return err
	case magic == "PAR1":
		return damaged("it has no footer; it may have been cut short")
	case magic == "PARE":
		return errEncrypted
	case strings.HasPrefix(magic, "ORC"):
		return errors.New("it is an ORC file; only Parquet is supported")
	case magic == "Obj\x01":
		return errors.New("it is an Avro file; only Parquet is supported")
	}
	return errors.New("it is not a Parquet file")
}

func (f *footer) checkRowGroups(body span) error {
	var rows int64
	for g := range f.RowGroups {
		group := &f.RowGroups[g]
		if group.Rows < 0 || group.Rows > math.MaxInt64-rows {
			return damaged("row group %d claims %d rows", g, group.Rows)
		}
		if rows += group.Rows; group.Rows == 0 {
			continue
		}
		if len(group.Chunks) != len(f.leaves) {
			return damaged("row group %d has %d columns, and the schema %d", g, len(group.Chunks), len(f.leaves))
		}
		for i, leaf := range f.leaves {
			chunk := &group.Chunks[i]
			if err := chunk.check(leaf, group.Rows, body); err != nil {
				return fmt.Errorf("row group %d, column %q: %w", g, leaf.path, err)
			}
			f.footprint += int64(unsafe.Sizeof(*chunk)) + 128 + chunk.Meta.CompressedSize>>10 +
				4*min(max(chunk.offsetIndex().len()+chunk.columnIndex().len(), 0), body.len())
		}
	}
	if rows != f.Rows {
		return damaged("its row groups have %d rows, and its footer says %d", rows, f.Rows)
	}
	return nil
}

func (c *fileChunk) check(leaf *fileLeaf, rows int64, body span) error {
	switch {
	case c.OtherFile != "":
		return errors.New("columns kept in other files are not supported")
	case c.Meta.Type != leaf.physical:
		return damaged("it is stored as %s, and the schema says %s", c.Meta.Type, leaf.physical)
	case !body.covers(c.bytes()):
		return damaged("its pages lie outside the file")
	case c.Meta.Values < rows || leaf.maxRep == 0 && c.Meta.Values != rows:
		return damaged("it has %d values for %d rows", c.Meta.Values, rows)
	}
	return nil
}

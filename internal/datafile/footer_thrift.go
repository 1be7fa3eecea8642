package datafile

import (
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// These types are the part of Parquet's footer that a reader needs. Those of
// package format cannot tell an absent null count or field ID from zero.
type (
	fileMeta struct {
		Schema       thrift.Slice[fileElement]        `thrift:"2,required"`
		Rows         int64                            `thrift:"3,required"`
		RowGroups    thrift.Slice[fileRowGroup]       `thrift:"4,required"`
		CreatedBy    string                           `thrift:"6,optional"`
		ColumnOrders thrift.Slice[format.ColumnOrder] `thrift:"7,optional"`
		Encryption   format.EncryptionAlgorithm       `thrift:"8,optional"`
	}

	fileElement struct {
		Type       thrift.Null[format.Type]              `thrift:"1,optional"`
		TypeLength int32                                 `thrift:"2,optional"`
		Repetition format.FieldRepetitionType            `thrift:"3,optional"`
		Name       string                                `thrift:"4,required"`
		Children   int32                                 `thrift:"5,optional"`
		Converted  thrift.Null[deprecated.ConvertedType] `thrift:"6,optional"`
		Scale      int32                                 `thrift:"7,optional"`
		Precision  int32                                 `thrift:"8,optional"`
		FieldID    thrift.Null[int32]                    `thrift:"9,optional"`
		Logical    format.LogicalType                    `thrift:"10,optional"`
	}

	fileRowGroup struct {
		Chunks thrift.Slice[fileChunk] `thrift:"1,required"`
		Rows   int64                   `thrift:"3,required"`
	}

	fileChunk struct {
		OtherFile         string        `thrift:"1,optional"`
		Meta              fileChunkMeta `thrift:"3,required"`
		OffsetIndexAt     int64         `thrift:"4,optional"`
		OffsetIndexLength int32         `thrift:"5,optional"`
		ColumnIndexAt     int64         `thrift:"6,optional"`
		ColumnIndexLength int32         `thrift:"7,optional"`

		// Loaded on first use, and then cached with the footer.
		pages atomic.Pointer[pageTable]
		index atomic.Pointer[format.ColumnIndex]
	}

	fileChunkMeta struct {
		Type             format.Type             `thrift:"1,required"`
		Codec            format.CompressionCodec `thrift:"4,required"`
		Values           int64                   `thrift:"5,required"`
		UncompressedSize int64                   `thrift:"6,required"`
		CompressedSize   int64                   `thrift:"7,required"`
		DataAt           int64                   `thrift:"9,required"`
		DictionaryAt     int64                   `thrift:"11,optional"`
		Statistics       fileStatistics          `thrift:"12,optional"`
		BloomFilterAt    int64                   `thrift:"14,optional"`
	}

	fileStatistics struct {
		LegacyMax []byte             `thrift:"1,optional"`
		LegacyMin []byte             `thrift:"2,optional"`
		Nulls     thrift.Null[int64] `thrift:"3,optional"`
		Max       []byte             `thrift:"5,optional"`
		Min       []byte             `thrift:"6,optional"`
		NaNs      thrift.Null[int64] `thrift:"9,optional"`
	}
)

// bytes returns where the chunk's pages lie.
func (c *fileChunk) bytes() span {
	start := c.Meta.DataAt
	if at := c.Meta.DictionaryAt; at > 0 && at < start {
		start = at
	}
	return spanOf(start, c.Meta.CompressedSize)
}

func (c *fileChunk) offsetIndex() span { return spanOf(c.OffsetIndexAt, int64(c.OffsetIndexLength)) }

func (c *fileChunk) columnIndex() span { return spanOf(c.ColumnIndexAt, int64(c.ColumnIndexLength)) }

// decodeThrift decodes the value at the start of data, which it goes on to
// refer to, and returns its length.
func decodeThrift[T any](data []byte, into *T) (int, error) {
	r := &shallowReader{thriftReader: new(thrift.CompactProtocol).NewReaderFromBytes(data).(thriftReader)}
	if err := thrift.NewDecoder(r).Decode(into); err != nil {
		// The message spells out the path to the fault, however long that is.
		return 0, fmt.Errorf("%.200s", err.Error())
	}
	return r.BytesRead(), nil
}

// thriftReader is what the decoder needs of a reader in order to skip fields.
type thriftReader interface {
	thrift.BytesReader
	Discard(n int) (int, error)
}

// shallowReader refuses input that nests without end. The decoder skips unknown
// fields by recursion, and a stack overflow cannot be recovered from. It does
// not tell its reader when a list ends, so the stack itself is measured.
type shallowReader struct {
	thriftReader
	calls int
}

func (r *shallowReader) checkDepth() error {
	const every, maxFrames = 1 << 12, 1 << 14
	if r.calls++; r.calls%every == 0 && runtime.Callers(maxFrames, make([]uintptr, 1)) > 0 {
		return errors.New("its metadata nests too deeply")
	}
	return nil
}

func shallow[T any](r *shallowReader, value T, err error) (T, error) {
	if err == nil {
		err = r.checkDepth()
	}
	return value, err
}

func (r *shallowReader) ReadField() (thrift.Field, error) {
	field, err := r.thriftReader.ReadField()
	return shallow(r, field, err)
}

func (r *shallowReader) ReadList() (thrift.List, error) {
	list, err := r.thriftReader.ReadList()
	return shallow(r, list, err)
}

func (r *shallowReader) ReadSet() (thrift.Set, error) {
	set, err := r.thriftReader.ReadSet()
	return shallow(r, set, err)
}

func (r *shallowReader) ReadMap() (thrift.Map, error) {
	m, err := r.thriftReader.ReadMap()
	return shallow(r, m, err)
}

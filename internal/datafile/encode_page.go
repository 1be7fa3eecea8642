package datafile

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"math"
	"sync"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/lakekit/lakekit/internal/column"
)

// v1Dictionary is what Java calls both a dictionary page and the v1 pages that use it.
const v1Dictionary = format.PlainDictionary //nolint:staticcheck // Deprecated only for v2 pages.

// An outPage is a page of the open row group.
type outPage struct {
	kind     format.PageType
	encoding format.Encoding
	firstRow int
	tally    tally
	// valueSize is the likely size of each of the plain values that end the body; 0 if they vary.
	valueSize int

	body         []byte // gone once the page is packed
	packed       []byte // header and compressed body
	unpackedSize int    // of header and body
}

// pageHeader stands in for format.PageHeader, which always writes statistics,
// and so claims that a page has no nulls.
type pageHeader struct {
	Type             format.PageType              `thrift:"1,required"`
	UncompressedSize int32                        `thrift:"2,required"`
	CompressedSize   int32                        `thrift:"3,required"`
	CRC              int32                        `thrift:"4,optional"`
	Data             *dataPageHeader              `thrift:"5,optional"`
	Dictionary       *format.DictionaryPageHeader `thrift:"7,optional"`
}

type dataPageHeader struct {
	Values      int32           `thrift:"1,required"`
	Encoding    format.Encoding `thrift:"2,required"`
	DefEncoding format.Encoding `thrift:"3,required"`
	RepEncoding format.Encoding `thrift:"4,required"`
}

// pack compresses the page and puts its header in front.
func (p *outPage) pack(l *leafSpec, with packer) error {
	scratch := reserve([]byte(nil), len(p.body)+len(p.body)/4)
	defer recycle(scratch)
	compressed, err := with.compress(scratch, p)
	if err != nil {
		return fmt.Errorf("compress column %q: %w", l.name, err)
	}
	if max(len(p.body), len(compressed), int(p.tally.levels)) > math.MaxInt32-1<<10 {
		return fmt.Errorf("column %q has a row of more than 2 GiB, which Parquet cannot hold", l.name)
	}
	header := pageHeader{
		Type:             p.kind,
		UncompressedSize: int32(len(p.body)),
		CompressedSize:   int32(len(compressed)),
		CRC:              int32(crc32.ChecksumIEEE(compressed)),
	}
	if values := int32(p.tally.levels); p.kind == format.DataPage {
		header.Data = &dataPageHeader{values, p.encoding, format.RLE, format.RLE}
	} else {
		header.Dictionary = &format.DictionaryPageHeader{NumValues: values, Encoding: p.encoding}
	}
	var room [64]byte
	head, err := appendThrift(room[:0], &header)
	p.packed = append(append(column.Block(len(head)+len(compressed)), head...), compressed...)
	p.unpackedSize = len(head) + len(p.body)
	recycle(p.body)
	p.body = nil
	return err
}

type thriftEncoder struct {
	buffer  bytes.Buffer
	encoder *thrift.Encoder
}

var thriftEncoders = sync.Pool{New: func() any {
	e := new(thriftEncoder)
	e.encoder = thrift.NewEncoder(new(thrift.CompactProtocol).NewWriter(&e.buffer))
	return e
}}

func appendThrift[T any](dst []byte, v *T) ([]byte, error) {
	e := thriftEncoders.Get().(*thriftEncoder)
	defer thriftEncoders.Put(e)
	e.buffer.Reset()
	err := e.encoder.Encode(v)
	return append(dst, e.buffer.Bytes()...), err
}

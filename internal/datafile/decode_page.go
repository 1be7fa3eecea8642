package datafile

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/parquet-go/parquet-go/format"
)

const (
	maxPageBytes  = 1 << 30
	maxPageValues = 1 << 26
)

var errPageTooLarge = errors.New("it is over the limit of 1 GiB or 64 Mi values")

// page is a decoded page, from which any rows can be copied.
//
// Parquet gives a column one entry for each value, null and empty list. An
// entry has a definition level, which says how much of its path is there, and a
// repetition level, which says what list it continues; 0 starts a row.
type page struct {
	entries int
	// def is nil if every entry has a value; rep is nil outside lists.
	def, rep []byte
	// rowStarts has the first entry of each row and the end, if there is rep.
	rowStarts []int32
	// The values, or their indexes in the chunk's dictionary.
	values  values
	indexes []int32
	// body and owned are the pooled buffers that values may lie in.
	body, owned []byte
}

func (p *page) free() {
	if p == nil {
		return
	}
	p.values.spill.free()
	for _, b := range [...][]byte{p.def, p.rep, p.body, p.owned} {
		putBuffer(b)
	}
	for _, ints := range [...][]int32{p.rowStarts, p.indexes, p.values.offsets} {
		putInts(ints)
	}
}

func (p *page) rows() int {
	if p.rep == nil {
		return p.entries
	}
	return len(p.rowStarts) - 1
}

// entryOf returns the first entry of a row.
func (p *page) entryOf(row int) int {
	if p.rep == nil {
		return row
	}
	return int(p.rowStarts[row])
}

// present counts the values among some entries.
func (p *page) present(from, to int, maxDef uint8) int {
	if p.def == nil {
		return to - from
	}
	return bytes.Count(p.def[from:to], []byte{maxDef})
}

// storedPage is a page as it lies in the file.
type storedPage struct {
	format.PageHeader
	payload []byte
	leaf    *fileLeaf
	chunk   *fileChunkMeta
}

// parsePage reads the page at the start of data, and checks what it declares.
func parsePage(data []byte, leaf *fileLeaf, chunk *fileChunkMeta) (*storedPage, error) {
	s := &storedPage{leaf: leaf, chunk: chunk}
	n, err := decodeThrift(data, &s.PageHeader)
	if err != nil {
		return nil, fmt.Errorf("header: %w", err)
	}
	stored, size := int(s.CompressedPageSize), int64(s.UncompressedPageSize)
	if stored < 0 || stored > len(data)-n {
		return nil, fmt.Errorf("it claims %d bytes, and has %d", stored, len(data)-n)
	}
	s.payload = data[n:][:stored]
	// Not every writer adds up its chunks exactly, so only a large page is held to that.
	const large = 16 << 20
	switch entries := entriesOf(&s.PageHeader); {
	case s.CRC != 0 && uint32(s.CRC) != crc32.ChecksumIEEE(s.payload):
		return nil, errors.New("its checksum does not match")
	case size < 0 || size > int64(stored)*greatestExpansion(chunk.Codec) || size > max(chunk.UncompressedSize, large):
		return nil, errPageSize
	case entries < 0 || entries > chunk.Values:
		return nil, errValueCount
	case size > maxPageBytes || entries > maxPageValues:
		return nil, errPageTooLarge
	}
	return s, nil
}

// entriesOf returns the entries of a data page, and 0 for any other.
func entriesOf(h *format.PageHeader) int64 {
	switch h.Type {
	case format.DataPage:
		return int64(h.DataPageHeader.V.NumValues)
	case format.DataPageV2:
		return int64(h.DataPageHeaderV2.V.NumValues)
	default:
		return 0
	}
}

// inflate decompresses what follows the first skip bytes of the payload.
func (s *storedPage) inflate(codec format.CompressionCodec, skip int) ([]byte, error) {
	body := getBuffer(int(s.UncompressedPageSize) - skip)
	return body, decompress(codec, body, s.payload[skip:])
}

func (s *storedPage) decodeDictionary() (*page, error) {
	header, ok := s.DictionaryPageHeader.Get()
	if s.Type != format.DictionaryPage || !ok || header.NumValues < 0 {
		return nil, errors.New("it is not a dictionary")
	}
	if header.Encoding != format.Plain && !usesDictionary(header.Encoding) {
		return nil, fmt.Errorf("a dictionary in encoding %s: %w", header.Encoding, errors.ErrUnsupported)
	}
	if to := s.newSpill(); to != nil {
		return s.decodeSpilled(to)
	}
	p := new(page)
	var err error
	if p.body, err = s.inflate(s.chunk.Codec, 0); err != nil {
		return nil, err
	}
	p.values, p.owned, err = decodeValues(p.body, int(header.NumValues), format.Plain, s.leaf.storedType)
	return p, err
}

func usesDictionary(e format.Encoding) bool {
	return e == format.RLEDictionary || e == format.PlainDictionary //nolint:staticcheck // Writers still use its old name.
}

// decode decodes a data page.
func (s *storedPage) decode() (*page, error) {
	if s.Type == format.DataPage {
		if to := s.newSpill(); to != nil {
			return s.decodeSpilled(to)
		}
	}
	p, src, encoding, err := s.decodeLevels()
	if err != nil {
		return nil, err
	}
	switch n := p.present(0, p.entries, s.leaf.maxDef); {
	case n == 0:
	case usesDictionary(encoding):
		p.indexes, err = decodeIndexes(src, n)
	default:
		p.values, p.owned, err = decodeValues(src, n, encoding, s.leaf.storedType)
	}
	return p, err
}

// decodeLevels returns a page that lacks only its values, and their encoded form.
func (s *storedPage) decodeLevels() (p *page, src []byte, encoding format.Encoding, err error) {
	p = &page{entries: int(entriesOf(&s.PageHeader))}
	switch {
	case s.Type == format.DataPage && s.DataPageHeader.Valid:
		src, err = s.levelsV1(p)
		encoding = s.DataPageHeader.V.Encoding
	case s.Type == format.DataPageV2 && s.DataPageHeaderV2.Valid:
		src, err = s.levelsV2(p)
		encoding = s.DataPageHeaderV2.V.Encoding
	default:
		err = errors.New("it is not a data page")
	}
	if err == nil && p.rep != nil {
		p.findRows()
	}
	return p, src, encoding, err
}

func (s *storedPage) levelsV1(p *page) (src []byte, err error) {
	if p.body, err = s.inflate(s.chunk.Codec, 0); err != nil {
		return nil, err
	}
	header := &s.DataPageHeader.V
	if p.rep, src, err = cutLevels(p.body, p.entries, s.leaf.maxRep, header.RepetitionLevelEncoding, false); err != nil {
		return nil, err
	}
	p.def, src, err = cutLevels(src, p.entries, s.leaf.maxDef, header.DefinitionLevelEncoding, true)
	return src, err
}

func (s *storedPage) levelsV2(p *page) (src []byte, err error) {
	header := &s.DataPageHeaderV2.V
	repEnd := int(header.RepetitionLevelsByteLength)
	defEnd := repEnd + int(header.DefinitionLevelsByteLength)
	if repEnd < 0 || defEnd < repEnd || defEnd > min(len(s.payload), int(s.UncompressedPageSize)) {
		return nil, errShortPage
	}
	if p.rep, err = decodeLevelRuns(s.payload[:repEnd], p.entries, s.leaf.maxRep, false); err != nil {
		return nil, err
	}
	if p.def, err = decodeLevelRuns(s.payload[repEnd:defEnd], p.entries, s.leaf.maxDef, true); err != nil {
		return nil, err
	}
	codec := s.chunk.Codec
	if header.IsCompressed.Valid && !header.IsCompressed.V {
		codec = format.Uncompressed
	}
	p.body, err = s.inflate(codec, defEnd)
	return p.body, err
}

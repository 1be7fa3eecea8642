package datafile

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"runtime"

	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
)

// hugePageBytes is the size from which a page's strings are kept in a temporary file.
// PyIceberg ends a page only every 20,000 rows, so one of documents can be a whole
// data file. Tests lower it.
var hugePageBytes int32 = 128 << 20

// A spill is the temporary file of one page.
type spill struct {
	*os.File
	forget runtime.Cleanup
}

func discardFile(f *os.File) {
	_ = f.Close() // nobody wants what it holds
	_ = os.Remove(f.Name())
}

func (s *spill) free() {
	if s != nil {
		s.forget.Stop()
		discardFile(s.File)
	}
}

// A spillError is a fault of the temporary file, and so no damage.
type spillError struct{ error }

func (e spillError) Unwrap() error { return e.error }

func blameSpill(err error) error {
	if err == nil {
		return nil
	}
	return spillError{fmt.Errorf("keep a large page in a temporary file: %w", err)}
}

// newSpill returns a file for a huge page in the form that PyIceberg writes. It is nil
// for any other page, or without a temporary folder: the page is then held in memory.
func (s *storedPage) newSpill() *spill {
	data, isData := s.DataPageHeader.Get()
	plain := s.Type == format.DictionaryPage || s.Type == format.DataPage && isData && data.Encoding == format.Plain &&
		data.DefinitionLevelEncoding == format.RLE && data.RepetitionLevelEncoding == format.RLE
	if s.UncompressedPageSize < hugePageBytes || s.leaf.width != 0 || s.chunk.Codec != format.Zstd || !plain {
		return nil
	}
	f, err := os.CreateTemp("", "lakekit-page-")
	if err != nil {
		return nil
	}
	_ = os.Remove(f.Name()) // where an open file can lose its name, a crash leaves nothing
	to := &spill{File: f}
	to.forget = runtime.AddCleanup(to, discardFile, f) // a scan that ends early frees no pages
	return to
}

// decodeSpilled is decode, or decodeDictionary, for a page whose strings go to a spill.
func (s *storedPage) decodeSpilled(to *spill) (_ *page, err error) {
	p := &page{values: values{spill: to}}
	defer func() {
		if err != nil {
			p.free()
		}
	}()
	decoder, err := zstd.NewReader(bytes.NewReader(s.payload), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxPageBytes))
	if err != nil {
		return nil, err
	}
	defer decoder.Close()
	body := &io.LimitedReader{R: decoder, N: int64(s.UncompressedPageSize)}
	n := int(s.DictionaryPageHeader.V.NumValues)
	if s.Type == format.DataPage {
		p.entries = int(entriesOf(&s.PageHeader))
		if p.rep, err = readLevels(body, p.entries, s.leaf.maxRep, false); err != nil {
			return nil, err
		}
		if p.def, err = readLevels(body, p.entries, s.leaf.maxDef, true); err != nil {
			return nil, err
		}
		if n = p.present(0, p.entries, s.leaf.maxDef); p.rep != nil {
			p.findRows()
		}
	}
	if err := p.values.spillFrom(body, n); err != nil {
		return nil, err
	}
	if _, err := io.Copy(io.Discard, body); err != nil || body.N > 0 {
		return nil, errPageSize
	}
	return p, fillFromStream(nil, decoder)
}

// readLevels is cutLevels for a stream.
func readLevels(body *io.LimitedReader, n int, highest uint8, omitFull bool) ([]byte, error) {
	if highest == 0 {
		return nil, nil
	}
	var size uint32
	if err := binary.Read(body, binary.LittleEndian, &size); err != nil {
		return nil, errShortPage
	}
	runs, err := io.ReadAll(io.LimitReader(body, int64(size)))
	if err != nil {
		return nil, err
	}
	return decodeLevelRuns(runs, n, highest, omitFull)
}

// spillFrom copies n strings in plain encoding to v's spill.
func (v *values) spillFrom(body *io.LimitedReader, n int) error {
	if 4*int64(n) > body.N {
		return errShortPage
	}
	const bufferBytes = 256 << 10
	in, out := bufio.NewReaderSize(body, bufferBytes), bufio.NewWriterSize(v.spill, bufferBytes)
	v.n, v.offsets = n, getInts(n+1)
	v.offsets[0] = 0
	var prefix [4]byte
	for i := range n {
		if _, err := io.ReadFull(in, prefix[:]); err != nil {
			return errShortPage
		}
		length := int(binary.LittleEndian.Uint32(prefix[:]))
		for left := length; left > 0; {
			text, err := in.Peek(min(left, max(in.Buffered(), 1)))
			if err != nil {
				return errShortPage
			}
			if _, err := out.Write(text); err != nil {
				return blameSpill(err)
			}
			left -= len(text)
			_, _ = in.Discard(len(text)) // they are in its buffer
		}
		v.offsets[i+1] = v.offsets[i] + int32(length)
	}
	return blameSpill(out.Flush())
}

// appendSpilled is appendRanges for values in a spill, and ranges in any order.
func (v *values) appendSpilled(src *values, ranges []int32, r room) error {
	n, size := 0, 0
	for i := 0; i < len(ranges); i += 2 {
		from, to := ranges[i], ranges[i+1]
		if uint(from) >= uint(src.n) || uint(to) > uint(src.n) {
			return errBadIndex
		}
		n, size = n+int(to-from), size+int(src.offsets[to]-src.offsets[from])
	}
	if err := v.reserve(n, size, r); err != nil {
		return err
	}
	for i := 0; i < len(ranges); i += 2 {
		offsets, start := src.offsets[ranges[i]:ranges[i+1]+1], len(v.data)
		for _, end := range offsets[1:] {
			v.offsets = append(v.offsets, int32(start)+end-offsets[0])
		}
		v.n += len(offsets) - 1
		v.data = v.data[:v.offsets[v.n]]
		if _, err := src.spill.ReadAt(v.data[start:], int64(offsets[0])); err != nil {
			return blameSpill(err)
		}
	}
	return nil
}

// rangesOf returns the start and end of each run of consecutive indexes.
func rangesOf(indexes []int32) (ranges []int32) {
	for _, i := range indexes {
		if last := len(ranges) - 1; last > 0 && ranges[last] == i {
			ranges[last]++
		} else {
			ranges = append(ranges, i, i+1)
		}
	}
	return ranges
}

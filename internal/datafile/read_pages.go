package datafile

import (
	"errors"
	"fmt"

	"github.com/parquet-go/parquet-go/format"
)

// pageTable says where the pages of a chunk lie and which rows they hold, so
// that any rows can be read without those before them.
type pageTable struct {
	dictionary span
	pages      []pageEntry
}

type pageEntry struct {
	bytes, rows span
	// continues is set if its first row began in the page before. Only old
	// writers split a row's list.
	continues bool
}

// pageTable returns the table of a chunk in a row group of so many rows.
func (c *fileChunk) pageTable(src source, leaf *fileLeaf, rows int64) (*pageTable, error) {
	if t := c.pages.Load(); t != nil {
		return t, nil
	}
	load := c.walkPages
	if c.offsetIndex().len() > 0 {
		load = c.readOffsetIndex
	}
	t, err := load(src, leaf, rows)
	if err == nil {
		c.pages.Store(t)
	}
	return t, err
}

// readIndex decodes an offset index or a column index.
func readIndex[T any](src source, at span, index *T) error {
	if at.len() > maxFooterBytes {
		return damaged("its page index claims %d bytes", at.len())
	}
	data, err := src.read(at)
	if err != nil {
		return err
	}
	// The index is cached, and must not keep all that src holds.
	if _, err := decodeThrift(append([]byte{}, data...), index); err != nil {
		return damaged("page index: %w", err)
	}
	return nil
}

func (c *fileChunk) readOffsetIndex(src source, _ *fileLeaf, rows int64) (*pageTable, error) {
	var index format.OffsetIndex
	if err := readIndex(src, c.offsetIndex(), &index); err != nil {
		return nil, err
	}
	locations := index.PageLocations
	if len(locations) == 0 || locations[0].FirstRowIndex != 0 {
		return nil, damaged("its page index lacks the first page")
	}
	rest := c.bytes()
	t := &pageTable{dictionary: span{rest.start, locations[0].Offset}, pages: make([]pageEntry, len(locations))}
	for i, l := range locations {
		p := pageEntry{bytes: spanOf(l.Offset, int64(l.CompressedPageSize)), rows: span{l.FirstRowIndex, rows}}
		if i+1 < len(locations) {
			p.rows.end = locations[i+1].FirstRowIndex
		}
		if !rest.covers(p.bytes) || !(span{0, rows}).covers(p.rows) {
			return nil, damaged("its page index puts page %d out of place", i)
		}
		t.pages[i], rest.start = p, p.bytes.end
	}
	return t, nil
}

// walkPages goes from header to header, for a file that has no offset index.
func (c *fileChunk) walkPages(src source, leaf *fileLeaf, rows int64) (*pageTable, error) {
	t := new(pageTable)
	var entries, row int64
	for rest := c.bytes(); entries < c.Meta.Values; {
		header, at, err := readPageHeader(&src, rest)
		if err != nil {
			return nil, err
		}
		rest.start = at.end
		n := entriesOf(header)
		if header.Type == format.DictionaryPage {
			if t.dictionary.len() > 0 {
				return nil, damaged("it has two dictionaries")
			}
			t.dictionary = at
		}
		if n < 0 {
			return nil, damagedPage(at, errValueCount)
		} else if n == 0 {
			continue
		}
		p := pageEntry{bytes: at, rows: spanOf(row, n)}
		if leaf.maxRep > 0 {
			if err := c.countRows(src, leaf, &p); err != nil {
				return nil, err
			}
		}
		t.pages, entries, row = append(t.pages, p), entries+n, p.rows.end
	}
	if row != rows || entries != c.Meta.Values || t.pages[0].continues {
		return nil, damaged("its pages have %d rows and %d values, and its footer says %d and %d", row, entries, rows, c.Meta.Values)
	}
	return t, nil
}

// readPageHeader returns the header at the start of rest, and the bytes of its
// whole page. It leaves src holding what it read.
func readPageHeader(src *source, rest span) (*format.PageHeader, span, error) {
	// A header does not state its length, and statistics can make it long.
	const usual, longest = 512, 16 << 20
	for size := int64(usual); ; size *= 32 {
		window := spanOf(rest.start, min(size, rest.len()))
		if !src.holds(window) {
			held, err := src.holding(spanOf(rest.start, min(max(size, src.leastWalk), rest.len())), unpooled)
			if err != nil {
				return nil, window, err
			}
			*src = held
		}
		header := new(format.PageHeader)
		n, err := decodeThrift(src.bytes(window), header)
		at := spanOf(rest.start, int64(n)+int64(header.CompressedPageSize))
		switch {
		case err != nil && (window == rest || size >= longest):
			return nil, at, damagedPage(at, fmt.Errorf("header: %w", err))
		case err != nil:
			continue
		case header.CompressedPageSize < 0 || !rest.covers(at):
			return nil, at, damagedPage(at, errors.New("it runs past the end of its column"))
		}
		return header, at, nil
	}
}

// countRows sets the rows of a list's page, which only its levels tell.
func (c *fileChunk) countRows(src source, leaf *fileLeaf, entry *pageEntry) error {
	p, err := c.readPage(src, leaf, entry.bytes, func(s *storedPage) (*page, error) {
		p, _, _, err := s.decodeLevels()
		return p, err
	})
	if err != nil {
		return err
	}
	defer p.free()
	if entry.continues = p.rep[0] != 0; entry.continues {
		entry.rows.start--
	}
	entry.rows.end = entry.rows.start + int64(p.rows())
	return nil
}

// readPage reads the page at some bytes, and decodes it.
func (c *fileChunk) readPage(src source, leaf *fileLeaf, at span, decode func(*storedPage) (*page, error)) (*page, error) {
	if !src.holds(at) {
		var err error
		if src, err = src.holding(at, getBuffer); err != nil {
			return nil, err
		}
		defer putBuffer(src.held)
	}
	stored, err := parsePage(src.bytes(at), leaf, &c.Meta)
	if err != nil {
		return nil, damagedPage(at, err)
	}
	p, err := decode(stored)
	if err != nil {
		return nil, damagedPage(at, err)
	}
	return p, nil
}

func damagedPage(at span, err error) error {
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, errPageTooLarge) || errors.As(err, new(spillError)) {
		return fmt.Errorf("page at byte %d: %w", at.start, err)
	}
	return damaged("page at byte %d: %w", at.start, err)
}

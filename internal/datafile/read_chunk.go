package datafile

import (
	"errors"
	"fmt"
	"sort"
	"sync"
	"sync/atomic"
)

// chunkReader reads one column of one row group for all the parts of that
// group, which may run side by side. It decodes each page once.
type chunkReader struct {
	chunk *fileChunk
	leaf  *fileLeaf
	group *groupReader

	opening sync.Mutex
	table   atomic.Pointer[pageTable] // set once slots is
	slots   []pageSlot
	// forgotten counts the leading pages that no part will need again.
	forgotten  int
	dictionary pageSlot
	// copying is shared by the parts that are copying from the dictionary.
	copying sync.RWMutex
}

// pageSlot holds a decoded page while parts share it.
type pageSlot struct {
	sync.Mutex
	page              *page
	wasRead, wasPlain bool
}

func (s *pageSlot) load(read func() (*page, error)) (*page, error) {
	s.Lock()
	defer s.Unlock()
	if s.page == nil {
		p, err := read()
		if err != nil {
			return nil, err
		}
		s.page, s.wasRead, s.wasPlain = p, true, p.values.n > 0
	}
	return s.page, nil
}

func (s *pageSlot) free() {
	s.page.free()
	s.page = nil
}

func (c *chunkReader) open() (*pageTable, error) {
	c.opening.Lock()
	defer c.opening.Unlock()
	if t := c.table.Load(); t != nil {
		return t, nil
	}
	t, err := c.group.pageTable(c.leaf)
	if err != nil {
		return nil, err
	}
	c.slots = make([]pageSlot, len(t.pages))
	c.table.Store(t)
	return t, nil
}

// forget frees and counts the pages that end by a row. Every part before it must be done.
func (c *chunkReader) forget(row int64, stats *ReadStats) {
	t := c.table.Load()
	for ; t != nil && c.forgotten < len(t.pages) && t.pages[c.forgotten].rows.end <= row; c.forgotten++ {
		slot := &c.slots[c.forgotten]
		slot.free()
		// A writer whose dictionary is full goes on without it. If a later page does use it, it is read again.
		if slot.wasPlain && c.copying.TryLock() {
			c.dictionary.free()
			c.copying.Unlock()
		}
		if stats.Pages++; !slot.wasRead {
			stats.PagesSkipped++
		}
	}
}

// read returns the entries of the selected rows, in at most limit bytes. It
// touches only the pages that hold one.
func (c *chunkReader) read(rows selection, limit int) (*entries, error) {
	t, err := c.open()
	if err != nil {
		return nil, err
	}
	src, err := c.group.data()
	if err != nil {
		return nil, err
	}
	var needed []int
	first := sort.Search(len(t.pages), func(i int) bool { return t.pages[i].rows.end > rows.start })
	for i := first; i < len(t.pages) && t.pages[i].rows.start < rows.end; i++ {
		if rows.within(t.pages[i].rows).count() > 0 {
			needed = append(needed, i)
		}
	}
	out, left := newEntries(c.leaf, rows.count()), rows.count()
	var merged []byte
	defer func() { putBuffer(merged) }()
	for n, i := range needed {
		if run := t.ownRun(needed[n:], rows.span); run.len() > 0 && !src.holds(t.pages[i].bytes) {
			putBuffer(merged)
			merged = nil
			if src, err = src.holding(run, getBuffer); err != nil {
				return nil, err
			}
			merged = src.held
		}
		piece := rows.within(t.pages[i].rows)
		r := room{limit: limit, pieces: float64(left) / float64(piece.count())}
		if err := c.copyRows(out, src, i, piece, rows.start, r); err != nil {
			return nil, err
		}
		if left -= piece.count(); rows.covers(t.pages[i].rows) {
			c.slots[i].free() // no other part has rows in it
		}
	}
	return out, nil
}

// ownRun returns the bytes of the leading pages that one read should fetch:
// neighbours that lie wholly in rows, so that no other part fetches them too.
func (t *pageTable) ownRun(pages []int, rows span) span {
	var run span
	for n, i := range pages {
		if i != pages[0]+n || !rows.covers(t.pages[i].rows) || run.len() >= mergedReadBytes {
			break
		}
		run = run.join(t.pages[i].bytes)
	}
	return run
}

// copyRows appends a piece of a selection, whose picks count from base, from page i.
func (c *chunkReader) copyRows(out *entries, src source, i int, piece selection, base int64, r room) error {
	t := c.table.Load()
	entry := t.pages[i]
	p, err := c.slots[i].load(func() (*page, error) { return c.chunk.readPage(src, c.leaf, entry.bytes, entry.decode) })
	if err != nil {
		return err
	}
	from := &p.values
	if p.indexes != nil {
		c.copying.RLock()
		defer c.copying.RUnlock()
		dictionary, err := c.dictionary.load(func() (*page, error) {
			if t.dictionary.len() == 0 {
				return nil, damagedPage(entry.bytes, errors.New("its dictionary is missing"))
			}
			return c.chunk.readPage(src, c.leaf, t.dictionary, (*storedPage).decodeDictionary)
		})
		if err != nil {
			return err
		}
		from = &dictionary.values
	}
	switch {
	case piece.picks == nil:
		err = out.appendRows(p, from, int(piece.start-entry.rows.start), int(piece.end-entry.rows.start), r)
	case piece.ahead != nil:
		err = out.appendRuns(p, from, piece, int(base-entry.rows.start), r)
	default:
		err = out.appendPicks(p, from, piece.picks, int(base-entry.rows.start), r)
	}
	if errors.Is(err, errBadIndex) {
		return damagedPage(entry.bytes, err)
	}
	return err
}

// decode decodes the page, if it has the rows that the table says.
func (e pageEntry) decode(s *storedPage) (*page, error) {
	rows := entriesOf(&s.PageHeader)
	if s.leaf.maxRep > 0 || rows == e.rows.len() {
		p, err := s.decode()
		if err != nil {
			return nil, err
		}
		if rows = int64(p.rows()); rows == e.rows.len() {
			if p.rep != nil && p.rep[0] != 0 != e.continues {
				return nil, errors.New("it starts in the middle of a row")
			}
			return p, nil
		}
	}
	return nil, fmt.Errorf("it has %d rows, and should have %d", rows, e.rows.len())
}

package datafile

import (
	"cmp"
	"io"
	"slices"
	"sync"

	"github.com/lakekit/lakekit/storage"
)

// The bytes that are fetched ahead start low, so that a scan which stops early
// wastes little, and grow with what it has used.
const firstWindow, widestWindow = 32 << 20, 96 << 20

// A ReadAhead fetches the pages of a scan's remote files before they are decoded:
// in the scan's order, many ranges at a time. It only saves time. A range that it
// does not have is read when it is needed, and nobody waits for room.
type ReadAhead struct {
	room     int64
	requests chan struct{} // has an element for each one in flight

	mu           sync.Mutex
	files        map[int]*aheadFile // by their place in the scan, until they are used up
	next         int                // the first file that may have a stretch to start
	held, window int64
	// matching is set if rows of the latest stretch passed the filter, so that the
	// next one's other columns are likely to be needed too.
	matching bool
}

// NewReadAhead returns a ReadAhead that holds about room bytes. It must be closed.
func NewReadAhead(room int64) *ReadAhead {
	return &ReadAhead{
		room: room, window: min(room, firstWindow),
		requests: make(chan struct{}, storage.RemoteRequests), files: map[int]*aheadFile{},
	}
}

// aheadFile reads a file from its stretches, where they have the bytes.
type aheadFile struct {
	*ReadAhead
	stored    io.ReaderAt
	place     int
	stretches []*stretch // those not yet released, in order
	begun     int        // so many of the first have been started
}

// A stretch is the pages of some neighbouring rows, fetched and released together.
type stretch struct {
	end    int64 // the position in the file of the row after its last
	pieces []*piece
	bytes  int64

	started, lateUsed bool
	users             sync.WaitGroup // fetches and copies
}

// A piece is one request.
type piece struct {
	span
	// late is set if only rows that pass the filter need it.
	late bool

	done chan struct{} // nil until it is asked for
	data []byte
	err  error
}

// Add gives a file its place in the scan, counted from 0, before its parts are
// read. Files may come in any order, but a gap holds back those after it.
func (r *ReadAhead) Add(place int, f *File) (err error) {
	defer f.explain(&err)
	a := &aheadFile{ReadAhead: r, stored: f.stored, place: place}
	if f.remote {
		if a.stretches, err = f.planStretches(r.room); err != nil {
			return err
		}
		f.src.file, f.ahead = a, a
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.files[place] = a
	r.advance()
	return nil
}

// Close waits for the requests in flight. No part may still be read.
func (r *ReadAhead) Close() {
	for _, a := range r.files {
		for _, s := range a.stretches {
			s.free()
		}
		a.stretches = nil
	}
}

// advance starts the next stretches, while they fit.
func (r *ReadAhead) advance() {
	for a := r.files[r.next]; a != nil; a = r.files[r.next] {
		for ; a.begun < len(a.stretches); a.begun++ {
			s := a.stretches[a.begun]
			if !s.started && r.held > 0 && r.held+s.bytes > r.window {
				return
			}
			a.start(s, r.matching)
		}
		if len(a.stretches) == 0 {
			delete(r.files, r.next)
		}
		r.next++
	}
}

func (a *aheadFile) start(s *stretch, withLate bool) {
	if !s.started {
		s.started = true
		a.held += s.bytes
	}
	for _, b := range s.pieces {
		if b.done == nil && (withLate || !b.late) {
			b.done = make(chan struct{})
			s.users.Go(func() { a.fetch(b) })
		}
	}
}

func (a *aheadFile) fetch(b *piece) {
	a.requests <- struct{}{}
	b.data = getBuffer(int(b.len()))
	var n int
	n, b.err = a.stored.ReadAt(b.data, b.start)
	b.data = b.data[:n]
	<-a.requests
	close(b.done)
}

// ReadAt implements [io.ReaderAt].
func (a *aheadFile) ReadAt(p []byte, at int64) (n int, err error) {
	for n < len(p) && err == nil {
		var more int
		if s, b := a.use(at + int64(n)); b == nil {
			more, err = a.stored.ReadAt(p[n:], at+int64(n))
		} else {
			more, err = b.copyTo(p[n:], at+int64(n))
			s.users.Done()
		}
		n += more
	}
	return n, err
}

// use returns the piece that has a byte, if there is one, and counts a user of its stretch.
func (a *aheadFile) use(at int64) (*stretch, *piece) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, s := range a.stretches {
		if i := slices.IndexFunc(s.pieces, func(b *piece) bool { return b.covers(spanOf(at, 1)) }); i >= 0 {
			b := s.pieces[i]
			if b.late && !s.lateUsed {
				s.lateUsed, a.matching = true, true
				for _, begun := range a.stretches[:a.begun] {
					a.start(begun, true)
				}
			}
			if b.done == nil {
				a.start(s, a.matching || b.late)
			}
			s.users.Add(1)
			return s, b
		}
	}
	return nil, nil
}

func (b *piece) copyTo(p []byte, at int64) (int, error) {
	if <-b.done; int64(len(b.data)) < b.len() {
		return 0, cmp.Or(b.err, io.EOF)
	}
	return copy(p, b.data[at-b.start:]), nil
}

// release frees the stretches that end by a position, and starts others in their place.
func (a *aheadFile) release(position int64) {
	for s := a.takeFirst(position); s != nil; s = a.takeFirst(position) {
		s.free()
		a.mu.Lock()
		if s.started {
			a.held -= s.bytes
		}
		a.window, a.matching = min(a.window+s.bytes, a.room, widestWindow), s.lateUsed
		a.advance()
		a.mu.Unlock()
	}
}

func (a *aheadFile) takeFirst(position int64) *stretch {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.stretches) == 0 || a.stretches[0].end > position {
		return nil
	}
	s := a.stretches[0]
	if a.stretches, a.begun = a.stretches[1:], max(a.begun-1, 0); len(a.stretches) == 0 && a.place < a.next {
		delete(a.files, a.place)
	}
	return s
}

func (s *stretch) free() {
	s.users.Wait()
	for _, b := range s.pieces {
		putBuffer(b.data)
		b.data = nil
	}
}

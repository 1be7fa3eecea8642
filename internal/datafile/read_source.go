package datafile

import (
	"errors"
	"fmt"
	"io"
	"sync/atomic"
)

// span is a range of bytes or of rows, without its end.
type span struct{ start, end int64 }

func spanOf(start, length int64) span { return span{start, start + length} }

func (s span) len() int64 { return s.end - s.start }

func (s span) covers(other span) bool {
	return s.start <= other.start && other.start <= other.end && other.end <= s.end
}

// join returns the least span that covers both. An empty span counts for nothing.
func (s span) join(other span) span {
	switch {
	case other.len() <= 0:
		return s
	case s.len() <= 0:
		return other
	}
	return span{min(s.start, other.start), max(s.end, other.end)}
}

type countedFile struct {
	file      io.ReaderAt
	bytesRead atomic.Int64
}

func (f *countedFile) ReadAt(p []byte, at int64) (int, error) {
	n, err := f.file.ReadAt(p, at)
	f.bytesRead.Add(int64(n))
	return n, err
}

// source reads a file, answering from the one range that it holds where it can.
// Reads are merged by holding a range that covers them.
type source struct {
	file io.ReaderAt
	size int64
	// tail is the bytes to read for the footer, and leastWalk for a page's header.
	tail, leastWalk int64

	heldAt int64
	held   []byte
}

func (s source) holds(at span) bool { return spanOf(s.heldAt, int64(len(s.held))).covers(at) }

// holding returns a source that holds at, in a buffer from allocate unless s
// holds it already.
func (s source) holding(at span, allocate func(n int) []byte) (source, error) {
	if s.holds(at) {
		return s, nil
	}
	if !(span{0, s.size}).covers(at) {
		return s, fmt.Errorf("%w: bytes %d to %d lie outside its %d bytes", ErrDamaged, at.start, at.end, s.size)
	}
	held := allocate(int(at.len()))
	n, err := s.file.ReadAt(held, at.start)
	if n < len(held) {
		if err == nil || errors.Is(err, io.EOF) {
			err = fmt.Errorf("%w: it ends before byte %d of %d", ErrDamaged, at.end, s.size)
		}
		return s, err
	}
	s.heldAt, s.held = at.start, held
	return s, nil
}

// bytes returns a range that s holds.
func (s source) bytes(at span) []byte { return s.held[at.start-s.heldAt : at.end-s.heldAt] }

// read returns a range, which must not be changed.
func (s source) read(at span) ([]byte, error) {
	s, err := s.holding(at, unpooled)
	if err != nil {
		return nil, err
	}
	return s.bytes(at), nil
}

func unpooled(n int) []byte { return make([]byte, n, n+padding) }

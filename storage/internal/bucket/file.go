package bucket

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lakekit/lakekit/storage"
)

const (
	// One connection is slower than a store and a network, so long reads are split.
	rangeSize      = 8 << 20
	rangesInFlight = 8

	// heldSize is the size up to which a file of unknown size is kept whole.
	heldSize = 1 << 20

	// maxBreaks is how often a body may break in a row without giving a byte.
	maxBreaks  = 8
	firstPause = 10 * time.Millisecond
	stallLimit = time.Minute
)

// A file reads an object by ranges.
type file struct {
	object
	ctx     context.Context
	size    int64 // -1 until the first reply
	version atomic.Pointer[string]
}

func (f *file) Size() int64  { return f.size }
func (f *file) Close() error { return nil }

func (f *file) ReadAt(p []byte, offset int64) (int, error) {
	return f.readAt(p, offset, f.fetch)
}

// readAt has fill read the part of p that lies within the file.
func (f *file) readAt(p []byte, offset int64, fill func([]byte, int64) error) (int, error) {
	if offset < 0 {
		return 0, failure(f.ctx, "read", f.location, errors.New("negative offset"))
	}
	n := int(min(int64(len(p)), max(f.size-offset, 0)))
	if n > 0 {
		if err := fill(p[:n], offset); err != nil {
			return 0, failure(f.ctx, "read", f.location, err)
		}
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

func (f *file) fetch(p []byte, offset int64) error {
	ranges, ctx := errgroup.WithContext(f.ctx)
	ranges.SetLimit(rangesInFlight)
	for part := range slices.Chunk(p, rangeSize) {
		s := &stream{file: f, ctx: ctx, at: offset, end: offset + int64(len(part))}
		offset = s.end
		ranges.Go(func() error {
			defer s.close()
			return s.fill(part)
		})
	}
	return ranges.Wait()
}

// admit refuses a reply that is not from the same object as all the others.
func (f *file) admit(body Body) error {
	if f.size < 0 {
		f.size = body.Size
	}
	f.version.CompareAndSwap(nil, &body.Version)
	switch {
	case *f.version.Load() != body.Version:
		return errors.New("it was replaced while it was being read")
	case body.Size != f.size:
		return fmt.Errorf("it has %d bytes where %d were expected", body.Size, f.size)
	}
	return nil
}

// A stream reads a range from start to end, on as many requests as that takes.
type stream struct {
	file    *file
	ctx     context.Context
	at, end int64 // an end of -1 is the file's
	body    io.ReadCloser
	cancel  context.CancelFunc
}

func (s *stream) open() error {
	length := int64(-1)
	if s.end >= 0 {
		length = s.end - s.at
	}
	ctx, cancel := context.WithCancel(s.ctx)
	body, err := s.file.bucket.Read(ctx, s.file.key, s.at, length)
	if err != nil {
		cancel()
		return err
	}
	s.body, s.cancel = body, cancel
	if err = s.file.admit(body); err != nil {
		s.close()
	}
	return err
}

func (s *stream) close() {
	if s.body != nil {
		_ = s.body.Close() // nothing was written
		s.cancel()
		s.body = nil
	}
}

func (s *stream) fill(p []byte) error {
	for breaks := 0; len(p) > 0; {
		if s.body == nil {
			if err := s.open(); err != nil {
				return err
			}
		}
		stalled := time.AfterFunc(stallLimit, s.cancel)
		n, err := s.body.Read(p)
		stalled.Stop()
		if p, s.at = p[n:], s.at+int64(n); n > 0 {
			breaks = 0
		}
		if err == nil {
			continue
		}
		if s.close(); len(p) == 0 {
			break
		}
		if breaks++; breaks > maxBreaks {
			return fmt.Errorf("the reply broke off %d times at byte %d: %w", breaks, s.at, err)
		}
		select {
		case <-time.After(rand.N(firstPause << (breaks - 1))):
		case <-s.ctx.Done():
			return s.ctx.Err()
		}
	}
	return nil
}

// An unsizedFile learns its size by asking for the whole object, and goes on
// reading that one reply for as long as it is read in order.
type unsizedFile struct {
	file
	held []byte // all of it, if it is small

	mu      sync.Mutex
	stream  stream
	lastEnd int64
}

func openUnsized(ctx context.Context, o object) (storage.File, error) {
	f := &unsizedFile{file: file{ctx: ctx, object: o, size: -1}}
	f.stream = stream{file: &f.file, ctx: ctx, end: -1}
	if err := f.stream.open(); err != nil {
		return nil, err
	}
	if f.size <= heldSize {
		defer f.stream.close()
		f.held = make([]byte, f.size)
		if err := f.stream.fill(f.held); err != nil {
			return nil, err
		}
	}
	return f, nil
}

func (f *unsizedFile) ReadAt(p []byte, offset int64) (int, error) {
	return f.readAt(p, offset, f.fill)
}

func (f *unsizedFile) fill(p []byte, offset int64) error {
	if f.held != nil {
		copy(p, f.held[offset:])
		return nil
	}
	if f.mu.TryLock() { // else several read at once, and not in order
		inOrder := offset == f.lastEnd
		f.lastEnd = offset + int64(len(p))
		if offset != f.stream.at {
			f.stream.close()
		}
		if inOrder {
			defer f.mu.Unlock()
			f.stream.at = offset
			return f.stream.fill(p)
		}
		f.mu.Unlock()
	}
	return f.fetch(p, offset)
}

func (f *unsizedFile) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.stream.close()
	return nil
}

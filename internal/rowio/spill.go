package rowio

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/lakekit/lakekit/internal/datafile"
)

// A spillFile is a writer's one temporary file, made on first use.
type spillFile struct {
	mu       sync.Mutex
	file     *os.File
	unlinked bool
	size     int64

	saving bytes.Buffer // for save, which only the Writer's goroutine calls
}

// extents are parts of the spill file, to be read in order.
type extents []extent

type extent struct{ offset, length int64 }

func (e extents) size() int {
	var n int64
	for _, part := range e {
		n += part.length
	}
	return int(n)
}

// append writes data and adds its place to e.
func (s *spillFile) append(e extents, data []byte) (extents, error) {
	offset, err := s.allot(int64(len(data)))
	if err == nil {
		_, err = s.file.WriteAt(data, offset)
	}
	if err != nil {
		return e, fmt.Errorf("the rows exceed the memory budget and cannot be set aside (free some space, set TMPDIR, or raise the budget): %w", err)
	}
	return append(e, extent{offset, int64(len(data))}), nil
}

func (s *spillFile) allot(length int64) (offset int64, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "lakekit-spill-"); err != nil {
			return 0, err
		}
		// Where an open file can be removed, not even a crash leaves it behind.
		s.unlinked = os.Remove(s.file.Name()) == nil
	}
	s.size += length
	return s.size - length, nil
}

// save moves the rows of a buffer to the file, and adds their place to e.
func (s *spillFile) save(e extents, buffer *datafile.Buffer) (extents, error) {
	defer buffer.Release()
	s.saving.Reset()
	buffer.Save(&s.saving)
	return s.append(e, s.saving.Bytes())
}

func (s *spillFile) reader(e extents) io.Reader {
	parts := make([]io.Reader, len(e))
	for i, part := range e {
		parts[i] = io.NewSectionReader(s.file, part.offset, part.length)
	}
	return io.MultiReader(parts...)
}

func (s *spillFile) remove() {
	if s.file == nil {
		return
	}
	// Nothing in the file is needed any more, so a failure loses nothing.
	_ = s.file.Close()
	if !s.unlinked {
		_ = os.Remove(s.file.Name())
	}
}

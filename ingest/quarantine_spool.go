package ingest

import (
	"bufio"
	"encoding/gob"
	"fmt"
	"io"
	"os"
)

// A spool keeps bad rows in a temporary file, made for the first of them, until the
// load is known to go through.
type spool struct {
	file     *os.File
	unlinked bool
	buffer   *bufio.Writer
	encoder  *gob.Encoder
}

type spooled struct {
	Line, Position int64
	Raw, Reason    string
}

func (s *spool) add(row spooled) (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "lakekit-quarantine-"); err != nil {
			return spoolError(err)
		}
		s.unlinked = os.Remove(s.file.Name()) == nil // so that a crash leaves nothing
		s.buffer = bufio.NewWriterSize(s.file, 64<<10)
		s.encoder = gob.NewEncoder(s.buffer)
	}
	return spoolError(s.encoder.Encode(&row))
}

// rewind returns a function that reads the rows in the order they were added.
func (s *spool) rewind() (next func() (spooled, error), err error) {
	if err = s.buffer.Flush(); err == nil {
		_, err = s.file.Seek(0, io.SeekStart)
	}
	decoder := gob.NewDecoder(s.file)
	return func() (row spooled, err error) {
		err = decoder.Decode(&row)
		return row, spoolError(err)
	}, spoolError(err)
}

func (s *spool) close() {
	if s.file == nil {
		return
	}
	if _ = s.file.Close(); !s.unlinked {
		_ = os.Remove(s.file.Name())
	}
}

func spoolError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("bad rows cannot be set aside (free some space, or set TMPDIR): %w", err)
}

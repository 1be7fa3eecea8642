package ingest

import (
	"bytes"
	"errors"
	"io"
	"iter"
	"unsafe"

	"github.com/lakekit/lakekit/internal/column"
)

const (
	// chunkBytes is how much text one core parses at a time.
	chunkBytes = 1 << 20
	// chunkCells bounds a chunk's rows times the table's columns, since short
	// records into a wide table take far more memory than their text.
	chunkCells = 1 << 20
)

// chunk is a run of whole records. Nothing changes its bytes until it is recycled.
type chunk struct {
	data []byte
	// lines is how many line ends it holds.
	lines int
	// line and offset are how many lines and bytes of the file come before it.
	line   int
	offset int64
	last   bool
}

// recycle gives the chunk's memory back. No view of it may be used afterwards.
func (c chunk) recycle() { column.Recycle(c.data) }

// lineAt returns the line, counted from 1, of the chunk's byte at position.
func (c chunk) lineAt(position int) int {
	return c.line + 1 + countLines(c.data[:max(0, min(position, len(c.data)))])
}

func countLines(data []byte) int { return bytes.Count(data, []byte{'\n'}) }

// chunks cuts r, which starts after line, into chunks. cut returns the length of
// some whole records at the start of its argument, or 0 if it holds none. The last
// chunk is whatever remains, and may be empty.
func chunks(r io.Reader, line int, cut func(data []byte) int) iter.Seq2[chunk, error] {
	return func(yield func(chunk, error) bool) {
		next := chunk{line: line}
		var pending []byte
		for ended := false; !ended; {
			if len(pending) > MaxRecordBytes {
				yield(chunk{}, atLine(next.line+1, errTooLong))
				return
			}
			var err error
			if pending, ended, err = readMore(r, pending); err != nil {
				yield(chunk{}, err)
				return
			}
			for n := cut(pending); n > 0; n = cut(pending) {
				next.data, pending = split(pending, n)
				next.lines = countLines(next.data)
				if !yield(next, nil) {
					return
				}
				next.line += next.lines
				next.offset += int64(n)
			}
		}
		next.data, next.lines, next.last = pending, countLines(pending), true
		yield(next, nil)
	}
}

// split parts data after n bytes into halves that share no memory, by copying the shorter.
func split(data []byte, n int) (head, tail []byte) {
	if n < len(data)/2 {
		return append(column.Block(n), data[:n]...), data[n:]
	}
	return data[:n], append(column.Block(len(data)-n), data[n:]...)
}

// readMore returns a new buffer that holds pending, which it recycles, and the next
// bytes of r. io.ReadFull would not tell the end of a file from a gzip stream cut short.
func readMore(r io.Reader, pending []byte) (data []byte, ended bool, err error) {
	size := min(max(chunkBytes, 2*len(pending)), MaxRecordBytes+1)
	data = column.Block(size)[:size]
	filled := copy(data, pending)
	column.Recycle(pending)
	for filled < len(data) && err == nil {
		var n int
		n, err = r.Read(data[filled:])
		filled += n
	}
	if errors.Is(err, io.EOF) {
		return data[:filled], true, nil
	}
	return data[:filled], false, err
}

// view returns b as a string without copying, for parsers that keep nothing.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

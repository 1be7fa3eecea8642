package ingest

import (
	"bytes"
	"errors"
	"iter"
)

// records visits each record of c by itself, so that a bad one does not stop the
// rest. It leaves out lines that are no rows.
func (f *csvFile) records(c chunk, h header, visit func([]cell) error) iter.Seq[record] {
	return func(yield func(record) bool) {
		visited := false
		note := func(cells []cell) error {
			visited = true
			return visit(cells)
		}
		one := chunk{line: c.line, offset: c.offset}
		for rest := c.data; len(rest) > 0; {
			length := firstRecordEnd(rest, f.delimiter)
			one.data, rest, visited = rest[:length], rest[length:], false
			r := record{text: bytes.TrimRight(one.data, "\r\n"), line: one.line + 1, position: one.offset}
			r.err = f.eachRecord(one, h, note)
			if r.malformed = !visited; errors.Is(r.err, errAfterQuote) && countLines(r.text) > 0 {
				r.err = errOpenQuote // it ran on to the opening quote of some later row
			}
			if (visited || r.err != nil) && !yield(r) {
				return
			}
			one.line += countLines(one.data)
			one.offset += int64(length)
		}
	}
}

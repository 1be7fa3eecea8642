package ingest

import (
	"bytes"
	"errors"
	"math/bits"
	"strings"
)

// encoding/csv cannot say whether an empty field was quoted, drops the CR of a
// CRLF inside quotes, and allocates for each record; hence this reader.

var (
	errOpenQuote   = errors.New("a quote is opened and never closed")
	errAfterQuote  = errors.New(`text follows a closing quote; write a quote inside quotes as ""`)
	errBeforeQuote = errors.New("a space comes before an opening quote")
	errLoneCR      = errors.New("a carriage return stands outside quotes; end lines with LF or CRLF")
)

// cell is one field of a record.
type cell struct {
	text   string
	quoted bool
}

// csvRecords reads records from text that holds only whole ones.
type csvRecords struct {
	rest      string
	delimiter byte
	// cells is the last record; its texts last as long as the text that is read.
	cells    []cell
	unquoted []byte
	// stops are those of findStops that are still ahead, in a window that ends at
	// windowEnd in rest.
	stops     uint64
	windowEnd int
}

// next reads a record into r.cells. A blank line is one empty cell. After an error,
// only a new csvRecords can go on.
func (r *csvRecords) next() error {
	text, cells, delimiter := r.rest, r.cells[:0], r.delimiter
	stops, windowEnd := r.stops, r.windowEnd
	for start := 0; ; {
		for stops == 0 {
			if len(cells) > MaxColumns {
				return errTooManyColumns
			}
			stops = findStops(text[windowEnd:], delimiter)
			windowEnd += stopsWindow
		}
		end := windowEnd - stopsWindow + bits.TrailingZeros64(stops)
		stops &= stops - 1
		if end < len(text) && text[end] == delimiter && text[start] > '"' { // the usual field
			cells, start = append(cells, cell{text: text[start:end]}), end+1
			continue
		}
		field, quoted := text[start:end], false
		if start < end && text[start] == '"' {
			var length int
			var err error
			if field, length, err = r.readQuoted(text[start:]); err != nil {
				r.cells = cells
				return err
			}
			if quoted = true; start+length != end { // there were stops inside the quotes
				end, stops = start+length, 0
				windowEnd = end + 1
			}
		}
		delimited := end < len(text) && text[end] == delimiter
		if !delimited && end < len(text) && text[end] != '\n' && text[end] != '\r' && !quoted {
			continue // a tab or the like, which is part of the field
		}
		if start < end && text[start] == ' ' && strings.HasPrefix(strings.TrimLeft(field, " "), `"`) {
			r.cells = cells
			return errBeforeQuote
		}
		if cells = append(cells, cell{text: field, quoted: quoted}); delimited {
			start = end + 1
			continue
		}
		r.cells = cells
		err := r.endLine(text[end:])
		r.stops, r.windowEnd = 0, 0
		if passed := len(text) - len(r.rest); passed < windowEnd && r.rest != "" {
			r.windowEnd = windowEnd - passed
			r.stops = stops &^ (1<<max(0, stopsWindow-r.windowEnd) - 1)
		}
		return err
	}
}

// readQuoted reads the quoted field that text starts with, and the length it is written in.
func (r *csvRecords) readQuoted(text string) (field string, written int, err error) {
	start, kept := 1, len(r.unquoted)
	for {
		length := strings.IndexByte(text[start:], '"')
		if length < 0 {
			return "", 0, errOpenQuote
		}
		end := start + length
		switch {
		case strings.HasPrefix(text[end:], `""`):
			r.unquoted = append(r.unquoted, text[start:end+1]...)
			start = end + 2
			continue
		case start == 1:
			field = text[start:end]
		default:
			r.unquoted = append(r.unquoted, text[start:end]...)
			field = view(r.unquoted[kept:])
		}
		return field, end + 1, nil
	}
}

func (r *csvRecords) endLine(text string) error {
	rest := text
	for rest != "" && rest[0] == '\r' {
		rest = rest[1:]
	}
	switch {
	case rest == "":
		r.rest = ""
	case rest[0] == '\n':
		r.rest = rest[1:]
	case len(rest) < len(text):
		return errLoneCR
	default:
		return errAfterQuote
	}
	return nil
}

// isBlank reports whether the last record was a line of nothing but spaces.
func (r *csvRecords) isBlank() bool {
	return len(r.cells) == 1 && !r.cells[0].quoted && strings.TrimSpace(r.cells[0].text) == ""
}

// cutCSV returns the length of the whole records that data starts with: those on
// the first most lines, unless the very first is longer.
func cutCSV(data []byte, delimiter byte, most int) int {
	if countLines(data) > most {
		end := 0
		for range most {
			end += bytes.IndexByte(data[end:], '\n') + 1
		}
		if n := lastRecordEnd(data[:end], delimiter); n > 0 {
			return n
		}
		return cutCSV(data, delimiter, 2*most)
	}
	return lastRecordEnd(data, delimiter)
}

// lastRecordEnd hops from quote to quote to find the last line end outside quotes.
// As in csvRecords, a quote opens only at the start of a field.
func lastRecordEnd(data []byte, delimiter byte) int {
	end, closedAt := 0, -1
	for at := 0; ; {
		outside := data[at:]
		length := bytes.IndexByte(outside, '"')
		if length >= 0 {
			outside = outside[:length]
		}
		if i := bytes.LastIndexByte(outside, '\n'); i >= 0 {
			end = at + i + 1
		}
		if length < 0 {
			return end
		}
		quote := at + length
		at = quote + 1
		if quote == 0 || data[quote-1] == delimiter || data[quote-1] == '\n' || quote-1 == closedAt {
			if length = bytes.IndexByte(data[at:], '"'); length < 0 {
				return end
			}
			closedAt = at + length
			at = closedAt + 1
		}
	}
}

// firstRecordEnd agrees with [lastRecordEnd] on where records end.
func firstRecordEnd(data []byte, delimiter byte) int {
	closedAt := -1
	for at := 0; at < len(data); at++ {
		switch {
		case data[at] == '\n':
			return at + 1
		case data[at] == '"' && (at == 0 || data[at-1] == delimiter || at-1 == closedAt):
			length := bytes.IndexByte(data[at+1:], '"')
			if length < 0 {
				return len(data)
			}
			at += 1 + length
			closedAt = at
		}
	}
	return len(data)
}

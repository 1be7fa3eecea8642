package ingest

import (
	"bytes"
	"errors"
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
	// cells is the last record; its texts last until the next is read.
	cells    []cell
	unquoted []byte
}

// next reads a record into r.cells. A blank line is one empty cell.
func (r *csvRecords) next() error {
	r.cells, r.unquoted = r.cells[:0], r.unquoted[:0]
	text := r.rest
	for at := 0; ; at++ {
		var field cell
		if at < len(text) && text[at] == '"' {
			length, err := r.readQuoted(text[at:], &field)
			if err != nil {
				return err
			}
			at += length
		} else {
			length := bareLength(text[at:], r.delimiter)
			field.text = text[at : at+length]
			if at += length; length > 1 && field.text[0] == ' ' && strings.HasPrefix(strings.TrimLeft(field.text, " "), `"`) {
				return errBeforeQuote
			}
		}
		r.cells = append(r.cells, field)
		if at == len(text) || text[at] != r.delimiter {
			return r.endLine(text[at:])
		}
	}
}

func bareLength(text string, delimiter byte) int {
	for i := range len(text) {
		if c := text[i]; c == delimiter || c <= '\r' && (c == '\n' || c == '\r') {
			return i
		}
	}
	return len(text)
}

// readQuoted reads the quoted field that text starts with, and returns its length.
func (r *csvRecords) readQuoted(text string, field *cell) (int, error) {
	field.quoted = true
	start, kept := 1, len(r.unquoted)
	for {
		length := strings.IndexByte(text[start:], '"')
		if length < 0 {
			return 0, errOpenQuote
		}
		end := start + length
		switch {
		case strings.HasPrefix(text[end:], `""`):
			r.unquoted = append(r.unquoted, text[start:end+1]...)
			start = end + 2
			continue
		case start == 1:
			field.text = text[start:end]
		default:
			r.unquoted = append(r.unquoted, text[start:end]...)
			field.text = view(r.unquoted[kept:])
		}
		return end + 1, nil
	}
}

func (r *csvRecords) endLine(text string) error {
	rest := strings.TrimLeft(text, "\r")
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

package ingest

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
)

func (f *csvFile) chunks(h header, mostRows int) iter.Seq2[chunk, error] {
	return chunks(f.text, h.line, func(data []byte) int { return cutCSV(data, f.delimiter, mostRows) })
}

// eachRecord visits the records of c, which have a cell for each name in h.
func (f *csvFile) eachRecord(c chunk, h header, visit func([]cell) error) error {
	records := csvRecords{rest: view(c.data), delimiter: f.delimiter}
	for records.rest != "" {
		start := len(c.data) - len(records.rest)
		err := records.next()
		switch {
		case err != nil:
		case h.onlyText && !h.given && h.isRepeatedIn(records.cells): // any other column refuses its name
			err = errHeaderAgain
		case len(records.cells) == h.width && h.named == nil && slices.ContainsFunc(records.cells, hasText) && !records.isBlank():
			err = visit(records.cells)
		default:
			err = f.oddRecord(h, &records, visit)
		}
		if err != nil {
			return atLine(c.lineAt(start), err)
		}
	}
	return nil
}

func hasText(c cell) bool { return c.text != "" }

// oddRecord deals with a record that lacks text, has fields without names, or has too
// few or too many. It visits the named cells, if they make a row.
func (f *csvFile) oddRecord(h header, records *csvRecords, visit func([]cell) error) error {
	cells := records.cells
	empty := !slices.ContainsFunc(cells, hasText) || records.isBlank() && !h.onlyText
	if len(cells) != h.width {
		if empty || records.isBlank() {
			return nil
		}
		return fmt.Errorf("it has %s, and the header on line %d has %d", english.Plural(len(cells), "field", ""), h.line, h.width)
	}
	// "" is a value, except from a spreadsheet that quotes every field.
	quoted := count(cells, func(c cell) bool { return c.quoted })
	if gap := empty && (quoted == 0 || quoted == len(cells) && quoted > 1 && !h.onlyText); gap && f.options.EmptyRows != KeepEmptyRows {
		if h.mayBeNulls && f.options.EmptyRows != SkipEmptyRows {
			return ErrEmptyRow
		}
		return nil
	}
	if h.named == nil {
		return visit(cells)
	}
	kept := 0
	for i, field := range cells {
		if kept < len(h.named) && h.named[kept] == i {
			cells[kept] = field
			kept++
		} else if strings.TrimSpace(field.text) != "" {
			return fmt.Errorf("column %d has no name in the header on line %d, but holds %.60q", i+1, h.line, field.text)
		}
	}
	return visit(cells[:kept])
}

// wellFormed yields the records of c that have width fields and some text.
func wellFormed(c chunk, delimiter byte, width int) iter.Seq[[]cell] {
	return func(yield func([]cell) bool) {
		for records := (csvRecords{rest: view(c.data), delimiter: delimiter}); records.rest != ""; {
			if rest := records.rest; records.next() != nil {
				_, rest, _ = strings.Cut(rest, "\n")
				records = csvRecords{rest: rest, delimiter: delimiter}
			} else if len(records.cells) == width && slices.ContainsFunc(records.cells, hasText) && !yield(records.cells) {
				return
			}
		}
	}
}

// reread opens the file, which is no pipe, a second time, at the first row below h.
func (f *csvFile) reread(ctx context.Context, h header, use func(*csvFile) error) error {
	return f.reopen(ctx, func(again *csvFile) error {
		if _, err := again.readHeader(h.table); err != nil {
			return err
		}
		return use(again)
	})
}

package ingest

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/dustin/go-humanize/english"

	"github.com/lakekit/lakekit/internal/parallel"
	"github.com/lakekit/lakekit/schema"
)

// csvFile is delimited text whose first line names the columns.
type csvFile struct {
	text      *bufio.Reader
	delimiter byte
	emptyRows EmptyRows
}

// header is the first record of a file. An empty file has no names.
type header struct {
	names []string
	// line is where it ends.
	line int
}

func (f *csvFile) rows(ctx context.Context, s *schema.Schema, zone *time.Location) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		h, err := f.readHeader()
		if err == nil && h.names == nil {
			return
		}
		var positions []int
		if err == nil {
			positions, err = bindHeader(h, s)
		}
		if err != nil {
			yield(nil, err)
			return
		}
		parallel.Map(ctx, f.chunks(h, chunkRows(s)), func(c chunk) (arrow.RecordBatch, error) {
			defer c.recycle()
			if row := newRowBuilder(s, zone, c.lines+1); f.fillByColumn(c, h, positions, row) {
				return row.batch()
			}
			return f.build(c, h, positions, newRowBuilder(s, zone, c.lines+1))
		})(releasing(yield))
	}
}

// bindHeader returns the position in s of each of the file's columns.
func bindHeader(h header, s *schema.Schema) ([]int, error) {
	positions, fields := make([]int, len(h.names)), rowFields(s)
	for i, name := range h.names {
		position, err := schema.Member(s, fields, name)
		if err != nil {
			return nil, atLine(h.line, fmt.Errorf("the table has %w", err))
		}
		if slices.Contains(positions[:i], position) {
			return nil, atLine(h.line, fmt.Errorf("column %q appears twice", fields[position].Name))
		}
		positions[i] = position
	}
	for i, field := range fields {
		if field.Required && field.WriteDefault == nil && !slices.Contains(positions, i) {
			return nil, atLine(h.line, fmt.Errorf("the header lacks the required column %q", field.Name))
		}
	}
	return positions, nil
}

func (f *csvFile) build(c chunk, h header, positions []int, row *builder) (arrow.RecordBatch, error) {
	err := f.eachRecord(c, h, func(cells []cell) error {
		for i, field := range cells {
			if err := row.children[positions[i]].appendCell(field); err != nil {
				return inColumn(h.names[i], err)
			}
		}
		return row.endStruct()
	})
	if err != nil {
		return nil, err
	}
	return row.batch()
}

func (f *csvFile) infer(ctx context.Context) (*shape, error) {
	h, err := f.readHeader()
	if err != nil || h.names == nil {
		return &shape{}, err
	}
	found, err := mergeAll(parallel.Map(ctx, f.chunks(h, chunkCells), func(c chunk) (*shape, error) {
		defer c.recycle()
		return f.observe(c, h)
	}))
	if err == nil && found.namesLookLikeValues() {
		err = atLine(h.line, errors.New("it looks like a row, not a header; add a header, or give the table's schema"))
	}
	return found, err
}

func (f *csvFile) observe(c chunk, h header) (*shape, error) {
	found := &shape{seen: sawObject}
	for _, name := range h.names {
		if _, err := found.member([]byte(name)); err != nil {
			return nil, atLine(h.line, err)
		}
	}
	guess := newGuesser()
	return found, f.eachRecord(c, h, func(cells []cell) error {
		if len(cells) > 1 && slices.EqualFunc(cells, h.names, func(c cell, name string) bool { return c.text == name }) {
			return errors.New("the header is repeated here; load joined files one by one")
		}
		for i, field := range cells {
			if field.text != "" {
				guess.observe(found.members[i], field.text, anyScalar)
			}
		}
		return nil
	})
}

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
		case len(records.cells) == len(h.names):
			if f.emptyRows == KeepEmptyRows || slices.ContainsFunc(records.cells, func(c cell) bool { return c != cell{} }) {
				err = visit(records.cells)
			} else if f.emptyRows == RefuseEmptyRows {
				err = ErrEmptyRow
			}
		case !records.isBlank():
			err = fmt.Errorf("it has %s, and the header on line %d has %d",
				english.Plural(len(records.cells), "field", ""), h.line, len(h.names))
		}
		if err != nil {
			return atLine(c.lineAt(start), err)
		}
	}
	return nil
}

func (f *csvFile) readHeader() (header, error) {
	var h header
	var text []byte
	for {
		part, err := f.text.ReadSlice('\n')
		text = append(text, part...)
		ended := errors.Is(err, io.EOF)
		switch {
		case len(text) > MaxRecordBytes:
			return h, atLine(h.line+1, errTooLong)
		case errors.Is(err, bufio.ErrBufferFull):
			continue
		case err != nil && !ended:
			return h, err
		case !ended && lastRecordEnd(text, f.delimiter) == 0:
			if countLines(text) > maxHeaderLines {
				return h, atLine(h.line+1, errOpenQuote)
			}
			continue
		}
		first := h.line + 1
		h.line += max(1, countLines(text))
		if h.names, err = f.headerNames(string(text)); err != nil {
			return h, atLine(first, err)
		}
		if h.names != nil || ended {
			return h, nil
		}
		text = text[:0]
	}
}

// maxHeaderLines is how many line breaks the quoted names of a header may hold.
const maxHeaderLines = 1000

// headerNames returns nil for a blank line.
func (f *csvFile) headerNames(text string) ([]string, error) {
	if !utf8.ValidString(text) || strings.Contains(text, "\x00") {
		return nil, errors.New("it is not UTF-8 text; save the file as UTF-8")
	}
	records := csvRecords{rest: text, delimiter: f.delimiter}
	err := records.next()
	if len(records.cells) == 1 && (err != nil || !records.cells[0].quoted) {
		others := strings.ReplaceAll(",;\t|", string(f.delimiter), "")
		if i := strings.IndexAny(text, others); i >= 0 {
			return nil, fmt.Errorf("%w: the header has %q and no %q", ErrDelimiter, text[i], f.delimiter)
		}
	}
	switch {
	case err != nil || records.isBlank():
		return nil, err
	case len(records.cells) > MaxColumns:
		return nil, errTooManyColumns
	}
	names := make([]string, len(records.cells))
	for i, field := range records.cells {
		switch name := field.text; {
		case name == "":
			return nil, fmt.Errorf("column %d has no name; the first line must be the header", i+1)
		case !field.quoted && strings.TrimSpace(name) != name:
			return nil, fmt.Errorf("the name %q has space around it; remove the space, or put the name in quotes", name)
		case slices.Contains(names[:i], name):
			return nil, fmt.Errorf("column %q appears twice", name)
		}
		names[i] = field.text
	}
	return names, nil
}

// appendCell adds a CSV field. Empty is null, except that quoted it is an empty
// string or binary. A nested value is written in JSON.
func (b *builder) appendCell(field cell) error {
	switch {
	case field.text == "" && (!field.quoted || b.kind != schema.KindString && b.kind != schema.KindBinary):
		return b.appendNull()
	case b.leaf != nil:
		return b.appendText(field.text)
	}
	return b.appendJSONText(field.text)
}

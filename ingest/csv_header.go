package ingest

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/lakekit/lakekit/schema"
)

// maxHeaderLines is how many line breaks the quoted names of a header may hold.
const maxHeaderLines = 1000

// header is the record that names a file's columns. An empty file has no names.
type header struct {
	names []string
	// line is where it ends.
	line int
	// rivalLine may just as well be the header, unless it is 0. Given is set if the options say.
	rivalLine int
	given     bool
	// width is how many fields a row has. Unless named is nil, only those have names.
	width int
	named []int
	// sample is the first rows, and table what they are read for, if that is known.
	sample []sampled
	table  *schema.Schema
	// onlyText is set if every column keeps "" apart from null.
	onlyText bool
	// likeOurs is set if lakekit could have written the header.
	likeOurs bool
	// mayBeNulls is set if it would also write a row of nulls as bare delimiters.
	mayBeNulls bool
}

func (h header) fieldOf(column int) int {
	if h.named == nil {
		return column
	}
	return h.named[column]
}

var errHeaderAgain = errors.New("the header is repeated here; load joined files one by one")

func (h *header) isRepeatedIn(cells []cell) bool {
	return len(cells) > 1 && slices.EqualFunc(cells, h.names, func(c cell, name string) bool { return c.text == name })
}

// readHeader finds the file's layout, and leaves f.text at its first row. The names
// of s, which may be nil, help to tell a header from a title.
func (f *csvFile) readHeader(s *schema.Schema) (header, error) {
	h := header{table: s, given: f.options.HeaderLine > 0}
	l, err := f.skipPreamble(&h)
	if err != nil {
		return h, err
	}
	for {
		first := h.line + 1
		text, ended, err := f.readRecord(&h)
		if err != nil {
			return h, err
		}
		if err = f.name(&h, text, l); err != nil {
			return h, atLine(first, err)
		}
		if h.names != nil || ended {
			h.likeOurs = first == 1 && f.delimiter == ',' && h.named == nil && !strings.HasSuffix(text, "\r\n")
			h.classify()
			return h, nil
		}
	}
}

// classify notes what the table's types say about rows without text.
func (h *header) classify() {
	if h.table == nil {
		return
	}
	fields, required := rowFields(h.table), false
	h.onlyText = !slices.ContainsFunc(h.names, func(name string) bool {
		i, err := schema.MemberLike(h.table, fields, name)
		if err != nil {
			return false
		}
		k := schema.KindOf(fields[i].Type)
		required = required || fields[i].Required
		return k != schema.KindString && k != schema.KindBinary
	})
	h.mayBeNulls = h.likeOurs && h.onlyText && !required
}

// skipPreamble settles the line ends and the delimiter, and passes Excel's sep= line
// and any title.
func (f *csvFile) skipPreamble(h *header) (layout, error) {
	f.text = bufio.NewReaderSize(f.text, headBytes)
	head, err := peekHead(f.text)
	if err == nil && endsLinesInCR(head) {
		f.text = bufio.NewReaderSize(&tidied{Reader: f.text, crEndsLines: true}, headBytes)
		head, err = peekHead(f.text)
	}
	if err != nil {
		return layout{}, err
	}
	candidates, skip := append([]byte{f.delimiter}, delimiters...), 0
	line, _, _ := strings.Cut(head, "\n")
	if hint := strings.Trim(line, "\"\r"); len(hint) == len("sep=;") && strings.EqualFold(hint[:4], "sep=") {
		candidates, skip = []byte{hint[4]}, min(len(line)+1, len(head))
	}
	if f.options.Delimiter != 0 {
		candidates = []byte{f.options.Delimiter}
	}
	if h.given && head != "" {
		lines := strings.SplitAfterN(head, "\n", min(f.options.HeaderLine, len(head)+1))
		rest := lines[len(lines)-1]
		if len(lines) < f.options.HeaderLine || rest == "" {
			return layout{}, fmt.Errorf("the header is said to be on line %d, but the file, or its first %d KiB, ends before that", f.options.HeaderLine, headBytes>>10)
		}
		skip = len(head) - len(rest)
	}
	l, err := findLayout(head[skip:], candidates, knownIn(h.table), h.given)
	if err != nil {
		return l, err
	}
	if l.rival > 0 {
		h.rivalLine = strings.Count(head[:skip+l.rival], "\n") + 1
	}
	f.delimiter, h.sample = l.delimiter, l.rows
	h.line = strings.Count(head[:skip+l.skip], "\n")
	_, err = f.text.Discard(skip + l.skip)
	return l, err
}

// knownIn returns a test of whether s has a column.
func knownIn(s *schema.Schema) func(string) bool {
	if s == nil {
		return func(string) bool { return false }
	}
	fields := rowFields(s)
	return func(name string) bool {
		_, err := schema.MemberLike(s, fields, name)
		return err == nil
	}
}

// peekHead returns the first whole lines of text, or part of a very long first one.
func peekHead(text *bufio.Reader) (string, error) {
	peeked, err := text.Peek(headBytes)
	head := string(peeked)
	if errors.Is(err, io.EOF) {
		return head, nil
	}
	if end := strings.LastIndexByte(head, '\n'); end >= 0 {
		head = head[:end+1]
	}
	return head, err
}

func (f *csvFile) readRecord(h *header) (record string, ended bool, err error) {
	var text []byte
	for {
		part, err := f.text.ReadSlice('\n')
		text = append(text, part...)
		ended := errors.Is(err, io.EOF)
		switch {
		case len(text) > MaxRecordBytes:
			return "", false, atLine(h.line+1, errTooLong)
		case errors.Is(err, bufio.ErrBufferFull):
		case err != nil && !ended:
			return "", false, err
		case ended || lastRecordEnd(text, f.delimiter) > 0:
			h.line += max(1, countLines(text))
			return string(text), ended, nil
		case countLines(text) > maxHeaderLines:
			return "", false, atLine(h.line+1, errOpenQuote)
		}
	}
}

// name gives h the names in text, unless that is blank.
func (f *csvFile) name(h *header, text string, l layout) error {
	if !utf8.ValidString(text) || strings.Contains(text, "\x00") {
		return fmt.Errorf("%w: it is not UTF-8", ErrTextEncoding)
	}
	records := csvRecords{rest: text, delimiter: f.delimiter}
	if err := records.next(); err != nil {
		return err
	}
	cells := records.cells
	if len(cells) > MaxColumns {
		return errTooManyColumns
	}
	for i, field := range cells {
		name := field.text
		if !field.quoted {
			name = strings.TrimSpace(name)
		}
		if slices.Contains(h.names, name) {
			return fmt.Errorf("column %q appears twice", name)
		}
		if name != "" {
			h.names, h.named = append(h.names, name), append(h.named, i)
		}
	}
	if h.names == nil {
		return nil
	}
	if h.width = l.rowWidth(len(cells), h.named[len(h.named)-1]); h.width == len(h.names) {
		h.named = nil
	}
	// A header like "id, name" shows that a space belongs to each delimiter.
	if len(cells) > 1 && text[0] != ' ' && !slices.ContainsFunc(cells[1:], func(c cell) bool { return c.quoted || !strings.HasPrefix(c.text, " ") }) {
		f.text = bufio.NewReader(&tidied{Reader: f.text, padded: f.delimiter})
	}
	return nil
}

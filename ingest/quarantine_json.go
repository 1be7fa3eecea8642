package ingest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

const jsonSpace = " \t\r\n"

var (
	errNoRowEnd = errors.New("nothing tells where the row ends, since the file does not have one row on each line")
	errTooDeep  = errors.New("it is nested more deeply than the limit")
)

// linesOfValues yields where data can be cut: the start of each line that, in valid
// JSON, could only begin a top-level value. Unlike counting braces, this finds its
// way again after a line that was cut short.
func linesOfValues(data []byte) iter.Seq[int] {
	return func(yield func(int) bool) {
		at, open := 0, true
		for line := range bytes.Lines(data) {
			if text := bytes.Trim(line, jsonSpace); len(text) > 0 {
				if !open && strings.IndexByte("}],:", text[0]) < 0 && !yield(at) {
					return
				}
				open = strings.IndexByte("{[,:", text[len(text)-1]) >= 0
			}
			at += len(line)
		}
	}
}

// cutJSONLines is [cutJSON] for a file that is no array, and may have malformed lines.
func cutJSONLines(data []byte, most int) int {
	end, lines := 0, 0
	for end = range linesOfValues(data) {
		if lines++; lines == most {
			break
		}
	}
	if end == 0 && len(data) >= chunkBytes {
		return cutJSON(data, most) // objects do not start lines
	}
	return end
}

// records visits each row of c by itself, so that a bad one does not stop the rest.
func (c jsonChunk) records(visit func(*jsonReader) error) iter.Seq[record] {
	return func(yield func(record) bool) {
		var reader jsonReader
		at, line := 0, c.line+1
		rows := c.lines
		if c.inArray {
			rows = c.elements
		}
		for s := range rows {
			line, at = line+countLines(c.data[at:s.start]), s.start
			r := record{text: c.data[s.start:s.end], line: line, position: c.offset + int64(s.start), err: s.err, malformed: true}
			switch {
			case r.err != nil:
			case r.text[0] != '{':
				r.err = errNotObject(r.text)
			case !utf8.Valid(r.text):
				r.err = errors.New("it is not UTF-8 text")
			default:
				reader.reset(r.text)
				r.err = visit(&reader)
				_, r.malformed = errors.AsType[*jsontext.SyntacticError](r.err)
				r.err = inWords(r.err)
			}
			if !yield(r) {
				return
			}
		}
	}
}

// A jsonSpan is the part of a chunk that a value has, or that fails to be one.
type jsonSpan struct {
	start, end int
	err        error
}

// onlyStructure has a decoder find where values end, whatever their strings hold.
var onlyStructure = []jsontext.Options{jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)}

func (c jsonChunk) elements(yield func(jsonSpan) bool) {
	text, added := c.framed()
	d := jsontext.NewDecoder(bytes.NewBuffer(text), onlyStructure...)
	_, err := d.ReadToken()
	for err == nil && d.PeekKind() != ']' {
		var value jsontext.Value
		value, err = d.ReadValue()
		if end := int(d.InputOffset()) - added; err == nil && end > 0 && !yield(jsonSpan{start: end - len(value), end: end}) {
			return
		}
	}
	if err == nil {
		_, _ = d.ReadToken() // the closing bracket
		if _, err = d.ReadToken(); errors.Is(err, io.EOF) {
			return
		} else if err == nil {
			err = errMoreText
		}
	}
	at := max(0, min(int(d.InputOffset())-added, len(c.data)))
	yield(jsonSpan{at, at, unbounded(err)})
}

func unbounded(err error) error {
	return fmt.Errorf("%w; %w", inWords(err), errNoRowEnd)
}

// isTooDeep knows the decoder's limit, whose error it does not export.
func isTooDeep(err error) bool {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	return ok && syntax.Err.Error() == "exceeded max depth"
}

// lines yields the values of a chunk that is no array, and its malformed lines.
func (c jsonChunk) lines(yield func(jsonSpan) bool) {
	s := lineSplitter{data: c.data}
	start := 0
	for end := range linesOfValues(c.data) {
		if !s.split(start, end, yield) {
			return
		}
		start = end
	}
	s.split(start, len(c.data), yield)
}

type lineSplitter struct {
	data    []byte
	decoder jsontext.Decoder
	values  []jsonSpan
}

// split yields the values of some whole lines, and reports whether to go on.
func (s *lineSplitter) split(start, end int, yield func(jsonSpan) bool) bool {
	text := bytes.TrimRight(s.data[start:end], jsonSpace)
	first := end - len(bytes.TrimLeft(s.data[start:end], jsonSpace))
	switch err := s.findValues(start, start+len(text)); {
	case err == nil:
		for _, value := range s.values {
			if !yield(value) {
				return false
			}
		}
		return true
	case isTooDeep(err):
		return yield(jsonSpan{first, first, errTooDeep})
	case countLines(bytes.TrimSpace(text)) == 0:
		return yield(jsonSpan{first, start + len(text), inWords(err)})
	case isLaidOut(text):
		// A line of its own might be a part of the object, and pass for a row.
		return yield(jsonSpan{first, first, unbounded(err)})
	}
	for line := range bytes.Lines(text) {
		if !s.split(start, start+len(line), yield) {
			return false
		}
		start += len(line)
	}
	return true
}

func (s *lineSplitter) findValues(start, end int) error {
	s.values = s.values[:0]
	s.decoder.Reset(bytes.NewBuffer(s.data[start:end]), onlyStructure...)
	for {
		value, err := s.decoder.ReadValue()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		at := start + int(s.decoder.InputOffset())
		s.values = append(s.values, jsonSpan{start: at - len(value), end: at})
	}
}

// isLaidOut reports whether text looks like an object that is spread over lines: some
// line is indented, or starts with a member or a closing bracket.
func isLaidOut(text []byte) bool {
	if first, _, _ := bytes.Cut(bytes.TrimSpace(text), []byte{'\n'}); jsontext.Value(first).IsValid(onlyStructure...) {
		return false
	}
	for line := range bytes.Lines(text) {
		if len(bytes.TrimSpace(line)) > 0 && strings.IndexByte(" \t\"}]", line[0]) >= 0 {
			return true
		}
	}
	return false
}

package ingest

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/lakekit/lakekit/internal/parallel"
	"github.com/lakekit/lakekit/schema"
)

// jsonFile is one array of objects, or objects one after another.
type jsonFile struct {
	text *bufio.Reader
	// skipNulls passes over a null that stands in place of an object.
	skipNulls bool
	dateOrder DateOrder
	sieve     *sieve
}

// jsonChunk is a chunk that ends with an object's closing brace, or with the file.
type jsonChunk struct {
	chunk
	inArray, skipNulls bool
}

func (f *jsonFile) rows(ctx context.Context, s *schema.Schema, zone *time.Location) iter.Seq2[arrow.RecordBatch, error] {
	most := f.sieve.limit(chunkRows(s))
	plainRow := func(c jsonChunk) *builder { return newRowBuilder(s, zone, min(most, bytes.Count(c.data, []byte{'{'}))) }
	newRow := func(c jsonChunk) *builder {
		row := plainRow(c)
		row.respellDates(Options{DateOrder: f.dateOrder})
		return row
	}
	return parseChunks(ctx, f.sieve, f.chunks(most), chunkParser[jsonChunk]{
		newRow: newRow,
		whole: func(c jsonChunk) (arrow.RecordBatch, error) {
			if row := plainRow(c); c.fillByColumn(row) {
				return row.batch()
			}
			row := newRow(c)
			if err := c.eachObject(row.appendJSON); err != nil {
				return nil, err
			}
			return row.batch()
		},
		records: func(c jsonChunk, row *builder) iter.Seq[record] {
			if row == nil {
				return c.records(func(*jsonReader) error { return nil })
			}
			return c.records(row.appendJSON)
		},
	})
}

func (f *jsonFile) infer(ctx context.Context, onto *schema.Schema) (*shape, error) {
	return mergeAll(parallel.Map(ctx, f.chunks(chunkCells), func(c jsonChunk) (*shape, error) {
		defer c.recycle()
		found, guess := &shape{}, newGuesser()
		guess.dateOrder = f.dateOrder
		guess.measures = onto != nil
		if quick := (&shape{}); c.observeQuickly(quick, guess) {
			return quick, nil
		}
		observe := func(r *jsonReader) error { return guess.observeJSON(found, r, 0) }
		err := c.eachObject(observe)
		if err != nil {
			found = &shape{} // a malformed line may have left its members there
		}
		return found, f.sieve.passMalformed(err, c.records(observe))
	}))
}

func (f *jsonFile) chunks(mostRows int) iter.Seq2[jsonChunk, error] {
	return func(yield func(jsonChunk, error) bool) {
		inArray, begun := false, false
		cut := func(data []byte) int {
			if !begun {
				inArray = bytes.HasPrefix(bytes.TrimSpace(data), []byte{'['})
			}
			if f.sieve != nil && !inArray {
				return cutJSONLines(data, mostRows)
			}
			return cutJSON(data, mostRows)
		}
		for c, err := range chunks(f.text, 0, cut) {
			begun = true
			if !yield(jsonChunk{c, inArray, f.skipNulls}, err) {
				return
			}
		}
	}
}

// cutJSON returns where the last whole object of data ends, or else object number
// most. It only counts braces; the parser finds what is malformed.
func cutJSON(data []byte, most int) int {
	end, depth := 0, 0
	if bytes.Count(data, []byte{'{'}) <= most {
		end = lastRowBreak(data)
	}
	for i := end; i < len(data) && most > 0; i++ {
		switch data[i] {
		case '"':
			for i++; i < len(data) && data[i] != '"'; i++ {
				if data[i] == '\\' {
					i++
				}
			}
		case '{':
			depth++
		case '}':
			if depth--; depth <= 0 {
				end, depth, most = i+1, 0, most-1
			}
		}
	}
	return end
}

// lastRowBreak returns the end of the last object that ends a line and has another at
// the start of the next, or 0 if none is near the end. In valid JSON only rows do, since a
// string holds no line break and nested objects have commas between them.
func lastRowBreak(data []byte) int {
	from := max(0, len(data)-16<<10) // an array has none, so do not search it all
	at := bytes.LastIndex(data[from:], []byte("\n{"))
	if at < 0 {
		return 0
	}
	before := bytes.TrimRight(data[:from+at], " \r\n")
	if !bytes.HasSuffix(before, []byte{'}'}) {
		return 0
	}
	return len(before)
}

// framed makes a piece of an array an array of its own, so that a decoder checks its
// commas. A later piece starts with a comma, so an element is added before it.
func (c jsonChunk) framed() (text []byte, added int) {
	if !c.inArray {
		return c.data, 0
	}
	var opener, closer []byte
	if c.offset > 0 {
		opener = []byte("[0")
	}
	if !c.last {
		closer = []byte("]")
	}
	return bytes.Join([][]byte{opener, c.data, closer}, nil), len(opener)
}

// inWords rewords an error of JSON's syntax.
func inWords(err error) error {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("it is not valid JSON: %w", syntax.Err)
	}
	return err
}

func errNotObject(value []byte) error {
	return fmt.Errorf("a row must be a JSON object, not %.60s", value)
}

var errMoreText = errors.New("more text follows the end of the JSON value")

// eachObject has visit read each object of the chunk.
func (c jsonChunk) eachObject(visit func(*jsonReader) error) error {
	text, added := c.framed()
	r := newJSONReader(text)
	err := c.visitObjects(r, visit)
	if err == nil {
		return nil
	}
	position := int(r.InputOffset())
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		position, err = int(syntax.ByteOffset), inWords(err)
	}
	e := placed(err)
	if e.Line = c.lineAt(position - added); c.inArray {
		e.Byte = c.offset + int64(position-added) + 1
	}
	return e
}

func (c jsonChunk) visitObjects(r *jsonReader, visit func(*jsonReader) error) error {
	if c.inArray {
		r.skipToken()
		if c.offset > 0 {
			r.skipToken()
		}
	}
	for next := r.PeekKind(); next == '{' || next == 'n' && c.skipNulls; next = r.PeekKind() {
		read := visit
		if next == 'n' {
			read = (*jsonReader).SkipValue
		}
		if err := read(r); err != nil {
			return err
		}
	}
	if c.inArray && r.PeekKind() == ']' {
		r.skipToken()
		return r.end()
	}
	switch value, err := r.ReadValue(); {
	case err == nil:
		return errNotObject(value)
	case errors.Is(err, io.EOF):
		return nil
	default:
		return err
	}
}

package ingest

import (
	"bufio"
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakekit/lakekit/schema"
)

// csvFile is delimited text with a header that names the columns.
type csvFile struct {
	text *bufio.Reader
	// delimiter is the format's usual one, until the header has been read.
	delimiter byte
	options   Options
	// reopen reads the file again from its start. It is nil for a pipe.
	reopen func(ctx context.Context, use func(*csvFile) error) error
	sieve  *sieve
}

func (f *csvFile) rows(ctx context.Context, s *schema.Schema, zone *time.Location) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		h, err := f.readHeader(s)
		if err == nil && h.names == nil {
			return
		}
		var positions []int
		if err == nil {
			positions, err = bindHeader(h, s)
		}
		var spellings *speller
		if err == nil {
			spellings, err = f.newSpeller(ctx, h, s, positions)
			defer spellings.close()
		}
		if err != nil {
			yield(nil, err)
			return
		}
		newRow := func(c chunk) *builder { return spellings.prepare(newRowBuilder(s, zone, c.lines+1)) }
		parseChunks(ctx, f.sieve, f.dataChunks(ctx, h, f.sieve.limit(chunkRows(s))), chunkParser[chunk]{
			newRow: newRow,
			whole: func(c chunk) (arrow.RecordBatch, error) {
				if row := spellings.hasten(newRowBuilder(s, zone, c.lines+1)); f.fillByColumn(c, h, positions, row) {
					return row.batch()
				}
				row := newRow(c)
				if err := f.eachRecord(c, h, addCells(h, positions, row)); err != nil {
					return nil, err
				}
				return row.batch()
			},
			records: func(c chunk, row *builder) iter.Seq[record] { return f.records(c, h, addCells(h, positions, row)) },
		})(yield)
	}
}

// bindHeader returns the position in s of each of the file's columns.
func bindHeader(h header, s *schema.Schema) ([]int, error) {
	positions, fields := make([]int, len(h.names)), rowFields(s)
	for i, name := range h.names {
		position, err := schema.MemberLike(s, fields, name)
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

// addCells returns what adds a record to row, unless that is nil.
func addCells(h header, positions []int, row *builder) func([]cell) error {
	return func(cells []cell) error {
		if row == nil {
			return nil
		}
		for i, field := range cells {
			if err := row.children[positions[i]].appendCell(field); err != nil {
				return inColumn(h.names[i], err)
			}
		}
		return row.endStruct()
	}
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

package output

import (
	"bytes"
	"context"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakekit/lakekit/internal/parallel"
	"github.com/lakekit/lakekit/internal/rowio"
	"github.com/lakekit/lakekit/schema"
)

// One core turns up to pieceRows into text at a time, or about pieceBytes of larger ones.
const pieceRows, pieceBytes = 8192, 1 << 20

// piece is some rows of a batch, which is retained for it.
type piece struct {
	batch    arrow.RecordBatch
	from, to int
}

// render has appendRow turn rows into text on every core, and hands the text to
// write in order.
func (p Printer) render(ctx context.Context, s *schema.Schema, rows batches,
	appendRow func(dst []byte, row *cells, i int) []byte, write func(text []byte) error,
) error {
	pieces := func(yield func(piece, error) bool) {
		for batch, err := range rows {
			if err != nil {
				yield(piece{}, err)
				return
			}
			for from, to := range rowio.Cut(batch, pieceBytes, pieceBytes/pieceRows) {
				batch.Retain()
				if !yield(piece{batch, from, to}, nil) {
					return
				}
			}
		}
	}
	buffers := sync.Pool{New: func() any { return new([]byte) }}
	texts := parallel.Map(ctx, pieces, func(part piece) (*[]byte, error) {
		defer part.batch.Release()
		row, buffer := rowCells(s, part.batch, p.Zone), buffers.Get().(*[]byte)
		text := (*buffer)[:0]
		for i := part.from; i < part.to; i++ {
			text = appendRow(text, row, i)
		}
		*buffer = text
		return buffer, *row.fault
	})
	for text, err := range texts {
		if err == nil {
			err = write(*text)
		}
		if err != nil {
			return err
		}
		buffers.Put(text)
	}
	return nil
}

// WriteText writes text that is laid out already, and ends with a whole character.
func (p Printer) WriteText(text []byte) error {
	if p.Terminal {
		text = forTerminal(text)
	}
	_, err := p.Out.Write(text)
	return err
}

func (p Printer) writeJSON(ctx context.Context, s *schema.Schema, rows batches) error {
	if p.Format == JSONL {
		return p.render(ctx, s, rows, func(dst []byte, row *cells, i int) []byte {
			return append(row.appendObject(dst, i), '\n')
		}, p.WriteText)
	}
	opened := false
	err := p.render(ctx, s, rows, func(dst []byte, row *cells, i int) []byte {
		return row.appendObject(append(dst, ",\n  "...), i)
	}, func(text []byte) error {
		if !opened {
			text[0], opened = '[', true
		}
		return p.WriteText(text)
	})
	switch {
	case err != nil:
	case opened:
		_, err = io.WriteString(p.Out, "\n]\n")
	default:
		_, err = io.WriteString(p.Out, "[]\n")
	}
	return err
}

func (p Printer) writeCSV(ctx context.Context, s *schema.Schema, rows batches) error {
	var header []byte
	for _, f := range s.Fields() {
		start := len(header)
		// A reader would take these for stray space, or for another delimiter.
		doubtful := strings.TrimSpace(f.Name) != f.Name || strings.ContainsAny(f.Name, ";|\t\ufeff")
		header = append(p.finishCSVText(append(header, f.Name...), start, doubtful), ',')
	}
	header = closeWith(header, '\n')
	// The header waits for the first rows, so that a scan that fails at once prints nothing.
	err := p.render(ctx, s, rows, p.appendCSVRow, func(text []byte) error {
		if header != nil {
			text, header = append(header, text...), nil
		}
		return p.WriteText(text)
	})
	if err != nil || header == nil {
		return err
	}
	return p.WriteText(header)
}

// appendCSVRow leaves a null empty, and quotes an empty string.
func (p Printer) appendCSVRow(dst []byte, row *cells, i int) []byte {
	rowStart := len(dst)
	for _, c := range row.children {
		start := len(dst)
		var present bool
		dst, present = c.appendText(dst, i)
		if present && (c.kind == schema.KindString || c.values == nil || len(dst) == start) {
			dst = p.finishCSVText(dst, start, len(dst) == start)
		}
		dst = append(dst, ',')
	}
	if len(dst)-rowStart == len(row.children) {
		// Bare commas would pass for a gap. Where it is not text, "" is null too.
		if at := slices.IndexFunc(row.children, func(c *cells) bool { return c.kind != schema.KindString && c.kind != schema.KindBinary }); at >= 0 {
			dst = slices.Insert(dst, rowStart+at, '"', '"')
		}
	}
	return closeWith(dst, '\n')
}

func (p Printer) finishCSVText(dst []byte, start int, alwaysQuote bool) []byte {
	if p.EscapeFormulas {
		dst = escapeFormulas(dst, start)
	}
	return quoteCSV(dst, start, alwaysQuote)
}

// quoteCSV puts the field dst[start:] in quotes if it needs them, or always.
func quoteCSV(dst []byte, start int, always bool) []byte {
	if !always && !needsQuotes(dst[start:]) {
		return dst
	}
	end, quotes := len(dst), bytes.Count(dst[start:], []byte(`"`))
	dst = slices.Grow(dst, quotes+2)[:end+quotes+2]
	// The text moves up in place from its end, byte by byte as far back as its first quote.
	to := len(dst) - 1
	dst[to] = '"'
	for quotes > 0 {
		end, to = end-1, to-1
		if dst[to] = dst[end]; dst[to] == '"' {
			to, quotes = to-1, quotes-1
			dst[to] = '"'
		}
	}
	copy(dst[start+1:], dst[start:end])
	dst[start] = '"'
	return dst
}

func needsQuotes(text []byte) bool {
	const special, long = ",\"\n\r", 48
	if len(text) >= long { // IndexByte is vectorized, and ContainsAny is not
		return slices.ContainsFunc([]byte(special), func(c byte) bool { return bytes.IndexByte(text, c) >= 0 })
	}
	for _, c := range text {
		if c <= ',' && (c == ',' || c == '"' || c == '\n' || c == '\r') {
			return true
		}
	}
	return false
}

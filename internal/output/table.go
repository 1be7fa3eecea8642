package output

import (
	"bufio"
	"bytes"
	"strings"

	"github.com/rivo/uniseg"

	"github.com/lakekit/lakekit/schema"
)

const (
	// Up to sizingRows and sizingBytes are held back to size the columns. Table
	// libraries hold back every row, which a scan cannot afford.
	sizingRows, sizingBytes = 1000, 8 << 20
	// maxPadding keeps one long value from widening its column in every row. The
	// value itself is never cut.
	maxPadding = 80
	gap        = "  "
)

// grid lays out rows of text in aligned columns.
type grid struct {
	out        *bufio.Writer
	header     []string
	rightAlign []bool
	widths     []int
	held       [][]string
	heldBytes  int
	line       []byte
}

func (p Printer) writeTable(s *schema.Schema, rows batches) error {
	g := &grid{out: bufio.NewWriterSize(p.Out, 64<<10), widths: make([]int, s.NumFields())}
	for _, f := range s.Fields() {
		g.header = append(g.header, Printable(f.Name))
		g.rightAlign = append(g.rightAlign, isNumber(schema.KindOf(f.Type)))
	}
	g.widen(g.header)
	var text []byte
	for batch, err := range rows {
		if err != nil {
			return err
		}
		columns := rowCells(s, batch, p.Zone).children
		for i := range int(batch.NumRows()) {
			row := make([]string, len(columns))
			for j, c := range columns {
				text = c.appendForPeople(text[:0], i)
				row[j] = Printable(string(text))
			}
			if err := g.add(row); err != nil {
				return err
			}
		}
	}
	g.release()
	return g.out.Flush()
}

func (c *cells) appendForPeople(dst []byte, i int) []byte {
	dst, present := c.appendText(dst, i)
	if !present {
		return append(dst, "NULL"...)
	}
	if clock := bytes.IndexByte(dst, 'T'); c.kind.IsTimestamp() && clock >= 0 {
		dst[clock] = ' '
	}
	return dst
}

func (g *grid) add(row []string) error {
	g.widen(row)
	if g.header == nil {
		return g.print(row)
	}
	for _, text := range row {
		g.heldBytes += len(text)
	}
	if g.held = append(g.held, row); len(g.held) == sizingRows || g.heldBytes >= sizingBytes {
		g.release()
	}
	return nil
}

func (g *grid) widen(row []string) {
	for i, text := range row {
		if len(text) > g.widths[i] && g.widths[i] < maxPadding {
			g.widths[i] = max(g.widths[i], min(width(text), maxPadding))
		}
	}
}

// release prints the header and the rows held back, unless it has already.
func (g *grid) release() {
	if g.header == nil {
		return
	}
	rule := make([]string, len(g.widths))
	for i, w := range g.widths {
		rule[i] = strings.Repeat("─", w)
	}
	for _, row := range append([][]string{g.header, rule}, g.held...) {
		_ = g.print(row) // out keeps the error for its next write or flush
	}
	g.header, g.held = nil, nil
}

func (g *grid) print(row []string) error {
	line, owed := g.line[:0], 0 // space is owed until text follows, so no line ends in it
	for i, text := range row {
		before, after := 0, max(0, g.widths[i]-width(text))
		if g.rightAlign[i] {
			before, after = after, before
		}
		if owed += before; text != "" {
			for ; owed > 0; owed-- {
				line = append(line, ' ')
			}
			line = append(line, text...)
		}
		owed += after + len(gap)
	}
	line = append(line, '\n')
	g.line = line
	_, err := g.out.Write(line)
	return err
}

func width(text string) int {
	if isPlain(text) {
		return len(text)
	}
	return uniseg.StringWidth(text)
}

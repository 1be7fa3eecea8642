package ingest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
)

// TotalsRow says what to do with a row at the end of a CSV file that seems to hold the
// totals of those above it.
type TotalsRow uint8

// The ways to treat such a row. A file without one loses nothing by any of them.
const (
	RefuseTotalsRow TotalsRow = iota // with [ErrTotalsRow]
	SkipTotalsRow                    // and the notes below it
	KeepTotalsRow                    // as data
)

// ErrTotalsRow is matched by the error for a last row that may be totals or data.
var ErrTotalsRow = errors.New("the row seems to hold totals, not data")

// maxFooterRows is how many rows of totals and notes are looked for.
const maxFooterRows = 6

// dataChunks is [csvFile.chunks] without a report's totals. It stays one chunk behind,
// to know the last, so no row but the last few costs anything.
func (f *csvFile) dataChunks(ctx context.Context, h header, mostRows int) iter.Seq2[chunk, error] {
	all := f.chunks(h, mostRows)
	if f.options.TotalsRow == KeepTotalsRow || h.width < 2 {
		return all
	}
	gapsMatter := f.options.EmptyRows == KeepEmptyRows || h.mayBeNulls && f.options.EmptyRows != SkipEmptyRows
	return func(yield func(chunk, error) bool) {
		var held chunk
		for c, err := range all {
			switch {
			case err != nil:
				if held.data == nil || yield(held, nil) {
					yield(chunk{}, err)
				}
				return
			case held.data == nil:
				held = c
			case !gapsMatter && len(bytes.TrimLeft(c.data, "\r\n"+string(f.delimiter))) == 0:
				c.recycle() // a spreadsheet may end in many chunks of gaps
			case c.last && c.offset == held.offset+int64(len(held.data)):
				held.data, held.lines = append(held.data, c.data...), held.lines+c.lines
				c.recycle()
			case !yield(held, nil):
				return
			default:
				held = c
			}
		}
		yield(f.withoutTotals(ctx, h, held))
	}
}

// withoutTotals takes the last chunk that has rows.
func (f *csvFile) withoutTotals(ctx context.Context, h header, c chunk) (chunk, error) {
	above := c
	for range maxFooterRows {
		start, row := lastRow(above.data, f.delimiter)
		if row == nil {
			break
		}
		if above.data = above.data[:start]; isNote(row) {
			continue
		}
		why, err := f.whyTotals(ctx, h, row, above)
		switch {
		case err != nil || why == "":
			return c, err
		case f.options.TotalsRow != SkipTotalsRow:
			return c, atLine(c.lineAt(start), fmt.Errorf("%w: %s", ErrTotalsRow, why))
		}
		c.data = above.data
	}
	return c, nil
}

// lastRow returns the last record of data that is no gap, if it is on one line.
func lastRow(data []byte, delimiter byte) (start int, texts []string) {
	end := len(bytes.TrimRight(data, "\r\n \""+string(delimiter)))
	start = bytes.LastIndexByte(data[:end], '\n') + 1
	records := csvRecords{rest: view(data[start:]), delimiter: delimiter}
	if end == 0 || records.next() != nil || lastRecordEnd(data[:start], delimiter) != start {
		return 0, nil
	}
	for _, c := range records.cells {
		texts = append(texts, strings.TrimSpace(c.text))
	}
	return start, texts
}

// whyTotals returns what makes row seem to hold totals, or "". Above is the part of its
// chunk that comes before it.
func (f *csvFile) whyTotals(ctx context.Context, h header, row []string, above chunk) (string, error) {
	label := slices.IndexFunc(row, mentionsTotal)
	numeric, blanks := count(row, isAmount), count(row, isBlank)
	switch {
	case label >= 0 && isTotalsLabel(row[label]) && h.isOutOfPlace(row, label, numeric > 0 && numeric+blanks+1 == len(row)):
		return fmt.Sprintf("it is labelled %.60q", row[label]), nil
	case numeric == 0 || len(row) != h.width:
		return "", nil
	case label < 0 && (numeric+blanks < len(row) || !h.leavesOut(row, len(h.sample)/2)):
		return "", nil
	}
	sums := make(columnSums, len(row))
	if sums.add(above, f.delimiter, row); above.offset > 0 {
		switch {
		case !sums.mayReach(row, h.sample, label < 0):
			return "", nil
		case f.reopen != nil:
			var err error
			if sums, err = f.sumAbove(ctx, h, row, above.offset+int64(len(above.data))); err != nil {
				return "", err
			}
		case label < 0 && sums.hasOnlyBlank(row) && h.leavesOut(row, 0):
			// Not even SkipTotalsRow may drop a row on so little.
			return "", atLine(above.lineAt(len(above.data)), fmt.Errorf("%w: it has only numbers and blanks, and a pipe "+
				"cannot be read again to check the sums; to skip it, load it from a file", ErrTotalsRow))
		default:
			return "", nil
		}
	}
	if column := sums.summed(row, label >= 0); column >= 0 {
		return fmt.Sprintf("%.60s is the sum of the numbers above it", row[column]), nil
	}
	return "", nil
}

// isOutOfPlace reports whether a label for totals is no ordinary value of its column,
// as the name of a firm or of a category would be. A bare row has no other words.
func (h header) isOutOfPlace(row []string, label int, bare bool) bool {
	texts := columnOf(h.sample[:max(0, len(h.sample)-1)], label)
	if len(texts) > 0 && count(texts, isValue) == len(texts) {
		return true
	}
	return bare && (!slices.Contains(texts, row[label]) || h.leavesOut(row, len(h.sample)/2))
}

// leavesOut reports whether row is blank in a column that has at most so many blanks
// among the file's first rows.
func (h header) leavesOut(row []string, most int) bool {
	for i, text := range row {
		if isBlank(text) && count(columnOf(h.sample, i), isBlank) <= most {
			return true
		}
	}
	return false
}

var totalsWords = []string{
	"total", "totals", "subtotal", "sum", "summe", "gesamt", "gesamtsumme", "gesamtergebnis", "insgesamt", "totaal", "totale",
	"totales", "totaux", "totalt", "somme", "suma", "summa", "razem", "итого", "всего", "合计", "总计", "合計", "総計",
}

func isTotalsWord(word string) bool { return slices.Contains(totalsWords, word) }

// mentionsTotal also holds for "Total sales" and "Total Recall", which only sums tell apart.
func mentionsTotal(text string) bool { return slices.ContainsFunc(wordsOf(text), isTotalsWord) }

// isTotalsLabel reports whether a text that mentions a total says no more.
func isTotalsLabel(text string) bool {
	return !strings.ContainsAny(text, digits+"_") && !slices.ContainsFunc(wordsOf(text), func(word string) bool {
		return !isTotalsWord(word) && !slices.Contains([]string{"grand", "sub", "overall", "general", "général", "geral"}, word)
	})
}

// isNote reports whether a row is such as may stand below the totals.
func isNote(row []string) bool {
	first := strings.ToLower(strings.TrimSuffix(row[0], ":"))
	return slices.Contains([]string{"average", "mean", "count"}, first) ||
		strings.Contains(first, " ") && !isValue(first) && count(row, isBlank) == len(row)-1
}

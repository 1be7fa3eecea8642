package ingest

import (
	"errors"
	"slices"
	"strings"
)

// ErrHeader is matched by the error for a CSV file in which more than one line may be
// the header, until [Options.HeaderLine] says which.
var ErrHeader = errors.New("the header is ambiguous")

// maxTitleRecords is how far down a header is looked for.
const maxTitleRecords = 30

// findHeader returns the first record, unless a later one has to be the header. To
// take a row for a title would lose it, so that needs more than being narrow. Rival is a
// later record that may just as well be the header, or 0.
func findHeader(records []sampled, isKnown func(string) bool) (at, rival int) {
	first := records[0]
	if 2*count(first.texts, isKnown) > first.filled {
		return 0, 0
	}
	widest := first.filled
	for i := 1; i < min(len(records), maxTitleRecords); i++ {
		r, below := records[i], records[i+1:]
		wider, known := r.filled > widest, count(r.texts, isKnown)
		if (wider || r.afterGap || known > 1 && known == r.filled) && 2*known > r.filled {
			return i, 0
		}
		if wider && at == 0 && len(below) > 0 && len(below[0].texts) >= r.filled && !slices.ContainsFunc(r.texts, isValue) {
			padded := widest == 1 && first.texts[0] != "" && len(first.texts) == len(r.texts)
			ragged := widest == 1 || len(records[i-1].texts) < r.filled
			if r.afterGap || padded || ragged && slices.ContainsFunc(below[0].texts, isValue) {
				at = i
			}
		}
		widest = max(widest, r.filled)
	}
	switch later, sure := headerBelowDetails(records[at:]); {
	case sure:
		return at + later, 0
	case later > 0:
		return at, at + later
	}
	return at, 0
}

// headerBelowDetails looks for a header below lines that are as wide as it, such as
// "Exported,2026-07-25", and returns 0 if there is none. There are three signs: the file
// starts as details do, a gap sets the line off, and its words head columns of numbers or
// dates. A clean file may show any one, so two raise a doubt, and only all settle it.
func headerBelowDetails(records []sampled) (at int, sure bool) {
	detailed := isDetail(records[0]) || slices.ContainsFunc(records[0].texts[1:], isValue) ||
		records[0].filled == 1 && len(records) > 1 && isDetail(records[1])
	for i := 1; i < min(len(records)-1, maxTitleRecords); i++ {
		r, above, below := records[i], records[:i], records[i+1:]
		if r.filled < 2 || slices.ContainsFunc(r.texts, isValue) || slices.ContainsFunc(below, func(b sampled) bool { return b.filled > r.filled }) {
			continue
		}
		headed, gap := headedColumns(r, below), r.afterGap && !below[0].afterGap
		rowsAbove := slices.ContainsFunc(above[1:], func(a sampled) bool {
			return !isDetail(a) && !slices.ContainsFunc(headed, func(column int) bool { return column >= len(a.texts) || !isValue(a.texts[column]) })
		})
		switch {
		case len(headed) == 0:
			if at == 0 && gap && detailed {
				at = i
			}
		case detailed && (gap || !rowsAbove):
			return i, gap && !rowsAbove
		case !rowsAbove && (gap || len(headed) > 1 && i > 1 || isUsualName(r.texts[headed[0]])):
			return i, false
		}
	}
	return at, false
}

// headedColumns returns where r has a word, and the rows below only numbers or dates.
func headedColumns(r sampled, below []sampled) (columns []int) {
	for i, text := range r.texts {
		texts := slices.DeleteFunc(columnOf(below, i), isBlank)
		if !isBlank(text) && len(texts) > 0 && count(texts, isValue) == len(texts) {
			columns = append(columns, i)
		}
	}
	return columns
}

// isUsualName tells a column's name from a word that stands in for a number, such as "absent".
func isUsualName(text string) bool {
	return slices.ContainsFunc(wordsOf(text), func(word string) bool {
		return slices.Contains([]string{"id", "qty", "quantity", "count", "amount", "price", "cost", "value", "score", "year", "date"}, word)
	}) && !slices.Contains(wordsOf(text), "no")
}

var detailWords = []string{
	"report", "export", "exported", "generated", "created", "printed", "extracted", "downloaded", "prepared", "period", "filter", "filters", "rows", "records",
}

// isDetail reports whether a record starts as a line about the export does.
func isDetail(r sampled) bool {
	label := strings.ToLower(r.texts[0])
	word, _, _ := strings.Cut(label, " ")
	return strings.HasSuffix(label, ":") || strings.Contains(label, ": ") || strings.HasPrefix(label, "# ") || slices.Contains(detailWords, word)
}

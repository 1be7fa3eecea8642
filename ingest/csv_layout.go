package ingest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

const (
	// delimiters are those that are found without being named.
	delimiters = ",;\t|"
	// headBytes and headRecords bound the start of a file that shows its layout.
	headBytes, headRecords = 64 << 10, 100
	// maxTitleRecords is how far down a header is looked for.
	maxTitleRecords = 30
)

// layout is the start of a file as one delimiter divides it. Every later row is
// held to it, so none can contradict it silently.
type layout struct {
	delimiter byte
	// skip is how many bytes stand above the header.
	skip   int
	header sampled
	rows   []sampled
	// known is how many of the header's names the table has.
	known int
}

// sampled is a record that is not blank.
type sampled struct {
	// texts have no space around them.
	texts    []string
	filled   int
	offset   int
	afterGap bool
}

// findLayout picks the delimiter that makes the best table of head. The first of
// candidates is the usual one. isKnown reports whether the table has a column.
func findLayout(head string, candidates []byte, isKnown func(string) bool) (layout, error) {
	best, rival := layoutWith(head, candidates[0], isKnown), byte(0)
	if best.known > 0 && best.known == best.header.filled && best.skip == 0 {
		return best, nil
	}
	for _, delimiter := range candidates[1:] {
		if delimiter == candidates[0] || strings.IndexByte(head, delimiter) < 0 {
			continue
		}
		other := layoutWith(head, delimiter, isKnown)
		order := cmp.Or(cmp.Compare(other.known, best.known), slices.Compare(other.merit(), best.merit()))
		switch {
		case other.header.filled < 2 && other.known <= best.known && len(best.header.texts) > 0:
		case order > 0:
			best, rival = other, 0
		case order == 0 && other.header.filled > 1:
			rival = delimiter
		}
	}
	if rival != 0 {
		return best, fmt.Errorf("%w: it may be %q or %q", ErrDelimiter, best.delimiter, rival)
	}
	return best, nil
}

// merit ranks a header that most rows agree with first, and then a wide one.
func (l layout) merit() []int {
	agreeing := count(l.rows, func(r sampled) bool { return len(r.texts) >= l.header.filled && r.filled <= l.header.filled })
	if l.header.filled > 1 && 2*agreeing >= len(l.rows) {
		return []int{1, l.header.filled}
	}
	return []int{0, l.header.filled}
}

func layoutWith(head string, delimiter byte, isKnown func(string) bool) layout {
	l, records := layout{delimiter: delimiter}, sample(head, delimiter)
	if len(records) == 0 {
		return l
	}
	at := findHeader(records, isKnown)
	l.header, l.rows, l.skip = records[at], records[at+1:], records[at].offset
	l.known = count(l.header.texts, isKnown)
	return l
}

// sample returns the first records of head, up to one that is malformed.
func sample(head string, delimiter byte) (found []sampled) {
	records, afterGap := csvRecords{rest: head, delimiter: delimiter}, false
	for records.rest != "" && len(found) < headRecords {
		record := sampled{offset: len(head) - len(records.rest), afterGap: afterGap}
		if records.next() != nil {
			break
		}
		for _, c := range records.cells[:min(len(records.cells), MaxColumns+1)] {
			record.texts = append(record.texts, strings.Clone(strings.TrimSpace(c.text)))
		}
		record.filled = count(record.texts, func(text string) bool { return text != "" })
		// A name may be a space in quotes.
		if afterGap = record.filled == 0 && !slices.ContainsFunc(records.cells, hasText); !afterGap {
			found = append(found, record)
		}
	}
	return found
}

// findHeader returns the first record, unless a later one has to be the header. To
// take a row for a title would lose it, so that needs more than being narrow.
func findHeader(records []sampled, isKnown func(string) bool) int {
	first := records[0]
	if 2*count(first.texts, isKnown) > first.filled {
		return 0
	}
	at, widest := 0, first.filled
	for i := 1; i < min(len(records), maxTitleRecords); i++ {
		r, below := records[i], records[i+1:]
		wider := r.filled > widest
		if (wider || r.afterGap) && 2*count(r.texts, isKnown) > r.filled {
			return i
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
	return at
}

// isValue reports whether text is a number or a date, as names seldom are.
func isValue(text string) bool {
	for _, respell := range []respeller{respellNumber, respellDate} {
		for r := range reading(2) {
			if _, ok := respell(nil, text, r); ok {
				return true
			}
		}
	}
	return false
}

// rowWidth returns how many fields a row has. That is the header's number, unless
// only the header, or only the rows, end in a delimiter.
func (l layout) rowWidth(headerWidth, lastName int) int {
	if len(l.rows) == 0 {
		return headerWidth
	}
	width := len(l.rows[0].texts)
	differs := func(r sampled) bool { return len(r.texts) != width || width > headerWidth && r.texts[width-1] != "" }
	// One long row may just as well have a stray delimiter in a value.
	if width <= lastName || width > headerWidth && len(l.rows) < 2 || slices.ContainsFunc(l.rows, differs) {
		return headerWidth
	}
	return width
}

func count[T any](items []T, matches func(T) bool) (n int) {
	for _, item := range items {
		if matches(item) {
			n++
		}
	}
	return n
}

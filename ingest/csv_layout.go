package ingest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// delimiters are those that are found without being named.
const delimiters = ",;\t|"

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
	// rival is how many bytes stand above a line that may just as well be the header, or 0.
	rival int
}

// findLayout picks the delimiter that makes the best table of head. The first of
// candidates is the usual one. isKnown reports whether the table has a column. If
// fixed is set, the header is the first record.
func findLayout(head string, candidates []byte, isKnown func(string) bool, fixed bool) (layout, error) {
	best, rival := layoutWith(head, candidates[0], isKnown, fixed), byte(0)
	if best.known > 0 && best.known == best.header.filled && best.skip == 0 {
		return best, nil
	}
	for _, delimiter := range candidates[1:] {
		if delimiter == candidates[0] || strings.IndexByte(head, delimiter) < 0 {
			continue
		}
		other := layoutWith(head, delimiter, isKnown, fixed)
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

func layoutWith(head string, delimiter byte, isKnown func(string) bool, fixed bool) layout {
	l, records := layout{delimiter: delimiter}, sample(head, delimiter)
	if len(records) == 0 {
		return l
	}
	var at, rival int
	if !fixed {
		at, rival = findHeader(records, isKnown)
	}
	if rival > 0 {
		l.rival = records[rival].offset
	}
	l.header, l.rows, l.skip = records[at], records[at+1:], records[at].offset
	l.known = count(l.header.texts, isKnown)
	return l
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

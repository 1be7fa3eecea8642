package ingest

import (
	"slices"
	"strings"
	"unicode"
)

// headBytes and headRecords bound the start of a file that shows its layout.
const headBytes, headRecords = 64 << 10, 100

// sampled is a record that is not blank.
type sampled struct {
	// texts have no space around them.
	texts    []string
	filled   int
	offset   int
	afterGap bool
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

// columnOf returns field i of the records that have one.
func columnOf(records []sampled, i int) (texts []string) {
	for _, r := range records {
		if i < len(r.texts) {
			texts = append(texts, r.texts[i])
		}
	}
	return texts
}

// isBlank reports whether text is what people write for no value.
func isBlank(text string) bool {
	return len(text) <= len("null") && slices.Contains([]string{"", "-", "–", "—", "na", "n/a", "nan", "null", "none"}, strings.ToLower(text))
}

// wordsOf returns the runs of letters in text, in lower case.
func wordsOf(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(c rune) bool { return !unicode.IsLetter(c) })
}

func count[T any](items []T, matches func(T) bool) (n int) {
	for _, item := range items {
		if matches(item) {
			n++
		}
	}
	return n
}

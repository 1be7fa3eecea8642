package ingest

import (
	"errors"
	"slices"
	"strings"
)

// A report's rows of units and of totals are no data. Inference would take them in
// silently, by making their columns text.

var (
	errUnitsRow  = errors.New("the first row seems to hold units, not data; remove it, or give the table's schema")
	errTotalsRow = errors.New("the last row seems to hold totals, not data; remove it, or give the table's schema")
)

// lastRow is what the latest row of some chunks is. The zero value is for no rows.
type lastRow uint8

const (
	dataRow lastRow = iota + 1
	totalsRow
)

func classifyRow(cells []cell) lastRow {
	label := cells[0].text
	if len(cells) < 2 || len(label) < len("total") || len(label) > len("grand total:") || isDigit(label[0]) {
		return dataRow
	}
	for _, word := range []string{"total", "totals", "grand total"} {
		if strings.EqualFold(strings.TrimSuffix(label, ":"), word) {
			return totalsRow
		}
	}
	return dataRow
}

// checkReportRows looks at the ends of a file whose rows have all been observed.
func checkReportRows(h header, found *shape) error {
	if found.last == totalsRow {
		return errTotalsRow
	}
	if len(h.sample) < 3 || slices.ContainsFunc(h.sample[0].texts, isValue) {
		return nil
	}
	// Units stand above numbers, and differ from the words for a missing one.
	first, units := h.sample[0].texts, 0
	for i, text := range first {
		missing := slices.Contains([]string{"", "na", "n/a", "nan", "null", "none"}, strings.ToLower(text))
		if !missing && !slices.ContainsFunc(h.sample[1:], func(r sampled) bool { return i >= len(r.texts) || !isValue(r.texts[i]) }) {
			units++
		}
	}
	if units > 1 || units == 1 && first[h.fieldOf(0)] == "" {
		return errUnitsRow
	}
	return nil
}

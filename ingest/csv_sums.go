package ingest

import (
	"context"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// columnSums adds up the fields of a CSV file, to check a row that may hold totals.
type columnSums []columnSum

type columnSum struct {
	// sums has one for each reading, since the spelling may not be settled.
	sums [2]float64
	// terms counts the numbers other than zero.
	terms           int
	negative, blank bool
}

// amountOf reads a number that may have a currency's sign. Unit is the worth of its
// last digit, or 0 if it is whole.
func amountOf(text string, r reading) (amount, unit float64, ok bool) {
	text = strings.TrimFunc(text, func(c rune) bool { return unicode.IsSpace(c) || unicode.Is(unicode.Sc, c) })
	plain, ok := respellNumber(nil, text, r)
	if !ok {
		return 0, 0, false
	}
	if _, fraction, found := strings.Cut(view(plain), "."); found {
		unit = math.Pow10(-len(fraction))
	}
	amount, err := strconv.ParseFloat(view(plain), 64)
	return amount, unit, err == nil
}

func isAmount(text string) bool {
	_, _, withPoint := amountOf(text, decimalPoint)
	_, _, withComma := amountOf(text, decimalComma)
	return withPoint || withComma
}

// add takes the rows of c, in the columns where totals has a number. It passes over
// malformed rows, which the reading of rows reports.
func (all columnSums) add(c chunk, delimiter byte, totals []string) {
	wanted := make([]bool, len(all))
	for i, text := range totals {
		wanted[i] = isAmount(text)
	}
	for cells := range wellFormed(c, delimiter, len(all)) {
		for i, field := range cells {
			if all[i].blank = all[i].blank || isBlank(field.text); wanted[i] {
				all[i].add(field.text)
			}
		}
	}
}

func (s *columnSum) add(text string) {
	counts := false
	for r := range reading(2) {
		if amount, _, ok := amountOf(text, r); ok && amount != 0 {
			s.sums[r], s.negative, counts = s.sums[r]+amount, s.negative || amount < 0, true
		}
	}
	if counts {
		s.terms++
	}
}

// sumAbove reads the file again, up to the row of totals, which starts at end.
func (f *csvFile) sumAbove(ctx context.Context, h header, totals []string, end int64) (columnSums, error) {
	sums := make(columnSums, len(totals))
	return sums, f.reread(ctx, h, func(again *csvFile) error {
		for c, err := range again.chunks(h, chunkCells) {
			if err != nil || c.offset >= end {
				return err
			}
			c.data = c.data[:min(int64(len(c.data)), end-c.offset)]
			sums.add(c, f.delimiter, totals)
			if c.recycle(); ctx.Err() != nil {
				break
			}
		}
		return ctx.Err()
	})
}

// equals allows for terms that were rounded to as many digits as their total.
func (s columnSum) equals(total string) bool {
	for r := range reading(2) {
		amount, unit, ok := amountOf(total, r)
		if ok && math.Abs(amount-s.sums[r]) <= unit*math.Sqrt(float64(s.terms))/2+math.Abs(amount)*1e-12 {
			return true
		}
	}
	return false
}

// summed returns a column in which row has the sum of several numbers, or -1. Without a
// label, every number of the row must be its column's sum.
func (all columnSums) summed(row []string, labelled bool) int {
	found := -1
	for i, s := range all {
		switch {
		case !isAmount(row[i]):
		case !s.equals(row[i]):
			if !labelled {
				return -1
			}
		case s.terms > 2, s.terms == 2 && i > 0: // IDs start 1, 2, 3
			found = i
		}
	}
	return found
}

// mayReach takes the sums of a file's last rows. Where neither they nor the first rows
// have a negative number, a total is no less, which spares a clean file a second pass.
func (all columnSums) mayReach(row []string, first []sampled, needsAll bool) bool {
	var verdicts []bool
	for i, s := range all {
		if !isAmount(row[i]) {
			continue
		}
		var start columnSum
		for _, text := range columnOf(first, i) {
			start.add(text)
		}
		possible := s.negative || start.negative
		for r := range reading(2) {
			amount, _, ok := amountOf(row[i], r)
			possible = possible || ok && amount >= s.sums[r] && (s.sums[r] > 0 || s.terms == 0)
		}
		verdicts = append(verdicts, possible)
	}
	return slices.Contains(verdicts, true) && (!needsAll || !slices.Contains(verdicts, false))
}

// hasOnlyBlank reports whether row is blank in a column where no other is.
func (all columnSums) hasOnlyBlank(row []string) bool {
	for i, s := range all {
		if !s.blank && isBlank(row[i]) {
			return true
		}
	}
	return false
}

package ingest

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lakekit/lakekit/internal/parallel"
	"github.com/lakekit/lakekit/schema"
)

func (f *csvFile) infer(ctx context.Context, onto *schema.Schema) (*shape, error) {
	h, err := f.readHeader(onto)
	if err != nil || h.names == nil {
		return &shape{}, err
	}
	if err := h.checkFirstRows(); err != nil {
		return nil, err
	}
	found, err := mergeAll(parallel.Map(ctx, f.dataChunks(ctx, h, chunkCells), func(c chunk) (*shape, error) {
		defer c.recycle()
		return f.observe(c, h)
	}))
	if err == nil {
		err = f.settleSpellings(found, h.table)
	}
	if err == nil && !h.given && found.namesLookLikeValues() {
		err = atLine(h.line, errors.New("it looks like a row, not a header; add a header, or give the table's schema"))
	}
	return found, err
}

func (f *csvFile) observe(c chunk, h header) (*shape, error) {
	found := &shape{seen: sawObject}
	for _, name := range h.names {
		if _, err := found.member([]byte(name)); err != nil {
			return nil, atLine(h.line, err)
		}
	}
	guess := newGuesser()
	observe := func(cells []cell) error {
		if h.isRepeatedIn(cells) {
			return errHeaderAgain
		}
		for i, field := range cells {
			if h.table != nil {
				guess.measureCell(found.members[i], field.text)
			}
			if field.text != "" {
				guess.observeCell(found.members[i], field.text)
			}
		}
		return nil
	}
	return found, f.sieve.passMalformed(f.eachRecord(c, h, observe), f.records(c, h, observe))
}

// checkFirstRows refuses a start that inference would take in silently, by making its
// columns text: a line that may be the real header, or a row of units.
func (h header) checkFirstRows() error {
	if h.rivalLine > 0 {
		return fmt.Errorf("%w: it may be line %d, or line %d with details of the export above it", ErrHeader, h.line, h.rivalLine)
	}
	if h.table != nil || h.given || len(h.sample) < 3 || slices.ContainsFunc(h.sample[0].texts, isValue) {
		return nil
	}
	first := h.sample[0]
	// Here a dash is no missing value, but the unit of a count.
	first.texts = slices.Clone(first.texts)
	if dash := slices.Index(first.texts, "-"); dash >= 0 {
		first.texts[dash] = "unit"
	}
	if units := len(headedColumns(first, h.sample[1:])); units > 1 || units == 1 && first.texts[h.fieldOf(0)] == "" {
		if count(first.texts, isBlank) > 0 {
			return atLine(h.line, errors.New("the row below seems to hold units, not data; remove it, or give the table's schema"))
		}
		return fmt.Errorf("%w: the row below line %d seems to hold names or units, not data; if they are units, remove it", ErrHeader, h.line)
	}
	return nil
}

// namesLookLikeValues reports whether the "header" fits the types of the rows
// below it, as happens when a file has none.
func (s *shape) namesLookLikeValues() bool {
	guess := newGuesser()
	typed := slices.DeleteFunc(slices.Clone(s.members), func(m *shape) bool { return m.dataType() == schema.String })
	return len(typed) > 0 && !slices.ContainsFunc(typed, func(m *shape) bool {
		return guess.fitting(m.name, anyScalar&^m.ruledOut) == 0
	})
}

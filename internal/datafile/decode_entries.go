package datafile

import "cmp"

// entries is what was copied from a column's pages for one batch.
type entries struct {
	leaf *fileLeaf
	n    int
	// def is nil so long as every entry has a value; rep is nil outside lists.
	def, rep []byte
	values   values
}

func newEntries(leaf *fileLeaf, rows int) *entries {
	e := &entries{leaf: leaf, values: values{width: leaf.width}}
	if leaf.width == 0 {
		e.values.offsets = getInts(rows + 1)[:1]
		e.values.offsets[0] = 0
	}
	return e
}

func (e *entries) free() {
	putBuffer(e.def)
	putBuffer(e.rep)
	e.values.free()
}

// size returns about how many bytes an array of the entries takes.
func (e *entries) size() int {
	return max(len(e.values.data), e.n*cmp.Or(e.leaf.width, 4))
}

// appendLevels appends the levels of some of a page's entries.
func (e *entries) appendLevels(p *page, from, to int) {
	n := to - from
	if p.rep != nil {
		e.rep = append(grow(e.rep, n), p.rep[from:to]...)
	}
	switch {
	case p.def != nil:
		if e.def == nil {
			e.def = appendRepeated(nil, e.leaf.maxDef, e.n)
		}
		e.def = append(grow(e.def, n), p.def[from:to]...)
	case e.def != nil:
		e.def = appendRepeated(e.def, e.leaf.maxDef, n)
	}
	e.n += n
}

func appendRepeated(levels []byte, level uint8, n int) []byte {
	levels = grow(levels, n)[:len(levels)+n]
	added := levels[len(levels)-n:]
	for done := copy(added, []byte{level}); done < n; {
		done += copy(added[done:], added[:done])
	}
	return levels
}

// appendRows appends a range of a page's rows. Their values are in src, which
// is the page's own or its dictionary.
func (e *entries) appendRows(p *page, src *values, firstRow, endRow int, r room) error {
	from, to := p.entryOf(firstRow), p.entryOf(endRow)
	e.appendLevels(p, from, to)
	first := p.present(0, from, e.leaf.maxDef)
	switch end := first + p.present(from, to, e.leaf.maxDef); {
	case e.size() > r.limit:
		return errBatchTooLarge
	case end == first:
		return nil
	case p.indexes != nil:
		return e.values.appendAt(src, p.indexes[first:end], r)
	default:
		return e.values.appendRanges(src, []int32{int32(first), int32(end)}, r)
	}
}

// appendPicks is appendRows for the rows at picks, each moved by shift.
func (e *entries) appendPicks(p *page, src *values, picks []int32, shift int, r room) error {
	var positions []int32
	if p.def == nil && p.rep == nil {
		positions = getInts(len(picks))
		for i, row := range picks {
			positions[i] = row + int32(shift)
		}
		e.appendLevels(p, 0, len(picks))
	} else {
		positions = e.appendPickedLevels(p, picks, shift)
	}
	defer putInts(positions)
	if e.size() > r.limit {
		return errBatchTooLarge
	}
	if p.indexes != nil {
		for i, position := range positions {
			positions[i] = p.indexes[position]
		}
	}
	if len(positions) == 0 {
		return nil
	}
	return e.values.appendAt(src, positions, r)
}

// appendRuns is appendPicks for a selection with few gaps. It moves neighbouring
// rows together, so that skipping a few costs little more than skipping none.
func (e *entries) appendRuns(p *page, src *values, rows selection, shift int, r room) error {
	ranges := getInts(0) // the first and the end of each run's values in the page
	defer func() { putInts(ranges) }()
	entry, position, total := 0, 0, 0
	for i := 0; i < len(rows.picks); {
		row, neighbours := int(rows.picks[i])+shift, min(int(rows.ahead[i]), len(rows.picks)-i)
		from, to := p.entryOf(row), p.entryOf(row+neighbours)
		e.appendLevels(p, from, to)
		position += p.present(entry, from, e.leaf.maxDef)
		n := p.present(from, to, e.leaf.maxDef)
		if n > 0 {
			ranges = append(growInts(ranges, 2), int32(position), int32(position+n))
		}
		entry, position, total, i = to, position+n, total+n, i+neighbours
	}
	switch {
	case e.size() > r.limit:
		return errBatchTooLarge
	case total == 0:
		return nil
	case p.indexes == nil:
		return e.values.appendRanges(src, ranges, r)
	}
	indexes := getInts(total)[:0]
	defer putInts(indexes)
	for i := 0; i < len(ranges); i += 2 {
		indexes = append(indexes, p.indexes[ranges[i]:ranges[i+1]]...)
	}
	return e.values.appendAt(src, indexes, r)
}

// appendPickedLevels returns the positions of the picked rows' values in the page.
func (e *entries) appendPickedLevels(p *page, picks []int32, shift int) []int32 {
	positions := getInts(len(picks))[:0]
	entry, position := 0, 0
	for len(picks) > 0 {
		neighbours := 1
		for neighbours < len(picks) && picks[neighbours] == picks[0]+int32(neighbours) {
			neighbours++
		}
		row := int(picks[0]) + shift
		from, to := p.entryOf(row), p.entryOf(row+neighbours)
		e.appendLevels(p, from, to)
		position += p.present(entry, from, e.leaf.maxDef)
		n := p.present(from, to, e.leaf.maxDef)
		positions = growInts(positions, n)
		for range n {
			positions = append(positions, int32(position))
			position++
		}
		entry, picks = to, picks[neighbours:]
	}
	return positions
}

package ingest

import "github.com/lakekit/lakekit/schema"

// fillByColumn adds the objects of c to row through a [columnRun] for each column.
// If it reports false, row is spoilt.
func (c jsonChunk) fillByColumn(row *builder) bool {
	runs, names := newRuns(row.children, true), make([]string, len(row.children))
	for i, column := range row.children {
		names[i] = quotedName(column.field.Name)
	}
	// Members mostly come in the same order, so each remembers which came after it.
	successors := make([]int, len(runs)+1)
	previous, given := len(runs), 0
	return c.scanRows(func(s *jsonScanner) bool {
		position := successors[previous]
		if !s.acceptName(names[position]) {
			name, ok := s.name()
			if !ok {
				return false
			}
			if _, err := row.member(name); err != nil {
				return false
			}
			position = row.positions[string(name)]
			successors[previous] = position
		}
		previous, given = position, given+1
		return runs[position].column.length == row.length && runs[position].addJSON(s)
	}, func() bool {
		for i := 0; given < len(runs) && i < len(runs); i++ {
			if runs[i].column.length == row.length && runs[i].convert() != nil {
				return false
			}
		}
		previous, given = len(runs), 0
		return row.endStruct() == nil
	}) && convertAll(runs) == nil
}

// addJSON takes the next value of s.
func (r *columnRun) addJSON(s *jsonScanner) bool {
	b := r.column
	if b.leaf != nil && b.kind != schema.KindBinary && b.kind != schema.KindFixed {
		if text, kind := s.plain(); kind == 'n' {
			return r.convert() == nil && b.appendNull() == nil
		} else if kind != 0 {
			return !r.add(text) || r.convert() == nil
		}
	}
	return r.convert() == nil && s.read(b.appendJSON)
}

// observeQuickly notes the objects of c in found. If it reports false, found is spoilt.
func (c jsonChunk) observeQuickly(found *shape, guess *guesser) bool {
	var names []string
	position := 0
	return c.scanRows(func(s *jsonScanner) bool {
		if position >= len(names) || !s.acceptName(names[position]) {
			name, ok := s.name()
			if !ok {
				return false
			}
			if _, err := found.member(name); err != nil {
				return false
			}
			if position = found.positions[string(name)]; position == len(names) {
				names = append(names, quotedName(string(name)))
			}
		}
		member := found.members[position]
		position++
		if text, kind := s.plain(); kind != 0 {
			guess.observeJSONScalar(member, text, kind)
			return true
		}
		return s.read(func(r *jsonReader) error { return guess.observeJSON(member, r, 1) })
	}, func() bool {
		found.seen, position = sawObject, 0
		return true
	})
}

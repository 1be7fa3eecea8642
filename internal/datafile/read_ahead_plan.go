package datafile

import (
	"cmp"
	"slices"
	"sort"
)

const (
	stretchBytes = 16 << 20
	// pieceBytes takes about as long to arrive as two round trips.
	pieceBytes = 4 << 20
	// gapBytes between two ranges cost less than another request.
	gapBytes = 256 << 10
	// eagerBytes cost less than the round trip that waiting for the filter would add.
	eagerBytes = 2 << 20
)

// remoteTailBytes is tailBytes where another request costs more than a larger one.
// Footers and page indexes grow with their file.
func remoteTailBytes(size int64) int64 { return min(max(size/128, 256<<10), 1<<20) }

// holdIndexes gets the page indexes of every row group of a remote file in one
// request, where they would take one each. It is for while the file is being opened.
func (f *File) holdIndexes() (err error) {
	if !f.remote {
		return nil
	}
	var all span
	for _, group := range f.footer.RowGroups {
		for _, leaf := range f.leaves {
			if group.Rows > 0 {
				chunk := &group.Chunks[leaf.index]
				all = all.join(chunk.offsetIndex()).join(chunk.columnIndex())
			}
		}
	}
	if all.len() > 0 && all.len() <= pieceBytes && (span{0, f.src.size}).covers(all) {
		f.src, err = f.src.holding(all, unpooled)
	}
	return err
}

// planStretches cuts the rows to read into stretches of at most room bytes, and
// leaves out any that cannot be cut so small.
func (f *File) planStretches(room int64) (stretches []*stretch, _ error) {
	var position int64
	f.src.leastWalk = 0
	for g, runs := range f.runs {
		group := &f.footer.RowGroups[g]
		if len(runs) > 0 && len(f.leaves) > 0 {
			p, err := f.newStretchPlanner(group, position)
			if err != nil {
				return nil, err
			}
			for _, some := range cutRuns(runs, p.rowsIn(min(stretchBytes, room/4))) {
				if s := p.stretchOf(some); s.bytes > room {
					f.src.leastWalk = pieceBytes
				} else if len(s.pieces) > 0 {
					s.end = position + some[len(some)-1].end
					stretches = append(stretches, s)
				}
			}
		}
		position += group.Rows
	}
	return stretches, nil
}

// cutRuns groups runs by the multiples of so many rows that they lie between.
func cutRuns(runs []rowRun, rows int64) (cut [][]rowRun) {
	last := int64(-1)
	for _, run := range runs {
		for run.len() > 0 {
			if i := run.start / rows; i != last {
				cut, last = append(cut, nil), i
			}
			part := rowRun{spanOf(run.start, min(run.len(), rows-run.start%rows)), run.allMatch}
			cut[len(cut)-1], run.start = append(cut[len(cut)-1], part), part.end
		}
	}
	return cut
}

// stretchPlanner hands each page of a row group to the first stretch that needs it.
type stretchPlanner struct {
	file     *File
	group    *fileRowGroup
	position int64 // of its first row
	columns  []plannedColumn
}

type plannedColumn struct {
	chunk  *fileChunk
	table  *pageTable // nil if only reading the chunk would tell
	tested bool
	begun  bool // its dictionary is in a stretch
	given  int  // the pages before this one are dealt with
}

func (f *File) newStretchPlanner(group *fileRowGroup, position int64) (*stretchPlanner, error) {
	p := &stretchPlanner{file: f, group: group, position: position}
	for _, leaf := range f.leaves {
		c := plannedColumn{chunk: &group.Chunks[leaf.index], tested: slices.ContainsFunc(f.tested, func(b *binding) bool { return b.reads(leaf) })}
		if c.table = c.chunk.pages.Load(); c.table == nil && c.chunk.offsetIndex().len() > 0 {
			err := f.holdIndexes()
			if err == nil {
				c.table, err = c.chunk.pageTable(f.src, leaf, group.Rows)
			}
			if err != nil {
				return nil, leaf.blame(err)
			}
		}
		p.columns = append(p.columns, c)
	}
	return p, nil
}

func (b *binding) reads(leaf *fileLeaf) bool {
	return b.leaf == leaf || slices.ContainsFunc(b.children, func(child *binding) bool { return child.reads(leaf) })
}

// rowsIn returns how many rows take about so many bytes.
func (p *stretchPlanner) rowsIn(bytes int64) int64 {
	const mostStretches = 1 << 12
	var all int64
	for _, c := range p.columns {
		if c.table == nil {
			return p.group.Rows
		}
		all += c.chunk.bytes().len()
	}
	return p.group.Rows/min(all/max(bytes, 1)+1, mostStretches) + 1
}

func (p *stretchPlanner) stretchOf(runs []rowRun) *stretch {
	filtered := !p.file.scan.options.PruneOnly && slices.ContainsFunc(runs, func(r rowRun) bool { return !r.allMatch })
	var early, late []span
	for i := range p.columns {
		if c := &p.columns[i]; filtered && !c.tested {
			late = p.appendRanges(late, c, runs)
		} else {
			early = p.appendRanges(early, c, runs)
		}
	}
	s := new(stretch)
	if !slices.ContainsFunc(slices.Concat(early, late), func(at span) bool { return at.len() > 0 && !p.file.src.holds(at) }) {
		return s
	}
	if totalLen(late) <= eagerBytes {
		early, late = append(early, late...), nil
	}
	s.add(early, false)
	s.add(late, true)
	return s
}

// appendRanges adds the pages that runs need, but for those of earlier calls.
func (p *stretchPlanner) appendRanges(ranges []span, c *plannedColumn, runs []rowRun) []span {
	if c.table == nil {
		return append(ranges, c.chunk.bytes())
	}
	pages := c.table.pages
	for _, run := range runs {
		c.given = max(c.given, sort.Search(len(pages), func(i int) bool { return pages[i].rows.end > run.start }))
		for ; c.given < len(pages) && pages[c.given].rows.start < run.end; c.given++ {
			page := pages[c.given]
			if only := p.file.only; page.rows.len() == 0 || only != nil && countIn(only, spanOf(p.position+page.rows.start, page.rows.len())) == 0 {
				continue
			}
			if ranges = append(ranges, page.bytes); !c.begun {
				ranges, c.begun = append(ranges, c.table.dictionary), true
			}
		}
	}
	return ranges
}

func totalLen(ranges []span) (n int64) {
	for _, at := range ranges {
		n += at.len()
	}
	return n
}

// add joins ranges that lie close together, and cuts the result into pieces.
func (s *stretch) add(ranges []span, late bool) {
	slices.SortFunc(ranges, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	// Without a limit, each stretch of a wide table would take in its whole row group.
	spare := max(totalLen(ranges)/2, 4*gapBytes)
	for len(ranges) > 0 {
		joined := ranges[0]
		for ranges = ranges[1:]; len(ranges) > 0 && ranges[0].start <= joined.end+min(gapBytes, spare); ranges = ranges[1:] {
			spare -= max(ranges[0].start-joined.end, 0)
			joined = joined.join(ranges[0])
		}
		for s.bytes += joined.len(); joined.len() > 0; {
			b := &piece{span: spanOf(joined.start, min(joined.len(), pieceBytes)), late: late}
			s.pieces, joined.start = append(s.pieces, b), b.end
		}
	}
}

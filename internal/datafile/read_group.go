package datafile

import (
	"cmp"
	"iter"
	"sort"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakekit/lakekit/internal/column"
)

const (
	// mergedReadBytes is the size up to which neighbouring ranges are one read.
	mergedReadBytes = 1 << 20
	maxPartRows     = 1 << 16
)

// groupReader is what the parts of one row group share.
type groupReader struct {
	file *File
	meta *fileRowGroup
	// chunks has a reader at the index of each leaf that the file reads.
	chunks []*chunkReader
	// data and indexes give sources that hold all those leaves' pages, and their
	// offset indexes, where one modest read can get them.
	data, indexes func() (source, error)
}

func (f *File) newGroupReader(meta *fileRowGroup) *groupReader {
	g := &groupReader{file: f, meta: meta, chunks: make([]*chunkReader, len(meta.Chunks))}
	readers := make([]chunkReader, len(f.leaves))
	for i, leaf := range f.leaves {
		r := &readers[i]
		r.chunk, r.leaf, r.group = &meta.Chunks[leaf.index], leaf, g
		g.chunks[leaf.index] = r
	}
	g.data = sync.OnceValues(func() (source, error) {
		if f.ahead != nil { // which has merged the ranges already
			return f.src, nil
		}
		return f.holdingAll(meta, f.leaves, (*fileChunk).bytes)
	})
	g.indexes = sync.OnceValues(func() (source, error) { return f.holdingAll(meta, f.leaves, (*fileChunk).offsetIndex) })
	return g
}

// holdingAll returns a source that holds some range of each leaf's chunk, unless
// they lie too far apart for one read.
func (f *File) holdingAll(group *fileRowGroup, leaves []*fileLeaf, rangeOf func(*fileChunk) span) (source, error) {
	var all span
	var useful int64
	for _, leaf := range leaves {
		at := rangeOf(&group.Chunks[leaf.index])
		all, useful = all.join(at), useful+at.len()
	}
	if all.len() <= 0 || all.len() > min(mergedReadBytes, 2*useful+tailBytes) {
		return f.src, nil
	}
	return f.src.holding(all, unpooled)
}

func (g *groupReader) pageTable(leaf *fileLeaf) (*pageTable, error) {
	chunk := &g.meta.Chunks[leaf.index]
	if t := chunk.pages.Load(); t != nil {
		return t, nil
	}
	sourceOf := g.data
	if chunk.offsetIndex().len() > 0 {
		sourceOf = g.indexes
	}
	src, err := sourceOf()
	if err != nil {
		return nil, err
	}
	return chunk.pageTable(src, leaf, g.meta.Rows)
}

// Parts cuts the rows that may pass into parts, in order.
func (f *File) Parts() iter.Seq2[*Part, error] {
	return func(yield func(*Part, error) bool) {
		var position int64
		for i, runs := range f.runs {
			meta := &f.footer.RowGroups[i]
			if len(runs) > 0 && !f.newGroupReader(meta).yieldParts(runs, position, yield) {
				return
			}
			position += meta.Rows
		}
	}
}

func (g *groupReader) yieldParts(runs []rowRun, position int64, yield func(*Part, error) bool) bool {
	most, serial := g.partRows(), 0
	for i, run := range runs {
		for rest := run.span; rest.len() > 0; serial++ {
			end, err := g.cut(rest, most)
			if err != nil {
				yield(nil, err)
				return false
			}
			p := &Part{
				group: g, groupPosition: position, serial: serial, allMatch: run.allMatch,
				rest: span{rest.start, end}, step: end - rest.start, endsGroup: end == run.end && i == len(runs)-1,
			}
			if rest.start = end; !yield(p, nil) {
				return false
			}
		}
	}
	return true
}

// partRows guesses how many rows fill a batch.
func (g *groupReader) partRows() int64 {
	const usualString = 16
	rowBytes := 1.0
	for _, leaf := range g.file.leaves {
		meta := &g.meta.Chunks[leaf.index].Meta
		decoded := float64(meta.Values) * float64(cmp.Or(leaf.width, usualString))
		rowBytes += max(decoded, float64(meta.UncompressedSize)) / float64(g.meta.Rows)
	}
	for _, b := range g.file.columns {
		rowBytes += float64(b.absentBytes())
	}
	return int64(min(max(float64(g.file.scan.options.BatchBytes)/rowBytes, 1), maxPartRows))
}

// absentBytes returns how much a row takes in the fields that the file lacks.
func (b *binding) absentBytes() int {
	size := 0
	if b.node == nil {
		size = 4 + len(b.constant)
		if fixed, ok := b.arrowType.(arrow.FixedWidthDataType); ok {
			size = fixed.Bytes()
		}
	}
	if b.cell != nil {
		size = column.Size(b.cell, 0, 1)
	}
	for _, child := range b.children {
		size += child.absentBytes()
	}
	return size
}

// cut returns where the next part of rest should end. It prefers the end of a
// page: writers tend to break all columns at the same rows, and a page that one
// part has to itself is used while it is in the processor's cache.
func (g *groupReader) cut(rest span, most int64) (_ int64, err error) {
	if rest.len() <= most {
		return rest.end, nil
	}
	end := rest.start + most
	if len(g.file.leaves) == 0 {
		return end, nil
	}
	c := g.chunks[g.file.leaves[0].index]
	if c.chunk.offsetIndex().len() <= 0 && c.leaf.maxRep > 0 {
		return end, nil // finding its pages is work for every core
	}
	defer g.file.explain(&err)
	t, err := c.open()
	if err != nil {
		return 0, err
	}
	i := sort.Search(len(t.pages), func(i int) bool { return t.pages[i].rows.end > end })
	if start := t.pages[i].rows.start; start > rest.start+most/4 {
		return start, nil
	}
	return end, nil
}

// forget frees what the parts up to a row have shared, and counts their pages.
func (g *groupReader) forget(row int64) {
	for _, leaf := range g.file.leaves {
		g.chunks[leaf.index].forget(row, &g.file.stats)
	}
}

// finish is forget for the whole row group.
func (g *groupReader) finish() (err error) {
	defer g.file.explain(&err)
	for _, leaf := range g.file.leaves {
		c := g.chunks[leaf.index]
		if c.chunk.offsetIndex().len() > 0 {
			if _, err := c.open(); err != nil {
				return err
			}
		}
		c.dictionary.free()
	}
	g.forget(g.meta.Rows)
	return nil
}

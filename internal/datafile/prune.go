package datafile

import (
	"slices"
	"sort"

	"github.com/parquet-go/parquet-go/format"

	"github.com/lakekit/lakekit/filter"
)

// rowRun is rows of a row group that may pass the filter.
type rowRun struct {
	span
	// allMatch is set if statistics prove that they all do.
	allMatch bool
}

// prune works out f.runs: by the statistics and bloom filters of row groups, and
// then by those of pages where that leaves the answer open.
func (f *File) prune(where *filter.Bound) error {
	groups := f.footer.RowGroups
	blooms := bloomFilters{src: f.src}
	verdicts := make([]filter.Verdict, len(groups))
	where.Judge(f.ranges(func(b *binding) func(int) filter.Range {
		return func(g int) filter.Range {
			if groups[g].Rows == 0 {
				return filter.Range{}
			}
			chunk := &groups[g].Chunks[b.leaf.index]
			r := f.chunkRange(b, chunk)
			r.Lacks = blooms.lacks(b, chunk)
			return r
		}
	}), verdicts)
	if blooms.err != nil {
		return blooms.err
	}
	f.runs, f.stats = make([][]rowRun, len(groups)), ReadStats{RowGroups: int64(len(groups))}
	for g, verdict := range verdicts {
		switch group := &groups[g]; {
		case group.Rows == 0 || verdict == filter.None:
		case verdict == filter.All:
			f.runs[g] = []rowRun{{span{0, group.Rows}, true}}
		default:
			var err error
			if f.runs[g], err = f.prunePages(where, group); err != nil {
				return err
			}
		}
		if len(f.runs[g]) == 0 {
			f.stats.RowGroupsSkipped++
		}
	}
	return nil
}

// ranges answers for the fields that the file lacks, and asks stored about the
// primitives that it has.
func (f *File) ranges(stored func(*binding) func(part int) filter.Range) filter.Ranges {
	return func(id int) func(int) filter.Range {
		switch b := f.tested[f.testedIndex(id)]; {
		case b.cell != nil:
		case b.node == nil && b.children == nil:
			return func(int) filter.Range { return filter.Exactly(b.kind, b.constant) }
		case b.kind.IsPrimitive():
			return stored(b)
		}
		return nil
	}
}

// indexedChunk is a chunk with statistics for each page.
type indexedChunk struct {
	pages []pageEntry
	index *format.ColumnIndex
}

// prunePages judges the stretches of a row group between the page breaks of all
// the filter's columns.
func (f *File) prunePages(where *filter.Bound, group *fileRowGroup) ([]rowRun, error) {
	indexed, err := f.loadIndexes(group)
	if err != nil {
		return nil, err
	}
	breaks := []int64{0, group.Rows}
	for _, chunk := range indexed {
		for _, p := range chunk.pages {
			breaks = append(breaks, p.rows.start)
		}
	}
	slices.Sort(breaks)
	breaks = slices.Compact(breaks)
	verdicts := make([]filter.Verdict, len(breaks)-1)
	where.Judge(f.ranges(func(b *binding) func(int) filter.Range {
		whole := f.chunkRange(b, &group.Chunks[b.leaf.index])
		chunk, ok := indexed[b.leaf]
		return func(stretch int) filter.Range {
			if !ok {
				return whole
			}
			i := sort.Search(len(chunk.pages), func(i int) bool { return chunk.pages[i].rows.end > breaks[stretch] })
			return f.pageRange(b, chunk, i, whole)
		}
	}), verdicts)

	var runs []rowRun
	for i, verdict := range verdicts {
		switch {
		case verdict == filter.None:
		case i > 0 && verdicts[i-1] == verdict:
			runs[len(runs)-1].end = breaks[i+1]
		default:
			runs = append(runs, rowRun{span{breaks[i], breaks[i+1]}, verdict == filter.All})
		}
	}
	return runs, nil
}

// loadIndexes returns the page indexes of the filter's columns, where they have any.
func (f *File) loadIndexes(group *fileRowGroup) (map[*fileLeaf]indexedChunk, error) {
	var leaves, unread []*fileLeaf
	for _, b := range f.tested {
		if b.node == nil || b.cell != nil || !b.kind.IsPrimitive() {
			continue
		}
		if chunk := &group.Chunks[b.leaf.index]; chunk.columnIndex().len() > 0 && chunk.offsetIndex().len() > 0 {
			if leaves = append(leaves, b.leaf); chunk.index.Load() == nil {
				unread = append(unread, b.leaf)
			}
		}
	}
	if len(unread) > 0 {
		if err := f.holdIndexes(); err != nil {
			return nil, err
		}
	}
	src, err := f.holdingAll(group, unread, func(c *fileChunk) span { return c.columnIndex().join(c.offsetIndex()) })
	if err != nil {
		return nil, err
	}
	indexed := map[*fileLeaf]indexedChunk{}
	for _, leaf := range leaves {
		if indexed[leaf], err = group.Chunks[leaf.index].loadIndex(src, leaf, group.Rows); err != nil {
			return nil, leaf.blame(err)
		}
	}
	return indexed, nil
}

func (c *fileChunk) loadIndex(src source, leaf *fileLeaf, rows int64) (indexedChunk, error) {
	t, err := c.pageTable(src, leaf, rows)
	if err != nil {
		return indexedChunk{}, err
	}
	index := c.index.Load()
	if index == nil {
		index = new(format.ColumnIndex)
		if err := readIndex(src, c.columnIndex(), index); err != nil {
			return indexedChunk{}, err
		}
		if n := len(t.pages); len(index.NullPages) != n || len(index.MinValues) != n || len(index.MaxValues) != n {
			return indexedChunk{}, damaged("its page indexes disagree on the number of pages")
		}
		c.index.Store(index)
	}
	return indexedChunk{t.pages, index}, nil
}

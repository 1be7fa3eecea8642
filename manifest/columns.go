package manifest

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/lakekit/lakekit/filter"
	"github.com/lakekit/lakekit/internal/avro"
	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
)

// Column names a column whose metrics are wanted.
type Column struct {
	ID   int
	Kind schema.Kind
}

// chunkEntries is how many entries make a chunk, rounded up to whole blocks.
const chunkEntries = 2048

// Columns is what planning needs of a manifest's live files. They are split
// into chunks, in the same way each time that the manifest is read.
type Columns struct {
	Chunks []Chunk
	Ranges [][]Ranges // by wanted column, then by chunk
}

// Chunk is a run of files. It never changes.
type Chunk struct {
	Records, Sizes, SequenceNumbers []int64
	SortOrderIDs                    []int32

	Tuples  []partition.Tuple // neighbours in one partition share a tuple
	TupleOf []int32           // each file's place in Tuples

	// Formats holds the files that are not Parquet.
	Formats map[int]string

	paths     string
	pathEnds  []uint32
	tupleSize int
	rowIDs    []int64 // of each file's first row; nil if the manifest has none
}

// Len returns the number of files.
func (c *Chunk) Len() int { return len(c.Records) }

// Path returns the location of a file. It shares memory with all in the chunk.
func (c *Chunk) Path(i int) string { return c.paths[c.pathEnds[i]:c.pathEnds[i+1]] }

// FirstRowID returns a file's [DataFile.FirstRowID], which must not be changed.
func (c *Chunk) FirstRowID(i int) *int64 {
	if c.rowIDs == nil {
		return nil
	}
	return &c.rowIDs[i]
}

// Footprint estimates the bytes that the chunk occupies.
func (c *Chunk) Footprint() int64 {
	return int64(256 + len(c.paths) + 36*cap(c.Records) + 8*cap(c.rowIDs) + c.tupleSize + 64*len(c.Formats))
}

// Columns decodes the live files, with the metrics of the given columns only. Each
// chunk in flight takes a unit of cores, which bounds the buffers of the manifests
// that share it.
func (r *Reader) Columns(ctx context.Context, wanted []Column, cores *semaphore.Weighted) (*Columns, error) {
	runs := splitBlocks(r.container.Blocks)
	out := &Columns{Chunks: make([]Chunk, len(runs)), Ranges: make([][]Ranges, len(wanted))}
	for i := range out.Ranges {
		out.Ranges[i] = make([]Ranges, len(runs))
	}
	group, running := errgroup.WithContext(ctx)
	for i, blocks := range runs {
		if cores.Acquire(running, 1) != nil {
			break
		}
		group.Go(func() error {
			defer cores.Release(1)
			return r.readChunk(blocks, wanted, out, i)
		})
	}
	if err := group.Wait(); err != nil {
		return nil, r.named(err)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	live, ids := 0, rowIDsOf(&r.file)
	for i := range out.Chunks {
		chunk := &out.Chunks[i]
		live += chunk.Len()
		for file, id := range chunk.rowIDs {
			if id == Unknown {
				chunk.rowIDs[file] = ids.take(chunk.Records[file])
			}
		}
	}
	if err := cmp.Or(r.checkLive(live), ids.err()); err != nil {
		return nil, r.named(err)
	}
	return out, nil
}

func splitBlocks(blocks []avro.Block) (runs [][]avro.Block) {
	start, entries := 0, 0
	for i, block := range blocks {
		if entries += block.Records; entries >= chunkEntries || i == len(blocks)-1 {
			runs = append(runs, blocks[start:i+1])
			start, entries = i+1, 0
		}
	}
	return runs
}

// scratch is where the parts of a chunk whose size is not known beforehand grow.
type scratch struct{ block, paths []byte }

var scratches = sync.Pool{New: func() any { return new(scratch) }}

func (r *Reader) readChunk(blocks []avro.Block, wanted []Column, out *Columns, index int) (err error) {
	n := 0
	for _, block := range blocks {
		n = min(n+block.Records, 8*chunkEntries) // the claim is not checked yet
	}
	chunk := Chunk{
		Records: make([]int64, 0, n), Sizes: make([]int64, 0, n), SequenceNumbers: make([]int64, 0, n),
		SortOrderIDs: make([]int32, 0, n), TupleOf: make([]int32, 0, n), pathEnds: make([]uint32, 1, n+1),
	}
	d := decoder{Reader: r}
	ranges := make([]Ranges, len(wanted))
	for i := range ranges {
		d.wanted = append(d.wanted, wanted[i].ID)
		ranges[i] = Ranges{facts: make([]facts, 0, n), bounds: make([]byte, 0, 16*n), ends: make([]uint32, 1, 2*n+1)}
	}
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	s.paths = s.paths[:0]

	var tuples tupleArena
	add := func(c *avro.Cursor) {
		if !d.next(c) || d.Status == Deleted {
			return
		}
		s.paths = append(s.paths, d.path...)
		chunk.pathEnds = append(chunk.pathEnds, uint32(len(s.paths)))
		chunk.add(&d, &tuples)
		for i := range ranges {
			ranges[i].add(filter.RangeOf(d.File.Metrics[i]))
		}
	}
	for _, block := range blocks {
		if s.block, err = r.container.Read(block, s.block, add); err != nil {
			return err
		}
	}
	chunk.paths = string(s.paths)
	out.Chunks[index] = chunk
	for i := range ranges {
		ranges[i].Span = ranges[i].span(wanted[i].Kind)
		out.Ranges[i][index] = ranges[i]
	}
	return nil
}

func (c *Chunk) add(d *decoder, tuples *tupleArena) {
	if string(d.format) != Parquet && !bytes.EqualFold(d.format, []byte(Parquet)) {
		if c.Formats == nil {
			c.Formats = map[int]string{}
		}
		c.Formats[c.Len()] = string(d.format)
	}
	if len(c.Tuples) == 0 || !slices.EqualFunc(c.Tuples[len(c.Tuples)-1], d.File.Partition, sameValue) {
		c.Tuples = append(c.Tuples, tuples.clone(d.File.Partition))
		c.tupleSize += 32*(1+len(d.File.Partition)) + len(d.values)
	}
	c.TupleOf = append(c.TupleOf, int32(len(c.Tuples)-1))
	c.Records = append(c.Records, d.File.Records)
	c.SortOrderIDs = append(c.SortOrderIDs, int32(d.File.SortOrderID))
	c.Sizes = append(c.Sizes, d.File.Size)
	c.SequenceNumbers = append(c.SequenceNumbers, d.SequenceNumber)
	switch {
	case d.File.FirstRowID != nil:
		c.rowIDs = append(c.rowIDs, *d.File.FirstRowID)
	case d.file.FirstRowID != nil:
		c.rowIDs = append(c.rowIDs, Unknown) // until the chunks before this one are counted
	}
}

func sameValue(a, b schema.Value) bool { return (a == nil) == (b == nil) && bytes.Equal(a, b) }

// tupleArena copies tuples into slabs that double in size, not one object each.
type tupleArena struct {
	values []schema.Value
	bytes  []byte
}

func (a *tupleArena) clone(tuple partition.Tuple) partition.Tuple {
	clone := carve(&a.values, len(tuple))
	for i, v := range tuple {
		if v != nil {
			clone[i] = carve(&a.bytes, len(v))
			copy(clone[i], v)
		}
	}
	return clone
}

// carve takes n elements from a slab, starting a larger one if they do not fit.
func carve[T any](slab *[]T, n int) []T {
	if *slab == nil || cap(*slab)-len(*slab) < n {
		*slab = make([]T, 0, max(n, min(2*cap(*slab), 4096)))
	}
	start := len(*slab)
	*slab = (*slab)[:start+n]
	return (*slab)[start : start+n : start+n]
}

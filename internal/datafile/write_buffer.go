package datafile

import (
	"bytes"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/parquet-go/bitpack/unsafecast"
)

// A Buffer gathers rows on their way to a file. It holds them as Parquet does,
// flat and without the nulls, so that it can take a few rows from each of many
// batches, keep none of those alive, and be saved to disk as it is.
type Buffer struct {
	rows   int
	leaves []leafData
	// unread is what a Writer has yet to take, once it has started.
	unread []leafData
}

// leafData is a run of whole rows of one column.
type leafData struct {
	def, rep []byte   // levels; empty where the column has none
	data     []byte   // the values that are not null, end to end
	lengths  []uint32 // of each value, for bytewise columns
}

// NewBuffer returns an empty buffer.
func (e *Encoder) NewBuffer() *Buffer {
	return &Buffer{leaves: make([]leafData, len(e.leaves))}
}

// Rows returns the number of rows that no Writer has taken.
func (b *Buffer) Rows() int { return b.rows }

// Size returns the bytes that the rows fill.
func (b *Buffer) Size() int { return sizeOf(b.leaves) }

// Held returns the memory that the buffer takes.
func (b *Buffer) Held() int {
	const sliceHeaders = 4 * 24
	n := 0
	for i := range b.leaves {
		d := &b.leaves[i]
		n += sliceHeaders + cap(d.def) + cap(d.rep) + cap(d.data) + 4*cap(d.lengths)
	}
	return n
}

// Release empties the buffer and gives up its memory.
func (b *Buffer) Release() {
	for _, d := range b.leaves {
		recycle(d.def)
		recycle(d.rep)
		recycle(d.data)
		recycle(d.lengths)
	}
	clear(b.leaves)
	b.rows, b.unread = 0, nil
}

// A Share is the part of a batch that goes to one buffer.
type Share struct {
	To   *Buffer
	Rows []int32 // nil: all
}

// Scatter copies rows of a batch in the encoder's schema to buffers. After an
// error those buffers are of no further use.
func (e *Encoder) Scatter(batch arrow.RecordBatch, shares []Share) error {
	rows := int(batch.NumRows())
	for _, share := range shares {
		if share.Rows == nil {
			share.To.rows += rows
		}
		share.To.rows += len(share.Rows)
	}
	for _, arr := range batch.Columns() {
		countParentsNulls(arr)
	}
	// Column by column, so that the source stays in the processor's cache.
	return spread(len(e.leaves), rows*len(e.leaves)*4, func(i int) error {
		s, err := newShredder(&e.leaves[i], batch)
		if err != nil {
			return err
		}
		defer s.release()
		if len(shares) > 4 && s.leaf.maxRep == 0 {
			s.warm()
		}
		for _, share := range shares {
			if err := s.shred(&share.To.leaves[i], share.Rows); err != nil {
				return err
			}
		}
		return nil
	})
}

// countParentsNulls has a slice of nested arrays count its nulls now. Arrow stores
// that count when first asked, and leaves on different goroutines share their parents.
func countParentsNulls(arr arrow.Array) {
	switch parent := arr.(type) {
	case *array.Struct:
		parent.NullN()
		for i := range parent.NumField() {
			countParentsNulls(parent.Field(i))
		}
	case array.ListLike:
		parent.NullN()
		countParentsNulls(parent.ListValues())
	}
}

// Absorb moves the rows of other to the end of b.
func (b *Buffer) Absorb(other *Buffer) {
	b.rows += other.rows
	for i, from := range other.leaves {
		d := &b.leaves[i]
		d.def, d.rep = appendPooled(d.def, from.def), appendPooled(d.rep, from.rep)
		d.data, d.lengths = appendPooled(d.data, from.data), appendPooled(d.lengths, from.lengths)
	}
	other.Release()
}

// Save writes the rows in a form that only this process's [Buffer.Load] reads.
func (b *Buffer) Save(to *bytes.Buffer) {
	sizes := append(make([]int64, 0, 1+4*len(b.leaves)), int64(b.rows))
	for _, d := range b.leaves {
		sizes = append(sizes, int64(len(d.def)), int64(len(d.rep)), int64(len(d.data)), int64(len(d.lengths)))
	}
	to.Write(unsafecast.Slice[byte](sizes))
	for _, d := range b.leaves {
		to.Write(d.def)
		to.Write(d.rep)
		to.Write(d.data)
		to.Write(unsafecast.Slice[byte](d.lengths))
	}
}

// Load adds the rows of one call of [Buffer.Save]. It returns io.EOF if r has ended.
func (b *Buffer) Load(r io.Reader) error {
	sizes := make([]int64, 1+4*len(b.leaves))
	if _, err := io.ReadFull(r, unsafecast.Slice[byte](sizes)); err != nil {
		return err
	}
	b.rows += int(sizes[0])
	for i := range b.leaves {
		d, size := &b.leaves[i], sizes[1+4*i:]
		var def, rep, data []byte
		var lengths []uint32
		d.def, def = extend(d.def, int(size[0]))
		d.rep, rep = extend(d.rep, int(size[1]))
		d.data, data = extend(d.data, int(size[2]))
		d.lengths, lengths = extend(d.lengths, int(size[3]))
		for _, part := range [...][]byte{def, rep, data, unsafecast.Slice[byte](lengths)} {
			if _, err := io.ReadFull(r, part); err != nil {
				if err == io.EOF {
					return io.ErrUnexpectedEOF
				}
				return err
			}
		}
	}
	return nil
}

func (d *leafData) size() int {
	return len(d.def) + len(d.rep) + len(d.data) + 4*len(d.lengths)
}

func sizeOf(leaves []leafData) int {
	n := 0
	for i := range leaves {
		n += leaves[i].size()
	}
	return n
}

// values returns the number of values that are not null.
func (d *leafData) values(l *leafSpec) int {
	if l.bytewise() {
		return len(d.lengths)
	}
	return len(d.data) / l.width
}

// cut divides d after its first rows.
func (d leafData) cut(l *leafSpec, rows int) (head, tail leafData) {
	levels := rows
	if l.maxRep > 0 {
		levels = rowStart(d.rep, rows)
		head.rep, tail.rep = d.rep[:levels], d.rep[levels:]
	}
	values := levels
	if l.maxDef > 0 {
		head.def, tail.def = d.def[:levels], d.def[levels:]
		values = bytes.Count(head.def, []byte{l.maxDef})
	}
	head.data, head.lengths = d.firstValues(l, values)
	tail.data, tail.lengths = d.data[len(head.data):], d.lengths[len(head.lengths):]
	return head, tail
}

func (d *leafData) firstValues(l *leafSpec, n int) (data []byte, lengths []uint32) {
	if l.bytewise() {
		lengths = d.lengths[:n]
	}
	size := n * l.width
	switch {
	case l.width > 0:
	case n == len(d.lengths):
		size = len(d.data)
	default:
		for _, length := range lengths {
			size += int(length)
		}
	}
	return d.data[:size], lengths
}

// rowStart returns the position in rep at which the given row starts, or would.
func rowStart(rep []byte, row int) int {
	for i, level := range rep {
		if level == 0 {
			if row == 0 {
				return i
			}
			row--
		}
	}
	return len(rep)
}

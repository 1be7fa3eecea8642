package datafile

import (
	"io"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/lakekit/lakekit/schema"
)

// A Writer makes one Parquet file. It keeps the open row group in memory,
// compressed, and first writes to its output when that group ends. After an
// error it is of no further use.
type Writer struct {
	encoder *Encoder
	out     output

	// The open row group.
	chunks     []chunkWriter
	rows       int
	packedSize int

	// What the footer needs of the row groups that have ended.
	groups  []format.RowGroup
	indexes []chunkIndexes
	tallies []tally

	taken int64 // bytes that came from buffers
}

// A Summary is what a manifest records of a file.
type Summary struct {
	Records, Size int64
	Metrics       []schema.Metrics
	SplitOffsets  []int64
}

// NewWriter starts a file.
func (e *Encoder) NewWriter(out io.Writer) *Writer {
	w := &Writer{encoder: e, out: output{to: out}, chunks: make([]chunkWriter, len(e.leaves)), tallies: make([]tally, len(e.leaves))}
	w.startGroup()
	return w
}

func (w *Writer) startGroup() {
	for i := range w.chunks {
		w.chunks[i] = chunkWriter{leaf: &w.encoder.leaves[i]}
	}
	w.rows, w.packedSize = 0, 0
}

// Write takes rows from b until it is empty or the file is [Writer.Full]. More
// is a guess at the rows that will follow, which helps to choose encodings.
// Once Write has taken from b, no rows can be added to it.
func (w *Writer) Write(b *Buffer, more int) error {
	e := w.encoder
	if b.unread == nil {
		b.unread = slices.Clone(b.leaves)
	}
	for b.rows > 0 && !w.Full() {
		// Rows are taken to shrink as those before them did, or at first not at all.
		rowSize := max(float64(sizeOf(b.unread))/float64(b.rows), 1)
		if w.taken > 0 {
			rowSize *= float64(w.size()) / float64(w.taken)
		}
		room := float64(min(int64(e.groupBytes-w.groupSize()), int64(e.fileBytes)-w.size()))
		fitting := int(min(max(room/rowSize, 1), float64(e.groupRows-w.rows)))
		rows := min(b.rows, fitting)
		kept := w.keptForNextGroup(rows, b.rows-rows, more)
		if rows -= kept; rows > 0 {
			if err := w.encode(b, rows, min(fitting, b.rows+min(more, fitting))); err != nil {
				return err
			}
		}
		if w.rows+kept >= e.groupRows || nearly(int64(w.groupSize()), e.groupBytes) {
			if err := w.Flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

// keptForNextGroup returns how many of the rows that would fill the open row group
// should start the next one instead. A group's first rows choose its encodings, and
// the few that may be left in a buffer would choose badly.
func (w *Writer) keptForNextGroup(rows, left, more int) int {
	limit := w.encoder.groupRows
	if w.rows+rows < limit || limit < 16*dictionarySample || left == 0 || more == 0 {
		return 0
	}
	return min(max(dictionarySample-left, 0), rows)
}

// nearly reports whether size is so close to limit that the rest is not worth a page.
func nearly(size int64, limit int) bool { return size >= int64(limit-limit/32) }

// Full reports whether the file has reached the table's target size.
func (w *Writer) Full() bool { return nearly(w.size(), w.encoder.fileBytes) }

func (w *Writer) size() int64 { return w.out.offset + int64(w.groupSize()) }

// groupSize estimates the open row group's size in the file.
func (w *Writer) groupSize() int {
	size := w.packedSize
	for i := range w.chunks {
		if dict := w.chunks[i].dict; dict != nil {
			size += len(dict.plain) / 2
		}
	}
	return size
}

// Held returns the memory that the open row group takes, which Flush frees,
// and the memory that the footer takes, which only Close does.
func (w *Writer) Held() (group, footer int) {
	const perPage, perChunk = 256, 1024
	group = w.packedSize + w.packedSize/8 // blocks are a little larger than their pages
	for i := range w.chunks {
		c := &w.chunks[i]
		group += perPage * len(c.pages)
		if c.dict != nil {
			group += c.dict.held()
		}
	}
	for _, index := range w.indexes {
		footer += perChunk + len(index.column) + len(index.offset)
	}
	return group, footer + perPage*len(w.chunks)
}

// encode moves rows from b to the open row group: first each column is cut
// into pages, then each page is compressed, both on every core.
func (w *Writer) encode(b *Buffer, rows, expectedRows int) error {
	e := w.encoder
	pages := (rows + e.pageRows - 1) / e.pageRows
	pageRows := (rows + pages - 1) / pages
	before := sizeOf(b.unread)
	work := int(int64(before) * int64(rows) / int64(b.rows))
	err := spread(len(w.chunks), work, func(i int) error {
		var d leafData
		if rows == b.rows {
			d, b.unread[i] = b.unread[i], d
		} else {
			d, b.unread[i] = b.unread[i].cut(&e.leaves[i], rows)
		}
		return w.chunks[i].add(e, d, rows, pageRows, expectedRows)
	})
	if err != nil {
		return err
	}
	b.rows -= rows
	w.rows += rows
	w.taken += int64(before - sizeOf(b.unread))
	return w.packPages()
}

// packPages compresses the pages that are not yet, the largest first so that
// the cores finish together.
func (w *Writer) packPages() error {
	type job struct {
		leaf *leafSpec
		page *outPage
	}
	jobs, work := make([]job, 0, len(w.chunks)), 0
	for _, c := range w.chunks {
		for i := len(c.pages) - 1; i >= 0 && c.pages[i].packed == nil; i-- {
			jobs = append(jobs, job{c.leaf, &c.pages[i]})
			work += len(c.pages[i].body)
		}
	}
	slices.SortFunc(jobs, func(a, b job) int { return len(b.page.body) - len(a.page.body) })
	err := spread(len(jobs), work, func(i int) error { return jobs[i].page.pack(jobs[i].leaf, w.encoder.packer) })
	for _, j := range jobs {
		w.packedSize += len(j.page.packed)
	}
	return err
}

// Flush ends the open row group, if it has rows, and writes it out.
func (w *Writer) Flush() error {
	if err := w.endGroup(); err != nil {
		return err
	}
	return w.out.flush()
}

// Close writes what is left and the footer. It does not close the output.
func (w *Writer) Close() (Summary, error) {
	if err := w.endGroup(); err != nil {
		return Summary{}, err
	}
	s := Summary{Metrics: make([]schema.Metrics, 0, len(w.tallies))}
	for _, group := range w.groups {
		s.Records += group.NumRows
		s.SplitOffsets = append(s.SplitOffsets, group.FileOffset)
	}
	if err := w.writeFooter(s.Records); err != nil {
		return Summary{}, err
	}
	s.Size = w.out.offset
	for i := range w.encoder.leaves {
		if l := &w.encoder.leaves[i]; l.metrics != metricsNone {
			var size int64
			for _, group := range w.groups {
				size += group.Columns[i].MetaData.TotalCompressedSize
			}
			s.Metrics = append(s.Metrics, metricsOf(l, size, w.tallies[i]))
		}
	}
	return s, w.out.flush()
}

// output gathers small writes, counts bytes, and keeps the first error for flush to return.
type output struct {
	to      io.Writer
	pending []byte
	offset  int64
	err     error
}

func (o *output) write(p []byte) {
	const enough = 192 << 10
	o.offset += int64(len(p))
	if o.pending = appendPooled(o.pending, p); len(o.pending) >= enough {
		o.send()
	}
}

func (o *output) send() {
	if o.err == nil && len(o.pending) > 0 {
		_, o.err = o.to.Write(o.pending)
	}
	o.pending = o.pending[:0]
}

func (o *output) flush() error {
	o.send()
	recycle(o.pending)
	o.pending = nil
	return o.err
}

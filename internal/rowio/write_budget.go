package rowio

import "math"

const (
	defaultWriteBudget = 512 << 20

	// strideRows is how many rows a partition gathers before they are encoded:
	// a few pages, so that even one column keeps several cores busy.
	strideRows = 50_000
	// A slice is the part of a batch that is split and copied at once.
	firstSliceRows, maxSliceRows = 256, 1 << 16

	manyMoreRows = math.MaxInt32
)

// writeLimits divide the budget. Together they take under half of it, because
// the garbage collector lets the heap grow to twice what is in use.
type writeLimits struct {
	buffered int // rows that wait in the partitions' buffers
	inFlight int // buffers that jobs have taken
	encoded  int // open row groups, dictionaries and footers

	stride        int // a buffer of this size is encoded without waiting for more
	worthEncoding int // a smaller buffer would make poor pages, and is spilled
	openFiles     int // files kept open between row groups; to an object store each has large buffers
}

func newWriteLimits(bytes int64, columns int) writeLimits {
	budget := int(min(max(bytes, 64<<10), math.MaxInt))
	return writeLimits{
		buffered: budget / 6, inFlight: budget / 16, encoded: budget / 5,
		stride:        min(budget/32, 64<<20),
		worthEncoding: max(128<<10, columns*4<<10),
		openFiles:     min(max(budget>>26, 1), 64),
	}
}

// nextSliceRows sizes slices by the bytes that the last one's rows took.
func (l writeLimits) nextSliceRows(current, rows int64, bytes int) int64 {
	fitting := rows * int64(l.stride/2) / int64(max(bytes, 1))
	return max(min(fitting, max(current, 16*rows), maxSliceRows), 1)
}

// keepWithinBudget frees an eighth of any share of the budget that has run out,
// taking from the partitions that hold the most. Freeing little lets the others
// go on growing, and so gives larger pages and row groups.
func (w *Writer) keepWithinBudget() error {
	if w.buffered > w.limits.buffered {
		if err := w.shedBuffers(); err != nil {
			return err
		}
	}
	if w.encoded.Load() > int64(w.limits.encoded) {
		return w.shedRowGroups()
	}
	return nil
}

func (w *Writer) shedBuffers() error {
	for _, p := range largestFirst(w.partitions, func(p *partitionWriter) int { return p.held }) {
		if w.buffered <= w.limits.buffered/8*7 {
			break
		}
		var err error
		if p.size >= w.limits.worthEncoding {
			err = w.submit(p, keepOpen, 2*p.buffer.Rows())
		} else {
			p.spilled, err = w.spill.save(p.spilled, w.takeBuffer(p))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) shedRowGroups() error {
	excess := int(w.encoded.Load()) - w.limits.encoded/8*7
	var jobs []chan struct{}
	for _, p := range largestFirst(w.partitions, func(p *partitionWriter) int { return int(p.encoded.Load()) }) {
		if excess <= 0 || p.rank == 0 {
			break
		}
		excess -= p.rank
		if err := w.submit(p, endRowGroup, 0); err != nil {
			return err
		}
		jobs = append(jobs, p.lastJob)
	}
	for _, job := range jobs {
		if err := w.await(job); err != nil {
			return err
		}
	}
	return nil
}

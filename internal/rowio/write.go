package rowio

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/lakekit/lakekit/internal/datafile"
	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/storage"
)

// WriteOptions are the settings of a [Writer] that are not the table's.
type WriteOptions struct {
	// Budget is the memory that the writer may use, in bytes; 0 means 512 MiB.
	Budget int64
	// Rewrite says that batches are in [RewriteSchema], so that rows keep their
	// lineage. Where it is null they inherit it, as new rows do.
	Rewrite bool
	// Name starts the files' names, and must be unique. By default it is a UUID.
	Name string
	// Order takes the place of the table's sort order. Its keys must bring the rows of
	// a partition together.
	Order KeyFunc
}

// A Writer turns batches into the data files of one commit. It is for use by
// one goroutine, and must end with Close or Abort.
type Writer struct {
	ctx    context.Context // ends with the first failure of a job
	cancel context.CancelFunc
	err    error // why the writer has ended

	batch    *storage.Batch
	meta     *metadata.Table
	splitter *partition.Splitter
	encoder  *datafile.Encoder
	limits   writeLimits
	name     string // what the files' names start with

	// sorter, if the table has an order, holds every row until Close.
	sorter  *Sorter
	orderID int
	growing *partitionWriter // the one that sorted rows may still come for

	byKey      map[string]*partitionWriter
	partitions []*partitionWriter // in order of appearance
	rows       int64
	sliceRows  int64 // how many rows to take from a batch at once
	buffered   int   // memory of the partitions' buffers

	// Shared with the jobs.
	jobs      *errgroup.Group
	inFlight  *semaphore.Weighted
	openFiles *semaphore.Weighted
	encoded   atomic.Int64 // memory of the unfinished files
	files     atomic.Int64
	spill     spillFile
}

var errWriterClosed = errors.New("the data file writer is closed")

// NewWriter returns a writer for the table's current schema, partition spec
// and sort order. The files are made through batch, whose Discard removes them.
func NewWriter(ctx context.Context, batch *storage.Batch, meta *metadata.Table, o WriteOptions) (*Writer, error) {
	splitter, err := partition.NewSplitter(meta.Spec(), meta.Schema())
	if err != nil {
		return nil, err
	}
	columns := meta.Schema()
	if o.Rewrite {
		columns = RewriteSchema(meta)
	}
	encoder, err := datafile.NewEncoder(columns, meta.Properties)
	if err != nil {
		return nil, err
	}
	w := &Writer{
		batch: batch, meta: meta, splitter: splitter, encoder: encoder, name: cmp.Or(o.Name, uuid.NewString()),
		byKey: map[string]*partitionWriter{}, sliceRows: firstSliceRows,
	}
	ctx, w.cancel = context.WithCancel(ctx)
	w.jobs, w.ctx = errgroup.WithContext(ctx)
	w.jobs.SetLimit(runtime.GOMAXPROCS(0) + 2)
	budget := cmp.Or(max(o.Budget, 0), defaultWriteBudget)
	// A sorter leaves garbage all the time, so it gets less than the half that it frees.
	if w.startSorter(o.Order, budget/3) {
		budget = (budget + 1) / 2
	}
	w.limits = newWriteLimits(budget, encoder.Columns())
	w.inFlight = semaphore.NewWeighted(int64(w.limits.inFlight))
	w.openFiles = semaphore.NewWeighted(int64(w.limits.openFiles))
	return w, nil
}

// Write copies the rows of b, a batch in the table's schema. The Row of a
// [schema.ValueError] counts from the first row that the writer was given.
// After any error the writer is aborted.
func (w *Writer) Write(b arrow.RecordBatch) error {
	if w.sorter == nil || w.err != nil {
		return w.distribute(b)
	}
	if err := w.sorter.Add(b); err != nil {
		w.end(err)
	}
	return w.err
}

// distribute copies rows to their partitions, a slice at a time.
func (w *Writer) distribute(b arrow.RecordBatch) error {
	for from, n := int64(0), b.NumRows(); from < n && w.err == nil; {
		slices := (n - from + w.sliceRows - 1) / w.sliceRows
		to := from + (n-from)/slices
		var err error
		if to-from == n {
			err = w.add(b)
		} else {
			slice := b.NewSlice(from, to)
			err = w.add(slice)
			slice.Release()
		}
		if err != nil {
			w.end(err)
		}
		from = to
	}
	return w.err
}

func (w *Writer) add(b arrow.RecordBatch) error {
	if err := context.Cause(w.ctx); err != nil {
		return err
	}
	groups, err := w.splitter.Split(b)
	if err != nil {
		return countRowsFrom(w.rows, err)
	}
	shares, touched := make([]datafile.Share, len(groups)), make([]*partitionWriter, len(groups))
	added := 0
	for i, g := range groups {
		p := w.partitionOf(g.Tuple)
		if p.buffer == nil {
			p.buffer = w.encoder.NewBuffer()
		}
		shares[i], touched[i] = datafile.Share{To: p.buffer, Rows: g.Rows}, p
		added -= p.size
	}
	if err := w.encoder.Scatter(b, shares); err != nil {
		return err
	}
	for _, p := range touched {
		w.buffered -= p.held
		p.size, p.held = p.buffer.Size(), p.buffer.Held()
		w.buffered += p.held
		added += p.size
		if p.buffer.Rows() >= strideRows || p.size >= w.limits.stride {
			if err := w.submit(p, keepOpen, manyMoreRows); err != nil {
				return err
			}
		}
	}
	if w.sorter != nil {
		if err := w.endPassedPartitions(shares, touched, b.NumRows()); err != nil {
			return err
		}
	}
	w.rows += b.NumRows()
	w.sliceRows = w.limits.nextSliceRows(w.sliceRows, b.NumRows(), added)
	return w.keepWithinBudget()
}

// countRowsFrom corrects the row that err may name, for a batch that starts at first.
func countRowsFrom(first int64, err error) error {
	if bad, ok := errors.AsType[*schema.ValueError](err); ok {
		bad.Row += first
	}
	return err
}

func (w *Writer) partitionOf(tuple partition.Tuple) *partitionWriter {
	key := tuple.Key()
	p := w.byKey[key]
	if p == nil {
		p = &partitionWriter{w: w, tuple: tuple}
		w.byKey[key], w.partitions = p, append(w.partitions, p)
	}
	return p
}

// Close finishes the files. They are durable once the batch's Wait returns.
func (w *Writer) Close() ([]manifest.DataFile, error) {
	if w.err != nil {
		return nil, w.err
	}
	err := w.distributeSorted()
	if err == nil {
		err = w.closePartitions()
	}
	if err != nil {
		w.end(err)
		return nil, err
	}
	var files []manifest.DataFile
	for _, p := range w.partitions {
		files = append(files, p.finished...)
	}
	w.end(errWriterClosed)
	return files, nil
}

func (w *Writer) closePartitions() error {
	// Those that hold the most memory go first, to make room for the spilled.
	order := largestFirst(w.partitions, func(p *partitionWriter) int { return p.held + int(p.encoded.Load()) })
	for i, p := range order {
		var err error
		if i < len(order)-1 {
			err = w.submit(p, endFile, 0)
		} else { // A small append starts no goroutine.
			err = w.newJob(p, endFile, 0)()
		}
		if err != nil {
			return err
		}
	}
	return w.jobs.Wait()
}

// largestFirst reads each size once, since jobs may be changing them.
func largestFirst(partitions []*partitionWriter, size func(*partitionWriter) int) []*partitionWriter {
	order := slices.Clone(partitions)
	for _, p := range order {
		p.rank = size(p)
	}
	slices.SortFunc(order, func(a, b *partitionWriter) int { return cmp.Compare(b.rank, a.rank) })
	return order
}

// Abort stops the writer and removes its unfinished and temporary files; the
// batch's Discard removes the finished ones. After Close it does nothing.
func (w *Writer) Abort() {
	if w.err == nil {
		w.end(errWriterClosed)
	}
}

func (w *Writer) end(reason error) {
	w.err = reason
	w.cancel()
	_ = w.jobs.Wait() // A job's failure is the reason, or came of it.
	for _, p := range w.partitions {
		if p.file != nil {
			p.file.abort()
		}
	}
	if w.sorter != nil {
		w.sorter.Close()
	}
	w.spill.remove()
	w.byKey, w.partitions = nil, nil
}

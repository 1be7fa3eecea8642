package rowio

import (
	"context"
	"errors"
	"iter"
	"math"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"golang.org/x/sync/errgroup"

	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/internal/parallel"
)

// A KeyFunc returns a key for each row of a batch. It is called from several
// goroutines at once, on batches other than those that the sorter was given.
type KeyFunc func(arrow.RecordBatch) (*array.Binary, error)

// A Sorter puts rows in the order of their keys, compared as bytes. Rows with
// equal keys stay in the order in which they came. It is for use by one
// goroutine, and must end with Close.
type Sorter struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	keysOf KeyFunc
	limits sortLimits

	pending      []arrow.RecordBatch // the rows of the next run
	pendingBytes int
	rows         int64 // in the runs
	runs         []*run
	keepRuns     bool

	// Shared with the jobs.
	jobs  errgroup.Group
	kept  atomic.Int64 // bytes of the runs that stay in memory
	spill spillFile
}

// sortLimits divide three quarters of the budget, of which about half is in use at once,
// as with writeLimits. The rest is headroom: the heap grows to twice what is in use, and
// the runtime and the caller's rows come on top of that.
type sortLimits struct {
	workers int
	run     int // rows sorted at once; a job holds them twice over
	kept    int // sorted runs in memory
	block   int // the part of a run that a merge holds
	fanIn   int // runs merged at once
	merged  int // a batch that a merge yields
}

const (
	// sortRowBytes is what a row takes to sort, besides itself: a key and two entries.
	sortRowBytes = 48
	// arrayBytes is what an Arrow array takes besides its values.
	arrayBytes = 256
)

func newSortLimits(bytes int64) sortLimits {
	budget, cores := int(min(max(bytes-bytes/4, 4<<10), math.MaxInt)), runtime.GOMAXPROCS(0)
	l := sortLimits{workers: min(cores, 8), kept: budget / 4, block: min(budget/256, 256<<10)}
	l.run = min(budget/4/(2*l.workers+1), 32<<20)
	l.fanIn = budget / 8 / l.block
	l.merged = min(budget/8/(6*cores), 4<<20)
	return l
}

// NewSorter returns a sorter that stays within budget bytes of memory.
func NewSorter(ctx context.Context, keysOf KeyFunc, budget int64) *Sorter {
	s := &Sorter{keysOf: keysOf, limits: newSortLimits(budget)}
	s.ctx, s.cancel = context.WithCancelCause(ctx)
	s.jobs.SetLimit(s.limits.workers)
	return s
}

// KeepRuns lets Sorted be called again, at the cost of freeing no rows until Close.
func (s *Sorter) KeepRuns() { s.keepRuns = true }

// Add copies the rows of b. Every batch must have the same schema. An error of
// the KeyFunc comes from a later call or from Sorted; the Row of a
// schema.ValueError then counts from the first row that was added.
func (s *Sorter) Add(b arrow.RecordBatch) error {
	for from, to := range Cut(b, s.limits.run/4, sortRowBytes) {
		if s.ctx.Err() != nil {
			break
		}
		piece, err := concatenate([]rowRange{{b, from, to}})
		if err != nil {
			s.cancel(err)
			break
		}
		s.pending = append(s.pending, piece)
		s.pendingBytes += sizeOf(b, from, to) + (to-from)*sortRowBytes + int(b.NumCols())*arrayBytes
		if s.pendingBytes >= s.limits.run {
			s.jobs.Go(s.newJob())
		}
	}
	return context.Cause(s.ctx)
}

// newJob takes the pending rows, for a job that makes a run of them.
func (s *Sorter) newJob() func() error {
	pieces, first, r := make([]rowRange, len(s.pending)), s.rows, new(run)
	for i, piece := range s.pending {
		pieces[i] = rowRange{piece, 0, int(piece.NumRows())}
		s.rows += piece.NumRows()
	}
	s.pending, s.pendingBytes, s.runs = nil, 0, append(s.runs, r)
	return func() error {
		b, err := concatenate(pieces)
		if clear(pieces); err == nil {
			err = s.sortInto(r, b)
		}
		if err != nil {
			s.cancel(countRowsFrom(first, err))
		}
		return err
	}
}

func (s *Sorter) sortInto(r *run, b arrow.RecordBatch) error {
	keys, err := s.keysOf(b)
	if err != nil {
		return err
	}
	fields := append(b.Schema().Fields(), arrow.Field{Name: "key", Type: keys.DataType()})
	b = array.NewRecordBatch(arrow.NewSchema(fields, nil), append(slices.Clip(b.Columns()), keys), b.NumRows())
	if order := orderOf(keys); order != nil {
		b = column.TakeBatch(b, order)
	}
	size := int64(sizeOf(b, 0, keys.Len()))
	if s.kept.Add(size) <= int64(s.limits.kept) {
		r.rows = b
		return nil
	}
	s.kept.Add(-size)
	return s.save(r, parallel.Values([]arrow.RecordBatch{b}))
}

// Sorted yields the rows in order, once, with their keys as a further, last
// column. The batches may be kept, and need no release.
func (s *Sorter) Sorted() iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		err := s.finishRuns()
		if err == nil {
			err = s.reduceRuns()
		}
		if err != nil {
			yield(nil, err)
			return
		}
		s.merge(s.runs)(yield)
	}
}

// Unsorted yields the same rows as Sorted in no order, which spares the merge. It
// is for a sorter that keeps its runs.
func (s *Sorter) Unsorted() iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		if err := s.finishRuns(); err != nil {
			yield(nil, err)
			return
		}
		for _, r := range s.runs {
			next := s.open(r)
			for b, err := next(); b != nil || err != nil; b, err = next() {
				if !yield(b, err) || err != nil {
					return
				}
			}
		}
	}
}

func (s *Sorter) finishRuns() error {
	if len(s.pending) > 0 {
		_ = s.newJob()() // A small input starts no goroutine.
	}
	_ = s.jobs.Wait() // A job's failure is the context's cause.
	return context.Cause(s.ctx)
}

// reduceRuns merges neighbouring runs until one merge can take them all.
func (s *Sorter) reduceRuns() error {
	for at := 0; len(s.runs) > s.limits.fanIn; at++ {
		n := min(len(s.runs)-s.limits.fanIn+1, s.limits.fanIn)
		if at+n > len(s.runs) {
			at = 0
		}
		merged := new(run)
		if err := s.save(merged, s.merge(s.runs[at:at+n])); err != nil {
			return err
		}
		s.runs = slices.Replace(s.runs, at, at+n, merged)
	}
	return nil
}

// Close stops the sorter and removes its temporary file. It may be called again.
func (s *Sorter) Close() {
	s.cancel(errors.New("the sorter is closed"))
	_ = s.jobs.Wait() // Nobody wants their rows any more.
	s.spill.remove()
	s.pending, s.runs = nil, nil
}

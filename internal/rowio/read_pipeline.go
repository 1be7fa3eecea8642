package rowio

import (
	"context"
	"iter"
	"runtime"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakekit/lakekit/internal/datafile"
	"github.com/lakekit/lakekit/internal/parallel"
)

// batchBytes returns the size of batch to aim at. Two parts are in flight for
// each core, and each may overshoot and has pages behind it.
func batchBytes(budget int64) int {
	const least, most = 16 << 10, 4 << 20
	inFlight := 2 * int64(runtime.GOMAXPROCS(0))
	return int(min(max(budget/(inFlight*(datafile.MostBatches+2)), least), most))
}

// step is a part of a file, or else the news that the file has no more.
type step struct {
	file *datafile.File
	part *datafile.Part
	// batch is the part's first, read ahead. It is nil if no row passed.
	batch     arrow.RecordBatch
	positions []int64
}

// A locator gives the positions that go with the batch that a part has just read.
type locator func(*datafile.Part, arrow.RecordBatch) []int64

// pipeline decodes the parts of files on every core, and hands them to a
// consumer in order.
type pipeline struct {
	// stop cancels the work in flight.
	stop func()
	// The others may be nil. locate is called on any goroutine.
	locate   locator
	progress func(rows int64)
	finished func(*datafile.File)
}

// run returns only once no work is left running.
func (p pipeline) run(ctx context.Context, files iter.Seq2[*datafile.File, error], yield func(Located, error) bool) {
	var rowsBefore int64
	var filesBefore int
	for s, err := range parallel.Map(ctx, stepsOf(files), func(s step) (_ step, err error) {
		if s.part != nil {
			err = p.read(ctx, &s)
		}
		return s, err
	}) {
		more := true
		switch {
		case err != nil:
		case s.part != nil:
			if more, err = p.deliver(ctx, s, filesBefore, yield); more && err == nil {
				p.report(rowsBefore + s.part.Position())
			}
		default:
			rowsBefore, filesBefore = rowsBefore+s.file.Rows(), filesBefore+1
			p.report(rowsBefore)
			if p.finished != nil {
				p.finished(s.file)
			}
		}
		if !more || err != nil {
			p.stop()
			if more {
				yield(Located{}, err)
			}
			return
		}
	}
}

// read gives a step its part's next batch.
func (p pipeline) read(ctx context.Context, s *step) (err error) {
	if s.batch, err = s.part.Next(ctx); s.batch != nil && p.locate != nil {
		s.positions = p.locate(s.part, s.batch)
	}
	return err
}

func (p pipeline) report(rows int64) {
	if p.progress != nil {
		p.progress(rows)
	}
}

func stepsOf(files iter.Seq2[*datafile.File, error]) iter.Seq2[step, error] {
	return func(yield func(step, error) bool) {
		for f, err := range files {
			if err != nil {
				yield(step{}, err)
				return
			}
			for part, err := range f.Parts() {
				if !yield(step{file: f, part: part}, err) || err != nil {
					return
				}
			}
			if !yield(step{file: f}, nil) {
				return
			}
		}
	}
}

// deliver yields a part's batches and closes it. Only rows that turn out far
// larger than their file suggested leave more than the one that was read ahead.
func (p pipeline) deliver(ctx context.Context, s step, task int, yield func(Located, error) bool) (more bool, err error) {
	for {
		if more = true; s.batch != nil {
			more = yield(Located{Task: task, Positions: s.positions, Batch: s.batch}, nil)
			s.batch.Release()
		}
		if !more || s.part.Done() {
			return more, s.part.Close()
		}
		if err := p.read(ctx, &s); err != nil {
			return true, err
		}
	}
}

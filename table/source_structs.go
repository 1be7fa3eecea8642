package table

import (
	"context"
	"iter"
	"runtime"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakekit/lakekit/internal/merge"
	"github.com/lakekit/lakekit/internal/parallel"
	"github.com/lakekit/lakekit/schema"
)

// Batches of structs start small, in case the rows are large, and then aim at a
// size that stays in the processor's cache.
const (
	firstBatchRows  = 256
	mostBatchRows   = 32 << 10
	leastBatchBytes = 256 << 10
	bytesInFlight   = 8 << 20 // shared by two batches for each core
)

// A structFeed turns one pass over some structs into batches.
type structFeed[T any] struct {
	batchRows int   // how long the next run should be
	encoded   []T   // the last run that is no longer needed
	done      int64 // rows yielded
}

func newStructFeed[T any]() *structFeed[T] { return &structFeed[T]{batchRows: firstBatchRows} }

// cut yields a slice in runs.
func (f *structFeed[T]) cut(rows []T) iter.Seq2[[]T, error] {
	return func(yield func([]T, error) bool) {
		for len(rows) > 0 {
			run := rows[:min(len(rows), f.batchRows)]
			if rows = rows[len(run):]; !yield(run, nil) {
				return
			}
		}
	}
}

// gather yields an iterator's rows in runs, whose memory it reuses.
func (f *structFeed[T]) gather(rows iter.Seq2[T, error]) iter.Seq2[[]T, error] {
	return func(yield func([]T, error) bool) {
		var run []T
		for row, err := range rows {
			if err != nil {
				yield(nil, err)
				return
			}
			if run = append(run, row); len(run) >= f.batchRows {
				if !yield(run, nil) {
					return
				}
				run, f.encoded = f.encoded[:0], nil
			}
		}
		if len(run) > 0 {
			yield(run, nil)
		}
	}
}

// A structRun is some structs on their way to being a batch.
type structRun[T any] struct {
	rows  []T
	batch arrow.RecordBatch
}

// batches encodes runs on every core, and yields them in order.
func (f *structFeed[T]) batches(ctx context.Context, s *schema.Schema, runs iter.Seq2[[]T, error]) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		encoder, err := encoderFor[T](s)
		if err != nil {
			yield(nil, err)
			return
		}
		encode := func(rows []T) (structRun[T], error) {
			batch, err := encoder.Encode(rows)
			return structRun[T]{rows, batch}, err
		}
		// The first run is encoded in place: it sizes the others, and a small write starts no goroutine.
		later := func(yieldLater func([]T, error) bool) {
			for rows, err := range runs {
				if f.done > 0 || err != nil {
					if !yieldLater(rows, err) {
						return
					}
				} else if run, err := encode(rows); !f.deliver(run, err, yield) {
					return
				}
			}
		}
		for run, err := range parallel.Map(ctx, later, encode) {
			if !f.deliver(run, err, yield) {
				return
			}
		}
	}
}

// encoderFor leaves out, for an upsert, the columns that T has no field for.
func encoderFor[T any](s *schema.Schema) (_ *schema.Encoder[T], err error) {
	if merge.IsOffered(s) {
		if s, err = schema.ProjectionOf[T](s); err != nil {
			return nil, err
		}
	}
	return schema.NewEncoder[T](s)
}

// deliver yields a run's batch, and sizes the next runs by it.
func (f *structFeed[T]) deliver(run structRun[T], err error, yield func(arrow.RecordBatch, error) bool) (more bool) {
	if err != nil {
		if run.rows != nil { // else it is the iterator's, whose rows are others
			err = afterRows(f.done, err)
		}
		yield(nil, err)
		return false
	}
	defer run.batch.Release()
	bytes := uint64(1)
	for _, arr := range run.batch.Columns() {
		bytes += arr.Data().SizeInBytes()
	}
	target := uint64(max(bytesInFlight/(2*runtime.GOMAXPROCS(0)), leastBatchBytes))
	f.batchRows = int(min(uint64(len(run.rows))*target/bytes+1, mostBatchRows))
	f.encoded, f.done = run.rows, f.done+int64(len(run.rows))
	return yield(run.batch, nil)
}

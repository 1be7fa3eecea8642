package rowio

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"

	"github.com/lakekit/lakekit/filter"
	"github.com/lakekit/lakekit/internal/datafile"
	"github.com/lakekit/lakekit/internal/parallel"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/snapshot"
	"github.com/lakekit/lakekit/storage"
)

const defaultReadBudget = defaultWriteBudget

// ReadOptions says what [Read] yields.
type ReadOptions struct {
	// Filter is bound to Schema. Projection is the schema of the batches: Schema
	// if it is nil. It may have no columns.
	Schema, Projection *schema.Schema
	Filter             *filter.Bound
	// Budget is the bytes of memory to stay within; 0 is the default.
	Budget int64
	// Stats, if set, has the scan's counts added by the time that it ends.
	Stats *ReadStats
	// Progress, if set, is told how many of the tasks' rows have been dealt with.
	// It is called on the consumer's goroutine.
	Progress func(rows int64)
}

// ReadStats counts what a scan read and skipped inside data files.
type ReadStats = datafile.ReadStats

// Read yields the rows of tasks that pass the filter, in order, and ends at the
// first error. No batch is empty.
func Read(ctx context.Context, files storage.Files, meta *metadata.Table, tasks []snapshot.Task, o ReadOptions) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		scan, err := newScan(meta, o)
		if err != nil {
			yield(nil, err)
			return
		}
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		r := taskReader{files: files, meta: meta, scan: scan, stats: cmp.Or(o.Stats, new(ReadStats)), open: map[*datafile.File]storage.File{}}
		defer r.closeAll()
		opened := parallel.Map(ctx, infallible(tasks), func(t snapshot.Task) (*datafile.File, error) { return r.openTask(ctx, t) })
		pipeline{stop: stop, progress: o.Progress, finished: r.close}.run(ctx, opened, yield)
	}
}

// ReadParquet reads a file from any writer in a schema of its own, which holds
// every value exactly. The file must stay open while its batches are read.
func ReadParquet(ctx context.Context, f storage.File, name string) (*schema.Schema, iter.Seq2[arrow.RecordBatch, error], error) {
	// Its rows are bound for a writer, which needs most of the budget.
	file, s, err := datafile.OpenAsIs(ctx, f, name, batchBytes(defaultReadBudget/4))
	if err != nil {
		return nil, nil, err
	}
	return s, func(yield func(arrow.RecordBatch, error) bool) {
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		pipeline{stop: stop}.run(ctx, infallible([]*datafile.File{file}), yield)
	}, nil
}

func infallible[T any](all []T) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for _, one := range all {
			if !yield(one, nil) {
				return
			}
		}
	}
}

func newScan(meta *metadata.Table, o ReadOptions) (*datafile.Scan, error) {
	mapping, err := StoredMapping(meta.Properties)
	if err != nil {
		return nil, err
	}
	options := datafile.ScanOptions{
		Mapping:    mapping,
		Schema:     o.Schema,
		Projection: cmp.Or(o.Projection, o.Schema),
		Filter:     o.Filter,
		BatchBytes: batchBytes(cmp.Or(o.Budget, defaultReadBudget)),
	}
	return datafile.NewScan(options)
}

// taskReader opens the files of one scan, and sees that each is closed.
type taskReader struct {
	files storage.Files
	meta  *metadata.Table
	scan  *datafile.Scan
	stats *ReadStats

	mu   sync.Mutex
	open map[*datafile.File]storage.File
}

func (r *taskReader) openTask(ctx context.Context, t snapshot.Task) (*datafile.File, error) {
	constants, err := r.identityValues(t)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", t.Path, err)
	}
	stored, err := r.files.Open(ctx, t.Path, t.Size)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", t.Path, err)
	}
	f, err := r.scan.Open(datafile.Input{
		File: stored, Location: t.Path, Cache: r.files.Cache, Rows: t.Records, Constants: constants, AllMatch: t.AllMatch,
		Lineage: datafile.Lineage{FirstRowID: t.FirstRowID, SequenceNumber: t.SequenceNumber},
	})
	if err != nil {
		_ = stored.Close() // nothing was written to it
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.open[f] = stored
	return f, nil
}

// identityValues returns the columns that a task's partition gives outright.
func (r *taskReader) identityValues(t snapshot.Task) (map[int]schema.Value, error) {
	if len(t.Partition) == 0 {
		return nil, nil
	}
	spec, err := r.meta.SpecByID(t.SpecID)
	if err != nil {
		return nil, err
	}
	constants := map[int]schema.Value{}
	for i, field := range spec.Fields() {
		if _, ok := field.Transform.(iceberg.IdentityTransform); ok && i < len(t.Partition) {
			constants[field.SourceID()] = t.Partition[i]
		}
	}
	return constants, nil
}

func (r *taskReader) close(f *datafile.File) {
	r.mu.Lock()
	stored := r.open[f]
	delete(r.open, f)
	r.mu.Unlock()
	r.stats.Add(f.Stats())
	_ = stored.Close() // nothing was written to it
}

// closeAll closes what a scan that ended early has left open, once its work has stopped.
func (r *taskReader) closeAll() {
	for f := range r.open {
		r.close(f)
	}
}

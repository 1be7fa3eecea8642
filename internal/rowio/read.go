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

const (
	defaultReadBudget = defaultWriteBudget
	// leastFooterBytes is what the decoded footer of a narrow file takes.
	leastFooterBytes = 4 << 10
)

// Positions is a set of rows of one file, counted from 0.
type Positions = datafile.Positions

// ReadOptions says what [Read] and [Locate] yield.
type ReadOptions struct {
	// Filter is bound to Schema. Projection is the schema of the batches: Schema
	// if it is nil. It may have no columns.
	Schema, Projection *schema.Schema
	Filter             *filter.Bound
	// PruneOnly has Filter skip what statistics rule out, and test no row.
	PruneOnly bool
	// Only and Except limit the rows by position. Each is nil or has a set for every
	// task, where nil is no limit. Pages that hold no wanted row are not read.
	Only, Except []*Positions
	// Budget is the bytes of memory to stay within; 0 is the default.
	Budget int64
	// Stats, if set, has the scan's counts added by the time that it ends.
	Stats *ReadStats
	// Progress, if set, is told how many of the tasks' rows have been dealt with.
	// It is called on the consumer's goroutine.
	Progress func(rows int64)

	// complete is for delete files, which must have every column that is read.
	complete bool
}

// ReadStats counts what a scan read and skipped inside data files.
type ReadStats = datafile.ReadStats

// Located is a batch of rows from one data file.
type Located struct {
	Task      int     // the file's place among the tasks
	Positions []int64 // of each row in the file, ascending; the consumer may keep them
	Batch     arrow.RecordBatch
}

// Locate yields the rows of tasks that pass the filter and are not deleted, in
// order, and ends at the first error. No batch is empty.
func Locate(ctx context.Context, files storage.Files, meta *metadata.Table, tasks []snapshot.Task, o ReadOptions) iter.Seq2[Located, error] {
	return source{files, meta}.read(ctx, tasks, o, func(p *datafile.Part, _ arrow.RecordBatch) []int64 { return p.Positions(nil) })
}

// Read is [Locate] without the positions.
func Read(ctx context.Context, files storage.Files, meta *metadata.Table, tasks []snapshot.Task, o ReadOptions) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		source{files, meta}.read(ctx, tasks, o, nil)(batchesTo(yield))
	}
}

func batchesTo(yield func(arrow.RecordBatch, error) bool) func(Located, error) bool {
	return func(l Located, err error) bool { return yield(l.Batch, err) }
}

// source reads one table's data and delete files.
type source struct {
	files storage.Files
	meta  *metadata.Table
}

func (s source) read(ctx context.Context, tasks []snapshot.Task, o ReadOptions, locate locator) iter.Seq2[Located, error] {
	return func(yield func(Located, error) bool) {
		s, o := s, o
		if int64(len(tasks))*leastFooterBytes > s.files.Cache.Size()/2 {
			s.files.Cache = nil // their footers would push out all else, and then each other
		}
		deletes := s.newDeleteReader(tasks, o)
		plan := planReading(tasks, deletes.budgetLeft())
		o.Budget = plan.batches
		scan, err := newScan(s.meta, o)
		if err != nil {
			yield(Located{}, err)
			return
		}
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		r := taskReader{
			source: s, options: o, scan: scan, deletes: deletes,
			stats: cmp.Or(o.Stats, new(ReadStats)), open: map[*datafile.File]storage.File{},
		}
		defer r.closeAll()
		if plan.ahead > 0 {
			r.ahead = datafile.NewReadAhead(plan.ahead)
			defer r.ahead.Close()
		}
		opened := parallel.MapAhead(ctx, plan.openFiles, parallel.Indexes(tasks), func(i int) (*datafile.File, error) { return r.openTask(ctx, i, tasks[i]) })
		pipeline{stop: stop, locate: locate, progress: o.Progress, finished: r.close}.run(ctx, opened, yield)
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
		ahead := datafile.NewReadAhead(defaultReadBudget / 8)
		defer ahead.Close()
		only := func(yield func(*datafile.File, error) bool) { yield(file, ahead.Add(0, file)) }
		pipeline{stop: stop}.run(ctx, only, batchesTo(yield))
	}, nil
}

// setAt returns a task's entry in Only or Except.
func setAt(sets []*Positions, task int) *Positions {
	if sets == nil {
		return nil
	}
	return sets[task]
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
		PruneOnly:  o.PruneOnly,
		BatchBytes: batchBytes(o.Budget),
	}
	return datafile.NewScan(options)
}

// taskReader opens the files of one scan, and sees that each is closed.
type taskReader struct {
	source
	options ReadOptions
	scan    *datafile.Scan
	deletes *deleteReader
	stats   *ReadStats
	ahead   *datafile.ReadAhead // nil if every file is local

	mu   sync.Mutex
	open map[*datafile.File]storage.File
}

func (r *taskReader) openTask(ctx context.Context, i int, t snapshot.Task) (*datafile.File, error) {
	only := setAt(r.options.Only, i)
	deleted, err := r.deletes.deleted(ctx, i)
	if err != nil {
		return nil, err
	}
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
		Only:    only, Except: union(deleted, setAt(r.options.Except, i)), Complete: r.options.complete,
	})
	if err == nil && r.ahead != nil {
		err = r.ahead.Add(i, f)
	}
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
	r.stats.BytesRead += r.deletes.bytesRead.Load()
}

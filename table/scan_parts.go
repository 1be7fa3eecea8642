package table

import (
	"context"
	"errors"
	"iter"
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/snapshot"
)

var errNotByFile = errors.New("a scan with a limit or an aggregate cannot be taken file by file")

func (s *Scan) resolveByFile(ctx context.Context) (*query, error) {
	if s.isAggregate() || s.limit != math.MaxInt64 {
		return nil, s.table.named(errNotByFile)
	}
	return s.resolve(ctx)
}

// Tasks yields the tasks of [Scan.Plan] in no promised order, and holds only a few
// manifests' at a time. An error is the last thing yielded.
func (s *Scan) Tasks(ctx context.Context) iter.Seq2[snapshot.Task, error] {
	return func(yield func(snapshot.Task, error) bool) {
		_, files, err := s.start(ctx)
		if err != nil {
			yield(snapshot.Task{}, err)
			return
		}
		for task, err := range files.Tasks(ctx) {
			if !yield(task, s.table.named(err)) {
				return
			}
		}
	}
}

// DataFiles yields the files of [Scan.Plan] with their statistics, which also cover
// rows that are deleted or fail the filter. An error is the last thing yielded.
func (s *Scan) DataFiles(ctx context.Context) iter.Seq2[manifest.DataFile, error] {
	return func(yield func(manifest.DataFile, error) bool) {
		q, err := s.resolveByFile(ctx)
		if err != nil {
			yield(manifest.DataFile{}, err)
			return
		}
		for e, err := range snapshot.LiveEntries(ctx, q.entry.Files, q.entry.Metadata, q.snapshot, q.filter) {
			if (err != nil || e.File.Content == manifest.Data) && !yield(e.File, s.table.named(err)) {
				return
			}
		}
	}
}

// ReadTasks is [Scan.Batches] for some of the tasks of [Scan.Plan], and a part of
// [Scan.Schema].
func (s *Scan) ReadTasks(ctx context.Context, tasks []snapshot.Task, columns *schema.Schema) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		var total int64
		for i := range tasks {
			total += tasks[i].Records
		}
		_, err := s.resolveByFile(ctx)
		if err == nil {
			r := reading{Scan: s, projection: columns, total: func() int64 { return total }}
			err = s.table.named(consumeUpTo(s.limit, r.batches(ctx, tasks), yielding(yield)))
		}
		if err != nil && !errors.Is(err, errStopped) {
			yield(nil, err)
		}
	}
}

package table

import (
	"context"
	"iter"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakekit/lakekit/internal/rowio"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/snapshot"
)

const (
	// budgetPerTask gives a share of tasks about a sixteenth of the budget.
	budgetPerTask = 4 << 10
	// fewestTasks make a share. Each share reads anew the delete files that its tasks have in common.
	fewestTasks = 1024
)

// shares divides the scan's files. With a limit it starts small, so that a few rows of
// a large table cost a few manifests.
func (s *Scan) shares(ctx context.Context, files *snapshot.Stream, limit int64) iter.Seq2[[]snapshot.Task, error] {
	most := int(min(max(s.table.settings.budget/budgetPerTask, fewestTasks), math.MaxInt32/2))
	if limit < math.MaxInt64 {
		return files.Shares(ctx, fewestTasks, most)
	}
	return files.Shares(ctx, most, most)
}

// A reading takes the rows of a resolved scan from one share of its files after another.
type reading struct {
	*Scan
	projection *schema.Schema
	stats      ReadStats
	// done and total are stored rows, for reports of progress.
	done  int64
	total func() int64
}

func (r *reading) batches(ctx context.Context, tasks []snapshot.Task) iter.Seq2[arrow.RecordBatch, error] {
	q, settings, before := r.query, r.table.settings, r.done
	if q.aggregation != nil {
		settings.budget = max(settings.budget/readerShare, 1)
	}
	return rowio.Read(ctx, q.entry.Files, q.entry.Metadata, tasks, rowio.ReadOptions{
		Schema:     q.schema,
		Projection: r.projection,
		Filter:     q.filter,
		Budget:     settings.budget,
		Stats:      &r.stats,
		Progress: func(done int64) {
			r.done = before + done
			settings.progress(Progress{Done: r.done, Total: r.total()})
		},
	})
}

// read hands up to limit rows of files to consume.
func (s *Scan) read(ctx context.Context, files *snapshot.Stream, projection *schema.Schema, limit int64, consume func(arrow.RecordBatch) error) (ReadStats, error) {
	r := reading{Scan: s, projection: projection, total: func() int64 { return files.Rows }}
	for tasks, err := range s.shares(ctx, files, limit) {
		if err == nil {
			err = consumeUpTo(limit, r.batches(ctx, tasks), func(b arrow.RecordBatch) error {
				limit -= b.NumRows()
				return consume(b)
			})
		}
		if err != nil || limit <= 0 {
			return r.stats, err
		}
	}
	return r.stats, nil
}

// count counts the rows of files, up to limit.
func (s *Scan) count(ctx context.Context, files *snapshot.Stream, limit int64) (count int64, _ ReadStats, _ error) {
	var unread int64
	r := reading{Scan: s, projection: &schema.Schema{}, total: func() int64 { return files.Rows - unread }}
	for tasks, err := range s.shares(ctx, files, limit) {
		if err != nil {
			return 0, r.stats, err
		}
		tasks = slices.DeleteFunc(tasks, func(task snapshot.Task) bool {
			live, known := task.LiveRecords()
			if known = known && task.AllMatch; known {
				count, unread = count+live, unread+task.Records
			}
			return known
		})
		if err := consumeUpTo(limit-count, r.batches(ctx, tasks), func(b arrow.RecordBatch) error {
			count += b.NumRows()
			return nil
		}); err != nil {
			return 0, r.stats, err
		}
		if count >= limit {
			break
		}
	}
	return min(count, limit), r.stats, nil
}

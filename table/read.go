package table

import (
	"context"
	"errors"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakekit/lakekit/internal/rowio"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/snapshot"
)

// Batches yields the scan's rows as Arrow, in the form that [schema.ToArrow] gives
// its schema. A batch is valid until the next one; Retain it to keep it. An error
// is the last thing yielded.
func (s *Scan) Batches(ctx context.Context) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		_, err := s.run(ctx, nil, yielding(yield))
		if err != nil {
			yield(nil, err)
		}
	}
}

// Read yields the scan's rows as structs, reading only the columns that T has.
// With [Select], the other fields stay zero. An error is the last thing yielded.
func Read[T any](ctx context.Context, s *Scan) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var decoder *schema.Decoder[T]
		project := func(q *query) (projection *schema.Schema, err error) {
			if projection = q.projection; q.aggregation != nil {
				_, err = schema.ProjectionOf[T](projection) // every field needs a column
			} else if len(s.columns) == 0 {
				projection, err = schema.ProjectionOf[T](q.selectable())
			}
			if err == nil {
				decoder, err = schema.NewDecoder[T](projection)
			}
			return projection, err
		}
		var rows []T
		var done int64
		_, err := s.run(ctx, project, func(b arrow.RecordBatch) (err error) {
			if rows, err = decoder.Decode(rows[:0], b); err != nil {
				return afterRows(done, err)
			}
			done += b.NumRows()
			for i := range rows {
				if !yield(rows[i], nil) {
					return errStopped
				}
			}
			return nil
		})
		if err != nil {
			var none T
			yield(none, err)
		}
	}
}

// Count returns the number of rows. It opens only the files whose statistics do
// not settle the filter or the number deleted, and reads there only the filter's
// columns and the keys of equality deletes.
func (s *Scan) Count(ctx context.Context) (count int64, err error) {
	if s.isAggregate() {
		_, err = s.run(ctx, nil, func(b arrow.RecordBatch) error {
			count += b.NumRows()
			return nil
		})
		return count, err
	}
	var e Explanation
	ctx, report := s.table.observeScan(ctx)
	defer func() { report(e, err) }()
	if e.Plan, err = s.Plan(ctx); err != nil {
		return 0, err
	}
	count, e.ReadStats, err = s.count(ctx, e.Tasks, s.limit)
	return count, s.table.named(err)
}

// count counts the rows of tasks, up to limit.
func (s *Scan) count(ctx context.Context, tasks []snapshot.Task, limit int64) (count int64, stats ReadStats, err error) {
	var open []snapshot.Task
	for _, task := range tasks {
		if live, known := task.LiveRecords(); known && task.AllMatch {
			count += live
		} else {
			open = append(open, task)
		}
	}
	stats, err = s.read(ctx, open, &schema.Schema{}, limit-count, func(b arrow.RecordBatch) error {
		count += b.NumRows()
		return nil
	})
	if err != nil {
		return 0, stats, err
	}
	return min(count, limit), stats, nil
}

// run plans the scan and hands its batches to consume, which may return
// errStopped. project, if it is not nil, chooses the columns.
func (s *Scan) run(ctx context.Context, project func(*query) (*schema.Schema, error), consume func(arrow.RecordBatch) error) (e Explanation, err error) {
	ctx, report := s.table.observeScan(ctx)
	defer func() { report(e, err) }()
	q, err := s.resolve(ctx)
	if err != nil {
		return e, err
	}
	projection := q.projection
	if project != nil {
		projection, err = project(q)
	}
	if err == nil {
		e.Plan, err = q.plan(ctx)
	}
	switch {
	case err != nil:
	case q.aggregation != nil:
		e.ReadStats, err = s.answer(ctx, e.Tasks, consume)
	default:
		e.ReadStats, err = s.read(ctx, e.Tasks, projection, s.limit, consume)
	}
	if errors.Is(err, errStopped) {
		return e, nil
	}
	return e, s.table.named(err)
}

// read hands up to limit rows of tasks to consume. The scan has been resolved.
func (s *Scan) read(ctx context.Context, tasks []snapshot.Task, projection *schema.Schema, limit int64, consume func(arrow.RecordBatch) error) (stats ReadStats, err error) {
	var total int64
	for _, task := range tasks {
		total += task.Records
	}
	q, settings := s.query, s.table.settings
	if q.aggregation != nil {
		settings.budget = max(settings.budget/readerShare, 1)
	}
	err = consumeUpTo(limit, rowio.Read(ctx, q.entry.Files, q.entry.Metadata, tasks, rowio.ReadOptions{
		Schema:     q.schema,
		Projection: projection,
		Filter:     q.filter,
		Budget:     settings.budget,
		Stats:      &stats,
		Progress:   func(done int64) { settings.progress(Progress{Done: done, Total: total}) },
	}), consume)
	return stats, err
}

// consumeUpTo hands the first limit rows of batches to consume.
func consumeUpTo(limit int64, batches iter.Seq2[arrow.RecordBatch, error], consume func(arrow.RecordBatch) error) error {
	if limit <= 0 {
		return nil
	}
	for b, err := range batches {
		if err != nil {
			return err
		}
		if b.NumRows() >= limit {
			last := b.NewSlice(0, limit)
			defer last.Release()
			return consume(last)
		}
		limit -= b.NumRows()
		if err := consume(b); err != nil {
			return err
		}
	}
	return nil
}

// yielding returns a consumer that stops when yield does.
func yielding(yield func(arrow.RecordBatch, error) bool) func(arrow.RecordBatch) error {
	return func(b arrow.RecordBatch) error {
		if !yield(b, nil) {
			return errStopped
		}
		return nil
	}
}

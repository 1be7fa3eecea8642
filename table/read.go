package table

import (
	"context"
	"errors"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/snapshot"
)

// Batches yields the scan's rows as Arrow, in the form that [schema.ToArrow] gives
// its schema. A batch is valid until the next one; Retain it to keep it. An error
// is the last thing yielded.
func (s *Scan) Batches(ctx context.Context) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		_, _, err := s.run(ctx, nil, yielding(yield))
		if err != nil {
			yield(nil, err)
		}
	}
}

// Read yields the scan's rows as structs, reading only the columns that T has.
// With [Select], the other fields stay zero. An error is the last thing yielded.
func Read[T any](ctx context.Context, s *Scan) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var reader structReader[T]
		project := func(q *query) (projection *schema.Schema, err error) {
			if projection = q.projection; q.aggregation != nil {
				_, err = schema.ProjectionOf[T](projection) // every field needs a column
			} else if len(s.columns) == 0 {
				projection, err = schema.ProjectionOf[T](q.selectable())
			}
			if err == nil {
				reader.decoder, err = schema.NewDecoder[T](projection)
			}
			return projection, err
		}
		_, _, err := s.run(ctx, project, func(b arrow.RecordBatch) error {
			return reader.each(ctx, b, func(row T) bool { return yield(row, nil) })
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
		_, _, err = s.run(ctx, nil, func(b arrow.RecordBatch) error {
			count += b.NumRows()
			return nil
		})
		return count, err
	}
	var e Explanation
	ctx, report := s.table.observeScan(ctx)
	defer func() { report(e, err) }()
	_, files, err := s.start(ctx)
	if err != nil {
		return 0, err
	}
	count, e.ReadStats, err = s.count(ctx, files, s.limit)
	e.Pruning = files.Pruning
	return count, s.table.named(err)
}

// start resolves the scan, and returns its files unread.
func (s *Scan) start(ctx context.Context) (*query, *snapshot.Stream, error) {
	q, err := s.resolve(ctx)
	if err != nil {
		return nil, nil, err
	}
	files, err := q.stream(ctx)
	return q, files, s.table.named(err)
}

// run plans the scan and hands its batches to consume, which may return
// errStopped. project, if it is not nil, chooses the columns.
func (s *Scan) run(ctx context.Context, project func(*query) (*schema.Schema, error), consume func(arrow.RecordBatch) error) (files *snapshot.Stream, stats ReadStats, err error) {
	ctx, report := s.table.observeScan(ctx)
	var pruning snapshot.Pruning
	defer func() { report(Explanation{pruning, stats}, err) }()
	q, files, err := s.start(ctx)
	if err != nil {
		return nil, stats, err
	}
	projection := q.projection
	if project != nil {
		projection, err = project(q)
	}
	switch {
	case err != nil:
	case q.aggregation != nil:
		stats, err = s.answer(ctx, files, consume)
	default:
		stats, err = s.read(ctx, files, projection, s.limit, consume)
	}
	if pruning = files.Pruning; errors.Is(err, errStopped) {
		err = nil
	}
	return files, stats, s.table.named(err)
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

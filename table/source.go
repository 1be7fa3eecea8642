package table

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lakekit/lakekit/schema"
)

// A Source gives the rows of a write. It is called once, with the table's schema
// and time zone, and yields batches that [schema.Conform] accepts for that
// schema. An error that it yields fails the write, and nothing is committed. A
// batch's memory may be reused once yield returns, unless the batch is retained.
type Source func(ctx context.Context, s *schema.Schema, zone *time.Location) iter.Seq2[arrow.RecordBatch, error]

// Batches returns a source of Arrow batches. Their columns are matched by name,
// and converted to the table's types where that loses nothing.
func Batches(batches iter.Seq2[arrow.RecordBatch, error]) Source {
	return func(context.Context, *schema.Schema, *time.Location) iter.Seq2[arrow.RecordBatch, error] {
		return batches
	}
}

// Arrow returns a source of the batches that r reads, as [Batches] does.
func Arrow(r array.RecordReader) Source {
	return Batches(func(yield func(arrow.RecordBatch, error) bool) {
		for r.Next() {
			if !yield(r.RecordBatch(), nil) {
				return
			}
		}
		if err := r.Err(); err != nil {
			yield(nil, err)
		}
	})
}

// Rows returns a source of structs. [schema.Of] describes their tags.
func Rows[T any](rows []T) Source {
	return func(ctx context.Context, s *schema.Schema, _ *time.Location) iter.Seq2[arrow.RecordBatch, error] {
		feed := newStructFeed[T]()
		return feed.batches(ctx, s, feed.cut(rows))
	}
}

// Seq returns a source of the structs that an iterator yields, which need not fit
// in memory. They are read in batches, so the iterator must not change what a row
// points to after yielding it.
func Seq[T any](rows iter.Seq[T]) Source {
	return Seq2(func(yield func(T, error) bool) {
		rows(func(row T) bool { return yield(row, nil) })
	})
}

// Seq2 is [Seq] for an iterator that can fail, such as [Read].
func Seq2[T any](rows iter.Seq2[T, error]) Source {
	return func(ctx context.Context, s *schema.Schema, _ *time.Location) iter.Seq2[arrow.RecordBatch, error] {
		feed := newStructFeed[T]()
		return feed.batches(ctx, s, feed.gather(rows))
	}
}

var (
	errStopped   = errors.New("the consumer stopped")
	errNilSource = errors.New("the source of rows is nil")
)

// conformed yields a source's rows as batches in s, and ends at the first error.
func conformed(ctx context.Context, rows Source, s *schema.Schema, zone *time.Location) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		if rows == nil {
			yield(nil, errNilSource)
			return
		}
		var done int64
		for b, err := range rows(ctx, s, zone) {
			if err == nil {
				b, err = schema.Conform(b, s, zone)
				err = afterRows(done, err)
			}
			if err != nil {
				yield(nil, err)
				return
			}
			done += b.NumRows()
			more := yield(b, nil)
			if b.Release(); !more {
				return
			}
		}
		// A source that watches ctx may end early without an error.
		if err := ctx.Err(); err != nil {
			yield(nil, err)
		}
	}
}

// afterRows makes an error about a row of one batch count the rows before it.
func afterRows(earlier int64, err error) error {
	if bad, ok := errors.AsType[*schema.ValueError](err); ok {
		bad.Row += earlier
	}
	if bad, ok := errors.AsType[*RuleError](err); ok {
		bad.Row += earlier
	}
	return err
}

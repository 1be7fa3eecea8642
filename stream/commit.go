package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"time"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

// The pauses between tries. Package table deals with lost races, so these are for
// a catalog or a store that is down.
const firstPause, longestPause = 100 * time.Millisecond, 10 * time.Second

// A lastingError is one that trying again would not cure.
type lastingError struct{ error }

func (e *lastingError) Unwrap() error { return e.error }

// lasts errs towards trying again: the rows are accepted, and an operator can
// often remove a cause such as a full disk or a missing right.
func lasts(err error) bool {
	_, marked := errors.AsType[*lastingError](err)
	_, badValue := errors.AsType[*schema.ValueError](err)
	_, badRow := errors.AsType[*table.RuleError](err)
	return marked || badValue || badRow || errors.Is(err, table.ErrFenced) || errors.Is(err, catalog.ErrNoTable) || errors.Is(err, catalog.ErrReplaced)
}

// run commits batches one at a time, until the writer is closed or one fails.
func (w *Writer[T]) run(ctx context.Context) {
	defer close(w.stopped)
	defer w.abandon()
	defer w.tidier.stop(ctx)
	for b := w.nextBatch(); b != nil; b = w.nextBatch() {
		unsettled, err := w.commit(ctx, b)
		if err == nil {
			b.outcome.set(nil)
			w.tidier.committed()
			continue
		}
		w.err = w.named(err)
		next := w.stop(w.err)
		if unsettled != nil {
			w.err = fmt.Errorf("%w; %w", w.err, unsettled)
		}
		if b.outcome.set(w.err); next != nil {
			next.outcome.set(w.named(err))
		}
	}
}

// nextBatch waits for a batch that is due. It returns nil if none will come.
func (w *Writer[T]) nextBatch() *batch[T] {
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.refusal == nil && (w.open == nil || !w.open.due) {
		w.mu.Unlock()
		<-w.wake
		w.mu.Lock()
	}
	return w.seal()
}

// stop refuses all further rows, and returns the batch that is left, if any.
func (w *Writer[T]) stop(cause error) *batch[T] {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.refusal = cause
	return w.seal()
}

func (w *Writer[T]) seal() *batch[T] {
	b := w.open
	if w.open = nil; b != nil {
		b.timer.Stop()
		close(b.sealed)
	}
	return b
}

// commit tries until b is in the table, the cause lasts, or ctx ends. After a
// failure, unsettled is the try that may have been committed all the same.
func (w *Writer[T]) commit(ctx context.Context, b *batch[T]) (unsettled *catalog.UnknownError, _ error) {
	defer w.failure.Store(nil)
	var next *table.WriterRecord
	if last := w.record.Load(); last != nil {
		next = following(*last)
		if b.hasCheckpoint {
			next.Checkpoint = b.checkpoint
		}
	}
	try := func() error {
		if err := w.followTable(ctx); err != nil {
			return err
		}
		if unsettled != nil {
			// Sending the batch again would not do, even with a name: a repeat could be
			// another replica's batch.
			committed, err := w.table.Resolve(ctx, unsettled.Token)
			if err != nil {
				return err
			}
			if unsettled = nil; committed {
				return nil
			}
		}
		err := w.append(ctx, b.source, w.record.Load(), next)
		unsettled, _ = errors.AsType[*catalog.UnknownError](err)
		return err
	}
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		err := try()
		switch {
		case err == nil:
			w.record.Store(next)
			return nil, nil
		case lasts(err):
			return unsettled, err
		case ctx.Err() == nil:
			w.failure.Store(&err)
		}
		select {
		case <-time.After(pause/2 + rand.N(pause/2)):
		case <-ctx.Done():
			return unsettled, withLastFailure(fmt.Errorf("%w, and ran out of time to commit its rows", ErrClosed), &w.failure)
		}
	}
}

// append writes rows, as the batch that record describes unless that is nil. It
// follows last, unless it is the first.
func (w *Writer[T]) append(ctx context.Context, rows table.Source, last, record *table.WriterRecord) error {
	if record == nil {
		_, err := w.table.Append(ctx, rows)
		return err
	}
	opts := []table.WriteOption{table.Batch(record.Writer, record.Batch, record.Checkpoint)}
	if last != nil {
		opts = append(opts, table.Follows(last.Checkpoint))
	}
	commit, err := w.table.Append(ctx, rows, opts...)
	if commit.Repeat {
		// Every earlier try of ours is known to have failed, so that was another's.
		return fmt.Errorf("%w: another replica of writer %q committed batch %d first", table.ErrFenced, record.Writer, record.Batch)
	}
	return err
}

func following(last table.WriterRecord) *table.WriterRecord {
	return &table.WriterRecord{Writer: last.Writer, Batch: last.Batch + 1, Checkpoint: last.Checkpoint}
}

// takeOver commits the name's next batch, empty. Without that, a replica that is
// still running could move the checkpoint after it was read, and fence the new one.
func (w *Writer[T]) takeOver(ctx context.Context) error {
	for {
		last, err := w.table.Writer(ctx, w.settings.name)
		if err != nil {
			return err
		}
		next := following(*cmp.Or(last, &table.WriterRecord{Writer: w.settings.name}))
		if err := w.append(ctx, table.Rows[T](nil), last, next); !errors.Is(err, table.ErrFenced) {
			w.record.Store(next)
			return err
		}
	}
}

// followTable has later rows checked against the table as it is now.
func (w *Writer[T]) followTable(ctx context.Context) error {
	entry, err := w.table.Entry(ctx)
	if err != nil {
		return err
	}
	meta, checks := entry.Metadata, checksFor(entry.Metadata, w.table.Branch())
	if l := w.layout.Load(); l != nil && l.schema.ID == meta.Schema().ID && l.specID == meta.Spec().ID() && maps.Equal(l.checks, checks) {
		return nil
	}
	l, err := newLayout[T](meta, checks)
	if err != nil {
		return &lastingError{err}
	}
	w.layout.Store(l)
	return nil
}

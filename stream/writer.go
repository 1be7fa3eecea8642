package stream

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/lakekit/lakekit/table"
)

// ErrClosed refuses rows that are added after [Writer.Close].
var ErrClosed = errors.New("the stream is closed")

// A Writer gathers rows of type T and commits them. It is safe for concurrent use,
// and must end with [Writer.Close].
//
// Callers fill one batch, while one goroutine commits the batch before it.
type Writer[T any] struct {
	table    *table.Table
	settings settings
	layout   atomic.Pointer[layout[T]]
	record   atomic.Pointer[table.WriterRecord] // of the last commit, if the writer has a name
	failure  atomic.Pointer[error]              // why the commit in flight is being tried again

	tidier *tidier // nil without tidying

	wake    chan struct{} // the open batch may be due
	abandon context.CancelFunc
	stopped chan struct{}
	err     error // why it stopped early; read it once stopped is closed

	mu      sync.Mutex
	open    *batch[T] // nil until there is something to commit
	latest  Receipt
	refusal error // what adding returns, once the writer is closed or has stopped
}

// Open starts a writer, which outlives ctx. T is a struct or a pointer to one, as
// for [table.Rows].
func Open[T any](ctx context.Context, t *table.Table, opts ...Option) (*Writer[T], error) {
	s, err := newSettings(t.MemoryBudget(), opts)
	if err != nil {
		return nil, err
	}
	w := &Writer[T]{table: t, settings: s, wake: make(chan struct{}, 1), stopped: make(chan struct{})}
	// A write of no rows commits nothing, but is refused if no write could succeed.
	if _, err := t.Append(ctx, table.Rows[T](nil)); err != nil {
		return nil, err
	}
	if err := w.followTable(ctx); err != nil {
		return nil, err
	}
	if s.named {
		if err := w.takeOver(ctx); err != nil {
			return nil, err
		}
	}
	if !s.untidy {
		w.tidier = newTidier(t)
	}
	ctx, w.abandon = context.WithCancel(context.Background())
	go w.run(ctx)
	return w, nil
}

// Add takes a copy of rows, all or none, for the next commit. It blocks while the
// buffer is full. A row that does not fit the table is a [*schema.ValueError], and one
// that breaks a row rule a [*table.RuleError]; neither harms another call.
// After any error, none of the rows will be committed.
func (w *Writer[T]) Add(ctx context.Context, rows ...T) (Receipt, error) {
	return w.add(ctx, nil, rows)
}

// AddUpTo is [Writer.Add] for a writer with a [Name]. The checkpoint says how far
// the source has been read once these rows, and all that were added before, are in
// the table. It commits with them. With no rows, it moves the checkpoint alone.
func (w *Writer[T]) AddUpTo(ctx context.Context, checkpoint string, rows ...T) (Receipt, error) {
	switch {
	case !w.settings.named:
		return Receipt{}, w.named(errors.New("a checkpoint needs a writer's name; open the stream with stream.Name"))
	case len(checkpoint) > table.MaxCheckpoint || !utf8.ValidString(checkpoint):
		return Receipt{}, w.named(fmt.Errorf("a checkpoint must be at most %d KiB of UTF-8", table.MaxCheckpoint>>10))
	}
	return w.add(ctx, &checkpoint, rows)
}

func (w *Writer[T]) add(ctx context.Context, checkpoint *string, rows []T) (Receipt, error) {
	l := w.layout.Load()
	size, err := l.check(rows)
	if err != nil {
		return Receipt{}, w.named(err)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.awaitRoom(ctx); err != nil {
		return Receipt{}, err
	}
	if len(rows) == 0 && checkpoint == nil {
		return w.latest, nil
	}
	if w.open == nil {
		w.startBatch()
	}
	if checkpoint != nil {
		w.open.checkpoint, w.open.hasCheckpoint = *checkpoint, true
	}
	if w.open.add(l, rows, size); w.isFull() {
		w.hurry()
	}
	return w.latest, nil
}

func (w *Writer[T]) isFull() bool { return w.open != nil && w.open.size >= w.settings.size }

// awaitRoom is called with the mutex held, and lets go of it while it waits.
func (w *Writer[T]) awaitRoom(ctx context.Context) error {
	for w.refusal == nil && ctx.Err() == nil && w.isFull() {
		sealed := w.open.sealed
		w.mu.Unlock()
		select {
		case <-sealed:
		case <-ctx.Done():
		}
		w.mu.Lock()
	}
	if w.refusal == nil && ctx.Err() != nil {
		return w.named(withLastFailure(ctx.Err(), &w.failure))
	}
	return w.refusal
}

func (w *Writer[T]) startBatch() {
	b := &batch[T]{sealed: make(chan struct{}), outcome: &outcome{done: make(chan struct{}), failure: &w.failure}}
	b.timer = time.AfterFunc(w.settings.interval, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.open == b {
			w.hurry()
		}
	})
	w.open, w.latest = b, Receipt{b.outcome}
}

// hurry has the open batch committed as soon as may be. The mutex is held.
func (w *Writer[T]) hurry() {
	if w.open != nil {
		w.open.due = true
	}
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

// Flush commits the rows that have been added, and waits until they are durable.
func (w *Writer[T]) Flush(ctx context.Context) error {
	w.mu.Lock()
	latest := w.latest
	w.hurry()
	w.mu.Unlock()
	return latest.Wait(ctx)
}

// Checkpoint returns the last checkpoint that was committed under the writer's
// [Name], or "" if there is none. After [Open], it is where to resume.
func (w *Writer[T]) Checkpoint() string {
	if record := w.record.Load(); record != nil {
		return record.Checkpoint
	}
	return ""
}

// Close refuses further rows and commits those that are left. It returns nil only
// if every row that was ever accepted is durable. If ctx ends first, the rest are
// given up: it and their receipts fail with [ErrClosed]. Tidying that is under way
// holds it up for two seconds at most.
func (w *Writer[T]) Close(ctx context.Context) error {
	w.mu.Lock()
	if w.refusal == nil {
		w.refusal = w.named(ErrClosed)
	}
	w.hurry()
	w.mu.Unlock()
	defer context.AfterFunc(ctx, w.abandon)()
	<-w.stopped
	return w.err
}

func (w *Writer[T]) named(err error) error {
	return fmt.Errorf("stream to %s: %w", w.table.Name(), err)
}

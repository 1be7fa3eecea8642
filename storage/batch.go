package storage

import (
	"cmp"
	"context"
	"sync"
)

// maxBackgroundFiles bounds the files that a Batch is making durable at once,
// and with them the descriptors and buffers that it holds.
const maxBackgroundFiles = 32

// A Batch holds the new files of one commit. It makes them durable side by side
// and remembers them, so that a refused commit can remove them. It is safe for
// concurrent use.
type Batch struct {
	ctx   context.Context
	store Store

	mu      sync.Mutex
	changed sync.Cond // signals a fall in running
	running int
	durable []string
	err     error
	parts   []*Batch
}

// NewBatch returns an empty Batch, whose writes end when ctx does.
func NewBatch(ctx context.Context, s Store) *Batch {
	b := &Batch{ctx: ctx, store: s}
	b.changed.L = &b.mu
	return b
}

// Part returns a Batch whose files can be discarded alone. They count among b's.
func (b *Batch) Part() *Batch {
	part := NewBatch(b.ctx, b.store)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.parts = append(b.parts, part)
	return part
}

// Put writes a file in the background. The data must not change until [Batch.Wait]
// returns, which reports any failure.
func (b *Batch) Put(location string, data []byte) {
	b.background(location, func() error { return WriteAll(b.ctx, b.store, location, data) })
}

// Create starts a file whose Commit runs in the background. That Commit returns
// the Batch's first failure so far; only [Batch.Wait] tells that the file is durable.
func (b *Batch) Create(location string) (Writer, error) {
	w, err := b.store.Create(b.ctx, location)
	if err != nil {
		return nil, err
	}
	return &batchWriter{Writer: w, batch: b, location: location}, nil
}

// Wait returns once every file that was put or committed so far is durable, or
// has failed. It may be called again, and more files may follow it.
func (b *Batch) Wait() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.running > 0 {
		b.changed.Wait()
	}
	err := b.err
	for _, part := range b.parts {
		err = cmp.Or(err, part.Wait())
	}
	return err
}

// Discard removes the Batch's files, even if its context has ended. Call it only
// when it is certain that no commit refers to them. A file that cannot be
// removed stays behind as an orphan, which harms no table.
func (b *Batch) Discard() {
	_ = b.Wait() // a file that failed has removed itself
	b.mu.Lock()
	locations, parts := b.durable, b.parts
	b.durable, b.parts, b.err = nil, nil, nil
	b.mu.Unlock()
	if len(locations) > 0 {
		_ = b.store.Delete(context.WithoutCancel(b.ctx), locations...)
	}
	for _, part := range parts {
		part.Discard()
	}
}

func (b *Batch) background(location string, finish func() error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.running >= maxBackgroundFiles {
		b.changed.Wait()
	}
	b.running++
	go func() {
		err := finish()
		b.mu.Lock()
		defer b.mu.Unlock()
		if err == nil {
			b.durable = append(b.durable, location)
		} else if b.err == nil {
			b.err = err
		}
		b.running--
		b.changed.Broadcast()
	}()
}

type batchWriter struct {
	Writer
	batch     *Batch
	location  string
	committed bool
}

func (w *batchWriter) Commit() error {
	if !w.committed {
		w.committed = true
		w.batch.background(w.location, w.Writer.Commit)
	}
	w.batch.mu.Lock()
	defer w.batch.mu.Unlock()
	return w.batch.err
}

func (w *batchWriter) Abort() {
	if !w.committed {
		w.Writer.Abort()
	}
}

package storagetest

import (
	"context"
	"iter"
	"sync"
	"time"

	"github.com/lakekit/lakekit/storage"
)

// RoundTrip is how long each request to a [Distant] store takes.
const RoundTrip = 20 * time.Millisecond

// Distant makes a Store cost what an object store does, and counts its requests.
// Under [testing/synctest], elapsed time tells exactly how many were made in turn.
type Distant struct {
	storage.Store

	mu   sync.Mutex
	used Traffic
}

// Traffic counts requests, and the bytes that reads brought.
type Traffic struct {
	Reads, Writes, Deletes, Lists int
	Bytes                         int64
}

// Take returns the traffic since the last call.
func (d *Distant) Take() (used Traffic) {
	d.mu.Lock()
	defer d.mu.Unlock()
	used, d.used = d.used, Traffic{}
	return used
}

func (d *Distant) request(kind *int, bytes int64) {
	d.mu.Lock()
	*kind++
	d.used.Bytes += bytes
	d.mu.Unlock()
	time.Sleep(RoundTrip)
}

// Open implements [storage.Store]. A file of unknown size is fetched whole.
func (d *Distant) Open(ctx context.Context, location string, size int64) (storage.File, error) {
	f, err := d.Store.Open(ctx, location, size)
	switch {
	case err != nil:
		d.request(&d.used.Reads, 0)
		return nil, err
	case size < 0:
		d.request(&d.used.Reads, f.Size())
		return f, nil
	}
	return distantFile{f, d}, nil
}

type distantFile struct {
	storage.File
	store *Distant
}

func (f distantFile) ReadAt(p []byte, at int64) (int, error) {
	f.store.request(&f.store.used.Reads, int64(len(p)))
	return f.File.ReadAt(p, at)
}

// Create implements [storage.Store].
func (d *Distant) Create(ctx context.Context, location string) (storage.Writer, error) {
	w, err := d.Store.Create(ctx, location)
	if err != nil {
		return nil, err
	}
	return distantWriter{w, d}, nil
}

type distantWriter struct {
	storage.Writer
	store *Distant
}

func (w distantWriter) Commit() error {
	w.store.request(&w.store.used.Writes, 0)
	return w.Writer.Commit()
}

// Delete implements [storage.Store].
func (d *Distant) Delete(ctx context.Context, locations ...string) error {
	d.request(&d.used.Deletes, 0)
	return d.Store.Delete(ctx, locations...)
}

// List implements [storage.Store].
func (d *Distant) List(ctx context.Context, folder string) iter.Seq2[storage.Object, error] {
	d.request(&d.used.Lists, 0)
	return d.Store.List(ctx, folder)
}

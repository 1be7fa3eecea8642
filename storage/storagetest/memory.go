package storagetest

import (
	"bytes"
	"context"
	"io/fs"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/lakekit/lakekit/storage"
)

// Memory is a Store that takes any location. As in an object store, a file
// appears when it is committed. The zero Memory is empty and ready for use.
type Memory struct {
	mu    sync.Mutex
	files map[string]memoryFile
}

type memoryFile struct {
	data     []byte
	modified time.Time
}

// NewFiles returns an empty Memory with a cache in front of it.
func NewFiles() storage.Files {
	return storage.Files{Store: &Memory{}, Cache: storage.NewCache(storage.DefaultCacheSize)}
}

// Locations lists every file, in order.
func (m *Memory) Locations() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Sorted(maps.Keys(m.files))
}

func (m *Memory) find(location string) (memoryFile, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	f, ok := m.files[location]
	return f, ok
}

// NewFile returns data as an open file.
func NewFile(data []byte) storage.File { return reader{bytes.NewReader(data)} }

type reader struct{ *bytes.Reader }

func (reader) Close() error { return nil }

// Open implements [storage.Store].
func (m *Memory) Open(ctx context.Context, location string, _ int64) (storage.File, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	f, ok := m.find(location)
	if !ok {
		return nil, &fs.PathError{Op: "open", Path: location, Err: fs.ErrNotExist}
	}
	return NewFile(f.data), nil
}

// Create implements [storage.Store].
func (m *Memory) Create(ctx context.Context, location string) (storage.Writer, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return &writer{store: m, location: location}, nil
}

type writer struct {
	bytes.Buffer
	store    *Memory
	location string
}

func (w *writer) Commit() error {
	m := w.store
	m.mu.Lock()
	defer m.mu.Unlock()
	if _, ok := m.files[w.location]; ok {
		return &fs.PathError{Op: "create", Path: w.location, Err: fs.ErrExist}
	}
	if m.files == nil {
		m.files = map[string]memoryFile{}
	}
	m.files[w.location] = memoryFile{w.Bytes(), time.Now()}
	return nil
}

func (w *writer) Abort() {}

// Delete implements [storage.Store].
func (m *Memory) Delete(ctx context.Context, locations ...string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, location := range locations {
		delete(m.files, location)
	}
	return nil
}

// List implements [storage.Store].
func (m *Memory) List(_ context.Context, folder string) iter.Seq2[storage.Object, error] {
	return func(yield func(storage.Object, error) bool) {
		for _, location := range m.Locations() {
			f, ok := m.find(location)
			if !ok || !strings.HasPrefix(location, strings.TrimSuffix(folder, "/")+"/") {
				continue
			}
			if !yield(storage.Object{Location: location, Size: int64(len(f.data)), Modified: f.modified}, nil) {
				return
			}
		}
	}
}

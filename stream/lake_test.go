package stream_test

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/catalog/sqlite"
	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/storage"
	"github.com/lakekit/lakekit/storage/storagetest"
	"github.com/lakekit/lakekit/stream"
	"github.com/lakekit/lakekit/table"
)

type event struct {
	ID   int64    `iceberg:"id"`
	Tags []string `iceberg:"tags,id=2"`
}

// eventSize is what an event without tags takes in a buffer.
const eventSize = 12

var errDown = errors.New("the database is down")

// A lake has one table, in memory, and a catalog that can be made to fail.
type lake struct {
	catalog.Pointers
	t     testing.TB
	cat   catalog.Catalog
	table *table.Table
	store store

	down  atomic.Bool
	fault atomic.Pointer[func(swap func())] // meets the next swap, whose reply is lost
}

// A store lets a test step into reads of data files, which only tidying and scans make.
type store struct {
	storagetest.Memory
	onRead atomic.Pointer[func() error]
}

func (s *store) Open(ctx context.Context, location string, size int64) (storage.File, error) {
	if hook := s.onRead.Load(); hook != nil && strings.HasSuffix(location, ".parquet") {
		if err := (*hook)(); err != nil {
			return nil, err
		}
	}
	return s.Memory.Open(ctx, location, size)
}

func newLake(t testing.TB, opts ...table.Option) *lake {
	l := &lake{t: t, Pointers: must(sqlite.Connect(sqlite.URI(filepath.Join(t.TempDir(), "catalog.db")), catalog.DefaultName))(t)}
	l.cat = catalog.New(l, must(catalog.NewConfig(catalog.Warehouse("mem://lake"), catalog.Store(&l.store)))(t))
	t.Cleanup(func() {
		l.down.Store(false)
		tabletest.Verify(t, l.cat)
		l.cat.Close()
	})
	l.table = must(table.Create(t.Context(), l.cat, "a.events", schema.MustOf[event](), opts...))(t)
	return l
}

func (l *lake) Get(ctx context.Context, name catalog.Ident) (string, error) {
	if l.down.Load() {
		return "", errDown
	}
	return l.Pointers.Get(ctx, name)
}

func (l *lake) Swap(ctx context.Context, name catalog.Ident, from, to string) (bool, error) {
	if fault := l.fault.Swap(nil); fault != nil {
		(*fault)(func() { must(l.Pointers.Swap(context.Background(), name, from, to))(l.t) })
		return false, errDown
	}
	return l.Pointers.Swap(ctx, name, from, to)
}

// goDownDuringSwap returns the function that lets that swap arrive.
func (l *lake) goDownDuringSwap() (arrive func()) {
	swaps := make(chan func(), 1)
	l.fault.Store(new(func(swap func()) {
		l.down.Store(true)
		swaps <- swap
	}))
	return sync.OnceFunc(func() { (<-swaps)() })
}

func must[T any](v T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

func (l *lake) check(err error) {
	l.t.Helper()
	must(0, err)(l.t)
}

func (l *lake) wantError(err, want error) {
	l.t.Helper()
	if !errors.Is(err, want) {
		l.t.Errorf("got error %v, want %v", err, want)
	}
}

func (l *lake) open(opts ...stream.Option) *stream.Writer[event] {
	l.t.Helper()
	w := must(stream.Open[event](l.t.Context(), l.table, opts...))(l.t)
	l.t.Cleanup(func() { _ = w.Close(l.t.Context()) })
	return w
}

func (l *lake) add(w *stream.Writer[event], id int64) stream.Receipt {
	l.t.Helper()
	return must(w.Add(l.t.Context(), event{ID: id}))(l.t)
}

func (l *lake) events() (all []event) {
	l.t.Helper()
	for e, err := range table.Read[event](l.t.Context(), l.table.Scan()) {
		all = append(all, must(e, err)(l.t))
	}
	return all
}

func (l *lake) expect(want ...int64) {
	l.t.Helper()
	var got []int64
	for _, e := range l.events() {
		got = append(got, e.ID)
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		l.t.Errorf("got %d rows, want %d: %v", len(got), len(want), got[:min(len(got), 20)])
	}
}

func (l *lake) commits() int64 {
	return must(l.table.Entry(l.t.Context()))(l.t).Metadata.LastSequenceNumber
}

package rowio

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/internal/orders"
	"github.com/lakekit/lakekit/internal/randrows"
	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/storage"
	"github.com/lakekit/lakekit/storage/storagetest"
)

func succeed(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func tableOf(t rapid.TB, location, ddl, partitionBy string, properties map[string]string) *metadata.Table {
	t.Helper()
	s, err := schema.Parse(ddl)
	succeed(t, err)
	spec, err := partition.ParseSpec(partitionBy, s)
	succeed(t, err)
	meta, err := metadata.New(metadata.Definition{Schema: s, Spec: spec, Properties: properties, Location: location})
	succeed(t, err)
	return meta
}

// writeRows writes as an append does, and after an error cleans up as one does.
func writeRows(ctx context.Context, store storage.Store, meta *metadata.Table, budget int64, batches iter.Seq[arrow.RecordBatch]) (files []manifest.DataFile, err error) {
	batch := storage.NewBatch(ctx, store)
	w, err := NewWriter(ctx, batch, meta, WriteOptions{Budget: budget})
	if err != nil {
		return nil, err
	}
	defer func() {
		if w.Abort(); err != nil {
			batch.Discard()
		}
	}()
	for b := range batches {
		if err := w.Write(b); err != nil {
			return nil, err
		}
	}
	if files, err = w.Close(); err != nil {
		return nil, err
	}
	return files, batch.Wait()
}

// watchedStore counts unfinished files, and can fail at a chosen call.
type watchedStore struct {
	storagetest.Memory
	failAt int // counted from 1
	fail   func() error

	mu                    sync.Mutex
	calls, open, mostOpen int
}

func (s *watchedStore) call(opened int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.calls++; s.calls == s.failAt {
		if err := s.fail(); err != nil {
			return err
		}
	}
	s.open += opened
	s.mostOpen = max(s.mostOpen, s.open)
	return nil
}

func (s *watchedStore) Create(_ context.Context, location string) (storage.Writer, error) {
	if err := s.call(1); err != nil {
		return nil, err
	}
	w, err := s.Memory.Create(context.Background(), location)
	return &watchedWriter{w, s}, err
}

type watchedWriter struct {
	storage.Writer
	store *watchedStore
}

func (w *watchedWriter) Write(p []byte) (int, error) {
	if err := w.store.call(0); err != nil {
		return 0, err
	}
	return w.Writer.Write(p)
}

func (w *watchedWriter) Commit() error {
	defer w.Abort()
	if err := w.store.call(0); err != nil {
		return err
	}
	return w.Writer.Commit()
}

func (w *watchedWriter) Abort() {
	w.store.mu.Lock()
	defer w.store.mu.Unlock()
	w.store.open--
}

// checkFiles reads the files with arrow-go, and expects each partition's rows in the order of the input.
func checkFiles(t rapid.TB, store storage.Store, meta *metadata.Table, files []manifest.DataFile, input []arrow.RecordBatch) (partitions int) {
	t.Helper()
	ctx, s := context.Background(), meta.Schema()
	splitter, err := partition.NewSplitter(meta.Spec(), s)
	succeed(t, err)
	want, got := map[string][]string{}, map[string][]string{}
	for _, b := range input {
		groups, err := splitter.Split(b)
		succeed(t, err)
		for _, g := range groups {
			part := b
			if g.Rows != nil {
				part = column.TakeBatch(b, g.Rows)
			}
			want[g.Tuple.Key()] = append(want[g.Tuple.Key()], randrows.Lines(s, part)...)
		}
	}
	for _, f := range files {
		data, err := storage.ReadAll(ctx, store, f.Path, math.MaxInt32)
		succeed(t, err)
		parquetFile, err := file.NewParquetReader(bytes.NewReader(data))
		succeed(t, err)
		if f.Size != int64(len(data)) || f.Records != parquetFile.NumRows() || f.Records == 0 || !strings.HasPrefix(f.Path, meta.DataLocation()+"/") {
			t.Fatalf("%d rows in %d bytes are described as %+v", parquetFile.NumRows(), len(data), f)
		}
		r, err := pqarrow.NewFileReader(parquetFile, pqarrow.ArrowReadProperties{BatchSize: f.Records}, memory.DefaultAllocator)
		succeed(t, err)
		batches, err := r.GetRecordReader(ctx, nil, nil)
		succeed(t, err)
		for batches.Next() {
			got[f.Partition.Key()] = append(got[f.Partition.Key()], randrows.Lines(s, batches.RecordBatch())...)
		}
		succeed(t, batches.Err())
	}
	if !maps.EqualFunc(want, got, slices.Equal) {
		t.Fatalf("rows differ (-wrote +read):\n%.2000s", cmp.Diff(want, got))
	}
	return len(want)
}

// numbers returns batches of a key that goes round the partitions, and a text that hardly compresses.
func numbers(meta *metadata.Table, rows, partitions int) iter.Seq[arrow.RecordBatch] {
	return func(yield func(arrow.RecordBatch) bool) {
		b := array.NewRecordBuilder(memory.DefaultAllocator, schema.ToArrow(meta.Schema()))
		random, text := rand.NewChaCha8([32]byte{}), make([]byte, 100)
		for i := range rows {
			_, _ = random.Read(text)
			b.Field(0).(*array.Int32Builder).Append(int32(i % partitions))
			b.Field(1).(*array.BinaryBuilder).Append(text)
			if (i%5000 == 4999 || i == rows-1) && !yield(b.NewRecordBatch()) {
				return
			}
		}
	}
}

func numbersTable(t rapid.TB, location string) *metadata.Table {
	t.Helper()
	return tableOf(t, location, "k int, text binary", "k", nil)
}

func TestEveryRowReachesItsPartitionOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := randrows.Schema().Draw(t, "schema")
		spec := randrows.Spec(s).Draw(t, "spec")
		input := rapid.SliceOfN(randrows.Writable(spec, s, 20), 0, 4).Draw(t, "batches")
		properties := map[string]string{metadata.TargetFileSize.Key: rapid.SampledFrom([]string{"1", "500", "1000000"}).Draw(t, "size")}
		meta, err := metadata.New(metadata.Definition{FormatVersion: 3, Schema: s, Spec: spec, Properties: properties, Location: "mem://t"})
		succeed(t, err)
		var store storagetest.Memory
		files, err := writeRows(t.Context(), &store, meta, rapid.Int64Range(0, 1).Draw(t, "budget"), slices.Values(input))
		succeed(t, err)
		checkFiles(t, &store, meta, files, input)
		if len(store.Locations()) != len(files) {
			t.Fatalf("%d files were reported of %v", len(files), store.Locations())
		}
	})
}

func TestFilesRollAtTheTargetSize(t *testing.T) {
	const target = 200_000
	meta := tableOf(t, "mem://t", orders.DDL, "", map[string]string{metadata.TargetFileSize.Key: strconv.Itoa(target)})
	input := orders.Batches(30_000, 30_000, 1)
	var store storagetest.Memory
	files, err := writeRows(t.Context(), &store, meta, 0, slices.Values(input))
	succeed(t, err)
	checkFiles(t, &store, meta, files, input)
	for i, f := range files {
		if f.Size > target*11/10 || (i < len(files)-1 && f.Size < target*85/100) {
			t.Errorf("file %d of %d has %d bytes", i, len(files), f.Size)
		}
	}
}

func TestUnsortedInputOverTheBudgetGivesOneFileAPartition(t *testing.T) {
	for _, partitions := range []int{1, 4, 1000} {
		temporary := t.TempDir()
		t.Setenv("TMPDIR", temporary)
		meta, store := numbersTable(t, "mem://t"), new(watchedStore)
		input := slices.Collect(numbers(meta, 60_000, partitions))
		files, err := writeRows(t.Context(), store, meta, 6<<20, slices.Values(input))
		succeed(t, err)
		if checkFiles(t, store, meta, files, input) != partitions || len(files) != partitions {
			t.Errorf("%d partitions gave %d files", partitions, len(files))
		}
		if limit := 40 + runtime.GOMAXPROCS(0); store.mostOpen > limit { // most of them are being synced
			t.Errorf("%d partitions had %d files open", partitions, store.mostOpen)
		}
		if left, _ := os.ReadDir(temporary); len(left) > 0 {
			t.Errorf("%d partitions left %v", partitions, left)
		}
	}
}

func TestMemoryFollowsTheBudgetNotTheInput(t *testing.T) {
	const budget, rows = 16 << 20, 400_000
	inUse := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // The second empties the pools.
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	for _, partitions := range []int{1, 10, 500} {
		meta, before, seen := numbersTable(t, t.TempDir()), inUse(), 0
		_, err := writeRows(t.Context(), storage.New(nil), meta, budget, func(yield func(arrow.RecordBatch) bool) {
			for b := range numbers(meta, rows, partitions) {
				if seen++; seen%20 == 0 {
					if used := inUse() - before; used > budget*3/4 {
						t.Errorf("%d partitions hold %d MiB", partitions, used>>20)
					}
				}
				if !yield(b) {
					return
				}
			}
		})
		succeed(t, err)
	}
}

// A synctest bubble fails if a goroutine outlives it.
func TestAFaultAtAnyCallLeavesNothingBehind(t *testing.T) {
	meta, broken := numbersTable(t, "mem://t"), errors.New("the disk is full")
	input := slices.Collect(numbers(meta, 15_000, 3))
	for _, want := range []error{broken, context.Canceled} {
		for call, reached := 1, true; reached; call++ {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				store := &watchedStore{failAt: call, fail: func() error { return broken }}
				if !errors.Is(want, broken) {
					store.fail = func() error { cancel(); return nil }
				}
				files, err := writeRows(ctx, store, meta, 4<<20, slices.Values(input))
				reached = store.calls >= call
				switch {
				case store.open != 0:
					t.Errorf("call %d: %d files are still open", call, store.open)
				case err == nil && (!reached || ctx.Err() != nil): // Cancellation may come too late to matter.
					if len(files) != 3 || len(store.Locations()) != 3 {
						t.Errorf("call %d: success with %v", call, store.Locations())
					}
				case !errors.Is(err, want) || len(store.Locations()) > 0:
					t.Errorf("call %d: got %v, want %v; left %v", call, err, want, store.Locations())
				}
			})
		}
	}
}

func TestAnUnusableTemporaryFolderIsExplained(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "missing"))
	meta := numbersTable(t, "mem://t")
	_, err := writeRows(t.Context(), new(storagetest.Memory), meta, 1<<20, numbers(meta, 10_000, 100))
	if !errors.Is(err, os.ErrNotExist) || !strings.Contains(err.Error(), "TMPDIR") {
		t.Errorf("got %v", err)
	}
}

func TestARowThatHasNoPartitionIsCountedFromTheFirstBatch(t *testing.T) {
	meta := tableOf(t, "mem://t", "v int", "truncate(10, v)", nil)
	values := strings.Repeat(`{"v": 1},`, 999)
	var input []arrow.RecordBatch
	for _, last := range []int{0, math.MinInt32} {
		b, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema.ToArrow(meta.Schema()), strings.NewReader(fmt.Sprintf(`[%s{"v": %d}]`, values, last)))
		succeed(t, err)
		input = append(input, b)
	}
	_, err := writeRows(t.Context(), new(storagetest.Memory), meta, 0, slices.Values(input))
	if bad, ok := errors.AsType[*schema.ValueError](err); !ok || bad.Row != 1999 {
		t.Errorf("got %v", err)
	}
}

// discardStore keeps nothing, so that a benchmark measures only the writer.
type discardStore struct{ storage.Store }

type discardWriter struct{ io.Writer }

func (discardStore) Create(context.Context, string) (storage.Writer, error) {
	return discardWriter{io.Discard}, nil
}

func (discardWriter) Commit() error { return nil }
func (discardWriter) Abort()        {}

func BenchmarkWriteOrders(b *testing.B) {
	for _, rows := range []int{100, 5_000_000} {
		input := sync.OnceValue(func() []arrow.RecordBatch { return orders.Batches(rows, 1<<16, 1) })
		for _, by := range []string{"", "day(ts)", "bucket(30, customer_id)", "bucket(240, customer_id)", "bucket(5000, customer_id)"} {
			b.Run(fmt.Sprintf("%d/by=%s", rows, by), func(b *testing.B) {
				meta, batches := tableOf(b, "mem://t", orders.DDL, by, nil), slices.Values(input())
				var size int64
				b.ReportAllocs()
				for b.Loop() {
					files, err := writeRows(b.Context(), discardStore{}, meta, 0, batches)
					succeed(b, err)
					for _, f := range files {
						size += f.Size
					}
				}
				b.ReportMetric(float64(size)/float64(b.N), "file-bytes")
			})
		}
	}
}

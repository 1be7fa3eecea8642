package rowio

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"
	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/lakekit/lakekit/filter"
	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/internal/datafile"
	"github.com/lakekit/lakekit/internal/orders"
	"github.com/lakekit/lakekit/internal/randrows"
	"github.com/lakekit/lakekit/internal/testenv"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/snapshot"
	"github.com/lakekit/lakekit/storage"
	"github.com/lakekit/lakekit/storage/storagetest"
)

// readStore counts what scans ask of a store.
type readStore struct {
	storage.Store
	opened, stillOpen, reads atomic.Int64
}

type readFile struct {
	storage.File
	store *readStore
}

func (s *readStore) Open(ctx context.Context, location string, size int64) (storage.File, error) {
	f, err := s.Store.Open(ctx, location, size)
	if err != nil {
		return nil, err
	}
	s.opened.Add(1)
	s.stillOpen.Add(1)
	return readFile{f, s}, nil
}

func (f readFile) ReadAt(p []byte, at int64) (int, error) {
	f.store.reads.Add(1)
	return f.File.ReadAt(p, at)
}

func (f readFile) Close() error {
	f.store.stillOpen.Add(-1)
	return f.File.Close()
}

// storedTable is a table's data files, without a snapshot.
type storedTable struct {
	store *readStore
	cache *storage.Cache
	meta  *metadata.Table
	tasks []snapshot.Task
}

// ordersTable writes each batch as a file.
func ordersTable(t rapid.TB, files ...arrow.RecordBatch) *storedTable {
	t.Helper()
	table := &storedTable{store: &readStore{Store: new(storagetest.Memory)}, meta: tableOf(t, "mem://t", orders.DDL, "", nil)}
	for _, b := range files {
		table.add(t, b)
	}
	return table
}

func (s *storedTable) add(t rapid.TB, batches ...arrow.RecordBatch) {
	t.Helper()
	files, err := writeRows(context.Background(), s.store, s.meta, 0, slices.Values(batches))
	succeed(t, err)
	for _, f := range files {
		s.tasks = append(s.tasks, snapshot.Task{Path: f.Path, Size: f.Size, Records: f.Records, SpecID: f.SpecID, Partition: f.Partition})
	}
}

func (s *storedTable) read(ctx context.Context, t rapid.TB, where string, o ReadOptions) iter.Seq2[arrow.RecordBatch, error] {
	t.Helper()
	o.Schema = s.meta.Schema()
	if where != "" {
		e, err := filter.Parse(where)
		succeed(t, err)
		o.Filter, err = filter.Bind(e, o.Schema, nil)
		succeed(t, err)
	}
	return Read(ctx, storage.Files{Store: s.store, Cache: s.cache}, s.meta, s.tasks, o)
}

// orderIDs returns the first column, and the error that ended the scan.
func orderIDs(batches iter.Seq2[arrow.RecordBatch, error]) (ids []int64, last error) {
	for b, err := range batches {
		if last = err; err == nil {
			ids = append(ids, column.Values[int64](b.Column(0))...)
		}
	}
	return ids, last
}

func TestRowsComeInOrderAndRetainedBatchesLast(t *testing.T) {
	input := orders.Batches(50_000, 24_000, 1)
	table := ordersTable(t, input...)
	var kept []arrow.RecordBatch
	var progress []int64
	var stats ReadStats
	o := ReadOptions{Budget: 1 << 20, Stats: &stats, Progress: func(rows int64) { progress = append(progress, rows) }}
	for b, err := range table.read(t.Context(), t, "", o) {
		succeed(t, err)
		b.Retain()
		kept = append(kept, b)
	}
	if s := table.meta.Schema(); !slices.Equal(randrows.Lines(s, input...), randrows.Lines(s, kept...)) {
		t.Error("the rows differ from those written")
	}
	if len(kept) < 50 || !kept[0].Schema().Equal(input[0].Schema()) {
		t.Errorf("got %d batches in %v", len(kept), kept[0].Schema())
	}
	if !slices.IsSorted(progress) || progress[len(progress)-1] != 50_000 {
		t.Errorf("progress was %v", progress)
	}
	if stats.RowsRead != 50_000 || stats.RowsMatched != 50_000 || stats.PagesSkipped != 0 || stats.RowGroups != 3 {
		t.Errorf("got %+v", stats)
	}
}

func TestAFileWithoutMatchesDoesNotEndTheScan(t *testing.T) {
	table := ordersTable(t, orders.Batches(500, 100, 1)...)
	ids, err := orderIDs(table.read(t.Context(), t, "order_id in (5, 305, 499)", ReadOptions{}))
	succeed(t, err)
	if diff := cmp.Diff([]int64{5, 305, 499}, ids); diff != "" {
		t.Error(diff)
	}
}

func TestAScanOfNoColumnsCountsRows(t *testing.T) {
	table := ordersTable(t, orders.Batches(500, 100, 1)...)
	for where, want := range map[string]int64{"": 500, "order_id >= 250": 250} {
		var rows int64
		for b, err := range table.read(t.Context(), t, where, ReadOptions{Projection: iceberg.NewSchema(0)}) {
			succeed(t, err)
			rows += b.NumRows()
		}
		if rows != want {
			t.Errorf("where %q: %d rows, want %d", where, rows, want)
		}
	}
}

func TestABrokenFileIsAnErrorNeverAShortResult(t *testing.T) {
	input := orders.Batches(150_000, 50_000, 1)
	for name, c := range map[string]struct {
		breakIt func(task *snapshot.Task, data []byte) []byte
		want    error
	}{
		"cut short":     {func(_ *snapshot.Task, data []byte) []byte { return data[:len(data)/2] }, datafile.ErrDamaged},
		"a bit flipped": {func(_ *snapshot.Task, data []byte) []byte { data[len(data)/2] ^= 4; return data }, datafile.ErrDamaged},
		"other rows":    {func(task *snapshot.Task, data []byte) []byte { task.Records++; return data }, datafile.ErrDamaged},
		"gone":          {func(task *snapshot.Task, data []byte) []byte { task.Path += ".gone"; return data }, fs.ErrNotExist},
	} {
		t.Run(name, func(t *testing.T) {
			table := ordersTable(t, input...)
			task := &table.tasks[1]
			data, err := storage.ReadAll(t.Context(), table.store, task.Path, 1<<30)
			succeed(t, err)
			task.Path += ".copy"
			location := task.Path
			succeed(t, storage.WriteAll(t.Context(), table.store, location, c.breakIt(task, data)))

			ids, err := orderIDs(table.read(t.Context(), t, "", ReadOptions{}))
			if !errors.Is(err, c.want) || !strings.Contains(err.Error(), task.Path) {
				t.Errorf("got %v", err)
			}
			if len(ids) < 50_000 || len(ids) >= 100_000 || table.store.stillOpen.Load() != 0 {
				t.Errorf("%d rows came first, and %d files are open", len(ids), table.store.stillOpen.Load())
			}
		})
	}
}

func TestStoppingEarlyLeavesNothingRunningOrOpen(t *testing.T) {
	local := 5 * runtime.GOMAXPROCS(0)
	for location, ahead := range map[string]int{"file:///t": local, "mem://t": local + storage.RemoteRequests} {
		table := ordersTable(t)
		table.meta = tableOf(t, location, orders.DDL, "", nil)
		for _, b := range orders.Batches(10*2*ahead, 10, 1) {
			table.add(t, b)
		}
		// A bubble fails if a goroutine is left blocked in it.
		synctest.Test(t, func(t *testing.T) {
			for _, err := range table.read(t.Context(), t, "", ReadOptions{}) {
				succeed(t, err)
				break
			}
			if opened, open := table.store.opened.Load(), table.store.stillOpen.Load(); opened > int64(ahead) || open != 0 {
				t.Errorf("%s: opened %d files and left %d open", location, opened, open)
			}
		})
	}
}

func TestCancellingAScanIsAnError(t *testing.T) {
	table := ordersTable(t, orders.Batches(40*runtime.GOMAXPROCS(0), 4, 1)...)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := orderIDs(table.read(ctx, t, "", ReadOptions{Progress: func(int64) { cancel() }}))
	if !errors.Is(err, context.Canceled) || table.store.stillOpen.Load() != 0 {
		t.Errorf("got %v, with %d files open", err, table.store.stillOpen.Load())
	}
}

func TestALookupReadsOnePageOfEachColumn(t *testing.T) {
	table := ordersTable(t, orders.Batches(200_000, 200_000, 1)...)
	table.cache = storage.NewCache(1 << 20)
	var reads [2]int64
	for i := range reads {
		var stats ReadStats
		ids, err := orderIDs(table.read(t.Context(), t, "order_id = 123456", ReadOptions{Stats: &stats}))
		succeed(t, err)
		if !slices.Equal(ids, []int64{123456}) || stats.Pages-stats.PagesSkipped != 10 || stats.PagesSkipped < 90 {
			t.Errorf("got %v with %+v", ids, stats)
		}
		reads[i] = table.store.reads.Swap(0)
	}
	// A page and perhaps a dictionary for each column, and at first the footer with its indexes.
	if cold, warm := reads[0], reads[1]; warm > 20 || cold != warm+1 {
		t.Errorf("%d reads cold and %d warm", cold, warm)
	}
}

func TestASmallFileIsOneRead(t *testing.T) {
	table := ordersTable(t, orders.Batches(1000, 100, 1)...)
	table.cache = storage.NewCache(1 << 20)
	for range 2 {
		_, err := orderIDs(table.read(t.Context(), t, "", ReadOptions{}))
		succeed(t, err)
		if reads := table.store.reads.Swap(0); reads != 10 {
			t.Errorf("%d reads for 10 files", reads)
		}
	}
}

func TestAColumnThatOnlyThePartitionHasIsRead(t *testing.T) {
	table := ordersTable(t, orders.Batches(3, 3, 1)...)
	table.meta = tableOf(t, "mem://t", orders.DDL+", region int", "region", nil)
	table.tasks[0].SpecID = table.meta.Spec().ID()
	table.tasks[0].Partition = []schema.Value{schema.IntValue(schema.KindLong, 7)} // as after a promotion
	projection, err := schema.Select(table.meta.Schema(), "order_id", "region")
	succeed(t, err)
	for where, want := range map[string][]string{"region = 7 and order_id > 0": {"1 7", "2 7"}, "region is null": nil} {
		var got []string
		for b, err := range table.read(t.Context(), t, where, ReadOptions{Projection: projection}) {
			succeed(t, err)
			got = append(got, randrows.Lines(projection, b)...)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("where %s: %s", where, diff)
		}
	}
}

func readParquetFile(t *testing.T, path string) (*schema.Schema, iter.Seq2[arrow.RecordBatch, error]) {
	t.Helper()
	f, err := storage.New(nil).Open(t.Context(), path, -1)
	succeed(t, err)
	t.Cleanup(func() { f.Close() })
	s, batches, err := ReadParquet(t.Context(), f, path)
	succeed(t, err)
	return s, batches
}

func TestFlightsGiveTheKnownAnswers(t *testing.T) {
	s, batches := readParquetFile(t, testenv.SharedData(t, "real/flights-3m.parquet"))
	delay, err := schema.Find(s, "delay")
	succeed(t, err)
	e, err := filter.Parse("origin = 'SFO' and date >= '2001-03-01' and date < '2001-03-08'")
	succeed(t, err)
	week, err := filter.Bind(e, s, nil)
	succeed(t, err)
	var got [3]int64
	for b, err := range batches {
		succeed(t, err)
		got[0] += b.NumRows()
		for _, minutes := range b.Column(delay.Path[0]).(*array.Int64).Int64Values() {
			got[1] += minutes
		}
		got[2] += int64(len(week.Rows(func(id int) arrow.Array { return b.Column(id - 1) }, int(b.NumRows()))))
	}
	if want := [3]int64{3_000_000, 20_003_603, 2207}; got != want {
		t.Errorf("rows, delay and the week's flights are %v, want %v", got, want)
	}
}

func TestEveryFileOfOtherEnginesTablesReads(t *testing.T) {
	files := 0
	succeed(t, filepath.WalkDir(testenv.SharedData(t, "foreign-tables"), func(path string, _ os.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".parquet" {
			return err
		}
		files++
		_, batches := readParquetFile(t, path)
		for b, err := range batches {
			succeed(t, err)
			succeed(t, array.ValidateRecordFull(b))
		}
		return nil
	}))
	if files == 0 {
		t.Error("found no files")
	}
}

func BenchmarkReadOrders(b *testing.B) {
	table := &storedTable{store: &readStore{Store: storage.New(nil)}, meta: tableOf(b, b.TempDir(), orders.DDL, "", nil)}
	table.add(b, orders.Batches(5_000_000, 1<<16, 1)...)
	for _, where := range []string{"", "store_id = 7", "order_id = 3456789"} {
		b.Run(where, func(b *testing.B) { table.benchmark(b, where) })
	}
}

func BenchmarkReadSmallFiles(b *testing.B) {
	table := &storedTable{store: &readStore{Store: storage.New(nil)}, meta: tableOf(b, b.TempDir(), orders.DDL, "", nil)}
	for _, batch := range orders.Batches(100_000, 100, 1) {
		table.add(b, batch)
	}
	table.benchmark(b, "")
}

func (s *storedTable) benchmark(b *testing.B, where string) {
	b.ReportAllocs()
	for b.Loop() {
		for _, err := range s.read(b.Context(), b, where, ReadOptions{}) {
			succeed(b, err)
		}
	}
}

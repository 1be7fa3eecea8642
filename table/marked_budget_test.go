package table_test

import (
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/internal/deletetest"
	"github.com/lakekit/lakekit/internal/rowio"
	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/storage"
	"github.com/lakekit/lakekit/table"
)

func TestManyDeletedKeysStayWithinTheBudget(t *testing.T) {
	const budget, dataFiles, files, each = 8 << 20, 15, 6, 50_000 // as one index, the keys take 20 MB
	w := newLake(t).foreign("id long")
	s := w.entry().Metadata.Schema()
	ids := func(from, step, n int) arrow.RecordBatch {
		values := make([]int64, n)
		for i := range values {
			values[i] = int64(from + i*step)
		}
		return array.NewRecordBatch(schema.ToArrow(s), []arrow.Array{column.New(arrow.PrimitiveTypes.Int64, n, 0, [][]byte{nil, arrow.GetBytes(values)})}, int64(n))
	}
	for i := range dataFiles { // between them, the multiples of 25
		rows := ids(25*i, 25*dataFiles, 2*files*each/25/dataFiles)
		must(w.Append(t.Context(), table.Batches(func(yield func(arrow.RecordBatch, error) bool) { yield(rows, nil) })))(t)
	}
	var deletes []manifest.DataFile
	for i := range files { // the even numbers
		deletes = append(deletes, must(deletetest.Equality(t.Context(), w.entry(), deletetest.Scope{}, s, ids(2*i, 2*files, each), 1))(t))
	}
	w.commit(deletes...)

	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // the second empties pools
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	var mu sync.Mutex
	var peak, opened int64
	watched := w.lake.reopen(catalog.Store(openingStore{w.entry().Files.Store, func(location string) storage.File {
		mu.Lock()
		defer mu.Unlock()
		if location == deletes[files-1].Path {
			peak, opened = max(peak, heap()), opened+1
		}
		return nil
	}}))
	before := heap()
	if n := must(watched.open(w.Name(), table.MemoryBudget(budget)).Scan().Count(t.Context()))(t); n != files*each/25 {
		t.Errorf("%d rows are left, want %d", n, files*each/25)
	}
	if t.Logf("held %d bytes", peak-before); peak-before > budget {
		t.Errorf("that is over the budget of %d", budget)
	}
	if opened == 0 || opened > 5 {
		t.Errorf("a delete file was read %d times for %d data files", opened, dataFiles)
	}
}

func TestADeleteFileOfManyDataFilesIsReadOnceIfItFits(t *testing.T) {
	w := newLake(t, inMemory()).foreign("id long")
	var data []manifest.DataFile
	byPath := map[string][]int64{}
	for i := range 20 {
		data = append(data, w.data(idsAsJSON(10*i, 10*i+10)...)...)
		byPath[data[i].Path] = []int64{0, int64(i % 10)}
	}
	w.commit(data...)
	w.commit(w.positions(deletetest.Scope{}, byPath), w.keys(deletetest.Scope{}, []string{"id"}, `{"id": 9}`, `{"id": 191}`))
	entry, tasks := w.entry(), must(w.Scan().Plan(t.Context()))(t).Tasks

	for budget, fits := range map[int64]bool{1 << 20: true, 4 << 10: false} {
		var opened atomic.Int64
		uncached := storage.Files{Store: openingStore{entry.Files.Store, func(location string) storage.File {
			if strings.HasSuffix(location, "-deletes.parquet") {
				opened.Add(1)
			}
			return nil
		}}}
		var rows int64
		for b, err := range rowio.Read(t.Context(), uncached, entry.Metadata, tasks, rowio.ReadOptions{Schema: entry.Metadata.Schema(), Budget: budget}) {
			rows += must(b, err)(t).NumRows()
		}
		if rows != 160 || fits != (opened.Load() == 2) {
			t.Errorf("within %d bytes: got %d rows, and opened delete files %d times", budget, rows, opened.Load())
		}
	}
}

package snapshot

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/iceberg-go"

	"github.com/lakekit/lakekit/filter"
	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/storage"
	"github.com/lakekit/lakekit/storage/storagetest"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("error %v, want one with %q", err, part)
		}
	}
}

// countingStore counts the files that are read.
type countingStore struct {
	storage.Store
	opened atomic.Int64
}

func (s *countingStore) Open(ctx context.Context, location string, size int64) (storage.File, error) {
	s.opened.Add(1)
	return s.Store.Open(ctx, location, size)
}

// testTable is a table whose data files exist only in its manifests.
type testTable struct {
	source
	ctx   context.Context
	store *countingStore
}

func newTable(ddl, spec string, properties map[string]string) *testTable {
	s := must(schema.Parse(ddl))
	return openTable(&storagetest.Memory{}, must(metadata.New(metadata.Definition{
		Schema: s, Spec: must(partition.ParseSpec(spec, s)), Properties: properties, Location: "mem://lake/t",
	})))
}

func openTable(store storage.Store, meta *metadata.Table) *testTable {
	t := &testTable{source{meta: meta}, context.Background(), &countingStore{Store: store}}
	t.forget()
	return t
}

// forget empties the cache.
func (t *testTable) forget() {
	t.files = storage.Files{Store: t.store, Cache: storage.NewCache(storage.DefaultCacheSize)}
	t.store.opened.Store(0)
}

func (t *testTable) head() *metadata.Snapshot { return must(t.meta.Head(metadata.Main)) }

func (t *testTable) manifests() []manifest.File { return must(t.list(t.ctx, t.head())) }

func (t *testTable) next(parent *metadata.Snapshot, c Change) (*metadata.Snapshot, error) {
	batch := storage.NewBatch(t.ctx, t.files)
	snap, err := Next(t.ctx, t.files, batch, t.meta, parent, NewID(t.meta), c)
	return must(snap, batch.Wait()), err
}

func (t *testTable) append(files ...manifest.DataFile) *metadata.Snapshot {
	return t.commit(Change{Added: files})
}

func (t *testTable) commit(c Change) *metadata.Snapshot {
	snap := must(t.next(t.head(), c))
	t.apply(metadata.AddSnapshot{Snapshot: snap}, metadata.SetSnapshotRef{Name: metadata.Main, SnapshotID: snap.ID})
	return snap
}

func (t *testTable) apply(updates ...metadata.Update) {
	t.meta = must(t.meta.Apply("", time.Now(), updates...))
}

func (t *testTable) upgrade() { t.apply(metadata.UpgradeFormatVersion{FormatVersion: 3}) }

func (t *testTable) unpartition() {
	id := t.meta.Spec().ID() + 1
	t.apply(metadata.AddSpec{Spec: new(iceberg.NewPartitionSpecID(id))}, metadata.SetDefaultSpec{SpecID: id})
}

// edit changes the table's JSON, as another engine would.
func (t *testTable) edit(oldAndNew ...string) {
	before := string(must(t.meta.Encode(nil)))
	for i := 0; i < len(oldAndNew); i += 2 {
		if !strings.Contains(before, oldAndNew[i]) {
			panic("no " + oldAndNew[i] + " in " + before)
		}
	}
	t.meta = must(metadata.Parse([]byte(strings.NewReplacer(oldAndNew...).Replace(before))))
}

func (t *testTable) bind(where string) *filter.Bound {
	if where == "" {
		return nil
	}
	return must(filter.Bind(must(filter.Parse(where)), t.meta.Schema(), time.UTC))
}

func (t *testTable) plan(where string) (*Plan, error) {
	return PlanScan(t.ctx, t.files, t.meta, t.head(), t.bind(where))
}

// entries returns every live entry, by name.
func (t *testTable) entries() map[string]manifest.Entry {
	entries := map[string]manifest.Entry{}
	for _, m := range t.manifests() {
		for e, err := range must(t.open(t.ctx, &m)).Entries() {
			if _, twice := entries[nameOf(new(must(e, err).File))]; twice && e.Status != manifest.Deleted {
				panic(e.File.Path + " is listed twice")
			}
			if e.Status != manifest.Deleted {
				entries[nameOf(&e.File)] = e
			}
		}
	}
	return entries
}

// nameOf tells apart the vectors that share a file.
func nameOf(f *manifest.DataFile) string {
	if f.IsVector() {
		return fmt.Sprint(f.Path, "@", f.ContentOffset)
	}
	return f.Path
}

func long(n int) schema.Value { return schema.IntValue(schema.KindLong, int64(n)) }

// file returns file n, whose first column runs from 10n to 10n+9.
func file(n int, tuple ...schema.Value) manifest.DataFile {
	return manifest.DataFile{
		Path: fmt.Sprint("f", n), Format: manifest.Parquet, Partition: tuple, Records: 10, Size: 1000,
		Metrics: []schema.Metrics{{FieldID: 1, Size: 80, Values: 10, NaNs: -1, Lower: long(10 * n), Upper: long(10*n + 9)}},
	}
}

// paths lists a plan's files, with a mark on those of which every row matches.
func paths(plan *Plan) string {
	var names []string
	for _, task := range plan.Tasks {
		if task.AllMatch {
			task.Path += "!"
		}
		names = append(names, task.Path)
	}
	return strings.Join(names, " ")
}

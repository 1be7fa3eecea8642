package maintenance_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/maintenance"
	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/snapshot"
	"github.com/lakekit/lakekit/storage"
	"github.com/lakekit/lakekit/storage/storagetest"
	"github.com/lakekit/lakekit/table"
)

// In a oneFileStore, every data file is the same byte.
type oneFileStore struct{ storagetest.Memory }

func (s *oneFileStore) Open(ctx context.Context, location string, size int64) (storage.File, error) {
	if strings.HasSuffix(location, ".parquet") {
		location = "mem://t/one"
	}
	return s.Memory.Open(ctx, location, size)
}

// BenchmarkLongHistory looks, with cold caches, at 200,000 files in 10,000 snapshots.
func BenchmarkLongHistory(b *testing.B) {
	const location = "mem://t/metadata/1.metadata.json"
	ctx, files := b.Context(), storage.Files{Store: &oneFileStore{}, Cache: storage.NewCache(storage.DefaultCacheSize)}
	columns := tabletest.Must(schema.Parse("p int, v long"))(b)
	spec := tabletest.Must(partition.ParseSpec("p", columns))(b)
	meta := tabletest.Must(metadata.New(metadata.Definition{Schema: columns, Spec: spec, Location: "mem://t"}))(b)
	var head *metadata.Snapshot
	for i := range int64(10_000) {
		var change snapshot.Change
		for j := range 20 {
			change.Added = append(change.Added, manifest.DataFile{
				Path: fmt.Sprintf("mem://t/data/%d-%d.parquet", i, j), Format: manifest.Parquet, Records: 1, Size: 1,
				Partition: partition.Tuple{schema.IntValue(schema.KindInt, i/10)},
			})
		}
		batch := storage.NewBatch(ctx, files)
		head = tabletest.Must(snapshot.Next(ctx, files, batch, meta, head, snapshot.NewID(meta), change))(b)
		tabletest.Must(0, batch.Wait())(b)
		meta = tabletest.Must(meta.Apply("", time.Now(), metadata.AddSnapshot{Snapshot: head}, metadata.SetSnapshotRef{Name: metadata.Main, SnapshotID: head.ID}))(b)
	}
	tabletest.Must(0, storage.WriteAll(ctx, files, location, tabletest.Must(meta.Encode(nil))(b)))(b)
	tabletest.Must(0, storage.WriteAll(ctx, files, "mem://t/one", []byte{0}))(b)
	open := func() *table.Table { return tabletest.Must(table.OpenFile(ctx, location, table.Store(files.Store)))(b) }

	b.Run("health", func(b *testing.B) {
		for b.Loop() {
			if r := tabletest.Must(maintenance.Health(ctx, open()))(b); r.Files.ToCompact != 200_000 {
				b.Fatalf("got %+v", r)
			}
		}
	})
	b.Run("verify", func(b *testing.B) {
		for b.Loop() {
			if r := tabletest.Must(maintenance.Verify(ctx, open(), maintenance.VerifyOptions{}))(b); r.Files != 200_000 || len(r.Faults) > 0 {
				b.Fatalf("got %+v", r)
			}
		}
	})
}

package tabletest

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/snapshot"
	"github.com/lakekit/lakekit/storage"
	"github.com/lakekit/lakekit/storage/storagetest"
)

// In a oneFileStore, every data file has the same bytes.
type oneFileStore struct{ storagetest.Memory }

const oneFile = "mem://t/one"

func (s *oneFileStore) Open(ctx context.Context, location string, size int64) (storage.File, error) {
	if strings.HasSuffix(location, ".parquet") {
		location = oneFile
	}
	return s.Memory.Open(ctx, location, size)
}

// LongHistory makes a table "p int, v long" in memory, with 200,000 files in 10,000
// snapshots and 1,000 partitions of p. Each file counts as one row, and holds content.
// It returns the store, and the location of the metadata file.
func LongHistory(b testing.TB, content []byte) (_ storage.Store, location string) {
	ctx, files := b.Context(), storage.Files{Store: &oneFileStore{}, Cache: storage.NewCache(storage.DefaultCacheSize)}
	columns := Must(schema.Parse("p int, v long"))(b)
	spec := Must(partition.ParseSpec("p", columns))(b)
	meta := Must(metadata.New(metadata.Definition{Schema: columns, Spec: spec, Location: "mem://t"}))(b)
	var head *metadata.Snapshot
	for i := range int64(10_000) {
		var change snapshot.Change
		for j := range 20 {
			change.Added = append(change.Added, manifest.DataFile{
				Path: fmt.Sprintf("mem://t/data/%d-%d.parquet", i, j), Format: manifest.Parquet, Records: 1, Size: int64(len(content)),
				Partition: partition.Tuple{schema.IntValue(schema.KindInt, i/10)},
			})
		}
		batch := storage.NewBatch(ctx, files)
		head = Must(snapshot.Next(ctx, files, batch, meta, head, snapshot.NewID(meta), change))(b)
		Must(0, batch.Wait())(b)
		meta = Must(meta.Apply("", time.Now(), metadata.AddSnapshot{Snapshot: head}, metadata.SetSnapshotRef{Name: metadata.Main, SnapshotID: head.ID}))(b)
	}
	location = "mem://t/metadata/1.metadata.json"
	Must(0, storage.WriteAll(ctx, files, location, Must(meta.Encode(nil))(b)))(b)
	Must(0, storage.WriteAll(ctx, files, oneFile, content))(b)
	return files.Store, location
}

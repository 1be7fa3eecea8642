package deletetest

import (
	"bytes"
	"context"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/iceberg-go"
	"github.com/google/uuid"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/datafile"
	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/snapshot"
	"github.com/lakekit/lakekit/storage"
)

// A Scope is the partition that a delete file is in. The zero Scope is the whole of
// a table that was created unpartitioned.
type Scope struct {
	SpecID    int
	Partition partition.Tuple
}

// Equality writes rows, which are in the given columns of a table, as an equality
// delete file that compares the fields ids.
func Equality(ctx context.Context, table *catalog.Entry, in Scope, columns *schema.Schema, rows arrow.RecordBatch, ids ...int) (manifest.DataFile, error) {
	f, err := write(ctx, table, in, columns, rows)
	f.Content, f.EqualityIDs = manifest.EqualityDeletes, ids
	return f, err
}

// Positions writes one position delete file for any number of data files.
func Positions(ctx context.Context, table *catalog.Entry, in Scope, byPath map[string][]int64) (manifest.DataFile, error) {
	columns := iceberg.NewSchema(0,
		schema.Field{ID: manifest.DeletedPathID, Name: "file_path", Type: schema.String, Required: true},
		schema.Field{ID: manifest.DeletedPathID - 1, Name: "pos", Type: schema.Long, Required: true})
	rows := array.NewRecordBuilder(memory.DefaultAllocator, schema.ToArrow(columns))
	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		for _, position := range slices.Sorted(slices.Values(byPath[path])) {
			rows.Field(0).(*array.StringBuilder).Append(path)
			rows.Field(1).(*array.Int64Builder).Append(position)
		}
	}
	f, err := write(ctx, table, in, columns, rows.NewRecordBatch())
	f.Content = manifest.PositionDeletes
	return f, err
}

func write(ctx context.Context, table *catalog.Entry, in Scope, columns *schema.Schema, rows arrow.RecordBatch) (manifest.DataFile, error) {
	encoder, err := datafile.NewEncoder(columns, table.Metadata.Properties)
	if err != nil {
		return manifest.DataFile{}, err
	}
	var content bytes.Buffer
	file, buffer := encoder.NewWriter(&content), encoder.NewBuffer()
	defer buffer.Release()
	if err := encoder.Scatter(rows, []datafile.Share{{To: buffer}}); err != nil {
		return manifest.DataFile{}, err
	}
	if err := file.Write(buffer, 0); err != nil {
		return manifest.DataFile{}, err
	}
	written, err := file.Close()
	if err != nil {
		return manifest.DataFile{}, err
	}
	path, batch := storage.Join(table.Metadata.DataLocation(), uuid.NewString()+"-deletes.parquet"), storage.NewBatch(ctx, table.Files.Store)
	batch.Put(path, content.Bytes())
	return manifest.DataFile{
		Path: path, Format: manifest.Parquet, SpecID: in.SpecID, Partition: in.Partition,
		Records: rows.NumRows(), Size: int64(content.Len()), Metrics: written.Metrics,
	}, batch.Wait()
}

// Commit adds files to the main branch of a table in one snapshot, whatever they hold.
func Commit(ctx context.Context, cat catalog.Catalog, table *catalog.Entry, files ...manifest.DataFile) error {
	meta, batch := table.Metadata, storage.NewBatch(ctx, table.Files.Store)
	head, err := meta.Head(metadata.Main)
	if err != nil {
		return err
	}
	snap, err := snapshot.Next(ctx, table.Files, batch, meta, head, snapshot.NewID(meta), snapshot.Change{Added: files})
	if err != nil {
		return err
	}
	_, err = cat.Commit(ctx, table, catalog.Change{
		Requirements: []metadata.Requirement{metadata.AssertRefSnapshotID{Ref: metadata.Main, SnapshotID: snap.ParentID}},
		Updates:      []metadata.Update{metadata.AddSnapshot{Snapshot: snap}, metadata.SetSnapshotRef{Name: metadata.Main, SnapshotID: snap.ID}},
		Ready:        batch.Wait,
	})
	return err
}

package tabletest

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/snapshot"
	"github.com/lakekit/lakekit/storage"
)

// phantomMark parts the location of a real file from what tells its phantoms apart.
const phantomMark = ".phantom-"

// Phantoms is a store in which a table can have millions of data files that take no room:
// each reads as the real file that it is named after.
type Phantoms struct{ storage.Store }

// Open opens a file, or the one that a phantom stands for.
func (p Phantoms) Open(ctx context.Context, location string, size int64) (storage.File, error) {
	location, _, _ = strings.Cut(location, phantomMark)
	return p.Store.Open(ctx, location, size)
}

// Phantom returns the nth phantom of a data file.
func Phantom(of manifest.DataFile, n int) manifest.DataFile {
	of.Path = fmt.Sprint(of.Path, phantomMark, uuid.NewMD5(uuid.Nil, []byte(strconv.Itoa(n))), ".parquet")
	of.FirstRowID = nil
	return of
}

// AddPhantoms commits n phantoms of the table's first data file.
func (l Lake) AddPhantoms(tb Table, n int) {
	l.t.Helper()
	files := make([]manifest.DataFile, n)
	for first, err := range tb.Scan().DataFiles(l.t.Context()) {
		for i := range files {
			files[i] = Phantom(Must(first, err)(l.t), i)
		}
		break
	}
	Must(0, CommitFiles(l.t.Context(), l, Must(tb.Entry(l.t.Context()))(l.t), files))(l.t)
}

// CommitFiles adds files to a table's main branch as they are described.
func CommitFiles(ctx context.Context, cat catalog.Catalog, entry *catalog.Entry, files []manifest.DataFile) error {
	meta, batch := entry.Metadata, storage.NewBatch(ctx, entry.Files.Store)
	head, err := meta.Head(metadata.Main)
	if err != nil {
		return err
	}
	snap, err := snapshot.Next(ctx, entry.Files, batch, meta, head, snapshot.NewID(meta), snapshot.Change{Added: files})
	if err == nil {
		err = batch.Wait()
	}
	if err == nil {
		_, err = cat.Commit(ctx, entry, catalog.Change{Updates: []metadata.Update{
			metadata.AddSnapshot{Snapshot: snap}, metadata.SetSnapshotRef{Name: metadata.Main, SnapshotID: snap.ID},
		}})
	}
	return err
}

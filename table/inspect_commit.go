package table

import (
	"context"

	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/snapshot"
)

// FilesChanged returns the data and delete files that one commit added and removed,
// with neither their Columns nor their sequence numbers. It reads only the manifests
// that the commit wrote.
func (t *Table) FilesChanged(ctx context.Context, snapshotID int64) (added, removed []FileInfo, err error) {
	d, err := t.Scan(AtSnapshot(snapshotID)).describer(ctx)
	if err != nil {
		return nil, nil, err
	}
	change, err := snapshot.ChangeOf(ctx, d.entry.Files, d.entry.Metadata, d.snapshot)
	describe := func(files []manifest.DataFile) []FileInfo {
		infos := make([]FileInfo, len(files))
		for i := 0; i < len(files) && err == nil; i++ {
			entry := manifest.Entry{File: files[i]}
			entry.File.Metrics = nil
			infos[i], err = d.file(&entry)
		}
		return infos
	}
	added, removed = describe(change.Added), describe(change.Removed)
	if err != nil {
		return nil, nil, t.named(err)
	}
	return added, removed, nil
}

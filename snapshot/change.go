package snapshot

import (
	"context"
	"fmt"
	"slices"

	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/storage"
)

// ChangeOf returns the files that a snapshot added to its parent and removed from
// it, with every field. It reads only the manifests that the snapshot wrote. A removed
// vector is missing if its Puffin file stayed in use.
func ChangeOf(ctx context.Context, files storage.Files, meta *metadata.Table, snap *metadata.Snapshot) (Change, error) {
	s := source{files, meta}
	list, err := s.list(ctx, snap)
	if err != nil {
		return Change{}, err
	}
	var c Change
	for i, m := range slices.Backward(list) {
		if m.SnapshotID != snap.ID || m.Added.Files+m.Deleted.Files == 0 {
			continue
		}
		r, err := s.open(ctx, &list[i])
		if err != nil {
			return Change{}, err
		}
		for e, err := range r.Entries() {
			switch {
			case err != nil:
				return Change{}, err
			case e.Status == manifest.Added && e.SnapshotID == snap.ID:
				c.Added = append(c.Added, e.File)
			case e.Status == manifest.Deleted: // some writers leave the ID of the snapshot that added it
				c.Removed = append(c.Removed, e.File)
			}
		}
	}
	dataFiles, _ := countOf(snap, removedFiles)
	deleteFiles, _ := countOf(snap, removedDeleteFiles)
	vectors, _ := countOf(snap, removedVectors)
	if claimed := dataFiles + deleteFiles - vectors; claimed > int64(len(c.Removed)) {
		return Change{}, fmt.Errorf("snapshot %d removed %d files by its summary, but its manifests record only %d", snap.ID, claimed, len(c.Removed))
	}
	return c, nil
}

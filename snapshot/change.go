package snapshot

import (
	"context"
	"slices"

	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/storage"
)

// ChangeOf returns the files that a snapshot added to its parent. It reads only
// the manifests that the snapshot wrote.
func ChangeOf(ctx context.Context, files storage.Files, meta *metadata.Table, snap *metadata.Snapshot) (Change, error) {
	s := source{files, meta}
	list, err := s.list(ctx, snap)
	if err != nil {
		return Change{}, err
	}
	var c Change
	for i, m := range slices.Backward(list) {
		if m.SnapshotID != snap.ID || m.Added.Files == 0 {
			continue
		}
		r, err := s.open(ctx, &list[i])
		if err != nil {
			return Change{}, err
		}
		for e, err := range r.Entries() {
			if err != nil {
				return Change{}, err
			}
			if e.Status == manifest.Added && e.SnapshotID == snap.ID {
				c.Added = append(c.Added, e.File)
			}
		}
	}
	return c, nil
}

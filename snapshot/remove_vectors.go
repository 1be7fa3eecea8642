package snapshot

import (
	"context"

	"github.com/lakekit/lakekit/manifest"
)

// puffinsInUse returns the Puffin files in which some vector outlives the change.
//
// A vector that leaves one of these must not be marked as deleted. Java's expiry deletes
// the path of every entry so marked, and would take the other vectors with it.
func (r *remover) puffinsInUse(ctx context.Context, list []manifest.File, added []manifest.DataFile) (map[string]bool, error) {
	inUse := map[string]bool{}
	for i := range added {
		if added[i].IsVector() {
			inUse[added[i].Path] = true
		}
	}
	for _, m := range deleteManifests(list) {
		from, err := r.open(ctx, m)
		if err != nil {
			return nil, err
		}
		for e, err := range from.Entries() {
			if err != nil {
				return nil, err
			}
			if f := &e.File; e.Status != manifest.Deleted && f.IsVector() && !inUse[f.Path] && !r.removes(f) {
				inUse[f.Path] = true
			}
		}
	}
	return inUse, nil
}

package table

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/lakekit/lakekit/metadata"
)

// RefInfo describes a branch or tag.
type RefInfo struct {
	Name string
	metadata.Ref
	// Time and Rows are those of its snapshot. Rows is -1 if its writer gave no total.
	Time time.Time
	Rows int64
}

// Refs returns the table's branches and tags in order of name, with main among them
// once it has a snapshot.
func (t *Table) Refs(ctx context.Context) ([]RefInfo, error) {
	return fromMetadata(ctx, t, func(meta *metadata.Table) (refs []RefInfo, err error) {
		for _, name := range slices.Sorted(maps.Keys(meta.Refs)) {
			snap, err := meta.Head(name)
			if err != nil {
				return nil, err
			}
			refs = append(refs, RefInfo{name, meta.Refs[name], snap.Time(), totalRows(snap)})
		}
		return refs, nil
	})
}

func refsBySnapshot(meta *metadata.Table) map[int64][]string {
	refs := map[int64][]string{}
	for _, name := range slices.Sorted(maps.Keys(meta.Refs)) {
		id := meta.Refs[name].SnapshotID
		refs[id] = append(refs[id], name)
	}
	return refs
}

// Snapshots returns the snapshots that a point descends from, or for the zero Point
// all that the table has, newest first. They are shared, and must not be changed.
func (t *Table) Snapshots(ctx context.Context, upTo Point) ([]*metadata.Snapshot, error) {
	return fromMetadata(ctx, t, func(meta *metadata.Table) (all []*metadata.Snapshot, err error) {
		if upTo.find != nil {
			found, err := t.stateAt(meta, upTo)
			if err != nil || found.snapshot == nil {
				return nil, err
			}
			return ancestorsOf(meta, found.snapshot.ID)
		}
		for snap, err := range meta.Snapshots() {
			if err != nil {
				return nil, err
			}
			all = append(all, snap)
		}
		slices.Reverse(all)
		return all, nil
	})
}

package rowio

import (
	"context"
	"fmt"

	"github.com/lakekit/lakekit/internal/keys"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/snapshot"
	"github.com/lakekit/lakekit/storage"
)

// HoldKeys returns those of some equality delete files that have the key of any row
// that tasks give with the filter of o, whether or not they apply to that row.
func HoldKeys(ctx context.Context, files storage.Files, meta *metadata.Table, deletes []*snapshot.Delete, tasks []snapshot.Task, o ReadOptions) (map[*snapshot.Delete]bool, error) {
	r := source{files, meta}.newDeleteReader(nil, o)
	byKey := map[string][]*snapshot.Delete{}
	for _, d := range deletes {
		columns := fmt.Sprint(d.EqualityIDs)
		byKey[columns] = append(byKey[columns], d)
	}
	holding := map[*snapshot.Delete]bool{}
	for _, group := range byKey {
		key, err := r.keyOf(group[0])
		if err != nil {
			return nil, err
		}
		for x, err := range r.buildIndexes(ctx, key, group) {
			if err != nil {
				return nil, err
			}
			found, err := r.filesWithKeys(ctx, x, key, tasks)
			if err != nil {
				return nil, err
			}
			for d, file := range x.files {
				if found[file] {
					holding[d] = true
				}
			}
		}
	}
	return holding, nil
}

// filesWithKeys says, of each of an index's files by its number, whether it has the key of a row.
func (r *deleteReader) filesWithKeys(ctx context.Context, x *keyIndex, key *deleteKey, tasks []snapshot.Task) ([]bool, error) {
	found := make([]bool, len(x.files))
	o := ReadOptions{Schema: r.options.Schema, Filter: r.options.Filter, Projection: key.columns}
	for rows, err := range r.readAside(ctx, tasks, o, nil) {
		if err != nil {
			return nil, err
		}
		ids := make([]int32, rows.Batch.NumRows())
		x.Find(ids, key.of(rows.Batch))
		for _, id := range ids {
			if id == keys.Absent {
				continue
			}
			for at := x.latest[id]; at != keys.Absent; at = x.entries[at].earlier {
				found[x.entries[at].file] = true
			}
		}
	}
	return found, nil
}

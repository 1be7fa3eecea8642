package table

import (
	"encoding/json"

	"github.com/lakekit/lakekit/filter"
	"github.com/lakekit/lakekit/internal/marks"
	"github.com/lakekit/lakekit/internal/rowio"
	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/snapshot"
)

// A summary says which rows an edit could have matched, since files show only those that it
// did match. Under [marks.Filter] it has what [filter.Bound.Encode] gives, or ownPartitions.
const (
	keyKey = "lakekit.key" // an upsert's field IDs, as JSON

	ownPartitions = "partitions"
	// maxFilterBytes keeps long lists out of the metadata, which every commit writes again.
	maxFilterBytes = 64 << 10
)

// reach returns the summary's record of what the edit could match. A filter's values
// may be the very ones that a user wants gone, so it is kept only where it is needed:
// for a branch's publish, and for an overwrite.
func (op *editOp) reach(branch string) map[string]string {
	switch {
	case op.editor.key != nil:
		ids, _ := json.Marshal(op.editor.key) // numbers cannot fail
		return map[string]string{keyKey: string(ids)}
	case op.editor.byPartitions:
		return map[string]string{marks.Filter: ownPartitions}
	case op.name == editOverwrite || branch != metadata.Main && op.name != editRevert && op.name != editErase:
		if text := op.editor.where.Encode(); len(text) <= maxFilterBytes {
			return map[string]string{marks.Filter: text}
		}
	}
	return map[string]string{}
}

// keyOf returns the key columns of an upsert, or nil for another commit.
func (v view) keyOf(snap *metadata.Snapshot) *schema.Schema {
	var ids []int
	if json.Unmarshal([]byte(snap.Summary[keyKey]), &ids) != nil {
		return nil
	}
	return v.columnsOf(ids)
}

// columnsOf returns those of some columns that the table still has, or nil for none.
func (v view) columnsOf(ids []int) *schema.Schema {
	if columns := schema.SelectIDs(v.meta.Schema(), ids...); columns.NumFields() > 0 {
		return columns
	}
	return nil
}

// A reach is the rows that a commit's filter matches.
type reach struct {
	where *filter.Bound
	// partitions has, for an overwrite by partitions, their keys by spec. It is more exact
	// than where, which cannot speak of buckets.
	partitions map[int]map[string]bool
}

// replacesRows tells whether a commit stated all the rows of its reach.
func replacesRows(snap *metadata.Snapshot) bool {
	return snap.Summary[operationKey] == editOverwrite || snap.Summary["replace-partitions"] == "true"
}

// reachOf returns nil if the commit did not record a filter that still holds.
func (v view) reachOf(snap *metadata.Snapshot) (*reach, error) {
	text := snap.Summary[marks.Filter]
	if text != ownPartitions && snap.Summary["replace-partitions"] != "true" {
		if where, err := filter.Decode(text, v.meta.Schema()); err == nil {
			return &reach{where: where}, nil
		}
		return nil, nil
	}
	files, err := snapshot.ChangeOf(v.ctx, v.files, v.meta, snap)
	if err != nil {
		return nil, err
	}
	r, added := &reach{partitions: map[int]map[string]bool{}}, rowio.Selection{}
	for _, f := range files.Added {
		if f.Content == manifest.Data {
			if r.partitions[f.SpecID] == nil {
				r.partitions[f.SpecID] = map[string]bool{}
			}
			r.partitions[f.SpecID][f.Partition.Key()] = true
			added.Tasks = append(added.Tasks, snapshot.Task{SpecID: f.SpecID, Partition: f.Partition})
		}
	}
	r.where, err = v.around(added)
	return r, err
}

// reaches tells whether any of some rows is within r.
func (v view) reaches(r *reach, rows rowio.Selection) (bool, error) {
	if len(r.partitions) > 0 {
		rows = rows.Files(func(task snapshot.Task) bool {
			keys := r.partitions[task.SpecID] // a file of another spec may hold any of them
			return keys == nil || len(r.partitions) > 1 || keys[task.Partition.Key()]
		})
	}
	for _, err := range v.locate(rows.Tasks, rowio.ReadOptions{Filter: r.where, Only: rows.Only}) {
		return err == nil, err
	}
	return false, nil
}

package table

import (
	"fmt"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"

	"github.com/lakekit/lakekit/filter"
	"github.com/lakekit/lakekit/internal/rowio"
	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/snapshot"
)

// A rowChange is the net effect of one commit, which a revert makes backwards and
// a publish makes again. Its selections are exact, and point into the files as they
// were then. The rows may have moved since.
type rowChange struct {
	deleted, inserted rowio.Selection
}

func (c rowChange) reversed() rowChange { return rowChange{deleted: c.inserted, inserted: c.deleted} }

func (c rowChange) rows() rowio.Selection { return rowio.Join(c.deleted, c.inserted) }

func (c rowChange) counts() RowCounts {
	return RowCounts{AddedRows: c.inserted.Rows(), DeletedRows: c.deleted.Rows()}
}

// changeOf works out what a commit did to rows.
func (v view) changeOf(snap *metadata.Snapshot) (c rowChange, err error) {
	switch snap.Operation() {
	case "replace":
		return c, nil
	case "append": // which needs no parent
		files, err := snapshot.ChangeOf(v.ctx, v.files, v.meta, snap)
		if err != nil {
			return c, err
		}
		tasks := make([]snapshot.Task, len(files.Added))
		for i := range files.Added {
			tasks[i] = snapshot.TaskOf(&files.Added[i])
			tasks[i].SequenceNumber = snap.SequenceNumber
		}
		c.inserted, err = v.live(tasks)
		return c, err
	}
	var parent *metadata.Snapshot
	if !startsEmpty(snap) {
		if snap.ParentID == nil || !v.meta.HasSnapshot(*snap.ParentID) {
			return c, fmt.Errorf("%w: the one before %d has expired, so there is no telling which rows that changed", metadata.ErrNoSnapshot, snap.ID)
		}
		if parent, err = v.meta.Snapshot(*snap.ParentID); err != nil {
			return c, err
		}
	}
	diff, err := snapshot.PlanDiff(v.ctx, v.files, v.meta, parent, snap, nil)
	if err != nil {
		return c, err
	}
	gone, came, err := rowio.RowsOf(v.ctx, v.files, v.meta, diff, v.reading(nil))
	if err == nil {
		c.deleted, c.inserted, err = v.unpaired(gone, came, v.identities()...)
	}
	return c, err
}

// identities returns the columns by which to tell that two rows are the same, best
// first. Among rows with equal values, those that share a row ID go together.
func (v view) identities() []*schema.Schema {
	values, fields := v.meta.Schema(), v.rewritten().Fields()
	if len(fields) == values.NumFields() {
		return []*schema.Schema{values}
	}
	return []*schema.Schema{iceberg.NewSchema(values.ID, fields[:values.NumFields()+1]...), values}
}

func (v view) reading(columns *schema.Schema) rowio.ReadOptions {
	return rowio.ReadOptions{Schema: v.meta.Schema(), Projection: columns, Budget: v.table.settings.budget}
}

func (v view) live(tasks []snapshot.Task) (rowio.Selection, error) {
	return rowio.WholeFiles(tasks).Exact(v.ctx, v.files, v.meta, v.table.settings.budget)
}

// unpaired pairs rows of a with equal rows of b, by each set of columns in turn,
// and returns exactly those that are left.
func (v view) unpaired(a, b rowio.Selection, by ...*schema.Schema) (_, _ rowio.Selection, err error) {
	for _, columns := range by {
		if a, b, err = rowio.Net(v.ctx, v.files, v.meta, a, b, v.reading(columns)); err != nil {
			return a, b, err
		}
	}
	if a, err = a.Exact(v.ctx, v.files, v.meta, v.table.settings.budget); err == nil {
		b, err = b.Exact(v.ctx, v.files, v.meta, v.table.settings.budget)
	}
	return a, b, err
}

// around passes the rows of the partitions that a selection's files are in, and so
// finds those rows in whichever files they are now.
func (v view) around(rows rowio.Selection) (*filter.Bound, error) {
	bySpec := map[int]map[string]partition.Tuple{}
	for _, task := range rows.Tasks {
		if bySpec[task.SpecID] == nil {
			bySpec[task.SpecID] = map[string]partition.Tuple{}
		}
		bySpec[task.SpecID][task.Partition.Key()] = task.Partition
	}
	var either []*filter.Bound
	for id, tuples := range bySpec {
		spec, err := v.meta.SpecByID(id)
		if err != nil {
			return nil, err
		}
		either = append(either, filter.Covering(spec, v.meta.Schema(), slices.Collect(maps.Values(tuples))))
	}
	return filter.AnyOf(either...), nil
}

func (v view) planAround(rows rowio.Selection) ([]snapshot.Task, error) {
	where, err := v.around(rows)
	if err != nil {
		return nil, err
	}
	return v.plan(where)
}

// inPlace parts rows into those that tasks still have where they were, and the rest.
func (v view) inPlace(rows rowio.Selection, tasks []snapshot.Task) (stayed, gone rowio.Selection, err error) {
	places := rows.Places()
	live, err := v.live(slices.DeleteFunc(slices.Clone(tasks), func(t snapshot.Task) bool { return places[t.Path] == nil }))
	stayed, gone = rows.Split(live.Places())
	return stayed, gone, err
}

// find returns where among tasks some rows are now: in place if they are, and else
// wherever an equal row is. It never gives one row for two.
func (v view) find(rows rowio.Selection, tasks []snapshot.Task) (rowio.Selection, error) {
	found, moved, err := v.inPlace(rows, tasks)
	if err != nil || moved.Rows() == 0 {
		return found, err
	}
	// A rewrite's files are no older than those that it read, so look there first.
	oldest := moved.Tasks[0].SequenceNumber
	for _, task := range moved.Tasks {
		oldest = min(oldest, task.SequenceNumber)
	}
	for _, older := range []bool{false, true} {
		candidates, err := v.live(slices.DeleteFunc(slices.Clone(tasks), func(t snapshot.Task) bool { return t.SequenceNumber < oldest != older }))
		if err != nil {
			return found, err
		}
		_, candidates = candidates.Split(found.Places())
		var others rowio.Selection
		if moved, others, err = v.unpaired(moved, candidates, v.identities()...); err != nil {
			return found, err
		}
		_, equal := candidates.Split(others.Places())
		if found = rowio.Join(found, equal); moved.Rows() == 0 {
			return found, nil
		}
	}
	return found, fmt.Errorf("%w: %d of the rows to remove are no longer in the table", metadata.ErrConflict, moved.Rows())
}

// takeOut removes rows from whichever of tasks hold them now.
func (e *edit) takeOut(rows rowio.Selection, tasks []snapshot.Task) error {
	found, err := e.find(rows, tasks)
	if err != nil {
		return err
	}
	places, partly := found.Places(), newRemoval(tasks)
	for i, task := range tasks {
		positions := places[task.Path]
		if live, known := task.LiveRecords(); positions != nil && known && live == int64(positions.GetCardinality()) {
			e.drop(task)
		} else {
			partly.rows[i] = positions
		}
	}
	return e.remove(partly)
}

// copyIn writes rows to new files. They keep their row IDs.
func (e *edit) copyIn(rows rowio.Selection) error {
	if rows.Rows() == 0 {
		return nil
	}
	return e.write(e.admitted(func(yield func(arrow.RecordBatch, error) bool) {
		for found, err := range e.locate(rows.Tasks, rowio.ReadOptions{Projection: e.rewritten(), Only: rows.Only}) {
			if err == nil {
				found.Batch = rowio.MarkUpdated(e.meta, found.Batch)
			}
			if !yield(found.Batch, err) {
				return
			}
		}
	}))
}

// bringIn adds rows by adding those of files that they fill, and copies the rest.
func (e *edit) bringIn(rows rowio.Selection, files []manifest.DataFile) error {
	places, whole := rows.Places(), rowio.Places{}
	for _, f := range files {
		if positions := places[f.Path]; positions != nil && int64(positions.GetCardinality()) == f.Records {
			e.change.Added, whole[f.Path] = append(e.change.Added, f), positions
		}
	}
	_, rest := rows.Split(whole)
	return e.copyIn(rest)
}

package rowio

import (
	"cmp"
	"context"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/lakekit/lakekit/internal/parallel"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/snapshot"
	"github.com/lakekit/lakekit/storage"
)

// Exact returns the same rows by position alone, which is how the methods below need
// them. They can then be read with any filter.
func (s Selection) Exact(ctx context.Context, files storage.Files, meta *metadata.Table, budget int64) (exact Selection, _ error) {
	tasks, i := s.ToRead(), 0
	deletes := source{files, meta}.newDeleteReader(tasks, ReadOptions{Budget: budget})
	for deleted, err := range parallel.Map(ctx, parallel.Indexes(tasks), func(i int) (*Positions, error) { return deletes.deleted(ctx, i) }) {
		if err != nil {
			return Selection{}, err
		}
		task, rows := tasks[i], s.Only[i]
		if task.Deletes, task.AllMatch = nil, false; rows == nil {
			rows = new(Positions)
			rows.AddRange(0, uint64(task.Records))
		}
		exact.add(task, roaring64.AndNot(rows, cmp.Or(deleted, new(Positions))))
		i++
	}
	return exact, nil
}

// Rows counts the rows of an exact selection.
func (s Selection) Rows() int64 { return s.mostRows() }

// Join returns the rows of all the selections.
func Join(all ...Selection) (joined Selection) {
	for _, s := range all {
		joined.Tasks, joined.Only = append(joined.Tasks, s.Tasks...), append(joined.Only, s.Only...)
	}
	return joined
}

// Files returns the rows of the files that pass a test.
func (s Selection) Files(keep func(snapshot.Task) bool) (kept Selection) {
	for i, task := range s.Tasks {
		if keep(task) {
			kept.Tasks, kept.Only = append(kept.Tasks, task), append(kept.Only, s.Only[i])
		}
	}
	return kept
}

// Places holds positions by the path of their data file.
type Places map[string]*Positions

// Places returns where the rows of an exact selection are.
func (s Selection) Places() Places {
	places := make(Places, len(s.Tasks))
	for i, task := range s.Tasks {
		places[task.Path] = union(places[task.Path], s.Only[i])
	}
	return places
}

// Split parts the rows of an exact selection into those in some places, and the rest.
func (s Selection) Split(places Places) (inside, outside Selection) {
	for i, task := range s.Tasks {
		there := cmp.Or(places[task.Path], new(Positions))
		inside.add(task, roaring64.And(s.Only[i], there))
		outside.add(task, roaring64.AndNot(s.Only[i], there))
	}
	return inside, outside
}

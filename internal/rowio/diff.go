package rowio

import (
	"cmp"
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/lakekit/lakekit/internal/parallel"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/snapshot"
	"github.com/lakekit/lakekit/storage"
)

// A Selection is some live rows of data files.
type Selection struct {
	Tasks []snapshot.Task
	// Only has a set for each task, which holds no deleted row. Nil is all its live rows.
	Only []*Positions
}

// WholeFiles selects every live row of tasks.
func WholeFiles(tasks []snapshot.Task) Selection {
	return Selection{slices.Clone(tasks), make([]*Positions, len(tasks))}
}

func (s *Selection) add(task snapshot.Task, only *Positions) {
	if !only.IsEmpty() {
		only.RunOptimize()
		s.Tasks, s.Only = append(s.Tasks, task), append(s.Only, only)
	}
}

// ToRead returns the tasks to give [Read] along with Only. They lack the deletes
// that Only has already allowed for.
func (s Selection) ToRead() []snapshot.Task {
	tasks := slices.Clone(s.Tasks)
	for i, only := range s.Only {
		if only != nil {
			tasks[i].Deletes = nil
		}
	}
	return tasks
}

// mostRows bounds the number of rows from above.
func (s Selection) mostRows() (n int64) {
	for i, task := range s.Tasks {
		if s.Only[i] == nil {
			n += task.Records
		} else {
			n += int64(s.Only[i].GetCardinality())
		}
	}
	return n
}

// RowsOf returns the rows that a diff takes out and puts in, by file and position.
// [Net] tells which of them only moved. They may have rows that fail the filter of o,
// and hold only for reads with that filter.
func RowsOf(ctx context.Context, files storage.Files, meta *metadata.Table, d snapshot.Diff, o ReadOptions) (gone, came Selection, err error) {
	deletes := source{files, meta}.newDeleteReader(slices.Concat(d.Before, d.After), o)
	type outcome struct {
		pair            int
		deleted, lifted *Positions
	}
	for out, err := range parallel.Map(ctx, parallel.Indexes(d.Before), func(i int) (outcome, error) {
		was, err := deletes.deleted(ctx, i)
		if err != nil {
			return outcome{}, err
		}
		now, err := deletes.deleted(ctx, len(d.Before)+i)
		was, now = cmp.Or(was, new(Positions)), cmp.Or(now, new(Positions))
		return outcome{i, roaring64.AndNot(now, was), roaring64.AndNot(was, now)}, err
	}) {
		if err != nil {
			return Selection{}, Selection{}, err
		}
		gone.add(d.Before[out.pair], out.deleted)
		came.add(d.After[out.pair], out.lifted)
	}
	// Rows that come back are older than those of new files, so they go first.
	return gone.and(WholeFiles(d.Removed)), came.and(WholeFiles(d.Added)), nil
}

func (s Selection) and(more Selection) Selection {
	return Selection{slices.Concat(s.Tasks, more.Tasks), slices.Concat(s.Only, more.Only)}
}

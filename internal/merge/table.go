package merge

import (
	"iter"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/internal/rowio"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/snapshot"
)

// A Table is the data files that a join looks in, and the way to read them.
type Table struct {
	Tasks  []snapshot.Task
	Locate func([]snapshot.Task, rowio.ReadOptions) iter.Seq2[rowio.Located, error]
}

// A rowSet has some positions for each task of a Table, or nil for none.
type rowSet []*rowio.Positions

func (set rowSet) add(task int, position int64) {
	if set[task] == nil {
		set[task] = new(rowio.Positions)
	}
	set[task].Add(uint64(position))
}

// read yields some columns of some rows.
func (t Table) read(columns *schema.Schema, rows rowSet) iter.Seq2[rowio.Located, error] {
	return func(yield func(rowio.Located, error) bool) {
		var tasks []snapshot.Task
		var places []int
		o := rowio.ReadOptions{Projection: columns}
		for i, positions := range rows {
			if positions != nil {
				tasks, places, o.Only = append(tasks, t.Tasks[i]), append(places, i), append(o.Only, positions)
			}
		}
		if tasks == nil {
			return
		}
		for found, err := range t.Locate(tasks, o) {
			if found.Task = places[found.Task]; !yield(found, err) {
				return
			}
		}
	}
}

// sift finds, from the key columns alone, the rows that have one of the input's keys,
// and very seldom others. It stops when visit returns false.
func (j *Join) sift(t Table, visit func(task int, position int64) bool) error {
	columns := make([]arrow.Array, len(j.keyPaths))
	for found, err := range t.Locate(t.Tasks, rowio.ReadOptions{Filter: j.Where, PruneOnly: true, Projection: j.keyColumns}) {
		if err != nil {
			return err
		}
		for i, path := range j.keyPaths {
			columns[i] = column.Leaf(found.Batch, path)
		}
		for _, row := range j.in.sieve.Sift(columns) {
			if !visit(found.Task, found.Positions[row]) {
				return nil
			}
		}
	}
	return nil
}

// Meets reports whether t may have one of the input's keys.
func (j *Join) Meets(t Table) (meets bool, err error) {
	err = j.sift(t, func(int, int64) bool { meets = true; return false })
	return meets, err
}

package table

import (
	"context"

	"github.com/lakekit/lakekit/filter"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/snapshot"
)

// Delete removes the rows for which a condition is true. A file in which all rows
// match is dropped unread. In the others, the table's write.delete.mode says whether
// rows are marked in a delete file, or the file is written again without them.
func (t *Table) Delete(ctx context.Context, where Condition, opts ...WriteOption) (Commit, error) {
	return t.transact(ctx, opts, func(tx *Tx) error { return tx.Delete(ctx, where) })
}

// Delete removes rows, as [Table.Delete] does.
func (tx *Tx) Delete(ctx context.Context, where Condition) error {
	return tx.try(ctx, deletion("delete", where))
}

func deletion(name string, where Condition) *editOp {
	return &editOp{name: name, properties: metadata.DeleteProperties, bind: func(v view) (editor, error) {
		bound, err := v.bind(where)
		return editor{where: bound, work: func(e *edit, tasks []snapshot.Task) error { return e.delete(bound, tasks) }}, err
	}}
}

func (e *edit) delete(where *filter.Bound, tasks []snapshot.Task) error {
	var partly []snapshot.Task
	for _, task := range tasks {
		if !task.AllMatch {
			partly = append(partly, task)
			continue
		}
		live, err := e.liveRows(task)
		if err != nil {
			return err
		}
		e.drop(task)
		e.counts.DeletedRows += live
	}
	matches, err := e.matching(partly, where)
	if err != nil {
		return err
	}
	e.counts.DeletedRows += matches.count
	return e.remove(matches)
}

package table

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lakekit/lakekit/filter"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/snapshot"
)

// An editor works out one kind of change to rows, for one layout of the table.
type editor struct {
	// where passes every row that could matter to it.
	where *filter.Bound
	// work makes the edit for some of the files that where does not rule out.
	work func(e *edit, tasks []snapshot.Task) error
	// matters is nil if work can take files a few at a time. Otherwise work takes
	// them all at once, and this tells whether more of them would change its result.
	matters func(v view, tasks []snapshot.Task) (bool, error)

	// An editor whose rows are not just those of where says what picks them.
	key          []int // field IDs
	byPartitions bool
}

// An editOp is an operation that reads rows to change them. It is serializable
// because each attempt brings its edits up to date with the head that it commits on.
//
// Java reads the snapshots since the start, and fails on one that might conflict.
// This compares files instead, which needs no history: a file with the same deletes
// as before has the same rows. What a rival changed is worked out again, and no
// more, so a long delete still ends beside a busy appender.
type editOp struct {
	name       string // as history shows it
	properties metadata.RowProperties
	bind       func(v view) (editor, error)
	input      *appendOp // rows that it brings, whatever the table holds; may be nil

	editor  editor
	boundTo *metadata.Table
	seen    map[string]string // each data file that was examined, and its deletes then
	edits   []*edit
}

func (op *editOp) apply(a *attempt, tx *Tx) error {
	v, err := a.view(tx)
	if err != nil {
		return err
	}
	if err := op.catchUp(v, tx); err != nil {
		return fmt.Errorf("%s: %w", op.name, err)
	}
	a.requireRef(tx.settings.branch)
	a.requireChecks()
	base := a.base.Metadata
	a.require(metadata.AssertCurrentSchemaID{SchemaID: base.Schema().ID})
	a.require(metadata.AssertDefaultSpecID{SpecID: base.Spec().ID()})
	a.require(metadata.AssertFormatVersion{FormatVersion: base.FormatVersion})
	for _, e := range op.edits {
		if len(e.change.Added)+len(e.change.Removed) > 0 {
			if err := a.stage(tx, e.change, e.counts); err != nil {
				return err
			}
		}
	}
	if op.input != nil {
		if err := op.input.apply(a, tx); err != nil {
			return err
		}
	}
	if a.next != nil {
		a.next.operation, a.next.change.Summary = op.name, op.reach(tx.settings.branch)
	}
	return nil
}

// rebind starts afresh if files that were written so far might not suit the table.
func (op *editOp) rebind(v view) (err error) {
	if was := op.boundTo; was != nil {
		if was.FormatVersion == v.meta.FormatVersion && was.Spec().Equals(*v.meta.Spec()) && schema.Same(was.Schema(), v.meta.Schema()) && sameChecks(was, v.meta) {
			return nil
		}
		for _, id := range op.editor.where.FieldIDs() {
			then, _ := schema.FindID(was.Schema(), id)
			if now, _ := schema.FindID(v.meta.Schema(), id); now.FullName != then.FullName {
				return fmt.Errorf("%w: column %q was renamed or dropped meanwhile", metadata.ErrConflict, then.FullName)
			}
		}
	}
	op.forget(func(*edit) bool { return true })
	op.boundTo, op.seen = v.meta, nil
	op.editor, err = op.bind(v)
	return err
}

func (op *editOp) catchUp(v view, tx *Tx) error {
	if err := snapshot.CheckWritable(v.meta); err != nil {
		return err
	}
	mode, serializable, err := op.properties.Get(v.meta.Properties)
	if err != nil {
		return err
	}
	if err := op.rebind(v); err != nil {
		return err
	}
	tasks, err := v.plan(op.editor.where)
	if err != nil {
		return err
	}
	now := make(map[string]string, len(tasks))
	for _, task := range tasks {
		now[task.Path] = deletesOf(task)
	}
	due, anyDue, err := op.due(v, tasks, now, serializable)
	if op.seen = now; err != nil || !anyDue {
		return err
	}
	e := &edit{view: v, mode: mode, batch: tx.files.Part(), relies: map[string]bool{}, admit: tx.admitter(v.meta, op.editor.key)}
	op.edits = append(op.edits, e)
	return op.editor.work(e, due)
}

// due forgets the edits that no longer stand, and returns the files that need work.
func (op *editOp) due(v view, tasks []snapshot.Task, now map[string]string, serializable bool) (due []snapshot.Task, anyDue bool, err error) {
	if op.seen == nil {
		return tasks, true, nil
	}
	overtaken := op.forget(func(e *edit) bool {
		return slices.ContainsFunc(slices.Collect(maps.Keys(e.relies)), func(path string) bool {
			deletes, live := now[path]
			return !live || deletes != op.seen[path]
		})
	})
	due = slices.DeleteFunc(slices.Clone(tasks), func(task snapshot.Task) bool {
		deletes, examined := op.seen[task.Path]
		return examined && deletes == now[task.Path]
	})
	switch {
	case !overtaken && (len(due) == 0 || !serializable):
		return nil, false, nil
	case op.editor.matters == nil:
		return due, true, nil
	case !overtaken:
		if matters, err := op.editor.matters(v, due); err != nil || !matters {
			return nil, false, err
		}
	}
	op.forget(func(*edit) bool { return true })
	return tasks, true, nil
}

// forget discards the edits that are stale, and reports whether there were any.
func (op *editOp) forget(stale func(*edit) bool) (forgot bool) {
	op.edits = slices.DeleteFunc(op.edits, func(e *edit) bool {
		if !stale(e) {
			return false
		}
		e.batch.Discard()
		maps.DeleteFunc(op.seen, func(path, _ string) bool { return e.relies[path] })
		forgot = true
		return true
	})
	return forgot
}

// deletesOf spells out the delete files that apply to a task.
func deletesOf(task snapshot.Task) string {
	names := make([]string, len(task.Deletes))
	for i, d := range task.Deletes {
		names[i] = fmt.Sprint(d.Path, "@", d.ContentOffset)
	}
	slices.Sort(names)
	return strings.Join(names, "\n")
}

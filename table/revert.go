package table

import (
	"context"
	"fmt"
	"strconv"

	"github.com/lakekit/lakekit/internal/marks"
	"github.com/lakekit/lakekit/internal/rowio"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/snapshot"
)

// revertsKey holds, in a revert's summary, the origin of the commit that it undid.
const revertsKey = "lakekit.reverts"

// Revert undoes one commit of main, or of the branch of [OnBranch], and keeps those
// after it: a new commit removes the rows that it inserted and restores those that it
// deleted. Any engine may have made it, and may have compacted the table since.
//
// It fails with a [*RowConflictError] if later commits changed the same rows, unless
// those have been reverted themselves. If the commit has been reverted already,
// the result is a Repeat. Writers stay where they are, so a reverted [Batch] cannot
// be committed again.
func (t *Table) Revert(ctx context.Context, snapshotID int64, opts ...WriteOption) (Commit, error) {
	op := &revertOp{id: snapshotID}
	op.editOp = editOp{name: editRevert, properties: metadata.DeleteProperties, bind: op.bindUndo}
	return t.transact(ctx, opts, func(tx *Tx) error { return tx.try(ctx, op) })
}

// A revertOp is an edit that each attempt first checks against the later commits.
type revertOp struct {
	editOp
	judge judge
	id    int64
	undo  rowChange
}

func (op *revertOp) apply(a *attempt, tx *Tx) error {
	v, err := a.view(tx)
	if err != nil {
		return err
	}
	target, later, err := v.commitsSince(op.id, tx.settings.branch)
	if err != nil {
		return fmt.Errorf("revert: %w", err)
	}
	since := stretchOf(later)
	if earlier := since.revertOf[originOf(target)]; earlier != nil {
		op.forget(func(*edit) bool { return true })
		op.seen, tx.result = nil, Commit{SnapshotID: earlier.ID, Repeat: true}
		return nil
	}
	op.judge.lookAt(v)
	if err := op.check(target, since.standing); err != nil {
		return fmt.Errorf("revert %d: %w", op.id, err)
	}
	if err := op.editOp.apply(a, tx); err != nil {
		return err
	}
	if a.next != nil {
		a.next.change.Summary[revertsKey] = originOf(target)
	}
	return nil
}

// commitsSince returns a commit of the view's branch, or the copy of it that a
// publish made, and the commits after that, newest first.
func (v view) commitsSince(id int64, branch string) (target *metadata.Snapshot, later []*metadata.Snapshot, _ error) {
	if v.head != nil {
		origin := strconv.FormatInt(id, 10)
		for snap, err := range v.meta.Ancestors(v.head.ID) {
			if err != nil || snap.ID == id || snap.Summary[marks.SourceSnapshot] == origin {
				return snap, later, err
			}
			later = append(later, snap)
		}
	}
	if _, err := v.meta.Snapshot(id); err != nil {
		return nil, nil, err
	}
	return nil, nil, fmt.Errorf("snapshot %d is not in the history of %s: it is another branch's, or was rolled back, or commits after it have expired", id, branch)
}

// check works out the change that undoes a commit, unless later ones are in its way.
func (op *revertOp) check(target *metadata.Snapshot, later []*metadata.Snapshot) error {
	j := &op.judge
	did, err := j.change(target)
	if err != nil {
		return err
	}
	if op.undo = did.reversed(); op.undo.inserted.Rows() > 0 {
		if err := j.checkRestorable(target); err != nil {
			return err
		}
	}
	return j.rule(target, later, "later commits changed the same rows", func(rivals []*metadata.Snapshot) error {
		moved, err := j.movedRows(op.undo.deleted)
		if err != nil {
			return err
		}
		// The revert of a load removes that load's rows, however like these they are.
		removers := commitsWhere(rivals, func(rival *metadata.Snapshot) bool {
			return rival.Operation() != "append" && (!isRevert(rival) || isRevert(target))
		})
		if err := j.sharing(moved, j.meta.Schema(), removers, deletedRows); err != nil {
			return err
		}
		if err := j.doubling(op.undo.inserted, j.keyOf(target), rivals); err != nil {
			return err
		}
		return j.covering(rowio.Join(moved, op.undo.inserted), rivals)
	})
}

// checkRestorable refuses rows from before a commit if they may lack a value that
// the table has since come to require.
func (v view) checkRestorable(target *metadata.Snapshot) error {
	written, err := v.meta.SchemaOf(target)
	if err != nil {
		return err
	}
	return checkRequired(v.meta.Schema().Fields(), written)
}

// movedRows returns those of some rows that the view does not have where they were.
func (v view) movedRows(rows rowio.Selection) (moved rowio.Selection, err error) {
	tasks, err := v.planAround(rows)
	if err == nil {
		_, moved, err = v.inPlace(rows, tasks)
	}
	return moved, err
}

func (op *revertOp) bindUndo(v view) (editor, error) {
	where, err := v.around(op.undo.deleted)
	return editor{
		where: where,
		work: func(e *edit, tasks []snapshot.Task) error {
			e.counts = op.undo.counts()
			if err := e.takeOut(op.undo.deleted, tasks); err != nil {
				return err
			}
			// Never the old files themselves: Java's expiry deletes a file that an expired
			// snapshot removed, without looking whether a later one brought it back.
			return e.copyIn(op.undo.inserted)
		},
		matters: func(view, []snapshot.Task) (bool, error) { return false, nil },
	}, err
}

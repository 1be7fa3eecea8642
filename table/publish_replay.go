package table

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/marks"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/snapshot"
)

// replay makes a branch's commits again on main, a snapshot for each. copied has the
// origins of the branch's commits that are among main's.
//
// Compactions are left out on both sides, and so is a commit along with its revert.
// Since main has touched no row that a replayed commit could match, the outcome is
// that of running the commits after main's.
func replay(a *attempt, tx *Tx, f fork, copied map[string]bool, j *judge) error {
	if err := checkWritersApart(f); err != nil {
		return err
	}
	v, err := a.view(tx)
	if err != nil {
		return err
	}
	j.lookAt(v)
	standing, revertedOnMain := map[int64]bool{}, stretchOf(f.theirs).revertOf
	for _, snap := range stretchOf(f.ours).standing {
		standing[snap.ID] = true
	}
	rivals := stretchOf(commitsWhere(f.theirs, func(snap *metadata.Snapshot) bool { return !copied[originOf(snap)] })).standing
	// No append is in another's way, and there may be thousands on either side.
	rivalsOfAppends := commitsWhere(rivals, func(snap *metadata.Snapshot) bool { return !onlyAppended(snap) })
	for _, snap := range slices.Backward(f.ours) {
		rivals := rivals
		if onlyAppended(snap) {
			rivals = rivalsOfAppends
		}
		var c rowChange
		if standing[snap.ID] && revertedOnMain[snap.Summary[revertsKey]] == nil {
			if c, err = j.change(snap); err == nil {
				err = j.checkReplay(snap, c, rivals)
			}
		}
		if err == nil {
			err = replayOne(a, tx, snap, c)
		}
		if err != nil {
			return fmt.Errorf("snapshot %d (%s): %w", snap.ID, eventOf(snap).What(), err)
		}
	}
	return nil
}

func checkWritersApart(f fork) error {
	onMain := map[string]bool{}
	for _, snap := range f.theirs {
		for _, writer := range suffixes(snap.Summary, writerPrefix) {
			onMain[writer] = true
		}
	}
	for _, snap := range f.ours {
		for _, writer := range suffixes(snap.Summary, writerPrefix) {
			if onMain[writer] {
				return fmt.Errorf("%w: writer %q has committed batches both on the branch and on main", catalog.ErrConflict, writer)
			}
		}
	}
	return nil
}

// onlyAppended tells whether a commit added rows whatever the table held.
func onlyAppended(snap *metadata.Snapshot) bool {
	return snap.Operation() == "append" && snap.Summary[operationKey] == "" && !replacesRows(snap)
}

// checkReplay refuses a branch's commit that some of main's are in the way of.
func (j *judge) checkReplay(snap *metadata.Snapshot, c rowChange, onMain []*metadata.Snapshot) error {
	r, err := j.reachOf(snap)
	if err != nil {
		return err
	}
	key, reason := j.keyOf(snap), "commits on main changed rows that it could match"
	unbounded := r == nil && key == nil && !onlyAppended(snap) && !isRevert(snap)
	if unbounded {
		reason = "its filter is not known, so it could match the rows of these commits on main"
	}
	return j.rule(snap, onMain, reason, func(rivals []*metadata.Snapshot) (err error) {
		switch {
		case r != nil:
			err = j.within(r, rivals)
		case key != nil:
			if err = j.sharing(c.rows(), key, rivals, insertedRows); err == nil {
				err = j.sharing(c.rows(), key, rivals, deletedRows)
			}
		case unbounded:
			err = j.inserting(rivals)
		}
		if err == nil && r == nil {
			err = j.sharing(c.deleted, j.meta.Schema(), rivals, deletedRows)
		}
		if err == nil {
			err = j.doubling(c.inserted, key, j.keepingUnique(snap, rivals))
		}
		if err == nil {
			err = j.covering(c.rows(), rivals)
		}
		return err
	})
}

// keepingUnique returns the rivals beside which a commit must not insert the same row
// or key. Two appends may, as they may on one branch.
func (v view) keepingUnique(snap *metadata.Snapshot, rivals []*metadata.Snapshot) []*metadata.Snapshot {
	hasKey := len(v.meta.Schema().IdentifierFieldIDs) > 0
	return commitsWhere(rivals, func(rival *metadata.Snapshot) bool {
		return isRevert(snap) || isRevert(rival) || rival.Summary[keyKey] != "" || hasKey && (!onlyAppended(snap) || !onlyAppended(rival))
	})
}

// inserting accuses the rivals that inserted any row.
func (j *judge) inserting(rivals []*metadata.Snapshot) error {
	for _, rival := range rivals {
		c, err := j.change(rival)
		if err != nil {
			return err
		}
		j.guilty[rival.ID] = c.inserted.Rows() > 0
	}
	return nil
}

// replayOne makes a snapshot on main that stands for snap, and makes the change c.
func replayOne(a *attempt, tx *Tx, snap *metadata.Snapshot, c rowChange) error {
	records, err := recordsIn(snap)
	if err != nil || snap.Operation() == "replace" && len(records) == 0 {
		return err
	}
	e, err := a.redo(tx, snap, c)
	if err == nil {
		err = a.stage(tx, e.change, e.counts)
	}
	if err != nil {
		return err
	}
	next, was := a.next, eventOf(snap)
	next.records, next.labels, next.sources = records, was.Labels, was.Sources
	maps.Copy(next.labels, tx.settings.labels)
	next.change.Summary = map[string]string{marks.SourceSnapshot: originOf(snap)}
	if !onlyAppended(snap) {
		next.operation = cmp.Or(was.Edit, snap.Operation())
	}
	carried := []string{revertsKey}
	if c.rows().Rows() > 0 {
		carried = append(carried, marks.Filter, keyKey)
		if was.Edit != "" {
			next.counts = was.RowCounts // which tell updates apart
		}
	}
	for _, key := range carried {
		if value, has := snap.Summary[key]; has {
			next.change.Summary[key] = value
		}
	}
	return a.closeSnapshot()
}

// redo works out the files that make a commit's change on main.
func (a *attempt) redo(tx *Tx, snap *metadata.Snapshot, c rowChange) (e *edit, err error) {
	e = &edit{batch: a.batch, relies: map[string]bool{}, counts: c.counts()}
	if e.view, err = a.view(tx); err != nil {
		return nil, err
	}
	if e.mode, _, err = metadata.DeleteProperties.Get(e.meta.Properties); err != nil {
		return nil, err
	}
	if c.deleted.Rows() > 0 {
		a.require(metadata.AssertFormatVersion{FormatVersion: a.base.Metadata.FormatVersion})
		tasks, err := e.planAround(c.deleted)
		if err == nil {
			err = e.takeOut(c.deleted, tasks)
		}
		if err != nil {
			return nil, err
		}
	}
	written, err := e.meta.SchemaOf(snap)
	if err == nil {
		err = a.checkSchema(written)
	}
	if err != nil {
		return nil, err
	}
	files, err := snapshot.ChangeOf(a.ctx, e.files, e.meta, snap)
	if err == nil {
		err = e.bringIn(c.inserted, files.Added)
	}
	if err != nil {
		return nil, err
	}
	return e, a.checkNotAdoptedOnMain(e.change.Added)
}

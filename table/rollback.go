package table

import (
	"context"
	"errors"

	"github.com/lakekit/lakekit/metadata"
)

// A Rollback reports where a branch went.
type Rollback struct {
	// SnapshotID is where the branch is, and FromID where it was: 0 if nowhere.
	SnapshotID, FromID int64
	// LeftBehind lists, newest first, the commits that the branch no longer has. They
	// stay in the table until they expire, so a rollback to one undoes this one.
	LeftBehind []Event
}

// Rollback points main, or the branch of [OnBranch], at another snapshot. The
// schema stays as it is. Writers go back with the rows, so a [Batch] that was
// rolled back can be committed again.
//
// If the table has checks, main goes only where it has been: see [ErrUnchecked].
func (t *Table) Rollback(ctx context.Context, to Point, opts ...WriteOption) (Rollback, error) {
	var result Rollback
	_, err := t.commitStep(ctx, opts, func(a *attempt, tx *Tx) error {
		// Against the table that the caller saw, so that every attempt has one target.
		found, err := t.stateAt(tx.base.Metadata, to)
		if err != nil {
			return err
		}
		if found.snapshot == nil {
			return errors.New("it has no snapshot to go back to")
		}
		target, branch := found.snapshot.ID, tx.settings.branch
		head, hasHead := a.draft.Refs[branch]
		result = Rollback{SnapshotID: target, FromID: head.SnapshotID}
		if hasHead && head.SnapshotID == target {
			return nil
		}
		if branch == metadata.Main {
			if err := a.checkWasMain(target); err != nil {
				return err
			}
		}
		if hasHead {
			f, err := forkOf(a.draft, head.SnapshotID, target)
			if err != nil {
				return err
			}
			for _, snap := range f.ours {
				if f.met || snap.SequenceNumber > found.snapshot.SequenceNumber {
					result.LeftBehind = append(result.LeftBehind, eventOf(snap))
				}
			}
		}
		return a.moveBranch(branch, target)
	})
	if err != nil {
		return Rollback{}, err
	}
	return result, nil
}

// A fork is what two lines of history do not share, each newest first.
type fork struct {
	ours, theirs []*metadata.Snapshot
	// met is false if expiry has hidden where they part.
	met bool
}

func forkOf(meta *metadata.Table, ours, theirs int64) (f fork, err error) {
	if f.theirs, err = ancestorsOf(meta, theirs); err != nil {
		return f, err
	}
	depth := make(map[int64]int, len(f.theirs)+1)
	for i, snap := range f.theirs {
		depth[snap.ID] = i
		if snap.ParentID != nil { // which may have expired
			depth[*snap.ParentID] = i + 1
		}
	}
	if i, shared := depth[ours]; shared {
		return fork{theirs: f.theirs[:i], met: true}, nil
	}
	for snap, err := range meta.Ancestors(ours) {
		if err != nil {
			return f, err
		}
		if f.ours = append(f.ours, snap); snap.ParentID == nil {
			break
		}
		if i, shared := depth[*snap.ParentID]; shared {
			return fork{f.ours, f.theirs[:i], true}, nil
		}
	}
	// Java starts a branch of an empty table from nothing.
	f.met = startsEmpty(f.ours[len(f.ours)-1]) && startsEmpty(f.theirs[len(f.theirs)-1])
	return f, nil
}

// startsEmpty tells whether nothing came before a snapshot. That it has no parent
// is not enough: PyIceberg clears a parent that it expires.
func startsEmpty(snap *metadata.Snapshot) bool {
	e := eventOf(snap)
	return snap.ParentID == nil && e.DeletedRows+e.UpdatedRows == 0 && e.TotalRows == e.AddedRows
}

func ancestorsOf(meta *metadata.Table, id int64) (line []*metadata.Snapshot, err error) {
	for snap, err := range meta.Ancestors(id) {
		if err != nil {
			return nil, err
		}
		line = append(line, snap)
	}
	return line, nil
}

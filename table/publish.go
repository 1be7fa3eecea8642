package table

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/marks"
	"github.com/lakekit/lakekit/metadata"
)

// A Publication reports what [Table.Publish] did.
type Publication struct {
	// SnapshotID is where main now is. It is 0 for a replay in a [DryRun].
	SnapshotID int64
	// Commits lists the branch's commits that main gained, newest first. It is empty
	// if main had them all.
	Commits []Event
	// Replayed tells that main had moved, so that they were made again on top of it.
	Replayed bool
}

// Publish gives main the changes of a branch, in one commit. If main has not moved
// since the branch left it, main moves to the branch. Otherwise the branch's
// commits are replayed on main, and the branch moves there too. Either way a
// second Publish changes nothing.
//
// A replay makes each commit's net change to rows, in whichever files they are now.
// It fails with a [*RowConflictError] if main has added or removed rows that the
// commit's filter or keys could match.
//
// It also fails with [catalog.ErrConflict] if the branch moves during the call, since
// what it would publish is then not what the caller examined, or if one writer has
// committed batches on both sides.
//
// A table that has checks is published by package quality, which runs them. Without
// its [Audit], Publish fails with [ErrUnchecked].
func (t *Table) Publish(ctx context.Context, branch string, opts ...WriteOption) (Publication, error) {
	var result Publication
	var j judge
	_, err := t.commitStep(ctx, append(slices.Clip(opts), onMain), func(a *attempt, tx *Tx) (err error) {
		if result, err = publish(a, tx, branch, &j); err != nil {
			return fmt.Errorf("publish %q: %w", branch, err)
		}
		return nil
	})
	if err != nil {
		return Publication{}, err
	}
	return result, nil
}

func publish(a *attempt, tx *Tx, branch string, j *judge) (Publication, error) {
	meta := a.draft
	if err := checkRef(meta, metadata.Branch, branch); err != nil {
		return Publication{}, err
	}
	if branch == metadata.Main {
		return Publication{}, errors.New("name the branch that main should take changes from")
	}
	head := meta.Refs[branch].SnapshotID
	f, copied, err := forkFromMain(meta, head)
	if err != nil {
		return Publication{}, err
	}
	p := Publication{SnapshotID: meta.Refs[metadata.Main].SnapshotID}
	if len(f.ours) == 0 {
		return p, nil
	}
	if head != tx.base.Metadata.Refs[branch].SnapshotID {
		return p, fmt.Errorf("%w: the branch moved meanwhile; look at it again", catalog.ErrConflict)
	}
	for _, snap := range f.ours {
		p.Commits = append(p.Commits, eventOf(snap))
	}
	a.requireRef(branch)
	if p.Replayed = len(f.theirs) > 0; !p.Replayed {
		p.SnapshotID = head
		if err := a.audit(tx, head); err != nil {
			return p, err
		}
		return p, a.moveBranch(metadata.Main, head)
	}
	a.requireSnapshots(f.ours) // a replay takes over their files
	if err := replay(a, tx, f, copied, j); err != nil {
		return p, err
	}
	p.SnapshotID = cmp.Or(tx.result.SnapshotID, p.SnapshotID) // compactions alone make no snapshot
	if err := a.audit(tx, p.SnapshotID); err != nil {
		return p, err
	}
	if tx.settings.dryRun {
		p.SnapshotID = 0
		return p, nil
	}
	return p, a.moveBranch(branch, p.SnapshotID)
}

// forkFromMain returns as ours the commits up to head that main lacks, and the
// origins of those that it has copies of.
func forkFromMain(meta *metadata.Table, head int64) (f fork, copied map[string]bool, err error) {
	main, exists := meta.Refs[metadata.Main]
	if !exists {
		f.ours, err = ancestorsOf(meta, head)
		return f, nil, err
	}
	if f, err = forkOf(meta, head, main.SnapshotID); err != nil {
		return f, nil, err
	}
	if !f.met {
		return f, nil, errors.New("the snapshots where it left main have expired, so there is no telling which of its commits main has")
	}
	picked := map[string]bool{}
	for _, snap := range f.theirs {
		picked[originOf(snap)] = true
	}
	copied = map[string]bool{}
	f.ours = slices.DeleteFunc(f.ours, func(snap *metadata.Snapshot) bool {
		copied[originOf(snap)] = picked[originOf(snap)]
		return picked[originOf(snap)]
	})
	return f, copied, nil
}

// originOf returns the ID of the commit that first made a snapshot's change. A
// replay of a replay names the first, so that all its copies know each other.
func originOf(snap *metadata.Snapshot) string {
	return cmp.Or(snap.Summary[marks.SourceSnapshot], strconv.FormatInt(snap.ID, 10))
}

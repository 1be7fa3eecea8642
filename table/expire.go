package table

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strconv"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/metadata"
)

// An Expiry names the snapshots, and the branches and tags, that a table forgets.
type Expiry struct {
	Snapshots []int64
	Refs      []string
}

// Expire forgets what choose picks, and deletes no file: package maintenance does
// both, by the table's retention. Choose is asked again whenever another commit comes
// first, so a tag or a consumer that is made meanwhile is never overlooked.
//
// It returns what was forgotten, and the version of the table in which it was chosen.
func (t *Table) Expire(ctx context.Context, choose func(*metadata.Table) (Expiry, error)) (e Expiry, from *catalog.Entry, err error) {
	_, err = t.commitStep(ctx, []WriteOption{onMain}, func(a *attempt, _ *Tx) (err error) {
		from = a.base
		if e, err = choose(from.Metadata); err != nil || len(e.Snapshots)+len(e.Refs) == 0 {
			return err
		}
		a.require(metadata.AssertThat{Holds: func(latest *metadata.Table) error {
			if latest == from.Metadata {
				return nil
			}
			return fmt.Errorf("%w: the table changed while its expiry was being judged", metadata.ErrConflict)
		}})
		return a.expire(e)
	})
	if err != nil {
		return Expiry{}, nil, err
	}
	return e, from, nil
}

func (a *attempt) expire(e Expiry) error {
	meta := a.base.Metadata
	if slices.Contains(e.Refs, metadata.Main) {
		return errDropMain
	}
	l, expiring := newLineage(meta), slices.Sorted(slices.Values(e.Refs))
	for _, name := range slices.Sorted(maps.Keys(meta.Refs)) {
		a.requireRef(name)
		switch _, expires := slices.BinarySearch(expiring, name); {
		case expires:
			a.update(metadata.RemoveSnapshotRef{Name: name})
			a.forgetRecords(l, name)
		case meta.Refs[name].Type == metadata.Branch:
			if err := a.settleRecords(l, name); err != nil {
				return err
			}
		case !isSettledTag(meta, name):
			id := meta.Refs[name].SnapshotID
			if err := a.carryRecords(l, name, id); err != nil {
				return err
			}
			a.update(metadata.SetProperties{Updates: map[string]string{settledTagPrefix + name: strconv.FormatInt(id, 10)}})
		}
	}
	if err := a.settleStumps(l, e.Snapshots); err != nil {
		return err
	}
	a.update(metadata.RemoveSnapshots{SnapshotIDs: e.Snapshots})
	return nil
}

// settleRecords stores where a branch's writers stand, while the snapshots still tell.
// Another engine's rollback or fast-forward leaves the properties behind, and those are
// trusted once the snapshots are gone.
func (a *attempt) settleRecords(l *lineage, branch string) error {
	meta := l.meta
	head, err := l.find(meta.Refs[branch].SnapshotID)
	if err != nil {
		return err
	}
	for _, writer := range l.writersAt(head, branch) {
		key := writerProperty(branch, writer)
		stored, err := decodeRecord[storedRecord](meta.Properties, key)
		if err != nil { // which stops that writer, now as later
			continue
		}
		record, err := l.recordAt(head, writer, stored)
		if err != nil && stored != nil {
			record = stored.distrusted()
		}
		switch {
		case record == nil && stored != nil:
			a.update(metadata.RemoveProperties{Removals: []string{key}})
		case record != nil && (stored == nil || *record != *stored):
			a.update(metadata.SetProperties{Updates: map[string]string{key: encodeRecord(*record)}})
		}
	}
	return nil
}

// requireSnapshots assumes that snapshots have not expired, and so that their files
// are still there.
func (a *attempt) requireSnapshots(snapshots []*metadata.Snapshot) {
	for _, snap := range snapshots {
		a.require(metadata.AssertSnapshotExists{SnapshotID: snap.ID})
	}
}

// expiredUnder returns a conflict if a write missed a file, and the snapshot that it
// started from has expired since. Otherwise it returns nil.
func (t *Table) expiredUnder(ctx context.Context, base *catalog.Entry, tx *Tx, failure error) error {
	if !errors.Is(failure, fs.ErrNotExist) || errors.Is(failure, catalog.ErrUnknown) {
		return nil
	}
	head, exists := base.Metadata.Refs[tx.settings.branch]
	if latest, err := t.Entry(ctx); !exists || err != nil || latest.Metadata.HasSnapshot(head.SnapshotID) {
		return nil //nolint:nilerr // the first failure stands
	}
	return t.named(fmt.Errorf("%w: snapshot %d expired while it was being read: %s", catalog.ErrConflict, head.SnapshotID, failure.Error()))
}

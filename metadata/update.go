package metadata

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// An Update is one step from a version of a table's metadata to the next.
type Update interface {
	apply(d *draft) error
}

// AddSnapshot adds a snapshot, and moves no ref to it. It fails with [ErrConflict]
// if another commit has taken its sequence number, its ID or its row IDs.
type AddSnapshot struct {
	Snapshot *Snapshot

	received *receivedSnapshot // set by DecodeUpdate
}

func (u AddSnapshot) apply(d *draft) error {
	s := u.Snapshot
	if s == nil {
		return errors.New("add snapshot: it is nil")
	}
	switch {
	case d.HasSnapshot(s.ID):
		return fmt.Errorf("%w: the table already has a snapshot %d", ErrConflict, s.ID)
	case d.FormatVersion > 1 && s.SequenceNumber <= d.LastSequenceNumber && !u.replacesTable(d):
		return fmt.Errorf("%w: sequence number %d is not past the table's, %d", ErrConflict, s.SequenceNumber, d.LastSequenceNumber)
	case d.FormatVersion == 1 && s.SequenceNumber != 0:
		return fmt.Errorf("add snapshot %d: format version 1 has no sequence numbers", s.ID)
	case s.ID == noSnapshot:
		return fmt.Errorf("add snapshot: ID %d means no snapshot", s.ID)
	}
	raw, err := u.encode(d)
	if err = cmp.Or(s.check(), err); err != nil {
		return fmt.Errorf("add snapshot %d: %w", s.ID, err)
	}
	if s.KeyID == "" { // else its writer encrypts
		err = d.checkUnencrypted()
	}
	if err := cmp.Or(err, d.takeRowIDs(s)); err != nil {
		return err
	}
	d.ownHistory()
	if d.snapshots = append(d.snapshots, &storedSnapshot{id: s.ID, raw: raw}); len(d.snapshots)-len(d.byID) > maxUnindexed {
		d.indexSnapshots()
	}
	d.LastSequenceNumber = s.SequenceNumber
	d.LastUpdatedMs = max(d.LastUpdatedMs, s.TimestampMs)
	return nil
}

// SetSnapshotRef makes or moves a branch or tag.
type SetSnapshotRef struct {
	Name       string
	SnapshotID int64
	Type       RefType    // empty keeps the ref's type; a new ref is then a branch
	Retention  *Retention // nil keeps the ref's retention
}

func (u SetSnapshotRef) apply(d *draft) error {
	old, existed := d.Refs[u.Name]
	ref := Ref{u.SnapshotID, cmp.Or(u.Type, old.Type, Branch), *cmp.Or(u.Retention, &old.Retention)}
	if u.Name == "" {
		return errors.New("a branch or tag needs a name")
	}
	if err := d.checkRef(u.Name, ref); err != nil {
		return err
	}
	d.ownRefs()
	d.Refs[u.Name] = ref
	if u.Name != Main || existed && old.SnapshotID == u.SnapshotID {
		return nil
	}

	// A new snapshot is logged at its own time, so that travelling to that time
	// finds it. A move to an old one happens now.
	s, err := d.Snapshot(u.SnapshotID)
	if err != nil {
		return err
	}
	at := d.LastUpdatedMs
	if !d.base.HasSnapshot(s.ID) {
		at = max(s.TimestampMs, lastTimestampMs(d.snapshotLog))
	}
	d.ownHistory()
	d.unlogMove()
	d.movedMain = true
	d.snapshotLog, err = appendEntry(d.snapshotLog, SnapshotLogEntry{at, s.ID})
	return err
}

// unlogMove forgets where this commit has moved main so far, which no reader saw.
func (d *draft) unlogMove() {
	if d.movedMain {
		d.snapshotLog, d.movedMain = d.snapshotLog[:len(d.snapshotLog)-1], false
	}
}

// RemoveSnapshotRef removes a branch or tag, if it is there.
type RemoveSnapshotRef struct {
	Name string
}

func (u RemoveSnapshotRef) apply(d *draft) error {
	d.ownRefs()
	delete(d.Refs, u.Name)
	delete(d.refUnknown, u.Name)
	if u.Name == Main {
		d.unlogMove()
	}
	return nil
}

// RemoveProperties removes those of some table properties that are set.
type RemoveProperties struct {
	Removals []string
}

func (u RemoveProperties) apply(d *draft) error {
	d.ownProperties()
	for _, key := range u.Removals {
		delete(d.Properties, key)
	}
	return nil
}

// SetProperties adds or replaces table properties.
type SetProperties struct {
	Updates map[string]string
}

func (u SetProperties) apply(d *draft) error {
	if err := checkProperties(u.Updates); err != nil {
		return err
	}
	d.ownProperties()
	maps.Copy(d.Properties, u.Updates)
	return nil
}

// RemoveSnapshots forgets snapshots and their statistics files, and skips those that
// are gone already. It fails with [ErrConflict] if a branch or tag points to one
// after the last update of the commit.
type RemoveSnapshots struct {
	SnapshotIDs []int64
}

func (u RemoveSnapshots) apply(d *draft) error {
	if d.removed == nil {
		d.removed = make(map[int64]bool, len(u.SnapshotIDs))
	}
	for _, id := range u.SnapshotIDs {
		if d.HasSnapshot(id) {
			d.removed[id] = true
		}
	}
	return nil
}

// dropRemoved runs once for a commit. Java sends an update for each snapshot, and
// may remove a ref only after its snapshot.
func (d *draft) dropRemoved() error {
	removed := d.removed
	if len(removed) == 0 {
		return nil
	}
	for name, ref := range d.Refs {
		if removed[ref.SnapshotID] {
			return fmt.Errorf("%w: %q points to snapshot %d", ErrConflict, name, ref.SnapshotID)
		}
	}
	isRemoved := func(s *storedSnapshot) bool { return removed[s.id] }
	d.snapshots = slices.DeleteFunc(slices.Clone(d.snapshots), isRemoved)
	d.byID = slices.DeleteFunc(slices.Clone(d.byID), isRemoved)

	if err := cmp.Or(d.removeStatistics(tableStatistics, removed), d.removeStatistics(partitionStatistics, removed)); err != nil {
		return err
	}

	// With a gap in the log, travel to a time in the gap would find an earlier state.
	log, err := d.SnapshotLog()
	for i, entry := range slices.Backward(log) {
		if !d.HasSnapshot(entry.SnapshotID) {
			d.snapshotLog = d.snapshotLog[i+1:]
			break
		}
	}
	return err
}

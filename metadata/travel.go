package metadata

import (
	"fmt"
	"time"
)

// AsOf returns the snapshot that main was at, at a given time. It follows the
// snapshot log, so it sees rollbacks, and never gives a snapshot of another branch.
// If that snapshot has expired, the error names the earliest time that is left.
func (t *Table) AsOf(when time.Time) (*Snapshot, error) {
	log, err := t.SnapshotLog()
	if err != nil {
		return nil, err
	}
	format := func(at time.Time) string { return at.In(when.Location()).Format("2006-01-02T15:04:05.999Z07:00") }
	at := len(log) - 1
	for at >= 0 && time.UnixMilli(log[at].TimestampMs).After(when) {
		at--
	}
	reason := ""
	if at >= 0 {
		if t.HasSnapshot(log[at].SnapshotID) && (log[at].TimestampMs == when.UnixMilli() || !t.gapFollows(log[at:])) {
			return t.Snapshot(log[at].SnapshotID)
		}
		reason = "snapshots of that time have expired; from then on, "
	}
	for _, entry := range log[at+1:] {
		if t.HasSnapshot(entry.SnapshotID) {
			return nil, fmt.Errorf("%w as of %s: %sthe earliest time that can be reached is %s",
				ErrNoSnapshot, format(when), reason, format(time.UnixMilli(entry.TimestampMs)))
		}
	}
	return nil, fmt.Errorf("%w as of %s: the table has no history", ErrNoSnapshot, format(when))
}

// gapFollows tells whether entries may be missing after the first of a log. Java drops
// every entry before one that expires. PyIceberg drops that one alone, so that a tag's
// old snapshot seems to have lasted until the oldest that remains.
func (t *Table) gapFollows(log []SnapshotLogEntry) bool {
	from, err := t.Snapshot(log[0].SnapshotID)
	if err != nil || len(log) == 1 {
		return false
	}
	var oldest *Snapshot
	for snap, err := range t.Ancestors(log[1].SnapshotID) {
		if err != nil || snap.ID == from.ID || snap.TimestampMs < log[0].TimestampMs {
			return false
		}
		oldest = snap
	}
	if from.SequenceNumber > 0 && oldest.SequenceNumber <= from.SequenceNumber+1 {
		return false // no commit was made in between
	}
	// PyIceberg also clears a parent that it expires.
	return oldest.ParentID != nil || oldest.SequenceNumber > 1
}

package metadata

import (
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
)

// A draft is the version that Apply is building. It starts as a shallow copy, so
// an update replaces the maps and slices that it changes, or asks to own them.
type draft struct {
	Table
	base      *Table
	movedMain bool
	removed   map[int64]bool // the snapshots that finish takes out
	received  received

	// What has been copied already. A copy for each update would make a commit's time
	// grow with the square of their number.
	ownsHistory, ownsRefs, ownsProperties bool
}

// ownHistory lets the draft append to its snapshots and their log. Along one line of
// versions, as in a replay of many commits, that copies neither.
func (d *draft) ownHistory() {
	if d.ownsHistory {
		return
	}
	if d.roomTaken == nil || d.roomTaken.Swap(true) {
		d.snapshots, d.snapshotLog = slices.Clip(d.snapshots), slices.Clip(d.snapshotLog)
	}
	d.roomTaken, d.ownsHistory = new(atomic.Bool), true
}

func (d *draft) ownRefs() {
	if !d.ownsRefs {
		d.Refs, d.refUnknown, d.ownsRefs = maps.Clone(d.Refs), maps.Clone(d.refUnknown), true
	}
}

func (d *draft) ownProperties() {
	if !d.ownsProperties {
		d.Properties, d.ownsProperties = maps.Clone(d.Properties), true
	}
}

// Apply returns the version that follows t. The file is where t is stored, which
// enters the metadata log; it is empty if t has never been stored. It fails with
// [ErrConflict] or [ErrBadUpdate].
func (t *Table) Apply(file string, now time.Time, updates ...Update) (*Table, error) {
	d := &draft{Table: *t, base: t}
	d.LastUpdatedMs = t.NextTimestampMs(now)
	if err := d.applyAll(updates); err != nil {
		return nil, refuse(err)
	}
	if file != "" {
		if err := d.logFile(file); err != nil {
			return nil, err
		}
	}
	next := d.Table // a copy, or each version would keep all earlier ones in memory
	return &next, nil
}

func (d *draft) applyAll(updates []Update) error {
	if err := checkOffers(updates); err != nil {
		return err
	}
	for _, u := range updates {
		if err := u.apply(d); err != nil {
			return err
		}
	}
	return d.finish()
}

// finish does what depends on all of a commit's updates.
func (d *draft) finish() error {
	if err := d.dropRemoved(); err != nil {
		return err
	}
	if d.FormatVersion > 1 && d.UUID == "" {
		d.UUID = uuid.NewString()
	}
	return d.checkReceived()
}

func (d *draft) logFile(file string) error {
	keep, err := PreviousVersionsMax.Get(d.Properties)
	if err != nil {
		return err
	}
	at := max(d.base.LastUpdatedMs, lastTimestampMs(d.metadataLog))
	log, err := appendEntry(slices.Clip(d.metadataLog), FileLogEntry{at, file})
	// Like Java, keep at least one: a writer finds its own commit by it.
	d.metadataLog = log[max(0, int64(len(log))-max(keep, 1)):]
	return err
}

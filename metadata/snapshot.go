package metadata

import (
	"errors"
	"fmt"
	"iter"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// A Snapshot is the state of a table's files after one commit.
type Snapshot struct {
	SequenceNumber int64             `json:"sequence-number,omitzero"` // 0 in version 1
	ID             int64             `json:"snapshot-id"`
	ParentID       *int64            `json:"parent-snapshot-id,omitzero"`
	TimestampMs    int64             `json:"timestamp-ms"`
	Summary        map[string]string `json:"summary,omitempty"`
	ManifestList   string            `json:"manifest-list,omitzero"`
	// Manifests takes the place of ManifestList in early version 1 tables.
	Manifests []string `json:"manifests,omitzero"`
	SchemaID  *int     `json:"schema-id,omitzero"`
	// FirstRowID starts the AddedRows row IDs that the snapshot may assign. Both are
	// nil if it was made before format version 3.
	FirstRowID *int64 `json:"first-row-id,omitzero"`
	AddedRows  *int64 `json:"added-rows,omitzero"`
	// KeyID is set if the manifest list is encrypted.
	KeyID string `json:"key-id,omitzero"`
}

// Time returns when the snapshot was made.
func (s *Snapshot) Time() time.Time { return time.UnixMilli(s.TimestampMs).UTC() }

// Operation returns "append", "replace", "overwrite" or "delete", or "" if the
// snapshot's writer did not say.
func (s *Snapshot) Operation() string { return s.Summary["operation"] }

func (s *Snapshot) check() error {
	if s.ManifestList == "" && s.Manifests == nil {
		return errors.New("it has no manifest list")
	}
	return nil
}

// A storedSnapshot is a snapshot as its JSON. Versions of a table share it.
type storedSnapshot struct {
	id      int64
	raw     jsontext.Value
	decoded atomic.Pointer[Snapshot]
}

func (stored *storedSnapshot) get() (*Snapshot, error) {
	if s := stored.decoded.Load(); s != nil {
		return s, nil
	}
	s, err := decodeNew[Snapshot](stored.raw)
	if err == nil {
		err = s.check()
	}
	if err != nil {
		return nil, fmt.Errorf("%w: snapshot %d: %w", ErrInvalid, stored.id, err)
	}
	stored.decoded.Store(s)
	return s, nil
}

// HasSnapshot tells whether the table has a snapshot, without decoding it.
func (t *Table) HasSnapshot(id int64) bool { return t.findSnapshot(id) != nil }

// NumSnapshots counts the table's snapshots.
func (t *Table) NumSnapshots() int { return len(t.snapshots) }

// Snapshot returns the snapshot that has an ID.
func (t *Table) Snapshot(id int64) (*Snapshot, error) {
	stored := t.findSnapshot(id)
	if stored == nil {
		return nil, fmt.Errorf("%w: %d is not in the table, or has expired", ErrNoSnapshot, id)
	}
	return stored.get()
}

// Snapshots yields every snapshot in the file's order, which is oldest first.
// An error ends it.
func (t *Table) Snapshots() iter.Seq2[*Snapshot, error] {
	return func(yield func(*Snapshot, error) bool) {
		for _, stored := range t.snapshots {
			if s, err := stored.get(); !yield(s, err) || err != nil {
				return
			}
		}
	}
}

// Ancestors yields a snapshot, then its parent, and so on, as far as they have
// not expired. An error ends it.
func (t *Table) Ancestors(id int64) iter.Seq2[*Snapshot, error] {
	return func(yield func(*Snapshot, error) bool) {
		next := id
		for range len(t.snapshots) + 1 {
			s, err := t.Snapshot(next)
			if !yield(s, err) || err != nil || s.ParentID == nil || !t.HasSnapshot(*s.ParentID) {
				return
			}
			next = *s.ParentID
		}
		yield(nil, fmt.Errorf("%w: the ancestors of snapshot %d form a loop", ErrInvalid, id))
	}
}

// NextSequenceNumber returns the sequence number for a new snapshot.
func (t *Table) NextSequenceNumber() int64 {
	if t.FormatVersion == 1 {
		return 0
	}
	return t.LastSequenceNumber + 1
}

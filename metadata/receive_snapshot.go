package metadata

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// maxClockLead is how far ahead of the server a client's clock may be, as in Java.
// A table's times never step back, so a later one would stamp every commit after it.
const maxClockLead = time.Minute

// A receivedSnapshot is a snapshot with the keys that only its writer knows. It is
// encoded again, since clients send nulls where Java reads none.
type receivedSnapshot struct {
	Snapshot
	Unknown jsontext.Value `json:",embed"` //nolint:staticcheck // it does not know this option yet
}

func readSnapshot(raw jsontext.Value) (AddSnapshot, error) {
	s, err := decodeWith[receivedSnapshot](raw, "snapshot-id", "timestamp-ms")
	if err == nil && s.AddedRows != nil && *s.AddedRows < 0 {
		err = errors.New("added-rows is negative")
	}
	return AddSnapshot{&s.Snapshot, &s}, err
}

// encode returns the snapshot's JSON for a draft.
func (u AddSnapshot) encode(d *draft) (jsontext.Value, error) {
	s := u.Snapshot
	switch {
	case u.received == nil:
		return marshal(s)
	case d.FormatVersion > 1 && s.ManifestList == "":
		return nil, fmt.Errorf("it has no manifest list, which format version %d requires", d.FormatVersion)
	case s.TimestampMs > d.LastUpdatedMs+maxClockLead.Milliseconds():
		return nil, fmt.Errorf("its time, %s, is more than %v ahead of the server's clock", s.Time().Format(time.RFC3339), maxClockLead)
	case s.SequenceNumber == math.MaxInt64:
		return nil, errors.New("its sequence number leaves none for the next")
	}
	d.received.snapshots = append(d.received.snapshots, s)
	return marshal(receivedSnapshot{*s, u.received.Unknown})
}

// replacesTable tells the one case in which Java gives a sequence number out twice:
// a snapshot that starts afresh, as REPLACE TABLE does, lost a race with another.
func (u AddSnapshot) replacesTable(d *draft) bool {
	return u.received != nil && u.Snapshot.ParentID == nil && u.Snapshot.SequenceNumber == d.LastSequenceNumber
}

// checkSnapshotSchemas refuses a commit that leaves a snapshot without its schema.
func (d *draft) checkSnapshotSchemas() error {
	lacks := func(l *layout, s *Snapshot) bool { return s.SchemaID != nil && l.schemas.byID[*s.SchemaID] == nil }
	for _, s := range d.received.snapshots {
		if lacks(d.layout, s) && d.HasSnapshot(s.ID) {
			return fmt.Errorf("snapshot %d has schema %d, which is not in the table", s.ID, *s.SchemaID)
		}
	}
	if !d.received.removedSchemas {
		return nil
	}
	for s, err := range d.Snapshots() {
		if err != nil {
			return err
		}
		if lacks(d.layout, s) && !lacks(d.base.layout, s) {
			return fmt.Errorf("%w: schema %d cannot be removed, since snapshot %d has it", ErrConflict, *s.SchemaID, s.ID)
		}
	}
	return nil
}

// ref reads a set-snapshot-ref, which replaces the whole ref.
func (m *message) ref() SetSnapshotRef {
	u := SetSnapshotRef{
		Name:       field[string](m, "ref-name"),
		SnapshotID: field[int64](m, "snapshot-id"),
		Type:       RefType(strings.ToLower(field[string](m, "type"))),
	}
	limit := func(key string, most int64, forTags bool) int64 {
		n := parseOptional(m, key, decode[int64])
		switch {
		case !m.has(key):
		case n < 1 || n > most:
			m.fail(fmt.Errorf("%s is %d, but must be 1 to %d", key, n, most))
		case u.Type == Tag && !forTags:
			m.fail(fmt.Errorf("a tag cannot have %s", key))
		}
		return n
	}
	u.Retention = &Retention{
		MinSnapshotsToKeep: int(limit("min-snapshots-to-keep", math.MaxInt32, false)),
		MaxSnapshotAgeMs:   limit("max-snapshot-age-ms", math.MaxInt64, false),
		MaxRefAgeMs:        limit("max-ref-age-ms", math.MaxInt64, true),
	}
	if u.Type == "" || len(u.Name) > maxKeyLength {
		m.fail(fmt.Errorf("a ref needs a type, and a name of at most %d bytes", maxKeyLength))
	}
	return u
}

// WithoutHistory returns t with only the snapshots that its refs point to, for a client
// that asks for no others. Its logs stay whole. It must not be committed.
func (t *Table) WithoutHistory() *Table {
	named := make(map[int64]bool, len(t.Refs))
	for _, ref := range t.Refs {
		named[ref.SnapshotID] = true
	}
	keep := func(all []*storedSnapshot) (kept []*storedSnapshot) {
		for _, s := range all {
			if named[s.id] {
				kept = append(kept, s)
			}
		}
		return kept
	}
	short := *t
	short.snapshots, short.byID = keep(t.snapshots), keep(t.byID)
	return &short
}

package metadata

import (
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
)

// Main is the branch that holds a table's current state.
const Main = "main"

// A RefType tells a branch, which commits move, from a tag.
type RefType string

// The types of [Ref].
const (
	Branch RefType = "branch"
	Tag    RefType = "tag"
)

// A Ref is a named pointer to a snapshot.
type Ref struct {
	SnapshotID int64   `json:"snapshot-id"`
	Type       RefType `json:"type"`
	Retention
}

// Retention says what expiry must keep of a ref. A zero leaves it to the table's
// properties.
type Retention struct {
	MinSnapshotsToKeep int   `json:"min-snapshots-to-keep,omitzero"`
	MaxSnapshotAgeMs   int64 `json:"max-snapshot-age-ms,omitzero"`
	MaxRefAgeMs        int64 `json:"max-ref-age-ms,omitzero"`
}

type storedRef struct {
	Ref
	Unknown jsontext.Value `json:",embed"` //nolint:staticcheck // it does not know this option yet
}

// Head returns the snapshot that a branch or tag points to. For [Main] in a table
// that has no rows yet, it returns nil and no error.
func (t *Table) Head(name string) (*Snapshot, error) {
	if ref, ok := t.Refs[name]; ok {
		return t.Snapshot(ref.SnapshotID)
	}
	if name == Main {
		return nil, nil
	}
	return nil, fmt.Errorf("%w: the table has no branch or tag %q", ErrNoSnapshot, name)
}

func (t *Table) checkRef(name string, ref Ref) error {
	switch {
	case ref.Type != Branch && ref.Type != Tag:
		return fmt.Errorf("ref %q has type %q, which is neither branch nor tag", name, ref.Type)
	case name == Main && ref.Type != Branch:
		return fmt.Errorf("ref %q must be a branch", name)
	case !t.HasSnapshot(ref.SnapshotID):
		return fmt.Errorf("ref %q points to snapshot %d, which is not in the table: %w", name, ref.SnapshotID, ErrNoSnapshot)
	}
	return nil
}

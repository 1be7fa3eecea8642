package metadata

import (
	"fmt"
	"strings"
)

// A Requirement is what a commit assumes of the table that it changes.
type Requirement interface {
	check(t *Table) error
}

// Check returns an error for the first requirement that t does not meet.
func (t *Table) Check(requirements ...Requirement) error {
	for _, r := range requirements {
		if err := r.check(t); err != nil {
			return err
		}
	}
	return nil
}

// AssertTableUUID requires the same table, not only the same name. It fails with
// [ErrReplaced].
type AssertTableUUID struct {
	// UUID is empty for a version 1 table that had none. That matches any table,
	// since another engine's next commit gives it one.
	UUID string
}

func (r AssertTableUUID) check(t *Table) error {
	if r.UUID != "" && !strings.EqualFold(r.UUID, t.UUID) {
		return inJava(fmt.Errorf("%w: its UUID was %s and is now %s; open it again", ErrReplaced, r.UUID, t.UUID),
			"Requirement failed: UUID does not match: expected %s != %s", r.UUID, t.UUID)
	}
	return nil
}

// AssertRefSnapshotID requires a branch or tag to be where it was. It fails with
// [ErrConflict].
type AssertRefSnapshotID struct {
	Ref        string
	SnapshotID *int64 // nil: the ref must not exist
}

func (r AssertRefSnapshotID) check(t *Table) error {
	ref, exists := t.Refs[r.Ref]
	switch {
	case r.SnapshotID == nil && exists:
		return inJava(fmt.Errorf("%w: %q was created meanwhile, at snapshot %d", ErrConflict, r.Ref, ref.SnapshotID),
			"Requirement failed: %s %s was created concurrently", ref.Type, r.Ref)
	case r.SnapshotID != nil && !exists:
		return inJava(fmt.Errorf("%w: %q was removed meanwhile", ErrConflict, r.Ref),
			"Requirement failed: branch or tag %s is missing, expected %d", r.Ref, *r.SnapshotID)
	case exists && ref.SnapshotID != *r.SnapshotID:
		return inJava(fmt.Errorf("%w: %q moved from snapshot %d to %d", ErrConflict, r.Ref, *r.SnapshotID, ref.SnapshotID),
			"Requirement failed: %s %s has changed: expected id %d != %d", ref.Type, r.Ref, *r.SnapshotID, ref.SnapshotID)
	}
	return nil
}

// AssertCurrentSchemaID requires the schema not to have changed. It fails with
// [ErrConflict].
type AssertCurrentSchemaID struct {
	SchemaID int
}

func (r AssertCurrentSchemaID) check(t *Table) error {
	if id := t.Schema().ID; id != r.SchemaID {
		return inJava(fmt.Errorf("%w: the schema changed from ID %d to %d", ErrConflict, r.SchemaID, id),
			javaIDChanged, "current schema", r.SchemaID, id)
	}
	return nil
}

// AssertLastAssignedFieldID requires that no column was added. Like the three
// requirements below, it fails with [ErrConflict].
type AssertLastAssignedFieldID struct {
	FieldID int
}

func (r AssertLastAssignedFieldID) check(t *Table) error {
	return checkID("the last field ID", "last assigned field id", r.FieldID, t.LastColumnID)
}

// AssertLastAssignedPartitionID requires that no partition field was added.
type AssertLastAssignedPartitionID struct {
	PartitionID int
}

func (r AssertLastAssignedPartitionID) check(t *Table) error {
	return checkID("the last partition field ID", "last assigned partition id", r.PartitionID, t.LastPartitionID)
}

// AssertDefaultSpecID requires the partition spec not to have changed.
type AssertDefaultSpecID struct {
	SpecID int
}

func (r AssertDefaultSpecID) check(t *Table) error {
	return checkID("the partition spec's ID", "default partition spec", r.SpecID, t.Spec().ID())
}

// AssertDefaultSortOrderID requires the sort order not to have changed.
type AssertDefaultSortOrderID struct {
	SortOrderID int
}

func (r AssertDefaultSortOrderID) check(t *Table) error {
	return checkID("the sort order's ID", "default sort order", r.SortOrderID, t.SortOrder().ID)
}

const javaIDChanged = "Requirement failed: %s changed: expected id %d != %d"

func checkID(what, javaName string, assumed, actual int) error {
	if actual != assumed {
		return inJava(fmt.Errorf("%w: %s changed from %d to %d", ErrConflict, what, assumed, actual),
			javaIDChanged, javaName, assumed, actual)
	}
	return nil
}

// AssertFormatVersion requires that the table has not been upgraded, after which
// other delete files are due. It fails with [ErrConflict]. REST has no such
// requirement.
type AssertFormatVersion struct {
	FormatVersion int
}

func (r AssertFormatVersion) check(t *Table) error {
	if t.FormatVersion != r.FormatVersion {
		return fmt.Errorf("%w: the table was upgraded to format version %d meanwhile", ErrConflict, t.FormatVersion)
	}
	return nil
}

// AssertSnapshotExists requires that a snapshot has not expired, and so that its
// files are still there. It fails with [ErrConflict]. REST has no such requirement.
type AssertSnapshotExists struct {
	SnapshotID int64
}

func (r AssertSnapshotExists) check(t *Table) error {
	if !t.HasSnapshot(r.SnapshotID) {
		return fmt.Errorf("%w: snapshot %d expired meanwhile", ErrConflict, r.SnapshotID)
	}
	return nil
}

// AssertThat requires what no other requirement can state. REST has no such
// requirement, so a commit should also state as much as it can through the others.
type AssertThat struct {
	// Holds is given the version that the commit would replace.
	Holds func(*Table) error
}

func (r AssertThat) check(t *Table) error { return r.Holds(t) }

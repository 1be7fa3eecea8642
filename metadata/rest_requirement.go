package metadata

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
)

// requirementJSON has the members of every requirement of the REST protocol.
type requirementJSON struct {
	Type        string         `json:"type"`
	UUID        string         `json:"uuid,omitzero"`
	Ref         string         `json:"ref,omitzero"`
	SnapshotID  jsontext.Value `json:"snapshot-id,omitzero"` // null is not the same as absent
	SchemaID    *int           `json:"current-schema-id,omitzero"`
	FieldID     *int           `json:"last-assigned-field-id,omitzero"`
	PartitionID *int           `json:"last-assigned-partition-id,omitzero"`
	SpecID      *int           `json:"default-spec-id,omitzero"`
	SortOrderID *int           `json:"default-sort-order-id,omitzero"`
}

// EncodeRequirement returns a requirement as the REST protocol spells it. If the
// protocol has no such requirement, it fails with [errors.ErrUnsupported].
func EncodeRequirement(r Requirement) (jsontext.Value, error) {
	var j requirementJSON
	switch r := r.(type) {
	case AssertCreate:
		j = requirementJSON{Type: "assert-create"}
	case AssertTableUUID:
		j = requirementJSON{Type: "assert-table-uuid", UUID: r.UUID}
	case AssertRefSnapshotID:
		id, _ := marshal(r.SnapshotID) // a number or null cannot fail
		j = requirementJSON{Type: "assert-ref-snapshot-id", Ref: r.Ref, SnapshotID: id}
	case AssertCurrentSchemaID:
		j = requirementJSON{Type: "assert-current-schema-id", SchemaID: &r.SchemaID}
	case AssertLastAssignedFieldID:
		j = requirementJSON{Type: "assert-last-assigned-field-id", FieldID: &r.FieldID}
	case AssertLastAssignedPartitionID:
		j = requirementJSON{Type: "assert-last-assigned-partition-id", PartitionID: &r.PartitionID}
	case AssertDefaultSpecID:
		j = requirementJSON{Type: "assert-default-spec-id", SpecID: &r.SpecID}
	case AssertDefaultSortOrderID:
		j = requirementJSON{Type: "assert-default-sort-order-id", SortOrderID: &r.SortOrderID}
	default:
		return nil, fmt.Errorf("the REST protocol has no requirement like %T: %w", r, errors.ErrUnsupported)
	}
	return marshal(j)
}

// DecodeRequirement reads what [EncodeRequirement] writes.
func DecodeRequirement(raw jsontext.Value) (Requirement, error) {
	r, err := decodeRequirement(raw)
	return r, refuse(err)
}

func decodeRequirement(raw jsontext.Value) (Requirement, error) {
	j, err := decode[requirementJSON](raw)
	switch {
	case err != nil:
		return nil, fmt.Errorf("read a requirement: %w", err)
	case j.Type == "assert-create":
		return AssertCreate{}, nil
	case j.Type == "assert-table-uuid" && j.UUID != "":
		return AssertTableUUID{j.UUID}, nil
	case j.Type == "assert-ref-snapshot-id" && j.Ref != "":
		r := AssertRefSnapshotID{Ref: j.Ref}
		if j.SnapshotID != nil { // some clients leave a null out
			err = unmarshal(j.SnapshotID, &r.SnapshotID)
		}
		return r, err
	case j.Type == "assert-current-schema-id" && j.SchemaID != nil:
		return AssertCurrentSchemaID{*j.SchemaID}, nil
	case j.Type == "assert-last-assigned-field-id" && j.FieldID != nil:
		return AssertLastAssignedFieldID{*j.FieldID}, nil
	case j.Type == "assert-last-assigned-partition-id" && j.PartitionID != nil:
		return AssertLastAssignedPartitionID{*j.PartitionID}, nil
	case j.Type == "assert-default-spec-id" && j.SpecID != nil:
		return AssertDefaultSpecID{*j.SpecID}, nil
	case j.Type == "assert-default-sort-order-id" && j.SortOrderID != nil:
		return AssertDefaultSortOrderID{*j.SortOrderID}, nil
	}
	return nil, fmt.Errorf("requirement %.60q is not one for tables, or lacks its value", j.Type)
}

// AssertCreate requires that there is no table yet, so every table fails it, with
// [ErrConflict]. Over REST it marks the commit of a staged table.
type AssertCreate struct{}

func (AssertCreate) check(*Table) error {
	return inJava(fmt.Errorf("%w: the table already exists", ErrConflict), "Requirement failed: table already exists")
}

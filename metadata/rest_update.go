package metadata

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lakekit/lakekit/partition"
)

// lastAdded stands for the ID of the schema, spec or sort order that the same commit
// added last. A server gives those IDs out itself.
const lastAdded = -1

// updateJSON has the members of the REST updates that lakekit sends.
type updateJSON struct {
	Action        string               `json:"action"`
	UUID          string               `json:"uuid,omitzero"`
	FormatVersion *int                 `json:"format-version,omitzero"`
	Location      string               `json:"location,omitzero"`
	Schema        jsontext.Value       `json:"schema,omitzero"`
	LastColumnID  *int                 `json:"last-column-id,omitzero"`
	SchemaID      *int                 `json:"schema-id,omitzero"`
	Spec          jsontext.Value       `json:"spec,omitzero"`
	SpecID        *int                 `json:"spec-id,omitzero"`
	SortOrder     *partition.SortOrder `json:"sort-order,omitzero"`
	SortOrderID   *int                 `json:"sort-order-id,omitzero"`
	Snapshot      *Snapshot            `json:"snapshot,omitzero"`
	RefName       string               `json:"ref-name,omitzero"`
	SnapshotID    *int64               `json:"snapshot-id,omitzero"`
	Type          RefType              `json:"type,omitzero"`
	Retention
	SnapshotIDs []int64           `json:"snapshot-ids,omitzero"`
	Updates     map[string]string `json:"updates,omitzero"`
	Removals    []string          `json:"removals,omitzero"`
}

// EncodeUpdates returns updates to t as the REST protocol spells them, leaving out
// those that list nothing. It fails as [Table.Apply] would, and with
// [errors.ErrUnsupported] if the protocol has no such update.
func (t *Table) EncodeUpdates(updates ...Update) ([]jsontext.Value, error) {
	d := &draft{Table: *t, base: t}
	var e updateEncoder
	for _, u := range updates {
		if err := u.apply(d); err != nil {
			return nil, err
		}
		e.add(u, &d.Table)
	}
	return e.all, cmp.Or(d.finish(), e.err)
}

// EncodeCreation returns the REST updates that make t, which [New] returned, from nothing.
func (t *Table) EncodeCreation() ([]jsontext.Value, error) {
	var e updateEncoder
	for _, u := range []Update{
		AssignUUID{t.UUID},
		UpgradeFormatVersion{t.FormatVersion},
		AddSchema{t.Schema()},
		SetCurrentSchema{t.Schema().ID},
		AddSpec{t.Spec()},
		SetDefaultSpec{t.Spec().ID()},
		AddSortOrder{t.SortOrder()},
		SetDefaultSortOrder{t.SortOrder().ID},
		SetProperties{t.Properties},
	} {
		e.add(u, t)
	}
	e.put(updateJSON{Action: "set-location", Location: t.Location})
	return e.all, e.err
}

type updateEncoder struct {
	all                 []jsontext.Value
	err                 error
	schema, spec, order *int // the IDs that were added last
}

func encoded[T any](e *updateEncoder, value T) jsontext.Value {
	raw, err := marshal(value)
	e.err = cmp.Or(e.err, err)
	return raw
}

func (e *updateEncoder) put(j updateJSON) { e.all = append(e.all, encoded(e, j)) }

func unlessAdded(id int, added *int) *int {
	if added != nil && *added == id {
		return new(lastAdded)
	}
	return &id
}

// add encodes an update, given the table as the update leaves it.
func (e *updateEncoder) add(u Update, after *Table) {
	switch u := u.(type) {
	case AssignUUID:
		e.put(updateJSON{Action: "assign-uuid", UUID: u.UUID})
	case UpgradeFormatVersion:
		e.put(updateJSON{Action: "upgrade-format-version", FormatVersion: &u.FormatVersion})
	case AddSchema:
		// Without the last ID, older servers refuse to drop the newest column.
		e.put(updateJSON{Action: "add-schema", Schema: encoded(e, u.Schema), LastColumnID: &after.LastColumnID})
		e.schema = &u.Schema.ID
	case SetCurrentSchema:
		e.put(updateJSON{Action: "set-current-schema", SchemaID: unlessAdded(u.SchemaID, e.schema)})
	case AddSpec:
		e.put(updateJSON{Action: "add-spec", Spec: encoded(e, u.Spec)})
		e.spec = new(u.Spec.ID())
	case SetDefaultSpec:
		e.put(updateJSON{Action: "set-default-spec", SpecID: unlessAdded(u.SpecID, e.spec)})
	case AddSortOrder:
		e.put(updateJSON{Action: "add-sort-order", SortOrder: &u.SortOrder})
		e.order = &u.SortOrder.ID
	case SetDefaultSortOrder:
		e.put(updateJSON{Action: "set-default-sort-order", SortOrderID: unlessAdded(u.SortOrderID, e.order)})
	case AddSnapshot:
		e.put(updateJSON{Action: "add-snapshot", Snapshot: u.Snapshot})
	case SetSnapshotRef:
		ref := after.Refs[u.Name] // the protocol replaces the whole ref
		e.put(updateJSON{Action: "set-snapshot-ref", RefName: u.Name, SnapshotID: &ref.SnapshotID, Type: ref.Type, Retention: ref.Retention})
	case RemoveSnapshotRef:
		e.put(updateJSON{Action: "remove-snapshot-ref", RefName: u.Name})
	case RemoveSnapshots:
		if len(u.SnapshotIDs) > 0 {
			e.put(updateJSON{Action: "remove-snapshots", SnapshotIDs: u.SnapshotIDs})
		}
	case SetProperties:
		if len(u.Updates) > 0 {
			e.put(updateJSON{Action: "set-properties", Updates: u.Updates})
		}
	case RemoveProperties:
		if len(u.Removals) > 0 {
			e.put(updateJSON{Action: "remove-properties", Removals: u.Removals})
		}
	case TrimMetadataLog:
		e.err = cmp.Or(e.err, fmt.Errorf("%w: a REST catalog keeps the metadata log itself, and %s leaves it only after as many commits as the table property %s says",
			errors.ErrUnsupported, u.Through, PreviousVersionsMax.Key))
	default:
		e.err = cmp.Or(e.err, fmt.Errorf("the REST protocol has no update like %T: %w", u, errors.ErrUnsupported))
	}
}

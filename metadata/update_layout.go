package metadata

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
)

// AddSchema adds a schema under its ID, and does not make it the current one. Like
// [AddSpec] and [AddSortOrder], it fails with [ErrConflict] if the ID is taken.
type AddSchema struct {
	Schema *schema.Schema
}

func (u AddSchema) apply(d *draft) error {
	if err := checkSchema(u.Schema, d.FormatVersion, false); err != nil {
		return err
	}
	d.LastColumnID = max(d.LastColumnID, u.Schema.HighestFieldID())
	l := d.layout
	schemas, err := l.schemas.with(u.Schema.ID, u.Schema)
	return d.setLayout(schemas, l.specs.versions, l.orders.versions, err)
}

// SetCurrentSchema makes one of the table's schemas the current one.
type SetCurrentSchema struct {
	SchemaID int
}

func (u SetCurrentSchema) apply(d *draft) error {
	l := d.layout
	schemas := versions{l.schemas.all, u.SchemaID}
	// A schema that is used again goes last, since the order tells which column had
	// a name last.
	if at := slices.Index(l.schemas.ids, u.SchemaID); at >= 0 {
		schemas.all = slices.Concat(schemas.all[:at], schemas.all[at+1:], schemas.all[at:at+1])
	}
	return d.setLayout(schemas, l.specs.versions, l.orders.versions, nil)
}

// AddSpec adds a partition spec for the current schema under its ID.
type AddSpec struct {
	Spec *partition.Spec
}

func (u AddSpec) apply(d *draft) error {
	if u.Spec == nil {
		return errors.New("add partition spec: it is nil")
	}
	if _, err := partition.NewSplitter(u.Spec, d.Schema()); err != nil {
		return err
	}
	d.LastPartitionID = max(d.LastPartitionID, u.Spec.LastAssignedFieldID())
	l := d.layout
	specs, err := l.specs.with(u.Spec.ID(), u.Spec)
	return d.setLayout(l.schemas.versions, specs, l.orders.versions, err)
}

// SetDefaultSpec chooses the partition spec for new files.
type SetDefaultSpec struct {
	SpecID int
}

func (u SetDefaultSpec) apply(d *draft) error {
	l := d.layout
	return d.setLayout(l.schemas.versions, versions{l.specs.all, u.SpecID}, l.orders.versions, nil)
}

// AddSortOrder adds a sort order for the current schema under its ID.
type AddSortOrder struct {
	SortOrder partition.SortOrder
}

func (u AddSortOrder) apply(d *draft) error {
	if (u.SortOrder.ID == 0) != (len(u.SortOrder.Fields) == 0) {
		return errors.New("add sort order: ID 0 is for the order that has no fields, and for no other")
	}
	if err := checkOrder(u.SortOrder, d.Schema()); err != nil {
		return err
	}
	l := d.layout
	orders, err := l.orders.with(u.SortOrder.ID, u.SortOrder)
	return d.setLayout(l.schemas.versions, l.specs.versions, orders, err)
}

// SetDefaultSortOrder chooses the sort order for new files.
type SetDefaultSortOrder struct {
	SortOrderID int
}

func (u SetDefaultSortOrder) apply(d *draft) error {
	l := d.layout
	return d.setLayout(l.schemas.versions, l.specs.versions, versions{l.orders.all, u.SortOrderID}, nil)
}

// setLayout replaces the layout, unless making one of its lists failed.
func (d *draft) setLayout(schemas, specs, orders versions, err error) error {
	if err == nil {
		d.layout, err = d.layout.next(schemas, specs, orders)
	}
	return err
}

// with returns the versions of s and one more.
func (s *series[T]) with(id int, value T) (versions, error) {
	if s.byID[id] != nil {
		return versions{}, fmt.Errorf("%w: the table already has a %s %d", ErrConflict, s.name, id)
	}
	raw, err := marshal(value)
	return versions{append(slices.Clip(s.all), raw), s.currentID}, err
}

// UpgradeFormatVersion raises the table's format version.
type UpgradeFormatVersion struct {
	FormatVersion int
}

func (u UpgradeFormatVersion) apply(d *draft) error {
	if err := checkVersion(u.FormatVersion); err != nil {
		return err
	}
	if u.FormatVersion < d.FormatVersion {
		return fmt.Errorf("a table cannot go back from format version %d to %d", d.FormatVersion, u.FormatVersion)
	}
	d.FormatVersion = u.FormatVersion
	l := d.layout
	schemas, schemaErr := l.schemas.spelling("schema-id")
	specs, specErr := l.specs.spelling("field-id")
	return d.setLayout(schemas, specs, l.orders.versions, errors.Join(schemaErr, specErr))
}

// spelling returns the versions of s with a key that early writers of version 1
// left out, and that version 2 requires.
func (s *series[T]) spelling(key string) (versions, error) {
	all := make([]jsontext.Value, len(s.all))
	for i, raw := range s.all {
		if all[i] = raw; bytes.Contains(raw, []byte(`"`+key+`"`)) {
			continue
		}
		value, err := s.get(s.ids[i])
		if err == nil {
			all[i], err = marshal(value)
		}
		if err != nil {
			return versions{}, err
		}
	}
	return versions{all, s.currentID}, nil
}

// AssignUUID gives a UUID to a version 1 table that has none. It fails with
// [ErrConflict] if the table has another.
type AssignUUID struct {
	UUID string
}

func (u AssignUUID) apply(d *draft) error {
	if d.UUID != "" && d.UUID != u.UUID {
		return fmt.Errorf("%w: the table already has the UUID %s", ErrConflict, d.UUID)
	}
	d.UUID = u.UUID
	return nil
}

package table

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/google/uuid"

	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
)

// A design is a table as alterations want it. They edit it in turn, and only the
// result is judged as a whole and turned into updates.
type design struct {
	base   *metadata.Table
	zone   func() (*time.Location, error) // of defaults that are given without one
	others otherTable
	specs  []*partition.Spec // of base: the current one, then the newest first

	columns    *schema.Editor
	spec       *partition.Spec
	order      partition.SortOrder
	properties map[string]string
	version    int

	// These are about the alteration that is being made.
	meant  []int // the IDs of the columns that it has named
	forced bool
}

func newDesign(base *metadata.Table) (*design, error) {
	specs, err := base.Specs()
	return &design{
		base: base, specs: specs, columns: schema.NewEditor(base.Schema(), base.LastColumnID),
		spec: base.Spec(), order: base.SortOrder(), properties: maps.Clone(base.Properties), version: base.FormatVersion,
	}, err
}

// find returns a column, and notes that the alteration meant it.
func (d *design) find(column string) (*schema.Node, error) {
	n, err := schema.Locate(d.columns.Schema(), column)
	if err == nil {
		d.meant = append(d.meant, n.ID)
		return n, nil
	}
	if _, now := d.findFormer(column); now != nil {
		return nil, fmt.Errorf("%w %q; it was renamed to %q", schema.ErrNoColumn, column, now.FullName)
	}
	return nil, err
}

// findFormer returns the column that a name last meant, as it was then and as it is
// now. Either is nil if there is none.
func (d *design) findFormer(column string) (then, now *schema.Node) {
	schemas, _ := d.base.Schemas() // the search ends at one that is damaged
	for _, s := range schemas {
		if then, err := schema.Locate(s, column); err == nil {
			return then, schema.NodesByID(d.columns.Schema())[then.ID]
		}
	}
	return nil, nil
}

// state adds to an attempt what makes its table match the design.
func (d *design) state(a *attempt) error {
	if d.version != d.base.FormatVersion {
		if d.base.UUID == "" {
			a.update(metadata.AssignUUID{UUID: uuid.NewString()})
		}
		a.update(metadata.UpgradeFormatVersion{FormatVersion: d.version})
	}
	stated := len(a.change.Updates)
	for _, part := range []func(*attempt) error{d.stateSchema, d.stateSpec, d.stateOrder} {
		if err := part(a); err != nil {
			return err
		}
	}
	if len(a.change.Updates) > stated { // each of the three is judged against the others
		base := a.base.Metadata
		a.require(metadata.AssertCurrentSchemaID{SchemaID: base.Schema().ID})
		a.require(metadata.AssertLastAssignedFieldID{FieldID: base.LastColumnID})
		a.require(metadata.AssertDefaultSpecID{SpecID: base.Spec().ID()})
		a.require(metadata.AssertLastAssignedPartitionID{PartitionID: base.LastPartitionID})
		a.require(metadata.AssertDefaultSortOrderID{SortOrderID: base.SortOrder().ID})
	}
	if err := d.keepChecks(a); err != nil {
		return err
	}
	return d.stateProperties(a)
}

func (d *design) stateSchema(a *attempt) error {
	from, to := d.base.Schema(), d.columns.Schema()
	if from == to || schema.Same(from, to) {
		return nil
	}
	if err := d.checkSchema(from, to); err != nil {
		return err
	}
	if err := d.followColumns(from, to); err != nil {
		return err
	}
	schemas, err := d.base.Schemas()
	if err != nil {
		return err
	}
	id, known := idAmong(schemas, to, schema.Same, func(s *schema.Schema) int { return s.ID })
	if !known {
		a.update(metadata.AddSchema{Schema: iceberg.NewSchemaWithIdentifiers(id, to.IdentifierFieldIDs, to.Fields()...)})
	}
	a.update(metadata.SetCurrentSchema{SchemaID: id})
	return nil
}

func (d *design) checkSchema(from, to *schema.Schema) error {
	for _, f := range d.order.Fields {
		source, had := schema.FindID(from, f.SourceID)
		if _, has := schema.FindID(to, f.SourceID); had && !has {
			return fmt.Errorf("column %q cannot be dropped: the table is sorted by it; change the sort order first", source.FullName)
		}
	}
	for _, spec := range append(slices.Clip(d.specs), d.spec) {
		if err := partition.CheckSchemaChange(spec, from, to); err != nil {
			return err
		}
	}
	return cmp.Or(d.checkPromotions(from, to), d.columns.Check(from))
}

func (d *design) stateSpec(a *attempt) error {
	if partition.SameSpec(d.spec, d.base.Spec()) {
		return nil
	}
	if d.version == 1 {
		return fmt.Errorf("the partitioning of a format version 1 table cannot be changed; upgrade it to 2 first: %w", errors.ErrUnsupported)
	}
	id, known := idAmong(d.specs, d.spec, partition.SameSpec, (*partition.Spec).ID)
	if !known {
		a.update(metadata.AddSpec{Spec: new(iceberg.NewPartitionSpecID(id, partition.FieldsOf(d.spec)...))})
	}
	a.update(metadata.SetDefaultSpec{SpecID: id})
	return nil
}

func (d *design) stateOrder(a *attempt) error {
	if partition.SameOrder(d.order, d.base.SortOrder()) {
		return nil
	}
	orders, err := d.base.SortOrders()
	if err != nil {
		return err
	}
	id, known := idAmong(orders, d.order, partition.SameOrder, func(o partition.SortOrder) int { return o.ID })
	if !known {
		if len(d.order.Fields) == 0 {
			id = 0
		}
		a.update(metadata.AddSortOrder{SortOrder: partition.SortOrder{ID: id, Fields: d.order.Fields}})
	}
	a.update(metadata.SetDefaultSortOrder{SortOrderID: id})
	return nil
}

// idAmong returns the ID of the version that is the same as wanted, or else the next
// that is free.
func idAmong[T any](versions []T, wanted T, same func(a, b T) bool, idOf func(T) int) (id int, known bool) {
	for _, v := range versions {
		if same(v, wanted) {
			return idOf(v), true
		}
		id = max(id, idOf(v)+1)
	}
	return id, false
}

package metadata

import (
	"fmt"
	"math"

	"github.com/apache/iceberg-go"

	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
)

// checkReceived refuses a commit whose updates, each sound alone, do not fit together.
func (d *draft) checkReceived() error {
	if err := d.checkSnapshotSchemas(); err != nil || !d.received.changedLayout {
		return err
	}
	if err := checkSpecSources(d.Spec(), d.Schema()); err != nil {
		return err
	}
	// Java binds former specs to the current schema too. The file's damage is not this commit's.
	specs, _ := d.Specs()
	for _, spec := range specs {
		if err := checkSpecNames(spec, d.Schema()); err != nil {
			return err
		}
	}
	return checkOrderSources(d.SortOrder(), d.Schema())
}

func (u offerSpec) check(d *draft) error {
	ids := map[int]bool{}
	for i, f := range u.spec.Fields() {
		switch {
		case len(f.SourceIDs) != 1 || f.SourceID() < 1 || f.SourceID() > math.MaxInt32:
			return fmt.Errorf("partition field %q needs one source-id, without which Java cannot load the table", f.Name)
		case f.FieldID < 0 || f.FieldID > math.MaxInt32 || ids[f.FieldID]:
			return fmt.Errorf("partition field %q has the ID %d, which is taken or out of range", f.Name, f.FieldID)
		case d.FormatVersion == 1 && f.FieldID != iceberg.PartitionDataIDStart+i:
			return fmt.Errorf("partition field %q has the ID %d, but format version 1 numbers them in order from %d",
				f.Name, f.FieldID, iceberg.PartitionDataIDStart)
		}
		ids[f.FieldID] = true
	}
	return checkSpecSources(u.spec, d.Schema())
}

func checkSpecSources(spec *partition.Spec, s *schema.Schema) error {
	for _, f := range spec.Fields() {
		if _, void := f.Transform.(iceberg.VoidTransform); void {
			continue
		}
		if err := checkSource(f.Transform, f.SourceID(), s); err != nil {
			return fmt.Errorf("partition field %q: %w", f.Name, err)
		}
	}
	return nil
}

func checkSpecNames(spec *partition.Spec, s *schema.Schema) error {
	names := map[string]bool{}
	for _, f := range spec.Fields() {
		_, hasSource := s.FindFieldByID(f.SourceID())
		if namesake, taken := s.FindFieldByName(f.Name); hasSource && taken && namesake.ID != f.SourceID() {
			return fmt.Errorf("field %q of partition spec %d has the name of a column that is not its source", f.Name, spec.ID())
		}
		if names[f.Name] {
			return fmt.Errorf("partition field %q appears twice", f.Name)
		}
		names[f.Name] = true
	}
	return nil
}

// checkSource lets an unknown transform take any type that a known one might.
func checkSource(t partition.Transform, sourceID int, s *schema.Schema) error {
	source, ok := schema.FindID(s, sourceID)
	if !ok {
		return fmt.Errorf("its source, field %d, is not a column of the table, or lies in a list or map", sourceID)
	}
	_, variant := source.Type.(iceberg.VariantType)
	if variant || schema.Children(source.Type) != nil || !t.CanTransform(source.Type) {
		return fmt.Errorf("%.60s does not take column %q, a %s", t, source.FullName, schema.FormatType(source.Type))
	}
	return nil
}

func checkOrderSources(order partition.SortOrder, s *schema.Schema) error {
	for i, f := range order.Fields {
		if err := checkSource(f.Transform, f.SourceID, s); err != nil {
			return fmt.Errorf("sort field %d: %w", i+1, err)
		}
	}
	return nil
}

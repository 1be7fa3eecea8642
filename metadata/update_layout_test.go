package metadata_test

import (
	"runtime"
	"testing"
	"time"
	"weak"

	"github.com/apache/iceberg-go"

	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
)

func withNextSchema() *metadata.Table {
	first := must(newTable(nil))
	next := iceberg.NewSchema(1, append(first.Schema().Fields(), schema.Field{ID: 50, Name: "added", Type: schema.Int})...)
	return must(first.Apply("", time.Now(), metadata.AddSchema{Schema: next}, metadata.SetCurrentSchema{SchemaID: 1}))
}

func TestALayoutMadeForAnEarlierTableIsAConflict(t *testing.T) {
	meta := reread(withNextSchema())
	equal(t, meta.LastColumnID, 50)
	for _, u := range []metadata.Update{
		metadata.AddSchema{Schema: meta.Schema()}, metadata.AddSpec{Spec: &partition.Spec{}}, metadata.AssignUUID{UUID: "other"},
	} {
		_, err := meta.Apply("", time.Now(), u)
		wantError(t, err, metadata.ErrConflict, "already has")
	}
	for _, r := range []metadata.Requirement{
		metadata.AssertLastAssignedFieldID{FieldID: 7},
		metadata.AssertLastAssignedPartitionID{PartitionID: 7},
		metadata.AssertDefaultSpecID{SpecID: 7},
		metadata.AssertDefaultSortOrderID{SortOrderID: 7},
	} {
		wantError(t, meta.Check(r), metadata.ErrConflict, "changed from 7")
	}
}

func TestASchemaThatKnowsItsPastCanBeCollected(t *testing.T) {
	s := weak.Make(withNextSchema().Schema())
	if runtime.GC(); s.Value() != nil {
		t.Error("the schema is still held, so every commit would leak one")
	}
}

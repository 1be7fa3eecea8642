package metadata_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
)

func TestRequirementsAsJSON(t *testing.T) {
	for _, text := range []string{
		`{"type":"assert-create"}`,
		`{"type":"assert-table-uuid","uuid":"u"}`,
		`{"type":"assert-ref-snapshot-id","ref":"main","snapshot-id":null}`,
		`{"type":"assert-ref-snapshot-id","ref":"main","snapshot-id":9007199254740993}`,
		`{"type":"assert-current-schema-id","current-schema-id":0}`,
		`{"type":"assert-last-assigned-field-id","last-assigned-field-id":0}`,
		`{"type":"assert-last-assigned-partition-id","last-assigned-partition-id":999}`,
		`{"type":"assert-default-spec-id","default-spec-id":0}`,
		`{"type":"assert-default-sort-order-id","default-sort-order-id":0}`,
	} {
		r, err := metadata.DecodeRequirement(jsontext.Value(text))
		if again, _ := metadata.EncodeRequirement(r); err != nil || string(again) != text {
			t.Errorf("%s came back as %s, %v", text, again, err)
		}
	}
	if _, err := metadata.DecodeRequirement(jsontext.Value(`{"type":"assert-default-spec-id"}`)); err == nil {
		t.Error("a missing value was read")
	}
	if _, err := metadata.EncodeRequirement(metadata.AssertThat{}); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("lakekit's own requirement gave %v", err)
	}
}

func TestUpdatesAsJSON(t *testing.T) {
	columns, _ := schema.Parse("id long")
	base, err := metadata.New(metadata.Definition{Schema: columns, Location: "mem://t"})
	if err != nil {
		t.Fatal(err)
	}
	all := []jsontext.Value{
		[]byte(`{"action":"add-sort-order","sort-order":{"order-id":1,"fields":[{"transform":"identity","source-id":1,"direction":"asc","null-order":"nulls-first"}]}}`),
		[]byte(`{"action":"set-default-sort-order","sort-order-id":-1}`),
		[]byte(`{"action":"set-current-schema","schema-id":0}`),
		[]byte(`{"action":"set-default-spec","spec-id":0}`),
		[]byte(`{"action":"add-snapshot","snapshot":{"sequence-number":1,"snapshot-id":5,"timestamp-ms":1,"manifest-list":"l"}}`),
		[]byte(`{"action":"set-snapshot-ref","ref-name":"t","snapshot-id":5,"type":"tag","max-ref-age-ms":7}`),
		[]byte(`{"action":"remove-snapshot-ref","ref-name":"t"}`),
		[]byte(`{"action":"remove-snapshots","snapshot-ids":[5]}`),
		[]byte(`{"action":"set-properties","updates":{"a":""}}`),
		[]byte(`{"action":"remove-properties","removals":["a"]}`),
		[]byte(`{"action":"upgrade-format-version","format-version":3}`),
	}
	updates := []metadata.Update{
		metadata.AddSortOrder{SortOrder: must(partition.ParseOrder("id", columns))},
		metadata.SetDefaultSortOrder{SortOrderID: 1},
		metadata.SetCurrentSchema{},
		metadata.SetDefaultSpec{},
		metadata.AddSnapshot{Snapshot: &metadata.Snapshot{SequenceNumber: 1, ID: 5, TimestampMs: 1, ManifestList: "l"}},
		metadata.SetSnapshotRef{Name: "t", SnapshotID: 5, Type: metadata.Tag, Retention: &metadata.Retention{MaxRefAgeMs: 7}},
		metadata.RemoveSnapshotRef{Name: "t"},
		metadata.RemoveSnapshots{SnapshotIDs: []int64{5}},
		metadata.SetProperties{Updates: map[string]string{"a": ""}},
		metadata.RemoveProperties{Removals: []string{"a"}},
		metadata.UpgradeFormatVersion{FormatVersion: 3},
	}
	again, err := base.EncodeUpdates(updates...)
	for _, raw := range append(again, all...) {
		err = errors.Join(err, raw.Canonicalize())
	}
	if err != nil || fmt.Sprint(again) != fmt.Sprint(all) {
		t.Errorf("they came back as %s, %v", again, err)
	}
	var decoded []metadata.Update
	for _, raw := range again {
		decoded = append(decoded, must(metadata.DecodeUpdate(raw)))
	}
	now := time.Now()
	equal(t, stored(must(base.Apply("", now, decoded...))), stored(must(base.Apply("", now, updates...))))
}

// stored returns a table's JSON as a tree.
func stored(meta *metadata.Table) map[string]any { return tree(must(meta.JSON(nil))) }

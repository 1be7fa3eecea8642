package metadata_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
)

// version2 has unknown keys at every level, a dropped partition source, a branch
// with retention, and statistics.
const version2 = `{
  "format-version": 2, "table-uuid": "9c12d441-03fe-4693-9a96-a0705ddf69c1", "location": "s3://b/t/",
  "last-sequence-number": 2, "last-updated-ms": 200, "last-column-id": 3, "x-top": {"big": 9007199254740993},
  "current-schema-id": 1,
  "schemas": [
    {"type": "struct", "schema-id": 0, "fields": [
      {"id": 1, "name": "id", "required": true, "type": "int"},
      {"id": 2, "name": "city", "required": false, "type": "string"}]},
    {"type": "struct", "schema-id": 1, "x-schema": 1, "fields": [
      {"id": 1, "name": "id", "required": true, "type": "long", "x-field": 2}]}],
  "default-spec-id": 1, "last-partition-id": 1002,
  "partition-specs": [
    {"spec-id": 0, "fields": [
      {"source-id": 2, "field-id": 1000, "name": "city", "transform": "identity"},
      {"source-id": 1, "field-id": 1001, "name": "id", "transform": "identity"},
      {"source-id": 3, "field-id": 1002, "name": "gone", "transform": "bucket[4]"}]},
    {"spec-id": 1, "x-spec": 3, "fields": []}],
  "default-sort-order-id": 0, "sort-orders": [{"order-id": 0, "x-order": 4, "fields": []}],
  "properties": {"owner": "é"},
  "current-snapshot-id": 9007199254740995,
  "refs": {
    "main": {"snapshot-id": 9007199254740995, "type": "branch", "min-snapshots-to-keep": 7, "x-ref": [5]},
    "v1": {"snapshot-id": 1, "type": "tag", "max-ref-age-ms": 8}},
  "snapshots": [
    {"snapshot-id": 1, "sequence-number": 1, "timestamp-ms": 100, "manifest-list": "l1", "schema-id": 0, "x-snapshot": 6},
    {"summary": {"operation": "append", "snapshot-id": "4"}, "snapshot-id": 9007199254740995, "parent-snapshot-id": 1,
     "sequence-number": 2, "timestamp-ms": 200, "manifest-list": "l2"}],
  "statistics": [{"snapshot-id": 1, "statistics-path": "p", "x-statistics": 7}],
  "snapshot-log": [{"snapshot-id": 1, "timestamp-ms": 100, "x-log": 8}, {"snapshot-id": 9007199254740995, "timestamp-ms": 200}],
  "metadata-log": [{"metadata-file": "f0", "timestamp-ms": 100}]
}`

const head int64 = 9007199254740995

// earlyVersion1 has only what the first writers wrote.
const earlyVersion1 = `{
  "format-version": 1, "location": "/t", "last-updated-ms": 100, "last-column-id": 2,
  "schema": {"type": "struct", "fields": [
    {"id": 1, "name": "id", "required": true, "type": "long"},
    {"id": 2, "name": "at", "required": false, "type": "timestamp"}]},
  "partition-spec": [
    {"source-id": 1, "name": "id_bucket", "transform": "bucket[8]"},
    {"source-id": 2, "name": "at_hour", "transform": "hour"}],
  "current-snapshot-id": 5,
  "snapshots": [{"snapshot-id": 5, "timestamp-ms": 100, "manifests": ["m1", "m2"]}]
}`

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

// wantError checks an error's kind, unless that is nil, and its text.
func wantError(t *testing.T, err, kind error, text string) {
	t.Helper()
	if err == nil || kind != nil && !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want %v with %q", err, kind, text)
	}
}

func parse(text string) *metadata.Table { return must(metadata.Parse([]byte(text))) }

func reread(meta *metadata.Table) *metadata.Table {
	return must(metadata.Parse(must(meta.Encode(nil))))
}

// tree decodes JSON with another library, and keeps its numbers exact.
func tree(data []byte) (object map[string]any) {
	d := json.NewDecoder(strings.NewReader(string(data)))
	d.UseNumber()
	err := d.Decode(&object)
	return must(object, err)
}

func newTable(properties map[string]string) (*metadata.Table, error) {
	return metadata.New(metadata.Definition{Schema: must(schema.Parse("id long")), Location: "/t", Properties: properties})
}

// appendTo commits a snapshot to a branch by a clock that reads nowMs.
func appendTo(meta *metadata.Table, branch string, id, nowMs int64) *metadata.Table {
	s := &metadata.Snapshot{
		ID: id, SequenceNumber: meta.NextSequenceNumber(), TimestampMs: nowMs,
		ManifestList: fmt.Sprint("list", id), Summary: map[string]string{"operation": "append"},
	}
	if ref, ok := meta.Refs[branch]; ok {
		s.ParentID = &ref.SnapshotID
	}
	return must(meta.Apply(fmt.Sprint("before", id), time.UnixMilli(nowMs),
		metadata.AddSnapshot{Snapshot: s}, metadata.SetSnapshotRef{Name: branch, SnapshotID: id}))
}

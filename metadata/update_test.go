package metadata_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
)

func TestACommitChangesOnlyWhatItMust(t *testing.T) {
	want := tree([]byte(version2))
	add := func(key, element string) { want[key] = append(want[key].([]any), tree([]byte(element))) }
	add("snapshots", `{"snapshot-id": 3, "parent-snapshot-id": 9007199254740995, "sequence-number": 3,
		"timestamp-ms": 300, "manifest-list": "list3", "summary": {"operation": "append"}}`)
	add("snapshot-log", `{"snapshot-id": 3, "timestamp-ms": 300}`)
	add("metadata-log", `{"metadata-file": "before3", "timestamp-ms": 200}`)
	want["refs"].(map[string]any)["main"].(map[string]any)["snapshot-id"] = json.Number("3")
	want["current-snapshot-id"], want["last-sequence-number"] = json.Number("3"), json.Number("3")
	want["last-updated-ms"] = json.Number("300")

	equal(t, tree(must(appendTo(parse(version2), metadata.Main, 3, 300).Encode(nil))), want)
}

func TestVersionsMadeFromOneBaseDoNotDisturbEachOther(t *testing.T) {
	base := appendTo(parse(version2), metadata.Main, 3, 300)
	before := string(must(base.Encode(nil)))
	first := appendTo(base, metadata.Main, 4, 400)
	firstBefore := string(must(first.Encode(nil)))
	second := appendTo(base, metadata.Main, 2, 500)
	must(base.Apply("", time.Now(), metadata.SetProperties{Updates: map[string]string{"owner": "other"}}))

	equal(t, string(must(base.Encode(nil))), before)
	equal(t, string(must(first.Encode(nil))), firstBefore)
	equal(t, []bool{base.HasSnapshot(2), first.HasSnapshot(2), first.HasSnapshot(4), second.HasSnapshot(4)}, []bool{false, false, true, false})
	if first.Schema() != base.Schema() || first.Spec() != base.Spec() {
		t.Error("an append decoded the schema or the spec again")
	}
}

func TestAsOfFollowsMainThroughARollbackAndPastOtherBranches(t *testing.T) {
	meta := must(parse(version2).Apply("", time.UnixMilli(300), metadata.SetSnapshotRef{Name: metadata.Main, SnapshotID: 1}))
	meta = reread(appendTo(meta, "dev", 3, 320))
	for ms, want := range map[int64]int64{100: 1, 199: 1, 200: head, 250: head, 350: 1} {
		equal(t, must(meta.AsOf(time.UnixMilli(ms))).ID, want)
	}
	equal(t, must(meta.SchemaOf(must(meta.Snapshot(1)))).NumFields(), 2)

	_, err := meta.AsOf(time.UnixMilli(50).UTC())
	wantError(t, err, metadata.ErrNoSnapshot, "the earliest time that can be reached is 1970-01-01T00:00:00.1Z")
	_, err = must(newTable(nil)).AsOf(time.Now())
	wantError(t, err, metadata.ErrNoSnapshot, "no history")
}

func TestLogsDoNotStepBackWithASlowClock(t *testing.T) {
	meta := appendTo(parse(version2), metadata.Main, 3, 900_000)
	meta = appendTo(appendTo(meta, metadata.Main, 4, 1000), metadata.Main, 5, 2000)
	equal(t, must(meta.SnapshotLog())[2:], []metadata.SnapshotLogEntry{{TimestampMs: 900_000, SnapshotID: 3}, {TimestampMs: 900_000, SnapshotID: 4}, {TimestampMs: 900_000, SnapshotID: 5}})
	equal(t, must(meta.MetadataLog())[2:], []metadata.FileLogEntry{{TimestampMs: 900_000, File: "before4"}, {TimestampMs: 900_000, File: "before5"}})
	equal(t, []int64{meta.LastUpdatedMs, meta.NextTimestampMs(time.UnixMilli(3000))}, []int64{900_000, 900_000})
}

func TestTheMetadataLogIsKeptToItsLimit(t *testing.T) {
	for limit, want := range map[string][]string{"2": {"before4", "before5"}, "0": {"before5"}} {
		meta := must(newTable(map[string]string{metadata.PreviousVersionsMax.Key: limit}))
		for id := range int64(6) {
			meta = appendTo(meta, metadata.Main, id, 0)
		}
		var got []string
		for _, entry := range must(meta.MetadataLog()) {
			got = append(got, entry.File)
		}
		equal(t, got, want)
	}
}

func TestAncestorsEndWhereHistoryHasExpired(t *testing.T) {
	orphan := &metadata.Snapshot{ID: 3, ParentID: new(int64(77)), SequenceNumber: 3, ManifestList: "l"}
	meta := must(parse(version2).Apply("", time.Now(), metadata.AddSnapshot{Snapshot: orphan}))
	for id, want := range map[int64][]int64{head: {head, 1}, 3: {3}} {
		var got []int64
		for s, err := range meta.Ancestors(id) {
			got = append(got, must(s, err).ID)
		}
		equal(t, got, want)
	}
}

func TestStaleChangesConflict(t *testing.T) {
	meta := parse(version2)
	must(0, meta.Check(
		metadata.AssertTableUUID{UUID: "9C12D441-03FE-4693-9A96-A0705DDF69C1"}, metadata.AssertCurrentSchemaID{SchemaID: 1},
		metadata.AssertRefSnapshotID{Ref: metadata.Main, SnapshotID: new(head)}, metadata.AssertRefSnapshotID{Ref: "dev"}))

	wantError(t, meta.Check(metadata.AssertTableUUID{UUID: "other"}), metadata.ErrReplaced, "other")
	for cause, r := range map[string]metadata.Requirement{
		"schema changed": metadata.AssertCurrentSchemaID{SchemaID: 0},
		"was created":    metadata.AssertRefSnapshotID{Ref: metadata.Main},
		"was removed":    metadata.AssertRefSnapshotID{Ref: "dev", SnapshotID: new(head)},
		"moved":          metadata.AssertRefSnapshotID{Ref: metadata.Main, SnapshotID: new(head - 1)},
	} {
		wantError(t, meta.Check(r), metadata.ErrConflict, cause)
	}
	for cause, s := range map[string]*metadata.Snapshot{
		"sequence number 2":        {ID: 3, SequenceNumber: 2, ManifestList: "l"},
		"already has a snapshot 1": {ID: 1, SequenceNumber: 3, ManifestList: "l"},
	} {
		_, err := meta.Apply("", time.Now(), metadata.AddSnapshot{Snapshot: s})
		wantError(t, err, metadata.ErrConflict, cause)
	}
}

func TestUpdatesThatWouldBreakTheTableAreRefused(t *testing.T) {
	for cause, u := range map[string]metadata.Update{
		"no manifest list":     metadata.AddSnapshot{Snapshot: &metadata.Snapshot{ID: 3, SequenceNumber: 3}},
		"means no snapshot":    metadata.AddSnapshot{Snapshot: &metadata.Snapshot{ID: -1, SequenceNumber: 3, ManifestList: "l"}},
		"UTF-8":                metadata.AddSnapshot{Snapshot: &metadata.Snapshot{ID: 3, SequenceNumber: 3, ManifestList: "\xff"}},
		"not in the table":     metadata.SetSnapshotRef{Name: "dev", SnapshotID: 3},
		"must be a branch":     metadata.SetSnapshotRef{Name: metadata.Main, SnapshotID: 1, Type: metadata.Tag},
		"uuid is reserved":     metadata.SetProperties{Updates: map[string]string{"uuid": "x"}},
		`size-bytes is "512M"`: metadata.SetProperties{Updates: map[string]string{metadata.TargetFileSize.Key: "512M"}},
		"true or false":        metadata.SetProperties{Updates: map[string]string{metadata.ManifestMergeEnabled.Key: "yes"}},
		"name a time zone":     metadata.SetProperties{Updates: map[string]string{metadata.Timezone.Key: "Local"}},
	} {
		_, err := parse(version2).Apply("", time.Now(), u)
		wantError(t, err, nil, cause)
	}
}

func TestANewTableHasWhatOtherEnginesRequire(t *testing.T) {
	s := must(schema.Parse("id long not null, tags list<string>"))
	meta := must(metadata.New(metadata.Definition{
		Schema: s, Spec: must(partition.ParseSpec("bucket(4, id)", s)), SortOrder: must(partition.ParseOrder("id desc", s)),
		Location: "file:///t", Properties: map[string]string{"format-version": "2"},
	}))
	got := tree(must(meta.Encode(nil)))
	for key, want := range map[string]string{
		"format-version": "2", "last-sequence-number": "0", "last-column-id": "3", "last-partition-id": "1000",
		"default-sort-order-id": "1", "current-snapshot-id": "-1", "refs": "map[]", "snapshots": "[]",
		"properties": "map[write.delete.mode:merge-on-read write.merge.mode:merge-on-read write.metadata.delete-after-commit.enabled:true " +
			"write.parquet.compression-codec:zstd write.update.mode:merge-on-read]",
	} {
		equal(t, fmt.Sprint(got[key]), want)
	}
	equal(t, reread(meta).Schema().Equals(s), true)
	equal(t, must(newTable(nil)).LastPartitionID, 999)
}

func TestANewTableThatOtherEnginesCouldNotLoadIsRefused(t *testing.T) {
	other := must(schema.Parse("a int, b int"))
	for cause, d := range map[string]metadata.Definition{
		"at least one column":    {},
		"needs format version 3": {Schema: must(schema.Parse("s struct<at timestamp_ns>"))},
		"format version 4":       {Schema: other, FormatVersion: 4},
		"sort order":             {Schema: must(schema.Parse("a int")), SortOrder: must(partition.ParseOrder("b", other))},
		`"b"`:                    {Schema: must(schema.Parse("a int")), Spec: must(partition.ParseSpec("b", other))},
	} {
		d.Location = "/t"
		_, err := metadata.New(d)
		wantError(t, err, nil, cause)
	}
}

func TestFoldersFollowTheTablesProperties(t *testing.T) {
	meta := parse(version2)
	equal(t, []string{meta.DataLocation(), meta.MetadataLocation()}, []string{"s3://b/t/data", "s3://b/t/metadata"})
	meta = must(newTable(map[string]string{"write.data.path": "s3://d/", "write.metadata.path": "s3://m"}))
	equal(t, []string{meta.DataLocation(), meta.MetadataLocation()}, []string{"s3://d", "s3://m"})
}

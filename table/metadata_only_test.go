package table_test

import (
	"encoding/json"
	"maps"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

// So their cost does not grow with the number of files.
func TestSchemaChangesTagsAndRollbacksNeedNoDataFileOrManifest(t *testing.T) {
	ctx, l := t.Context(), newLake(t)
	written := l.create("a.t", "v int", table.PartitionBy("v"))
	first := written.batch(1)
	written.batch(2)

	files := append(l.files(".parquet"), l.files(".avro")...)
	for _, file := range files {
		must(0, os.Rename(file, file+".away"))(t)
	}
	tb := l.reopen().open("a.t")
	must(tb.Alter(ctx, table.AddColumn("note", schema.String), table.WidenColumn("v", schema.Long), table.RenameColumn("v", "n")))(t)
	must(tb.CreateTag(ctx, table.Ref{Name: "v2"}))(t)
	must(tb.CreateBranch(ctx, table.Ref{Name: "dev"}))(t)
	must(tb.Rollback(ctx, table.AtSnapshot(first.SnapshotID)))(t)
	if made := append(l.files(".parquet"), l.files(".avro")...); made != nil {
		t.Errorf("they wrote %q", made)
	}
	if _, err := tb.Scan().Plan(ctx); err == nil {
		t.Error("a scan was planned without manifests, so something had them cached")
	}

	for _, file := range files {
		must(0, os.Rename(file+".away", file))(t)
	}
	tb.Expect(everything, "1|NULL")
	tb.Expect(table.At("v2"), "1", "2")
}

func TestAppendingToABranchKeepsWhatOtherEnginesStored(t *testing.T) {
	l := newLake(t)
	l.Damaged()
	tb := l.create("a.t", "v int")
	first := tb.Add("1")
	must(tb.CreateBranch(t.Context(), table.Ref{Name: "dev", MaxAge: time.Hour, MaxSnapshotAge: time.Minute, MinSnapshots: 3}))(t)

	type object = map[string]json.RawMessage
	decode := func(text []byte) (o object) {
		must(0, json.Unmarshal(text, &o))(t)
		return o
	}
	path := func() string { return strings.TrimPrefix(tb.entry().Location, "file://") }
	foreign := object{
		"statistics":           json.RawMessage(`[{"snapshot-id":` + string(must(json.Marshal(first.SnapshotID))(t)) + `,"statistics-path":"s.puffin"}]`),
		"partition-statistics": json.RawMessage(`[{"snapshot-id":1,"statistics-path":"p.parquet"}]`),
		"x-vendor":             json.RawMessage(`{"big":9007199254740993}`),
	}
	stored := decode(must(os.ReadFile(path()))(t))
	maps.Copy(stored, foreign)
	stored["refs"] = json.RawMessage(strings.Replace(string(stored["refs"]), `"dev":{`, `"dev":{"x-owner":"ann",`, 1))
	must(0, os.WriteFile(path(), must(json.Marshal(stored))(t), 0o600))(t)

	tb = l.reopen().open("a.t", onDev)
	tb.Add("2")
	tb.Expect(table.At("dev"), "1", "2")
	after := decode(must(os.ReadFile(path()))(t))
	for key, want := range foreign {
		if diff := cmp.Diff(string(want), string(after[key])); diff != "" {
			t.Errorf("%s (-want +got):\n%s", key, diff)
		}
	}
	if dev := decode(decode(after["refs"])["dev"]); string(dev["x-owner"]) != `"ann"` {
		t.Errorf("the branch is now %s", dev)
	}
	want := metadata.Retention{MinSnapshotsToKeep: 3, MaxSnapshotAgeMs: 60_000, MaxRefAgeMs: 3_600_000}
	if got := tb.entry().Metadata.Refs["dev"].Retention; got != want {
		t.Errorf("got retention %+v", got)
	}
}

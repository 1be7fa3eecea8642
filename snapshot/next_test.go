package snapshot

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/lakekit/lakekit/internal/avro"
	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/storage"
)

func TestSnapshotFollowsItsParent(t *testing.T) {
	table := newTable("id long, p long", "p", nil)
	parent := *table.append(file(0, long(1)))
	parent.TimestampMs = time.Now().Add(time.Hour).UnixMilli()
	parent.Summary = maps.Clone(parent.Summary)
	delete(parent.Summary, "total-files-size")

	snap := must(table.next(&parent, Change{
		Added:   []manifest.DataFile{file(1, long(1)), file(2, long(1)), file(3, nil)},
		Summary: map[string]string{"job": "nightly", "operation": "delete", "total-files-size": "1"},
	}))
	if *snap.ParentID != parent.ID || snap.SequenceNumber != 2 || snap.TimestampMs != parent.TimestampMs || snap.ID <= 0 || *snap.SchemaID != 0 {
		t.Errorf("snapshot = %+v", snap)
	}
	if diff := cmp.Diff(map[string]string{
		"operation": "append", "engine-name": "lakekit", "job": "nightly", "changed-partition-count": "2",
		"added-data-files": "3", "added-records": "30", "added-files-size": "3000",
		"total-data-files": "4", "total-records": "40",
		"total-delete-files": "0", "total-position-deletes": "0", "total-equality-deletes": "0",
	}, snap.Summary); diff != "" {
		t.Errorf("summary (-want +got):\n%s", diff)
	}
}

func TestLostAttemptLeavesItsParentWhole(t *testing.T) {
	table := newTable("id long", "", nil)
	for n := range fanIn {
		table.append(file(n))
	}
	want := table.entries()
	batch := storage.NewBatch(table.ctx, table.files)
	must(Next(table.ctx, table.files, batch, table.meta, table.head(), 1, Change{Added: []manifest.DataFile{file(99)}})) // merges
	batch.Discard()
	if diff := cmp.Diff(want, table.entries()); diff != "" {
		t.Errorf("entries (-want +got):\n%s", diff)
	}
}

func TestMergesKeepTheListShortAndEveryEntryAsItWas(t *testing.T) {
	table := newTable("id long", "", nil)
	want := map[string]manifest.Entry{}
	var order []string
	longest := 0
	for commit := range 350 {
		files := make([]manifest.DataFile, 1+commit%50/49*30)
		for i := range files {
			files[i] = file(len(order))
			files[i].SplitOffsets, files[i].KeyMetadata, files[i].SortOrderID = []int64{4, 99}, []byte("key"), 1
			order = append(order, files[i].Path+"!")
		}
		snap := table.append(files...)
		for _, f := range files {
			want[f.Path] = manifest.Entry{SnapshotID: snap.ID, SequenceNumber: snap.SequenceNumber, FileSequenceNumber: snap.SequenceNumber, File: f}
		}
		longest = max(longest, len(table.manifests()))
	}
	if reads := table.store.opened.Load(); longest > 3*fanIn || reads != 0 {
		t.Errorf("the list grew to %d manifests, and %d files were read back", longest, reads)
	}

	table.forget()
	for _, m := range table.manifests() {
		for e, err := range must(table.open(table.ctx, &m)).Entries() {
			if (must(e, err).Status == manifest.Added) != (e.SnapshotID == m.SnapshotID) || e.SequenceNumber < m.MinSequenceNumber {
				t.Fatalf("entry %+v in manifest %+v", e, m)
			}
		}
	}
	if diff := cmp.Diff(want, asExisting(table.entries())); diff != "" {
		t.Errorf("entries (-want +got):\n%s", diff)
	}
	if got := paths(must(table.plan(""))); got != strings.Join(order, " ") {
		t.Errorf("tasks are not oldest first: %s", got)
	}
}

func asExisting(entries map[string]manifest.Entry) map[string]manifest.Entry {
	for path, e := range entries {
		e.Status = manifest.Existing
		entries[path] = e
	}
	return entries
}

func TestPropertiesHoldMergesBack(t *testing.T) {
	for key, value := range map[string]string{
		"commit.manifest-merge.enabled":      "false",
		"commit.manifest.min-count-to-merge": "26",
		"commit.manifest.target-size-bytes":  "8000",
	} {
		table := newTable("id long", "", map[string]string{key: value})
		for n := range 25 {
			table.append(file(n))
		}
		if got := len(table.manifests()); got != 25 {
			t.Errorf("%s=%s: %d manifests", key, value, got)
		}
	}
}

func TestBacklogIsMergedOverSeveralCommits(t *testing.T) {
	table := newTable("id long", "", map[string]string{"commit.manifest-merge.enabled": "false"})
	for n := range 250 {
		table.append(file(n))
	}
	table.edit(`enabled":"false"`, `enabled":"true"`)
	for _, want := range []int{151, 52, 3} {
		if table.append(); len(table.manifests()) != want || len(table.entries()) != 250 {
			t.Errorf("%d manifests, want %d", len(table.manifests()), want)
		}
	}
}

// addUnknownField changes the newest manifest to one from a later format, and returns it.
func (t *testTable) addUnknownField() manifest.File {
	t.forget()
	foreign := t.manifests()[0]
	data := must(storage.ReadAll(t.ctx, t.files, foreign.Path, 1<<20))
	must(0, t.store.Delete(t.ctx, foreign.Path))
	must(0, storage.WriteAll(t.ctx, t.files, foreign.Path, []byte(strings.Replace(string(data), `"field-id":140`, `"field-id":999`, 1))))
	t.forget()
	return foreign
}

func TestManifestWithUnknownFieldsIsNeverMerged(t *testing.T) {
	table := newTable("id long", "", nil)
	table.append(file(0))
	foreign := table.addUnknownField()
	for n := 1; n < 35; n++ {
		table.append(file(n))
	}
	if list := table.manifests(); !cmp.Equal(list[len(list)-1], foreign) || len(list) > 12 || len(table.entries()) != 35 {
		t.Errorf("list = %+v", list)
	}
}

func TestManifestsRollAtTheTargetSizeInEveryCodec(t *testing.T) {
	const target = 50_000
	files := make([]manifest.DataFile, 1500)
	var order []string
	for n := range files {
		files[n] = tenColumnFile(n)
		order = append(order, files[n].Path+"!")
	}
	for property, codec := range map[string]string{"gzip": "deflate", "zstd": "zstandard", "snappy": "snappy", "uncompressed": "null"} {
		table := newTable(tenColumns, "", map[string]string{manifest.CodecProperty: property, "commit.manifest.target-size-bytes": fmt.Sprint(target)})
		table.append(files...)
		table.forget()
		list := table.manifests()
		for _, m := range list[1:] {
			header := must(avro.Open(must(storage.ReadAll(table.ctx, table.files, m.Path, 1<<20)))).Header
			if m.Length < target/2 || m.Length > target+1000 || string(header["avro.codec"]) != codec {
				t.Errorf("%s: a manifest of %d bytes in %s", property, m.Length, header["avro.codec"])
			}
		}
		if len(list) < 2 || paths(must(table.plan(""))) != strings.Join(order, " ") {
			t.Errorf("%s: %d manifests, or tasks out of order", property, len(list))
		}
	}
}

func TestUnwritableTablesAreRefusedByName(t *testing.T) {
	table := newTable("id long", "", map[string]string{manifest.CodecProperty: "lzo"})
	wantError(t, CheckWritable(table.meta), manifest.CodecProperty, "lzo")

	table = newTable("id long", "", nil)
	table.edit(`"format-version":2`, `"format-version":1`)
	_, err := table.next(nil, Change{Added: []manifest.DataFile{file(0)}})
	if wantError(t, err, "format version 1"); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("%v is not ErrUnsupported", err)
	}
}

func BenchmarkSmallAppend(b *testing.B) {
	table := newTable(tenColumns, "", nil)
	c := Change{Added: []manifest.DataFile{tenColumnFile(0)}}
	parent := table.append(c.Added...)
	for n := 0; b.Loop(); n++ {
		if parent = must(table.next(parent, c)); n%1000 == 999 {
			parent = table.head()
		}
	}
}

func TestOnlyALargeCommitMergesLargeManifests(t *testing.T) {
	table, n := newTable("id long", "", nil), 0
	add := func(count int) int {
		files := make([]manifest.DataFile, count)
		for i := range files {
			files[i], n = file(n), n+1
		}
		table.append(files...)
		return len(table.manifests())
	}
	for range fanIn {
		add(fewFiles + 1)
	}
	if got := add(1); got != fanIn+1 {
		t.Errorf("a small append left %d manifests", got)
	}
	if got := add(fewFiles + 1); got != 3 {
		t.Errorf("a large append left %d manifests", got)
	}
}

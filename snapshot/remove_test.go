package snapshot

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
)

// deletesFrom returns a position delete file as Java writes it, naming its data file by bounds.
func deletesFrom(name string, data manifest.DataFile, rows int64) manifest.DataFile {
	return manifest.DataFile{
		Content: manifest.PositionDeletes, Path: name, Format: manifest.Parquet, SpecID: data.SpecID, Partition: data.Partition, Records: rows, Size: 100,
		Metrics: []schema.Metrics{{FieldID: manifest.DeletedPathID, Lower: []byte(data.Path), Upper: []byte(data.Path)}},
	}
}

func vectorFor(name string, offset int64, data manifest.DataFile, rows int64) manifest.DataFile {
	return manifest.DataFile{
		Content: manifest.PositionDeletes, Path: name, Format: manifest.Puffin, SpecID: data.SpecID, Partition: data.Partition, Records: rows, Size: 500,
		ReferencedDataFile: data.Path, ContentOffset: offset, ContentSize: 40,
	}
}

func list(files ...manifest.DataFile) []manifest.DataFile { return files }

func (t *testTable) live() string {
	return strings.Join(slices.Sorted(maps.Keys(t.entries())), " ")
}

func TestSummaryOfARemovalHasJavasKeys(t *testing.T) {
	table := newTable("id long, p long", "p", nil)
	a, b := file(0, long(1)), file(1, long(2))
	equality := manifest.DataFile{Content: manifest.EqualityDeletes, Path: "e", Format: manifest.Parquet, Partition: a.Partition, Records: 5, Size: 50, EqualityIDs: []int{1}}
	table.append(a, b, deletesFrom("da", a, 3), deletesFrom("db", b, 2), equality)
	table.upgrade()
	snap := table.commit(Change{Added: list(file(2, long(3)), vectorFor("v", 4, b, 4)), Removed: list(a, deletesFrom("db", b, 0))})
	if diff := cmp.Diff(map[string]string{
		"operation": "overwrite", "engine-name": "lakekit", "changed-partition-count": "3",
		"added-data-files": "1", "deleted-data-files": "1", "total-data-files": "2",
		"added-records": "10", "deleted-records": "10", "total-records": "20",
		"added-files-size": "1040", "removed-files-size": "1200", "total-files-size": "2090",
		"added-delete-files": "1", "removed-delete-files": "2", "total-delete-files": "2",
		"added-dvs": "1", "removed-position-delete-files": "2",
		"added-position-deletes": "4", "removed-position-deletes": "5", "total-position-deletes": "4",
		"total-equality-deletes": "5",
	}, snap.Summary); diff != "" {
		t.Errorf("summary (-want +got):\n%s", diff)
	}
}

func TestOperationSaysWhetherRowsCanComeAndGo(t *testing.T) {
	a := file(0)
	earlier := deletesFrom("d", a, 3)
	for name, c := range map[string]struct {
		Change
		want string
	}{
		"new file":         {Change{Added: list(file(1))}, "append"},
		"dropped file":     {Change{Removed: list(a)}, "delete"},
		"more deletes":     {Change{Added: list(deletesFrom("e", a, 4)), Removed: list(earlier)}, "delete"},
		"fewer deletes":    {Change{Added: list(deletesFrom("e", a, 2)), Removed: list(earlier)}, "overwrite"},
		"lifted deletes":   {Change{Removed: list(earlier)}, "overwrite"},
		"rows and deletes": {Change{Added: list(file(1), deletesFrom("e", a, 1))}, "overwrite"},
		"replaced file":    {Change{Added: list(file(1)), Removed: list(a)}, "overwrite"},
	} {
		table := newTable("id long", "", nil)
		table.append(a, earlier)
		if got := table.commit(c.Change).Summary["operation"]; got != c.want {
			t.Errorf("%s: %s, want %s", name, got, c.want)
		}
	}
}

func TestStaleChangesAreConflicts(t *testing.T) {
	table := newTable("id long", "", nil)
	table.upgrade()
	a, b := file(0), file(1)
	table.append(a, b, vectorFor("v", 4, b, 1))
	table.commit(Change{Removed: list(a)})
	for want, c := range map[string]Change{
		"f0 is no longer":                  {Removed: list(b, a)},
		"v is no longer":                   {Removed: list(vectorFor("v", 44, b, 1))},
		"f1 already has a deletion vector": {Added: list(vectorFor("w", 4, b, 2))},
	} {
		_, err := table.next(table.head(), c)
		if wantError(t, err, want); !errors.Is(err, metadata.ErrConflict) {
			t.Errorf("%v is not ErrConflict", err)
		}
	}
}

func TestDeletesMustSuitTheFormatVersion(t *testing.T) {
	table, a := newTable("id long", "", nil), file(0)
	_, err := table.next(nil, Change{Added: list(a, vectorFor("v", 4, a, 1))})
	wantError(t, err, "file v", "needs format version 3")
	table.upgrade()
	_, err = table.next(nil, Change{Added: list(a, deletesFrom("d", a, 1))})
	wantError(t, err, "file d", "no new position delete files")
	_, err = table.next(nil, Change{Added: list(a, vectorFor("v", 4, a, 1), vectorFor("v", 44, a, 2))})
	wantError(t, err, "f0 two deletion vectors")
}

func TestRemovalReadsOnlyWhatItMust(t *testing.T) {
	// Manifests of about half the target size neither roll nor merge.
	table := newTable("id long, p long", "p", map[string]string{"commit.manifest.target-size-bytes": "10000"})
	for n := range 40 {
		table.append(file(n, long(n/4)))
	}
	before, gone := table.manifests(), Change{Removed: list(file(17, long(4)))}
	for _, c := range []struct {
		when  string
		ready func()
		reads int64
	}{
		{"cold", func() {}, 1 + 4 + 1}, // the list, the partition's manifests, and the one to rewrite
		{"after a plan", func() { must(table.plan("p = 4")) }, 1},
	} {
		table.forget()
		c.ready()
		table.store.opened.Store(0)
		snap := must(table.next(table.head(), gone))
		if got := table.store.opened.Load(); got != c.reads {
			t.Errorf("%s: %d reads, want %d", c.when, got, c.reads)
		}
		for i, m := range must(table.list(table.ctx, snap)) {
			if rewritten := m.Path != before[i].Path; rewritten != (i == 39-17) {
				t.Errorf("%s: manifest %d: rewritten is %t", c.when, i, rewritten)
			}
		}
	}
}

func TestFileIsFoundDespiteAWrongSummary(t *testing.T) {
	table := newTable("id long, p long", "p", nil)
	table.append(file(0, long(1)), file(1, long(9)))
	table.manifests()[0].Partitions[0].Upper = long(5) // in the cached list
	if table.commit(Change{Removed: list(file(1, long(9)))}); table.live() != "f0" {
		t.Errorf("live: %s", table.live())
	}
}

func TestManifestThatARewriteWouldDamageIsRefused(t *testing.T) {
	table := newTable("id long", "", nil)
	table.append(file(0), file(1))
	foreign := table.addUnknownField()
	table.append(file(2))
	_, err := table.next(table.head(), Change{Removed: list(file(1))})
	if wantError(t, err, foreign.Path, "would be lost"); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("%v is not ErrUnsupported", err)
	}
	if table.commit(Change{Removed: list(file(2))}); table.live() != "f0 f1" {
		t.Errorf("live: %s", table.live())
	}
}

func TestDeleteManifestsMergeUnderEverySpec(t *testing.T) {
	table := newTable("id long, p long", "p", nil)
	old := file(0, long(1))
	table.append(old)
	table.unpartition()
	current := file(1)
	current.SpecID = table.meta.Spec().ID()
	table.append(current)
	for n := range 100 {
		table.append(deletesFrom(fmt.Sprint("d", n), list(old, current)[n%2], 1))
	}
	if manifests, files := len(table.manifests()), len(table.entries()); manifests > 3*fanIn+2 || files != 102 {
		t.Errorf("%d manifests of %d files", manifests, files)
	}
}

func TestChangeOfRefusesRemovalsThatLeftNoRecord(t *testing.T) {
	table := newTable("id long", "", nil)
	snap := *table.append(file(0))
	snap.Summary = map[string]string{"deleted-data-files": "2"}
	_, err := ChangeOf(table.ctx, table.files, table.meta, &snap)
	wantError(t, err, "removed 2 files", "record only 0")
}

func TestOnlyTheLastVectorOfAPuffinFileIsMarkedAsDeleted(t *testing.T) {
	table := newTable("id long, p long", "p", nil)
	table.upgrade()
	a, b := file(0, long(1)), file(1, long(2))
	table.append(a, vectorFor("v", 4, a, 1))
	table.append(b, vectorFor("v", 44, b, 1)) // in a manifest that a change to a's partition would skip
	for _, c := range []struct {
		Change
		marked string
	}{
		{Change{Added: list(vectorFor("w", 4, a, 2)), Removed: list(vectorFor("v", 4, a, 1))}, ""},
		{Change{Removed: list(b)}, "f1 v@44"},
	} {
		snap := table.commit(c.Change)
		var marked []string
		for _, f := range must(ChangeOf(table.ctx, table.files, table.meta, snap)).Removed {
			marked = append(marked, nameOf(&f))
		}
		if slices.Sort(marked); strings.Join(marked, " ") != c.marked {
			t.Errorf("%v are marked as deleted, want %q", marked, c.marked)
		}
	}
	if got := table.live(); got != "f0 w@4" {
		t.Errorf("%s are left", got)
	}
}

func TestLostAttemptLeavesNoRowIDsBehind(t *testing.T) {
	table := newTable("id long", "", nil)
	table.append(file(0), file(1))
	table.upgrade()
	must(table.next(table.head(), Change{Removed: list(file(0))})) // caches the manifest, with IDs from 0
	table.edit(`"next-row-id":0`, `"next-row-id":500`)
	if task := must(table.plan("")).Tasks[0]; task.FirstRowID != nil {
		t.Errorf("a snapshot from before the upgrade has row ID %d", *task.FirstRowID)
	}
	snap := table.append(file(2))
	var got []int64
	for _, task := range must(table.plan("")).Tasks {
		got = append(got, *task.FirstRowID)
	}
	if !slices.Equal(got, []int64{500, 510, 520}) || *snap.FirstRowID != 500 || *snap.AddedRows != 30 {
		t.Errorf("first row IDs %v; the snapshot has %d from %d", got, *snap.AddedRows, *snap.FirstRowID)
	}
}

package metadata_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/lakekit/lakekit/internal/testenv"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
)

func TestEarlyVersion1IsReadAndWrittenForOldAndNewReaders(t *testing.T) {
	meta := reread(parse(earlyVersion1))
	equal(t, must(meta.Head(metadata.Main)).Manifests, []string{"m1", "m2"})
	equal(t, []int{meta.Spec().Field(0).FieldID, meta.Spec().Field(1).FieldID, meta.LastPartitionID}, []int{1000, 1001, 1001})

	before, after := tree([]byte(earlyVersion1)), tree(must(appendTo(meta, metadata.Main, 6, 200).Encode(nil)))
	equal(t, after["schema"], before["schema"])
	equal(t, after["partition-spec"], before["partition-spec"])
	equal(t, after["schemas"], any([]any{before["schema"]}))
	for _, key := range []string{"last-sequence-number", "table-uuid"} {
		equal(t, after[key], nil)
	}
}

func TestACurrentSnapshotOfMinusOneOrNullIsNone(t *testing.T) {
	for _, none := range []string{"-1", "null"} {
		meta := parse(strings.Replace(earlyVersion1, `"current-snapshot-id": 5`, `"current-snapshot-id": `+none, 1))
		equal(t, must(meta.Head(metadata.Main)), nil)
	}
}

func TestPartitionTypesOutliveTheirSourceColumns(t *testing.T) {
	equal(t, fmt.Sprint(must(parse(version2).PartitionTypes(0))), "[string long int]")
}

func TestDamagedMetadataIsRefusedWithItsCause(t *testing.T) {
	deep := `"int"`
	for i := range 3000 {
		deep = fmt.Sprintf(`{"type":"list","element-id":%d,"element-required":true,"element":%s}`, 10+i, deep)
	}
	for _, c := range []struct{ old, new, cause string }{
		{version2, ``, "empty"},
		{version2, `[]`, "expected an object"},
		{version2, version2[:900], "EOF"},
		{version2, version2 + "{}", "text follows"},
		{`"format-version": 2,`, ``, `"format-version" is missing`},
		{`"location": "s3://b/t/"`, `"location": 7`, `"location"`},
		{`"last-column-id": 3`, `"last-column-id": 3, "last-column-i\u0064": 4`, "appears twice"},
		{`"current-schema-id": 1`, `"current-schema-id": 9`, "no schema 9"},
		{`"schema-id": 1, "x`, `"schema-id": 0, "x`, "schema 0 appears twice"},
		{`"type": "long"`, `"type": "fixed[0]"`, "length of a fixed"},
		{`"type": "long"`, `"type": ` + deep, "limit of 32 levels"},
		{`"default-spec-id": 1`, `"default-spec-id": 9`, "no partition spec 9"},
		{`{"snapshot-id": 1, "seq`, `{"seq`, "no snapshot-id"},
		{`{"snapshot-id": 1, "seq`, `{"snapshot-id": 1.5, "seq`, "1.5"},
		{`{"snapshot-id": 1, "seq`, `{"snapshot-id": 9007199254740995, "seq`, "appears twice"},
		{`"snapshot-id": 1, "type": "tag"`, `"snapshot-id": 3, "type": "tag"`, `"v1" points to snapshot 3`},
		{`"type": "branch"`, `"type": "tag"`, "must be a branch"},
		{`"current-snapshot-id": 9007199254740995`, `"current-snapshot-id": 1`, "main is at"},
		{`"é"`, `"` + strings.Repeat("x", 16<<20) + `"`, "limit of 16 MiB"},
		{`"metadata-log": [`, `"metadata-log": [` + strings.Repeat("0,", 1<<20), "limit of 1048576 entries"},
	} {
		_, err := metadata.Parse([]byte(strings.Replace(version2, c.old, c.new, 1)))
		wantError(t, err, metadata.ErrInvalid, c.cause)
	}
}

func TestALaterVersionIsRefusedByName(t *testing.T) {
	_, err := metadata.Parse([]byte(`{"schemas": [{"type": "new"}], "format-version": 4}`))
	wantError(t, err, metadata.ErrVersion, "version 4")
}

func TestDamagedHistoryIsReportedWhenItIsRead(t *testing.T) {
	_, err := parse(strings.Replace(version2, `"manifest-list": "l1",`, ``, 1)).Snapshot(1)
	wantError(t, err, metadata.ErrInvalid, "snapshot 1: it has no manifest list")

	looped := parse(strings.Replace(version2, `"x-snapshot": 6`, fmt.Sprint(`"parent-snapshot-id": `, head), 1))
	for _, err = range looped.Ancestors(head) { //nolint:revive // only the last error matters
	}
	wantError(t, err, metadata.ErrInvalid, "loop")
}

func gzipped(data []byte) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	must(w.Write(data))
	return must(&packed, w.Close()).Bytes()
}

func TestAGzipBombIsRefused(t *testing.T) {
	bomb := bytes.Repeat(gzipped(bytes.Repeat([]byte{' '}, 1<<20)), 4096)
	_, err := metadata.Parse(bomb)
	wantError(t, err, metadata.ErrInvalid, "limit of 256 MiB")
}

func TestGzipIsWrittenWhereTheTableAsksForIt(t *testing.T) {
	meta := must(newTable(map[string]string{"write.metadata.compression-codec": "GZIP"}))
	must(gzip.NewReader(bytes.NewReader(must(meta.Encode(nil)))))
	equal(t, meta.FileSuffix(), ".gz.metadata.json")
	equal(t, reread(meta).UUID, meta.UUID)
}

func TestOtherEnginesFilesAreReadAndWrittenBackWhole(t *testing.T) {
	read := 0
	err := filepath.WalkDir(testenv.SharedData(t, "foreign-tables"), func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".metadata.json") {
			return err
		}
		data := must(os.ReadFile(path))
		meta, err := metadata.Parse(data)
		if r, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
			data = must(io.ReadAll(r))
		}
		before := tree(data)
		if err == nil {
			err = readEverything(meta)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		delete(meta.Properties, "write.metadata.compression-codec")
		after := tree(must(meta.Encode(nil)))
		for key, value := range before {
			// Some writers leave these in after an upgrade, though only version 1 has them.
			outdated := meta.FormatVersion > 1 && (key == "schema" || key == "partition-spec")
			if value != nil && key != "properties" && !outdated {
				equal(t, after[key], value)
			}
		}
		read++
		return nil
	})
	if err != nil || read == 0 {
		t.Fatalf("read %d files, then: %v", read, err)
	}
}

func readEverything(meta *metadata.Table) error {
	var errs []error
	note := func(_ any, err error) { errs = append(errs, err) }
	for s, err := range meta.Snapshots() {
		if note(s, err); err == nil {
			note(meta.SchemaOf(s))
			for ancestor, err := range meta.Ancestors(s.ID) {
				note(ancestor, err)
			}
		}
	}
	schema.ToArrow(meta.Schema())
	note(meta.PartitionTypes(meta.Spec().ID()))
	note(meta.SnapshotLog())
	note(meta.MetadataLog())
	return errors.Join(errs...)
}

// FuzzParse checks that what is accepted can be used, committed to and read again.
func FuzzParse(f *testing.F) {
	f.Add([]byte(version2))
	f.Add([]byte(earlyVersion1))
	f.Add(gzipped([]byte(earlyVersion1)))
	f.Add(must(must(newTable(nil)).Encode(nil)))
	f.Fuzz(func(t *testing.T, data []byte) {
		meta, err := metadata.Parse(data)
		if err != nil {
			return
		}
		_ = readEverything(meta) // damaged history may fail, but not panic
		_, _ = meta.PartitionTypes(0)
		_, _ = meta.AsOf(time.UnixMilli(150))
		next, err := meta.Apply("previous", time.UnixMilli(300))
		if err != nil {
			return
		}
		if data, err = next.Encode(nil); err != nil {
			return
		}
		again, err := metadata.Parse(data)
		if err != nil {
			t.Fatalf("cannot read what was written: %v\n%s", err, data)
		}
		equal(t, again.Refs, meta.Refs)
		equal(t, again.Properties, meta.Properties)
		equal(t, again.NumSnapshots(), meta.NumSnapshots())
	})
}

func longHistory() *metadata.Table {
	meta := must(newTable(nil))
	summary := map[string]string{"operation": "append"}
	for key := range strings.FieldsSeq("added-data-files added-records added-files-size changed-partition-count total-records " +
		"total-files-size total-data-files total-delete-files total-position-deletes total-equality-deletes") {
		summary[key] = "1000"
	}
	for i := range int64(1000) {
		s := &metadata.Snapshot{
			ID: (i + 1) * 7046029254386353131 & (1<<63 - 1), ParentID: new(head), SequenceNumber: i + 1, TimestampMs: meta.LastUpdatedMs,
			ManifestList: strings.Repeat("l", 160), Summary: summary, SchemaID: new(0),
		}
		meta = must(meta.Apply(strings.Repeat("f", 130), time.Now(),
			metadata.AddSnapshot{Snapshot: s}, metadata.SetSnapshotRef{Name: metadata.Main, SnapshotID: s.ID}))
	}
	return meta
}

func BenchmarkParse1000Snapshots(b *testing.B) {
	data := must(longHistory().Encode(nil))
	b.SetBytes(int64(len(data)))
	for b.Loop() {
		must(metadata.Parse(data))
	}
}

func BenchmarkCommitAt1000Snapshots(b *testing.B) {
	meta := reread(longHistory())
	for b.Loop() {
		must(appendTo(meta, metadata.Main, 1, meta.LastUpdatedMs).Encode(nil))
	}
}

package maintenance_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/deletetest"
	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/maintenance"
	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/snapshot"
	"github.com/lakekit/lakekit/storage"
	"github.com/lakekit/lakekit/table"
)

// A forgery is a table of three snapshots, in which a test plants a fault. Each way of
// planting returns the file that is to blame.
type forgery struct {
	tabletest.Table
	lake tabletest.Lake
}

func newForgery(t *testing.T, version int) *forgery {
	l := tabletest.NewLake(t)
	l.Damaged()
	f := &forgery{l.Create("a.t", "p int, name string, x double", table.PartitionBy("p"), table.FormatVersion(version)), l}
	f.Add("1|a|1.5", "1|NULL|NaN", "1|c|2.5")
	f.Add("2|d|3", "2|e|4")
	tabletest.Must(f.Delete(t.Context(), table.Where("name = 'd'")))(t)
	return f
}

func (f *forgery) entry() *catalog.Entry { return tabletest.Must(f.Entry(f.T.Context()))(f.T) }

func (f *forgery) head() *metadata.Snapshot {
	return tabletest.Must(f.entry().Metadata.Head(metadata.Main))(f.T)
}

// file returns the first or the second data file, or for 2 the deletes.
func (f *forgery) file(i int) manifest.DataFile {
	var files []manifest.DataFile
	for e, err := range snapshot.LiveEntries(f.T.Context(), f.entry().Files, f.entry().Metadata, f.head(), nil) {
		files = append(files, tabletest.Must(e, err)(f.T).File)
	}
	return files[i]
}

func (f *forgery) read(location string) []byte {
	return tabletest.Must(storage.ReadAll(f.T.Context(), f.entry().Files, location, 1<<20))(f.T)
}

func (f *forgery) write(location string, data []byte) string {
	path, _ := storage.LocalPath(location)
	tabletest.Must(0, os.WriteFile(path, data, 0o600))(f.T)
	return location
}

func (f *forgery) remove(location string) string {
	tabletest.Must(0, f.entry().Files.Delete(f.T.Context(), location))(f.T)
	return location
}

func (f *forgery) flip(location string, at int64) string {
	data := f.read(location)
	data[at] ^= 0xff
	return f.write(location, data)
}

// manifests are those of the head, oldest first, as the files are.
func (f *forgery) manifests() []manifest.File {
	list := tabletest.Must(manifest.ReadList("", f.read(f.head().ManifestList)))(f.T)
	slices.SortFunc(list, func(a, b manifest.File) int { return int(a.SequenceNumber - b.SequenceNumber) })
	return list
}

func (f *forgery) relist(list ...manifest.File) string {
	head, codec := f.head(), tabletest.Must(manifest.ParseCodec("gzip"))(f.T)
	header := manifest.ListHeader{SnapshotID: head.ID, SequenceNumber: head.SequenceNumber, FirstRowID: head.FirstRowID}
	return f.write(head.ManifestList, tabletest.Must(manifest.WriteList(header, list, codec))(f.T))
}

// listed changes what the head's list says of a manifest.
func (f *forgery) listed(i int, change func(*manifest.File)) string {
	list := f.manifests()
	change(&list[i])
	f.relist(list...)
	return list[i].Path
}

// forge returns a new manifest like the head's ith, whose one entry is changed.
func (f *forgery) forge(i int, change func(*manifest.Entry)) manifest.File {
	meta, old := f.entry().Metadata, f.manifests()[i]
	e := manifest.Entry{Status: manifest.Existing, SnapshotID: old.SnapshotID, SequenceNumber: old.SequenceNumber, FileSequenceNumber: old.SequenceNumber, File: f.file(i)}
	change(&e)
	types := tabletest.Must(meta.PartitionTypes(0))(f.T)
	layout := tabletest.Must(manifest.NewLayout(meta.FormatVersion, meta.Schema(), meta.Spec(), types, old.Deletes))(f.T)
	w := layout.NewWriter(old.SnapshotID, old.SequenceNumber, 1<<20, tabletest.Must(manifest.ParseCodec("gzip"))(f.T))
	tabletest.Must(0, w.Add(&e))(f.T)
	m, data, err := w.Finish(old.Path + ".forged")
	m.FirstRowID = old.FirstRowID
	f.write(m.Path, tabletest.Must(data, err)(f.T))
	return m
}

// described changes what the head says of a file. Older snapshots go on telling the truth.
func (f *forgery) described(i int, change func(*manifest.DataFile)) string {
	forged := f.forge(i, func(e *manifest.Entry) { change(&e.File) })
	f.listed(i, func(m *manifest.File) { *m = forged })
	return f.file(i).Path
}

func (f *forgery) measured(fieldID int, change func(*schema.Metrics)) string {
	return f.described(0, func(d *manifest.DataFile) {
		change(&d.Metrics[slices.IndexFunc(d.Metrics, func(m schema.Metrics) bool { return m.FieldID == fieldID })])
	})
}

// patched changes the first match in the metadata file.
func (f *forgery) patched(pattern, with string) string {
	location := f.entry().Location
	text := string(f.read(location))
	at := regexp.MustCompile(pattern).FindStringIndex(text)
	if at == nil {
		f.T.Fatalf("no %s in %s", pattern, text)
	}
	return f.write(location, []byte(text[:at[0]]+with+text[at[1]:]))
}

func (f *forgery) verify(readData bool) maintenance.VerifyReport {
	fresh := tabletest.Must(table.OpenFile(f.T.Context(), f.entry().Location))(f.T)
	return tabletest.Must(maintenance.Verify(f.T.Context(), fresh, maintenance.VerifyOptions{ReadData: readData}))(f.T)
}

func TestVerifyFindsEachFault(t *testing.T) {
	same := func(*manifest.Entry) {}
	inPartition := func(p int64) partition.Tuple { return partition.Tuple{schema.IntValue(schema.KindInt, p)} }
	for _, c := range []struct {
		kind         maintenance.FaultKind
		problem      string
		v2, readData bool
		plant        func(f *forgery) string
	}{
		{kind: "missing", plant: func(f *forgery) string { return f.remove(f.file(0).Path) }},
		{kind: "missing", plant: func(f *forgery) string { return f.remove(f.file(2).Path) }},
		{kind: "missing", plant: func(f *forgery) string { return f.remove(f.manifests()[0].Path) }},
		{kind: "missing", plant: func(f *forgery) string {
			return f.remove(tabletest.Must(f.entry().Metadata.Snapshot(*f.head().ParentID))(f.T).ManifestList)
		}},
		{kind: "missing", plant: func(f *forgery) string {
			f.patched(`^\{`, `{"statistics":[{"snapshot-id":1,"statistics-path":"gone.stats","file-size-in-bytes":9}],`)
			return "gone.stats"
		}},
		{kind: "size", problem: "it has 4 bytes", plant: func(f *forgery) string { return f.write(f.file(1).Path, []byte("PAR1")) }},
		{kind: "damaged", plant: func(f *forgery) string { return f.flip(f.manifests()[1].Path, 0) }},
		{kind: "damaged", plant: func(f *forgery) string { return f.flip(f.head().ManifestList, 0) }},
		{kind: "damaged", problem: "its list says 2", plant: func(f *forgery) string {
			return f.listed(0, func(m *manifest.File) { m.Added.Files++ })
		}},
		{kind: "count", problem: "says 1 of 4", plant: func(f *forgery) string {
			return f.listed(0, func(m *manifest.File) { m.Added.Rows++ })
		}},
		{kind: "count", problem: "total-records", plant: func(f *forgery) string { return f.patched(`"total-records":"3"`, `"total-records":"4"`) }},
		{kind: "count", problem: "total-delete-files", plant: func(f *forgery) string {
			f.relist(f.manifests()[:2]...)
			return f.entry().Location
		}},
		{kind: "count", problem: "deletes 3 rows", plant: func(f *forgery) string {
			return f.described(2, func(d *manifest.DataFile) { d.Records = 3 })
		}},
		{kind: "sequence", problem: "past last-sequence-number", plant: func(f *forgery) string {
			return f.patched(`"last-sequence-number":3`, `"last-sequence-number":2`)
		}},
		{kind: "sequence", problem: "its parent has 3", plant: func(f *forgery) string { return f.patched(`"sequence-number":1,`, `"sequence-number":3,`) }},
		{kind: "sequence", problem: "both have", plant: func(f *forgery) string { return f.patched(`"sequence-number":1,`, `"sequence-number":3,`) }},
		{kind: "sequence", problem: "past its snapshot's 3", plant: func(f *forgery) string {
			f.listed(0, func(m *manifest.File) { m.SequenceNumber = 4 })
			return f.head().ManifestList
		}},
		{kind: "sequence", problem: "none is below 2", plant: func(f *forgery) string {
			return f.listed(0, func(m *manifest.File) { m.MinSequenceNumber = 2 })
		}},
		{kind: "sequence", problem: "past its manifest's 1", plant: func(f *forgery) string {
			forged := f.forge(1, same)
			forged.SequenceNumber = 1
			f.listed(1, func(m *manifest.File) { *m = forged })
			return forged.Path
		}},
		{kind: "duplicate", problem: "twice", plant: func(f *forgery) string { return f.relist(append(f.manifests(), f.manifests()[0])...) }},
		{kind: "duplicate", problem: "live more than once", plant: func(f *forgery) string {
			f.relist(append(f.manifests(), f.forge(0, same))...)
			return f.file(0).Path
		}},
		{kind: "duplicate", problem: "more than one deletion vector", plant: func(f *forgery) string {
			f.relist(append(f.manifests(), f.forge(2, func(e *manifest.Entry) { e.File.ContentOffset++ }))...)
			return f.file(1).Path
		}},
		{kind: "row-ids", problem: "shares row IDs 2 to 2", plant: func(f *forgery) string {
			return f.described(1, func(d *manifest.DataFile) { d.FirstRowID = new(int64(2)) })
		}},
		{kind: "row-ids", problem: "row IDs 4 to 5", plant: func(f *forgery) string {
			return f.described(1, func(d *manifest.DataFile) { d.FirstRowID = new(int64(4)) })
		}},
		{kind: "row-ids", problem: "took 2 row IDs", plant: func(f *forgery) string { return f.patched(`"next-row-id":5`, `"next-row-id":4`) }},
		{kind: "metadata", problem: "past last-column-id", plant: func(f *forgery) string { return f.patched(`"last-column-id":3`, `"last-column-id":2`) }},
		{kind: "metadata", problem: "past last-partition-id", plant: func(f *forgery) string {
			return f.patched(`"last-partition-id":1000`, `"last-partition-id":999`)
		}},
		{kind: "metadata", problem: "snapshot-log names snapshot 7", plant: func(f *forgery) string {
			return f.patched(`"snapshot-log":\[`, `"snapshot-log":[{"timestamp-ms":1,"snapshot-id":7},`)
		}},
		{kind: "metadata", problem: "but main is at", plant: func(f *forgery) string {
			return f.patched(`"snapshot-log":\[[^\]]*`, fmt.Sprintf(`"snapshot-log":[{"timestamp-ms":1,"snapshot-id":%d}`, *f.head().ParentID))
		}},
		{kind: "metadata", problem: "steps back", plant: func(f *forgery) string { return f.patched(`"last-updated-ms":\d+`, `"last-updated-ms":5`) }},
		{kind: "metadata", problem: "its own ancestor", plant: func(f *forgery) string {
			return f.patched(`"sequence-number":1,`, fmt.Sprintf(`"sequence-number":1,"parent-snapshot-id":%d,`, f.head().ID))
		}},
		{kind: "partition", problem: "outside the range", plant: func(f *forgery) string {
			return f.listed(0, func(m *manifest.File) { m.Partitions[0].Lower = inPartition(2)[0] })
		}},

		{kind: "partition", problem: "p=7, but has rows of p=1", readData: true, plant: func(f *forgery) string {
			return f.described(0, func(d *manifest.DataFile) { d.Partition = inPartition(7) })
		}},
		{kind: "bounds", problem: `the value "a", outside its bounds "b" to "c"`, readData: true, plant: func(f *forgery) string {
			return f.measured(2, func(m *schema.Metrics) { m.Lower = []byte("b") })
		}},
		{kind: "bounds", problem: `the value "2.5"`, readData: true, plant: func(f *forgery) string {
			return f.measured(3, func(m *schema.Metrics) { m.Upper = schema.FloatValue(schema.KindDouble, 2) })
		}},
		{kind: "metrics", problem: "1 nulls", readData: true, plant: func(f *forgery) string { return f.measured(2, func(m *schema.Metrics) { m.Nulls = 0 }) }},
		{kind: "metrics", problem: "1 NaNs", readData: true, plant: func(f *forgery) string { return f.measured(3, func(m *schema.Metrics) { m.NaNs = 0 }) }},
		{kind: "metrics", problem: "3 values", readData: true, plant: func(f *forgery) string { return f.measured(3, func(m *schema.Metrics) { m.Values = 2 }) }},
		{kind: "damaged", problem: "3 rows, and its manifest says 2", readData: true, plant: func(f *forgery) string {
			return f.described(0, func(d *manifest.DataFile) { d.Records = 2 })
		}},
		{kind: "damaged", readData: true, plant: func(f *forgery) string { return f.flip(f.file(0).Path, 4) }},
		{kind: "damaged", problem: "checksum", readData: true, plant: func(f *forgery) string { return f.flip(f.file(2).Path, f.file(2).ContentOffset+10) }},
		{kind: "damaged", problem: "deletes position 3", v2: true, readData: true, plant: func(f *forgery) string {
			in := deletetest.Scope{Partition: inPartition(1)}
			d := tabletest.Must(deletetest.Positions(f.T.Context(), f.entry(), in, map[string][]int64{f.file(0).Path: {0, 3}}))(f.T)
			tabletest.Must(0, deletetest.Commit(f.T.Context(), f.lake, f.entry(), d))(f.T)
			return d.Path
		}},
		{kind: "bounds", problem: "only from elsewhere", v2: true, readData: true, plant: func(f *forgery) string {
			return f.described(2, func(d *manifest.DataFile) { d.ReferencedDataFile = "elsewhere" })
		}},
	} {
		t.Run(string(c.kind)+" "+c.problem, func(t *testing.T) {
			t.Parallel()
			f := newForgery(t, map[bool]int{true: 2, false: 3}[c.v2])
			file := c.plant(f)
			planted := func(found maintenance.Fault) bool {
				return found.Kind == c.kind && found.File == file && strings.Contains(found.Problem, c.problem)
			}
			if faults := f.verify(true).Faults; !slices.ContainsFunc(faults, planted) {
				t.Errorf("%s is at fault, but got %q", file, faults)
			}
			if faults := f.verify(false).Faults; slices.ContainsFunc(faults, planted) == c.readData {
				t.Errorf("without reading data, got %q", faults)
			}
		})
	}
}

func TestVerifyCountsWhatItChecked(t *testing.T) {
	f := newForgery(t, 3)
	f.described(0, func(*manifest.DataFile) {}) // a forgery that changes nothing is sound
	r := f.verify(true)
	bytes := f.file(0).Size + f.file(1).Size + f.file(2).Size
	if len(r.Faults)+len(r.Warnings) > 0 || r.Snapshots != 3 || r.Manifests != 4 || r.Files != 3 || r.Bytes != bytes || r.RowsRead != 5 {
		t.Errorf("got %+v", r)
	}
}

func TestVerifyReportsEveryFaultOnceAndPastTheCache(t *testing.T) {
	f := newForgery(t, 3)
	f.Rows()
	want := []string{f.remove(f.file(0).Path), f.remove(f.manifests()[1].Path), f.remove(f.entry().Location)}
	var got []string
	for _, fault := range tabletest.Must(maintenance.Verify(t.Context(), f.Table.Table, maintenance.VerifyOptions{}))(t).Faults {
		got = append(got, fault.File)
	}
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestVerifyWarnsOfWhatItCannotRead(t *testing.T) {
	f := newForgery(t, 3)
	f.described(0, func(d *manifest.DataFile) { d.Format = "ORC" })
	if r := f.verify(true); len(r.Faults) > 0 || len(r.Warnings) != 1 || r.Warnings[0].Kind != maintenance.FaultUnchecked {
		t.Errorf("got %+v", r)
	}
}

// A watchedStore lets a test act before each file is opened.
type watchedStore struct {
	storage.Store
	before func(location string) error
}

func (s watchedStore) Open(ctx context.Context, location string, size int64) (storage.File, error) {
	if err := s.before(location); err != nil {
		return nil, err
	}
	return s.Store.Open(ctx, location, size)
}

func (f *forgery) verifyWatched(before func(location string) error) (maintenance.VerifyReport, error) {
	tb := f.lake.Reopen(catalog.Store(watchedStore{storage.New(nil), before})).Open("a.t")
	return maintenance.Verify(f.T.Context(), tb.Table, maintenance.VerifyOptions{ReadData: true})
}

func TestVerifyDoesNotBlameFilesForAnOutage(t *testing.T) {
	f, down := newForgery(t, 3), errors.New("storage is down")
	for _, file := range []string{f.head().ManifestList, f.manifests()[0].Path, f.file(0).Path, f.file(2).Path} {
		if r, err := f.verifyWatched(func(location string) error { return map[string]error{file: down}[location] }); !errors.Is(err, down) {
			t.Errorf("%s: got %+v, %v", file, r, err)
		}
	}
}

func TestVerifyIsNotMisledByAnExpiryMeanwhile(t *testing.T) {
	f := newForgery(t, 3)
	newest, expired := f.file(1).Path, false
	f.Add("3|f|5")
	tabletest.Must(f.Delete(t.Context(), table.Where("p = 2")))(t)
	r, err := f.verifyWatched(func(location string) error {
		if location != newest || expired {
			return nil
		}
		expired = true
		plan, err := maintenance.PlanExpiry(t.Context(), f.Table.Table, maintenance.ExpireOptions{OlderThan: time.Now().Add(time.Hour)})
		if err == nil {
			_, err = plan.Run(t.Context())
		}
		return err
	})
	if err != nil || len(r.Faults) > 0 || r.Snapshots != 1 {
		t.Errorf("got %+v, %v", r, err)
	}
}

package manifest

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/google/go-cmp/cmp"

	"github.com/lakekit/lakekit/internal/avro"
	"github.com/lakekit/lakekit/schema"
)

func (t testTable) inVersion(version int) testTable {
	t.version = version
	return t
}

func vector(tuple ...schema.Value) Entry {
	return Entry{Added, 77, 9, 9, DataFile{
		Content: PositionDeletes, Path: "v.puffin", Format: Puffin, Partition: tuple, Records: 3, Size: 500,
		ReferencedDataFile: "s3://lake/0.parquet", ContentOffset: 4, ContentSize: 46,
	}}
}

// firstRowIDs reads the live files' IDs in both forms. None is -1.
func firstRowIDs(t *testing.T, table testTable, f File, data []byte) (ids []int64) {
	t.Helper()
	number := func(id *int64) int64 {
		if id == nil {
			return -1
		}
		return *id
	}
	for _, e := range must(table.entries(f, data)) {
		if e.Status != Deleted {
			ids = append(ids, number(e.File.FirstRowID))
		}
	}
	var planned []int64
	for _, chunk := range must(table.columns(f, data)).Chunks {
		for i := range chunk.Len() {
			planned = append(planned, number(chunk.FirstRowID(i)))
		}
	}
	if !slices.Equal(ids, planned) {
		t.Errorf("entries and columns differ:\n%s", cmp.Diff(ids, planned))
	}
	return ids
}

func TestLiveFilesWithoutRowIDsInheritThemInOrder(t *testing.T) {
	table := newTable("id long", "").inVersion(3)
	var entries []Entry
	var want []int64
	next := int64(1_000_000)
	for i := range 5 * chunkEntries {
		e := added(i)
		switch e.Status, e.File.Records = Status(i%3), int64(i%11); {
		case e.Status == Deleted:
		case i%5 == 0:
			e.File.FirstRowID, want = new(int64(11*i)), append(want, int64(11*i))
		default:
			want, next = append(want, next), next+e.File.Records
		}
		entries = append(entries, e)
	}
	f, data := table.write(entries...)
	if got := firstRowIDs(t, table, f, data); slices.Max(got) != -1 {
		t.Error("a manifest that its list gives no IDs has some")
	}
	f.FirstRowID = new(int64(1_000_000))
	if got := firstRowIDs(t, table, f, data); !slices.Equal(got, want) || len(must(table.columns(f, data)).Chunks) < 2 {
		t.Errorf("one chunk, or other IDs (-want +got):\n%.1000s", cmp.Diff(want, got))
	}

	f.FirstRowID = new(int64(math.MaxInt64 - 100))
	_, entriesErr := table.entries(f, data)
	_, columnsErr := table.columns(f, data)
	for _, err := range []error{entriesErr, columnsErr} {
		if err == nil || !strings.Contains(err.Error(), "do not fit 64 bits") {
			t.Errorf("error = %v", err)
		}
	}
}

func TestIcebergGoReadsOurRowIDsAndDeletes(t *testing.T) {
	table := newTable("id long", "id").inVersion(3)
	kept, gone := added(1, long(1)), added(2, long(1))
	kept.Status, kept.File.FirstRowID = Existing, new(int64(800))
	gone.Status, gone.File.FirstRowID = Deleted, new(int64(900))
	rows, rowsData := table.write(added(0, long(1)), kept, gone, added(3, long(1)))
	rows.FirstRowID = new(int64(1000))
	vectors, vectorsData := table.write(vector(long(1)))
	list := must(WriteList(ListHeader{SnapshotID: 77, SequenceNumber: 9, FirstRowID: new(int64(1000))}, []File{rows, vectors}, avro.Deflate))

	theirs := must(iceberg.ReadManifestList(bytes.NewReader(list)))
	var ids []int64
	for _, e := range must(iceberg.ReadManifest(theirs[0], bytes.NewReader(rowsData), false)) {
		ids = append(ids, *e.DataFile().FirstRowID())
	}
	if !slices.Equal(ids, []int64{1000, 800, 900, 1010}) || theirs[0].Version() != 3 || theirs[1].FirstRowID() != nil {
		t.Errorf("they read IDs %v in version %d", ids, theirs[0].Version())
	}
	v := must(iceberg.ReadManifest(theirs[1], bytes.NewReader(vectorsData), false))[0].DataFile()
	got := fmt.Sprintln(int(v.ContentType()), v.FileFormat(), *v.ReferencedDataFile(), *v.ContentOffset(), *v.ContentSizeInBytes(), v.FirstRowID() == nil)
	if want := "1 PUFFIN s3://lake/0.parquet 4 46 true\n"; got != want {
		t.Errorf("they read %s, want %s", got, want)
	}
}

func TestWeReadIcebergGosDeletes(t *testing.T) {
	for _, version := range []int{2, 3} {
		table, want := newTable("id long", "id"), vector(long(1))
		if version == 2 {
			want.File.Format, want.File.ContentOffset, want.File.ContentSize = Parquet, 0, 0
		}
		file := must(iceberg.NewDataFileBuilder(*table.spec, iceberg.EntryContentPosDeletes, want.File.Path,
			iceberg.FileFormat(want.File.Format), map[int]any{1000: int64(1)}, nil, nil, 3, 500)).ReferencedDataFile(want.File.ReferencedDataFile)
		if version == 3 {
			file.ContentOffset(4).ContentSizeInBytes(46)
		} else {
			want.File.ReferencedDataFile = "" // their manifests of version 2 have no such field
		}
		var data, list bytes.Buffer
		deletes := iceberg.WithManifestWriterContent(iceberg.ManifestContentDeletes)
		w := must(iceberg.NewManifestWriter(version, &data, *table.spec, table.schema, 77, deletes))
		must(0, w.Add(iceberg.NewManifestEntry(iceberg.EntryStatusADDED, new(int64(77)), nil, nil, file.Build())))
		must(0, w.Close())
		m := must(w.ToManifestFile("m.avro", int64(data.Len()), iceberg.WithManifestFileContent(iceberg.ManifestContentDeletes)))
		must(0, iceberg.WriteManifestList(version, &list, 77, nil, new(int64(9)), 1000, []iceberg.ManifestFile{m}))

		f := must(ReadList("list", list.Bytes()))[0]
		if diff := cmp.Diff([]Entry{want}, must(table.entries(f, data.Bytes()))); diff != "" || !must(Open(f, data.Bytes(), table.specs)).Lossless() {
			t.Errorf("version %d: not lossless, or (-want +got):\n%s", version, diff)
		}
	}
}

func TestSummariesRuleOutOnlyPartitionsThatAreNotThere(t *testing.T) {
	table := newTable("id long, v double", "id, v")
	double := func(v float64) schema.Value { return schema.FloatValue(schema.KindDouble, v) }
	f, _ := table.write(added(0, long(-5), double(0)), added(1, long(7), double(math.NaN())), added(2, long(7), nil))
	for _, c := range []struct {
		id, v schema.Value
		want  bool
	}{
		{long(-5), double(math.Copysign(0, -1)), true},
		{long(7), double(math.NaN()), true},
		{long(0), nil, true},
		{long(8), nil, false},
		{long(-6), nil, false},
		{nil, nil, false},
		{long(0), double(1), false},
	} {
		if got := f.MayHold([]schema.Value{c.id, c.v}, table.types()); got != c.want {
			t.Errorf("MayHold(%v, %v) = %t", c.id, c.v, got)
		}
	}
}

package manifest

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/iceberg-go"
	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"
	other "github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/lakekit/lakekit/internal/avro"
	"github.com/lakekit/lakekit/schema"
)

// everyType returns a table partitioned by a column of each type, an entry of
// it, and the entry's partition values as iceberg-go holds them.
func everyType() (testTable, Entry, map[int]any) {
	id := uuid.MustParse("e0000000-0000-4000-8000-000000000001")
	var ddl, spec []string
	var tuple []schema.Value
	theirs := map[int]any{}
	for i, c := range []struct {
		of, text string
		theirs   any
	}{
		{"long", "6000000000", int64(6000000000)},
		{"boolean", "true", true},
		{"int", "-2", int32(-2)},
		{"float", "1.5", float32(1.5)},
		{"double", "-2.5", -2.5},
		{"decimal(9,2)", "-1.50", iceberg.Decimal{Val: decimal128.FromI64(-150), Scale: 2}},
		{"date", "1969-12-31", iceberg.Date(-1)},
		{"time", "00:00:01", iceberg.Time(1e6)},
		{"timestamp", "1970-01-01 00:00:02", iceberg.Timestamp(2e6)},
		{"timestamptz", "1970-01-01T00:00:03Z", iceberg.Timestamp(3e6)},
		{"string", "é", "é"},
		{"uuid", id.String(), id},
		{"binary", "", []byte{1, 2}},
		{"fixed(3)", "", []byte{1, 2, 3}},
	} {
		ddl, spec = append(ddl, fmt.Sprintf("c%d %s", i, c.of)), append(spec, fmt.Sprint("c", i))
		value, raw := c.theirs.([]byte)
		if !raw {
			value = must(schema.TextParser(must(schema.ParseType(c.of)), nil)(nil, c.text))
		}
		tuple, theirs[1000+i] = append(tuple, value), c.theirs
	}
	e := added(0, tuple...)
	e.File.SplitOffsets, e.File.KeyMetadata, e.File.SortOrderID = []int64{4, 500}, []byte("key"), 3
	return newTable(strings.Join(ddl, ", "), strings.Join(spec, ", ")), e, theirs
}

func TestIcebergGoReadsWhatWeWrite(t *testing.T) {
	checkIcebergGoReads(t, 2, nil)
	checkIcebergGoReads(t, 3, new(int64(1000)))
}

func checkIcebergGoReads(t *testing.T, version int, firstRowID *int64) {
	table, e, tuple := everyType()
	e.SequenceNumber, e.FileSequenceNumber = Unknown, Unknown
	f, data := table.inVersion(version).write(e)
	f.FirstRowID = firstRowID
	list := must(WriteList(ListHeader{SnapshotID: 77, SequenceNumber: 9, FirstRowID: firstRowID}, []File{f}, avro.Deflate))

	m := must(iceberg.ReadManifestList(bytes.NewReader(list)))[0]
	entry := must(iceberg.ReadManifest(m, bytes.NewReader(data), false))[0]
	file := entry.DataFile()
	got := fmt.Sprint([]any{
		m.FilePath(), m.Length(), m.SnapshotID(), m.SequenceNum(), m.AddedDataFiles(), m.AddedRows(), *m.Partitions()[0].LowerBound,
		entry.SnapshotID(), entry.SequenceNum(), file.FilePath(), file.Count(), file.FileSizeBytes(),
		file.ColumnSizes(), file.ValueCounts(), file.NullValueCounts(), file.NaNValueCounts(), file.UpperBoundValues(),
		file.SplitOffsets(), file.KeyMetadata(), *file.SortOrderID(),
	})
	want := fmt.Sprint([]any{
		"m.avro", len(data), 77, 9, 1, 10, long(6000000000),
		77, 9, e.File.Path, 10, 1000,
		map[int]int{1: 80},
		map[int]int{1: 10},
		map[int]int{1: 0},
		map[int]int{},
		map[int][]byte{1: long(1)},
		[]int{4, 500},
		[]byte("key"), 3,
	})
	if got != want {
		t.Errorf("they read %s\n     want %s", got, want)
	}
	for id, want := range tuple {
		if got := file.Partition()[id]; fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("partition field %d: they read %#v, want %#v", id, got, want)
		}
	}
}

func TestWeReadWhatIcebergGoWrites(t *testing.T) {
	for version, sequence := range map[int]int64{1: 0, 2: 9, 3: 9} {
		table, want, tuple := everyType()
		file := must(iceberg.NewDataFileBuilder(*table.spec, iceberg.EntryContentData, want.File.Path, iceberg.ParquetFile, tuple, nil, nil, 10, 1000)).
			ColumnSizes(map[int]int64{1: 80}).ValueCounts(map[int]int64{1: 10}).NullValueCounts(map[int]int64{1: 0}).
			LowerBoundValues(map[int][]byte{1: long(0)}).UpperBoundValues(map[int][]byte{1: long(1)}).
			SplitOffsets([]int64{4, 500}).KeyMetadata([]byte("key")).SortOrderID(3).Build()
		var data, list bytes.Buffer
		entries := []iceberg.ManifestEntry{iceberg.NewManifestEntry(iceberg.EntryStatusADDED, new(int64(77)), nil, nil, file)}
		m := must(iceberg.WriteManifest("m.avro", &data, version, *table.spec, table.schema, 77, entries))
		must(0, iceberg.WriteManifestList(version, &list, 77, nil, &sequence, 1000, []iceberg.ManifestFile{m}))

		f := must(ReadList("list", list.Bytes()))[0]
		if f.Added != (Count{1, 10}) || f.Length != int64(data.Len()) || f.Partitions[0].Upper.Int() != 6000000000 {
			t.Errorf("version %d: listed as %+v", version, f)
		}
		want.SequenceNumber, want.FileSequenceNumber = sequence, sequence
		if version == 3 {
			want.File.FirstRowID = new(int64(1000))
		}
		checkBothForms(t, table, f, data.Bytes(), []Entry{want}, 1)
	}
}

func TestHeaderIsAsJavaExpects(t *testing.T) {
	table := newTable(`"2nd.zone" string, at timestamptz`, `"2nd.zone", at`)
	_, data := table.write()
	header := must(ocf.NewReader(bytes.NewReader(data))).Metadata()
	for key, parts := range map[string][]string{
		"partition-spec":    {`[{"source-id":1,"field-id":1000,"name":"2nd.zone","transform":"identity"},`},
		"partition-spec-id": {"0"},
		"schema":            {`"type":"struct"`, `"name":"2nd.zone"`},
		"schema-id":         {"0"},
		"format-version":    {"2"},
		"content":           {"data"},
		"avro.schema":       {`"name":"_2nd_x2Ezone"`, `"adjust-to-utc":true`, `"logicalType":"map"`, `"element-id":133`},
	} {
		for _, part := range parts {
			if !bytes.Contains(header[key], []byte(part)) {
				t.Errorf("%s = %s, which lacks %s", key, header[key], part)
			}
		}
	}
}

// unusualManifest has fields under other names, in another order, optional
// throughout, and one that the format does not have.
func unusualManifest() []byte {
	const text = `{"type":"record","name":"e","fields":[
		{"name":"file","field-id":2,"type":{"type":"record","name":"f","fields":[
			{"name":"extra","field-id":900,"type":{"type":"map","values":"double"}},
			{"name":"uppers","field-id":128,"type":[{"type":"array","items":["null",{"type":"record","name":"p","fields":[
				{"name":"k","type":["null","int"]},{"name":"v","type":["null","bytes"]}]}]},"null"]},
			{"name":"bytes","field-id":104,"type":["long","null"]},
			{"name":"rows","field-id":103,"type":"int"},
			{"name":"tuple","field-id":102,"type":{"type":"record","name":"t","fields":[
				{"name":"v","field-id":1003,"type":"float"},{"name":"d","field-id":1002,"type":"bytes"},
				{"name":"s","field-id":1001,"type":"string"},{"name":"id","field-id":1000,"type":["null","long"]}]}},
			{"name":"kind","field-id":101,"type":"string"},
			{"name":"where","field-id":100,"type":"string"}]}},
		{"name":"state","field-id":0,"type":"int"}]}`
	var out bytes.Buffer
	w := must(ocf.NewWriter(&out, must(other.Parse(text)), ocf.WithSchema(text)))
	must(0, w.Encode(map[string]any{"state": 1, "file": map[string]any{
		"extra": map[string]any{"x": 1.0}, "bytes": int64(5), "rows": 4, "kind": "parquet", "where": "a.parquet",
		"uppers": []any{nil, map[string]any{"k": 2, "v": nil}, map[string]any{"k": 1, "v": []byte(long(8))}},
		"tuple":  map[string]any{"v": float32(2), "d": []byte{0, 0, 7}, "s": "", "id": nil},
	}}))
	must(0, w.Close())
	return out.Bytes()
}

func TestFieldsAreFoundByID(t *testing.T) {
	table := newTable("id long, s string, d decimal(9,2), v double", "id, s, d, v")
	f, data := Unlisted("m.avro", 77), unusualManifest()
	bounded := noMetrics(1)
	bounded.Upper = long(8)
	checkBothForms(t, table, f, data, []Entry{{Status: Added, SnapshotID: 77, File: DataFile{
		Path: "a.parquet", Format: "parquet", Records: 4, Size: 5, Metrics: []schema.Metrics{noMetrics(2), bounded},
		Partition: []schema.Value{nil, {}, {7}, schema.FloatValue(schema.KindDouble, 2)},
	}}}, 1)

	r := must(Open(f, data, table.specs))
	if r.Lossless() {
		t.Error("a manifest with an unknown field would be rewritten")
	}
	want := File{Path: "m.avro", Length: int64(len(data)), SnapshotID: 77, Added: Count{1, 4}}
	if diff := cmp.Diff(want, must(r.Describe())); diff != "" {
		t.Errorf("described (-want +got):\n%s", diff)
	}
}

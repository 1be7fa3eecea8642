package manifest

import (
	"context"
	"fmt"
	"strings"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sync/semaphore"
	"pgregory.net/rapid"

	"github.com/lakekit/lakekit/filter"
	"github.com/lakekit/lakekit/internal/avro"
	"github.com/lakekit/lakekit/internal/randrows"
	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// testTable is a schema and its only spec.
type testTable struct {
	schema  *schema.Schema
	spec    *partition.Spec
	version int
}

func newTable(ddl, spec string) testTable {
	s := must(schema.Parse(ddl))
	return testTable{s, must(partition.ParseSpec(spec, s)), 2}
}

func (t testTable) types() (types []schema.Type) {
	for _, field := range t.spec.Fields() {
		source, _ := schema.FindID(t.schema, field.SourceID())
		types = append(types, partition.ResultType(field.Transform, source.Type))
	}
	return types
}

func (t testTable) specs(int) (*partition.Spec, []schema.Type, error) { return t.spec, t.types(), nil }

// write returns a manifest of snapshot 77, which has sequence number 9.
func (t testTable) write(entries ...Entry) (File, []byte) {
	deletes := len(entries) > 0 && entries[0].File.Content != Data
	w := must(NewLayout(t.version, t.schema, t.spec, t.types(), deletes)).NewWriter(77, 9, 8<<20, avro.Deflate)
	for i := range entries {
		must(0, w.Add(&entries[i]))
	}
	f, data, err := w.Finish("m.avro")
	return f, must(data, err)
}

func (t testTable) entries(f File, data []byte) (entries []Entry, _ error) {
	r, err := Open(f, data, t.specs)
	if err != nil {
		return nil, err
	}
	for e, err := range r.Entries() {
		if err != nil {
			return nil, err
		}
		entries = append(entries, e)
	}
	return entries, nil
}

func (t testTable) columns(f File, data []byte, fieldIDs ...int) (*Columns, error) {
	r, err := Open(f, data, t.specs)
	if err != nil {
		return nil, err
	}
	var wanted []Column
	for _, id := range fieldIDs {
		wanted = append(wanted, Column{id, schema.KindLong})
	}
	return r.Columns(context.Background(), wanted, semaphore.NewWeighted(2))
}

func long(n int64) schema.Value { return schema.IntValue(schema.KindLong, n) }

func added(i int, tuple ...schema.Value) Entry {
	return Entry{Added, 77, 9, 9, DataFile{
		Path: fmt.Sprintf("s3://lake/%d.parquet", i), Format: Parquet, Partition: tuple, Records: 10, Size: 1000,
		Metrics: []schema.Metrics{{FieldID: 1, Size: 80, Values: 10, Nulls: 0, NaNs: -1, Lower: long(int64(i)), Upper: long(int64(i + 1))}},
	}}
}

func drawEntry(t *rapid.T, types []schema.Type, deletes bool) Entry {
	count, number := rapid.Int64Range(-1, 1<<40), rapid.Int64Range(0, 9)
	maybe := func(of schema.Type) schema.Value {
		return rapid.OneOf(rapid.Just[schema.Value](nil), randrows.Value(of)).Draw(t, "value")
	}
	e := Entry{Status(rapid.IntRange(0, 2).Draw(t, "status")), rapid.Int64().Draw(t, "snapshot"), number.Draw(t, "seq"), number.Draw(t, "file seq"), DataFile{
		Path: rapid.StringN(1, 50, -1).Draw(t, "path"), Format: rapid.SampledFrom([]string{Parquet, "parquet", "ORC"}).Draw(t, "format"),
		Records: number.Draw(t, "records"), Size: number.Draw(t, "size"), KeyMetadata: maybe(schema.Binary),
		SplitOffsets: rapid.SampledFrom([][]int64{nil, {4, 1 << 33}}).Draw(t, "offsets"),
	}}
	f := &e.File
	switch {
	case !deletes:
		f.SortOrderID = int(number.Draw(t, "order"))
	case rapid.Bool().Draw(t, "equality"):
		f.Content, f.EqualityIDs = EqualityDeletes, []int{1, 300}
	default:
		f.Content, f.ReferencedDataFile = PositionDeletes, "s3://lake/1.parquet"
	}
	for _, of := range types {
		f.Partition = append(f.Partition, maybe(of))
	}
	for _, id := range rapid.SliceOfDistinct(rapid.IntRange(60, 70), rapid.ID).Draw(t, "columns") {
		f.Metrics = append(f.Metrics, schema.Metrics{
			FieldID: id, Size: number.Draw(t, "bytes"), Values: count.Draw(t, "values"), Nulls: count.Draw(t, "nulls"),
			NaNs: count.Draw(t, "nans"), Lower: maybe(schema.Binary), Upper: maybe(schema.String),
		})
	}
	return e
}

// planned is what Columns holds of one file.
type planned struct {
	Path, Format            string
	Records, Size, Sequence int64
	Tuple                   string
	Ranges                  []filter.Range
}

func flatten(columns *Columns) (files []planned) {
	for c, chunk := range columns.Chunks {
		for i := range chunk.Len() {
			p := planned{chunk.Path(i), chunk.Formats[i], chunk.Records[i], chunk.Sizes[i], chunk.SequenceNumbers[i], chunk.Tuples[chunk.TupleOf[i]].Key(), nil}
			for _, ranges := range columns.Ranges {
				p.Ranges = append(p.Ranges, ranges[c].At(i))
			}
			files = append(files, p)
		}
	}
	return files
}

// checkBothForms reads a manifest as entries and as columns.
func checkBothForms(t rapid.TB, table testTable, f File, data []byte, want []Entry, fieldIDs ...int) {
	t.Helper()
	if diff := cmp.Diff(want, must(table.entries(f, data))); diff != "" {
		t.Fatalf("entries (-want +got):\n%s", diff)
	}
	var live []planned
	for _, e := range want {
		p := planned{e.File.Path, e.File.Format, e.File.Records, e.File.Size, e.SequenceNumber, e.File.Partition.Key(), make([]filter.Range, len(fieldIDs))}
		if strings.EqualFold(p.Format, Parquet) {
			p.Format = ""
		}
		for i, id := range fieldIDs {
			for _, m := range e.File.Metrics {
				if m.FieldID == id {
					p.Ranges[i] = filter.RangeOf(m)
				}
			}
		}
		if e.Status != Deleted {
			live = append(live, p)
		}
	}
	if diff := cmp.Diff(live, flatten(must(table.columns(f, data, fieldIDs...)))); diff != "" {
		t.Fatalf("columns (-want +got):\n%s", diff)
	}
}

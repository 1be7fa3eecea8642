package manifest

import (
	"bytes"
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/lakekit/lakekit/filter"
	"github.com/lakekit/lakekit/internal/avro"
	"github.com/lakekit/lakekit/internal/randrows"
	"github.com/lakekit/lakekit/schema"
)

func TestEveryFieldSurvivesWritingAndReading(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := randrows.Schema().Draw(t, "schema")
		table := testTable{s, randrows.Spec(s).Draw(t, "spec"), rapid.IntRange(2, 3).Draw(t, "version")}
		deletes := rapid.Bool().Draw(t, "deletes")
		var entries []Entry
		for range rapid.IntRange(0, 8).Draw(t, "entries") {
			entries = append(entries, drawEntry(t, table.types(), deletes))
		}
		f, data := table.write(entries...)
		listed := must(ReadList("list", must(WriteList(ListHeader{}, []File{f}, avro.Deflate))))
		if len(f.Partitions) == 0 {
			f.Partitions = nil
		}
		if diff := cmp.Diff([]File{f}, listed); diff != "" {
			t.Fatalf("list (-want +got):\n%s", diff)
		}
		checkBothForms(t, table, f, data, entries, 66, 61)
	})
}

func TestLargeManifestIsReadInChunksAndInOrder(t *testing.T) {
	table := newTable("id long", "id")
	var entries []Entry
	for i := range 12_000 {
		entries = append(entries, added(i, long(int64(i/100))))
	}
	f, data := table.write(entries...)
	columns := must(table.columns(f, data, 1))
	if len(columns.Chunks) < 2 || len(columns.Chunks[0].Tuples) > 100 {
		t.Errorf("%d chunks, the first with %d tuples", len(columns.Chunks), len(columns.Chunks[0].Tuples))
	}
	files := flatten(columns)
	for i, e := range entries {
		if got := files[i]; got.Path != e.File.Path || got.Tuple != e.File.Partition.Key() || got.Ranges[0].Lower.Int() != int64(i) {
			t.Fatalf("file %d is %+v", i, got)
		}
	}
	if allocs := testing.AllocsPerRun(1, func() { must(table.columns(f, data, 1)) }); allocs > 1000 {
		t.Errorf("%v allocations for %d entries", allocs, len(entries))
	}
}

func TestOnlyAddedEntriesInheritSequenceNumbers(t *testing.T) {
	table := newTable("id long", "")
	fresh, older, kept := added(0), added(1), added(2)
	fresh.SequenceNumber, fresh.FileSequenceNumber = Unknown, Unknown
	older.SequenceNumber, older.FileSequenceNumber = 3, Unknown
	kept.Status, kept.SequenceNumber, kept.FileSequenceNumber = Existing, 2, Unknown
	f, data := table.write(fresh, older, kept)
	if f.MinSequenceNumber != 2 {
		t.Errorf("least sequence number = %d, want 2", f.MinSequenceNumber)
	}
	fresh.SequenceNumber, fresh.FileSequenceNumber, older.FileSequenceNumber = 9, 9, 9
	checkBothForms(t, table, f, data, []Entry{fresh, older, kept}, 1)
}

func TestPartitionValuesTakeTheCurrentType(t *testing.T) {
	decimal := schema.Value{0xff, 0x6a}
	before := newTable("i int, f float, d decimal(9,2)", "i, f, d")
	f, data := before.write(added(0, schema.IntValue(schema.KindInt, -2), schema.FloatValue(schema.KindFloat, 1.5), decimal))
	after := newTable("i long, f double, d decimal(20,2)", "i, f, d")
	checkBothForms(t, after, f, data, []Entry{added(0, long(-2), schema.FloatValue(schema.KindDouble, 1.5), decimal)}, 1)

	_, err := newTable("i string, f double, d decimal(20,2)", "i, f, d").entries(f, data)
	if err == nil || !strings.Contains(err.Error(), `partition field "i"`) {
		t.Errorf("an int read as a string: %v", err)
	}
}

func TestSummaries(t *testing.T) {
	double := func(f float64) schema.Value { return schema.FloatValue(schema.KindDouble, f) }
	uuid := func(first byte) schema.Value { return append(schema.Value{first}, make([]byte, 15)...) }
	minusZero := double(math.Copysign(0, -1))
	for _, c := range []struct {
		name, of string
		values   []schema.Value
		want     []Summary
	}{
		{"null and NaN", "double", []schema.Value{double(2), nil, double(math.NaN()), double(-1)}, []Summary{{Lower: double(-1), Upper: double(2)}}},
		{"zeros", "double", []schema.Value{double(0), minusZero, double(0)}, []Summary{{minusZero, double(0), true, true}}},
		{"all null", "long", []schema.Value{nil}, []Summary{{NoNaNs: true}}},
		{"empty string", "string", []schema.Value{[]byte("a"), {}}, []Summary{{schema.Value{}, []byte("a"), true, true}}},
		{"one UUID", "uuid", []schema.Value{uuid(0xe0)}, []Summary{{uuid(0xe0), uuid(0xe0), true, true}}},
		{"UUIDs that Java orders otherwise", "uuid", []schema.Value{uuid(0x10), uuid(0xe0)}, nil},
	} {
		var entries []Entry
		for i, v := range c.values {
			entries = append(entries, added(i, v))
		}
		f, _ := newTable("v "+c.of, "v").write(entries...)
		if diff := cmp.Diff(c.want, f.Partitions); diff != "" {
			t.Errorf("%s (-want +got):\n%s", c.name, diff)
		}
	}
}

func TestSpanCoversEveryFile(t *testing.T) {
	between := func(lower, upper schema.Value) filter.Range {
		return filter.Range{Lower: lower, Upper: upper, NoNulls: true, NoNaNs: true}
	}
	one, nan := schema.FloatValue(schema.KindDouble, 1), schema.FloatValue(schema.KindDouble, math.NaN())
	unbounded, allNull := between(nil, nil), filter.Range{NoNaNs: true, NoValues: true}
	for name, c := range map[string]struct {
		kind  schema.Kind
		files []filter.Range
		want  filter.Range
	}{
		"bounds":         {schema.KindLong, []filter.Range{between(long(3), long(4)), between(long(-1), long(9))}, between(long(-1), long(9))},
		"a file of null": {schema.KindLong, []filter.Range{allNull, between(long(3), long(4))}, filter.Range{Lower: long(3), Upper: long(4), NoNaNs: true}},
		"only null":      {schema.KindLong, []filter.Range{allNull}, allNull},
		"no metrics":     {schema.KindLong, []filter.Range{{}, between(long(3), long(4))}, filter.Range{}},
		"one bound":      {schema.KindString, []filter.Range{between([]byte("a"), []byte("b")), between([]byte("c"), nil)}, unbounded},
		"bad length":     {schema.KindLong, []filter.Range{between(long(3), []byte("odd"))}, unbounded},
		"NaN":            {schema.KindDouble, []filter.Range{between(one, one), between(nan, one)}, unbounded},
		"UUID":           {schema.KindUUID, []filter.Range{between(make([]byte, 16), make([]byte, 16))}, unbounded},
	} {
		r := Ranges{bounds: []byte{}, ends: []uint32{0}}
		for _, file := range c.files {
			r.add(file)
		}
		if diff := cmp.Diff(c.want, r.span(c.kind)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestWriterRefusesWhatCouldNotBeRead(t *testing.T) {
	table := newTable("d decimal(2,0)", "d")
	layout := must(NewLayout(2, table.schema, table.spec, table.types(), false))
	for want, change := range map[string]func(*Entry){
		"do not fit a manifest": func(e *Entry) { e.File.Partition = nil },
		`partition field "d"`:   func(e *Entry) { e.File.Partition[0] = schema.Value{1, 0} },
		"lacks its location":    func(e *Entry) { e.File.Format = "" },
		"does not belong":       func(e *Entry) { e.File.Content = PositionDeletes },
		"no sequence number":    func(e *Entry) { e.Status, e.SequenceNumber = Existing, Unknown },
	} {
		e := added(0, schema.Value{1})
		change(&e)
		if err := layout.NewWriter(1, 1, 8<<20, avro.Deflate).Add(&e); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error %v, want %q", err, want)
		}
	}
}

func TestManifestCutAtAnyByteIsAnErrorThatNamesIt(t *testing.T) {
	table := newTable("id long", "")
	counted, data := table.write(added(0), added(1))
	uncounted := Unlisted(counted.Path, 77)
	uncounted.Length = counted.Length
	for _, f := range []File{counted, uncounted} {
		for n := range data {
			if _, err := table.columns(f, data[:n]); err == nil || !strings.Contains(err.Error(), "m.avro") {
				t.Fatalf("cut to %d of %d bytes: %v", n, len(data), err)
			}
		}
	}
}

func TestLiveFilesMustMatchTheList(t *testing.T) {
	table := newTable("id long", "")
	gone := added(1)
	gone.Status = Deleted
	f, data := table.write(added(0), gone)
	f.Added.Files, f.Deleted.Files = 2, 0
	_, entriesErr := table.entries(f, data)
	_, columnsErr := table.columns(f, data)
	for _, err := range []error{entriesErr, columnsErr} {
		if err == nil || !strings.Contains(err.Error(), "1 live files, but its list says 2") {
			t.Errorf("error = %v", err)
		}
	}
}

func FuzzManifest(f *testing.F) {
	table := newTable("id long, s string, d decimal(9,2), v double", "id, s, d, v")
	e := added(0, long(1), []byte("a"), schema.Value{7}, nil)
	e.File.SplitOffsets = []int64{4}
	_, data := table.write(e, added(1, nil, nil, nil, schema.FloatValue(schema.KindDouble, 1)))
	f.Add(data)
	f.Add(unusualManifest())
	e.File.FirstRowID = new(int64(800))
	_, data = table.inVersion(3).write(e, added(1, nil, nil, nil, nil))
	f.Add(data)
	_, data = table.inVersion(3).write(vector(nil, nil, nil, nil))
	f.Add(data)
	f.Fuzz(func(t *testing.T, data []byte) {
		file := Unlisted("m.avro", 1)
		if file.Deletes = bytes.Contains(data, []byte("deletes")); !file.Deletes {
			file.FirstRowID = new(int64(1000))
		}
		_, columnsErr := table.columns(file, data, 1, 2)
		entries, err := table.entries(file, data)
		if err != nil {
			return
		}
		if columnsErr != nil {
			t.Fatalf("entries can be read, but not columns: %v", columnsErr)
		}
		for _, e := range entries {
			if len(e.File.Partition) != 4 {
				t.Fatalf("tuple %v", e.File.Partition)
			}
		}
	})
}

func FuzzList(f *testing.F) {
	file, _ := newTable("id long", "id").write(added(0, long(1)))
	f.Add(must(WriteList(ListHeader{}, []File{file, file}, avro.Deflate)))
	withIDs, v3 := file, ListHeader{FirstRowID: new(int64(1000))}
	withIDs.FirstRowID = v3.FirstRowID
	f.Add(must(WriteList(v3, []File{withIDs, file}, avro.Deflate)))
	f.Fuzz(func(t *testing.T, data []byte) {
		files, err := ReadList("list", data)
		if err != nil {
			return
		}
		if data, err = WriteList(v3, files, avro.Snappy); err != nil {
			return // it lacks counts
		}
		if diff := cmp.Diff(files, must(ReadList("list", data))); diff != "" {
			t.Fatalf("rewritten (-want +got):\n%s", diff)
		}
	})
}

func BenchmarkSmallManifestAndList(b *testing.B) {
	table := newTable("id long", "id")
	layout := must(NewLayout(2, table.schema, table.spec, table.types(), false))
	e := added(0, long(1))
	files := make([]File, 15)
	for b.Loop() {
		w := layout.NewWriter(77, 9, 8<<20, avro.Deflate)
		must(0, w.Add(&e))
		f, _, err := w.Finish("s3://lake/sales/orders/metadata/0b3c2a36-54f1-4d0e-9d5e-3f1c7a2b9e10-m0.avro")
		for i := range files {
			files[i] = must(f, err)
		}
		must(WriteList(ListHeader{}, files, avro.Deflate))
	}
}

package table_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/storage"
	"github.com/lakekit/lakekit/table"
)

// A dump is a folder of Parquet files from another writer, with two rows to a row group.
type dump struct {
	t   *testing.T
	dir string
}

func newDump(t *testing.T) dump { return dump{t, t.TempDir()} }

func (d dump) put(name string, data []byte) string {
	path := filepath.Join(d.dir, name)
	must(0, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, data, 0o644)))(d.t)
	return path
}

// write makes a file of flat columns without field IDs.
func (d dump) write(name, columns, rows string) string {
	fields := schema.ToArrow(must(schema.Parse(columns))(d.t)).Fields()
	for i := range fields {
		fields[i].Metadata = arrow.Metadata{}
	}
	return d.writeArrow(name, fields, rows)
}

func (d dump) writeArrow(name string, fields []arrow.Field, rows string) string {
	s := arrow.NewSchema(fields, nil)
	b, _, err := array.RecordFromJSON(memory.DefaultAllocator, s, strings.NewReader("["+rows+"]"))
	var file bytes.Buffer
	all := array.NewTableFromRecords(s, []arrow.RecordBatch{must(b, err)(d.t)})
	must(0, pqarrow.WriteTable(all, &file, 2, parquet.NewWriterProperties(), pqarrow.DefaultWriterProps()))(d.t)
	return d.put(name, file.Bytes())
}

func (tb tbl) adopt(locations ...string) error {
	_, err := tb.AddFiles(tb.T.Context(), locations)
	return err
}

func TestAHiveFolderIsAdoptedInPlace(t *testing.T) {
	l, d := newLake(t), newDump(t)
	tb := l.create("a.t", "id long not null, v double, city string, note string", table.PartitionBy("city"))
	d.write("city=a%2Fb 5%/0", "id int, v float", `{"id": 1, "v": 2}, {"id": 2, "v": "NaN"}, {"id": 3}`)
	d.write("city=__HIVE_DEFAULT_PARTITION__/0.parquet", "v double, id long", `{"id": 4, "v": 6}`)
	d.write("city=Oslo/empty.parquet", "id long", ``)
	must(0, os.Symlink(newDump(t).write("x", "id long, city string", `{"id": 5, "city": "Oslo"}`), d.dir+"/city=Oslo/link"))(t)
	for _, hidden := range []string{"_SUCCESS", "city=Oslo/.0.crc", "_temporary/0/x.parquet"} {
		d.put(hidden, nil)
	}

	dry := must(tb.AddFiles(t.Context(), []string{d.dir}, table.DryRun()))(t)
	if tb.Expect(everything); dry.AddedRows != 5 || dry.AddedFiles != 3 {
		t.Errorf("a dry run gave %+v", dry)
	}
	must(0, tb.adopt(d.dir))(t)
	tb.Expect(everything, "1|2|a/b 5%|NULL", "2|NaN|a/b 5%|NULL", "3|NULL|a/b 5%|NULL", "4|6|NULL|NULL", "5|NULL|Oslo|NULL")
	for condition, files := range map[string]int{"id = 4": 1, "v is nan": 2, "v < 3": 2, "city is null": 1, "id > 5": 0} {
		if plan := must(tb.Scan(table.Where(condition)).Plan(t.Context()))(t); len(plan.Tasks) != files {
			t.Errorf("%s reads %d files, want %d", condition, len(plan.Tasks), files)
		}
	}
	if copies := l.files(".parquet"); len(copies) > 0 {
		t.Errorf("the table's folder has %v", copies)
	}
}

func TestFiltersSeeMappedNamesPartitionValuesAndDefaults(t *testing.T) {
	l, d := newLake(t), newDump(t)
	tb := l.create("a.t", "id long, p int", table.PartitionBy("p"), version3)
	must(0, tb.adopt(d.write("p=7/0", "id long", `{"id": 1}, {"id": 2}`)))(t)
	tb.evolve(table.AddColumn("later", schema.String, table.Default("x")))
	tb.Expect(table.Where("id = 2 and p = 7 and later = 'x'"), "2|7|x")
	tb.Expect(table.Where("id = 3 or p != 7 or later is null"))
}

func TestFilesThatDoNotFitAreRefusedByName(t *testing.T) {
	l, d := newLake(t), newDump(t)
	tb := l.create("a.t", "id long not null, p int, at timestamptz, note string", table.PartitionBy("p, day(at)"))
	id := arrow.Field{Name: "id", Type: arrow.PrimitiveTypes.Int64}
	withID := func(f arrow.Field, id string) arrow.Field {
		f.Metadata = arrow.NewMetadata([]string{"PARQUET:field_id"}, []string{id})
		return f
	}
	good, one := d.writeArrow("good", []arrow.Field{withID(id, "1")}, `{"id": 1}`), `{"id": 1}`
	millis := arrow.Field{Name: "at", Type: arrow.FixedWidthTypes.Timestamp_ms, Nullable: true}
	inside, _ := storage.LocalPath(tb.entry().Metadata.Location)
	for file, want := range map[string]string{
		d.write("spans", "id long, p int", `{"id": 1, "p": 1}, {"id": 1, "p": 1}, {"id": 1}`): "spans partitions",
		d.write("p=2/other", "id long, p int", `{"id": 1, "p": 1}`):                           `contradicts the folder "p=2"`,
		d.write("at_day=2026-01-01/other", "id long, at timestamptz", `{"id": 1, "at": 0}`):   `contradicts the folder "at_day=`,
		d.write("p=x/text", "id long", one):                                                   `folder "p=x"`,
		d.write("note=a/lost", "id long", one):                                                "partition the table by that column",
		d.write("type", "id string", `{"id": "1"}`):                                           "cannot be read as long",
		d.write("zone", "id long, at timestamp", one):                                         "not every engine reads",
		d.writeArrow("millis", []arrow.Field{id, millis}, one):                                "units of 1ms",
		d.write("lacks", "p int", `{"p": 1}`):                                                 "it is required",
		d.write("nulls", "id long", `{"id": 1}, {"id": 2}, {}`):                               "null",
		d.write("unknown", "id long, extra int", one):                                         `"extra": the table has no such column`,
		d.writeArrow("ids", []arrow.Field{withID(id, "2")}, one):                              "field ID 2 in the file, and 1 in the table",
		d.writeArrow("some-ids", []arrow.Field{withID(id, "1"), millis}, one):                 "it has no field ID",
		d.put("rows.csv", []byte("id\n1\n2\n3\n4\n5\n6\n")):                                   "not a Parquet file",
		filepath.Dir(filepath.Dir(d.write("hive/q=1/0", "id long", one))):                     `folder "q=1" names no column`,
		filepath.Dir(filepath.Dir(d.put("delta/_delta_log/0.json", nil))):                     "Delta",
		filepath.Dir(d.put("empty/_SUCCESS", nil)):                                            "has no files",
		dump{t, inside}.write("data/own", "id long", one):                                     "inside the table's folder",
		d.dir + "/missing": "no such file",
	} {
		wantError(t, tb.adopt(good, file), filepath.Base(file), want)
	}
	tb.Expect(everything)
	must(0, tb.adopt(good))(t)
	tb.Expect(everything, "1|NULL|NULL|NULL")
}

func TestAFileIsAdoptedOnlyOnce(t *testing.T) {
	l, d := newLake(t), newDump(t)
	tb := l.create("a.t", "v int")
	file := d.write("in/1", "v int", `{"v": 1}`)
	must(0, errors.Join(os.Symlink(d.dir+"/in", d.dir+"/soft"), os.Link(file, d.dir+"/hard")))(t)
	others := []string{file, "file:" + file, "file://" + d.dir + "/in/../in//1", d.dir + "/in", d.dir + "/soft/1", d.dir + "/hard"}
	for _, other := range others {
		wantError(t, tb.adopt(file, other), "twice")
	}
	wantError(t, tb.Transact(t.Context(), func(tx *table.Tx) error {
		return errors.Join(tx.AddFiles(t.Context(), others[:1]), tx.AddFiles(t.Context(), others[1:2]))
	}), "twice")

	dev := l.branch(tb)
	raced, _ := l.hook(func(commit int) {
		if commit == 1 {
			must(0, dev.adopt(file))(t)
		}
	})
	for _, other := range others {
		if err := raced.open("a.t").adopt(other); !errors.Is(err, table.ErrAlreadyAdded) {
			t.Errorf("%s: got %v, want ErrAlreadyAdded", other, err)
		}
	}
	tb.publish()
	tb.Expect(everything, "1")
}

func TestTwoRivalsAdoptTheFirstFileOnce(t *testing.T) {
	l, file := newLake(t), newDump(t).write("1", "v int", `{"v": 1}`)
	tb := l.create("a.t", "v int")
	raced, _ := l.hook(func(int) { must(0, tb.adopt(file))(t) })
	wantError(t, raced.open("a.t").adopt(file), table.ErrAlreadyAdded.Error())
	tb.Expect(everything, "1")
}

func TestAMappedNameNeverPassesToAnotherColumn(t *testing.T) {
	l, d := newLake(t), newDump(t)
	tb := l.create("a.t", "a int, b int, c int")
	l.elsewhere(tb, metadata.SetProperties{Updates: map[string]string{
		"schema.name-mapping.default": `[{"field-id": 1, "names": ["old"]}, {"field-id": 9, "names": ["b"]}]`,
	}})
	must(0, tb.adopt(d.write("1", "old int, c int", `{"old": 1, "c": 2}`), d.write("2", "a int", `{"a": 3}`)))(t)
	wantError(t, tb.adopt(d.write("3", "b int", `{"b": 4}`)), "stands for field 9")
	tb.Expect(everything, "1|NULL|2", "3|NULL|NULL")

	tb = l.create("a.u", "a int, b int")
	raced, _ := l.hook(func(commit int) {
		if commit == 1 {
			l.elsewhere(tb, metadata.SetProperties{Updates: map[string]string{"schema.name-mapping.default": `[{"field-id": 2, "names": ["a"]}]`}})
			tb.Add("0|0")
		}
	})
	wantError(t, raced.open("a.u").adopt(d.dir+"/2"), "add them again")
}

func TestPublishDoesNotDoubleAFileThatBothSidesAdopted(t *testing.T) {
	ctx, l := t.Context(), newLake(t)
	file := newDump(t).write("a.parquet", "v int", `{"v": 2}`)
	tb := l.create("a.t", "v int")
	before := tb.Add("1")
	dev := l.branch(tb)
	adopted := must(tb.AddFiles(ctx, []string{file}))(t)
	must(tb.Rollback(ctx, table.AtSnapshot(before.SnapshotID)))(t)
	must(0, dev.adopt(file))(t)
	must(tb.Rollback(ctx, table.AtSnapshot(adopted.SnapshotID)))(t)
	if _, err := tb.Publish(ctx, "dev"); !errors.Is(err, table.ErrAlreadyAdded) {
		t.Errorf("got %v, want ErrAlreadyAdded", err)
	}
	tb.Expect(everything, "1", "2")
}

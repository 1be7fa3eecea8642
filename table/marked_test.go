package table_test

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/lakekit/lakekit/internal/deletetest"
	"github.com/lakekit/lakekit/internal/rowio"
	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/storage"
	"github.com/lakekit/lakekit/table"
)

var markedSeeds = flag.Int("delete-seeds", 8, "how many histories the model of deletes runs")

// A foreignWriter adds files to a table as another engine might. Rows are JSON objects.
type foreignWriter struct {
	tbl
	lake lake
}

func (l lake) foreign(columns string, opts ...table.Option) foreignWriter {
	return foreignWriter{l.create("db.marked", columns, opts...), l}
}

func scopeOfFile(f manifest.DataFile) deletetest.Scope {
	return deletetest.Scope{SpecID: f.SpecID, Partition: f.Partition}
}

func (w foreignWriter) batch(s *schema.Schema, rows []string) arrow.RecordBatch {
	b, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema.ToArrow(s), strings.NewReader("["+strings.Join(rows, ",")+"]"))
	return must(b, err)(w.T)
}

func (w foreignWriter) data(rows ...string) []manifest.DataFile {
	e := w.entry()
	batch := storage.NewBatch(w.T.Context(), e.Files.Store)
	writer := must(rowio.NewWriter(w.T.Context(), batch, e.Metadata, rowio.WriteOptions{}))(w.T)
	must(0, writer.Write(w.batch(e.Metadata.Schema(), rows)))(w.T)
	return must(must(writer.Close())(w.T), batch.Wait())(w.T)
}

func (w foreignWriter) keys(in deletetest.Scope, key []string, rows ...string) manifest.DataFile {
	e := w.entry()
	columns := must(schema.Select(e.Metadata.Schema(), key...))(w.T)
	var ids []int
	for _, name := range key {
		field, _ := columns.FindFieldByName(name)
		ids = append(ids, field.ID)
	}
	return must(deletetest.Equality(w.T.Context(), e, in, columns, w.batch(columns, rows), ids...))(w.T)
}

func (w foreignWriter) positions(in deletetest.Scope, byPath map[string][]int64) manifest.DataFile {
	return must(deletetest.Positions(w.T.Context(), w.entry(), in, byPath))(w.T)
}

func (w foreignWriter) commit(files ...manifest.DataFile) []manifest.DataFile {
	w.T.Helper()
	return must(files, deletetest.Commit(w.T.Context(), w.lake, w.entry(), files...))(w.T)
}

func idsAsJSON(from, to int) (rows []string) {
	for id := from; id < to; id++ {
		rows = append(rows, fmt.Sprintf(`{"id": %d}`, id))
	}
	return rows
}

func TestPositionsCountFromTheFileWhenRowGroupsAreSkipped(t *testing.T) {
	for _, version := range []int{2, 3} {
		w := newLake(t).foreign("id long", table.FormatVersion(version), table.Properties(map[string]string{"write.parquet.row-group-limit": "100"}))
		w.commit(w.data(idsAsJSON(0, 300)...)...)
		must(w.Delete(t.Context(), table.Where("id = 250")))(t)

		e, entry := must(w.Scan(table.Where("id >= 200")).Explain(t.Context()))(t), w.entry()
		if e.RowGroups != 3 || e.RowGroupsSkipped != 2 || e.RowsMatched != 99 || e.RowsDeleted != 1 || e.DeleteFiles != 1 {
			t.Errorf("version %d: got %+v and %+v", version, e.Pruning, e.ReadStats)
		}
		if stored := must(rowio.Deleted(t.Context(), entry.Files, entry.Metadata, must(w.Scan(table.Where("id >= 200")).Plan(t.Context()))(t).Tasks[0]))(t).ToArray(); !slices.Equal(stored, []uint64{250}) {
			t.Errorf("version %d: positions %v are stored", version, stored)
		}
		w.Expect(table.Where("id > 248 and id < 252"), "249", "251")
	}
}

func TestEqualityDeletesKeepToTheirPartitionAndOutliveTheirKey(t *testing.T) {
	w := newLake(t).foreign("id long, p int, key string", table.PartitionBy("p"))
	first := w.commit(w.data(`{"id": 1, "p": 1, "key": "x"}`, `{"id": 2, "p": 1}`)...)
	w.Add("3|2|x")
	w.commit(w.keys(scopeOfFile(first[0]), []string{"key"}, `{"key": "x"}`))
	w.Expect(everything, "2|1|NULL", "3|2|x")

	must(w.Alter(t.Context(), table.DropColumn("key")))(t)
	w.Expect(everything, "2|1", "3|2")
	must(w.Alter(t.Context(), table.AddColumn("key", schema.String)))(t)
	w.lake.reopen().open(w.Name()).Expect(everything, "2|1|NULL", "3|2|NULL")
}

func TestEachDataFileMeetsOnlyTheDeletesThatCanReachIt(t *testing.T) {
	w := newLake(t, inMemory()).foreign("id long, p int", table.Properties(map[string]string{"write.metadata.metrics.default": "full"}))
	names := map[string]string{}
	named := func(name string, f manifest.DataFile) manifest.DataFile {
		names[f.Path] = name
		return f
	}
	data := func(name string, p, from int) (f manifest.DataFile) {
		var rows []string
		for id := from; id < from+10; id++ {
			rows = append(rows, fmt.Sprintf(`{"id": %d, "p": %d}`, id, p))
		}
		return named(name, w.data(rows...)[0])
	}
	keys := func(name string, in deletetest.Scope, ids ...string) manifest.DataFile {
		return named(name, w.keys(in, []string{"id"}, ids...))
	}
	want := map[string]string{"flat": "global", "a": "both global in-1 of-a", "b": "both", "c": "global", "late": "of-late"}
	check := func() {
		t.Helper()
		tasks := must(w.Scan().Plan(t.Context()))(t).Tasks
		for _, task := range tasks {
			var got []string
			for _, d := range task.Deletes {
				if d.IsVector() {
					names[d.Path] = "vector"
				}
				got = append(got, names[d.Path])
			}
			if slices.Sort(got); strings.Join(got, " ") != want[names[task.Path]] {
				t.Errorf("%s meets %q, want %q", names[task.Path], got, want[names[task.Path]])
			}
		}
		if len(tasks) != len(want) {
			t.Errorf("got %d tasks", len(tasks))
		}
	}

	w.commit(data("flat", 1, 0))
	must(w.Alter(t.Context(), table.SetPartitioning("p")))(t)
	a, b, late := data("a", 1, 0), data("b", 1, 100), data("late", 1, 0)
	w.commit(a, b, data("c", 2, 0))
	one := scopeOfFile(a)
	w.commit(
		keys("global", deletetest.Scope{}, `{"id": 1}`), keys("in-1", one, `{"id": 2}`), keys("null", one, `{}`), keys("between", one, `{"id": 50}`),
		named("of-a", w.positions(one, map[string][]int64{a.Path: {3}})), named("both", w.positions(one, map[string][]int64{a.Path: {4}, b.Path: {4}})))
	w.commit(late, keys("with-late", one, `{"id": 200}`), named("of-late", w.positions(one, map[string][]int64{late.Path: {0}})))
	check()

	must(w.Alter(t.Context(), table.UpgradeFormat(3)))(t)
	must(w.Delete(t.Context(), table.Where("id = 105")))(t)
	want["b"] = "vector"
	check()
	w.Expect(table.Where("id > 102 and id < 107"), "103|1", "106|1")
}

func TestInspectionTellsDeletedRowsFromLiveOnes(t *testing.T) {
	w := newLake(t, inMemory()).foreign("id long", table.FormatVersion(3))
	data := w.commit(append(w.data(idsAsJSON(0, 10)...), w.data(idsAsJSON(10, 20)...)...)...)
	must(w.Delete(t.Context(), table.Where("id in (1, 11, 12)")))(t)
	must(w.Delete(t.Context(), table.Where("id in (2, 13)")))(t)

	deleted, bytes := map[string]int64{}, int64(0)
	for f, err := range w.Scan().Files(t.Context()) {
		if must(f, err)(t).Content == manifest.PositionDeletes {
			deleted[f.DataFile], bytes = f.Rows, bytes+f.Bytes
		}
	}
	// The vectors share a file, most of which is its footer.
	if len(deleted) != 2 || deleted[data[0].Path] != 2 || deleted[data[1].Path] != 3 || bytes > 100 {
		t.Errorf("the vectors delete %v, in %d bytes", deleted, bytes)
	}
	if p := must(w.Scan().Partitions(t.Context()))(t)[0]; p.Rows != 20 || p.Files != 2 || p.DeleteRows != 5 || p.DeleteFiles != 2 {
		t.Errorf("got %+v", p)
	}
	if e := must(w.Scan().Explain(t.Context()))(t); e.DeleteFiles != 2 || e.RowsDeleted != 5 || e.RowsMatched != 15 {
		t.Errorf("got %+v and %+v", e.Pruning, e.ReadStats)
	}
}

package interop

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/lakekit/lakekit/snapshot"
)

// eachMode runs a test in both ways of changing rows, each with an empty lake.
func eachMode(t *testing.T, test func(t *testing.T, ref tableRef, mode string)) {
	for _, mode := range []string{mergeOnRead, copyOnWrite} {
		t.Run(mode, func(t *testing.T) { test(t, tableRef{newLake(t, "sqlite"), "changed.t"}, mode) })
	}
}

// common has the primitives that Spark writes, in three partitions.
var common = append(primitives.without(`time$|uuid|fixed|boolean`), partitioned("identity(%s)", "boolean")...)

func TestPeersReadTheRowsThatLakekitChanged(t *testing.T) {
	t.Parallel()
	for version, engines := range map[int][]reader{
		2: {spark, java, pyiceberg, duckdb, icebergGo{}},
		3: {newestSpark, newestJava},
	} {
		for _, engine := range engines {
			t.Run(fmt.Sprintf("v%d/%s", version, engine), func(t *testing.T) {
				t.Parallel()
				eachMode(t, func(t *testing.T, ref tableRef, mode string) {
					eachLayout(t, ref.lake, func(t *testing.T, ref tableRef, d dataset) {
						l := ourLedger(t, ref, d, rowProperties(version, mode))
						if engine == newestSpark {
							defer l.checkLineage(l.lineage())
						}
						l.changeEveryWay()
						l.checkDeletes(deletesOf(version, mode)...)
						l.checkRows(engine)
					}, cannotRead[engine.String()])
				})
			})
		}
	}
}

// sparkDelete has Spark delete the IDs from first up to end.
func (l *ledger) sparkDelete(engine remote, first, end int) {
	l.t.Helper()
	engine.sql(l.t, l.tableRef, "delete from default.%s where id >= %d and id < %d", l.name, first, end)
	l.drop(first, end)
	l.checkRows(l.ours)
}

// sparkChanges has Spark change the rows that changeEveryWay spares.
func (l *ledger) sparkChanges(engine remote) {
	l.t.Helper()
	l.sparkDelete(engine, 42, 45)

	engine.sql(l.t, l.tableRef, "update default.%s set mark = 300 where id >= 45 and id < 49", l.name)
	l.mark(45, 49, 300)
	l.checkRows(l.ours)

	engine.sql(l.t, l.tableRef, `merge into default.%s t using (values (48L), (49L), (50L), (51L), (90L) as s(id)) s on t.id = s.id
		when matched and s.id < 50 then delete
		when matched then update set mark = 400
		when not matched then insert (id, mark) values (s.id, 400)`, l.name)
	l.drop(48, 50)
	l.mark(50, 52, 400)
	l.mark(90, 91, 400)
	l.checkRows(l.ours)
}

func TestSparkAndLakekitChangeRowsInTurn(t *testing.T) {
	t.Parallel()
	for version, engine := range map[int]remote{2: spark, 3: newestSpark} {
		t.Run(fmt.Sprint("v", version), func(t *testing.T) {
			t.Parallel()
			eachMode(t, func(t *testing.T, ref tableRef, mode string) {
				s := engine.create(t, ref, common.marked(), rowProperties(version, mode))
				engine.append(t, s, ledgerRows)
				l := newLedger(t, s)
				if version == 3 {
					defer l.checkLineage(l.lineage())
				}
				l.sparkChanges(engine)
				l.checkDeletes(deletesOf(version, mode)...)
				l.changeEveryWay()
				l.checkRows(engine)
				l.sparkDelete(engine, 52, 58)
			})
		})
	}
}

// One delete file then names rows of several data files, so lakekit must leave it when it adds to one of them.
func TestDeleteFilesThatSparkSharesBetweenDataFiles(t *testing.T) {
	t.Parallel()
	properties := rowProperties(2, mergeOnRead)
	properties["write.delete.granularity"] = "partition"
	l := ourLedger(t, tableRef{newLake(t, "sqlite"), "changed.t"}, numbers, properties)
	l.updateMarks(43, 44, 100)
	l.updateMarks(44, 46, 100)
	l.sparkDelete(spark, 42, 45)
	if !slices.ContainsFunc(l.ours.plan(t, l.tableRef).Tasks, func(task snapshot.Task) bool {
		return slices.ContainsFunc(task.Deletes, func(d *snapshot.Delete) bool { return d.ReferencedDataFile == "" })
	}) {
		t.Fatal("Spark shared no delete file")
	}
	l.delete(45, 47)
	l.changeEveryWay()
	l.checkRows(spark)
}

// deleteEqual has Java write one equality delete for each of some rows of the dataset, on the given columns.
func (l *ledger) deleteEqual(engine remote, columns []string, ids ...int) {
	l.t.Helper()
	var rows []row
	all := l.data.batch(l.t, 0, l.rows)
	keys := rowsOf(all, columns)
	for _, id := range ids {
		rows = append(rows, rowsOf(all, l.data.columns())[id])
		maps.DeleteFunc(l.want, func(other int, _ row) bool { return fmt.Sprintf("%#v", keys[other]) == fmt.Sprintf("%#v", keys[id]) })
	}
	engine.host.callOn(l.t, l.tableRef, "java.delete_equal", args{"columns": columns, "rows": rows}, nil)
	l.checkDeletes("equality")
	l.checkRows(l.ours)
}

func TestLakekitReadsEqualityDeletesOnEveryType(t *testing.T) {
	t.Parallel()
	lake := newLake(t, "sqlite")
	for _, f := range primitives {
		t.Run(f.name, func(t *testing.T) {
			l := ourLedger(t, tableRef{lake, "equal.of_" + f.name}, dataset{f}, nil)
			l.deleteEqual(java, []string{f.name}, 1, len(f.values)) // a value, and null

			// Rows that come later are not deleted.
			later := l.data.batch(t, ledgerRows, ledgerRows+7)
			l.put(later)
			l.did(l.table().Append(t.Context(), sourceOf(later)))
		})
	}
}

func TestLakekitChangesRowsBesideEqualityDeletes(t *testing.T) {
	t.Parallel()
	for version, engine := range map[int]remote{2: spark, 3: newestSpark} {
		t.Run(fmt.Sprint("v", version), func(t *testing.T) {
			eachMode(t, func(t *testing.T, ref tableRef, mode string) {
				l := ourLedger(t, ref, common, rowProperties(version, mode))
				l.deleteEqual(engine, []string{"id", "string"}, 43, 44, 57) // the upsert brings the last one back
				l.changeEveryWay()
				l.checkRows(engine)
			})
		})
	}
}

package interop

import (
	"fmt"
	"testing"
)

// Upkeep goes by what manifests say was removed and by the age of each delete, which a plain read does not test.
func TestSparkCompactsAndExpiresWhatLakekitChanged(t *testing.T) {
	t.Parallel()
	for version, engine := range map[int]remote{2: spark, 3: newestSpark} {
		t.Run(fmt.Sprint("v", version), func(t *testing.T) {
			l := ourLedger(t, tableRef{newLake(t, "sqlite"), "kept.t"}, partitioned("identity(%s)", "boolean"), rowProperties(version, mergeOnRead))
			if version == 3 {
				defer l.checkLineage(l.lineage())
			}
			l.changeEveryWay()
			engine.host.callOn(t, l.tableRef, "java.expire", args{}, nil)
			l.checkRows(connect(t, l.lake))
			for _, procedure := range []string{"rewrite_position_delete_files", "rewrite_data_files"} {
				engine.sql(t, l.tableRef, "call default.system.%s(table => '%s', options => map('rewrite-all', 'true'))", procedure, l.name)
				l.checkRows(l.ours)
			}
			l.checkDeletes()
			l.delete(42, 44)
			l.checkRows(engine)
			verify(t, l.tableRef)
		})
	}
}

// Java looks for conflicts only in snapshots of certain operations, so a wrong one would let Spark undo our change.
func TestJavaSeesOurChangesAsConflicts(t *testing.T) {
	t.Parallel()
	type conflicts struct{ Added, Removed bool }
	for version, host := range map[int]*host{2: jvm, 3: newestJVM} {
		t.Run(fmt.Sprint("v", version), func(t *testing.T) {
			eachMode(t, func(t *testing.T, ref tableRef, mode string) {
				l := ourLedger(t, ref, numbers, rowProperties(version, mode))
				expect := func(name string, want conflicts, change func()) {
					since := must(l.table().Scan().Snapshot(t.Context()))(t).ID
					change()
					var got conflicts
					if host.callOn(t, ref, "java.conflicts", args{"since": since}, &got); got != want {
						t.Errorf("after %s Java finds %+v, want %+v", name, got, want)
					}
				}
				expect("a delete", conflicts{mode == copyOnWrite, true}, func() { l.delete(0, 2) })
				expect("an update", conflicts{true, true}, func() { l.updateMarks(2, 4, 100) })
				expect("an upsert", conflicts{true, true}, func() { l.upsert(4, 6) })
				expect("an upsert of new keys", conflicts{true, false}, func() { l.upsert(70, 72) })
				expect("an overwrite", conflicts{true, true}, func() { l.overwrite(l.shifted(6, 8), between(6, 8)) })
				expect("a delete of whole files", conflicts{false, true}, func() { l.delete(70, 72) })
			})
		})
	}
}

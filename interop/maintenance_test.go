package interop

import (
	"fmt"
	"testing"
)

// eachSpark runs a test on format v2 with the older runtime, and on v3 with the newest.
func eachSpark(t *testing.T, test func(t *testing.T, ref tableRef, version int, engine remote)) {
	for version, engine := range map[int]remote{2: spark, 3: newestSpark} {
		t.Run(fmt.Sprint("v", version), func(t *testing.T) {
			t.Parallel()
			test(t, tableRef{newLake(t, "sqlite"), "kept.t"}, version, engine)
		})
	}
}

func (l *ledger) checkSnapshots(want int) {
	l.t.Helper()
	if _, content := l.ours.metadataFile(l.t, l.tableRef); len(content["snapshots"].([]any)) != want {
		l.t.Errorf("%d snapshots are left, want %d", len(content["snapshots"].([]any)), want)
	}
}

func TestLakekitMaintainsWhatSparkWrote(t *testing.T) {
	t.Parallel()
	eachSpark(t, func(t *testing.T, ref tableRef, version int, engine remote) {
		s := engine.create(t, ref, common.marked(), rowProperties(version, mergeOnRead))
		engine.append(t, s, ledgerRows)
		l := newLedger(t, s)
		if version == 3 {
			defer l.checkLineage(l.lineage())
		}
		analyze := func() { l.call(engine, "compute_table_stats", "columns => array('id')") }
		analyze()
		engine.sql(t, ref, "alter table default.%s create tag first", ref.name)
		l.after("Spark's changes", func() {
			l.deleteEqual(engine, []string{"id", "string"}, 1, 2)
			l.sparkChanges(engine)
			l.checkDeletes(append([]string{"equality"}, deletesOf(version, mergeOnRead)...)...)
			analyze()
			l.checkFiles(".stats", 2)
			if engine == newestSpark {
				l.call(engine, "compute_partition_stats")
			}
		})

		l.after("the removal of orphans", func() { l.checkSweep(l.removeOrphans) })
		l.after("the rewrite of manifests", l.rewriteManifests, engine)
		l.after("compaction", l.compact)
		l.after("expiry", func() {
			l.expire(1)
			l.checkSnapshots(2)
			l.checkFiles(".stats", 1)
			l.checkFiles(".puffin", 0)
			l.checkFiles(".parquet", 2*len(l.ours.partitions(t, ref))) // the tag's and the compacted ones
		})
		l.after("Spark's removal of orphans", func() { l.checkSweep(func() { l.call(engine, "remove_orphan_files") }) }, engine)
		tagged := query{Columns: s.data.columns(), At: "first"}
		compareRows(t, engine, tagged, rowsOf(s.data.batch(t, 0, ledgerRows), tagged.Columns), engine.read(t, ref, tagged).Rows)
		l.after("Spark's next delete", func() { l.sparkDelete(engine, 52, 58) })
	})
}

func TestSparkMaintainsWhatLakekitMaintained(t *testing.T) {
	t.Parallel()
	eachSpark(t, func(t *testing.T, ref tableRef, version int, engine remote) {
		l := ourLedger(t, ref, partitioned("identity(%s)", "boolean"), rowProperties(version, mergeOnRead))
		if version == 3 {
			defer l.checkLineage(l.lineage())
		}
		l.after("our own maintenance", func() {
			l.changeEveryWay()
			mistake := must(l.table().Append(t.Context(), l.data.source(t, 100, 106)))(t)
			l.compact()
			l.did(l.table().Revert(t.Context(), mistake.SnapshotID))
			l.updateMarks(44, 46, 500)
			l.rewriteManifests()
			l.expire(5)
			l.checkSnapshots(5)
		})

		// Java goes by what each snapshot says that it removed, starting here from one whose parent is gone.
		l.after("Java's expiry", func() {
			engine.host.callOn(t, ref, "java.expire", args{}, nil)
			l.checkSnapshots(1)
		})
		l.after("Spark's removal of orphans", func() { l.checkSweep(func() { l.call(engine, "remove_orphan_files") }) }, engine)

		l.updateMarks(47, 49, 600)
		for i, procedure := range [][]string{
			{"rewrite_manifests"},
			{"rewrite_data_files", "options => map('rewrite-all', 'true')"},
		} {
			l.after(procedure[0], func() {
				l.call(engine, procedure[0], procedure[1:]...)
				l.checkSnapshots(3 + i)
			})
		}
		l.after("Spark's expiry", func() {
			l.call(engine, "expire_snapshots", "older_than => timestamp '9999-01-01'")
			l.checkSnapshots(1)
		})
		l.after("our removal of orphans", func() { l.checkSweep(l.removeOrphans) }, engine)
	})
}

package interop

import "testing"

func TestSparkThroughTheServer(t *testing.T) {
	t.Parallel()
	t.Run("v2 on disk", func(t *testing.T) { sparkCopiesMergesAndCompacts(t, diskSite(t), spark, 2) })
	t.Run("v3 on s3", func(t *testing.T) { sparkCopiesMergesAndCompacts(t, s3Site(t), newestSpark, 3) })
}

func sparkCopiesMergesAndCompacts(t *testing.T, s site, engine remote, version int) {
	source := s.source(t, common)
	engine.sql(t, source.tableRef, "create namespace default.sales")
	engine.sql(t, source.tableRef, `create table default.sales.copy using iceberg partitioned by (identity_of_boolean)
		tblproperties ('format-version' = '%d', 'write.merge.mode' = 'merge-on-read')
		as select * from default.shop.source`, version)
	l := s.ledger(t, "sales.copy", common, ledgerRows)

	l.sparkChanges(engine)
	l.checkDeletes(deletesOf(version, mergeOnRead)...)
	l.upsert(56, ledgerRows+2)
	l.checkServed(engine)

	l.call(engine, "rewrite_data_files", "options => map('rewrite-all', 'true', 'remove-dangling-deletes', 'true')")
	l.checkCompacted()
	l.call(engine, "expire_snapshots", "older_than => timestamp '9999-01-01'")
	if left := must(l.table().Entry(t.Context()))(t).Metadata.NumSnapshots(); left != 1 {
		t.Errorf("expiry left %d snapshots", left)
	}
	l.checkServed(engine)

	engine.sql(t, l.tableRef, "create view default.sales.merged as select id from default.sales.copy where mark = 400")
	ids := query{Columns: []string{"id"}}
	compareRows(t, engine, ids, []row{{"50"}, {"51"}, {"90"}}, engine.read(t, s.ref("sales.merged"), ids).Rows)
}

func TestPyIcebergThroughTheServer(t *testing.T) {
	t.Parallel()
	onBothSites(t, func(t *testing.T, s site) {
		s.source(t, common).checkRows(pyiceberg)

		pyiceberg.append(t, pyiceberg.create(t, s.ref("sales.own"), common.marked(), nil), ledgerRows)
		l := s.ledger(t, "sales.own", common, ledgerRows)
		l.updateMarks(0, 7, 100)

		python.callOn(t, l.tableRef, "pyiceberg.delete", args{"where": "id >= 5 and id < 10"}, nil)
		l.drop(5, 10)
		l.checkServed()

		changes := l.shifted(56, ledgerRows+2)
		python.callOn(t, l.tableRef, "pyiceberg.upsert", args{"rows": streamFile(t, changes)}, nil)
		l.put(changes)
		l.checkServed(pyiceberg)
	})
}

func TestDuckDBThroughTheServer(t *testing.T) {
	t.Parallel()
	onBothSites(t, func(t *testing.T, s site) {
		run := func(query string) {
			t.Helper()
			python.call(t, "duckdb.execute", args{"lake": s.lake, "query": query}, nil)
		}
		s.source(t, common).checkRows(duckdb)

		run("create schema lake.sales")
		run("create table lake.sales.copy as select * from lake.shop.source")
		l := s.ledger(t, "sales.copy", common, ledgerRows)
		l.changeBySQL(run)
		l.upsert(56, ledgerRows+2)
		l.checkServed(duckdb)

		s.ours.create(t, s.ref("sales.parts"), common.marked(), nil)
		run("insert into lake.sales.parts select * from lake.shop.source")
		s.ledger(t, "sales.parts", common, ledgerRows)
	})
}

func TestReadingThroughTheServerWithoutTokens(t *testing.T) {
	t.Parallel()
	newSite(t, newLake(t, "sqlite")).source(t, numbers).checkServed(spark, pyiceberg, duckdb)
}

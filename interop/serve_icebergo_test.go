package interop

import (
	"errors"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/catalog/catalogtest"
	"github.com/apache/iceberg-go/catalog/rest"
	"github.com/apache/iceberg-go/table"
	"github.com/apache/iceberg-go/view"
)

func icebergGoClient(t *testing.T, s served) *rest.Catalog {
	t.Helper()
	client := must(rest.NewCatalog(t.Context(), "served", s.url))(t)
	t.Cleanup(func() { check(t, client.Close()) })
	return client
}

func TestServerPassesIcebergGosCatalogTests(t *testing.T) {
	catalogtest.RunCatalogTests(t, catalogtest.Config{
		NewCatalog:                  func(t *testing.T) catalog.Catalog { return icebergGoClient(t, serve(t, newLake(t, "sqlite"))) },
		SupportsNamespaceProperties: true,
	})
}

var cities = dataset{{name: "city", kind: "string", values: []string{"Lima", "Oslo"}, transform: "%s"}}

// beginIcebergGoAppend returns a transaction that adds the sample's next n rows.
func beginIcebergGoAppend(t *testing.T, client *rest.Catalog, s *sample, n int) *table.Transaction {
	t.Helper()
	batch := s.data.batch(t, s.rows, s.rows+n)
	rows := must(array.NewRecordReader(batch.Schema(), []arrow.RecordBatch{batch}))(t)
	defer rows.Release()
	tx := must(client.LoadTable(t.Context(), catalog.ToIdentifier(s.name)))(t).NewTransaction()
	check(t, tx.Append(t.Context(), rows, nil))
	return tx
}

func TestIcebergGoWritesThroughTheServer(t *testing.T) {
	ours := serve(t, newLake(t, "sqlite"))
	client := icebergGoClient(t, ours)
	s := ours.create(t, tableRef{ours.lake, "shared.cities"}, cities, nil)

	written := must(beginIcebergGoAppend(t, client, s, 5).Commit(t.Context()))(t)
	s.rows += 5
	ours.append(t, s, 3)
	s.checkRows(t, ours)

	check(t, written.Refresh(t.Context()))
	tx := written.NewTransaction()
	check(t, tx.UpdateSchema(true, false).AddColumn([]string{"note"}, iceberg.PrimitiveTypes.String, "", false, nil).Commit())
	check(t, tx.UpdateSpec(true).AddField("id", iceberg.BucketTransform{NumBuckets: 2}, "bucket").Commit())
	check(t, tx.ExpireSnapshots(table.WithRetainLast(1), table.WithOlderThan(0)))
	changed := must(tx.Commit(t.Context()))(t)
	spec := changed.Spec()
	if columns, fields, snapshots := changed.Schema().NumFields(), spec.NumFields(), len(changed.Metadata().Snapshots()); columns != 3 || fields != 2 || snapshots != 1 {
		t.Errorf("%d columns, %d partition fields and %d snapshots, want 3, 2 and 1", columns, fields, snapshots)
	}
	ours.append(t, s, 3)
	s.checkRows(t, ours)
	verify(t, s.tableRef)
}

func TestIcebergGoCommitsToTwoTablesOrNeither(t *testing.T) {
	ours := serve(t, newLake(t, "sqlite"))
	client := icebergGoClient(t, ours)
	first := ours.create(t, tableRef{ours.lake, "shared.first"}, cities, nil)
	second := ours.create(t, tableRef{ours.lake, "shared.second"}, cities, nil)
	begin := func() *catalog.MultiTableTransaction {
		both := must(catalog.NewMultiTableTransaction(client))(t)
		check(t, both.AddTransaction(beginIcebergGoAppend(t, client, first, 3)))
		check(t, both.AddTransaction(beginIcebergGoAppend(t, client, second, 3)))
		return both
	}

	check(t, begin().Commit(t.Context()))
	first.rows, second.rows = 3, 3

	stale := begin()
	ours.append(t, second, 1)
	if err := stale.Commit(t.Context()); !errors.Is(err, rest.ErrCommitFailed) {
		t.Errorf("the commit of a stale transaction: %v, want a conflict", err)
	}
	first.checkRows(t, ours)
	second.checkRows(t, ours)
}

func TestIcebergGoKeepsViewsOnTheServer(t *testing.T) {
	client, namespace := icebergGoClient(t, serve(t, newLake(t, "sqlite"))), table.Identifier{"shared"}
	check(t, client.CreateNamespace(t.Context(), namespace, nil))
	for _, name := range []string{"a", "b", "c"} {
		version := must(view.NewVersionFromSQL(1, 0, "select '"+name+"'", namespace))(t)
		must(client.CreateView(t.Context(), table.Identifier{"shared", name}, version, catalogtest.TableSchema))(t)
	}
	renamed := must(client.RenameView(t.Context(), table.Identifier{"shared", "a"}, table.Identifier{"shared", "d"}))(t)
	if sql := renamed.CurrentVersion().Representations[0].Sql; sql != "select 'a'" {
		t.Errorf("the renamed view is %q", sql)
	}
	var names []string
	for name, err := range client.ListViews(client.SetPageSize(t.Context(), 2), namespace) {
		check(t, err)
		names = append(names, name[1])
	}
	if want := []string{"b", "c", "d"}; !slices.Equal(names, want) {
		t.Errorf("pages of two list %v, want %v", names, want)
	}
}

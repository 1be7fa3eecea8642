package frozen

import (
	"archive/zip"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

var name = flag.String("name", "", "keep this version's warehouses in testdata, as NAME-v2.zip and NAME-v3.zip")

// TestFreeze runs without -name too, so that the generator works when it is next needed.
func TestFreeze(t *testing.T) {
	for _, version := range []int{2, 3} {
		t.Run(fmt.Sprint("v", version), func(t *testing.T) {
			t.Parallel()
			folder := t.TempDir()
			l := openLake(t, folder)
			l.fillOrders(version)
			l.fillVisits(version)
			l.addView()
			l.check(l.Close())

			archive := filepath.Join(t.TempDir(), "lake.zip")
			l.check(pack(folder, archive))
			if checkArchive(t, archive); *name != "" && !t.Failed() {
				l.check(pack(folder, fmt.Sprintf("testdata/%s-v%d.zip", *name, version)))
			}
			if err := pack(folder, archive); !errors.Is(err, fs.ErrExist) {
				t.Errorf("packing over an archive gave %v", err)
			}
		})
	}
}

// pack never replaces an archive.
func pack(folder, archive string) error {
	f, err := os.OpenFile(archive, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	w := zip.NewWriter(f)
	return errors.Join(w.AddFS(os.DirFS(folder)), w.Close(), f.Close())
}

func (l lake) fillOrders(version int) {
	t, ctx := l.t, l.t.Context()
	orders := l.Create("sales.orders", "id long not null, day date, city string, qty int",
		table.FormatVersion(version), table.PartitionBy("month(day)"), table.SortBy("id"), table.Key("id"))
	tabletest.Must(orders.Alter(ctx, table.AddCheck("qty > 0"), table.AddCheck("unique (id)")))(t)

	first := tabletest.Must(orders.Append(ctx, tabletest.TextRows(firstOrders...), table.Batch("nightly", 1, "offset 3")))(t)
	tabletest.Must(orders.CreateTag(ctx, table.Ref{Name: "first"}))(t)
	l.check(orders.Ack(ctx, "billing", first.SnapshotID))

	tabletest.Must(orders.Delete(ctx, table.Where("id = 2")))(t)
	type correction struct {
		ID   int64  `iceberg:"id"`
		City string `iceberg:"city"`
		Qty  int32  `iceberg:"qty"`
	}
	tabletest.Must(orders.Upsert(ctx, table.Rows([]correction{{3, "Tromsø", 30}}), table.Merge{}))(t)
	tabletest.Must(orders.Alter(ctx, table.RenameColumn("qty", "units"), table.AddColumn("note", schema.String)))(t)
	tabletest.Must(orders.Append(ctx, tabletest.TextRows(secondBatch), table.Batch("nightly", 2, "offset 4"), table.Label("run", "r2")))(t)

	tabletest.Must(orders.CreateBranch(ctx, table.Ref{Name: "audit"}))(t)
	tabletest.Must(orders.Append(ctx, tabletest.TextRows(auditedOrder), table.OnBranch("audit")))(t)
}

func (l lake) fillVisits(version int) {
	l.Create("sales.visits", "id long, page string", table.FormatVersion(version))
	l.put("drop/monday.csv", "id,page\n1,home\n")
	tabletest.Must(l.ingestDrop())(l.t)
	l.put("drop/tuesday.csv", "id,page\n2,cart\n")
	tabletest.Must(l.ingestDrop())(l.t)
	l.put("backfill.csv", "id,page\n3,help\n")
	tabletest.Must(l.loadOnce("2026-07-25", "backfill.csv"))(l.t)
}

func (l lake) addView() {
	d := tabletest.Must(metadata.DecodeViewDefinition([]byte(`{
		"schema": {"type": "struct", "schema-id": 0, "fields": [{"id": 1, "name": "id", "type": "long", "required": true}]},
		"view-version": {"version-id": 1, "timestamp-ms": 1784937600000, "schema-id": 0, "summary": {}, "default-namespace": ["sales"],
			"representations": [{"type": "sql", "dialect": "spark", "sql": "` + viewQuery + `"}]},
		"properties": {}}`)))(l.t)
	d.Location = root + "/warehouse/large_orders"
	view := tabletest.Must(metadata.NewView(d))(l.t)
	tabletest.Must(l.Catalog.(catalog.Served).CreateView(l.t.Context(), viewName, view))(l.t)
}

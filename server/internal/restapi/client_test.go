package restapi_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/catalog/catalogtest"
	"github.com/lakekit/lakekit/ingest"
	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/maintenance"
	"github.com/lakekit/lakekit/table"
)

func TestConformance(t *testing.T) {
	catalogtest.RunOn(t, func(t *testing.T) *catalogtest.Lake {
		direct := catalogtest.NewLake(t, "sqlite:///"+filepath.Join(t.TempDir(), "catalog.db"))
		return catalogtest.NewLake(t, serve(t, direct.Catalog), catalog.Store(direct.Store),
			catalog.Properties(map[string]string{"token": secretOf("admin"), "rest-page-size": "2"}))
	}, catalogtest.OneCatalog, catalogtest.ServerWrites)
}

func TestATablesLifeThroughTheServer(t *testing.T) {
	for _, caller := range []string{"admin", "seller"} {
		t.Run(caller, func(t *testing.T) {
			s := newScene(t).as(caller)
			ctx, lake := t.Context(), s.client()
			s.Create("hr.pay", "id long").Add("1")

			file := filepath.Join(t.TempDir(), "orders.csv")
			tabletest.Must(0, os.WriteFile(file, []byte("id\n1\n2\n"), 0o600))(t)
			for range 2 {
				tabletest.Must(ingest.New([]string{file}, ingest.Options{}).Load(ctx, lake, "sales.orders", ingest.Load{ID: "once", Create: true}))(t)
			}
			viaREST := lake.Open("sales.orders")
			for _, row := range []string{"3", "4", "5", "6", "7", "8"} {
				viaREST.Add(row)
			}
			s.Open("sales.orders").Add("9")
			tabletest.Must(viaREST.Delete(ctx, table.Where("id = 2")))(t)
			s.update(ordersPath, setProperty("history.expire.max-snapshot-age-ms", "1")).ok()

			report := tabletest.Must(maintenance.Maintain(ctx, lake, "sales.orders", maintenance.MaintainOptions{}))(t)
			equal(t, len(report.Tables), 2) // with its ledger
			equal(t, report.Tables[0].Status, maintenance.MaintainDone)
			viaREST.Expect(table.Where("id > 0"), strings.Fields("1 3 4 5 6 7 8 9")...)
			tabletest.Verify(t, lake)

			s.do(http.MethodDelete, ordersPath+"?purgeRequested=true").want(204)
			equal(t, countFiles(s.Dir+"/sales")+countFiles(s.Dir+"/"+catalog.LedgerNamespace), 0)
		})
	}
}

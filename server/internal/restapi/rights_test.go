package restapi_test

import (
	"fmt"
	"net/http"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/tabletest"
)

// One body serves every route, so that a new route is tested by being listed.
func TestEveryRouteChecksRights(t *testing.T) {
	s := newScene(t)
	s.Create("sales.orders", "id long")
	s.Create("hr.orders", "id long")
	for _, endpoint := range s.get("/config").Endpoints {
		for caller, namespace := range map[string]string{"seller": "hr", "analyst": "sales"} {
			method, route, _ := strings.Cut(endpoint, " /v1/{prefix}")
			reads := method == http.MethodGet || method == http.MethodHead || strings.HasSuffix(route, "/metrics")
			id := fmt.Sprintf(`{"namespace":[%q],"name":"orders"}`, namespace)
			body := fmt.Sprintf(`{"name":"new","namespace":[%q,"new"],"source":%s,"destination":%[2]s,"table-changes":[{"identifier":%[2]s}]}`, namespace, id)
			route = strings.NewReplacer("{namespace}", namespace, "{table}", "orders", "{view}", "v").Replace(route)
			got := s.as(caller).send(s.as(caller).request(method, route+"?parent="+namespace, body))
			if refuse := caller == "seller" || !reads; refuse != (got.status == http.StatusForbidden) {
				t.Errorf("%s, as %s: %d %s", got.asked, caller, got.status, got.body)
			}
		}
	}
	seller := s.as("seller")
	seller.post("/tables/rename", "%s", renaming("hr.orders", "sales.stolen")).forbidden()
	seller.post("/tables/rename", "%s", renaming("sales.orders", "hr.planted")).forbidden()
	seller.transact(change("orders", setProperty("a", "b")), `{"identifier":{"namespace":["hr"],"name":"orders"}}`).forbidden()
	equal(t, s.entry("sales.orders").Metadata.Properties["a"], "")
}

func TestListsShowOnlyWhatMayBeRead(t *testing.T) {
	s := newScene(t)
	for _, name := range []string{"sales.orders", "sales.eu.orders", "sales.us.orders", "hr.pay"} {
		s.Create(name, "id long")
	}
	s.post("/namespaces/sales/properties", `{"updates":{"plan":"secret"}}`).ok()
	european := s.as("european")
	equal(t, european.get("/namespaces").names(), "sales")
	equal(t, european.get("/namespaces?parent=sales").names(), "sales>eu")
	equal(t, european.get("/namespaces/sales/tables").names(), "")
	equal(t, len(european.get("/namespaces/sales").ok().Properties), 0)
	equal(t, european.get("/namespaces/sales%1Feu/tables").names(), "orders")
	european.get(ordersPath).forbidden()
}

// refuseEverywhere sends a location in every way that a client can.
func (s scene) refuseEverywhere(location string) {
	s.t.Helper()
	property := fmt.Sprintf(`,"properties":{"write.metadata.path":%q}`, location)
	for _, got := range []reply{
		s.post("/namespaces/sales/tables", "%s", newTable("new", fmt.Sprintf(`,"location":%q`, location))),
		s.post("/namespaces/sales/tables", "%s", newTable("new", property+`,"stage-create":true`)),
		s.post("/namespaces/sales/tables/new", "{%s}", creation("", location)),
		s.post("/namespaces/sales/register", `{"name":"new","metadata-location":%q}`, location+"/v1.metadata.json"),
		s.post("/namespaces/sales/register", `{"name":"orders","overwrite":true,"metadata-location":%q}`, location+"/v1.metadata.json"),
		s.update(ordersPath, setLocation(location)),
		s.update(ordersPath, setProperty("write.data.path", location)),
		s.update(ordersPath, setProperty("write.object-storage.path", location)),
		s.update(ordersPath, addSnapshot(location+"/snap.avro")),
		s.transact(change("orders", setProperty("write.metadata.path", location))),
		s.post("/namespaces/sales/views", "%s", newView("new", fmt.Sprintf(`,"location":%q`, location))),
		s.post("/namespaces/sales/views", "%s", newView("new", property)),
		s.post("/namespaces/sales/register-view", `{"name":"new","metadata-location":%q}`, location+"/v1.metadata.json"),
		s.update("/namespaces/sales/views/v", setLocation(location)),
		s.update("/namespaces/sales/views/v", setProperty("write.metadata.path", location)),
	} {
		got.asked += " with " + location
		got.forbidden()
	}
}

// forge writes a copy of a table's metadata that names other things.
func (s scene) forge(name, file string, oldAndNew ...string) string {
	s.t.Helper()
	data := tabletest.Must(os.ReadFile(pathOf(s.entry(name).Location)))(s.t)
	tabletest.Must(0, os.MkdirAll(path.Dir(file), 0o700))(s.t)
	tabletest.Must(0, os.WriteFile(file, []byte(strings.NewReplacer(oldAndNew...).Replace(string(data))), 0o600))(s.t)
	return file
}

func TestLocationsStayInTheWarehouse(t *testing.T) {
	s := newScene(t)
	s.Create("sales.orders", "id long")
	s.post("/namespaces/sales/views", "%s", newView("v", "")).ok()
	outside, meta := t.TempDir(), s.entry("sales.orders").Metadata
	tabletest.Must(0, os.Symlink(outside, s.Dir+"/link"))(t)
	for _, location := range []string{outside, s.Dir + "/../x", s.Dir + "/link/t", s.Dir + "-2", "relative", "mem://bucket/t", s.Dir + "/catalog.db"} {
		s.refuseEverywhere(location)
		s.post("/namespaces/sales/properties", `{"updates":{"location":%q}}`, location).forbidden()
		s.post("/namespaces", `{"namespace":["new"],"properties":{"location":%q}}`, location).forbidden()
	}
	forged := s.forge("sales.orders", s.Dir+"/forged/v1.metadata.json", meta.Location, outside)
	s.post("/namespaces/sales/register", `{"name":"orders","overwrite":true,"metadata-location":%q}`, forged).forbidden()

	// The table's folder is inside, but not the one in it that the server would write to.
	tabletest.Must(0, os.Symlink(outside, s.Dir+"/forged/metadata"))(t)
	s.update(ordersPath, setLocation(s.Dir+"/forged")).forbidden()
	equal(t, countFiles(outside), 0)
}

func TestAWriterCannotReachOthersTables(t *testing.T) {
	s := newScene(t)
	seller := s.as("seller")
	s.Create("sales.orders", "id long")
	seller.post("/namespaces/sales/views", "%s", newView("v", "")).ok()
	s.Create("hr.pay", "id long").Add("1")
	s.createAt("moved", s.Dir+"/sales/deep/moved")
	s.post("/tables/rename", "%s", renaming("sales.moved", "hr.moved")).want(204)
	pay := s.entry("hr.pay")
	tabletest.Must(0, os.Symlink(pathOf(pay.Metadata.Location), s.Dir+"/sales/link"))(t)
	for _, location := range []string{
		pay.Metadata.Location, pay.Metadata.DataLocation(), s.Dir + "/hr/dropped", s.Dir + "/sales/../hr/x", s.Dir + "/sales/link", s.Dir + "/sales/deep/moved",
	} {
		seller.refuseEverywhere(location)
	}
	for _, around := range []string{"/sales", "/sales/deep"} {
		seller.update(ordersPath, setLocation(s.Dir+around)).forbidden()
	}
	seller.post("/namespaces/sales/properties", `{"updates":{"location":%q}}`, s.Dir+"/hr").forbidden()
	seller.post("/namespaces/sales/register", `{"name":"pay","metadata-location":%q}`, pay.Location).forbidden()
	const otherUUID = "0b8f3c1e-6a52-4c0d-9d55-3f1d2a7e9b10"
	forged := s.forge("hr.pay", s.Dir+"/sales/forged/v1.metadata.json", pay.Metadata.UUID, otherUUID, `"location":"`+pay.Metadata.Location, `"location":"`+s.Dir+"/sales/forged")
	seller.post("/namespaces/sales/register", `{"name":"pay","metadata-location":%q}`, forged).forbidden()
	// With its UUID would come its ledger.
	seller.post("/namespaces/sales/tables/twin", "{%s}", creation(pay.Metadata.UUID, s.Dir+"/sales/twin")).forbidden()

	// A table whose metadata is missing keeps its folder.
	file := pathOf(s.entry("hr.moved").Location)
	tabletest.Must(0, os.Rename(file, file+".away"))(t)
	restarted := seller
	restarted.url = serve(t, s.Reopen().Catalog)
	restarted.update(ordersPath, setProperty("write.data.path", s.Dir+"/sales/deep/moved/data")).forbidden()
	tabletest.Must(0, os.Rename(file+".away", file))(t)

	// A namespace that is spelled alike has another folder.
	s.Create("a.b.t", "id long")
	seller.post("/namespaces", `{"namespace":["a_b"]}`).ok()
	seller.post("/namespaces/a_b/tables/t", "{%s}", creation("", path.Dir(s.entry("a.b.t").Metadata.Location)+"/t")).forbidden()

	seller.post("/namespaces/sales/tables/own", "{%s}", creation("", s.Dir+"/sales/own")).ok()
	s.post("/namespaces/sales/properties", `{"updates":{"location":%q}}`, s.Dir+"/granted").ok()
	seller.update("/namespaces/sales/tables/own", setProperty("write.data.path", s.Dir+"/granted/own")).ok()
}

func TestALedgerHasItsTablesRights(t *testing.T) {
	s := newScene(t)
	ledgerOf := func(name string) string {
		s.Create(name, "id long")
		ledger := catalog.LedgerOf(s.entry(name).Metadata.UUID)
		s.Create(ledger.String(), "id long")
		return "/namespaces/" + ledger.Namespace + "/tables/" + ledger.Table
	}
	own, others := ledgerOf("sales.orders"), ledgerOf("hr.pay")
	s.as("seller").update(own, setProperty("a", "b")).ok()
	s.as("analyst").get(own).ok()
	s.as("analyst").update(own, setProperty("a", "c")).forbidden()
	s.as("seller").get(others).forbidden()
	s.as("seller").do(http.MethodDelete, others).forbidden()
	equal(t, s.as("seller").get("/namespaces/"+catalog.LedgerNamespace+"/tables").names(), path.Base(own))
	s.as("seller").get("/namespaces/" + catalog.LedgerNamespace + "/tables/of_mine").forbidden()

	s.post("/tables/rename", "%s", renaming("sales.orders", "hr.orders")).want(204)
	s.as("seller").get(own).forbidden()
}

func TestALedgerWithoutATableIsItsMakers(t *testing.T) {
	s := newScene(t)
	const ledgers = "/namespaces/" + catalog.LedgerNamespace
	s.Create("sales.orders", "id long")
	orders := s.entry("sales.orders")
	name := catalog.LedgerOf(orders.Metadata.UUID).Table
	made := s.as("seller").post(ledgers+"/tables", "%s", newTable(name, "")).ok()
	onlyForItsMaker := func() {
		t.Helper()
		s.as("seller").get(ledgers + "/tables/" + name).ok()
		for _, caller := range []string{"european", "analyst"} {
			s.as(caller).get(ledgers + "/tables/" + name).forbidden()
			s.as(caller).update(ledgers+"/tables/"+name, setProperty("a", "b")).forbidden()
			s.as(caller).do(http.MethodDelete, ledgers+"/tables/"+name).forbidden()
		}
	}
	tabletest.Must(0, os.WriteFile(pathOf(orders.Location), []byte("{"), 0o600))(t)
	s.url = serve(t, s.Reopen().Catalog)
	onlyForItsMaker()
	tabletest.Must(0, s.Drop(t.Context(), orders.Name))(t)
	onlyForItsMaker()

	s.as("seller").do(http.MethodDelete, ledgers+"/tables/"+name).want(204)
	s.as("european").post(ledgers+"/register", `{"name":%q,"metadata-location":%q}`, name, made.Location).forbidden()
}

package restapi_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/tabletest"
)

func TestConfigListsRoutesAndNoSecrets(t *testing.T) {
	s := newScene(t, catalog.Properties(map[string]string{"s3.endpoint": "http://127.0.0.1:1", "s3.secret-access-key": "hush"}))
	config := s.get("/config?warehouse=any").ok()
	equal(t, strings.Contains(config.body, `"s3.endpoint":"http://127.0.0.1:1"`), true)
	equal(t, strings.Contains(config.body, "hush"), false)
	equal(t, slices.Contains(config.Endpoints, "POST /v1/{prefix}/transactions/commit"), true)
	equal(t, slices.Contains(config.Endpoints, "HEAD /v1/{prefix}/namespaces/{namespace}/views/{view}"), true)

	s.get("/other/namespaces").fails(400, "BadRequest", "No route")
	s.do(http.MethodPut, ordersPath).fails(405, "UnsupportedOperation", "")
}

func TestNoRouteFailsOnABadBody(t *testing.T) {
	s := newScene(t)
	s.Create("sales.orders", "id long")
	s.post("/namespaces/sales/views", "%s", newView("v", "")).ok()
	fill := strings.NewReplacer("POST /v1/{prefix}", "", "{namespace}", "sales", "{table}", "orders", "{view}", "v")
	for _, endpoint := range s.get("/config").Endpoints {
		if !strings.HasPrefix(endpoint, http.MethodPost) {
			continue
		}
		for _, body := range []string{"", "{", "[]", "null", "{}", `{"name":"x"}`, `{"updates":[null],"table-changes":[{}]}`} {
			if got := s.post(fill.Replace(endpoint), "%s", body); got.status != 400 && (got.status != 200 || len(body) < 2) {
				t.Errorf("%s with %q: %d %s", endpoint, body, got.status, got.body)
			}
		}
	}
}

func TestNamespaces(t *testing.T) {
	s := newScene(t)
	s.get("/namespaces/sales").fails(404, "NoSuchNamespace", "Namespace does not exist: sales")
	s.get("/namespaces?parent=sales").fails(404, "NoSuchNamespace", "Namespace does not exist: sales")
	s.get("/namespaces/sales/tables").fails(404, "NoSuchNamespace", "Namespace does not exist: sales")
	s.post("/namespaces/sales/tables", "%s", newTable("t", "")).fails(404, "NoSuchNamespace", "Namespace does not exist: sales")
	s.get(ordersPath).fails(404, "NoSuchTable", "Table does not exist: sales.orders")
	equal(t, s.get("/namespaces").body, `{"namespaces":[],"next-page-token":null}`)

	s.post("/namespaces", `{"namespace":["sales"],"properties":{"owner":"ann","tier":"1"}}`).ok()
	s.post("/namespaces", `{"namespace":["sales"]}`).fails(409, "AlreadyExists", "Namespace already exists: sales")
	s.post("/namespaces", `{"namespace":["sales","eu","de"]}`).ok()
	equal(t, s.get("/namespaces").names(), "sales")
	equal(t, s.get("/namespaces?parent=sales").names(), "sales>eu")
	equal(t, s.get("/namespaces?parent=sales%1Feu").names(), "sales>eu>de")
	s.do(http.MethodHead, "/namespaces/sales%1Feu").want(204)

	const properties = "/namespaces/sales/properties"
	equal(t, s.post(properties, `{"removals":["tier","none"],"updates":{"owner":"bo"}}`).body, `{"updated":["owner"],"removed":["tier"],"missing":["none"]}`)
	s.post(properties, `{"removals":["owner"],"updates":{"owner":"cy"}}`).fails(422, "UnprocessableEntity", "")
	got := s.get("/namespaces/sales").ok().Properties
	equal(t, len(got), 2)
	equal(t, got["owner"], "bo")
	equal(t, strings.HasSuffix(got["location"], "/sales"), true)

	s.do(http.MethodDelete, "/namespaces/sales").fails(409, "NamespaceNotEmpty", "Namespace sales is not empty")
	s.do(http.MethodDelete, "/namespaces/sales%1Feu%1Fde").want(204)
	s.do(http.MethodDelete, "/namespaces/sales").want(204)
	s.do(http.MethodHead, "/namespaces/sales").want(404)
}

func TestALevelWithADotIsNotTwoLevels(t *testing.T) {
	s := newScene(t)
	s.Create("sales.eu.orders", "id long")
	s.get("/namespaces/sales%1Feu/tables/orders").ok()

	s.get("/namespaces/sales.eu/tables/orders").fails(404, "NoSuchTable", "")
	s.do(http.MethodDelete, "/namespaces/sales.eu/tables/orders").fails(404, "NoSuchTable", "")
	s.get("/namespaces/sales.eu").fails(404, "NoSuchNamespace", "")
	s.get("/namespaces?parent=sales.eu").fails(404, "NoSuchNamespace", "")
	s.post("/namespaces/sales.eu/tables", "%s", newTable("t", "")).fails(404, "NoSuchNamespace", "")
	s.post("/namespaces", `{"namespace":["sales.us"]}`).fails(400, "IllegalArgument", `Namespace level "sales.us" has a dot`)
	const dotted, nested = `{"namespace":["sales.eu"],"name":"orders"}`, `{"namespace":["sales","eu"],"name":"orders"}`
	s.post("/tables/rename", `{"source":%s,"destination":%s}`, dotted, nested).fails(404, "NoSuchTable", "")
	s.post("/tables/rename", `{"source":%s,"destination":%s}`, nested, dotted).fails(400, "IllegalArgument", "Namespace level")
	s.post("/transactions/commit", `{"table-changes":[{"identifier":%s}]}`, dotted).fails(404, "NoSuchTable", "")
}

func TestNamesInPaths(t *testing.T) {
	s := newScene(t)
	s.post("/namespaces", `{"namespace":["a/b c"]}`).ok()
	for name, spelled := range map[string]string{"a b": "a+b", "a+b": "a%2Bb", "..": "..", "x/metrics": "x%2Fmetrics", `q"1.%`: "q%221.%25"} {
		made := s.post("/namespaces/a%2Fb+c/tables", "%s", newTable(name, "")).ok()
		equal(t, s.get("/namespaces/a%2Fb%20c/tables/"+spelled).ok().Location, made.Location)
		s.do(http.MethodDelete, "/namespaces/a%2Fb+c/tables/"+spelled+"?purgeRequested=True").want(204)
	}
	s.get("/namespaces/a%00/tables/%FF").fails(404, "NoSuchTable", "")
}

func TestPagesSurviveChanges(t *testing.T) {
	s := newScene(t)
	for _, name := range []string{"a", "b", "c", "d"} {
		s.Create("sales."+name, "id long")
	}
	const list = "/namespaces/sales/tables?pageSize="
	equal(t, s.get(list+"2").names(), "a b c d")
	first := s.get(list + "2&pageToken=")
	equal(t, first.names(), "a b")
	tabletest.Must(0, s.Drop(t.Context(), catalog.Ident{Namespace: "sales", Table: "b"}))(t)
	second := s.get(list + "2&pageToken=" + *first.Next)
	equal(t, second.names(), "c d")
	equal(t, second.Next, nil)
	s.get(list+"0&pageToken=").fails(400, "IllegalArgument", "pageSize")
	s.get(list+"1&pageToken=*").fails(400, "IllegalArgument", "The pageToken")
}

func TestViews(t *testing.T) {
	s := newScene(t)
	s.Create("sales.orders", "id long")
	const views, view = "/namespaces/sales/views", "/namespaces/sales/views/big"
	s.get(view).fails(404, "NoSuchView", "View does not exist: sales.big")
	s.update(view).fails(404, "NoSuchView", "View does not exist: sales.big")
	first := s.post(views, "%s", newView("big", "")).ok()
	equal(t, s.get(view).body, first.body)
	equal(t, s.get(views).names(), "big")
	equal(t, s.get("/namespaces/sales/tables").names(), "orders")

	s.post(views, "%s", newView("big", "")).fails(409, "AlreadyExists", "View already exists: sales.big")
	s.post(views, "%s", newView("orders", "")).fails(409, "AlreadyExists", "Table with same name already exists: sales.orders")
	const taken = "View with same name already exists: sales.big"
	s.post("/namespaces/sales/tables", "%s", newTable("big", `,"stage-create":true`)).fails(409, "AlreadyExists", taken)
	s.post("/namespaces/sales/tables/big", "{%s}", creation("", s.Dir+"/big")).fails(409, "AlreadyExists", taken)
	s.post("/tables/rename", "%s", renaming("sales.orders", "sales.big")).fails(409, "AlreadyExists", "Cannot rename sales.orders to sales.big. View already exists")
	s.post("/views/rename", "%s", renaming("sales.big", "sales.orders")).fails(409, "AlreadyExists", "Cannot rename sales.big to sales.orders. Table already exists")
	s.do(http.MethodDelete, "/namespaces/sales/tables/big?purgeRequested=true").fails(404, "NoSuchTable", "")
	s.do(http.MethodDelete, views+"/orders").fails(404, "NoSuchView", "")

	s.post(view, `{"requirements":[{"type":"assert-view-uuid","uuid":"0b8f3c1e-6a52-4c0d-9d55-3f1d2a7e9b10"}],"updates":[%s]}`,
		setProperty("a", "b")).fails(409, "CommitFailed", "Requirement failed")
	second := s.update(view, `{"action":"add-view-version","view-version":`+viewVersion("select 2")+`}`,
		`{"action":"set-current-view-version","view-version-id":-1}`).ok()
	equal(t, strings.Contains(second.body, `"current-version-id":2`), true)

	s.post("/views/rename", "%s", renaming("sales.big", "sales.large")).want(204)
	s.do(http.MethodHead, view).want(404)
	s.do(http.MethodDelete, views+"/large").want(204)
	s.post("/namespaces/sales/register-view", `{"name":"big","metadata-location":%q}`, s.entry("sales.orders").Location).fails(400, "IllegalArgument", "Cannot register")
	equal(t, s.post("/namespaces/sales/register-view", `{"name":"big","metadata-location":%q}`, second.Location).body, second.body)
}

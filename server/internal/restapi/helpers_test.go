package restapi_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/lakekit/lakekit/catalog"
	_ "github.com/lakekit/lakekit/catalog/rest"
	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/internal/testenv"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/server"
)

const (
	ordersPath = "/namespaces/sales/tables/orders"
	oneColumn  = `{"type":"struct","schema-id":0,"fields":[{"id":1,"name":"id","type":"long","required":false}]}`
)

// A scene is a server, as one caller sees it. Its Lake uses the catalog directly.
type scene struct {
	tabletest.Lake
	t           *testing.T
	url, caller string
}

func secretOf(name string) string { return name + strings.Repeat("-0123456789", 3) }

// newScene's caller may write everywhere. Its catalog is SQLite, except in [TestOnPostgres].
func newScene(t *testing.T, opts ...catalog.Option) scene {
	t.Parallel()
	uri := ""
	if strings.HasPrefix(t.Name(), "TestOnPostgres/") {
		uri = testenv.Postgres(t)
	}
	lake := tabletest.NewLakeAt(t, uri)
	return scene{lake, t, serve(t, lake.Reopen(opts...).Catalog), "admin"}
}

func newServer(t *testing.T, cat catalog.Catalog) *server.Server {
	tokens := []server.Token{
		{Name: "admin", Write: []string{"*"}},
		{Name: "seller", Write: []string{"sales", "a_b"}},
		{Name: "analyst", Read: []string{"sales"}},
		{Name: "european", Write: []string{"sales.eu"}},
	}
	for i := range tokens {
		tokens[i].Secret = secretOf(tokens[i].Name)
	}
	return tabletest.Must(server.New(cat, server.Tokens(tokens...)))(t)
}

func serve(t *testing.T, cat catalog.Catalog) string { return listen(t, newServer(t, cat)) }

func listen(t *testing.T, h http.Handler) string {
	s := httptest.NewServer(h)
	t.Cleanup(s.Close)
	return s.URL
}

func (s scene) as(caller string) scene {
	s.caller = caller
	return s
}

// client returns the lake as lakekit's REST client sees it.
func (s scene) client() tabletest.Lake {
	s.t.Helper()
	cat := tabletest.Must(catalog.Open(s.t.Context(), s.url,
		catalog.Properties(map[string]string{"token": secretOf(s.caller), "rest-page-size": "2"})))(s.t)
	s.t.Cleanup(func() { cat.Close() })
	return tabletest.LakeOf(s.t, cat)
}

func (s scene) entry(name string) *catalog.Entry {
	s.t.Helper()
	return tabletest.Must(s.Load(s.t.Context(), tabletest.Must(catalog.ParseIdent(name))(s.t)))(s.t)
}

// createAt makes a table of the namespace sales in any folder.
func (s scene) createAt(name, folder string) tabletest.Table {
	s.t.Helper()
	d := metadata.Definition{Schema: tabletest.Must(schema.Parse("id long"))(s.t), Location: folder}
	staged := tabletest.Must(s.Stage(s.t.Context(), catalog.Ident{Namespace: "sales", Table: name}, d))(s.t)
	tabletest.Must(s.Commit(s.t.Context(), staged, catalog.Change{}))(s.t)
	return s.Open(staged.Name.String())
}

func (s scene) request(method, path, body string) *http.Request {
	r := tabletest.Must(http.NewRequestWithContext(s.t.Context(), method, s.url+"/v1"+path, strings.NewReader(body)))(s.t)
	r.Header.Set("Authorization", "Bearer "+secretOf(s.caller))
	r.Header.Set("Content-Type", "application/json")
	return r
}

func (s scene) send(r *http.Request) reply {
	s.t.Helper()
	got := tabletest.Must(http.DefaultClient.Do(r))(s.t)
	defer got.Body.Close()
	body := tabletest.Must(io.ReadAll(got.Body))(s.t)
	answer := reply{t: s.t, asked: r.Method + " " + r.URL.RequestURI(), status: got.StatusCode, etag: got.Header.Get("ETag"), body: string(body)}
	if len(body) > 0 {
		if err := json.Unmarshal(body, &answer); err != nil {
			s.t.Fatalf("%s: %v in %s", answer.asked, err, body)
		}
	}
	return answer
}

func (s scene) do(method, path string) reply {
	s.t.Helper()
	return s.send(s.request(method, path, ""))
}

func (s scene) get(path string) reply {
	s.t.Helper()
	return s.do(http.MethodGet, path)
}

func (s scene) post(path, format string, args ...any) reply {
	s.t.Helper()
	return s.send(s.request(http.MethodPost, path, fmt.Sprintf(format, args...)))
}

// update commits updates that require nothing.
func (s scene) update(path string, updates ...string) reply {
	s.t.Helper()
	return s.post(path, `{"requirements":[],"updates":[%s]}`, strings.Join(updates, ","))
}

// A reply has the members of every answer.
type reply struct {
	t                 *testing.T
	asked, etag, body string
	status            int

	Error struct {
		Message, Type string
		Code          int
	}
	Location    string `json:"metadata-location"`
	Metadata    json.RawMessage
	Properties  map[string]string
	Namespaces  [][]string
	Identifiers []struct{ Name string }
	Next        *string `json:"next-page-token"`
	Endpoints   []string
}

func (r reply) want(status int) reply {
	r.t.Helper()
	if r.status != status {
		r.t.Fatalf("%s: got %d, want %d: %s", r.asked, r.status, status, r.body)
	}
	return r
}

func (r reply) ok() reply {
	r.t.Helper()
	return r.want(http.StatusOK)
}

// fails checks an error's status and type, and how its message starts.
func (r reply) fails(status int, exception, message string) {
	r.t.Helper()
	if e := r.Error; r.status != status || e.Code != status || e.Type != exception+"Exception" || !strings.HasPrefix(e.Message, message) {
		r.t.Errorf("%s: got %d %s, want %d %sException %q", r.asked, r.status, r.body, status, exception, message)
	}
}

func (r reply) forbidden() {
	r.t.Helper()
	r.fails(http.StatusForbidden, "Forbidden", "")
}

func (r reply) table() *metadata.Table {
	r.t.Helper()
	return tabletest.Must(metadata.Parse(r.ok().Metadata))(r.t)
}

// names spells a listing on one line.
func (r reply) names() string {
	r.t.Helper()
	var names []string
	for _, levels := range r.ok().Namespaces {
		names = append(names, strings.Join(levels, ">"))
	}
	for _, id := range r.Identifiers {
		names = append(names, id.Name)
	}
	return strings.Join(names, " ")
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func setProperty(key, value string) string {
	return fmt.Sprintf(`{"action":"set-properties","updates":{%q:%q}}`, key, value)
}

func setLocation(location string) string {
	return fmt.Sprintf(`{"action":"set-location","location":%q}`, location)
}

func addSnapshot(manifestList string) string {
	return fmt.Sprintf(`{"action":"add-snapshot","snapshot":{"snapshot-id":7,"sequence-number":99,"timestamp-ms":%d,
		"manifest-list":%q,"summary":{"operation":"append"}}}`, time.Now().UnixMilli(), manifestList)
}

// creation is the part of a commit that makes a table of one column.
func creation(uuid, location string) string {
	return fmt.Sprintf(`"requirements":[{"type":"assert-create"}],"updates":[
		{"action":"assign-uuid","uuid":%q}, {"action":"upgrade-format-version","format-version":2},
		{"action":"add-schema","schema":%s}, {"action":"set-current-schema","schema-id":-1},
		{"action":"add-spec","spec":{"spec-id":0,"fields":[]}}, {"action":"set-default-spec","spec-id":-1},
		{"action":"add-sort-order","sort-order":{"order-id":0,"fields":[]}}, {"action":"set-default-sort-order","sort-order-id":-1}, %s]`,
		cmp.Or(uuid, "0b8f3c1e-6a52-4c0d-9d55-3f1d2a7e9b10"), oneColumn, setLocation(location))
}

// newTable and newView are requests to create. More starts with a comma.
func newTable(name, more string) string {
	return fmt.Sprintf(`{"name":%q,"schema":%s%s}`, name, oneColumn, more)
}

func newView(name, more string) string {
	return fmt.Sprintf(`{"name":%q,"schema":%s,"view-version":%s%s}`, name, oneColumn, viewVersion("select 1"), more)
}

func viewVersion(query string) string {
	return fmt.Sprintf(`{"version-id":1,"timestamp-ms":%d,"schema-id":0,"summary":{},"default-namespace":["sales"],
		"representations":[{"type":"sql","dialect":"spark","sql":%q}]}`, time.Now().UnixMilli(), query)
}

func renaming(from, to string) string {
	spell := func(name string) string {
		namespace, table, _ := strings.Cut(name, ".")
		return fmt.Sprintf(`{"namespace":[%q],"name":%q}`, namespace, table)
	}
	return fmt.Sprintf(`{"source":%s,"destination":%s}`, spell(from), spell(to))
}

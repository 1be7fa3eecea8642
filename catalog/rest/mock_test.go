package rest_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/catalog/catalogtest"
	_ "github.com/lakekit/lakekit/catalog/rest"
	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
)

const ordersPath = "/v1/namespaces/sales/tables/orders"

// A mock serves one table, one request at a time.
type mock struct {
	*httptest.Server
	mu      sync.Mutex
	meta    *metadata.Table
	version int
	extra   string // more members for the reply to a load
	log     []string
}

// newMock serves each request by its handler, unless that returns false.
func newMock(t *testing.T, handle func(m *mock, w http.ResponseWriter, r *http.Request) bool) *mock {
	columns := tabletest.Must(schema.Parse("id long"))(t)
	m := &mock{meta: tabletest.Must(metadata.New(metadata.Definition{Schema: columns, Location: "mem://t"}))(t)}
	m.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.log = append(m.log, r.Method+" "+r.RequestURI)
		switch {
		case handle(m, w, r):
		case r.URL.Path == "/v1/config":
			fmt.Fprint(w, `{"defaults":{},"overrides":{}}`)
		case r.URL.Path != ordersPath:
			w.WriteHeader(http.StatusNotFound)
		case r.Method == http.MethodPost && m.commit(r) != nil:
			w.WriteHeader(http.StatusConflict)
		case r.Header.Get("If-None-Match") == fmt.Sprint(m.version):
			m.log[len(m.log)-1] += " unchanged"
			w.WriteHeader(http.StatusNotModified)
		default:
			text, _ := m.meta.Encode(nil)
			w.Header().Set("ETag", fmt.Sprint(m.version))
			fmt.Fprintf(w, `{"metadata-location":"mem://t/%d","metadata":%s%s}`, m.version, text, m.extra)
		}
	}))
	t.Cleanup(m.Close)
	return m
}

func (m *mock) commit(r *http.Request) error {
	var body map[string][]jsontext.Value
	if err := json.UnmarshalRead(r.Body, &body); err != nil {
		return err
	}
	for _, raw := range body["requirements"] {
		requirement, err := metadata.DecodeRequirement(raw)
		if err != nil || m.meta.Check(requirement) != nil {
			return catalog.ErrConflict
		}
	}
	var updates []metadata.Update
	for _, raw := range body["updates"] {
		update, err := metadata.DecodeUpdate(raw)
		if err != nil {
			return err
		}
		updates = append(updates, update)
	}
	next, err := m.meta.Apply(fmt.Sprint("mem://t/", m.version), time.Now(), updates...)
	if err == nil {
		m.meta, m.version = next, m.version+1
	}
	return err
}

func readAll(r *http.Request) string {
	body, _ := io.ReadAll(r.Body)
	return string(body)
}

func open(t *testing.T, uri string, properties map[string]string, options ...catalog.Option) catalog.Catalog {
	t.Helper()
	cat := tabletest.Must(catalog.Open(t.Context(), uri, append(options, catalog.Properties(properties))...))(t)
	t.Cleanup(func() { cat.Close() })
	return cat
}

func wantError(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestConfigAndPaging(t *testing.T) {
	const root = "/v1/w/1/namespaces"
	m := newMock(t, func(_ *mock, w http.ResponseWriter, r *http.Request) bool {
		fmt.Fprint(w, map[string]string{
			"/v1/config?warehouse=my%20lake": `{"defaults":{"prefix":"no","rest-page-size":"9"},"overrides":{"prefix":"w/1"},
				"endpoints":["GET /v1/{prefix}/namespaces","GET /v1/{prefix}/namespaces/{namespace}/tables"]}`,
			root + "?pageSize=1&pageToken=":                      `{"namespaces":[["z"]],"next-page-token":"a+b"}`,
			root + "?pageSize=1&pageToken=a%2Bb":                 `{"namespaces":[["a"]],"next-page-token":null}`,
			root + "?parent=z&pageSize=1&pageToken=":             `{"namespaces":[["z"],["a"]]}`,
			root + "?parent=a&pageSize=1&pageToken=":             `{"namespaces":[["a","b c"]]}`,
			root + "?parent=a%1Fb%20c&pageSize=1&pageToken=":     `{}`,
			root + "/a%1Fb%20c/tables?pageSize=1&pageToken=":     `{"identifiers":[],"next-page-token":"more"}`,
			root + "/a%1Fb%20c/tables?pageSize=1&pageToken=more": `{"identifiers":[{"namespace":["a","b c"],"name":"t"}]}`,
			root + "/z/tables?pageSize=1&pageToken=":             `{"next-page-token":"1"}`,
			root + "/z/tables?pageSize=1&pageToken=1":            `{"next-page-token":"1"}`,
		}[r.RequestURI])
		return true
	})
	cat, ctx := open(t, m.URL+"/", map[string]string{"prefix": "mine", "rest-page-size": "1"}, catalog.Warehouse("my lake")), t.Context()
	equal(t, tabletest.Must(cat.Namespaces(ctx))(t), []string{"a", "a.b c", "z"})
	equal(t, tabletest.Must(cat.Tables(ctx, "a.b c"))(t), []catalog.Ident{{Namespace: "a.b c", Table: "t"}})
	_, err := cat.Tables(ctx, "z")
	tabletest.WantError(t, err, "circle")
	wantError(t, cat.Drop(ctx, catalogtest.Orders), errors.ErrUnsupported)
}

func TestUnchangedTableIsNotSentAgain(t *testing.T) {
	m := newMock(t, func(*mock, http.ResponseWriter, *http.Request) bool { return false })
	cat, ctx := open(t, m.URL, nil), t.Context()
	base := tabletest.Must(cat.Load(ctx, catalogtest.Orders))(t)
	next := tabletest.Must(cat.Commit(ctx, base, catalogtest.Append(base, 1)))(t)
	equal(t, tabletest.Must(cat.Load(ctx, catalogtest.Orders))(t).Metadata == next.Metadata, true)
	equal(t, m.log[1:], []string{"GET " + ordersPath, "POST " + ordersPath, "GET " + ordersPath + " unchanged"})
}

func TestStatusesOfACommit(t *testing.T) {
	for status, want := range map[int]struct {
		refusal string
		looks   bool // for its own commit, before it is sent again
	}{
		400: {refusal: "why"}, 401: {refusal: "token or credential"}, 403: {refusal: "403"}, 404: {refusal: "no such table"},
		409: {refusal: "commit conflict"}, 419: {refusal: "419"}, 429: {},
		200: {looks: true}, 408: {looks: true}, 500: {looks: true}, 502: {looks: true}, 503: {looks: true}, 504: {looks: true},
	} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			t.Parallel()
			m := newMock(t, func(m *mock, w http.ResponseWriter, _ *http.Request) bool {
				if len(m.log) != 3 {
					return false
				}
				w.WriteHeader(status)
				fmt.Fprint(w, `{"error":{"message":"why"}}`)
				return true
			})
			cat := open(t, m.URL, nil)
			base := tabletest.Must(cat.Load(t.Context(), catalogtest.Orders))(t)
			_, err := cat.Commit(t.Context(), base, catalogtest.Append(base, 1))
			equal(t, errors.Is(err, catalog.ErrUnknown), false)
			if equal(t, m.meta.HasSnapshot(1), want.refusal == ""); want.refusal != "" {
				tabletest.WantError(t, err, want.refusal)
				return
			}
			wantError(t, err, nil)
			equal(t, strings.HasPrefix(m.log[3], "GET"), want.looks)
		})
	}
}

func TestADropIsNotSentTwice(t *testing.T) {
	m := newMock(t, func(_ *mock, w http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodDelete {
			w.WriteHeader(http.StatusBadGateway)
		}
		return r.Method == http.MethodDelete
	})
	wantError(t, open(t, m.URL, nil).Drop(t.Context(), catalogtest.Orders), catalog.ErrUnknown)
	equal(t, m.log[1:], []string{"DELETE " + ordersPath + "?purgeRequested=false"})
}

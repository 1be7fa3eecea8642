package restapi_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/catalog/catalogtest"
	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/storage"
)

func TestRefusedCommits(t *testing.T) {
	s := newScene(t)
	s.Create("sales.orders", "id long").Add("1")
	before := s.entry("sales.orders")
	for requirement, message := range map[string]string{
		`"assert-table-uuid","uuid":"0b8f3c1e-6a52-4c0d-9d55-3f1d2a7e9b10"`:  "UUID does not match",
		`"assert-current-schema-id","current-schema-id":5`:                   "current schema changed",
		`"assert-last-assigned-field-id","last-assigned-field-id":5`:         "last assigned field id changed",
		`"assert-last-assigned-partition-id","last-assigned-partition-id":5`: "last assigned partition id changed",
		`"assert-default-spec-id","default-spec-id":5`:                       "default partition spec changed",
		`"assert-ref-snapshot-id","ref":"main","snapshot-id":null`:           "",
	} {
		s.post(ordersPath, `{"requirements":[{"type":%s}],"updates":[%s]}`, requirement, setProperty("a", "b")).
			fails(409, "CommitFailed", "Requirement failed: "+message)
	}
	s.update(ordersPath, fmt.Sprintf(`{"action":"remove-snapshots","snapshot-ids":[%d]}`, before.Metadata.Refs[metadata.Main].SnapshotID)).
		fails(409, "CommitFailed", "")
	s.post(ordersPath, `{"requirements":[{"type":"assert-luck"}]}`).fails(400, "IllegalArgument", "")
	s.update(ordersPath, `{"action":"shuffle"}`).fails(400, "IllegalArgument", "")
	s.update(ordersPath, `{"action":"set-current-schema","schema-id":9}`).fails(400, "IllegalArgument", "")
	s.update(ordersPath, `{"action":"assign-uuid","uuid":"0b8f3c1e-6a52-4c0d-9d55-3f1d2a7e9b10"}`).fails(409, "CommitFailed", "")
	equal(t, s.update(ordersPath).ok().Location, before.Location)
}

// A hookedStore calls a function before it creates each file.
type hookedStore struct {
	storage.Store
	hook func(context.Context) error
}

func (s hookedStore) Create(ctx context.Context, location string) (storage.Writer, error) {
	if err := s.hook(ctx); err != nil {
		return nil, err
	}
	return s.Store.Create(ctx, location)
}

// hooked returns the lake's catalog with a hook before each metadata file.
func (s scene) hooked(hook func(context.Context) error) catalog.Catalog {
	return s.Reopen(catalog.Store(hookedStore{storage.New(nil), hook})).Catalog
}

func TestALostSwapIsRetried(t *testing.T) {
	s := newScene(t)
	s.Create("sales.orders", "id long")
	base := s.entry("sales.orders")
	rival := sync.OnceValue(func() error {
		_, err := s.Commit(t.Context(), base, catalogtest.Set("rival", "first"))
		return err
	})
	s.url = serve(t, s.hooked(func(context.Context) error { return rival() }))
	got := s.update(ordersPath, setProperty("client", "second")).table().Properties
	equal(t, got["rival"]+" "+got["client"], "first second")
}

func TestACommitOutlivesItsClient(t *testing.T) {
	s := newScene(t)
	s.Create("sales.orders", "id long")
	client, hangUp := context.WithCancel(t.Context())
	requests, served := make(chan context.Context, 1), make(chan struct{})
	handler := newServer(t, s.hooked(func(ctx context.Context) error {
		hangUp()
		<-(<-requests).Done() // the server has noticed
		return ctx.Err()
	}))
	s.url = listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer close(served)
		requests <- r.Context()
		handler.ServeHTTP(w, r)
	}))
	r := s.request(http.MethodPost, ordersPath, `{"updates":[`+setProperty("made", "yes")+`]}`)
	if _, err := http.DefaultClient.Do(r.WithContext(client)); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v, want a client that hung up", err)
	}
	<-served
	equal(t, s.entry("sales.orders").Metadata.Properties["made"], "yes")
}

// A doubtfulCatalog commits, and then cannot tell that it has.
type doubtfulCatalog struct{ catalog.Served }

func (c doubtfulCatalog) WithStore(s storage.Store) catalog.Served {
	return doubtfulCatalog{c.Served.WithStore(s)}
}

func (c doubtfulCatalog) CommitAll(ctx context.Context, changes []catalog.TableChange) ([]*catalog.Entry, error) {
	_, err := c.Served.CommitAll(ctx, changes)
	return nil, errors.Join(err, catalog.ErrConflict, catalog.ErrTableExists, catalog.NewUnknownError("", errors.New("no reply")))
}

func TestOnlyARefusalIsAConflict(t *testing.T) {
	s := newScene(t)
	s.Create("sales.orders", "id long")
	s.url = serve(t, s.hooked(func(context.Context) error { return errors.New("the disk is full") }))
	s.update(ordersPath, setProperty("a", "b")).want(500)

	s.url = serve(t, doubtfulCatalog{s.Reopen().Catalog.(catalog.Served)})
	s.update(ordersPath, setProperty("a", "b")).fails(500, "CommitStateUnknown", "")
	s.transact(change("orders", setProperty("a", "c"))).fails(500, "CommitStateUnknown", "")
	// lakekit's client then looks for its commit.
	viaREST := s.client().Open("sales.orders")
	viaREST.Add("1")
	equal(t, len(viaREST.Rows()), 1)
}

func changeWith(name, members string) string {
	return fmt.Sprintf(`{"identifier":{"namespace":["sales"],"name":%q},%s}`, name, members)
}

func change(name, update string) string { return changeWith(name, `"updates":[`+update+`]`) }

func transaction(changes ...string) string {
	return `{"table-changes":[` + strings.Join(changes, ",") + `]}`
}

func (s scene) transact(changes ...string) reply {
	s.t.Helper()
	return s.post("/transactions/commit", "%s", transaction(changes...))
}

func TestTransactions(t *testing.T) {
	s := newScene(t)
	s.Create("sales.a", "id long")
	s.Create("sales.b", "id long")
	set, create := setProperty("n", "1"), changeWith("c", creation("", s.Dir+"/c"))
	before := s.entry("sales.a").Location
	s.transact(change("a", set), create, changeWith("b", `"requirements":[{"type":"assert-current-schema-id","current-schema-id":5}]`)).
		fails(409, "CommitFailed", "Requirement failed: current schema changed")
	s.transact(change("a", set), change("none", set), change("b", set)).fails(404, "NoSuchTable", "Table does not exist: sales.none")
	s.transact(change("a", set), changeWith("b", creation("", s.Dir+"/b"))).fails(409, "CommitFailed", "Requirement failed: table already exists")
	s.transact(change("a", set), change("a", set)).fails(400, "IllegalArgument", "")
	equal(t, s.entry("sales.a").Location, before)
	s.do(http.MethodHead, "/namespaces/sales/tables/c").want(404)

	s.transact(change("b", set), create, change("a", set)).want(204)
	equal(t, s.entry("sales.a").Metadata.Properties["n"]+s.entry("sales.b").Metadata.Properties["n"], "11")
	s.Open("sales.c").Add("1")
}

func TestRivalTransactionsLoseNothing(t *testing.T) {
	s := newScene(t)
	names := []string{"a", "b"}
	for _, name := range names {
		s.Create("sales."+name, "id long")
	}
	urls, had := []string{s.url, serve(t, s.Reopen().Catalog)}, len(s.entry("sales.a").Metadata.Properties)
	const rivals = 12
	var group errgroup.Group
	for i := range rivals {
		s.url = urls[i/2%2]
		set := setProperty(fmt.Sprint("rival", i), "here")
		r := s.request(http.MethodPost, "/transactions/commit", transaction(change(names[i%2], set), change(names[1-i%2], set)))
		group.Go(func() error {
			got, err := http.DefaultClient.Do(r)
			if err == nil {
				equal(t, got.StatusCode, 204)
				err = got.Body.Close()
			}
			return err
		})
	}
	tabletest.Must(0, group.Wait())(t)
	for _, name := range names {
		equal(t, len(s.entry("sales."+name).Metadata.Properties), had+rivals)
	}
}

package catalogtest

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/lakekit/lakekit/catalog"
)

// A Connector opens the pointers of the catalog that has a name in a database.
type Connector func(uri, name string) (catalog.ServedPointers, error)

// A servedLake is a Lake whose catalog is [catalog.Served].
type servedLake struct {
	*Lake
	cat     catalog.Served
	connect Connector
}

func newServedLake(t *testing.T, uri string, connect Connector) servedLake {
	l := NewLake(t, uri)
	return servedLake{l, l.Served(l.Catalog), connect}
}

// Served ends the test unless a catalog is [catalog.Served].
func (l *Lake) Served(cat catalog.Catalog) catalog.Served {
	l.Helper()
	served, ok := cat.(catalog.Served)
	if !ok {
		l.Fatalf("%T cannot be served", cat)
	}
	return served
}

func (l servedLake) faulty(faults ...Fault) catalog.Served {
	p, err := l.connect(l.URI, catalog.DefaultName)
	l.Check(err)
	return l.Served(l.WithFaults(p, faults...))
}

// token ends the test unless the error is an unknown outcome.
func (l servedLake) token(err error) string {
	l.Helper()
	unknown, ok := errors.AsType[*catalog.UnknownError](err)
	if !ok {
		l.Fatalf("got %v, want an unknown outcome", err)
	}
	return unknown.Token
}

func (l *Lake) wantResolved(token string, want bool) {
	l.Helper()
	committed, err := l.Open().Resolve(l.Context(), token)
	l.Check(err)
	Equal(l, committed, want)
}

func (l servedLake) properties(namespace string) map[string]string {
	l.Helper()
	properties, err := l.cat.NamespaceProperties(l.Context(), namespace)
	l.Check(err)
	return properties
}

func namespaceProperties(l servedLake) {
	ctx, cat := l.Context(), l.cat
	for _, missing := range []string{"sales", "", "a\x00b"} {
		_, err := cat.NamespaceProperties(ctx, missing)
		l.WantError(err, catalog.ErrNoNamespace)
		l.WantError(cat.UpdateNamespace(ctx, missing, map[string]string{"k": "v"}, nil), catalog.ErrNoNamespace)
	}
	l.WantError(cat.CreateNamespaceWith(ctx, "a..b", nil), catalog.ErrName)

	longest := strings.Repeat("é", 1000)
	l.Check(cat.CreateNamespaceWith(ctx, "sales.eu", map[string]string{"owner": "'; --", "empty": "", "old": "1"}))
	l.WantError(cat.CreateNamespaceWith(ctx, "sales.eu", map[string]string{"other": "x"}), catalog.ErrNamespaceExists)
	l.Check(cat.UpdateNamespace(ctx, "sales.eu", map[string]string{"old": "2", "long": longest}, []string{"empty", "absent", "exists"}))
	want := map[string]string{"owner": "'; --", "old": "2", "long": longest}
	Equal(l.Lake, l.properties("sales.eu"), want)

	for _, bad := range []map[string]string{
		{"k": longest + "e"}, {strings.Repeat("k", 256): "v"}, {"": "v"}, {"k": "a\x00b"}, {"k": "\xff"}, {"exists": "false"},
	} {
		l.WantError(cat.UpdateNamespace(ctx, "sales.eu", bad, []string{"owner"}), catalog.ErrProperty)
		l.WantError(cat.CreateNamespaceWith(ctx, "bad", bad), catalog.ErrProperty)
	}
	Equal(l.Lake, l.properties("sales.eu"), want)

	// A parent exists through its child, and by itself once it has been updated.
	Equal(l.Lake, l.properties("sales"), nil)
	_, err := cat.NamespaceProperties(ctx, "sale")
	l.WantError(err, catalog.ErrNoNamespace)
	l.WantError(cat.CreateNamespaceWith(ctx, "sales", nil), catalog.ErrNamespaceExists)
	l.Check(cat.UpdateNamespace(ctx, "sales", map[string]string{"k": "v"}, nil))
	l.Check(cat.UpdateNamespace(ctx, "sales", nil, []string{"k"}))
	l.Check(cat.DropNamespace(ctx, "sales.eu"))
	Equal(l.Lake, l.namespaces(), []string{"sales"})
	l.Check(cat.CreateNamespaceWith(ctx, "sales.eu", nil))
	Equal(l.Lake, l.properties("sales.eu"), nil)
}

func rivalNamespaces(l servedLake) {
	var rivals errgroup.Group
	errs := make([]error, 4)
	for i := range errs {
		cat := l.Served(l.Open())
		rivals.Go(func() error {
			errs[i] = cat.CreateNamespaceWith(l.Context(), "sales", map[string]string{fmt.Sprint("creator", i): ""})
			return cat.UpdateNamespace(l.Context(), "sales", map[string]string{fmt.Sprint("updater", i): ""}, nil)
		})
	}
	l.Check(rivals.Wait())
	want := map[string]string{}
	for i, err := range errs {
		if want[fmt.Sprint("updater", i)] = ""; err == nil {
			want[fmt.Sprint("creator", i)] = ""
		} else {
			l.WantError(err, catalog.ErrNamespaceExists)
		}
	}
	Equal(l.Lake, len(want), len(errs)+1)
	Equal(l.Lake, l.properties("sales"), want)
}

func reregistering(l servedLake) {
	ctx := l.Context()
	first := l.Create(Orders)
	second := l.Commit(first, Append(first, 1))
	for _, name := range []catalog.Ident{Orders, Orders, items} {
		_, err := l.cat.Reregister(ctx, name, first.Location)
		l.Check(err)
		Equal(l.Lake, l.Load(name).Location, first.Location)
	}
	_, err := l.faulty(loseRequest, loseReply(nil)).Reregister(ctx, Orders, second.Location)
	l.Check(err)
	Equal(l.Lake, l.History(Orders), []int64{1})

	// The rival's log names the first file, which must not be taken for this swap's work.
	_, err = l.faulty(instead(func() { l.Commit(second, Append(second, 2)) })).Reregister(ctx, Orders, first.Location)
	l.WantError(err, catalog.ErrUnknown)
}

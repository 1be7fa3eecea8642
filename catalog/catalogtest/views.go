package catalogtest

import (
	"path"
	"strings"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/metadata"
)

var recent = catalog.Ident{Namespace: "sales", Table: "recent"}

func (l servedLake) newView() *metadata.View {
	l.Helper()
	d, err := metadata.DecodeViewDefinition([]byte(`{
		"name": "recent",
		"schema": {"type": "struct", "schema-id": 0, "fields": [{"id": 1, "name": "id", "type": "long", "required": false}]},
		"view-version": {"version-id": 1, "timestamp-ms": 1, "schema-id": 0, "summary": {}, "default-namespace": ["sales"],
			"representations": [{"type": "sql", "dialect": "spark", "sql": "SELECT id FROM orders"}]},
		"properties": {}}`))
	l.Check(err)
	d.Location = catalog.NewFolder(warehouse, "view")
	view, err := metadata.NewView(d)
	l.Check(err)
	return view
}

func (l servedLake) createView(name catalog.Ident) *catalog.ViewEntry {
	l.Helper()
	entry, err := l.cat.CreateView(l.Context(), name, l.newView())
	l.Check(err)
	return entry
}

func (l servedLake) loadView(name catalog.Ident) *catalog.ViewEntry {
	l.Helper()
	entry, err := l.cat.LoadView(l.Context(), name)
	l.Check(err)
	return entry
}

func (l servedLake) views(namespace string) []catalog.Ident {
	l.Helper()
	names, err := l.cat.Views(l.Context(), namespace)
	l.Check(err)
	return names
}

// mark returns the change that gives a view a property.
func (l servedLake) mark(key string) catalog.ViewChange {
	l.Helper()
	update, err := metadata.DecodeViewUpdate([]byte(`{"action": "set-properties", "updates": {"` + key + `": ""}}`))
	l.Check(err)
	return catalog.ViewChange{Updates: []metadata.ViewUpdate{update}}
}

func (l servedLake) rivalMarks(keys ...string) func() {
	return func() {
		for _, key := range keys {
			_, err := l.cat.CommitView(l.Context(), l.loadView(recent), l.mark(key))
			l.Check(err)
		}
	}
}

func viewLife(l servedLake) {
	ctx, cat := l.Context(), l.cat
	_, err := cat.LoadView(ctx, recent)
	l.WantError(err, catalog.ErrNoView)
	_, err = cat.Views(ctx, "sales")
	l.WantError(err, catalog.ErrNoNamespace)

	first := l.createView(recent)
	l.rivalMarks("rival")()
	third, err := cat.CommitView(ctx, first, l.mark("stale"))
	l.Check(err)
	Equal(l.Lake, l.loadView(recent).Metadata.Properties, map[string]string{"rival": "", "stale": ""})
	Equal(l.Lake, strings.HasPrefix(path.Base(third.Location), "00002-"), true)
	l.wantFiles(3)
	l.WantError(cat.DropNamespace(ctx, "sales"), catalog.ErrNamespaceNotEmpty)

	l.WantError(cat.RenameView(ctx, recent, totals), catalog.ErrNoNamespace)
	l.WantError(cat.RenameView(ctx, recent, catalog.Ident{Namespace: "sales"}), catalog.ErrName)
	l.Check(cat.RenameView(ctx, recent, items))
	_, err = cat.CommitView(ctx, third, l.mark("late"))
	l.WantError(err, catalog.ErrNoView)
	l.createView(recent)
	_, err = cat.CommitView(ctx, third, l.mark("late"))
	l.WantError(err, catalog.ErrConflict)
	Equal(l.Lake, l.views("sales"), []catalog.Ident{items, recent})

	l.Check(cat.DropView(ctx, items))
	l.WantError(cat.DropView(ctx, items), catalog.ErrNoView)
	_, err = cat.RegisterView(ctx, totals, third.Location)
	l.Check(err)
	Equal(l.Lake, l.loadView(totals).Metadata.UUID, first.Metadata.UUID)
	l.wantFiles(4)
}

func sharedNames(l servedLake) {
	ctx, cat := l.Context(), l.cat
	lateTable := l.Stage(recent, nil)
	table, view := l.Create(items), l.createView(totals)
	l.Create(Orders)
	l.createView(recent)
	for name, taken := range map[catalog.Ident]error{Orders: catalog.ErrTableExists, recent: catalog.ErrViewExists} {
		_, err := cat.Stage(ctx, name, metadata.Definition{Schema: table.Metadata.Schema()})
		l.WantError(err, taken)
		_, err = cat.Register(ctx, name, table.Location)
		l.WantError(err, taken)
		_, err = cat.CreateView(ctx, name, l.newView())
		l.WantError(err, taken)
		_, err = cat.RegisterView(ctx, name, view.Location)
		l.WantError(err, taken)
		l.WantError(cat.Rename(ctx, items, name), taken)
		l.WantError(cat.RenameView(ctx, totals, name), taken)
	}
	_, err := cat.Commit(ctx, lateTable, catalog.Change{})
	l.WantError(err, catalog.ErrViewExists)
	_, err = cat.Reregister(ctx, recent, table.Location)
	l.WantError(err, catalog.ErrViewExists)

	free := catalog.Ident{Namespace: "sales", Table: "free"}
	_, err = cat.Load(ctx, recent)
	for _, err := range []error{err, cat.Drop(ctx, recent), cat.Rename(ctx, recent, free)} {
		l.WantError(err, catalog.ErrNoTable)
		l.WantError(err, catalog.ErrIsView)
	}
	_, err = cat.LoadView(ctx, Orders)
	for _, err := range []error{err, cat.DropView(ctx, Orders), cat.RenameView(ctx, Orders, free)} {
		l.WantError(err, catalog.ErrNoView)
		l.WantError(err, catalog.ErrIsTable)
	}
	_, err = l.faulty(after(func() { l.Create(free) })).CreateView(ctx, free, l.newView())
	l.WantError(err, catalog.ErrTableExists)
	Equal(l.Lake, l.tables(""), []catalog.Ident{free, items, Orders})
	Equal(l.Lake, l.views(""), []catalog.Ident{recent, totals})
	l.wantFiles(5)
}

func lostViewReplies(l servedLake) {
	ctx := l.Context()
	_, err := l.faulty(loseRequest, loseReply(l.rivalMarks("a"))).CreateView(ctx, recent, l.newView())
	l.Check(err)
	commit := func(key string, faults ...Fault) error {
		_, err := l.faulty(faults...).CommitView(ctx, l.loadView(recent), l.mark(key))
		return err
	}
	l.Check(commit("b", loseRequest, loseReply(nil)))
	l.Check(commit("c", instead(l.rivalMarks("d"))))
	l.wantFiles(5)
	// Nothing in a later version says which file it was made from.
	l.token(commit("e", loseReply(l.rivalMarks("f"))))
	l.wantFiles(7)

	token := l.token(commit("g", instead(func() { l.Check(l.cat.RenameView(ctx, recent, items)) })))
	l.Check(l.cat.RenameView(ctx, items, recent))
	l.wantResolved(token, true)
	Equal(l.Lake, l.loadView(recent).Metadata.Properties, map[string]string{"a": "", "b": "", "c": "", "d": "", "e": "", "f": "", "g": ""})
}

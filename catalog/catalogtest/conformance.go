package catalogtest

import (
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/metadata"
)

// Orders is a name for a test's table.
var Orders = catalog.Ident{Namespace: "sales", Table: "orders"}

func (l *Lake) tables(namespace string) []catalog.Ident {
	l.Helper()
	names, err := l.Catalog.Tables(l.Context(), namespace)
	l.Check(err)
	return names
}

func (l *Lake) namespaces() []string {
	l.Helper()
	names, err := l.Catalog.Namespaces(l.Context())
	l.Check(err)
	return names
}

// metadataFiles lists every file in the store, or else those that a server has logged for Orders.
func (l *Lake) metadataFiles() (files []string) {
	l.Helper()
	if !l.serverWrites {
		return l.Store.Locations()
	}
	current := l.Load(Orders)
	log, err := current.Metadata.MetadataLog()
	l.Check(err)
	for _, entry := range log {
		files = append(files, entry.File)
	}
	return append(files, current.Location)
}

func emptyDatabase(l *Lake) {
	ctx, cat := l.Context(), l.Catalog
	Equal(l, l.tables(""), nil)
	Equal(l, l.namespaces(), nil)
	_, err := cat.Tables(ctx, "sales")
	l.WantError(err, catalog.ErrNoNamespace)
	l.WantError(cat.DropNamespace(ctx, "sales"), catalog.ErrNoNamespace)
	l.WantError(cat.Drop(ctx, Orders), catalog.ErrNoTable)
	l.WantError(cat.Rename(ctx, Orders, Orders), catalog.ErrNoTable)
	_, err = cat.Load(ctx, Orders)
	l.WantError(err, catalog.ErrNoTable)
}

func stagedCreate(l *Lake) {
	staged, rival := l.Stage(Orders, nil), l.Stage(Orders, nil)
	if Equal(l, l.tables(""), nil); !l.serverWrites {
		Equal(l, l.namespaces(), nil)
	}
	created := l.Commit(staged, Append(staged, 1))
	next := l.Commit(created, Append(created, 2))
	Equal(l, l.History(Orders), []int64{1, 2})
	Equal(l, l.tables("sales"), []catalog.Ident{Orders})
	if name := path.Base(next.Location); !regexp.MustCompile(`^00001-[-0-9a-f]{36}\.metadata\.json$`).MatchString(name) {
		l.Errorf("the second metadata file is named %s", name)
	}

	_, err := l.Catalog.Commit(l.Context(), rival, catalog.Change{})
	l.WantError(err, catalog.ErrTableExists)
	_, err = l.Catalog.Stage(l.Context(), Orders, metadata.Definition{Schema: staged.Metadata.Schema()})
	l.WantError(err, catalog.ErrTableExists)
	Equal(l, l.metadataFiles(), []string{created.Location, next.Location})
}

func oddNames(l *Lake) {
	inWarehouse := regexp.MustCompile(`^` + warehouse + `(/[-\w]{1,100}){2}$`)
	folders := map[string]bool{}
	names := []string{"my t", "my_t", "MY_T", "..", "a/b", "../../x", `'; DROP TABLE iceberg_tables; --`, "5%#$1", strings.Repeat("é", 255)}
	if l.serverWrites { // which makes folders of them as they are
		names = []string{"my t", "my+t", "my_t", "MY_T", "a/b", `'; DROP TABLE iceberg_tables; --`, "5%#$1?", "é"}
	}
	for _, text := range names {
		name := catalog.Ident{Namespace: strings.ReplaceAll(text, ".", "\\"), Table: text}
		folder := l.Create(name).Metadata.Location
		if !l.serverWrites && (!inWarehouse.MatchString(folder) || folders[strings.ToLower(folder)]) {
			l.Errorf("table %s is in %s", name, folder)
		}
		folders[strings.ToLower(folder)] = true
		Equal(l, l.tables(name.Namespace), []catalog.Ident{name})
	}
	for _, text := range []string{"", "a\x00b", "\xff", strings.Repeat("x", 256)} {
		_, err := l.Catalog.Stage(l.Context(), catalog.Ident{Namespace: "n", Table: text}, metadata.Definition{})
		l.WantError(err, catalog.ErrName)
		l.WantError(l.Catalog.CreateNamespace(l.Context(), text), catalog.ErrName)
	}
}

func refusedNames(l *Lake) {
	ctx, cat := l.Context(), l.Catalog
	definition := metadata.Definition{Schema: l.Create(Orders).Metadata.Schema()}
	for _, text := range []string{"my t", "sales.eu", "a/b", "*", "orders ", `'; --`, "é", "a\x00b", strings.Repeat("x", 256)} {
		odd := catalog.Ident{Namespace: Orders.Namespace, Table: text}
		_, err := cat.Stage(ctx, odd, definition)
		l.WantError(err, catalog.ErrName)
		l.WantError(cat.Rename(ctx, Orders, odd), catalog.ErrName)
		l.WantError(cat.CreateNamespace(ctx, text), catalog.ErrName)
	}
	Equal(l, l.tables(""), []catalog.Ident{Orders})
}

func flatNamespaces(l *Lake) {
	ctx, cat := l.Context(), l.Catalog
	l.Check(cat.CreateNamespace(ctx, "s_les"))
	l.WantError(cat.CreateNamespace(ctx, "s_les"), catalog.ErrNamespaceExists)
	l.Create(Orders)
	Equal(l, l.namespaces(), []string{"s_les", "sales"})
	Equal(l, l.tables("s_les"), nil)
	l.Check(cat.DropNamespace(ctx, "s_les"))
	l.WantError(cat.DropNamespace(ctx, "sales"), catalog.ErrNamespaceNotEmpty)
	l.Check(cat.Drop(ctx, Orders))
	l.Check(cat.DropNamespace(ctx, "sales"))
	Equal(l, l.namespaces(), nil)
}

func namespaces(l *Lake) {
	ctx, cat := l.Context(), l.Catalog
	l.Check(cat.CreateNamespace(ctx, "sales.eu"))
	l.Check(cat.CreateNamespace(ctx, "s_les"))
	l.WantError(cat.CreateNamespace(ctx, "sales.eu"), catalog.ErrNamespaceExists)
	Equal(l, l.namespaces(), []string{"s_les", "sales", "sales.eu"})
	l.Check(cat.DropNamespace(ctx, "s_les"))
	l.WantError(cat.DropNamespace(ctx, "sales"), catalog.ErrNamespaceNotEmpty)

	// The namespace exists only through its child, but must outlive it and the table.
	l.Create(Orders)
	l.Check(cat.DropNamespace(ctx, "sales.eu"))
	l.WantError(cat.DropNamespace(ctx, "sales"), catalog.ErrNamespaceNotEmpty)
	l.Check(cat.Drop(ctx, Orders))
	Equal(l, l.tables("sales"), nil)
	l.Check(cat.DropNamespace(ctx, "sales"))
	Equal(l, l.namespaces(), nil)
}

func renameDropRegister(l *Lake) {
	ctx, cat := l.Context(), l.Catalog
	old := catalog.Ident{Namespace: "attic", Table: "old"}
	first := l.Create(Orders)
	l.WantError(cat.Rename(ctx, Orders, old), catalog.ErrNoNamespace)
	l.Check(cat.CreateNamespace(ctx, "attic"))
	l.Check(cat.Rename(ctx, Orders, old))
	_, err := cat.Commit(ctx, first, Append(first, 1))
	l.WantError(err, catalog.ErrNoTable)

	if second := l.Create(Orders); !l.serverWrites && second.Metadata.Location == first.Metadata.Location {
		l.Errorf("two tables share %s", first.Metadata.Location)
	}
	l.WantError(cat.Rename(ctx, Orders, old), catalog.ErrTableExists)
	Equal(l, l.tables(""), []catalog.Ident{old, Orders})
	Equal(l, l.Load(old).Location, first.Location)

	l.Check(cat.Drop(ctx, old))
	_, err = cat.Register(ctx, Orders, first.Location)
	l.WantError(err, catalog.ErrTableExists)
	registered, err := l.Open().Register(ctx, old, first.Location)
	l.Check(err)
	l.Commit(registered, Append(registered, 2))
	Equal(l, l.History(old), []int64{2})
}

func catalogNames(l *Lake) {
	l.Create(Orders)
	other := l.Open(catalog.Name("other"))
	l.WantError(other.Drop(l.Context(), Orders), catalog.ErrNoTable)
	l.Check(other.CreateNamespace(l.Context(), "sales"))
	l.Check(other.DropNamespace(l.Context(), "sales"))
	l.Check(l.Catalog.Drop(l.Context(), Orders))
	Equal(l, l.namespaces(), []string{"sales"})
}

func staleCommits(l *Lake) {
	base := l.Create(Orders)
	labelled := l.Commit(base, Set("owner", "a"))
	appended := l.Commit(base, Append(base, 1))
	Equal(l, appended.Metadata.Properties["owner"], "a")

	_, err := l.Catalog.Commit(l.Context(), base, Append(base, 2))
	l.WantError(err, catalog.ErrConflict)
	Equal(l, l.History(Orders), []int64{1})
	Equal(l, l.metadataFiles(), []string{base.Location, labelled.Location, appended.Location})
}

func replacedTable(l *Lake) {
	base := l.Create(Orders)
	l.Check(l.Catalog.Drop(l.Context(), Orders))
	l.Create(Orders)
	_, err := l.Catalog.Commit(l.Context(), base, Append(base, 1))
	l.WantError(err, catalog.ErrReplaced)
	Equal(l, errors.Is(err, catalog.ErrConflict), false)
	Equal(l, l.History(Orders), nil)
}

// rivals race to set up the database and to create a table, then to append to it.
func rivals(l *Lake) {
	const writers, appends = 4, 10
	var group errgroup.Group
	var creators, lastID atomic.Int64
	starts := map[catalog.Catalog]*catalog.Entry{}
	for range writers {
		starts[l.Open()] = l.Stage(Orders, nil)
	}
	for cat, staged := range starts {
		group.Go(func() error {
			if _, err := cat.Commit(l.Context(), staged, catalog.Change{}); err == nil {
				creators.Add(1)
			} else if !errors.Is(err, catalog.ErrTableExists) {
				return err
			}
			for range appends {
				if err := AppendUntilDone(l.Context(), cat, Orders, lastID.Add(1)); err != nil {
					return err
				}
			}
			return nil
		})
	}
	l.Check(group.Wait())
	Equal(l, creators.Load(), 1)
	Equal(l, len(slices.Compact(slices.Sorted(slices.Values(l.History(Orders))))), writers*appends)
	Equal(l, len(l.metadataFiles()), 1+writers*appends)
}

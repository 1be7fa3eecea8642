package catalogtest

import (
	"database/sql"
	"maps"
	"strings"
	"testing"

	"github.com/lakekit/lakekit/catalog"
)

// untypedTables is the database as Java and PyIceberg set it up before they had views.
const untypedTables = `
	CREATE TABLE iceberg_tables (
		catalog_name VARCHAR(255) NOT NULL, table_namespace VARCHAR(255) NOT NULL, table_name VARCHAR(255) NOT NULL,
		metadata_location VARCHAR(1000), previous_metadata_location VARCHAR(1000),
		PRIMARY KEY (catalog_name, table_namespace, table_name));
	CREATE TABLE iceberg_namespace_properties (
		catalog_name VARCHAR(255) NOT NULL, namespace VARCHAR(255) NOT NULL,
		property_key VARCHAR(255), property_value VARCHAR(1000),
		PRIMARY KEY (catalog_name, namespace, property_key))`

// RunSQL tests a back end on the SQL tables that other engines share. The function
// returns a new, empty database: its URI, and a connection that stands for those engines.
func RunSQL(t *testing.T, newDatabase func(*testing.T) (uri string, db *sql.DB), connect Connector) {
	open := func(t *testing.T, setUp string) (string, *sql.DB) {
		uri, db := newDatabase(t)
		if setUp != "" {
			if _, err := db.ExecContext(t.Context(), setUp); err != nil {
				t.Fatal(err)
			}
		}
		return uri, db
	}
	for name, setUp := range map[string]string{"new": "", "without iceberg_type": untypedTables} {
		t.Run(name, func(t *testing.T) {
			Run(t, func(t *testing.T) string {
				uri, _ := open(t, setUp)
				return uri
			})
		})
	}
	tests := map[string]func(servedLake){
		"namespaces have properties":                  namespaceProperties,
		"one rival creates a namespace":               rivalNamespaces,
		"a table is registered over another":          reregistering,
		"a transaction is all or nothing":             allOrNothing,
		"a transaction checks tables that it spares":  checkedTables,
		"two transactions cannot pass each other":     writeSkew,
		"rival transactions lose no commit":           rivalTransactions,
		"a transaction's unknown outcome is resolved": unknownTransactions,
		"a view is made, changed and moved":           viewLife,
		"tables and views share their names":          sharedNames,
		"a view's lost replies are settled":           lostViewReplies,
	}
	maps.Copy(tests, lostTransactionReplies())
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			uri, _ := open(t, "")
			test(newServedLake(t, uri, connect))
		})
	}
	for name, test := range map[string]func(servedLake, *sql.DB){
		"another engine adds views":            besideViews,
		"views wait for their column":          viewsWithoutColumn,
		"another engine's namespaces are read": foreignNamespaces,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			uri, db := open(t, untypedTables)
			test(newServedLake(t, uri, connect), db)
		})
	}
}

func (l servedLake) exec(db *sql.DB, statements string) {
	l.Helper()
	_, err := db.ExecContext(l.Context(), statements)
	l.Check(err)
}

func (l servedLake) text(db *sql.DB, query string) (value string) {
	l.Helper()
	l.Check(db.QueryRowContext(l.Context(), query).Scan(&value))
	return value
}

func viewsWithoutColumn(l servedLake, db *sql.DB) {
	_, err := l.cat.CommitAll(l.Context(), AppendToAll(1, l.Stage(Orders, nil), l.Stage(items, nil)))
	l.Check(err)
	Equal(l.Lake, l.views("sales"), nil)
	_, err = l.cat.CreateView(l.Context(), recent, l.newView())
	l.WantError(err, catalog.ErrViewsUnsupported)
	l.wantFiles(2)

	_, wayOut, _ := strings.Cut(err.Error(), "run: ")
	l.exec(db, wayOut)
	view := l.createView(recent)
	Equal(l.Lake, l.text(db, `SELECT metadata_location FROM iceberg_tables WHERE iceberg_type = 'VIEW'`), view.Location)
	l.Check(l.cat.Drop(l.Context(), items)) // whose type is null
	Equal(l.Lake, l.tables("sales"), []catalog.Ident{Orders})
}

// foreignNamespaces have no marker, as PyIceberg and Java may leave them.
func foreignNamespaces(l servedLake, db *sql.DB) {
	l.exec(db, `INSERT INTO iceberg_namespace_properties VALUES ('default', 'py', 'owner', 'me');
		INSERT INTO iceberg_tables VALUES ('default', 'a.b', 't', 'mem://t.json', NULL), ('default', 'a.b', 'u', 'mem://u.json', NULL),
			('default', 'a-c', 't', 'mem://t.json', NULL), ('default', 'A', 't', 'mem://t.json', NULL), ('other', 'z', 't', 'mem://t.json', NULL)`)
	Equal(l.Lake, l.properties("py"), map[string]string{"owner": "me"})
	l.Check(l.cat.UpdateNamespace(l.Context(), "py", nil, []string{"owner"}))
	Equal(l.Lake, l.namespaces(), []string{"A", "a", "a-c", "a.b", "py"})
	for _, namespace := range l.namespaces() {
		Equal(l.Lake, l.properties(namespace), nil)
	}
}

func besideViews(served servedLake, db *sql.DB) {
	l, ctx, cat := served.Lake, served.Context(), served.cat
	text := func(query string) string { return served.text(db, query) }
	untyped := l.Create(Orders)
	// Adding the column would fail if the catalog had added it.
	_, err := db.ExecContext(ctx, `ALTER TABLE iceberg_tables ADD COLUMN iceberg_type VARCHAR(5);
		INSERT INTO iceberg_tables VALUES ('default', 'views', 'v', 'mem://v.json', NULL, 'VIEW')`)
	l.Check(err)

	l.Commit(untyped, Append(untyped, 1))
	Equal(l, text(`SELECT previous_metadata_location FROM iceberg_tables WHERE table_name = 'orders'`), untyped.Location)
	typed := l.Create(catalog.Ident{Namespace: "sales", Table: "typed"})
	Equal(l, text(`SELECT iceberg_type FROM iceberg_tables WHERE table_name = 'typed'`), "TABLE")
	Equal(l, text(`SELECT namespace || ' ' || property_key || '=' || property_value FROM iceberg_namespace_properties`), "sales exists=true")
	Equal(l, l.tables(""), []catalog.Ident{Orders, typed.Name})

	view := catalog.Ident{Namespace: "views", Table: "v"}
	l.WantError(cat.Drop(ctx, view), catalog.ErrNoTable)
	l.WantError(cat.Rename(ctx, Orders, view), catalog.ErrViewExists)
	l.WantError(cat.DropNamespace(ctx, "views"), catalog.ErrNamespaceNotEmpty)
	_, err = cat.Register(ctx, view, typed.Location)
	l.WantError(err, catalog.ErrViewExists)
	Equal(l, text(`SELECT metadata_location FROM iceberg_tables WHERE table_name = 'v'`), "mem://v.json")
}

package catalogtest

import (
	"database/sql"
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
func RunSQL(t *testing.T, newDatabase func(*testing.T) (uri string, db *sql.DB)) {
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
	t.Run("another engine adds views", func(t *testing.T) {
		uri, db := open(t, untypedTables)
		besideViews(NewLake(t, uri), db)
	})
}

func besideViews(l *Lake, db *sql.DB) {
	ctx, cat := l.Context(), l.Catalog
	text := func(query string) (value string) {
		l.Helper()
		l.Check(db.QueryRowContext(ctx, query).Scan(&value))
		return value
	}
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

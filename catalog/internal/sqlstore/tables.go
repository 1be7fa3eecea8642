package sqlstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lakekit/lakekit/catalog"
)

// Some catalogs have the column iceberg_type and some do not, and another engine
// may add it at any time. So rows are read with SELECT *, and judged here.
const typeColumn = "iceberg_type"

const whereName = ` WHERE catalog_name = $1 AND table_namespace = $2 AND table_name = $3`

// A kind is tables or views, which share the rows of iceberg_tables.
type kind struct {
	missing, exists, is error
}

var (
	tables = kind{missing: catalog.ErrNoTable, exists: catalog.ErrTableExists, is: catalog.ErrIsTable}
	views  = kind{missing: catalog.ErrNoView, exists: catalog.ErrViewExists, is: catalog.ErrIsView}
)

func (r record) kind() kind {
	if r[typeColumn] == "" || r[typeColumn] == "TABLE" {
		return tables
	}
	return views
}

func (r record) name() catalog.Ident {
	return catalog.Ident{Namespace: r["table_namespace"], Table: r["table_name"]}
}

// compareNames sorts in Go, since databases differ in their collation.
func compareNames(a, b catalog.Ident) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Table, b.Table))
}

type store struct {
	db      Database
	catalog string
}

// New returns the pointers of the catalog that has a name in a database.
func New(db Database, name string) catalog.ServedPointers { return &store{db, name} }

func (s *store) Close() error { return s.db.Close() }

func (s *store) Get(ctx context.Context, name catalog.Ident) (string, error) {
	r, err := s.row(ctx, tables, name)
	return r["metadata_location"], err
}

func (s *store) LocateView(ctx context.Context, name catalog.Ident) (string, error) {
	r, err := s.row(ctx, views, name)
	return r["metadata_location"], err
}

func (s *store) row(ctx context.Context, k kind, name catalog.Ident) (record, error) {
	if !storable(name.Namespace) || !storable(name.Table) {
		return nil, fmt.Errorf("%w: %q", k.missing, name)
	}
	_, found, err := s.db.query(ctx, `SELECT * FROM iceberg_tables`+whereName, s.catalog, name.Namespace, name.Table)
	switch {
	case errors.Is(err, catalog.ErrNoCatalog):
		return nil, fmt.Errorf("%w: %s: %w", k.missing, name, err)
	case err != nil:
		return nil, err
	case len(found) == 0:
		return nil, fmt.Errorf("%w: %s", k.missing, name)
	case found[0].kind() != k:
		return nil, fmt.Errorf("%w: %s: %w", k.missing, name, found[0].kind().is)
	}
	return found[0], nil
}

func (s *store) Tables(ctx context.Context, namespace string) ([]catalog.Ident, error) {
	return s.names(ctx, tables, namespace)
}

func (s *store) Views(ctx context.Context, namespace string) ([]catalog.Ident, error) {
	return s.names(ctx, views, namespace)
}

func (s *store) names(ctx context.Context, k kind, namespace string) (names []catalog.Ident, err error) {
	if !storable(namespace) {
		return nil, noNamespace(namespace)
	}
	query, args := `SELECT * FROM iceberg_tables WHERE catalog_name = $1`, []any{s.catalog}
	if namespace != "" {
		query, args = query+` AND table_namespace = $2`, append(args, namespace)
	}
	found, err := s.db.list(ctx, query, args...)
	if err == nil && len(found) == 0 && namespace != "" {
		_, err = s.properties(ctx, namespace)
	}
	if err != nil {
		return nil, err
	}
	for _, r := range found {
		if r.kind() == k {
			names = append(names, r.name())
		}
	}
	slices.SortFunc(names, compareNames)
	return names, nil
}

func (s *store) Survey(ctx context.Context) (survey catalog.Survey, err error) {
	found, err := s.db.list(ctx, `SELECT * FROM iceberg_tables`)
	for _, r := range found {
		p := catalog.Pointer{Name: r.name(), Location: r["metadata_location"], View: r.kind() == views}
		if r["catalog_name"] != s.catalog {
			p.OtherCatalog = r["catalog_name"]
		}
		survey.Pointers = append(survey.Pointers, p)
	}
	if s.db.File != nil {
		survey.Files = s.db.File.Paths()
	}
	return survey, err
}

func (s *store) Rename(ctx context.Context, from, to catalog.Ident) error {
	return s.rename(ctx, tables, from, to)
}

func (s *store) RenameView(ctx context.Context, from, to catalog.Ident) error {
	return s.rename(ctx, views, from, to)
}

func (s *store) rename(ctx context.Context, k kind, from, to catalog.Ident) error {
	r, err := s.row(ctx, k, from)
	if err != nil {
		return err
	}
	if _, err := s.properties(ctx, to.Namespace); err != nil {
		return err
	}
	err = s.changeRow(ctx, r, `UPDATE iceberg_tables SET table_namespace = $4, table_name = $5`, to.Namespace, to.Table)
	if !errors.Is(err, errDuplicate) {
		return err
	}
	for _, holder := range []kind{tables, views} {
		if _, err := s.row(ctx, holder, to); err == nil {
			k = holder
		}
	}
	return fmt.Errorf("%w: %s", k.exists, to)
}

func (s *store) Drop(ctx context.Context, name catalog.Ident) error { return s.drop(ctx, tables, name) }

func (s *store) DropView(ctx context.Context, name catalog.Ident) error {
	return s.drop(ctx, views, name)
}

func (s *store) drop(ctx context.Context, k kind, name catalog.Ident) error {
	r, err := s.row(ctx, k, name)
	if err != nil {
		return err
	}
	return s.changeRow(ctx, r, `DELETE FROM iceberg_tables`)
}

// changeRow runs a statement on a row that was read, unless the other kind has taken
// its name since. The statement's own arguments start at $4.
func (s *store) changeRow(ctx context.Context, r record, text string, args ...any) error {
	name := r.name()
	text += whereName
	if _, typed := r[typeColumn]; r.kind() == views {
		text += ` AND iceberg_type = 'VIEW'`
	} else if typed {
		text += ` AND COALESCE(iceberg_type, '') IN ('', 'TABLE')`
	}
	changed, err := s.db.exec(ctx, text, append([]any{s.catalog, name.Namespace, name.Table}, args...)...)
	if err == nil && changed == 0 {
		return fmt.Errorf("%w: %s", r.kind().missing, name)
	}
	return err
}

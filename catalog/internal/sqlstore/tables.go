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

const whereTable = ` WHERE catalog_name = $1 AND table_namespace = $2 AND table_name = $3`

func (r record) isTable() bool { return r[typeColumn] == "" || r[typeColumn] == "TABLE" }

func (r record) name() catalog.Ident {
	return catalog.Ident{Namespace: r["table_namespace"], Table: r["table_name"]}
}

type store struct {
	db      Database
	catalog string
}

// New returns the pointers of the catalog that has a name in a database.
func New(db Database, name string) catalog.Pointers { return &store{db, name} }

func (s *store) Close() error { return s.db.Close() }

func (s *store) Get(ctx context.Context, name catalog.Ident) (string, error) {
	_, found, err := s.db.query(ctx, `SELECT * FROM iceberg_tables`+whereTable, s.catalog, name.Namespace, name.Table)
	switch {
	case errors.Is(err, catalog.ErrNoCatalog):
		return "", fmt.Errorf("%w: %s: %w", catalog.ErrNoTable, name, err)
	case err != nil:
		return "", err
	case len(found) == 0:
		return "", fmt.Errorf("%w: %s", catalog.ErrNoTable, name)
	case !found[0].isTable():
		return "", fmt.Errorf("%w: %s is a view", catalog.ErrNoTable, name)
	}
	return found[0]["metadata_location"], nil
}

func (s *store) Swap(ctx context.Context, name catalog.Ident, from, to string) (bool, error) {
	if from == "" {
		err := s.db.creating(ctx, func() error { return s.insert(ctx, name, to) })
		if errors.Is(err, errDuplicate) {
			return false, nil
		}
		return err == nil, err
	}
	changed, err := s.db.exec(ctx,
		`UPDATE iceberg_tables SET metadata_location = $5, previous_metadata_location = $4`+whereTable+` AND metadata_location = $4`,
		s.catalog, name.Namespace, name.Table, from, to)
	if changed > 1 {
		return false, fmt.Errorf("%s has %d rows for table %s: its primary key is missing", s.db.Label, changed, name)
	}
	return changed == 1, err
}

func (s *store) insert(ctx context.Context, name catalog.Ident, location string) error {
	columns, _, err := s.db.query(ctx, `SELECT * FROM iceberg_tables WHERE 1 = 0`)
	if err != nil {
		return fmt.Errorf("%w: %w", catalog.ErrNotApplied, err)
	}
	const insert = `INSERT INTO iceberg_tables (catalog_name, table_namespace, table_name, metadata_location`
	statement := insert + `) VALUES ($1, $2, $3, $4)`
	if slices.Contains(columns, typeColumn) {
		statement = insert + `, iceberg_type) VALUES ($1, $2, $3, $4, 'TABLE')`
	}
	_, err = s.db.exec(ctx, statement, s.catalog, name.Namespace, name.Table, location)
	return err
}

func (s *store) Tables(ctx context.Context, namespace string) ([]catalog.Ident, error) {
	statement, args := `SELECT * FROM iceberg_tables WHERE catalog_name = $1`, []any{s.catalog}
	if namespace != "" {
		statement, args = statement+` AND table_namespace = $2`, append(args, namespace)
	}
	found, err := s.db.list(ctx, statement, args...)
	if err == nil && len(found) == 0 && namespace != "" {
		err = s.requireNamespace(ctx, namespace)
	}
	if err != nil {
		return nil, err
	}
	var names []catalog.Ident
	for _, r := range found {
		if r.isTable() {
			names = append(names, r.name())
		}
	}
	// Sorted here, since databases differ in their collation.
	slices.SortFunc(names, func(a, b catalog.Ident) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Table, b.Table))
	})
	return names, nil
}

func (s *store) Survey(ctx context.Context) (survey catalog.Survey, err error) {
	found, err := s.db.list(ctx, `SELECT * FROM iceberg_tables`)
	for _, r := range found {
		p := catalog.Pointer{Name: r.name(), Location: r["metadata_location"], View: !r.isTable()}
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
	if _, err := s.Get(ctx, from); err != nil {
		return err
	}
	if err := s.requireNamespace(ctx, to.Namespace); err != nil {
		return err
	}
	err := s.changeTable(ctx, from, `UPDATE iceberg_tables SET table_namespace = $4, table_name = $5`, to.Namespace, to.Table)
	if errors.Is(err, errDuplicate) {
		return fmt.Errorf("%w: %s", catalog.ErrTableExists, to)
	}
	return err
}

func (s *store) Drop(ctx context.Context, name catalog.Ident) error {
	if _, err := s.Get(ctx, name); err != nil { // which spares views
		return err
	}
	return s.changeTable(ctx, name, `DELETE FROM iceberg_tables`)
}

// changeTable runs a statement on a table's row. Its own arguments start at $4.
func (s *store) changeTable(ctx context.Context, name catalog.Ident, statement string, args ...any) error {
	changed, err := s.db.exec(ctx, statement+whereTable, append([]any{s.catalog, name.Namespace, name.Table}, args...)...)
	if err == nil && changed == 0 {
		return fmt.Errorf("%w: %s", catalog.ErrNoTable, name)
	}
	return err
}

package sqlstore

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lakekit/lakekit/catalog"
)

// Namespaces follows Java and PyIceberg: a namespace exists if it, or one below
// it, has a property or a table.
func (s *store) Namespaces(ctx context.Context) ([]string, error) {
	names := map[string]bool{}
	for _, statement := range []string{
		`SELECT DISTINCT namespace FROM iceberg_namespace_properties WHERE catalog_name = $1`,
		`SELECT DISTINCT table_namespace AS namespace FROM iceberg_tables WHERE catalog_name = $1`,
	} {
		found, err := s.db.list(ctx, statement, s.catalog)
		if err != nil {
			return nil, err
		}
		for _, r := range found {
			for name := r["namespace"]; name != ""; name = name[:max(0, strings.LastIndexByte(name, '.'))] {
				names[name] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(names)), nil
}

func (s *store) requireNamespace(ctx context.Context, namespace string) error {
	all, err := s.Namespaces(ctx)
	if err == nil && !slices.Contains(all, namespace) {
		return fmt.Errorf("%w: %q", catalog.ErrNoNamespace, namespace)
	}
	return err
}

// CreateNamespace also records a namespace that so far exists only through what it
// holds, so that it does not vanish with its last table or child.
func (s *store) CreateNamespace(ctx context.Context, namespace string) error {
	existing, err := s.db.list(ctx,
		`SELECT namespace FROM iceberg_namespace_properties WHERE catalog_name = $1 AND namespace = $2 LIMIT 1`, s.catalog, namespace)
	if err == nil && len(existing) == 0 {
		// A namespace has no row of its own, so every engine writes this property.
		err = s.db.creating(ctx, func() error {
			_, err := s.db.exec(ctx, `INSERT INTO iceberg_namespace_properties
				(catalog_name, namespace, property_key, property_value) VALUES ($1, $2, 'exists', 'true')`, s.catalog, namespace)
			return err
		})
	}
	if len(existing) > 0 || errors.Is(err, errDuplicate) {
		return fmt.Errorf("%w: %q", catalog.ErrNamespaceExists, namespace)
	}
	return err
}

// DropNamespace needs no lock: a table that is made meanwhile keeps its namespace
// in existence by itself.
func (s *store) DropNamespace(ctx context.Context, namespace string) error {
	if err := s.requireNamespace(ctx, namespace); err != nil {
		return err
	}
	all, err := s.Namespaces(ctx)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(all, func(name string) bool { return strings.HasPrefix(name, namespace+".") }); i >= 0 {
		return fmt.Errorf("%w: %q holds the namespace %q; drop that first", catalog.ErrNamespaceNotEmpty, namespace, all[i])
	}
	held, err := s.db.list(ctx, `SELECT table_name FROM iceberg_tables WHERE catalog_name = $1 AND table_namespace = $2 LIMIT 1`,
		s.catalog, namespace)
	if err != nil {
		return err
	}
	if len(held) > 0 {
		return fmt.Errorf("%w: %q holds %q; drop that first", catalog.ErrNamespaceNotEmpty, namespace, held[0]["table_name"])
	}
	_, err = s.db.exec(ctx, `DELETE FROM iceberg_namespace_properties WHERE catalog_name = $1 AND namespace = $2`, s.catalog, namespace)
	return err
}

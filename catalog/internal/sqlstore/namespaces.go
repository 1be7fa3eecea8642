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

// namespacesWithTables hops along the primary key from one namespace to the next.
// DISTINCT would read every table's row.
const namespacesWithTables = `WITH RECURSIVE found (namespace) AS (
		SELECT (SELECT table_namespace FROM iceberg_tables WHERE catalog_name = $1 ORDER BY table_namespace LIMIT 1)
		UNION ALL
		SELECT (SELECT table_namespace FROM iceberg_tables WHERE catalog_name = $1 AND table_namespace > found.namespace
			ORDER BY table_namespace LIMIT 1)
		FROM found WHERE namespace IS NOT NULL)
	SELECT namespace FROM found`

// Namespaces follows Java and PyIceberg: a namespace exists if it, or one below
// it, has a property, a table or a view.
func (s *store) Namespaces(ctx context.Context) ([]string, error) {
	names := map[string]bool{}
	for _, query := range []string{
		`SELECT DISTINCT namespace FROM iceberg_namespace_properties WHERE catalog_name = $1`,
		namespacesWithTables,
	} {
		found, err := s.db.list(ctx, query, s.catalog)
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

func noNamespace(namespace string) error {
	return fmt.Errorf("%w: %q", catalog.ErrNoNamespace, namespace)
}

func namespaceExists(namespace string) error {
	return fmt.Errorf("%w: %q", catalog.ErrNamespaceExists, namespace)
}

// holdings describes something that a namespace holds, or is empty.
//
// It looks for namespaces below in the list of all. An index cannot find them by
// their prefix, because a collation may pass over the dot.
func (s *store) holdings(ctx context.Context, namespace string) (string, error) {
	held, err := s.db.list(ctx, `SELECT table_name FROM iceberg_tables WHERE catalog_name = $1 AND table_namespace = $2
		ORDER BY table_name LIMIT 1`, s.catalog, namespace)
	if err != nil {
		return "", err
	}
	if len(held) > 0 {
		return fmt.Sprintf("%q", held[0]["table_name"]), nil
	}
	all, err := s.Namespaces(ctx)
	if i := slices.IndexFunc(all, func(name string) bool { return strings.HasPrefix(name, namespace+".") }); i >= 0 {
		return fmt.Sprintf("the namespace %q", all[i]), nil
	}
	return "", err
}

// CreateNamespace also records a namespace that so far exists only through what it
// holds, so that it does not vanish with its last table or child.
func (s *store) CreateNamespace(ctx context.Context, namespace string) error {
	stored, err := s.storedProperties(ctx, namespace)
	if err != nil {
		return err
	}
	if len(stored) > 0 {
		return namespaceExists(namespace)
	}
	return s.record(ctx, namespace, nil)
}

func (s *store) CreateNamespaceWith(ctx context.Context, namespace string, properties map[string]string) error {
	if err := checkProperties(properties); err != nil {
		return err
	}
	switch _, err := s.properties(ctx, namespace); {
	case err == nil:
		return namespaceExists(namespace)
	case !errors.Is(err, catalog.ErrNoNamespace):
		return err
	}
	return s.record(ctx, namespace, properties)
}

// record inserts a namespace's marker, on which rivals collide, and its properties.
func (s *store) record(ctx context.Context, namespace string, properties map[string]string) error {
	mark := statement{text: insertProperty, args: []any{s.catalog, namespace, marker, "true"}}
	err := s.db.creating(ctx, func() (err error) {
		if len(properties) == 0 {
			_, err = s.db.exec(ctx, mark.text, mark.args...)
		} else {
			_, err = s.db.transact(ctx, append([]statement{mark}, s.setting(namespace, properties)...))
		}
		return err
	})
	if errors.Is(err, errDuplicate) {
		return namespaceExists(namespace)
	}
	return err
}

// DropNamespace does not shut out new tables: one that is made meanwhile keeps its
// namespace in existence by itself.
func (s *store) DropNamespace(ctx context.Context, namespace string) error {
	if _, err := s.properties(ctx, namespace); err != nil {
		return err
	}
	held, err := s.holdings(ctx, namespace)
	if err != nil {
		return err
	}
	if held != "" {
		return fmt.Errorf("%w: %q holds %s; drop that first", catalog.ErrNamespaceNotEmpty, namespace, held)
	}
	_, err = s.db.transact(ctx, []statement{
		// This waits for an update in flight, so that the next statement sees its rows.
		{text: deleteProperty, args: []any{s.catalog, namespace, marker}},
		{text: `DELETE FROM iceberg_namespace_properties` + whereNamespace, args: []any{s.catalog, namespace}},
	})
	return err
}

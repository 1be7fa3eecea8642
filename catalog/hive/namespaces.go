package hive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/storage"
)

// Namespaces lists the metastore's databases.
func (m *metastore) Namespaces(ctx context.Context) (names []string, err error) {
	reply, err := m.ask(ctx, "get_all_databases", nil)
	for _, name := range reply.items {
		names = append(names, name.text)
	}
	slices.Sort(names)
	return names, err
}

// NamespaceLocation returns a database's folder.
func (m *metastore) NamespaceLocation(ctx context.Context, namespace string) (string, error) {
	if err := checkNames(namespace); err != nil {
		return "", err
	}
	reply, err := m.ask(ctx, "get_database", record{1: text(namespace)})
	if threw(err, 1) { // NoSuchObjectException
		return "", fmt.Errorf("%w: %s", catalog.ErrNoNamespace, namespace)
	}
	return reply.fields[3].text, err
}

// CreateNamespace looks first, for the sake of users who may make tables but not databases.
func (m *metastore) CreateNamespace(ctx context.Context, namespace string) error {
	exists := fmt.Errorf("%w: %s", catalog.ErrNamespaceExists, namespace)
	if _, err := m.NamespaceLocation(ctx, namespace); !errors.Is(err, catalog.ErrNoNamespace) {
		return cmp.Or(err, exists)
	}
	const ownedByUser = 1
	database := record{1: text(namespace), 4: textMap(nil), 6: text(m.user), 7: i32(ownedByUser)}
	if m.config.Warehouse != "" {
		database[3] = text(storage.Join(m.config.Warehouse, strings.ToLower(namespace)+".db"))
	}
	_, err := m.call(ctx, "create_database", record{1: database.value()})
	if _, refused := errors.AsType[*refusal](err); refused {
		// The loser of a race may get its database's own complaint of a duplicate key.
		if _, err := m.NamespaceLocation(ctx, namespace); err == nil {
			return exists
		}
	}
	return unknownIfLost(err)
}

// DropNamespace removes a database that holds no table of any kind, and leaves its folder.
func (m *metastore) DropNamespace(ctx context.Context, namespace string) error {
	if _, err := m.NamespaceLocation(ctx, namespace); err != nil {
		return err
	}
	deleteData, cascade := no, no
	_, err := m.call(ctx, "drop_database", record{1: text(namespace), 2: deleteData, 3: cascade})
	switch {
	case threw(err, 1): // NoSuchObjectException
		return fmt.Errorf("%w: %s", catalog.ErrNoNamespace, namespace)
	case threw(err, 2): // InvalidOperationException
		return fmt.Errorf("%w: %s", catalog.ErrNamespaceNotEmpty, namespace)
	}
	return unknownIfLost(err)
}

package hive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/thrift/lib/go/thrift"

	"github.com/lakekit/lakekit/catalog"
)

const tablesPerRequest = 100

// capabilities claims to know insert-only tables. Hive 3 otherwise fails a request that meets one.
func capabilities() value { return record{1: list(thrift.I32, i32(2))}.value() }

// table returns a table of any kind.
func (m *metastore) table(ctx context.Context, name catalog.Ident) (table, error) {
	if err := checkNames(name.Namespace, name.Table); err != nil {
		return nil, err
	}
	reply, err := m.ask(ctx, "get_table_req", record{1: record{1: text(name.Namespace), 2: text(name.Table), 3: capabilities()}.value()})
	if threw(err, 2) { // NoSuchObjectException
		return nil, fmt.Errorf("%w: %s", catalog.ErrNoTable, name)
	}
	return table(reply.fields[1].fields), err
}

func (m *metastore) icebergTable(ctx context.Context, name catalog.Ident) (table, error) {
	t, err := m.table(ctx, name)
	if err == nil && !t.is(icebergTable) {
		return nil, fmt.Errorf("%w: %s is in the metastore, but is not an Iceberg table", catalog.ErrNoTable, name)
	}
	return t, err
}

// Tables lists the Iceberg tables in a namespace, or in all.
func (m *metastore) Tables(ctx context.Context, namespace string) (names []catalog.Ident, err error) {
	if namespace != "" {
		if _, err := m.NamespaceLocation(ctx, namespace); err != nil {
			return nil, err
		}
	}
	pointers, err := m.pointers(ctx, namespace)
	for _, p := range pointers {
		if !p.View {
			names = append(names, p.Name)
		}
	}
	return names, err
}

// Survey lists every Iceberg table and view.
func (m *metastore) Survey(ctx context.Context) (catalog.Survey, error) {
	pointers, err := m.pointers(ctx, "")
	return catalog.Survey{Pointers: pointers}, err
}

// pointers reads every table, since a metastore's filter minds the case of table_type and engines do not.
func (m *metastore) pointers(ctx context.Context, namespace string) (found []catalog.Pointer, err error) {
	namespaces := []string{namespace}
	if namespace == "" {
		if namespaces, err = m.Namespaces(ctx); err != nil {
			return nil, err
		}
	}
	for _, namespace := range namespaces {
		names, err := m.ask(ctx, "get_all_tables", record{1: text(namespace)})
		if err != nil {
			return nil, err
		}
		for batch := range slices.Chunk(names.items, tablesPerRequest) {
			request := record{1: text(namespace), 2: list(thrift.STRING, batch...), 3: capabilities()}
			reply, err := m.ask(ctx, "get_table_objects_by_name_req", record{1: request.value()})
			if err != nil && !threw(err, 3) { // UnknownDBException: it has just been dropped
				return nil, err
			}
			for _, item := range reply.fields[1].items {
				if t := table(item.fields); t.is(icebergTable) || t.is(icebergView) {
					name := catalog.Ident{Namespace: t[tableDatabase].text, Table: t[tableName].text}
					found = append(found, catalog.Pointer{Name: name, Location: t.pointer(), View: t.is(icebergView)})
				}
			}
		}
	}
	slices.SortFunc(found, func(a, b catalog.Pointer) int {
		return cmp.Or(cmp.Compare(a.Name.Namespace, b.Name.Namespace), cmp.Compare(a.Name.Table, b.Name.Table))
	})
	return found, nil
}

// Rename takes the table's lock, because it writes the whole table back, pointer and all.
func (m *metastore) Rename(ctx context.Context, from, to catalog.Ident) error {
	t, err := m.icebergTable(ctx, from)
	if err != nil {
		return err
	}
	if _, err := m.NamespaceLocation(ctx, to.Namespace); err != nil {
		return err
	}
	if !m.enabled(t.parameters(), lockEnabled, true) {
		return m.rename(ctx, from, to, nil)
	}
	return m.withLock(ctx, from, func(l *lock) error { return m.rename(ctx, from, to, l) })
}

func (m *metastore) rename(ctx context.Context, from, to catalog.Ident, l *lock) error {
	if _, err := m.table(ctx, to); !errors.Is(err, catalog.ErrNoTable) {
		return cmp.Or(err, fmt.Errorf("%w: %s", catalog.ErrTableExists, to))
	}
	t, err := m.icebergTable(ctx, from)
	if err != nil {
		return err
	}
	if t.movesWhenRenamed() {
		return fmt.Errorf("the metastore manages the folder of %s and would move it, which breaks an Iceberg table: "+
			"register its metadata file under the new name, and drop the old name with lakekit", from)
	}
	if err := l.heartbeat(ctx); err != nil {
		return err
	}
	t[tableDatabase], t[tableName] = text(to.Namespace), text(to.Table)
	return unknownIfLost(m.alter(ctx, from, t, t.pointer()))
}

// Drop forgets an Iceberg table, and leaves its files.
func (m *metastore) Drop(ctx context.Context, name catalog.Ident) error {
	if _, err := m.icebergTable(ctx, name); err != nil {
		return err
	}
	deleteData := no
	_, err := m.call(ctx, "drop_table", record{1: text(name.Namespace), 2: text(name.Table), 3: deleteData})
	if threw(err, 1) { // NoSuchObjectException
		return fmt.Errorf("%w: %s", catalog.ErrNoTable, name)
	}
	return unknownIfLost(err)
}

func unknownIfLost(err error) error {
	if errors.Is(err, errLost) {
		return fmt.Errorf("%w: %w", catalog.ErrUnknown, err)
	}
	return err
}

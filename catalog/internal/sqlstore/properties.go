package sqlstore

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/lakekit/lakekit/catalog"
)

const (
	// marker is the property that every engine writes, since a namespace has no row
	// of its own. Users neither see nor change it.
	marker = "exists"
	// The widths of the columns that all engines share. SQLite would take more, but
	// its catalog could then not move to PostgreSQL.
	maxKeyLength, maxValueLength = 255, 1000

	whereNamespace = ` WHERE catalog_name = $1 AND namespace = $2`
	whereProperty  = whereNamespace + ` AND property_key = $3`
	insertProperty = `INSERT INTO iceberg_namespace_properties (catalog_name, namespace, property_key, property_value)
		VALUES ($1, $2, $3, $4)`
	deleteProperty = `DELETE FROM iceberg_namespace_properties` + whereProperty
)

// storable reports whether PostgreSQL takes some text, even just to look it up.
func storable(text string) bool { return utf8.ValidString(text) && !strings.Contains(text, "\x00") }

func checkProperties(properties map[string]string) error {
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		value := properties[key]
		switch keyLength, valueLength := utf8.RuneCountInString(key), utf8.RuneCountInString(value); {
		case keyLength == 0 || keyLength > maxKeyLength:
			return fmt.Errorf("%w: a key has 1 to %d characters, not %d", catalog.ErrProperty, maxKeyLength, keyLength)
		case valueLength > maxValueLength:
			return fmt.Errorf("%w: the value of %q has %d characters, and the catalog holds at most %d",
				catalog.ErrProperty, key, valueLength, maxValueLength)
		case !storable(key) || !storable(value):
			return fmt.Errorf("%w: %q or its value has a NUL character, or is not UTF-8", catalog.ErrProperty, key)
		case key == marker:
			return fmt.Errorf("%w: the catalog keeps the key %q for itself", catalog.ErrProperty, key)
		}
	}
	return nil
}

func (s *store) storedProperties(ctx context.Context, namespace string) (map[string]string, error) {
	found, err := s.db.list(ctx, `SELECT property_key, property_value FROM iceberg_namespace_properties`+whereNamespace, s.catalog, namespace)
	stored := make(map[string]string, len(found))
	for _, r := range found {
		stored[r["property_key"]] = r["property_value"]
	}
	return stored, err
}

// properties is storedProperties for a namespace that must exist.
func (s *store) properties(ctx context.Context, namespace string) (map[string]string, error) {
	if !storable(namespace) {
		return nil, noNamespace(namespace)
	}
	stored, err := s.storedProperties(ctx, namespace)
	if err != nil || len(stored) > 0 {
		return stored, err
	}
	held, err := s.holdings(ctx, namespace)
	if err == nil && held == "" {
		return nil, noNamespace(namespace)
	}
	return stored, err
}

func (s *store) NamespaceProperties(ctx context.Context, namespace string) (map[string]string, error) {
	properties, err := s.properties(ctx, namespace)
	if err != nil {
		return nil, err
	}
	delete(properties, marker)
	return properties, nil
}

func (s *store) UpdateNamespace(ctx context.Context, namespace string, set map[string]string, remove []string) error {
	if err := checkProperties(set); err != nil {
		return err
	}
	stored, err := s.properties(ctx, namespace)
	if err != nil {
		return err
	}
	if _, marked := stored[marker]; !marked { // or the namespace could vanish with its last property
		if err := s.record(ctx, namespace, nil); err != nil && !errors.Is(err, catalog.ErrNamespaceExists) {
			return err
		}
	}
	statements := []statement{{ // the marker's row is the namespace's lock
		text: `UPDATE iceberg_namespace_properties SET property_value = property_value` + whereProperty,
		args: []any{s.catalog, namespace, marker}, oneRow: true,
	}}
	for _, key := range remove {
		if key != marker && storable(key) {
			statements = append(statements, statement{text: deleteProperty, args: []any{s.catalog, namespace, key}})
		}
	}
	committed, err := s.db.transact(ctx, append(statements, s.setting(namespace, set)...))
	if err == nil && !committed {
		return noNamespace(namespace)
	}
	return err
}

func (s *store) setting(namespace string, properties map[string]string) (statements []statement) {
	const upsert = insertProperty + ` ON CONFLICT (catalog_name, namespace, property_key) DO UPDATE SET property_value = excluded.property_value`
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		statements = append(statements, statement{text: upsert, args: []any{s.catalog, namespace, key, properties[key]}})
	}
	return statements
}

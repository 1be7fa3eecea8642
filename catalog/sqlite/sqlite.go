package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/catalog/internal/sqlstore"
	"github.com/lakekit/lakekit/storage"
)

const maxConnections = 4

func init() { catalog.RegisterBackend("sqlite", open) }

func open(_ context.Context, uri string, c catalog.Config) (catalog.Catalog, error) {
	path, err := Path(uri)
	if err == nil && c.Warehouse == "" {
		c.Warehouse, err = storage.Absolute(filepath.Dir(path))
	}
	if err != nil {
		return nil, err
	}
	pointers, err := Connect(uri, c.Name)
	if err != nil {
		return nil, err
	}
	return catalog.New(pointers, c), nil
}

// URI returns the URI of the catalog in a file.
func URI(path string) string { return "sqlite:///" + filepath.ToSlash(path) }

// Path returns the absolute path of the file that a URI names.
func Path(uri string) (string, error) {
	_, rest, _ := strings.Cut(uri, "://")
	path, ok := strings.CutPrefix(rest, "/")
	// What follows the name are options for Python's driver.
	path = regexp.MustCompile(`\?\w+=[^/]*$`).ReplaceAllString(path, "")
	if !ok || path == "" || path == ":memory:" {
		return "", errors.New("an SQLite URI names a file: sqlite:///relative/catalog.db or sqlite:////absolute/catalog.db")
	}
	return filepath.Abs(filepath.FromSlash(path))
}

// Connect returns the pointers of the named catalog, for [catalog.New].
func Connect(uri, name string) (catalog.ServedPointers, error) {
	path, err := Path(uri)
	if err != nil {
		return nil, err
	}
	dsn := url.URL{
		Scheme: "file",
		Path:   "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"),
		// EXTRA is durable in every journal mode. The wait for a lock is short
		// because it cannot be cancelled; sqlstore tries again.
		RawQuery: "mode=rw&_pragma=busy_timeout(50)&_pragma=synchronous(EXTRA)",
	}
	db, err := sql.Open("sqlite", dsn.String())
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	db.SetMaxOpenConns(maxConnections)
	db.SetMaxIdleConns(maxConnections)
	database := sqlstore.Database{DB: db, Label: path, Classify: classify, Begin: "BEGIN IMMEDIATE", File: &file{path: path, db: db}}
	return sqlstore.New(database, name), nil
}

func classify(err error) sqlstore.Fault {
	failure, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		return sqlstore.Uncertain
	}
	const primary = 0xff // the rest of a code is detail
	switch code := failure.Code(); {
	case code&primary == sqlite3.SQLITE_IOERR:
		return sqlstore.Uncertain
	case code&primary == sqlite3.SQLITE_BUSY:
		return sqlstore.Busy
	case code == sqlite3.SQLITE_CONSTRAINT_PRIMARYKEY || code == sqlite3.SQLITE_CONSTRAINT_UNIQUE:
		return sqlstore.Duplicate
	case strings.Contains(failure.Error(), "no such table"): // it has no code of its own
		return sqlstore.MissingTable
	}
	return sqlstore.Refused
}

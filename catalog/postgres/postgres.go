package postgres

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/catalog/internal/sqlstore"
)

const (
	maxConnections = 8
	maxIdleTime    = 5 * time.Minute
	connectTimeout = 10 * time.Second
)

// begin starts a transaction that the server ends if this process falls silent.
// Otherwise its row locks would stop other writers until TCP gave up.
const begin = "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '10s'"

func init() {
	catalog.RegisterBackend("postgres", open)
	catalog.RegisterBackend("postgresql", open)
}

func open(_ context.Context, uri string, c catalog.Config) (catalog.Catalog, error) {
	pointers, err := Connect(uri, c.Name)
	if err != nil {
		return nil, err
	}
	return catalog.New(pointers, c), nil
}

// Connect returns the pointers of the named catalog, for [catalog.New]. The
// server is first reached when they are used.
func Connect(uri, name string) (catalog.ServedPointers, error) {
	config, err := parse(uri)
	if err != nil {
		return nil, err
	}
	// One round trip, and no prepared statement for a pooler to lose.
	config.DefaultQueryExecMode = pgx.QueryExecModeExec
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = connectTimeout
	}
	db := stdlib.OpenDB(*config)
	db.SetMaxOpenConns(maxConnections)
	db.SetMaxIdleConns(maxConnections)
	db.SetConnMaxIdleTime(maxIdleTime)
	label := fmt.Sprintf("PostgreSQL database %q on %s:%d", config.Database, config.Host, config.Port)
	return sqlstore.New(sqlstore.Database{DB: db, Label: label, Classify: classify, Begin: begin}, name), nil
}

// parse repeats nothing of a bad URI, since it cannot tell which part is the password.
func parse(uri string) (*pgx.ConnConfig, error) {
	_, rest, _ := strings.Cut(uri, "://")
	config, err := pgx.ParseConfig("postgres://" + rest)
	if unreadable, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("a file that the PostgreSQL URI names: %w", unreadable)
	}
	// An unescaped character can push the end of a password into another part.
	if err != nil || strings.Contains(config.Host+config.Database, "@") ||
		slices.ContainsFunc(slices.Collect(maps.Keys(config.RuntimeParams)), func(key string) bool { return strings.Contains(key, "@") }) {
		return nil, errors.New("the PostgreSQL URI is not valid: write postgres://USER:PASSWORD@HOST:PORT/DATABASE?PARAMETER=VALUE, " +
			"with any of @ / ? # % in a name or password percent-encoded")
	}
	return config, nil
}

// classify trusts only the server's own word that a statement was rolled back. A
// broken connection, or an error from a pooler in between, proves nothing.
func classify(err error) sqlstore.Fault {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || failure.SeverityUnlocalized != "ERROR" {
		return sqlstore.Uncertain
	}
	switch failure.Code {
	case "42P01": // undefined_table
		return sqlstore.MissingTable
	case "23505", "42P07", "42710": // unique_violation, duplicate_table, duplicate_object
		return sqlstore.Duplicate
	case "40001", "40P01": // serialization_failure, deadlock_detected
		return sqlstore.Busy
	}
	// Bad data, a constraint, a read-only server, no privilege, no resources, a
	// lock timeout, a statement timeout, and an exception raised by a trigger.
	for _, class := range []string{"22", "23", "25", "42", "53", "55", "57014", "P0"} {
		if strings.HasPrefix(failure.Code, class) {
			return sqlstore.Refused
		}
	}
	return sqlstore.Uncertain
}

package testenv

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

// PostgresVariable holds the URI of a server on which databases may be made.
const PostgresVariable = "LAKEKIT_TEST_POSTGRES"

// Postgres returns the URI of a new, empty database, which is dropped when the
// test ends. It is on the server whose URI is in LAKEKIT_TEST_POSTGRES.
func Postgres(t testing.TB) string {
	t.Helper()
	server := os.Getenv(PostgresVariable)
	if server == "" {
		SkipOrFail(t, "needs PostgreSQL: set "+PostgresVariable+", as `.ci/postgres start` prints it")
	}
	uri, drop, err := NewDatabase(server)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := drop(); err != nil {
			t.Error(err)
		}
	})
	return uri
}

// NewDatabase makes an empty database on a server, and returns its URI.
func NewDatabase(server string) (uri string, drop func() error, err error) {
	parsed, err := url.Parse(server)
	if err != nil {
		return "", nil, fmt.Errorf("%s is not a URI", PostgresVariable)
	}
	database := "lakekit_" + strings.ToLower(rand.Text())
	parsed.Path = "/" + database
	drop = func() error { return execute(server, "DROP DATABASE "+database+" WITH (FORCE)") }
	return parsed.String(), drop, execute(server, "CREATE DATABASE "+database)
}

func execute(server, statement string) error {
	ctx := context.Background() // a test's own context ends before its clean-up
	conn, err := pgconn.Connect(ctx, server)
	if err != nil {
		return fmt.Errorf("connect to %s: %w", PostgresVariable, err)
	}
	defer conn.Close(ctx)
	if err := conn.Exec(ctx, statement).Close(); err != nil {
		return fmt.Errorf("%s: %w", statement, err)
	}
	return nil
}

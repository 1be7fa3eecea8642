package testenv

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

const postgresVariable = "LAKEKIT_TEST_POSTGRES"

// Postgres returns the URI of a new, empty database, which is dropped when the
// test ends. It is on the server whose URI is in LAKEKIT_TEST_POSTGRES.
func Postgres(t testing.TB) string {
	t.Helper()
	server := os.Getenv(postgresVariable)
	if server == "" {
		SkipOrFail(t, "needs PostgreSQL: set "+postgresVariable+", as `.ci/postgres start` prints it")
	}
	uri, err := url.Parse(server)
	if err != nil {
		t.Fatalf("%s is not a URI", postgresVariable)
	}
	database := "lakekit_" + strings.ToLower(rand.Text())
	execute(t, server, "CREATE DATABASE "+database)
	t.Cleanup(func() { execute(t, server, "DROP DATABASE "+database+" WITH (FORCE)") })
	uri.Path = "/" + database
	return uri.String()
}

func execute(t testing.TB, server, statement string) {
	t.Helper()
	ctx := context.Background() // the test's own context ends before its clean-up
	conn, err := pgconn.Connect(ctx, server)
	if err != nil {
		t.Fatalf("connect to %s: %v", postgresVariable, err)
	}
	defer conn.Close(ctx)
	if err := conn.Exec(ctx, statement).Close(); err != nil {
		t.Fatalf("%s: %v", statement, err)
	}
}

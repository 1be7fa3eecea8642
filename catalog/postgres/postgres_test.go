package postgres_test

import (
	"database/sql"
	"fmt"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/catalog/catalogtest"
	_ "github.com/lakekit/lakekit/catalog/postgres"
	"github.com/lakekit/lakekit/internal/testenv"
)

var orders = catalogtest.Orders

func connect(t *testing.T, uri string) (string, *sql.DB) {
	db, err := sql.Open("pgx", uri)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return uri, db
}

func TestConformance(t *testing.T) {
	// Each case gets a schema, since a database takes far longer to make.
	uri, db := connect(t, testenv.Postgres(t))
	var schemas atomic.Int64
	catalogtest.RunSQL(t, func(t *testing.T) (string, *sql.DB) {
		name := fmt.Sprint("case", schemas.Add(1))
		if _, err := db.ExecContext(t.Context(), "CREATE SCHEMA "+name); err != nil {
			t.Fatal(err)
		}
		return connect(t, with(t, uri, "search_path", name))
	})
}

func parse(t *testing.T, uri string) *url.URL {
	u, err := url.Parse(uri)
	if err != nil {
		t.Fatal(err)
	}
	return u
}

func with(t *testing.T, uri, parameter, value string) string {
	u := parse(t, uri)
	query := u.Query()
	query.Set(parameter, value)
	u.RawQuery = query.Encode()
	return u.String()
}

func TestTheServersRefusalIsNoUnknownOutcome(t *testing.T) {
	l := catalogtest.NewLake(t, strings.Replace(testenv.Postgres(t), "postgres://", "postgresql+psycopg2://", 1))
	base := l.Create(orders)
	l.URI = with(t, l.URI, "default_transaction_read_only", "on")
	_, err := l.Open().Commit(t.Context(), base, catalogtest.Append(base, 1))
	l.WantError(err, catalog.ErrNotApplied)
	catalogtest.Equal(l, l.Store.Locations(), []string{base.Location})
}

func TestAConnectionThatIsCutAfterTheSwapCommitsOnce(t *testing.T) {
	proxy := testenv.NewProxy(t, testenv.Postgres(t))
	l := catalogtest.NewLake(t, proxy.URI)
	base := l.Create(orders)
	proxy.OnSwap(func() testenv.Cut { return testenv.CutAfter })

	_, err := l.Open().Commit(t.Context(), base, catalogtest.Append(base, 1))
	l.Check(err)
	catalogtest.Equal(l, proxy.UnreportedWins(), 1)
	catalogtest.Equal(l, l.History(orders), []int64{1})
}

func TestABadURIRepeatsNoPartOfItsPassword(t *testing.T) {
	for _, uri := range []string{
		"postgres://u:secret@127.0.0.1:port/db",
		"postgres://u:secret%zz@127.0.0.1/db",
		"postgres://u:x/secret@127.0.0.1/db",
		"postgres://127.0.0.1:1/secret@127.0.0.1/db",
		"postgres://127.0.0.1/db?password=secret&sslmode=maybe",
	} {
		if _, err := catalog.Open(t.Context(), uri); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("Open(%s) gave %v", uri, err)
		}
	}
}

func TestAFailedConnectionRepeatsNoPassword(t *testing.T) {
	u := parse(t, testenv.Postgres(t))
	u.User = url.UserPassword("nobody", "secret")
	l := catalogtest.NewLake(t, u.String())
	_, err := l.Catalog.Load(t.Context(), orders)
	if err == nil || strings.Contains(err.Error(), "secret") || !strings.Contains(err.Error(), "nobody") {
		t.Errorf("got error %v", err)
	}
}

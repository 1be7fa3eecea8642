package postgres_test

import (
	"database/sql"
	"fmt"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/catalog/catalogtest"
	"github.com/lakekit/lakekit/catalog/postgres"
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
	}, postgres.Connect)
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

func TestAConnectionThatIsCutInATransactionCommitsOnce(t *testing.T) {
	proxy := testenv.NewProxy(t, testenv.Postgres(t))
	l := catalogtest.NewLake(t, proxy.URI)
	items := catalog.Ident{Namespace: "sales", Table: "items"}
	bases := []*catalog.Entry{l.Create(orders), l.Create(items)}
	var history []int64
	for _, cut := range []testenv.Cut{testenv.CutBefore, testenv.CutAfter, testenv.CutEarly} {
		for _, at := range []func(func() testenv.Cut){proxy.OnSwap, proxy.OnCommit} {
			var met atomic.Bool
			at(func() testenv.Cut {
				if met.Swap(true) {
					return testenv.NoCut
				}
				return cut
			})
			history = append(history, int64(len(history)+1))
			var err error
			bases, err = l.Served(l.Catalog).CommitAll(t.Context(), catalogtest.AppendToAll(int64(len(history)), bases...))
			l.Check(err)
			catalogtest.Equal(l, met.Load(), true)
		}
	}
	catalogtest.Equal(l, [][]int64{l.History(orders), l.History(items)}, [][]int64{history, history})
	catalogtest.Equal(l, len(l.Store.Locations()), 2+2*len(history))
}

func TestARefusedTransactionLeavesItsConnectionFitForUse(t *testing.T) {
	uri, db := connect(t, testenv.Postgres(t))
	l := catalogtest.NewLake(t, uri)
	first, second := l.Create(catalog.Ident{Namespace: "sales", Table: "items"}), l.Create(orders)
	_, err := db.ExecContext(t.Context(), `ALTER TABLE iceberg_tables ADD CHECK (table_name <> 'orders' OR previous_metadata_location IS NULL)`)
	l.Check(err)
	_, err = l.Served(l.Catalog).CommitAll(t.Context(), catalogtest.AppendToAll(1, first, second))
	l.WantError(err, catalog.ErrNotApplied)
	l.Commit(first, catalogtest.Append(first, 2))
	catalogtest.Equal(l, l.History(first.Name), []int64{2})
	catalogtest.Equal(l, len(l.Store.Locations()), 3)
}

func TestATransactionLocksRowsInOrderAndNotForEver(t *testing.T) {
	uri, db := connect(t, testenv.Postgres(t))
	l, ctx := catalogtest.NewLake(t, uri), t.Context()
	changes := catalogtest.AppendToAll(1, l.Create(orders), l.Create(catalog.Ident{Namespace: "sales", Table: "items"}))
	_, err := db.ExecContext(ctx, `ALTER TABLE iceberg_tables
		ADD CHECK (current_setting('idle_in_transaction_session_timeout') <> '0') NOT VALID`)
	l.Check(err)
	rival, err := db.BeginTx(ctx, nil)
	l.Check(err)
	_, err = rival.ExecContext(ctx, `SELECT FROM iceberg_tables WHERE table_name = 'items' FOR UPDATE`)
	l.Check(err)

	cat, done := l.Served(l.Catalog), make(chan error, 1)
	go func() {
		_, err := cat.CommitAll(ctx, changes)
		done <- err
	}()
	for waiting := false; !waiting && len(done) == 0; time.Sleep(time.Millisecond) {
		l.Check(db.QueryRowContext(ctx, `SELECT EXISTS (SELECT FROM pg_stat_activity
			WHERE datname = current_database() AND wait_event_type = 'Lock')`).Scan(&waiting))
	}
	_, err = rival.ExecContext(ctx, `SELECT FROM iceberg_tables WHERE table_name = 'orders' FOR UPDATE NOWAIT`)
	l.Check(err)
	l.Check(rival.Rollback())
	l.Check(<-done)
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

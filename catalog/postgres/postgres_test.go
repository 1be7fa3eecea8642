package postgres_test

import (
	"bytes"
	"database/sql"
	"fmt"
	"io"
	"net"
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

// cutOnce passes a connection's replies on, but hangs up in place of the first
// that reports an update.
type cutOnce struct {
	client net.Conn
	done   *atomic.Bool
}

func (c cutOnce) Write(reply []byte) (int, error) {
	if bytes.Contains(reply, []byte("UPDATE 1")) && !c.done.Swap(true) {
		return 0, io.ErrClosedPipe
	}
	return c.client.Write(reply)
}

func TestAConnectionThatIsCutAfterTheSwapCommitsOnce(t *testing.T) {
	l := catalogtest.NewLake(t, with(t, testenv.Postgres(t), "sslmode", "disable"))
	base := l.Create(orders)

	proxy, err := net.Listen("tcp", "127.0.0.1:0")
	l.Check(err)
	defer proxy.Close()
	u := parse(t, l.URI)
	address := u.Host
	var cut atomic.Bool
	go func() {
		for client, err := proxy.Accept(); err == nil; client, err = proxy.Accept() {
			server, err := net.Dial("tcp", address)
			if err != nil {
				t.Error(err)
				return
			}
			relay := func(to io.Writer, from io.Reader) {
				_, _ = io.Copy(to, from)
				_, _ = client.Close(), server.Close()
			}
			go relay(server, client)
			go relay(cutOnce{client, &cut}, server)
		}
	}()
	u.Host = proxy.Addr().String()
	l.URI = u.String()

	_, err = l.Open().Commit(t.Context(), base, catalogtest.Append(base, 1))
	l.Check(err)
	catalogtest.Equal(l, cut.Load(), true)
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

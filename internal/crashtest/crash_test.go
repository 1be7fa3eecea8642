package crashtest

import (
	"context"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/lakekit/lakekit/catalog/sqlite"
	"github.com/lakekit/lakekit/internal/testenv"
)

var binaries string

var buildLakectl = sync.OnceValues(func() (_ string, err error) {
	if binaries, err = os.MkdirTemp("", "lakekit-crashtest-"); err != nil {
		return "", err
	}
	if out, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", binaries, "../../cmd/lakectl").CombinedOutput(); err != nil {
		return "", fmt.Errorf("build lakectl: %w: %s", err, out)
	}
	return filepath.Join(binaries, "lakectl"), nil
})

func TestMain(m *testing.M) {
	if replica := os.Getenv(replicaVariable); replica != "" {
		serve(replica)
		return
	}
	m.Run()
	_ = os.RemoveAll(binaries)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// catalogs make an empty catalog of each kind, and return its URI.
var catalogs = map[string]func(testing.TB) string{
	"sqlite":   func(t testing.TB) string { return sqlite.URI(filepath.Join(t.TempDir(), "catalog.db")) },
	"postgres": testenv.Postgres,
}

func TestKilledWritersLeaveEachBatchOnce(t *testing.T) {
	for name, newCatalog := range catalogs {
		t.Run(name, func(t *testing.T) {
			uri := newCatalog(t)
			f := startFleet(t, uri, uri, true)
			f.await(30, serviceKills)
			f.await(10, loadKills)
			f.awaitProgress()
			f.finish()
		})
	}
}

// A random kill seldom falls between a swap and its answer. Here a lost answer
// keeps the writer in that state for longer.
func TestWritersKilledAfterTheirSwapLeaveEachBatchOnce(t *testing.T) {
	uri := testenv.Postgres(t)
	proxy := testenv.NewProxy(t, uri)
	proxy.OnSwap(func() testenv.Cut { return testenv.CutEarly })
	f := startFleet(t, uri, proxy.URI, true)
	f.await(1, loadRepeats)
	f.await(5, serviceKills)
	f.finish()
}

func TestCutConnectionsLeaveEachBatchOnce(t *testing.T) {
	uri := testenv.Postgres(t)
	proxy := testenv.NewProxy(t, uri)
	f := startFleet(t, uri, proxy.URI, false)
	cuts := map[testenv.Cut]string{
		testenv.CutBefore: "swaps cut before the server got them",
		testenv.CutAfter:  "swaps cut after the server got them",
		testenv.CutEarly:  "swaps that arrived after the cut",
	}
	proxy.OnSwap(func() testenv.Cut {
		cut := testenv.Cut(rand.N(len(cuts) + 1))
		if cut != testenv.NoCut {
			f.add(cuts[cut])
		}
		return cut
	})
	for _, event := range cuts {
		f.await(25, event)
	}
	f.until("15 swaps that won without a reply", func() bool { return proxy.UnreportedWins() >= 15 })
	f.awaitProgress()
	f.finish()
}

func TestDatabaseCrashesLeaveEachBatchOnce(t *testing.T) {
	server := testenv.StartPostgres(t)
	db, err := sql.Open("pgx", server.URI)
	check(t, err)
	defer db.Close()
	db.SetMaxIdleConns(0) // a crash would break them
	f := startFleet(t, server.URI, server.URI, false)
	f.awaitProgress()
	for _, duringSwap := range []bool{true, false, true} {
		release := func() {}
		if duringSwap {
			release = holdSwaps(t, db, f)
		}
		server.Crash(t)
		release()
		f.awaitProgress()
	}
	f.finish()
}

// holdSwaps locks the table's row, and returns once swaps are waiting for it.
func holdSwaps(t *testing.T, db *sql.DB, f *fleet) (release func()) {
	ctx, cancel := context.WithCancel(t.Context())
	lock, err := db.BeginTx(ctx, nil)
	if err == nil {
		_, err = lock.ExecContext(ctx, "SELECT 1 FROM iceberg_tables FOR UPDATE")
	}
	t.Cleanup(cancel)
	check(t, err)
	f.until("swaps to reach the server", func() bool {
		var waiting int
		check(t, db.QueryRowContext(ctx, `SELECT count(*) FROM pg_stat_activity
			WHERE wait_event_type = 'Lock' AND query LIKE 'UPDATE iceberg_tables%'`).Scan(&waiting))
		return waiting >= replicas
	})
	return cancel
}

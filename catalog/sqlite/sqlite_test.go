package sqlite_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/catalog/catalogtest"
	"github.com/lakekit/lakekit/catalog/sqlite"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
)

var orders = catalogtest.Orders

func newDatabase(t *testing.T) (string, *sql.DB) {
	path := filepath.Join(t.TempDir(), "catalog.db")
	db, err := sql.Open("sqlite", path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return sqlite.URI(path), db
}

func TestConformance(t *testing.T) { catalogtest.RunSQL(t, newDatabase, sqlite.Connect) }

func TestURIsAreSpelledAsPyIcebergSpellsThem(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	for uri, want := range map[string]string{
		"sqlite:///w/c.db":                   dir + "/w/c.db",
		"sqlite:////w/c.db":                  "/w/c.db",
		"sqlite+pysqlite:////c.db?timeout=5": "/c.db",
		"sqlite:////why?x=1/c.db":            "/why?x=1/c.db",
		"sqlite://c.db":                      "",
		"sqlite:///:memory:":                 "",
	} {
		if got, err := sqlite.Path(uri); got != want || (err != nil) != (want == "") {
			t.Errorf("Path(%s) = %q, %v; want %q", uri, got, err, want)
		}
	}
}

func TestOnlyACreationMakesTheFile(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "a 5%#?", "b")
	path := filepath.Join(folder, "catalog.db")
	l := catalogtest.NewLake(t, sqlite.URI(path))
	_, err := l.Catalog.Load(t.Context(), orders)
	l.WantError(err, catalog.ErrNoCatalog)
	_, err = l.Catalog.Tables(t.Context(), "")
	l.Check(err)
	l.Stage(orders, nil)
	_, err = os.Stat(filepath.Dir(folder))
	l.WantError(err, fs.ErrNotExist)

	l.Check(l.Open().CreateNamespace(t.Context(), "sales"))
	l.WantError(l.Catalog.CreateNamespace(t.Context(), "sales"), catalog.ErrNamespaceExists)
	_, err = os.Stat(path)
	l.Check(err)
}

func TestOnlyANewDatabaseGetsAWriteAheadLog(t *testing.T) {
	for setUp, want := range map[string]string{"SELECT 1": "wal", "CREATE TABLE other (x)": "delete"} {
		uri, db := newDatabase(t)
		l := catalogtest.NewLake(t, uri)
		_, err := db.ExecContext(t.Context(), setUp)
		l.Check(err)
		l.Create(orders)
		var mode string
		l.Check(db.QueryRowContext(t.Context(), "SELECT journal_mode FROM iceberg_tables, pragma_journal_mode").Scan(&mode))
		catalogtest.Equal(l, mode, want)
	}
}

func TestAFileThatIsNoDatabaseIsNamedAndLeftAlone(t *testing.T) {
	path, content := filepath.Join(t.TempDir(), "notes.txt"), strings.Repeat("not a database\n", 100)
	l := catalogtest.NewLake(t, sqlite.URI(path))
	l.Check(os.WriteFile(path, []byte(content), 0o600))
	if err := l.Catalog.CreateNamespace(t.Context(), "sales"); err == nil || !strings.Contains(err.Error(), path) {
		t.Errorf("got error %v", err)
	}
	after, err := os.ReadFile(path)
	l.Check(err)
	catalogtest.Equal(l, string(after), content)
}

func TestACommitWaitsForALockAndIsRefusedIfItGivesUp(t *testing.T) {
	uri, db := newDatabase(t)
	l := catalogtest.NewLake(t, uri)
	base := l.Create(orders)
	holder, err := db.BeginTx(t.Context(), nil)
	l.Check(err)
	_, err = holder.ExecContext(t.Context(), "DELETE FROM iceberg_namespace_properties")
	l.Check(err)

	pointers, err := sqlite.Connect(uri, catalog.DefaultName)
	l.Check(err)
	defer pointers.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err = pointers.Swap(ctx, orders, base.Location, "elsewhere")
	l.WantError(err, catalog.ErrNotApplied)

	time.AfterFunc(200*time.Millisecond, func() { _ = holder.Rollback() })
	l.Commit(base, catalogtest.Append(base, 1))
}

const (
	processes, appends = 4, 15
	writerVariable     = "LAKEKIT_TEST_WRITER" // its number, a space, and the URI
)

func TestMain(m *testing.M) {
	number, uri, isWriter := strings.Cut(os.Getenv(writerVariable), " ")
	if !isWriter {
		os.Exit(m.Run())
	}
	if err := write(context.Background(), number, uri); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

func write(ctx context.Context, number, uri string) error {
	n, numberErr := strconv.ParseInt(number, 10, 64)
	s, schemaErr := schema.Parse("id long")
	cat, err := catalog.Open(ctx, uri)
	if err = errors.Join(err, numberErr, schemaErr); err != nil {
		return err
	}
	defer cat.Close()
	staged, err := cat.Stage(ctx, orders, metadata.Definition{Schema: s})
	if err == nil {
		_, err = cat.Commit(ctx, staged, catalog.Change{})
	}
	if errors.Is(err, catalog.ErrTableExists) {
		err = nil
	}
	for i := int64(0); i < appends && err == nil; i++ {
		err = catalogtest.AppendUntilDone(ctx, cat, orders, n*appends+i)
	}
	return err
}

func TestProcessesShareANewCatalog(t *testing.T) {
	uri := sqlite.URI(filepath.Join(t.TempDir(), "warehouse", "catalog.db"))
	var group errgroup.Group
	for n := range processes {
		group.Go(func() error {
			cmd := exec.CommandContext(t.Context(), os.Args[0])
			cmd.Env = append(os.Environ(), fmt.Sprintf("%s=%d %s", writerVariable, n, uri))
			if out, err := cmd.CombinedOutput(); err != nil {
				return fmt.Errorf("writer %d: %w: %s", n, err, out)
			}
			return nil
		})
	}
	l := catalogtest.NewLake(t, uri)
	l.Check(group.Wait())
	entry, err := l.Open(catalog.Store(nil)).Load(t.Context(), orders)
	l.Check(err)
	var ids []int64
	for s, err := range entry.Metadata.Ancestors(entry.Metadata.Refs[metadata.Main].SnapshotID) {
		l.Check(err)
		ids = append(ids, s.ID)
	}
	catalogtest.Equal(l, len(slices.Compact(slices.Sorted(slices.Values(ids)))), processes*appends)
}

func BenchmarkCommit(b *testing.B) {
	s, _ := schema.Parse("id long")
	cat, err := catalog.Open(b.Context(), sqlite.URI(filepath.Join(b.TempDir(), "catalog.db")))
	if err != nil {
		b.Fatal(err)
	}
	defer cat.Close()
	entry, err := cat.Stage(b.Context(), orders, metadata.Definition{Schema: s})
	for err == nil && b.Loop() {
		if _, err = cat.Commit(b.Context(), entry, catalog.Change{}); err == nil {
			entry, err = cat.Load(b.Context(), orders)
		}
	}
	if err != nil {
		b.Fatal(err)
	}
}

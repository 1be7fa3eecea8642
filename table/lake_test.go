package table_test

import (
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/storage/storagetest"
	"github.com/lakekit/lakekit/table"
)

// lake and tbl are tabletest's Lake and Table, to which this package's tests add methods.
type (
	lake struct {
		tabletest.Lake
		t *testing.T
	}
	tbl       struct{ textTable }
	textTable = tabletest.Table // so that a tbl's Table is the handle
)

var (
	textRows   = tabletest.TextRows
	wantError  = tabletest.WantError
	everything = table.Where("true")
)

func must[T any](v T, err error) func(tabletest.Failer) T { return tabletest.Must(v, err) }

func newLake(t *testing.T, opts ...catalog.Option) lake {
	t.Helper()
	return lake{tabletest.NewLake(t, opts...), t}
}

func (l lake) reopen(opts ...catalog.Option) lake {
	l.t.Helper()
	return lake{l.Reopen(opts...), l.t}
}

func (l lake) create(name, columns string, opts ...table.Option) tbl {
	l.t.Helper()
	return tbl{l.Create(name, columns, opts...)}
}

func (l lake) open(name string, opts ...table.Option) tbl {
	l.t.Helper()
	return tbl{l.Open(name, opts...)}
}

func onHandle(t *testing.T, handle *table.Table) tbl { return tbl{textTable{Table: handle, T: t}} }

// files lists the warehouse's files whose names end in suffix.
func (l lake) files(suffix string) []string {
	var found []string
	err := filepath.WalkDir(l.Dir, func(path string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() && strings.HasSuffix(path, suffix) && !strings.HasPrefix(d.Name(), "catalog.db") {
			found = append(found, path)
		}
		return err
	})
	return must(found, err)(l.t)
}

func (tb tbl) entry() *catalog.Entry {
	tb.T.Helper()
	return must(tb.Entry(tb.T.Context()))(tb.T)
}

// inMemory keeps a lake's files off the disk.
func inMemory() catalog.Option { return catalog.Store(storagetest.NewFiles().Store) }

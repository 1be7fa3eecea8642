package table_test

import (
	"context"
	"io/fs"
	"iter"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lakekit/lakekit/catalog"
	_ "github.com/lakekit/lakekit/catalog/sqlite"
	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/storage/storagetest"
	"github.com/lakekit/lakekit/table"
)

// A lake is a warehouse on disk with a SQLite catalog.
type lake struct {
	catalog.Catalog
	t   *testing.T
	dir string
}

func newLake(t *testing.T, opts ...catalog.Option) lake {
	t.Helper()
	return lake{t: t, dir: t.TempDir()}.reopen(opts...)
}

// reopen returns the same lake as another process sees it, with empty caches.
func (l lake) reopen(opts ...catalog.Option) lake {
	l.t.Helper()
	uri := "sqlite:///" + filepath.Join(l.dir, "catalog.db")
	l.Catalog = must(catalog.Open(l.t.Context(), uri, append(opts, catalog.Warehouse(l.dir))...))(l.t)
	l.t.Cleanup(func() { l.Close() })
	return l
}

type failer interface {
	Helper()
	Fatal(args ...any)
}

func must[T any](v T, err error) func(failer) T {
	return func(t failer) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

func (l lake) create(name, columns string, opts ...table.Option) tbl {
	l.t.Helper()
	return tbl{must(table.Create(l.t.Context(), l, name, must(schema.Parse(columns))(l.t), opts...))(l.t), l.t}
}

func (l lake) open(name string, opts ...table.Option) tbl {
	l.t.Helper()
	return tbl{must(table.Open(l.t.Context(), l, name, opts...))(l.t), l.t}
}

// files lists the warehouse's files whose names end in suffix.
func (l lake) files(suffix string) []string {
	var found []string
	err := filepath.WalkDir(l.dir, func(path string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() && strings.HasSuffix(path, suffix) && !strings.HasPrefix(d.Name(), "catalog.db") {
			found = append(found, path)
		}
		return err
	})
	return must(found, err)(l.t)
}

// A tbl reads and writes rows as text: cells joined by "|", with NULL for null.
type tbl struct {
	*table.Table
	t *testing.T
}

func textRows(rows ...string) table.Source {
	return func(_ context.Context, s *schema.Schema, zone *time.Location) iter.Seq2[arrow.RecordBatch, error] {
		return func(yield func(arrow.RecordBatch, error) bool) {
			var columns []arrow.Array
			for i, f := range s.Fields() {
				builder, parse := column.NewBuilder(schema.ArrowType(f.Type), len(rows)), schema.TextParser(f.Type, zone)
				for _, row := range rows {
					var v []byte
					var err error
					if text := strings.Split(row, "|")[i]; text != "NULL" {
						if v, err = parse(nil, text); err != nil {
							yield(nil, err)
							return
						}
					}
					builder.Append(v)
				}
				columns = append(columns, builder.Finish())
			}
			yield(array.NewRecordBatch(schema.ToArrow(s), columns, int64(len(rows))), nil)
		}
	}
}

func (tb tbl) add(rows ...string) table.Commit {
	tb.t.Helper()
	return must(tb.Append(tb.t.Context(), textRows(rows...)))(tb.t)
}

func (tb tbl) rows(opts ...table.ScanOption) []string {
	tb.t.Helper()
	scan := tb.Scan(opts...)
	s := must(scan.Schema(tb.t.Context()))(tb.t)
	var rows []string
	for b, err := range scan.Batches(tb.t.Context()) {
		for row := range int(must(b, err)(tb.t).NumRows()) {
			cells := make([]string, b.NumCols())
			for i := range cells {
				cells[i] = "NULL"
				if v := column.NewCells(b.Column(i)).At(row); v != nil {
					cells[i] = string(schema.AppendText(nil, s.Field(i).Type, v, nil))
				}
			}
			rows = append(rows, strings.Join(cells, "|"))
		}
	}
	if count := must(scan.Count(tb.t.Context()))(tb.t); count != int64(len(rows)) {
		tb.t.Errorf("the scan counts %d rows, but yields %d", count, len(rows))
	}
	return rows
}

// expect checks the rows that a scan option gives, in any order.
func (tb tbl) expect(opt table.ScanOption, want ...string) {
	tb.t.Helper()
	got := tb.rows(opt)
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		tb.t.Errorf("got rows %q, want %q", got, want)
	}
}

var everything = table.Where("true")

func (tb tbl) entry() *catalog.Entry {
	tb.t.Helper()
	return must(tb.Entry(tb.t.Context()))(tb.t)
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want an error with %q", err, part)
		}
	}
}

// inMemory keeps a lake's files off the disk.
func inMemory() catalog.Option { return catalog.Store(storagetest.NewFiles().Store) }

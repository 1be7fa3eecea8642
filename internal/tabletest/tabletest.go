package tabletest

import (
	"cmp"
	"context"
	"iter"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lakekit/lakekit/catalog"
	_ "github.com/lakekit/lakekit/catalog/sqlite" // every Lake has one
	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

// A Failer is a test, or a property's run.
type Failer interface {
	Helper()
	Fatal(args ...any)
}

// Must takes a call's results, and ends the test if it failed: Must(f())(t).
func Must[T any](v T, err error) func(Failer) T {
	return func(t Failer) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

// A Lake is a warehouse in Dir with a SQLite catalog.
type Lake struct {
	catalog.Catalog
	Dir string
	uri string // empty for SQLite in Dir
	t   *testing.T
	end *ending
}

// NewLake returns an empty Lake that lasts as long as the test. When the test ends,
// every table in it is verified, unless [Lake.Damaged] says otherwise.
func NewLake(t *testing.T, opts ...catalog.Option) Lake {
	t.Helper()
	return NewLakeAt(t, "", opts...)
}

// NewLakeAt is [NewLake] with the empty catalog at a URI, or with "" a SQLite one.
func NewLakeAt(t *testing.T, uri string, opts ...catalog.Option) Lake {
	t.Helper()
	l := Lake{t: t, uri: uri, Dir: t.TempDir(), end: &ending{}}.Reopen(opts...)
	t.Cleanup(func() { l.end.verify(l, opts) })
	return l
}

// LakeOf returns a Lake on a catalog that the test keeps, and must [Verify], itself.
// It cannot be reopened.
func LakeOf(t *testing.T, cat catalog.Catalog) Lake { return Lake{Catalog: cat, t: t, end: &ending{}} }

// Reopen returns the same lake as another process sees it, with empty caches.
func (l Lake) Reopen(opts ...catalog.Option) Lake {
	l.t.Helper()
	l.Catalog = l.connect(l.t.Context(), opts)
	l.t.Cleanup(func() { l.Close() })
	return l
}

func (l Lake) connect(ctx context.Context, opts []catalog.Option) catalog.Catalog {
	l.t.Helper()
	uri := cmp.Or(l.uri, "sqlite:///"+filepath.Join(l.Dir, "catalog.db"))
	return Must(catalog.Open(ctx, uri, append([]catalog.Option{catalog.Warehouse(l.Dir)}, opts...)...))(l.t)
}

// Create makes a table with columns as [schema.Parse] reads them.
func (l Lake) Create(name, columns string, opts ...table.Option) Table {
	l.t.Helper()
	return Table{Must(table.Create(l.t.Context(), l, name, Must(schema.Parse(columns))(l.t), opts...))(l.t), l.t}
}

// Open returns a new handle.
func (l Lake) Open(name string, opts ...table.Option) Table {
	l.t.Helper()
	return Table{Must(table.Open(l.t.Context(), l, name, opts...))(l.t), l.t}
}

// A Table is a handle whose failures end its test.
type Table struct {
	*table.Table
	T *testing.T
}

// TextRows returns a source of rows of primitive columns.
func TextRows(rows ...string) table.Source {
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

// Add appends rows.
func (tb Table) Add(rows ...string) table.Commit {
	tb.T.Helper()
	return Must(tb.Append(tb.T.Context(), TextRows(rows...)))(tb.T)
}

// Rows scans, and checks that the scan's count agrees.
func (tb Table) Rows(opts ...table.ScanOption) []string {
	tb.T.Helper()
	scan := tb.Scan(opts...)
	s := Must(scan.Schema(tb.T.Context()))(tb.T)
	var rows []string
	for b, err := range scan.Batches(tb.T.Context()) {
		for row := range int(Must(b, err)(tb.T).NumRows()) {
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
	if count := Must(scan.Count(tb.T.Context()))(tb.T); count != int64(len(rows)) {
		tb.T.Errorf("the scan counts %d rows, but yields %d", count, len(rows))
	}
	return rows
}

// Expect checks the rows that a scan option gives, in any order.
func (tb Table) Expect(opt table.ScanOption, want ...string) {
	tb.T.Helper()
	got := tb.Rows(opt)
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		tb.T.Errorf("got rows %q, want %q", got, want)
	}
}

// WantError checks that there is an error, and that it has each of parts.
func WantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want an error with %q", err, part)
		}
	}
}

package interop

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/google/go-cmp/cmp"

	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/schema"
)

// A field is a column of a dataset. Its rows cycle through its values and then null.
type field struct {
	name      string
	kind      string   // its type, as lakekit spells it
	values    []string // text in ascending order for a primitive, Arrow's JSON for a nested type
	transform string   // what the table is partitioned by, with %s for the column; or empty
}

func (f field) nested() bool { return strings.Contains(f.kind, "<") }

// rank returns which of the values a row holds, or -1 for null.
func (f field) rank(id int) int { return (id+1)%(len(f.values)+1) - 1 }

// A dataset defines a table and as many rows as are wanted. The first column, id, numbers them.
type dataset []field

func (d dataset) columns() []string {
	names := []string{"id"}
	for _, f := range d {
		names = append(names, f.name)
	}
	return names
}

func (d dataset) schema(t *testing.T) *schema.Schema {
	ddl := []string{"id long not null"}
	for _, f := range d {
		ddl = append(ddl, fmt.Sprintf("%q %s", f.name, f.kind))
	}
	return must(schema.Parse(strings.Join(ddl, ", ")))(t)
}

func (d dataset) spec() string {
	var fields []string
	for _, f := range d {
		if f.transform != "" {
			fields = append(fields, fmt.Sprintf(f.transform, strconv.Quote(f.name)))
		}
	}
	return strings.Join(fields, ", ")
}

// cycle returns how many rows it takes for every value and null to appear.
func (d dataset) cycle() int {
	return len(slices.MaxFunc(d, func(a, b field) int { return len(a.values) - len(b.values) }).values) + 1
}

// batch returns the rows with IDs from first up to end.
func (d dataset) batch(t *testing.T, first, end int) arrow.RecordBatch {
	s := d.schema(t)
	ids := array.NewInt64Builder(memory.DefaultAllocator)
	for id := first; id < end; id++ {
		ids.Append(int64(id))
	}
	columns := []arrow.Array{ids.NewArray()}
	for c, f := range d {
		ranks := make([]int32, end-first)
		for i := range ranks {
			ranks[i] = int32(f.rank(first+i) + 1)
		}
		columns = append(columns, column.Take(f.nullThenValues(t, s.Field(c+1).Type), ranks))
	}
	return array.NewRecordBatch(schema.ToArrow(s), columns, int64(end-first))
}

func (f field) nullThenValues(t *testing.T, kind schema.Type) arrow.Array {
	if f.nested() {
		list := strings.NewReader("[null," + strings.Join(f.values, ",") + "]")
		values, _, err := array.FromJSON(memory.DefaultAllocator, schema.ArrowType(kind), list)
		check(t, err)
		return values
	}
	parse := schema.TextParser(kind, time.UTC)
	values := column.NewBuilder(schema.ArrowType(kind), len(f.values)+1)
	values.Append(nil)
	for _, text := range f.values {
		values.Append(must(parse(nil, text))(t))
	}
	return values.Finish()
}

// A probe is a filter on one column, with the rule that says which rows pass it.
type probe struct {
	predicate
	passes func(rank int) bool
}

// probeAt compares the column with one of its values. Values are listed in order, so their ranks decide the result.
func (f field) probeAt(op string, pivot int) probe {
	return probe{predicate{f.name, op, f.values[pivot]}, map[string]func(int) bool{
		"=":       func(rank int) bool { return rank == pivot },
		"<":       func(rank int) bool { return rank >= 0 && rank < pivot },
		">=":      func(rank int) bool { return rank >= pivot },
		"is null": func(rank int) bool { return rank < 0 },
	}[op]}
}

func (f field) probes() []probe {
	if f.nested() {
		return nil
	}
	middle := len(f.values) / 2
	probes := []probe{f.probeAt("=", (len(f.values)+1)/3), f.probeAt("<", middle), f.probeAt("is null", 0)}
	if !slices.Contains(f.values, "NaN") { // engines disagree on whether NaN is the greatest number
		probes = append(probes, f.probeAt(">=", middle))
	}
	return probes
}

// A sample is a table that holds the first rows of a dataset.
type sample struct {
	tableRef
	data dataset
	rows int
}

// checkRows compares all that an engine reads with the dataset, and returns the engine's answer.
func (s *sample) checkRows(t *testing.T, e reader) answer {
	t.Helper()
	q := query{Columns: s.data.columns()}
	got := e.read(t, s.tableRef, q)
	compareRows(t, e, q, rowsOf(s.data.batch(t, 0, s.rows), q.Columns), got.Rows)
	return got
}

// checkProbe compares a filtered read with the dataset, and returns the engine's answer.
func (s *sample) checkProbe(t *testing.T, e reader, f field, p probe) answer {
	t.Helper()
	q := query{Columns: []string{"id", f.name}, Where: []predicate{p.predicate}}
	var want []row
	for id, r := range rowsOf(dataset{f}.batch(t, 0, s.rows), q.Columns) {
		if p.passes(f.rank(id)) {
			want = append(want, r)
		}
	}
	got := e.read(t, s.tableRef, q)
	compareRows(t, e, q, want, got.Rows)
	return got
}

// checkFilters reads the table whole and then with each probe, and checks that equality skips files.
func (s *sample) checkFilters(t *testing.T, e reader) {
	t.Helper()
	all := s.checkRows(t, e)
	for _, f := range s.data {
		t.Run(f.name, func(t *testing.T) {
			for _, p := range f.probes() {
				if matches(cannotFilter[e.String()], p.Column+" "+p.Op) {
					continue
				}
				got := s.checkProbe(t, e, f, p)
				if p.Op == "=" && got.Files != nil && *got.Files >= *all.Files {
					t.Errorf("%s skipped none of %d files for %v", e, *all.Files, p.predicate)
				}
			}
		})
	}
}

func compareRows(t *testing.T, e fmt.Stringer, q query, want, got []row) {
	t.Helper()
	wantLines, gotLines := sortedLines(q.Columns, want), sortedLines(q.Columns, got)
	if !slices.Equal(wantLines, gotLines) {
		t.Errorf("%s read other rows than were written, where %v (-want +got):\n%.3000s", e, q.Where, cmp.Diff(wantLines, gotLines))
	}
}

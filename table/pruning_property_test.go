package table_test

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	diff "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/internal/randrows"
	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

// truth is SQL's three-valued logic, ordered so that "and" is min and "or" is max.
type truth int

const (
	isFalse truth = iota
	isUnknown
	isTrue
)

func truthOf(b bool) truth {
	if b {
		return isTrue
	}
	return isFalse
}

// A condition is SQL with its meaning, worked out row by row without package filter.
type condition struct {
	sql string
	of  func(b arrow.RecordBatch, row int) truth
}

func plainCompare(k schema.Kind, a, b schema.Value) int {
	switch {
	case k.IsFloat() && (math.IsNaN(a.Float()) || math.IsNaN(b.Float())):
		return cmp.Compare(truthOf(math.IsNaN(a.Float())), truthOf(math.IsNaN(b.Float())))
	case k.IsFloat():
		return cmp.Compare(a.Float(), b.Float())
	case k.IsInteger():
		return cmp.Compare(a.Int(), b.Int())
	case k == schema.KindDecimal:
		return a.Decimal().BigInt().Cmp(b.Decimal().BigInt())
	}
	return bytes.Compare(a, b)
}

func quoted(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func drawCondition(t *rapid.T, s *schema.Schema, batches []arrow.RecordBatch, depth int) condition {
	shape := rapid.IntRange(0, 5).Draw(t, "shape")
	if depth == 0 || shape < 3 {
		return drawTest(t, rapid.SampledFrom(randrows.Columns(s)).Draw(t, "column"), batches)
	}
	left := drawCondition(t, s, batches, depth-1)
	if shape == 3 {
		return condition{"not (" + left.sql + ")", func(b arrow.RecordBatch, row int) truth { return isTrue - left.of(b, row) }}
	}
	right := drawCondition(t, s, batches, depth-1)
	if shape == 4 {
		return condition{"(" + left.sql + " and " + right.sql + ")", func(b arrow.RecordBatch, row int) truth { return min(left.of(b, row), right.of(b, row)) }}
	}
	return condition{"(" + left.sql + " or " + right.sql + ")", func(b arrow.RecordBatch, row int) truth { return max(left.of(b, row), right.of(b, row)) }}
}

func drawTest(t *rapid.T, c randrows.Column, batches []arrow.RecordBatch) condition {
	k := schema.KindOf(c.Type)
	cell := func(b arrow.RecordBatch, row int) schema.Value {
		return column.NewCells(column.Leaf(b, c.Path)).At(row)
	}
	// Values from the rows sit on the bounds, where pruning goes wrong.
	drawValue := func() (schema.Value, string) {
		v := randrows.Value(c.Type).Draw(t, "value")
		if b := rapid.SampledFrom(batches).Draw(t, "batch"); b.NumRows() > 0 && rapid.IntRange(0, 3).Draw(t, "from the rows") > 0 {
			if stored := cell(b, rapid.IntRange(0, int(b.NumRows())-1).Draw(t, "row")); stored != nil {
				v = stored
			}
		}
		return v, quoted(string(schema.AppendText(nil, c.Type, v, nil)))
	}
	test := func(sql string, onNull truth, holds func(v schema.Value) bool) condition {
		return condition{c.Quoted + " " + sql, func(b arrow.RecordBatch, row int) truth {
			if v := cell(b, row); v != nil {
				return truthOf(holds(v))
			}
			return onNull
		}}
	}
	x, xSQL := drawValue()
	y, ySQL := drawValue()
	tests := []condition{
		test("is null", isTrue, func(schema.Value) bool { return false }),
		test("in ("+xSQL+", "+ySQL+")", isUnknown, func(v schema.Value) bool { return plainCompare(k, v, x) == 0 || plainCompare(k, v, y) == 0 }),
		test("between "+xSQL+" and "+ySQL, isUnknown, func(v schema.Value) bool { return plainCompare(k, v, x) >= 0 && plainCompare(k, v, y) <= 0 }),
	}
	for _, op := range []struct {
		sql    string
		orders []int
	}{{"=", []int{0}}, {"!=", []int{-1, 1}}, {"<", []int{-1}}, {"<=", []int{-1, 0}}, {">", []int{1}}, {">=", []int{0, 1}}} {
		tests = append(tests, test(op.sql+" "+xSQL, isUnknown, func(v schema.Value) bool { return slices.Contains(op.orders, plainCompare(k, v, x)) }))
	}
	if k.IsFloat() {
		tests = append(tests, test("is nan", isFalse, func(v schema.Value) bool { return math.IsNaN(v.Float()) }))
	}
	if runes := []rune(string(x)); k == schema.KindString {
		prefix := string(runes[:rapid.IntRange(0, len(runes)).Draw(t, "prefix")])
		plain := strings.NewReplacer(`\`, `\\`, "%", `\%`, "_", `\_`).Replace(prefix)
		tests = append(tests,
			test("like "+quoted(plain+"%"), isUnknown, func(v schema.Value) bool { return strings.HasPrefix(string(v), prefix) }),
			test("not like "+quoted(plain+"_%"), isUnknown, func(v schema.Value) bool { return !strings.HasPrefix(string(v), prefix) || len(v) == len(prefix) }))
	}
	return tests[rapid.IntRange(0, len(tests)-1).Draw(t, "test")]
}

// Run it longer with -rapid.checks=N, and repeat a failure with -rapid.seed=N.
func TestPrunedScanEqualsRowByRowFilter(t *testing.T) {
	ctx, l := t.Context(), newLake(t, inMemory())
	tables := 0
	skipped := map[string]int64{}
	rapid.Check(t, func(t *rapid.T) {
		s := randrows.Schema().Draw(t, "schema")
		spec := randrows.Spec(s).Draw(t, "spec")
		tables++
		tb := must(table.Create(ctx, l, fmt.Sprint("random.t", tables), s, table.FormatVersion(3), table.PartitionBy(partition.FormatSpec(spec, s)),
			table.Properties(map[string]string{
				"write.parquet.page-row-limit":       strconv.Itoa(rapid.IntRange(1, 8).Draw(t, "page rows")),
				"write.parquet.row-group-size-bytes": rapid.SampledFrom([]string{"200", "1000000"}).Draw(t, "row group"),
				"write.metadata.metrics.default":     rapid.SampledFrom([]string{"truncate(16)", "truncate(1)", "full", "counts", "none"}).Draw(t, "metrics"),
			})))(t)
		batches := rapid.SliceOfN(randrows.Writable(spec, s, 40), 1, 4).Draw(t, "appends")
		for _, b := range batches {
			must(tb.Append(ctx, table.Batches(func(yield func(arrow.RecordBatch, error) bool) { yield(b, nil) })))(t)
		}
		for range 12 {
			where := drawCondition(t, s, batches, 3)
			var want, got []string
			for _, b := range batches {
				for row, line := range randrows.Lines(s, b) {
					if where.of(b, row) == isTrue {
						want = append(want, line)
					}
				}
			}
			scan := tb.Scan(table.Where(where.sql))
			for b, err := range scan.Batches(ctx) {
				got = append(got, randrows.Lines(s, must(b, err)(t))...)
			}
			if d := diff.Diff(want, got, cmpopts.SortSlices(strings.Compare)); d != "" {
				t.Fatalf("where %s (-want +got):\n%s", where.sql, d)
			}
			if count := must(scan.Count(ctx))(t); count != int64(len(want)) {
				t.Fatalf("where %s: counted %d rows, want %d", where.sql, count, len(want))
			}
			e := must(scan.Explain(ctx))(t)
			skipped["manifest"] += int64(e.FilesSkippedByManifest)
			skipped["partition"] += int64(e.FilesSkippedByPartition)
			skipped["file"] += int64(e.FilesSkippedByMetrics)
			skipped["row group"] += e.RowGroupsSkipped
			skipped["page"] += e.PagesSkipped
		}
	})
	for step, n := range skipped {
		if n == 0 && tables >= 100 {
			t.Errorf("nothing was ever skipped by %s, so that step went untested", step)
		}
	}
}

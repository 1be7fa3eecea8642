package aggregate_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/lakekit/lakekit/internal/aggregate"
	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/internal/randrows"
	"github.com/lakekit/lakekit/schema"
)

const ample = 1 << 30

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// run returns the answer, and how many times the rows were read.
func run(q *aggregate.Query, batches []arrow.RecordBatch, budget int64) (answer []arrow.RecordBatch, readings int, err error) {
	rows := func(yield func(arrow.RecordBatch, error) bool) {
		readings++
		for _, b := range batches {
			if !yield(project(b, schema.ToArrow(q.Input)), nil) {
				return
			}
		}
	}
	for b, err := range q.Run(context.Background(), rows, budget) {
		if err != nil {
			return nil, readings, err
		}
		answer = append(answer, b)
	}
	return answer, readings, nil
}

func project(b arrow.RecordBatch, s *arrow.Schema) arrow.RecordBatch {
	var columns []arrow.Array
	for _, f := range s.Fields() {
		columns = append(columns, narrow(b.Column(b.Schema().FieldIndices(f.Name)[0]), f.Type))
	}
	return array.NewRecordBatch(s, columns, b.NumRows())
}

func narrow(arr arrow.Array, t arrow.DataType) arrow.Array {
	fields, ok := t.(*arrow.StructType)
	if !ok {
		return arr
	}
	var children []arrow.Array
	for _, f := range fields.Fields() {
		i, _ := arr.DataType().(*arrow.StructType).FieldIdx(f.Name)
		children = append(children, narrow(arr.(*array.Struct).Field(i), f.Type))
	}
	valid := column.WithValues(arr, arrow.PrimitiveTypes.Int8, make([]int8, arr.Len())).NullBitmapBytes()
	return column.New(t, arr.Len(), arr.NullN(), [][]byte{valid}, children...)
}

func checkAgainstModel(t rapid.TB, s *schema.Schema, batches []arrow.RecordBatch, groups, aggregates []term, zone *time.Location, budget int64) (readings int) {
	q := must(aggregate.Bind(textOf("a", aggregates), textOf("g", groups), s, zone))
	answer, readings, err := run(q, batches, budget)
	want, fits := modelAnswer(batches, groups, aggregates, zone)
	if !fits && errors.Is(err, aggregate.ErrOverflow) {
		return readings
	}
	if err != nil || !fits {
		t.Fatalf("error %v, and in the model the sums fit: %v", err, fits)
	}
	for i, term := range slices.Concat(groups, aggregates) {
		k := schema.KindOf(q.Output.Field(i).Type)
		if got := cellsOf(answer, i); !slices.EqualFunc(got, want[i], func(a, b schema.Value) bool {
			return bytes.Equal(a, b) && (a == nil) == (b == nil) || a.IsNaN(k) && b.IsNaN(k)
		}) {
			t.Fatalf("%s of type %s:\n%s", term, term.Type, cmp.Diff(want[i], got))
		}
	}
	return readings
}

func termsOf(s *schema.Schema) (groups, aggregates []term) {
	for _, c := range randrows.Columns(s) {
		k, functions := schema.KindOf(c.Type), []string{"rows", "count", "distinct", "min", "max"}
		groups = append(groups, term{"", c})
		switch {
		case k == schema.KindDate || k.IsTimestamp():
			groups = append(groups, term{"year", c}, term{"month", c}, term{"day", c})
		case k == schema.KindInt || k == schema.KindLong || k == schema.KindDecimal || k.IsFloat():
			functions = append(functions, "sum", "avg")
		}
		for _, f := range functions {
			aggregates = append(aggregates, term{f, c})
		}
	}
	return groups, aggregates
}

func TestAnswersEqualThoseOfARowByRowModel(t *testing.T) {
	zones := []*time.Location{time.UTC, must(time.LoadLocation("America/St_Johns")), must(time.LoadLocation("Pacific/Apia"))}
	rapid.Check(t, func(t *rapid.T) {
		s := randrows.Schema().Draw(t, "schema")
		batches := rapid.SliceOfN(randrows.Batch(s, 40), 0, 4).Draw(t, "rows")
		groups, aggregates := termsOf(s)
		for range 8 {
			checkAgainstModel(t, s, batches,
				rapid.SliceOfN(rapid.SampledFrom(groups), 0, 3).Draw(t, "groups"),
				rapid.SliceOfN(rapid.SampledFrom(aggregates), 1, 5).Draw(t, "aggregates"),
				rapid.SampledFrom(zones).Draw(t, "zone"), rapid.SampledFrom([]int64{ample, 1}).Draw(t, "budget"))
		}
	})
}

// batchOf reads rows of cells with commas between them. An empty cell is null.
func batchOf(s *schema.Schema, rows ...string) []arrow.RecordBatch {
	var columns []arrow.Array
	for i, f := range s.Fields() {
		b, parse := column.NewBuilder(schema.ArrowType(f.Type), len(rows)), schema.TextParser(f.Type, nil)
		for _, row := range rows {
			if text := strings.Split(row, ",")[i]; text == "" {
				b.Append(nil)
			} else {
				b.Append(must(parse(nil, text)))
			}
		}
		columns = append(columns, b.Finish())
	}
	return []arrow.RecordBatch{array.NewRecordBatch(schema.ToArrow(s), columns, int64(len(rows)))}
}

func TestASmallBudgetMeansMorePassesAndTheSameAnswer(t *testing.T) {
	s := must(schema.Parse("rising long, word string, few int, x double"))
	random := rand.New(rand.NewPCG(1, 2))
	var rows []string
	for i := range 6000 {
		few := []string{"", "1", "2"}[random.IntN(3)]
		rows = append(rows, fmt.Sprintf("%d,a long word %d,%s,%g", i/2, random.IntN(4000), few, random.NormFloat64()*1e9))
	}
	c := randrows.Columns(s)
	aggregates := []term{{"rows", c[0]}, {"distinct", c[1]}, {"distinct", c[3]}, {"sum", c[3]}, {"max", c[1]}, {"avg", c[2]}}
	for _, groups := range [][]term{nil, {{"", c[0]}}, {{"", c[2]}}, {{"", c[2]}, {"", c[1]}}} {
		if n := checkAgainstModel(t, s, batchOf(s, rows...), groups, aggregates, time.UTC, ample); n != 1 {
			t.Errorf("by %v: %d readings with room to spare", groups, n)
		}
		if n := checkAgainstModel(t, s, batchOf(s, rows...), groups, aggregates, time.UTC, 256<<10); n < 4 {
			t.Errorf("by %v: only %d readings, so the budget was not kept", groups, n)
		}
	}
}

func TestKnownAnswers(t *testing.T) {
	const most, nines = "9223372036854775807", "99999999999999999999999999999999999999"
	for _, c := range []struct{ name, column, rows, aggregates, groups, zone, want string }{
		{"no rows", "long", "", "count(*), count(distinct v), sum(v), avg(v), min(v)", "", "", "0,0,,,"},
		{"no groups", "long", "", "count(*)", "v", "", ""},
		{"overflow on the way", "long", most + " " + most + " -" + most, "sum(v)", "", "", most},
		{"a mean of huge longs", "long", most + " " + most + " -" + most + " -9223372036854775805", "avg(v)", "", "", "0.5"},
		{"a mean of huge decimals", "decimal(38,0)", nines + " " + nines + " " + nines, "avg(v)", "", "", nines},
		{"a mean with more digits", "decimal(9,2)", "-0.01 -0.01 0", "sum(v), avg(v)", "", "", "-0.02,-0.006667"},
		{"small floats among large", "double", "1e100 1 -1e100", "sum(v)", "", "", "1"},
		{"NaN and zeros", "double", "NaN -0 0 Inf NaN", "count(*)", "v", "", "0,2 Infinity,1 NaN,2"},
		{"NaN is greatest", "float", "NaN 1 -0 0", "min(v), max(v), count(distinct v)", "", "", "-0,NaN,3"},
		{
			"the hour that comes twice", "timestamptz", "2026-11-01T05:30:00Z 2026-11-01T06:00:00Z 2026-11-01T06:59:59Z", "count(*)", "hour(v)",
			"America/New_York", "2026-11-01T01:00:00-04:00,1 2026-11-01T01:00:00-05:00,2",
		},
		{
			"a change by half an hour", "timestamptz", "2026-04-04T14:45:00Z 2026-04-04T15:15:00Z 2026-04-04T15:30:00Z", "count(*)", "hour(v)",
			"Australia/Lord_Howe", "2026-04-05T01:00:00+11:00,1 2026-04-05T01:30:00+10:30,1 2026-04-05T02:00:00+10:30,1",
		},
		{
			"an hour across UTC's new year", "timestamptz_ns", "2040-12-31T23:45:00Z 2041-01-01T00:15:00Z", "count(*)", "hour(v)",
			"Australia/Adelaide", "2041-01-01T10:00:00+10:30,2",
		},
		{"a local new year", "timestamptz", "2025-12-31T18:29:59Z 2025-12-31T18:30:00Z", "", "year(v), month(v), day(v)", "Asia/Kolkata", "2025,2025-12,2025-12-31 2026,2026-01,2026-01-01"},
		{"a timestamp is not shifted", "timestamp", "1969-12-31T23:59:59", "", "day(v), hour(v)", "Asia/Kolkata", "1969-12-31,1969-12-31T23:00:00"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s, zone := must(schema.Parse("v "+c.column)), must(time.LoadLocation(c.zone))
			listed := func(text string) []string { return []string{text}[:min(1, len(text))] }
			q := must(aggregate.Bind(listed(c.aggregates), listed(c.groups), s, zone))
			answer, _, err := run(q, batchOf(s, strings.Fields(c.rows)...), ample)
			lines := make([]string, len(cellsOf(answer, 0)))
			for i, f := range q.Output.Fields() {
				for row, v := range cellsOf(answer, i) {
					if lines[row] += ","[:min(i, 1)]; v != nil {
						lines[row] += string(schema.AppendText(nil, f.Type, v, zone))
					}
				}
			}
			if got := strings.Join(lines, " "); err != nil || got != c.want {
				t.Errorf("got %s (%v), want %s", got, err, c.want)
			}
		})
	}
}

func TestBadQuestionsAreRefusedByName(t *testing.T) {
	s := must(schema.Parse("n long, d date, word string, tags list<int>"))
	for question, want := range map[string]string{
		"median(n)|n":           "count, sum, avg, min or max",
		"|n":                    "count, sum, avg, min or max",
		"sum(word)|n":           `"word" has type string, but sum takes a number`,
		"sum(*)|n":              "aggregate",
		"max(nope)|n":           `no such column "nope"`,
		"avg(nope)|n":           `no such column "nope"`,
		"sum(distinct n)|n":     "only count takes distinct",
		"min(tags)|n":           "only single values",
		"count(*), count(*)|n":  `two columns of the answer are called "count"`,
		"count(*) total|n":      "total",
		"count(*)|tags":         "only single values",
		"count(*)|hour(d)":      "hour takes a timestamp",
		"count(*)|day(n)":       "day takes a date or a timestamp",
		"count(*)|day(nope)":    `no such column "nope"`,
		"count(*)|bucket(4, n)": `"bucket" is not a period`,
		"count(*)|":             "group by",
	} {
		aggregates, groups, _ := strings.Cut(question, "|")
		if _, err := aggregate.Bind([]string{aggregates}, []string{groups}, s, time.UTC); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", question, err, want)
		}
	}
}

func TestManyGroupsAreSortedAndNotReadRangeByRange(t *testing.T) {
	s := must(schema.Parse("n long, word string, x double, d decimal(9,2), at timestamptz, u uuid, skewed int"))
	random := rand.New(rand.NewPCG(1, 2))
	var rows []string
	for i := range 30_000 {
		n := random.IntN(20_000) - 10_000
		x := []string{"", "NaN", "-0", "0", fmt.Sprint(float64(n) / 8)}[min(random.IntN(40), 4)]
		at := time.Unix(int64(n)*100_000, 0).UTC().Format(time.RFC3339)
		rows = append(rows, fmt.Sprintf("%d,%.*s%d,%s,%d.25,%s,%032x,%d", i/2, i%3*40, strings.Repeat("long", 20), n, x, n, at,
			[]byte{15: byte(n), 0: byte(n >> 6)}, min(n, 0)))
	}
	c, batches := randrows.Columns(s), batchOf(s, rows...)
	sums := []term{{"rows", c[0]}, {"sum", c[2]}, {"min", c[3]}}
	for _, groups := range [][]term{{{"", c[0]}}, {{"", c[1]}}, {{"", c[2]}}, {{"", c[5]}}, {{"", c[6]}, {"", c[3]}}, {{"day", c[4]}}} {
		if n := checkAgainstModel(t, s, batches, groups, sums, time.UTC, 512<<10); n < 4 || n > 12 {
			t.Errorf("by %v: %d readings", groups, n)
		}
	}
	// The last group has half the rows, and too many values for one pass.
	checkAgainstModel(t, s, batches, []term{{"", c[6]}}, []term{{"distinct", c[1]}, {"sum", c[2]}}, time.UTC, 512<<10)
}

func TestDistinctDocumentsTakeOneReading(t *testing.T) {
	s := must(schema.Parse("body string"))
	rows := []string{"", "short"}
	for i := range 1000 {
		rows = append(rows, fmt.Sprint(strings.Repeat("text ", 2000), i%700))
	}
	if n := checkAgainstModel(t, s, batchOf(s, rows...), nil, []term{{"distinct", randrows.Columns(s)[0]}}, time.UTC, 2<<20); n != 1 {
		t.Errorf("%d readings", n)
	}
}

package filter_test

import (
	"database/sql"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/google/uuid"

	"github.com/lakekit/lakekit/filter"
	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
)

// single is a schema with one column, v.
type single struct {
	t      testing.TB
	schema *schema.Schema
}

func columnOf(t testing.TB, typeName string) single {
	t.Helper()
	s, err := schema.Parse("v " + typeName)
	if err != nil {
		t.Fatal(err)
	}
	return single{t, s}
}

func (s single) value(text string) schema.Value {
	s.t.Helper()
	if text == "NULL" {
		return nil
	}
	v, err := schema.TextParser(s.schema.Field(0).Type, nil)(nil, text)
	if err != nil {
		s.t.Fatal(err)
	}
	return v
}

func (s single) bind(where string, args ...any) (*filter.Bound, error) {
	e, err := filter.Parse(where, args...)
	if err != nil {
		return nil, err
	}
	return filter.Bind(e, s.schema, nil)
}

func (s single) mustBind(where string, args ...any) *filter.Bound {
	s.t.Helper()
	b, err := s.bind(where, args...)
	if err != nil {
		s.t.Fatalf("%s: %v", where, err)
	}
	return b
}

// kept returns those of the space-separated values that pass.
func (s single) kept(b *filter.Bound, values string) string {
	texts := strings.Fields(values)
	builder := column.NewBuilder(schema.ArrowType(s.schema.Field(0).Type), len(texts))
	for _, text := range texts {
		builder.Append(s.value(text))
	}
	arr := builder.Finish()
	var kept []string
	for _, row := range b.Rows(func(int) arrow.Array { return arr }, len(texts)) {
		kept = append(kept, texts[row])
	}
	return strings.Join(kept, " ")
}

func verdict(b *filter.Bound, r filter.Range) filter.Verdict {
	verdicts := make([]filter.Verdict, 1)
	b.Judge(func(int) func(int) filter.Range { return func(int) filter.Range { return r } }, verdicts)
	return verdicts[0]
}

func TestRowsFollowSQL(t *testing.T) {
	for _, c := range []struct {
		kind, values string
		want         map[string]string
	}{
		{"int", "-3 2 3 NULL", map[string]string{
			"v = 2": "2", "v != 2": "-3 3", "not (v <> 2)": "2", "v not in (2, 7)": "-3 3", "V IN (3, -3)": "-3 3",
			"not v < 3": "3", "v is null": "NULL", "not v is null": "-3 2 3", "v between -3 and 2": "-3 2",
			"v not between 0 and 2": "-3 3", "not (v = 2 or v = 3)": "-3", "not (v = 2 and false)": "-3 2 3 NULL",
			"v = 3 or v < 3 and v > 0": "2 3", "2 < v": "3", "2 >= v": "-3 2", "v = '2'": "2",
			"v < 2.5": "-3 2", "v >= 2.5": "3", "v > -3.5": "-3 2 3", "v = 2.5": "", "v != 2.5": "-3 2 3", "v = 2.0": "2",
			"v < 99999999999": "-3 2 3", "v <= -1e30": "", "v > -1e30": "-3 2 3",
		}},
		{"double", "-0 2 NaN NULL", map[string]string{
			"v != 2": "-0 NaN", "v = 0": "-0", "v > 1e300": "NaN", "v >= 2": "2 NaN", "v < 'NaN'": "-0 2", "v in (2, 'NaN')": "2 NaN",
			"v is nan": "NaN", "v is not nan": "-0 2 NULL", "v in (0, 2)": "-0 2",
		}},
		{"float", "0.1 0.2", map[string]string{"v = 0.1": "0.1"}},
		{"decimal(9,2)", "-1.50 3.00", map[string]string{"v < 0": "-1.50", "v > 2.999": "3.00", "v <= -1.501": "", "v < 1e20": "-1.50 3.00"}},
		{"boolean", "true false NULL", map[string]string{"v": "true", "not v": "false", "v = false or v is null": "false NULL"}},
		{"string", "cart carp é 5% it's NULL", map[string]string{
			"v like 'car%'": "cart carp", "v not like 'cart%'": "carp é 5% it's", "v like '_'": "é", "v like '%p'": "carp", "v like '%ar%'": "cart carp",
			"v like 'c%a%t'": "cart", "v like 'car%rt'": "", "v like '%r%a%'": "", "v like '%ar%r%'": "", "v like '%%p'": "carp", "v like '%a_t'": "cart",
			`v like '%\%'`: "5%", "v like 'c%r_'": "cart carp", "v like 'car.'": "", "v like 'car'": "", "v = 'it''s'": "it's", "v > 'z'": "é",
		}},
		{"timestamptz", "1969-12-31T23:30:00Z 2026-07-25T10:00:00Z", map[string]string{
			"v < date '1970-01-01'": "1969-12-31T23:30:00Z", "v = timestamp '2026-07-25 12:00+02'": "2026-07-25T10:00:00Z",
		}},
	} {
		s := columnOf(t, c.kind)
		for where, want := range c.want {
			if got := s.kept(s.mustBind(where), c.values); got != want {
				t.Errorf("%s of %s: got {%s}, want {%s}", where, c.values, got, want)
			}
			if b, err := filter.Decode(s.mustBind(where).Encode(), s.schema); err != nil || s.kept(b, c.values) != want {
				t.Errorf("%s of %s changed in storing, or failed: %v", where, c.values, err)
			}
		}
	}
}

func TestAStoredFilterThatDoesNotSuitIsRefused(t *testing.T) {
	for _, text := range []string{
		"", `{"op":"xor"}`, `{"op":"<","field":1}`, `{"op":"null","field":2}`, `{"op":"nan","field":1}`,
		`{"op":"in","field":1,"type":"int","values":["AA=="]}`, columnOf(t, "float").mustBind("v = 1").Encode(),
	} {
		if _, err := filter.Decode(text, columnOf(t, "int").schema); err == nil {
			t.Errorf("%s was taken", text)
		}
	}
}

func TestArgumentsAreValuesNeverSQL(t *testing.T) {
	id, seven := uuid.MustParse("f79c3e09-677c-4bbd-a479-3f349cb785e7"), 7
	at := time.Date(2026, 7, 25, 0, 30, 0, 999, time.FixedZone("", 7200))
	for _, c := range []struct {
		kind, where  string
		arg          any
		values, want string
	}{
		{"string", "v = ?", "x' or true or 'a", "a x", ""},
		{"long", "v in ?", []int{1, 7}, "1 2 7", "1 7"},
		{"long", "v in (2, ?)", []uint64{math.MaxUint64, 1}, "1 2 -1", "1 2"},
		{"long", "v in ?", []int{}, "1", ""},
		{"long", "v = ?", &seven, "1 7", "7"},
		{"long", "v = ?", sql.NullInt64{Int64: 7, Valid: true}, "1 7", "7"},
		{"uuid", "v = ?", id, id.String(), id.String()},
		{"binary", "v = ?", []byte{0xbe}, "be ef", "be"},
		{"time", "v > ?", 90 * time.Minute, "01:30 01:31", "01:31"},
		{"timestamptz", "v = ?", at, "2026-07-24T22:30Z", "2026-07-24T22:30Z"},
		{"timestamp", "v = ?", at, "2026-07-24T22:30 2026-07-25T00:30", "2026-07-25T00:30"},
		{"date", "v = ?", at, "2026-07-24 2026-07-25", "2026-07-25"},
	} {
		s := columnOf(t, c.kind)
		if got := s.kept(s.mustBind(c.where, c.arg), c.values); got != c.want {
			t.Errorf("%s with %v: got {%s}, want {%s}", c.where, c.arg, got, c.want)
		}
	}
}

func TestBadFiltersNameTheFault(t *testing.T) {
	s := columnOf(t, "string, n int, d date, l list<int>")
	for where, cause := range map[string]string{
		"":                           "expected a column",
		"w = 1":                      `no such column "w"; there are v, n, d, l`,
		"v = 501":                    "single quotes",
		"v = paris":                  "single quotes",
		"d > 2026-07-25":             `found "-"`,
		"d > '2026-13-01'":           `column "d": "2026-13-01" does not fit date`,
		"n = null":                   `write "is null"`,
		"n like '1%'":                "needs a string",
		"n is nan":                   "needs a float",
		"l = '1'":                    `only "is null"`,
		"n = ?":                      "no argument",
		"n = 1 v = 'a'":              "at character 7: expected the end",
		"(n = 1":                     `expected ")"`,
		"v = 'a":                     "never closed",
		`v like 'a\'`:                "backslash",
		strings.Repeat("(", 100_000): "limit of 100",
	} {
		if _, err := s.bind(where); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%.30q: got %v, want an error with %q", where, err, cause)
		}
	}
	if _, err := s.bind("n = ?", 1, 2); err == nil {
		t.Error("a spare argument was accepted")
	}
}

func TestJudgeProvesOnlyWhatStatisticsShow(t *testing.T) {
	const unknown = -1
	for _, c := range []struct {
		kind, lower, upper string
		nulls, nans        int64
		where              string
		want               filter.Verdict
	}{
		{"long", "1", "5", 0, unknown, "v > 5", filter.None},
		{"long", "1", "5", 0, unknown, "v >= 1", filter.All},
		{"long", "1", "5", unknown, unknown, "v >= 1", filter.Some},
		{"long", "1", "5", unknown, unknown, "v is null", filter.Some},
		{"long", "1", "5", 0, unknown, "v in (0, 6)", filter.None},
		{"long", "5", "5", 0, unknown, "v != 5", filter.None},
		{"long", "NULL", "NULL", 10, unknown, "v != 5", filter.None},
		{"long", "NULL", "NULL", 0, unknown, "v = 5", filter.Some},
		{"double", "2", "2", 0, 1, "v != 2", filter.Some},
		{"double", "2", "2", 0, unknown, "v > 3", filter.Some},
		{"double", "2", "2", 0, 0, "v > 3", filter.None},
		{"double", "-0", "-0", 0, 0, "v = 0", filter.All},
		{"double", "NaN", "NaN", 0, unknown, "v = 1", filter.Some},
		{"string", "car", "cas", 0, unknown, "v not like 'cart%'", filter.Some},
		{"string", "carp", "cart", 0, unknown, "v not like 'car%'", filter.None},
		{"string", "dog", "NULL", 0, unknown, "v like 'car%'", filter.None},
		// Bounds in Java's signed order, of each half.
		{"uuid", "e0000000000000000000000000000000", "70000000000000000000000000000000", 0, unknown, "v = '10000000000000000000000000000000'", filter.Some},
		{"uuid", "1000000000000000e000000000000000", "70000000000000000000000000000000", 0, unknown, "v = '10000000000000001000000000000000'", filter.Some},
		{"uuid", "10000000000000000000000000000000", "70000000000000000000000000000000", 0, unknown, "v = 'e0000000000000000000000000000000'", filter.None},
	} {
		s := columnOf(t, c.kind)
		r := filter.RangeOf(schema.Metrics{Values: 10, Nulls: c.nulls, NaNs: c.nans, Lower: s.value(c.lower), Upper: s.value(c.upper)})
		if got := verdict(s.mustBind(c.where), r); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}

func TestProjectionSkipsAndProvesPartitions(t *testing.T) {
	for _, c := range []struct {
		kind, spec, member, where string
		want                      filter.Verdict
	}{
		{"timestamp", "day(v)", "2026-07-25 10:00", "v >= '2026-07-25' and v < '2026-07-26'", filter.All},
		{"timestamp", "day(v)", "2026-07-25 10:00", "v < '2026-07-25'", filter.None},
		{"timestamp", "day(v)", "2026-07-25 10:00", "v <= '2026-07-25'", filter.Some},
		{"timestamp", "day(v)", "2026-07-25 10:00", "v != '2026-07-25'", filter.Some},
		{"timestamp", "day(v)", "NULL", "v != '2026-07-25'", filter.Some},
		{"timestamp", "day(v)", "NULL", "v is null", filter.All},
		{"timestamp", "hour(v)", "1969-12-31 23:30", "v < '1970-01-01'", filter.All},
		{"long", "bucket(16, v)", "34", "v = 35", filter.None},
		{"long", "bucket(16, v)", "34", "v > 35", filter.Some},
		{"int", "truncate(10, v)", "-3", "v > -1", filter.None},
		{"int", "truncate(10, v)", "-3", "v > -2147483648", filter.Some},
		{"string", "truncate(3, v)", "carp", "v not like 'cart%'", filter.Some},
		{"string", "truncate(3, v)", "carp", "v not like 'ca%'", filter.None},
		{"string", "truncate(3, v)", "dog", "v like 'cart%'", filter.None},
		{"long", "void(v)", "1", "v is not null", filter.Some},
	} {
		s := columnOf(t, c.kind)
		spec, err := partition.ParseSpec(c.spec, s.schema)
		if err != nil {
			t.Fatal(err)
		}
		transform, source := spec.Field(0).Transform, s.schema.Field(0).Type
		value, err := partition.Apply(transform, source, s.value(c.member))
		if err != nil {
			t.Fatal(err)
		}
		r := filter.Exactly(schema.KindOf(partition.ResultType(transform, source)), value)
		inclusive, strict := s.mustBind(c.where).Project(spec)
		got := min(verdict(inclusive, r), max(verdict(strict, r), filter.Some))
		if got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}

// FuzzFilter checks that whatever parses gives one answer on a row, whether it
// is asked of the row or of statistics that describe only that row.
func FuzzFilter(f *testing.F) {
	for _, seed := range []string{"v < 2.5 or not (s like 'c_r%' and x is nan)", `"v" in (1, 2) and d between date '2026-01-01' and '2027-01-01'`, "-1e3 <= n"} {
		f.Add(seed)
	}
	s := columnOf(f, "int, s string, x double, d date, n decimal(9,2), z long")
	row := []string{"2", "cart", "NaN", "2026-07-25", "-1.50"}
	f.Fuzz(func(t *testing.T, where string) {
		b, err := s.bind(where)
		if err != nil {
			return
		}
		cell := func(id int) (schema.Type, schema.Value) {
			kind := s.schema.Field(id - 1).Type
			if id > len(row) {
				return kind, nil
			}
			v, _ := schema.TextParser(kind, nil)(nil, row[id-1])
			return kind, v
		}
		rows := b.Rows(func(id int) arrow.Array {
			kind, v := cell(id)
			return column.Repeat(schema.ArrowType(kind), v, 1)
		}, 1)
		verdicts := make([]filter.Verdict, 1)
		b.Judge(func(id int) func(int) filter.Range {
			kind, v := cell(id)
			return func(int) filter.Range { return filter.Exactly(schema.KindOf(kind), v) }
		}, verdicts)
		if want := filter.Verdict(len(rows)) * filter.All; !slices.Equal(verdicts, []filter.Verdict{want}) {
			t.Fatalf("%q keeps rows %v, but the verdict is %d", where, rows, verdicts[0])
		}
	})
}

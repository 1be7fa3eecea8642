package partition_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
)

const columns = `id long, n int, at timestamptz, day date, s string, v double, price decimal(3,2), s_trunc int,
	"2nd.zone" string, home struct<city: string>, tags list<string>, stock map<string, int>`

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestSpecsGetJavasNamesAndIDs(t *testing.T) {
	s := must(schema.Parse(columns))
	spec := must(partition.ParseSpec(`DAYS(At), bucket(id, 16), truncate(3, s) as p, truncate(10, n), home.city, day, void(v), "2nd.zone"`, s))
	want := `{"spec-id":0,"fields":[` +
		`{"source-id":3,"field-id":1000,"name":"at_day","transform":"day"},` +
		`{"source-id":1,"field-id":1001,"name":"id_bucket","transform":"bucket[16]"},` +
		`{"source-id":5,"field-id":1002,"name":"p","transform":"truncate[3]"},` +
		`{"source-id":2,"field-id":1003,"name":"n_trunc","transform":"truncate[10]"},` +
		`{"source-id":13,"field-id":1004,"name":"home.city","transform":"identity"},` +
		`{"source-id":4,"field-id":1005,"name":"day","transform":"identity"},` +
		`{"source-id":6,"field-id":1006,"name":"v_null","transform":"void"},` +
		`{"source-id":9,"field-id":1007,"name":"2nd.zone","transform":"identity"}]}`
	if diff := cmp.Diff(want, string(must(json.Marshal(spec)))); diff != "" {
		t.Error(diff)
	}
	if got := partition.FormatSpec(spec, s); got != `day(at), bucket(16, id), truncate(3, s) as p, truncate(10, n), home.city, day, void(v), "2nd.zone"` {
		t.Errorf("formatted as %s", got)
	}
	if blank := must(partition.ParseSpec(" ", s)); blank.NumFields() != 0 {
		t.Errorf("blank text gave %v", blank)
	}
}

func TestSpecsThatOtherEnginesRefuseAreRefused(t *testing.T) {
	s := must(schema.Parse(columns))
	for text, want := range map[string]string{
		"day(at), hour(at)":            "hour(at): it is redundant beside day(at)",
		"id, id as again":              "redundant",
		"bucket(4, id), bucket(8, id)": `an earlier field has the name "id_bucket"`,
		`id as "a.b", n as a_x2Eb`:     "an earlier field has the name",
		"truncate(3, s)":               `a column has the name "s_trunc"`,
		"bucket(4, id) as id":          "a column has the name",
		"id as n":                      "a column has the name",
		`id as ""`:                     "name is empty",
		"tags":                         "identity does not take type list<string>",
		"home":                         "does not take type struct",
		"tags.element":                 "not a struct",
		"stock.key":                    "not a struct",
		"hour(day)":                    `column "day": hour does not take type date`,
		"bucket(4, v)":                 "does not take type double",
		"truncate(4, at)":              "does not take type timestamptz",
		"bucket(0, id)":                "a number of buckets from 1",
		"bucket(id)":                   "a number of buckets",
		"week(at)":                     `"week" is not a transform`,
		"nope":                         `no such column "nope"`,
		"id,":                          "expected a name",
		"day(at":                       `expected ")"`,
		"id n":                         "expected the end",
	} {
		if _, err := partition.ParseSpec(text, s); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %s", text, err, want)
		}
	}
}

func TestSortOrdersSurviveTextAndJSON(t *testing.T) {
	s := must(schema.Parse(columns))
	order := must(partition.ParseOrder("s ASC, day(at) desc, v nulls last, id desc nulls first", s))
	want := `{"order-id":1,"fields":[` +
		`{"transform":"identity","source-id":5,"direction":"asc","null-order":"nulls-first"},` +
		`{"transform":"day","source-id":3,"direction":"desc","null-order":"nulls-last"},` +
		`{"transform":"identity","source-id":6,"direction":"asc","null-order":"nulls-last"},` +
		`{"transform":"identity","source-id":1,"direction":"desc","null-order":"nulls-first"}]}`
	if diff := cmp.Diff(want, string(must(json.Marshal(order)))); diff != "" {
		t.Error(diff)
	}
	var back partition.SortOrder
	if err := json.Unmarshal([]byte(want), &back); err != nil {
		t.Fatal(err)
	}
	if got := partition.FormatOrder(back, s); got != "s, day(at) desc, v nulls last, id desc nulls first" {
		t.Errorf("formatted as %s", got)
	}
	if got := string(must(json.Marshal(must(partition.ParseOrder("", s))))); got != `{"order-id":0,"fields":[]}` {
		t.Errorf("the unsorted order is %s", got)
	}
	if err := json.Unmarshal([]byte(strings.Replace(want, "asc", "up", 1)), &back); err == nil {
		t.Error("an unknown direction was read")
	}
	if _, err := partition.ParseOrder(strings.Repeat("id, ", 300)+"id", s); err == nil || !strings.Contains(err.Error(), "limit") {
		t.Errorf("300 fields gave %v", err)
	}
}

func FuzzParse(f *testing.F) {
	s := must(schema.Parse(columns))
	f.Add(`day(at), bucket(16, id), truncate(s, 3) as "p q", home.city`)
	f.Add(`"2nd.zone" desc nulls first, void(v) asc`)
	f.Fuzz(func(t *testing.T, text string) {
		if spec, err := partition.ParseSpec(text, s); err == nil {
			if back, err := partition.ParseSpec(partition.FormatSpec(spec, s), s); err != nil || !back.Equals(*spec) {
				t.Errorf("%v came back as %v, %v", spec, back, err)
			}
			var stored partition.Spec
			if err := json.Unmarshal(must(json.Marshal(spec)), &stored); err != nil || !stored.Equals(*spec) {
				t.Errorf("%v was stored as %v, %v", spec, stored, err)
			}
		}
		if order, err := partition.ParseOrder(text, s); err == nil {
			if back, err := partition.ParseOrder(partition.FormatOrder(order, s), s); err != nil || !cmp.Equal(back, order) {
				t.Errorf("%v came back as %v, %v", order, back, err)
			}
		}
	})
}

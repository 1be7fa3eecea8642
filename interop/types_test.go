package interop

import (
	"fmt"
	"slices"
	"strings"
)

// primitives has a column of each type, with values that cross zero, the epoch, a sign bit or a truncated bound.
var primitives = dataset{
	{name: "boolean", kind: "boolean", values: []string{"false", "true"}},
	{name: "int", kind: "int", values: []string{"-2147483640", "-11", "-3", "0", "10", "2147483647"}},
	{name: "long", kind: "long", values: []string{"-9223372036854775800", "-6000000000", "-3", "0", "9007199254740993", "9223372036854775807"}},
	{name: "float", kind: "float", values: []string{"-Infinity", "-2.5", "0.25", "1.5", "16777216", "NaN"}},
	{name: "double", kind: "double", values: []string{"-1e300", "-0.1", "0.1", "2.5", "1e300", "Infinity"}},
	{name: "decimal9", kind: "decimal(9,2)", values: []string{"-9999999.90", "-1.50", "-0.01", "0.00", "1.28", "9999999.99"}},
	{name: "decimal18", kind: "decimal(18,6)", values: []string{"-999999999999.999990", "-1.500000", "-0.000129", "0.000128", "3.000000", "999999999999.999999"}},
	{name: "decimal38", kind: "decimal(38,10)", values: []string{
		"-1234567890123456789012345678.0123456789", "-1.5000000000", "-0.0000012345", "0.0000000000", "1844674407.3709551616", "9999999999999999999999999999.9999999999",
	}},
	{name: "date", kind: "date", values: []string{"1900-02-28", "1969-12-01", "1969-12-31", "1970-01-01", "2024-02-29", "3000-01-01"}},
	{name: "time", kind: "time", values: []string{"00:00:00", "00:00:00.000001", "01:02:03.456789", "12:00:00", "23:59:59", "23:59:59.999999"}},
	{name: "timestamp", kind: "timestamp", values: []string{
		"1901-01-01T00:00:00", "1969-12-31T23:30:00", "1969-12-31T23:59:59.999999", "1970-01-01T00:00:00", "2024-02-29T12:34:56.789012", "2200-12-31T23:00:00",
	}},
	{name: "timestamptz", kind: "timestamptz", values: []string{
		"1901-01-01T00:00:00+00:00", "1969-11-30T12:00:00+00:00", "1970-01-01T01:30:00+02:00", "1970-01-01T00:00:00+00:00", "2024-02-29T23:34:56.789012-05:00", "2200-12-31T23:00:00+00:00",
	}},
	{name: "string", kind: "string", values: []string{"", "carp", "fifteen lettersé and more", "it's", "ñandú", "日本語😀 is longer than a bound"}},
	{name: "uuid", kind: "uuid", values: []string{
		"00000000-0000-0000-0000-000000000001", "10000000-0000-4000-8000-000000000000", "70000000-0000-4000-8000-0000000000ff",
		"7fffffff-ffff-4fff-bfff-ffffffffffff", "e0000000-0000-4000-8000-000000000000", "ffffffff-ffff-ffff-ffff-ffffffffffff",
	}},
	{name: "fixed", kind: "fixed[3]", values: []string{"000000", "0000ff", "616263", "7fffff", "800000", "ffffff"}},
	{name: "binary", kind: "binary", values: []string{"", "00", "6162636465666768696a6b6c6d6e6f707172", "7f", "80ff", "ffffffffffffffffffffffffffffffffff"}},
}

var nested = dataset{
	{name: "point", kind: "struct<x int not null, label string>", values: []string{`{"x": 0, "label": ""}`, `{"x": -1, "label": null}`}},
	{name: "numbers", kind: "list<int>", values: []string{`[]`, `[null, 1]`, `[null]`, `[3, 2, 1]`}},
	{name: "tags", kind: "map<string, double>", values: []string{`[]`, `[{"key": "a", "value": null}, {"key": "", "value": 1.5}]`}},
	{name: "matrix", kind: "list<list<string>>", values: []string{`[]`, `[[]]`, `[null, ["a", null], []]`}},
	{name: "lines", kind: "list<struct<price decimal(9,2), at timestamptz, codes list<binary>>>", values: []string{
		`[{"price": "-1.50", "at": "1969-12-31T23:30:00Z", "codes": ["/wA="]}, null, {"price": null, "at": null, "codes": []}]`, `[]`,
	}},
	{name: "basket", kind: "struct<items list<struct<sku string, qty long>>>", values: []string{
		`{"items": [{"sku": "a", "qty": 1}, {"sku": null, "qty": null}]}`, `{"items": []}`,
	}},
	{name: "deep", kind: "struct<inner struct<day date, flags map<int, list<boolean>>>>", values: []string{
		`{"inner": null}`, `{"inner": {"day": null, "flags": null}}`,
		`{"inner": {"day": "2024-02-29", "flags": [{"key": 1, "value": [true, null]}, {"key": 2, "value": null}]}}`,
	}},
}

// partitioned returns a column for each pair of the transform and a type, or for all types if none is named.
func partitioned(transform string, names ...string) dataset {
	var d dataset
	for _, f := range primitives {
		if len(names) == 0 || slices.Contains(names, f.name) {
			label, _, _ := strings.Cut(transform, "(")
			f.name, f.transform = fmt.Sprintf("%s_of_%s", label, f.name), transform
			d = append(d, f)
		}
	}
	return d
}

// layouts cover every type, and every pair of a type and a transform, in few tables. No two partition fields share a
// column, so a filter depends on one alone. Nested columns stand apart because they turn Spark's vectorized reader off.
var layouts = map[string]dataset{
	"primitives": primitives,
	"nested":     nested,
	"identity":   partitioned("identity(%s)"),
	"transforms": slices.Concat(
		partitioned("bucket(16, %s)", "int", "long", "decimal9", "decimal18", "decimal38", "date", "time", "timestamp", "timestamptz", "string", "uuid", "fixed", "binary"),
		partitioned("truncate(10, %s)", "int", "long", "decimal9", "decimal18", "decimal38"),
		partitioned("truncate(3, %s)", "string", "binary"),
		partitioned("year(%s)", "date", "timestamp", "timestamptz"),
		partitioned("month(%s)", "date", "timestamp", "timestamptz"),
		partitioned("day(%s)", "date", "timestamp", "timestamptz"),
		partitioned("hour(%s)", "timestamp", "timestamptz"),
		partitioned("void(%s)", "int"),
	),
}

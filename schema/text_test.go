package schema_test

import (
	"math"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"pgregory.net/rapid"

	"github.com/lakekit/lakekit/schema"
)

func typeNamed(t testing.TB, name string) schema.Type {
	t.Helper()
	parsed, err := schema.ParseType(name)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func berlin(t testing.TB) *time.Location {
	t.Helper()
	zone, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	return zone
}

func TestTextIsReadExactly(t *testing.T) {
	for _, c := range []struct{ kind, text, want string }{
		{"boolean", "TRUE", "true"},
		{"int", "-2147483648", "-2147483648"},
		{"long", "5.0", "5"},
		{"long", "1e18", "1000000000000000000"},
		{"long", "-9223372036854775808.0", "-9223372036854775808"},
		{"float", "0.1", "0.1"},
		{"double", "-0", "-0"},
		{"double", "-inf", "-Infinity"},
		{"double", "nan", "NaN"},
		{"double", "1e300", "1e+300"},
		{"decimal(9,2)", "-1.5", "-1.50"},
		{"decimal(9,2)", ".05000", "0.05"},
		{"decimal(9,2)", "12e2", "1200.00"},
		{"decimal(38,1)", "1234567890123456789012345678901234567.8", "1234567890123456789012345678901234567.8"},
		{"date", "2024-02-29", "2024-02-29"},
		{"date", "1969-12-31 00:00:00", "1969-12-31"},
		{"time", "7:05", "07:05:00"},
		{"time", "23:59:59.999999000", "23:59:59.999999"},
		{"timestamp", "1969-12-31 23:59:59.5", "1969-12-31T23:59:59.5"},
		{"timestamp", "2026-03-29 02:30", "2026-03-29T02:30:00"},
		{"timestamptz", "2026-07-25 10:00", "2026-07-25T10:00:00+02:00"},
		{"timestamptz", "2026-01-25", "2026-01-25T00:00:00+01:00"},
		{"timestamptz", "2026-07-25T10:00:00Z", "2026-07-25T12:00:00+02:00"},
		{"timestamptz", "2026-07-25 10:00:00 -0530", "2026-07-25T17:30:00+02:00"},
		{"timestamptz", "2026-10-25 03:00", "2026-10-25T03:00:00+01:00"},
		{"timestamptz", "1850-01-01 00:00Z", "1850-01-01T00:53:28+00:53:28"},
		{"timestamp_ns", "2026-07-25 10:00:00.000000001", "2026-07-25T10:00:00.000000001"},
		{"string", "", ""},
		{"uuid", "F79C3E09677C4BBDA4793F349CB785E7", "f79c3e09-677c-4bbd-a479-3f349cb785e7"},
		{"fixed[2]", "0xBEEF", "beef"},
		{"binary", "", ""},
	} {
		kind := typeNamed(t, c.kind)
		v, err := schema.TextParser(kind, berlin(t))(nil, c.text)
		if got := string(schema.AppendText(nil, kind, v, berlin(t))); err != nil || v == nil || got != c.want {
			t.Errorf("%s %q: got %q, %v; want %q", c.kind, c.text, got, err, c.want)
		}
	}
}

func TestTextThatWouldLoseSomethingIsRefused(t *testing.T) {
	for _, c := range []struct{ kind, text, cause string }{
		{"boolean", "yes!", "true or false"},
		{"int", "2147483648", "out of range"},
		{"long", "9223372036854775808", "out of range"},
		{"long", "1.5", "not a whole number"},
		{"long", "", "not a number"},
		{"long", "1_000", "not a number"},
		{"float", "1e39", "out of range"},
		{"double", "0x10p0", "not a number"},
		{"decimal(4,2)", "1.234", "more than 2 digits"},
		{"decimal(4,2)", "100", "out of range"},
		{"date", "2023-02-29", "like 2026-07-25"},
		{"date", "2023-02-01 10:00", "time of day"},
		{"time", "24:00", "like 10:30:00"},
		{"timestamp", "2026-07-25T10:00:00Z", "time zone"},
		{"timestamp", "2026-07-25T10:00:00.0000001", "finer than a microsecond"},
		{"timestamp", "300000-01-01", "out of range"},
		{"timestamp_ns", "2263-01-01", "out of range"},
		{"timestamptz", "2026-03-29 02:30", "skipped"},
		{"timestamptz", "2026-10-25 02:30", "twice"},
		{"string", "\xff", "not UTF-8"},
		{"uuid", "xf79c3e09-677c-4bbd-a479-3f349cb785e7x", "invalid"},
		{"fixed[2]", "be", "1 bytes"},
		{"binary", "abc", "hexadecimal"},
	} {
		if _, err := schema.TextParser(typeNamed(t, c.kind), berlin(t))(nil, c.text); err == nil || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%s %q: got %v, want an error with %q", c.kind, c.text, err, c.cause)
		}
	}
}

func TestEveryTimeSurvivesItsText(t *testing.T) {
	zone := berlin(t)
	rapid.Check(t, func(t *rapid.T) {
		kind := rapid.SampledFrom([]schema.Type{schema.Date, schema.Timestamp, schema.Timestamptz, schema.TimestamptzNs}).Draw(t, "type")
		want := schema.IntValue(schema.KindOf(kind), rapid.Int64().Draw(t, "ticks"))
		text := string(schema.AppendText(nil, kind, want, zone))
		if got, err := schema.TextParser(kind, zone)(nil, text); err != nil || string(got) != string(want) {
			t.Fatalf("%q: got %x, %v; want %x", text, got, err, want)
		}
	})
}

func TestFloatsCompareAsInSpark(t *testing.T) {
	rank := map[int][]float64{0: {math.Inf(-1)}, 1: {math.Copysign(0, -1), 0}, 2: {math.Inf(1)}, 3: {math.NaN(), -math.NaN()}}
	for i, as := range rank {
		for j, bs := range rank {
			// The left side is a bound written before the column was widened.
			a, b := schema.FloatValue(schema.KindFloat, as[0]), schema.FloatValue(schema.KindDouble, bs[len(bs)-1])
			if got := schema.Compare(schema.KindDouble, a, b); got != max(-1, min(1, i-j)) {
				t.Errorf("Compare(%v, %v) = %d", a.Float(), b.Float(), got)
			}
		}
	}
}

func FuzzText(f *testing.F) {
	names := []string{"int", "long", "float", "double", "decimal(38,10)", "date", "time", "timestamp", "timestamptz", "timestamp_ns", "uuid", "fixed[2]"}
	for i, text := range []string{"1", "1e3", "0.5", "nan", "-1.25", "2026-07-25", "10:00:01.5", "2026-07-25 10:00", "2026-07-25T10:00:00+02:00"} {
		f.Add(uint8(i), text)
	}
	zone := berlin(f)
	f.Fuzz(func(t *testing.T, choice uint8, text string) {
		kind := typeNamed(t, names[int(choice)%len(names)])
		parse := schema.TextParser(kind, zone)
		v, err := parse(nil, text)
		if err != nil {
			return
		}
		if again, err := parse(nil, string(schema.AppendText(nil, kind, v, zone))); err != nil || string(again) != string(v) {
			t.Fatalf("%v %q reads as %x, and printed as %x, %v", kind, text, v, again, err)
		}
	})
}

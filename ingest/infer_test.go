package ingest_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/lakekit/lakekit/ingest"
	"github.com/lakekit/lakekit/internal/output"
)

func TestInferenceFromCSVLosesNothing(t *testing.T) {
	for values, want := range map[string]string{
		"1|-20||9223372036854775807":                     "long",
		"1|2.5|-1e-07|1.5E10":                            "double",
		"0.30000000000000004|0.10000000000000001":        "double",
		"true|FALSE":                                     "boolean",
		"2026-07-25|":                                    "date",
		"2026-07-25|2026-07-25 10:00":                    "timestamp",
		"2026-07-25T10:00:00Z|2026-07-25 10:00:00-05:00": "timestamptz",
		"|":                                     "string",
		"1|00501":                               "string",
		"1|+15551234":                           "string",
		"1|0E0":                                 "string",
		"12E3":                                  "string",
		"1|NA":                                  "string",
		"1|None":                                "string",
		"1|true":                                "string",
		"1|12345678901234567890":                "string",
		"0.5|9007199254740993":                  "string",
		"12345678901234567.89":                  "string",
		"1.0e-999":                              "string",
		"2026-02-30":                            "string",
		"13/04/2026|04/13/2026":                 "string",
		"555 123 456|(1)":                       "string",
		"10.100.100.100":                        "string",
		"2026.1.2":                              "string",
		"1.234|9007199254740993":                "string",
		"1.234|2":                               "double",
		"2026-07-25 10:00|2026-07-25T10:00Z":    "string",
		"2026-07-25T10:00:00.123456789":         "string",
		strings.Repeat("7|", 300_000) + "7.5":   "double",
		strings.Repeat("7|", 300_000) + "seven": "string",
	} {
		content := "v,pad\n" + strings.ReplaceAll(values, "|", ",xyz\n") + ",xyz\n"
		if got, err := inferred(t, open(t, "a.csv", content)); err != nil || got != "v: "+want+", pad: string" {
			t.Errorf("%.60s: got %s, %v; want %s", values, got, err, want)
		}
	}
}

func TestInferenceFromJSONFollowsNesting(t *testing.T) {
	const rows = `{"n":1,"code":"7","big":12345678901234567890,"at":"2026-07-25","home":{"zip":1},"tags":[],"mixed":{"a": 1},"none":{}}
{"n":1e3,"home":{"city":"Oslo"},"tags":[[true],null],"mixed":2,"late":null}`
	in := open(t, "a.jsonl", rows)
	const want = "n: double, code: string, big: string, at: date, home: struct<zip: long, city: string>, " +
		"tags: list<list<boolean>>, mixed: string, none: string, late: string"
	if got, err := inferred(t, in); err != nil || got != want {
		t.Fatalf("got %s, %v", got, err)
	}
	got, err := convert(t, in, mustParse(t, want), output.JSONL)
	if err != nil || !strings.Contains(got, `"big":"12345678901234567890"`) || !strings.Contains(got, `"mixed":"{\"a\": 1}"`) {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestInferenceCoversEveryFile(t *testing.T) {
	parquet := func(ddl, csv string) string {
		data, err := convert(t, open(t, "a.csv", csv), mustParse(t, ddl), output.Parquet)
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	for want, files := range map[string][]string{
		"a: double, b: string, c: boolean": {
			writeFile(t, "1.csv", "a,b\n1,x\n"), writeFile(t, "2.csv", ""), writeFile(t, "3.jsonl", `{"c":true,"a":0.5}`),
		},
		"a: long not null, b: date, c: float": {
			writeFile(t, "1.parquet", parquet("a int not null, b date not null", "a,b\n1,2026-07-25\n")),
			writeFile(t, "2.parquet.gz", gzipped(parquet("a long not null, c float not null", "a,c\n1,2\n"))),
		},
	} {
		in := ingest.New(files, ingest.Options{})
		if got, err := inferred(t, in); err != nil || got != want {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
		if got, err := convert(t, in, mustParse(t, want), output.JSONL); err != nil || strings.Count(got, "\n") != 2 {
			t.Errorf("got %s, %v", got, err)
		}
		if err := in.Close(); err != nil {
			t.Error(err)
		}
	}
}

func TestInferenceRefusesWhatItWouldMisread(t *testing.T) {
	var wide strings.Builder
	for i := range ingest.MaxColumns {
		fmt.Fprintf(&wide, `{"k%d":{"v":1}}`, i)
	}
	for _, c := range []struct{ name, content, want string }{
		{"a.csv", "1,Oslo\n2,Rome\n", "line 1: it looks like a row, not a header"},
		{"a.csv", "id,city\n1,Oslo\nid,city\n2,Rome\n", "line 3: the header is repeated"},
		{"a.csv", "Sales in July\nid,city\n", "line 2: it has 2 fields"},
		{"a.json", strings.Repeat(`{"a":`, 40) + "1" + strings.Repeat("}", 40), "deeper than the limit of 32"},
		{"a.json", wide.String(), "more columns than the limit"},
		{"a.json", "[]", ingest.ErrEmpty.Error()},
		{"a.csv", "", ingest.ErrEmpty.Error()},
	} {
		_, err := inferred(t, open(t, c.name, c.content))
		wantError(t, err, c.want)
	}
}

func TestAPipeIsKeptForTheLoadThatFollowsInference(t *testing.T) {
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	const csv = "id\n1\n2\n"
	in := ingest.New([]string{"-"}, ingest.Options{Format: ingest.CSV, Stdin: strings.NewReader(gzipped(csv))})
	s, err := in.Schema(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	got, err := convert(t, in, s, output.CSV)
	if err = errors.Join(err, in.Close()); err != nil || got != csv {
		t.Errorf("got %q, %v", got, err)
	}
	if left, _ := os.ReadDir(temporary); len(left) > 0 {
		t.Errorf("Close left %v", left)
	}
	_, err = convert(t, in, s, output.CSV)
	wantError(t, err, "only once")
}

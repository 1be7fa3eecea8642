package ingest_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/lakekit/lakekit/ingest"
	"github.com/lakekit/lakekit/internal/output"
)

// readBoth reads content as a file and as a pipe, into a table of ddl or else an
// inferred one, and returns its rows as CSV.
func readBoth(t *testing.T, content, ddl string, o ingest.Options) (string, error) {
	t.Helper()
	fromFile, err := readAs(t, ingest.New([]string{writeFile(t, "a.csv", content)}, o), ddl)
	o.Format, o.Stdin = ingest.CSV, strings.NewReader(content)
	if fromPipe, pipeErr := readAs(t, ingest.New([]string{"-"}, o), ddl); (err == nil) != (pipeErr == nil) || fromPipe != fromFile {
		t.Errorf("a file gives %q, %v, but a pipe %q, %v", fromFile, err, fromPipe, pipeErr)
	}
	return fromFile, err
}

func readAs(t *testing.T, in *ingest.Input, ddl string) (string, error) {
	t.Helper()
	defer in.Close()
	if ddl != "" {
		return convert(t, in, mustParse(t, ddl), output.CSV)
	}
	s, err := in.Schema(t.Context())
	if err != nil {
		return "", err
	}
	return convert(t, in, s, output.CSV)
}

func TestFilesAsPeopleSaveThemReadLikeACleanOne(t *testing.T) {
	const ddl = "order_id long, city string, total double, day date"
	const clean = "order_id,city,total,day\n1,Oslo,1234.5,2026-04-03\n2,Köln,-0.25,2026-07-25\n"
	edit := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	days := func(a, b string) string { return edit("2026-04-03", a, "2026-07-25", b) }
	var utf16 strings.Builder
	for _, r := range "\ufeff" + edit(",", "\t") {
		utf16.Write([]byte{byte(r), byte(r >> 8)})
	}
	for name, content := range map[string]string{
		"semicolons":                edit(",", ";"),
		"semicolons, decimal comma": edit(",", ";", ".", ","),
		"tabs":                      edit(",", "\t"),
		"pipes":                     edit(",", "|"),
		"sep line":                  "\ufeffsep=^\r\n" + edit(",", "^"),
		"UTF-16 with a mark":        utf16.String(),
		"CR":                        edit("\n", "\r"),
		"title":                     "Sales in July\n" + clean,
		"title with a comma":        "Sales, July\n" + edit(",", ";"),
		"padded title":              "Sales,,,\n,,,\n" + clean,
		"export details":            "Exported,2026-07-25\nBy,Finance\n\n" + clean,
		"blank rows":                edit("\n2", "\n,,,\n\n2") + ",,,\n",
		"trailing columns":          edit("\n", ",,\n"),
		"only rows end in a comma":  edit("3\n", "3,\n", "5\n", "5,\n"),
		"leading column":            edit("order_id", ",order_id", "\n1", "\n,1", "\n2", "\n,2"),
		"header in words":           edit("order_id,city", " Order ID ,CITY"),
		"space after commas":        edit(",", ", ", "Oslo", `"Oslo"`),
		"space around numbers":      edit("1234.5", " 1234.5 ", "\n2", "\n 2"),
		"quoted decimal comma":      edit("1234.5", `"1234,5"`, "-0.25", `"-0,25"`),
		"thousands commas":          edit("1234.5", `"1,234.5"`),
		"thousands points":          edit(",", ";", "1234.5", "1.234,5", ".", ","),
		"thousands spaces":          edit(",", ";", "1234.5", "1\u00a0234,5", ".", ","),
		"thousands apostrophes":     edit("1234.5", "1'234.5"),
		"minus sign":                edit("-0.25", "−0.25"),
		"brackets":                  edit("-0.25", "(0.25)"),
		"trailing minus":            edit("-0.25", "0.25-"),
		"day first":                 days("03/04/2026", "25/07/2026"),
		"month first":               days("4/3/2026", "7/25/2026"),
		"dots":                      days("03.04.2026", "25.07.2026"),
		"year first":                days("2026/04/03", "2026/7/25"),
		"month names":               days("3 Apr 2026", `"July 25, 2026"`),
	} {
		for _, into := range []string{ddl, ""} {
			got, err := readBoth(t, content, into, ingest.Options{})
			_, gotRows, _ := strings.Cut(got, "\n")
			if _, want, _ := strings.Cut(clean, "\n"); err != nil || gotRows != want {
				t.Errorf("%s, into %q: got %q, %v", name, into, got, err)
			}
		}
	}
}

func TestAnAmbiguousColumnIsRefusedUntilAnOptionSettlesIt(t *testing.T) {
	for _, c := range []struct {
		content, ddl string
		fault        error
		settled      ingest.Options
		want         string
	}{
		{"v\n03/04/2026\n", "v date", ingest.ErrDateOrder, ingest.Options{DateOrder: ingest.DayFirst}, "v\n2026-04-03\n"},
		{"v\n3/4/2026 12:05 AM\n", "v timestamp", ingest.ErrDateOrder, ingest.Options{DateOrder: ingest.MonthFirst}, "v\n2026-03-04T00:05:00\n"},
		{"v\n\"1,234\"\n5\n", "v long", ingest.ErrDecimalMark, ingest.Options{DecimalMark: ingest.DecimalPoint}, "v\n1234\n5\n"},
		{"v\n\"1,234\"\n5\n", "v double", ingest.ErrDecimalMark, ingest.Options{DecimalMark: ingest.DecimalComma}, "v\n1.234\n5\n"},
		{"k;v\na;2.000\n", "k string, v long", ingest.ErrDecimalMark, ingest.Options{DecimalMark: ingest.DecimalComma}, "k,v\na,2000\n"},
		{"k\tv\n0,5\t1.234\n", "k double, v double", ingest.ErrDecimalMark, ingest.Options{DecimalMark: ingest.DecimalComma}, "k,v\n0.5,1234\n"},
		{"caf\xe9\nth\xe9\n", "`café` string", ingest.ErrTextEncoding, ingest.Options{Encoding: "latin1"}, "café\nthé\n"},
	} {
		for _, into := range []string{strings.ReplaceAll(c.ddl, "`", `"`), ""} {
			if _, err := readBoth(t, c.content, into, ingest.Options{}); !errors.Is(err, c.fault) {
				t.Errorf("%q into %q: got %v, want %v", c.content, into, err, c.fault)
			}
			if got, err := readBoth(t, c.content, into, c.settled); err != nil || got != c.want {
				t.Errorf("%q into %q: got %q, %v", c.content, into, got, err)
			}
		}
	}
}

func TestALateRowSettlesASpellingOrIsRefused(t *testing.T) {
	const many = 200_000 // more than a chunk
	for _, c := range []struct{ ddl, early, late, first, last, fault string }{
		{ddl: "v date", early: "03/04/2026", late: "04/13/2026", first: "2026-03-04", last: "2026-04-13"},
		{ddl: "v double", early: "1000000", late: `"2,5"`, first: "1000000", last: "2.5"},
		{ddl: "v double", early: `"1,234"`, late: "0.5", first: "1234", last: "0.5"},
		{ddl: "v double", early: "100.234", late: `"2,5"`, fault: "decimal commas come further down"},
		{ddl: "v double", early: `"10,5"`, late: "2.5", fault: `"2.5" does not fit a column that is written with a decimal comma`},
		{ddl: "v date", early: "13/04/2026", late: "04/13/2026", fault: "written with the day first"},
	} {
		got, err := readAs(t, open(t, "a.csv", "v\n"+strings.Repeat(c.early+"\n", many)+c.late+"\n"), c.ddl)
		if c.fault != "" {
			wantError(t, err, c.fault)
		} else if err != nil || got != "v\n"+strings.Repeat(c.first+"\n", many)+c.last+"\n" {
			t.Errorf("%s then %s: got %.40q, %v", c.early, c.late, got, err)
		}
	}
}

func TestWhatOnlyLooksLikeAnotherSpellingIsNotMisread(t *testing.T) {
	for _, c := range []struct{ content, ddl, fault string }{
		{"v\n\"1,23,4\"\n", "v long", "does not fit long"},
		{"v\n\"1,5\"\n", "v long", "not a whole number"},
		{"v\n\"1,555\"\n\"0,5\"\n", "v decimal(9,2)", "more than 2 digits"},
		{"v\n31/02/2026\n", "v date", "does not fit date"},
		{"v\n25/07/26\n", "v date", "does not fit date"},
		{"name\nSmith, Ann\nDoe, Jo\n", "", "line 2: it has 2 fields"},
		{"id,name,note\n1,Ann,\n2,Doe, Jo,\n", "", "line 3: it has 4 fields"},
		{"id,qty\n1,2\n2,3\nTotal,5\n,\n", "", "seems to hold totals"},
		{"id,mass\n,kg\n1,2\n2,3\n", "", "seems to hold units"},
		{"a,b\nx,y\na,b\nz,w\n", "a string, b string", "line 3: the header is repeated"},
		{"name,qty\n,-\na,2\nb,3\n", "", "seems to hold units"},
		{"a;b,c\nx;y,z\n", "", "the delimiter is ambiguous"},
		{"a,b\nx,y\n,\n", "a string, b string", "line 3: it has no values"},
		{"\xff\xfev\x00\n\x00\x00\xd8x\x00", "v string", "mean nothing"},
	} {
		_, err := readBoth(t, c.content, c.ddl, ingest.Options{})
		wantError(t, err, c.fault)
	}
}

func TestARowOfNullsInOurOwnCSVIsNoGap(t *testing.T) {
	for ddl, want := range map[string]string{"name string, id long": "name,id\n,\"\"\n", "id long": "id\n\"\"\n"} {
		written, err := readAs(t, open(t, "a.json", "{}"), ddl)
		if again, readErr := readBoth(t, written, ddl, ingest.Options{}); err != nil || readErr != nil || written != want || again != want {
			t.Errorf("wrote %q, %v, and read %q, %v", written, err, again, readErr)
		}
	}
}

func TestFilesThatSpellAHeaderDifferentlyShareItsColumn(t *testing.T) {
	in := ingest.New([]string{writeFile(t, "1.csv", "order_id,q1_1\n1,2\n"), writeFile(t, "2.csv", "Q11,Order ID\n3,4\n")}, ingest.Options{})
	if got, err := readAs(t, in, ""); err != nil || got != "order_id,q1_1,Q11\n1,2,\n4,,3\n" {
		t.Errorf("got %q, %v", got, err)
	}
}

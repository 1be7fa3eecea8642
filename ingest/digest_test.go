package ingest_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/lakekit/lakekit/ingest"
	"github.com/lakekit/lakekit/internal/output"
)

func digest(t *testing.T, in *ingest.Input) string {
	t.Helper()
	t.Cleanup(func() { _ = in.Close() })
	sum, err := in.Digest(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return sum
}

func TestADigestFollowsWhatDecidesTheRows(t *testing.T) {
	const text = "a\n1\n"
	file, other := writeFile(t, "a.csv", text), writeFile(t, "b.csv", "a\n2\n")
	of := func(o ingest.Options, files ...string) string { return digest(t, ingest.New(files, o)) }
	var plain ingest.Options
	// Tables store it, so it must never change.
	const want = "e1107c627d50ae47595b168c0cffdd53bd9f037670b84951b26155da82f1f5d4"
	for name, got := range map[string]string{
		"the file":      of(plain, file),
		"gzipped":       of(plain, writeFile(t, "c.csv.gz", gzipped(text))),
		"piped":         of(ingest.Options{Format: ingest.CSV, Stdin: strings.NewReader(text)}, "-"),
		"comma spelled": of(ingest.Options{Delimiter: ','}, file),
	} {
		if got != want {
			t.Errorf("%s: got %s", name, got)
		}
	}
	if of(plain, file, other) != of(plain, other, file) {
		t.Error("the order of files changed the digest")
	}
	seen := map[string]string{want: "the file"}
	for name, got := range map[string]string{
		"other rows": of(plain, other),
		"twice":      of(plain, file, file),
		"delimiter":  of(ingest.Options{Delimiter: ';'}, file),
		"as TSV":     of(ingest.Options{Format: ingest.TSV}, file),
		"as JSON":    of(ingest.Options{Format: ingest.JSON}, file),
		"as Parquet": of(ingest.Options{Format: ingest.Parquet}, file),
		"date order": of(ingest.Options{DateOrder: ingest.DayFirst}, file),
		"empty rows": of(ingest.Options{EmptyRows: ingest.KeepEmptyRows}, file),
		"cut in two": of(plain, writeFile(t, "d.csv", "a\n"), writeFile(t, "e.csv", "1\n")),
	} {
		if same, ok := seen[got]; ok {
			t.Errorf("%s has the digest of %s", name, same)
		}
		seen[got] = name
	}
}

func TestOnlyTheBytesThatWereDigestedAreLoaded(t *testing.T) {
	s := mustParse(t, "a long")
	text := "a\n" + strings.Repeat("1234567\n", 30_000)
	for name, format := range map[string]output.Format{"a.csv": output.CSV, "a.jsonl": output.JSONL, "a.parquet": output.Parquet} {
		content, err := convert(t, open(t, "a.csv", text), s, format)
		if err != nil {
			t.Fatal(err)
		}
		flipped := func(at int) string { return content[:at] + string([]byte{content[at] ^ 1}) + content[at+1:] }
		for change, later := range map[string]string{
			"none": content, "start": flipped(0), "middle": flipped(len(content) / 2), "end": flipped(len(content) - 1),
			"longer": content + "\n", "shorter": content[:len(content)-1],
		} {
			path := writeFile(t, name, content)
			in := ingest.New([]string{path}, ingest.Options{})
			digest(t, in)
			if err := os.WriteFile(path, []byte(later), 0o600); err != nil {
				t.Fatal(err)
			}
			got, err := convert(t, in, s, output.CSV)
			if change == "none" && (err != nil || got != text) || change != "none" && !errors.Is(err, ingest.ErrChanged) {
				t.Errorf("%s, change %s: got %d bytes of rows, %v", name, change, len(got), err)
			}
		}
	}
}

func TestAPipeIsStillReadAfterItsDigest(t *testing.T) {
	in := ingest.New([]string{"-"}, ingest.Options{Format: ingest.CSV, Stdin: strings.NewReader("a\n1\n")})
	digest(t, in)
	if got, err := convert(t, in, mustParse(t, "a long"), output.CSV); err != nil || got != "a\n1\n" {
		t.Errorf("got %q, %v", got, err)
	}
}

package ingest_test

import (
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lakekit/lakekit/ingest"
	"github.com/lakekit/lakekit/internal/output"
	"github.com/lakekit/lakekit/schema"
)

func writeFile(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func open(t testing.TB, name, content string) *ingest.Input {
	t.Helper()
	return ingest.New([]string{writeFile(t, name, content)}, ingest.Options{})
}

func gzipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = w.Write([]byte(text)) // a buffer does not fail
	_ = w.Close()
	return b.String()
}

func mustParse(t testing.TB, ddl string) *schema.Schema {
	t.Helper()
	s, err := schema.Parse(ddl)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// convert reads in as rows of s, and returns them written in format.
func convert(t testing.TB, in *ingest.Input, s *schema.Schema, format output.Format) (string, error) {
	var b strings.Builder
	err := output.Rows(t.Context(), output.Printer{Out: &b, Format: format}, s, in.Rows(t.Context(), s, nil))
	return b.String(), err
}

// inferred returns the schema of in as text.
func inferred(t testing.TB, in *ingest.Input) (string, error) {
	s, err := in.Schema(t.Context())
	if err != nil {
		return "", err
	}
	text := schema.FormatType(&schema.StructType{FieldList: s.Fields()})
	return strings.TrimSuffix(strings.TrimPrefix(text, "struct<"), ">"), nil
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got error %v\nwant one with %s", err, part)
	}
}

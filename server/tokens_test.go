package server

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/lakekit/lakekit/internal/tabletest"
)

const (
	writerSecret = "5f1c9a7e3b8d2046c7e1a9f3b5d80264"
	readerSecret = "u3Jq+Vb7/Zk1mX9cT4eRw8LsYd2HgP6a="
)

var writerToken = Token{Name: "spark", Secret: writerSecret, Write: []string{Everything}}

func TestATokensFileReadsAsPeopleSaveIt(t *testing.T) {
	text := "# who may come in\n\nspark " + writerSecret + " write # nightly jobs\n  ann@bi\t" + readerSecret + "  read:sales.eu read:år%202 write:scratch"
	want := []Token{writerToken, {"ann@bi", readerSecret, []string{"sales.eu", "år 2"}, []string{"scratch"}}}
	windows := strings.ReplaceAll(text+"\n", "\n", "\r\n")
	wide := tabletest.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows))(t)
	for _, saved := range []string{text, strings.ReplaceAll(text, "\n", "\r"), "\ufeff" + windows, wide} {
		if got, err := ReadTokens(strings.NewReader(saved)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %v, %v", saved, got, err)
		}
	}
}

func TestABadTokensFileIsRefusedWithoutItsSecrets(t *testing.T) {
	for text, want := range map[string]string{
		"# nobody\n":                               "no tokens",
		"SECRET":                                   "line 1: a line has a name",
		"\nspark SECRET":                           "line 2: a line has a name",
		"SECRET spark write":                       "too easy to guess",
		"SECRET SECRET write":                      "too easy to guess",
		"spark write SECRET":                       "word 3: a right is",
		"spark:x SECRET write":                     "a name has",
		`spark "SECRET" write`:                     "only letters",
		"spark SECRET read write:":                 "namespace is empty",
		"spark SECRET read:sales.*":                "no wildcard",
		"spark SECRET read:a,b":                    "one namespace",
		"spark SECRET read:caf\xe9":                "not valid",
		"a SECRET read\r\nb SECRET write":          "line 2: the same token",
		"a " + writerSecret[1:] + " read":          "too easy to guess",
		"a " + strings.Repeat("abc", 20) + " read": "too easy to guess",
		strings.Repeat("#", 2<<20):                 "at most",
	} {
		_, err := ReadTokens(strings.NewReader(strings.ReplaceAll(text, "SECRET", writerSecret)))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), writerSecret[1:9]) {
			t.Errorf("%.60q: got %v, want %q", text, err, want)
		}
	}
}

func TestATokenIsPrintedWithoutItsSecret(t *testing.T) {
	var out strings.Builder
	tokens := []Token{writerToken}
	fmt.Fprintf(&out, "%v %+v %#v", writerToken, &writerToken, tokens)
	slog.New(slog.NewJSONHandler(&out, nil)).Info("", "one", writerToken, "all", tokens)
	out.Write(tabletest.Must(json.Marshal(writerToken))(t))
	if strings.Contains(out.String(), writerSecret) || strings.Count(out.String(), "spark") != 6 {
		t.Error(out.String())
	}
}

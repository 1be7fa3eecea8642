package catalog_test

import (
	"errors"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/lakekit/lakekit/catalog"
)

func TestParseIdent(t *testing.T) {
	for text, want := range map[string]catalog.Ident{
		"sales.orders":        {Namespace: "sales", Table: "orders"},
		"a.b.my t":            {Namespace: "a.b", Table: "my t"},
		`sales."2026.q1"`:     {Namespace: "sales", Table: "2026.q1"},
		`"my ns"."say ""x"""`: {Namespace: "my ns", Table: `say "x"`},
	} {
		if got, err := catalog.ParseIdent(text); got != want || err != nil {
			t.Errorf("ParseIdent(%s) = %#v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "orders", "a.", ".a", "a..b", `a."b`, `"a.b"`, "a.b\n"} {
		if _, err := catalog.ParseIdent(text); !errors.Is(err, catalog.ErrName) {
			t.Errorf("ParseIdent(%q) gave %v", text, err)
		}
	}
}

func TestAPrintedNameIsReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := catalog.Ident{
			Namespace: rapid.StringMatching("[a1é \"'`]{1,3}(\\.[a1 \"]{1,3})?").Draw(t, "namespace"),
			Table:     rapid.StringMatching("[a1é .\"'`]{1,5}").Draw(t, "table"),
		}
		if got, err := catalog.ParseIdent(want.String()); got != want || err != nil {
			t.Fatalf("%s is read as %#v, %v", want, got, err)
		}
	})
}

func TestOpenRepeatsNoPassword(t *testing.T) {
	for _, uri := range []string{"mysql://u:secret@127.0.0.1/db", "u:secret@127.0.0.1://db", "host=127.0.0.1 password=secret"} {
		if _, err := catalog.Open(t.Context(), uri); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("Open(%s) gave %v", uri, err)
		}
	}
}

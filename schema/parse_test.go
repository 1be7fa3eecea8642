package schema_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/lakekit/lakekit/schema"
)

const nestedSchema = `id BIGINT not null comment 'the ''key''', "a.b" int, home struct<city string, geo: struct<lat double not null, lon double>>,
	tags array<string not null>, stock map<string, list<decimal(9, 2)>>, Digest fixed(4), digest uuid`

func parsed(t *testing.T, text string) *schema.Schema {
	t.Helper()
	s, err := schema.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func formatted(s *schema.Schema) string {
	return schema.FormatType(&schema.StructType{FieldList: s.Fields()})
}

func TestParseReadsEveryForm(t *testing.T) {
	s := parsed(t, nestedSchema)
	want := `struct<id: long not null, "a.b": int, home: struct<city: string, geo: struct<lat: double not null, lon: double>>, ` +
		`tags: list<string not null>, stock: map<string, list<decimal(9,2)>>, Digest: fixed[4], digest: uuid>`
	if got := formatted(s); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if doc := s.Field(0).Doc; doc != "the 'key'" {
		t.Errorf("doc = %q", doc)
	}
}

func TestParseNamesTheFault(t *testing.T) {
	for text, cause := range map[string]string{
		"":                                      "expected a name",
		"id":                                    "expected a type",
		"id lng":                                `at character 4: expected a type`,
		"id int, id long":                       `"id" appears twice`,
		"id int at date":                        `found "at"`,
		"n decimal(40,2)":                       "a precision from 1 to 38",
		"n decimal(4,5)":                        "a scale from 0 to 4",
		`"n int`:                                "never closed",
		"n list<int":                            `expected ">"`,
		"n int not nullable":                    `expected "null"`,
		"n " + strings.Repeat("list<", 100_000): "limit of 32",
	} {
		if _, err := schema.Parse(text); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%.30q: got %v, want an error with %q", text, err, cause)
		}
	}
}

func TestFindPrefersTheExactName(t *testing.T) {
	s := parsed(t, nestedSchema)
	for name, id := range map[string]int{"ID": 1, "a.b": 2, `"a.b"`: 2, "home.city": 8, `home."geo".LAT`: 10, "Digest": 6, "digest": 7} {
		if c, err := schema.Find(s, name); err != nil || c.ID != id {
			t.Errorf("%s: got field %d, %v; want %d", name, c.ID, err, id)
		}
	}
	for _, name := range []string{"", "DIGEST", "home.zip", "tags.element"} {
		if _, err := schema.Find(s, name); !errors.Is(err, schema.ErrNoColumn) {
			t.Errorf("%q: got %v, want ErrNoColumn", name, err)
		}
	}
}

func TestSelectKeepsTheOrderAsked(t *testing.T) {
	s, err := schema.Select(parsed(t, nestedSchema), "home.geo.lon", "id", "home.city", "id")
	if err != nil {
		t.Fatal(err)
	}
	if got, want := formatted(s), "struct<home: struct<geo: struct<lon: double>, city: string>, id: long not null>"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestKeyColumnsBecomeRequired(t *testing.T) {
	s, err := schema.WithKey(parsed(t, "a struct<b int, c int>, d double"), "a.b")
	if err != nil {
		t.Fatal(err)
	}
	if got, want := formatted(s), "struct<a: struct<b: int not null, c: int> not null, d: double>"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if _, err := schema.WithKey(s, "d"); err == nil {
		t.Error("a double was accepted as a key")
	}
}

func TestNamesAreSanitizedAsInJava(t *testing.T) {
	for name, want := range map[string]string{"plain_1": "plain_1", "2nd.zone": "_2nd_x2Ezone", "größe €": "größe_x20_x20AC", "😀": "_xD83D_xDE00"} {
		if got := schema.SanitizeName(name); got != want {
			t.Errorf("%q: got %q, want %q", name, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(nestedSchema)
	f.Fuzz(func(t *testing.T, text string) {
		s, err := schema.Parse(text)
		if err != nil {
			return
		}
		schema.ToArrow(s)
		printed := formatted(s)
		again, err := schema.Parse(printed[len("struct<") : len(printed)-len(">")])
		if err != nil || formatted(again) != printed {
			t.Fatalf("%s does not read back: %v", printed, err)
		}
	})
}

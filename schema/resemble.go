package schema

import (
	"slices"
	"strings"
	"unicode"
)

// MemberLike is [Member] for a name that a person typed. Where no column has the name,
// it finds the one whose name differs only in case and spacing: "Order ID" for order_id.
func MemberLike(s *Schema, fields []Field, name string) (int, error) {
	i, err := Member(s, fields, name)
	if err == nil {
		return i, nil
	}
	var former map[int][]string
	if names := formerNamesOf(s); names != nil {
		former = names()
	}
	want := unspaced(name)
	alike := func(other string) bool { return want != "" && unspaced(other) == want }
	for _, matches := range []func(Field) bool{
		func(f Field) bool { return alike(f.Name) },
		func(f Field) bool { return slices.ContainsFunc(former[f.ID], alike) },
	} {
		if i = slices.IndexFunc(fields, matches); i >= 0 {
			if slices.ContainsFunc(fields[i+1:], matches) {
				break
			}
			return i, nil
		}
	}
	return 0, err
}

// unspaced keeps a gap between digits, since q1_1 is not q11, and a leading underscore,
// since _id is not id.
func unspaced(name string) string {
	var b strings.Builder
	var last rune
	gap := false
	for i, r := range name {
		if unicode.IsSpace(r) || i > 0 && (r == '_' || r == '-') {
			gap = true
			continue
		}
		if gap && unicode.IsDigit(last) && unicode.IsDigit(r) {
			b.WriteByte(' ')
		}
		b.WriteRune(unicode.ToLower(r))
		last, gap = r, false
	}
	return b.String()
}

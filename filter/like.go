package filter

import (
	"bytes"
	"errors"
	"regexp"
	"strings"
)

// pattern is the operand of "like": % stands for any text, _ for one character,
// and a backslash makes the next character plain.
type pattern struct {
	prefix     []byte // the plain text before the first wildcard
	prefixOnly bool   // anything may follow prefix
	matches    func(text []byte) bool
}

func prefixPattern(prefix []byte) *pattern {
	return &pattern{prefix: prefix, prefixOnly: true, matches: func(text []byte) bool { return bytes.HasPrefix(text, prefix) }}
}

func compilePattern(like string) (*pattern, error) {
	plain, wildcards, escaped := [][]byte{{}}, []byte{}, false // wildcards[i] follows plain[i]
	for _, c := range []byte(like) {
		switch {
		case escaped || c != '\\' && c != '%' && c != '_':
			plain[len(plain)-1], escaped = append(plain[len(plain)-1], c), false
		case c == '\\':
			escaped = true
		default:
			plain, wildcards = append(plain, nil), append(wildcards, c)
		}
	}
	switch shape := string(wildcards); {
	case escaped:
		return nil, errors.New(`the pattern ends in a backslash; write \\ for a plain one`)
	case shape == "%" && len(plain[1]) == 0:
		return prefixPattern(plain[0]), nil
	case shape != "" && !strings.Contains(shape, "_"):
		return &pattern{prefix: plain[0], matches: func(text []byte) bool { return spans(text, plain) }}, nil
	}
	compiled, err := regexp.Compile(asRegexp(plain, wildcards))
	if err != nil {
		return nil, errors.New("the pattern is too long")
	}
	// Finding the plain parts is far quicker than the expression, and rules most texts out.
	return &pattern{prefix: plain[0], matches: func(text []byte) bool {
		return (len(plain) == 1 || spans(text, plain)) && compiled.Match(text)
	}}, nil
}

// spans reports whether text is two or more parts in their order, with anything between them.
func spans(text []byte, parts [][]byte) bool {
	text, found := bytes.CutPrefix(text, parts[0])
	for i := 1; found && i < len(parts)-1; i++ {
		_, text, found = bytes.Cut(text, parts[i])
	}
	return found && bytes.HasSuffix(text, parts[len(parts)-1])
}

func asRegexp(plain [][]byte, wildcards []byte) string {
	var b strings.Builder
	b.WriteString(`(?s)\A` + regexp.QuoteMeta(string(plain[0])))
	for i, wildcard := range wildcards {
		if b.WriteByte('.'); wildcard == '%' {
			b.WriteByte('*')
		}
		b.WriteString(regexp.QuoteMeta(string(plain[i+1])))
	}
	return b.String() + `\z`
}

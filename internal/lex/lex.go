package lex

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// MaxLength is the most bytes of text that are read.
const MaxLength = 16 << 20

// Kind classifies a token.
type Kind uint8

// The kinds of token.
const (
	End    Kind = iota
	Word        // a keyword or a bare name
	Name        // a name in double quotes or backticks
	Text        // text in single quotes
	Number      // digits with an optional point and exponent, without a sign
	Symbol
)

// Token is one word, number, symbol or quoted string, without its quotes.
type Token struct {
	Kind  Kind
	Value string
}

// Tokens is a position in a text.
type Tokens struct {
	text       string
	start, end int // of the current token
	current    Token
	err        error
}

// New returns the tokens of text.
func New(text string) *Tokens {
	t := &Tokens{text: text}
	if len(text) > MaxLength {
		t.Fail("the text is longer than the limit of %d MiB", MaxLength>>20)
	}
	t.Next()
	return t
}

// Peek returns the current token.
func (t *Tokens) Peek() Token { return t.current }

// Next returns the current token and moves past it.
func (t *Tokens) Next() Token {
	passed := t.current
	if t.err == nil {
		rest := strings.TrimLeftFunc(t.text[t.end:], unicode.IsSpace)
		t.start = len(t.text) - len(rest)
		token, length, closed := scan(rest)
		t.current, t.end = token, t.start+length
		if !closed {
			t.Fail("the quote %c is never closed", rest[0])
		}
	}
	return passed
}

// Is reports whether the current token is the given symbol, or the given
// keyword in any case.
func (t *Tokens) Is(keyword string) bool {
	return (t.current.Kind == Word || t.current.Kind == Symbol) && strings.EqualFold(t.current.Value, keyword)
}

// Accept moves past the current token if [Tokens.Is] holds.
func (t *Tokens) Accept(keyword string) bool {
	if !t.Is(keyword) {
		return false
	}
	t.Next()
	return true
}

// Expect fails unless [Tokens.Accept] holds.
func (t *Tokens) Expect(keyword string) {
	if !t.Accept(keyword) {
		t.Unexpected(strconv.Quote(keyword))
	}
}

// Name reads a bare or quoted name.
func (t *Tokens) Name() string {
	if t.current.Kind != Word && t.current.Kind != Name {
		t.Unexpected("a name (odd names go in double quotes)")
	}
	return t.Next().Value
}

// Path reads names joined by dots.
func (t *Tokens) Path() []string {
	path := []string{t.Name()}
	for t.Accept(".") {
		path = append(path, t.Name())
	}
	return path
}

// Text reads text in single quotes.
func (t *Tokens) Text() string {
	if t.current.Kind != Text {
		t.Unexpected("text in single quotes")
	}
	return t.Next().Value
}

// Int reads a whole number from least to most. On failure it returns least.
func (t *Tokens) Int(what string, least, most int) int {
	n, err := strconv.Atoi(t.current.Value)
	if t.current.Kind != Number || err != nil || n < least || n > most {
		t.Unexpected(fmt.Sprintf("%s from %d to %d", what, least, most))
		return least
	}
	t.Next()
	return n
}

// Unexpected fails, saying what should stand in place of the current token.
func (t *Tokens) Unexpected(wanted string) {
	if t.current.Kind == End {
		t.Fail("expected %s, found the end", wanted)
		return
	}
	t.Fail("expected %s, found %.40q", wanted, t.text[t.start:t.end])
}

// Fail records an error at the current token, unless there is one already.
func (t *Tokens) Fail(format string, args ...any) {
	if t.err == nil {
		t.err = fmt.Errorf("at character %d: %w", utf8.RuneCountInString(t.text[:t.start])+1, fmt.Errorf(format, args...))
		t.current = Token{}
	}
}

// End returns the first error, counting text that is left over as one.
func (t *Tokens) End() error {
	if t.current.Kind != End {
		t.Unexpected("the end")
	}
	return t.err
}

// QuoteName returns name as [Tokens.Name] reads it: bare if it can be.
func QuoteName(name string) string {
	lower := strings.ToLower(name)
	reserved := lower == "not" || lower == "true" || lower == "false" // these can start a condition
	if token, length, _ := scan(name); token.Kind == Word && length == len(name) && !reserved {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

// scan returns the token that s starts with and its length.
func scan(s string) (token Token, length int, closed bool) {
	first, length := utf8.DecodeRuneInString(s)
	kind := Symbol
	switch {
	case s == "":
		kind = End
	case first == '\'':
		return scanQuoted(Text, s)
	case first == '"' || first == '`':
		return scanQuoted(Name, s)
	case first == '_' || unicode.IsLetter(first):
		kind, length = Word, len(s)-len(strings.TrimLeftFunc(s, inWord))
	case digits(s) > 0 || first == '.' && digits(s[1:]) > 0:
		kind, length = Number, numberLength(s)
	case len(s) > 1 && (s[1] == '=' && strings.ContainsRune("<>!=", first) || s[:2] == "<>"):
		length = 2
	}
	return Token{kind, s[:length]}, length, true
}

// scanQuoted reads up to the closing quote. A doubled quote stands for itself.
func scanQuoted(kind Kind, s string) (token Token, length int, closed bool) {
	quote := s[:1]
	for i := 1; i < len(s); i++ {
		switch {
		case s[i] != s[0]:
		case strings.HasPrefix(s[i+1:], quote):
			i++
		default:
			return Token{kind, strings.ReplaceAll(s[1:i], quote+quote, quote)}, i + 1, true
		}
	}
	return Token{}, len(s), false
}

func inWord(r rune) bool {
	return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
}

func digits(s string) int { return len(s) - len(strings.TrimLeft(s, "0123456789")) }

func numberLength(s string) int {
	n := digits(s)
	if strings.HasPrefix(s[n:], ".") {
		n += 1 + digits(s[n+1:])
	}
	if n+1 < len(s) && (s[n] == 'e' || s[n] == 'E') {
		exponent := n + 1
		if s[exponent] == '+' || s[exponent] == '-' {
			exponent++
		}
		if count := digits(s[exponent:]); count > 0 {
			n = exponent + count
		}
	}
	return n
}

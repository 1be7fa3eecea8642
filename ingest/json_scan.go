package ingest

import (
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// jsonScanner passes quickly over what most rows consist of: names and strings
// without escapes, plain numbers and words. It leaves every other value to a [jsonReader],
// and where the text is not as it expects, it only says so.
type jsonScanner struct {
	data   []byte
	text   string
	at     int
	reader jsonReader
}

// scanRows calls member for each member of each object of c, with the scanner at its
// name, and end after each object. It reports whether all went well.
func (c jsonChunk) scanRows(member func(s *jsonScanner) bool, end func() bool) bool {
	if c.last || !utf8.Valid(c.data) { // the last chunk holds no whole object
		return false
	}
	s := &jsonScanner{data: c.data, text: view(c.data)}
	before := byte(',')
	if c.offset == 0 {
		before = '['
	}
	for ; s.at < len(s.text); before = ',' {
		if c.inArray && !s.accept(before) || !s.accept('{') {
			return false
		}
		for first := true; !s.accept('}'); first = false {
			if !first && !s.accept(',') || !member(s) {
				return false
			}
		}
		if !end() {
			return false
		}
	}
	return true
}

// peek passes white space, and returns the next byte, or 0 at the end.
func (s *jsonScanner) peek() byte {
	for ; s.at < len(s.text); s.at++ {
		if c := s.text[s.at]; c > ' ' || c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			return c
		}
	}
	return 0
}

func (s *jsonScanner) accept(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.at++
	return true
}

// quotedName returns name as acceptName takes it.
func quotedName(name string) string {
	quoted, _ := jsontext.AppendQuote(nil, name) // an invalid name is then spelt as no file has it
	return string(quoted) + ":"
}

// acceptName passes a name and its colon, if they are written just as quoted is.
func (s *jsonScanner) acceptName(quoted string) bool {
	if s.peek(); !strings.HasPrefix(s.text[s.at:], quoted) {
		return false
	}
	s.at += len(quoted)
	return true
}

// name reads any name and its colon. The bytes last until the next read.
func (s *jsonScanner) name() (name []byte, ok bool) {
	if s.peek() != '"' {
		return nil, false
	}
	if text, kind := s.plain(); kind != 0 {
		return s.data[s.at-1-len(text) : s.at-1], s.accept(':')
	}
	ok = s.read(func(r *jsonReader) (err error) {
		name, err = r.text()
		return err
	})
	return name, ok && s.accept(':')
}

// plain reads a string without escapes, whose kind is '"', a number without an exponent,
// whose kind is '0', or null, true or false. Before any other value it stays, and returns kind 0.
func (s *jsonScanner) plain() (text string, kind jsontext.Kind) {
	first := s.peek()
	rest := s.text[s.at:]
	if first == '"' {
		for i := 1; i < len(rest); i++ {
			if c := rest[i]; c == '"' {
				s.at += i + 1
				return rest[1:i], '"'
			} else if c < ' ' || c == '\\' {
				break
			}
		}
		return "", 0
	}
	if first >= 'a' {
		for _, word := range [...]string{"null", "true", "false"} {
			if strings.HasPrefix(rest, word) {
				s.at += len(word)
				return word, jsontext.Kind(first)
			}
		}
	}
	digits, after := cutDigits(strings.TrimPrefix(rest, "-"))
	if len(digits) > 1 && digits[0] == '0' {
		return "", 0
	}
	if digits != "" && after != "" && after[0] == '.' {
		digits, after = cutDigits(after[1:])
	}
	if digits == "" || after == "" || after[0]|0x20 == 'e' {
		return "", 0
	}
	s.at += len(rest) - len(after)
	return rest[:len(rest)-len(after)], '0'
}

// read has use take the next value from a reader.
func (s *jsonScanner) read(use func(*jsonReader) error) bool {
	s.reader.reset(s.data[s.at:])
	err := use(&s.reader)
	s.at += int(s.reader.InputOffset())
	return err == nil
}

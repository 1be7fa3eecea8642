package output

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// isPlain reports whether text is all printable ASCII.
func isPlain(text string) bool {
	for i := range len(text) {
		if text[i] < ' ' || text[i] > '~' {
			return false
		}
	}
	return true
}

// Printable returns text with Go's escapes in place of whatever could steer a
// terminal: control characters, marks that reorder text, and bytes that are not UTF-8.
func Printable(text string) string {
	if isPlain(text) {
		return text
	}
	return replaceSteering(text, func(r rune) string { return strings.Trim(strconv.QuoteRune(r), "'") })
}

// forTerminal is Printable for whole lines, with escapes that leave JSON's meaning as it is.
func forTerminal(text []byte) []byte {
	return []byte(replaceSteering(string(text), func(r rune) string {
		if r == '\n' || r == '\t' {
			return string(r)
		}
		return fmt.Sprintf(`\u%04x`, r)
	}))
}

func replaceSteering(text string, escape func(rune) string) string {
	var b strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&b, `\x%02x`, text[0])
		case unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp):
			b.WriteString(escape(r))
		default:
			b.WriteRune(r)
		}
		text = text[size:]
	}
	return b.String()
}

// formulaSigns start a formula; some East Asian spreadsheets take the wide forms too.
const formulaSigns = "=+-@＝＋－＠"

// escapeFormulas puts an apostrophe before each formula in the field dst[start:]. A
// spreadsheet that expects another separator ignores our quotes, so a cell may also
// begin after a semicolon, a tab or a line break.
func escapeFormulas(dst []byte, start int) []byte {
	if !bytes.ContainsAny(dst[start:], formulaSigns) {
		return dst
	}
	text := string(dst[start:])
	if digits, negative := strings.CutPrefix(text, "-"); negative && strings.Trim(digits, "0123456789.") == "" {
		return dst
	}
	dst = dst[:start]
	for {
		cell, end := text, strings.IndexAny(text, ";\t\r\n")
		if end >= 0 {
			cell, text = text[:end+1], text[end+1:]
		}
		first, _ := utf8.DecodeRuneInString(strings.TrimLeftFunc(cell, func(r rune) bool {
			return r == '"' || unicode.IsSpace(r) || !unicode.IsGraphic(r) // which a spreadsheet may skip
		}))
		if strings.ContainsRune(formulaSigns, first) {
			dst = append(dst, '\'')
		}
		if dst = append(dst, cell...); end < 0 {
			return dst
		}
	}
}

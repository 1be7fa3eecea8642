package console

import (
	"html"
	"html/template"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"github.com/lakekit/lakekit/internal/output"
	"github.com/lakekit/lakekit/internal/wording"
)

// The most characters that are shown of one value in a row, and of any other text.
const (
	longestCell = 300
	longestText = 2000
)

// text is verbatim for what may repeat a URI or a setting.
func text(s string) template.HTML { return verbatim(wording.Redact(s)) }

func verbatim(s string) template.HTML { return isolate(s, longestText) }

func cell(s string) template.HTML { return isolate(s, longestCell) }

// plain is for titles and options, which can hold no markup.
func plain(s string) string { return output.Printable(s) }

// isolate keeps right-to-left text from reordering its neighbours, and marks its own
// escapes, so that a line break does not pass for a backslash and an n.
func isolate(s string, longest int) template.HTML {
	var b strings.Builder
	b.WriteString("<bdi>")
	for ; s != "" && longest > 0; longest-- {
		_, size := utf8.DecodeRuneInString(s)
		if shown := output.Printable(s[:size]); shown == s[:size] {
			b.WriteString(html.EscapeString(shown))
		} else {
			b.WriteString(`<span class="escape">` + html.EscapeString(shown) + "</span>")
		}
		s = s[size:]
	}
	b.WriteString("</bdi>")
	if s != "" {
		b.WriteString(`<span class="escape">… ` + wording.Bytes(int64(len(s))) + " more</span>")
	}
	return template.HTML(b.String())
}

// number shows as a dash the -1 that stands for a count that nobody recorded.
func number(n int64) string {
	if n < 0 {
		return "–"
	}
	return humanize.Comma(n)
}

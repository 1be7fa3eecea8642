package wording

import (
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// MomentLayout keeps the milliseconds and the offset, so that a time can be given
// back as it was shown, and finds the same snapshot.
const MomentLayout = "2006-01-02 15:04:05.000Z07:00"

// Count returns "1 row" or "3,000 rows".
func Count(n int64, noun string) string {
	return humanize.Comma(n) + " " + english.PluralWord(int(min(n, 2)), noun, "")
}

// Bytes returns a size such as "12 MB".
func Bytes(n int64) string { return humanize.Bytes(uint64(max(n, 0))) }

// shellQuote prefers double quotes for SQL, which is full of single ones.
func shellQuote(text string) string {
	if strings.Contains(text, "'") && !strings.ContainsAny(text, "\"$`\\!") {
		return `"` + text + `"`
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// ShellLine joins words, and quotes those that a shell would change.
func ShellLine(words ...string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.=/"
	quoted := make([]string, len(words))
	for i, word := range words {
		if quoted[i] = word; word == "" || word[0] == '=' || strings.Trim(word, plain) != "" {
			quoted[i] = shellQuote(word)
		}
	}
	return strings.Join(quoted, " ")
}

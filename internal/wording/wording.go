// Package wording spells counts, sizes and commands for people.
package wording

import (
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// Count returns "1 row" or "3,000 rows".
func Count(n int64, noun string) string {
	return humanize.Comma(n) + " " + english.PluralWord(int(min(n, 2)), noun, "")
}

// Bytes returns a size such as "12 MB".
func Bytes(n int64) string { return humanize.Bytes(uint64(max(n, 0))) }

// ShellQuote prefers double quotes for SQL, which is full of single ones.
func ShellQuote(text string) string {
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
			quoted[i] = ShellQuote(word)
		}
	}
	return strings.Join(quoted, " ")
}

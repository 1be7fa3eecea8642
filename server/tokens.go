package server

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/lakekit/lakekit/server/internal/access"
)

// Everything stands for all namespaces in a [Token]'s rights.
const Everything = access.Everything

const maxTokensSize = 1 << 20

// A Token lets its holder in. Printing or logging one shows only its name.
type Token struct {
	// Name is who the log says made a change. It is also the OAuth2 client ID, and the
	// user name in a browser. Tokens may share a name, as when one replaces another.
	Name string
	// Secret has 32 random characters or more: letters, digits and -._+/=
	Secret string `json:"-"`
	// Read and Write list namespaces, or [Everything]. A right covers the namespaces
	// below, and writing includes reading.
	Read, Write []string
}

// Format prints the name alone, whatever the verb.
func (t Token) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, t.Name) }

// LogValue logs the name alone.
func (t Token) LogValue() slog.Value { return slog.StringValue(t.Name) }

func (t Token) addTo(keys *access.Keys) error {
	return keys.Add(access.Principal{Name: t.Name, Read: t.Read, Write: t.Write}, t.Secret)
}

// ReadTokens reads a tokens file. Each line has a name, a secret and rights, apart by
// spaces. A right is read or write, for everything or, after a colon, for one namespace,
// in which a space is %20. A word that starts with # begins a comment.
//
//	spark    SECRET  write
//	analyst  SECRET  read:sales write:scratch
//
// Its errors give a line's number, and never its text.
func ReadTokens(r io.Reader) ([]Token, error) {
	text, err := io.ReadAll(io.LimitReader(r, maxTokensSize+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxTokensSize {
		return nil, fmt.Errorf("a tokens file has at most %d bytes", maxTokensSize)
	}
	// Windows's editors and shells write a byte order mark, or UTF-16.
	if text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text); err != nil {
		return nil, err
	}
	var tokens []Token
	var keys access.Keys
	// Were a lone CR taken for a space, a comment would swallow the lines after it.
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), "\n") {
		words := strings.Fields(line)
		if comment := slices.IndexFunc(words, func(word string) bool { return word[0] == '#' }); comment >= 0 {
			words = words[:comment]
		}
		if len(words) == 0 {
			continue
		}
		token, err := parseToken(words)
		if err == nil {
			err = token.addTo(&keys)
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		}
		tokens = append(tokens, token)
	}
	if len(tokens) == 0 {
		return nil, errors.New("there are no tokens in it")
	}
	return tokens, nil
}

func parseToken(words []string) (Token, error) {
	if len(words) < 3 {
		return Token{}, errors.New("a line has a name, a token and rights, as in: spark TOKEN write")
	}
	token := Token{Name: words[0], Secret: words[1]}
	for i, word := range words[2:] {
		right, escaped, scoped := strings.Cut(word, ":")
		if !scoped {
			escaped = Everything
		}
		namespace, err := url.PathUnescape(escaped)
		switch {
		case err != nil || strings.Contains(escaped, ","):
			return Token{}, fmt.Errorf("word %d: a right names one namespace, in which a comma is %%2C and a percent sign %%25", i+3)
		case right == "read":
			token.Read = append(token.Read, namespace)
		case right == "write":
			token.Write = append(token.Write, namespace)
		default:
			return Token{}, fmt.Errorf("word %d: a right is read, write, read:NAMESPACE or write:NAMESPACE", i+3)
		}
	}
	return token, nil
}

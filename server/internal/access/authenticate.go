package access

import (
	"encoding/base64"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// The errors of [Keys.Authenticate].
var (
	ErrNoToken  = errors.New("this server needs a token")
	ErrBadToken = errors.New("the token is wrong, or has expired")
)

// Authenticate returns who a request is from, by a bearer token, or by HTTP Basic with
// the token for a password.
func (k *Keys) Authenticate(r *http.Request, now time.Time) (Principal, error) {
	if k.Empty() {
		return Anonymous(), nil
	}
	var found *key
	switch scheme, credentials := authorization(r); scheme {
	case "":
		return Principal{}, ErrNoToken
	case "bearer":
		found = k.byToken(credentials, now)
	case "basic":
		found = k.bySecret(basic(credentials))
	}
	if found == nil {
		return Principal{}, ErrBadToken
	}
	return found.Principal, nil
}

func authorization(r *http.Request) (scheme, credentials string) {
	scheme, credentials, _ = strings.Cut(r.Header.Get("Authorization"), " ")
	return strings.ToLower(scheme), strings.TrimSpace(credentials)
}

// basic differs from Request.BasicAuth twice. Java sends a secret that has no name
// without the colon, and OAuth2 clients may percent-encode both.
func basic(credentials string) (name, secret string) {
	decoded, err := base64.StdEncoding.DecodeString(credentials)
	if err != nil {
		return "", ""
	}
	text, _ := url.PathUnescape(string(decoded)) // empty if it fails
	if name, secret, found := strings.Cut(text, ":"); found {
		return name, secret
	}
	return "", text
}

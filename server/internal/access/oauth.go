package access

import (
	"encoding/json"
	"net/http"
	"strings"
	"time"
)

const (
	grantCredentials = "client_credentials"
	grantExchange    = "urn:ietf:params:oauth:grant-type:token-exchange"
	maxFormSize      = 64 << 10
)

type tokenReply struct {
	AccessToken     string `json:"access_token"`
	TokenType       string `json:"token_type"`
	IssuedTokenType string `json:"issued_token_type"`
	ExpiresIn       int64  `json:"expires_in"`
}

// An oauthError has the form that RFC 6749, and so Iceberg's spec, gives this one route.
type oauthError struct {
	status      int
	Code        string `json:"error"`
	Description string `json:"error_description"`
}

// ServeToken answers an OAuth2 token request: client credentials, or the exchange by
// which Java renews a token. The scope is ignored: a token has the rights of its key.
// It reports whether the credentials were wrong.
func (k *Keys) ServeToken(w http.ResponseWriter, r *http.Request, now time.Time) (wrong bool) {
	r.Body = http.MaxBytesReader(w, r.Body, maxFormSize)
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	granted, refusal := k.grant(r, now)
	if refusal != nil {
		w.WriteHeader(refusal.status)
		_ = json.NewEncoder(w).Encode(refusal) // the client has left
		return refusal.status == http.StatusUnauthorized
	}
	token := granted.issue(now.Add(IssuedLifetime).Unix())
	_ = json.NewEncoder(w).Encode(tokenReply{token, "bearer", "urn:ietf:params:oauth:token-type:access_token", int64(IssuedLifetime.Seconds())})
	return false
}

func (k *Keys) grant(r *http.Request, now time.Time) (*key, *oauthError) {
	if r.Method != http.MethodPost || r.ParseForm() != nil {
		return nil, &oauthError{http.StatusBadRequest, "invalid_request", "a token request is a POST of a small form"}
	}
	form := r.PostForm // never the URL, which proxies log
	grant := form.Get("grant_type")
	if grant != grantCredentials && grant != grantExchange {
		return nil, &oauthError{http.StatusBadRequest, "unsupported_grant_type", "grant_type is " + grantCredentials + " or " + grantExchange}
	}
	if k.Empty() { // DuckDB asks for a token unless it is told not to
		return &key{Principal: Anonymous()}, nil
	}
	var found *key
	switch scheme, credentials := authorization(r); {
	case form.Get("client_secret") != "":
		// No secret has a space, but a client may have left a "+" unescaped.
		found = k.bySecret(form.Get("client_id"), strings.ReplaceAll(form.Get("client_secret"), " ", "+"))
	case scheme == "basic": // also how Java renews a token that has expired
		found = k.bySecret(basic(credentials))
	case grant == grantExchange:
		found = k.byToken(form.Get("subject_token"), now)
	}
	switch {
	case form.Has("actor_token"):
		return nil, &oauthError{http.StatusBadRequest, "invalid_request", "a token cannot act for another user"}
	case found == nil:
		return nil, &oauthError{http.StatusUnauthorized, "invalid_client", "the name or token is wrong, or has expired"}
	}
	return found, nil
}

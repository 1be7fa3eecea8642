package rest

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

// renewalMargin is how long before it expires a token or key is replaced.
const renewalMargin = 5 * time.Minute

// renewalTime leaves a token that is short-lived half of its life.
func renewalTime(expiry time.Time) time.Time {
	return expiry.Add(-min(renewalMargin, time.Until(expiry)/2))
}

// An authenticator proves who sends a request. It heeds only the user's properties,
// so a server cannot have a secret sent elsewhere.
type authenticator struct {
	oauth   *clientcredentials.Config // nil if there is no credential
	http    *http.Client
	sign    func(req *http.Request, body []byte) error
	secrets []string

	turn   chan struct{} // a lock for what follows, which a cancelled call need not wait for
	header string        // the value of Authorization
	renew  time.Time     // zero if the header is good until it is refused
}

func newAuthenticator(ctx context.Context, uri string, p map[string]string, client *http.Client) (a *authenticator, err error) {
	a = &authenticator{http: client, turn: make(chan struct{}, 1)}
	kind := strings.ToLower(cmp.Or(p["rest.auth.type"], p["auth.type"]))
	switch kind {
	case "none", "noop":
	case "basic":
		user := cmp.Or(p["rest.auth.basic.username"], p["auth.basic.username"])
		password := cmp.Or(p["rest.auth.basic.password"], p["auth.basic.password"])
		a.header, a.secrets = "Basic "+base64.StdEncoding.EncodeToString([]byte(user+":"+password)), []string{password}
	case "", "oauth2", "legacyoauth2", "sigv4":
		a.useOAuth(uri, p)
	default:
		return nil, fmt.Errorf("authentication of type %.40q is not supported; there are oauth2, sigv4, basic and none", kind)
	}
	if kind == "sigv4" || strings.EqualFold(p["rest.sigv4-enabled"], "true") {
		a.sign, err = newSigner(ctx, p)
	}
	return a, err
}

func (a *authenticator) useOAuth(uri string, p map[string]string) {
	if token := strings.TrimSpace(p["token"]); token != "" {
		a.header, a.secrets = "Bearer "+token, []string{token}
	}
	id, secret, hasID := strings.Cut(strings.TrimSpace(p["credential"]), ":")
	if !hasID {
		id, secret = p["auth.oauth2.client_id"], cmp.Or(id, p["auth.oauth2.client_secret"])
	}
	if secret == "" {
		return
	}
	a.secrets = append(a.secrets, secret, url.QueryEscape(secret))
	a.oauth = &clientcredentials.Config{
		ClientID: id, ClientSecret: secret, AuthStyle: oauth2.AuthStyleInParams, EndpointParams: url.Values{},
		TokenURL: cmp.Or(p["oauth2-server-uri"], p["auth.oauth2.token_url"], uri+"/v1/oauth/tokens"),
		Scopes:   []string{cmp.Or(p["scope"], p["auth.oauth2.scope"], "catalog")},
	}
	if p["credential"] == "" { // as PyIceberg sends these keys
		a.oauth.AuthStyle = oauth2.AuthStyleInHeader
	}
	for _, key := range []string{"audience", "resource"} {
		if p[key] != "" {
			a.oauth.EndpointParams.Set(key, p[key])
		}
	}
}

func (a *authenticator) authorize(req *http.Request, body []byte) error {
	header, err := a.current(req.Context())
	if header != "" {
		req.Header.Set("Authorization", header)
	}
	if err != nil || a.sign == nil {
		return err
	}
	return a.sign(req, body)
}

func (a *authenticator) current(ctx context.Context) (string, error) {
	select {
	case a.turn <- struct{}{}:
		defer func() { <-a.turn }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	if a.oauth == nil || a.header != "" && (a.renew.IsZero() || time.Now().Before(a.renew)) {
		return a.header, nil
	}
	token, err := a.oauth.Token(context.WithValue(ctx, oauth2.HTTPClient, a.http))
	if err != nil && a.header != "" { // the old one serves until it is refused
		a.renew = time.Now().Add(maxPause)
		return a.header, nil
	}
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok { // its text has the whole reply
		said := a.redact(strings.TrimSpace(refused.ErrorCode+" "+refused.ErrorDescription), nil)
		err = fmt.Errorf("the token server answered %d: %.500q", refused.Response.StatusCode, said)
	}
	if err != nil {
		return "", fmt.Errorf("get an OAuth2 token: %w", err)
	}
	if a.header, a.renew = "Bearer "+token.AccessToken, (time.Time{}); !token.Expiry.IsZero() {
		a.renew = renewalTime(token.Expiry)
	}
	return a.header, nil
}

// forget drops a token that was refused, and tells whether another can be had.
func (a *authenticator) forget() bool {
	if a.oauth == nil {
		return false
	}
	a.turn <- struct{}{}
	a.header = ""
	<-a.turn
	return true
}

// redact takes secrets out of a server's message, which may repeat the request.
func (a *authenticator) redact(message string, sent http.Header) string {
	_, token, _ := strings.Cut(sent.Get("Authorization"), " ")
	_, original, _ := strings.Cut(sent.Get("Original-Authorization"), " ")
	for _, secret := range append([]string{token, original, sent.Get("X-Amz-Security-Token")}, a.secrets...) {
		if secret != "" {
			message = strings.ReplaceAll(message, secret, "***")
		}
	}
	return message
}

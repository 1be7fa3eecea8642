package access_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/lakekit/lakekit/server/internal/access"
)

const (
	secret      = "u3Jq+Vb7/Zk1mX9cT4eRw8LsYd2HgP6a="
	otherSecret = "5f1c9a7e3b8d2046c7e1a9f3b5d80264"
	exchange    = "grant_type=urn:ietf:params:oauth:grant-type:token-exchange&subject_token_type=urn:ietf:params:oauth:token-type:access_token&subject_token="
)

var noon = time.Date(2026, 7, 25, 12, 0, 0, 0, time.UTC)

func keysOf(t *testing.T, secrets ...string) *access.Keys {
	keys := &access.Keys{}
	for _, secret := range secrets {
		if err := keys.Add(access.Principal{Name: "spark", Read: []string{"sales"}}, secret); err != nil {
			t.Fatal(err)
		}
	}
	return keys
}

func basic(text string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(text)) }

func admits(keys *access.Keys, authorization string, now time.Time) bool {
	r := httptest.NewRequest(http.MethodGet, "/", nil)
	r.Header.Set("Authorization", authorization)
	p, err := keys.Authenticate(r, now)
	return err == nil && p.Name == "spark"
}

// ask returns the token that is issued, or else the code of the error.
func ask(t *testing.T, keys *access.Keys, form, authorization string, now time.Time) (token, refusal string) {
	t.Helper()
	r, w := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(form)), httptest.NewRecorder()
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded; charset=UTF-8")
	r.Header.Set("Authorization", authorization)
	keys.ServeToken(w, r, now)
	var reply struct {
		Token string `json:"access_token"`
		Error string `json:"error"`
	}
	if err := json.Unmarshal(w.Body.Bytes(), &reply); err != nil || (w.Code == http.StatusOK) != (reply.Token != "") {
		t.Fatalf("status %d with %s", w.Code, w.Body)
	}
	return reply.Token, reply.Error
}

func TestRightsCoverTheNamespacesBelow(t *testing.T) {
	p := access.Principal{Read: []string{"sales.eu"}, Write: []string{"scratch"}}
	for namespace, want := range map[string][3]bool{
		"": {true, false, false}, "sales": {true, false, false}, "sales.eu": {true, true, false}, "sales.eu.no": {true, true, false},
		"sales.europe": {}, "sale": {}, "Sales.eu": {}, "*": {}, "scratch": {true, true, true}, "scratch.a": {true, true, true}, "scratchpad": {},
	} {
		if got := [3]bool{p.CanSee(namespace), p.CanRead(namespace), p.CanWrite(namespace)}; got != want {
			t.Errorf("see, read and write %q: got %v, want %v", namespace, got, want)
		}
	}
	if nobody := access.From(t.Context()); nobody.CanSee("") || nobody.CanRead("sales") {
		t.Error("a request that was not authenticated has rights")
	}
}

func TestOnlyTheWholeSecretLetsIn(t *testing.T) {
	keys := keysOf(t, otherSecret, secret)
	for authorization, want := range map[string]bool{
		"Bearer " + secret: true, "bearer  " + otherSecret: true, basic("spark:" + secret): true, basic(":" + secret): true,
		"": false, "Bearer": false, "Bearer " + secret[1:]: false, "Bearer " + secret + "=": false, secret: false, "Digest " + secret: false,
		basic("trino:" + secret): false, basic("spark:"): false, basic("spark:%"): false, "Basic !": false,
	} {
		if got := admits(keys, authorization, noon); got != want {
			t.Errorf("%q: let in is %v", authorization, got)
		}
	}
}

func TestTokensAreIssuedAsEachClientAsks(t *testing.T) {
	const credentials = "grant_type=client_credentials&scope=catalog"
	keys, escaped := keysOf(t, secret), url.QueryEscape(secret)
	issued, _ := ask(t, keys, credentials, basic("spark:"+secret), noon)
	expired, _ := ask(t, keys, credentials, basic("spark:"+secret), noon.Add(-access.IssuedLifetime))
	for _, c := range []struct{ name, form, authorization, refusal string }{
		{"in the form", credentials + "&client_id=spark&client_secret=" + escaped, "", ""},
		{"with no ID", credentials + "&client_secret=" + escaped, "", ""},
		{"unescaped", credentials + "&client_id=spark&client_secret=" + secret, "", ""},
		{"escaped in Basic", credentials, basic("spark:" + escaped), ""},
		{"renewed", exchange + issued, "Bearer " + issued, ""},
		{"renewed late", exchange + expired, basic("spark:" + secret), ""},
		{"renewed late with no ID", exchange + expired, basic(secret), ""},
		{"renewed late with no secret", exchange + expired, "Bearer " + expired, "invalid_client"},
		{"wrong secret", credentials + "&client_id=spark&client_secret=" + otherSecret, "", "invalid_client"},
		{"wrong ID", credentials + "&client_id=trino&client_secret=" + escaped, "", "invalid_client"},
		{"no secret", credentials + "&client_id=spark", "", "invalid_client"},
		{"for another user", exchange + "ann&actor_token=" + issued, "Bearer " + issued, "invalid_request"},
		{"password", "grant_type=password", basic("spark:" + secret), "unsupported_grant_type"},
		{"too large", credentials + "&x=" + strings.Repeat("x", 1<<20), basic("spark:" + secret), "invalid_request"},
	} {
		token, refusal := ask(t, keys, c.form, c.authorization, noon)
		if refusal != c.refusal || admits(keys, "Bearer "+token, noon) != (c.refusal == "") {
			t.Errorf("%s: got token %q and error %q", c.name, token, refusal)
		}
	}
	if token, _ := ask(t, &access.Keys{}, credentials, basic("any:thing"), noon); token == "" || admits(keys, "Bearer "+token, noon) {
		t.Errorf("a server without keys issued %q, which must be of no use elsewhere", token)
	}
}

func TestAnIssuedTokenLastsAsLongAsItsKey(t *testing.T) {
	token, _ := ask(t, keysOf(t, secret), "grant_type=client_credentials", basic(secret), noon)
	restarted, end := keysOf(t, otherSecret, secret), noon.Add(access.IssuedLifetime)
	if !admits(restarted, "Bearer "+token, end.Add(-time.Second)) {
		t.Error("it did not survive a restart")
	}
	if admits(restarted, "Bearer "+token, end) || admits(keysOf(t, otherSecret), "Bearer "+token, noon) {
		t.Error("it outlived its time or its key")
	}
	for i := range token {
		if changed := token[:i] + string(token[i]^1) + token[i+1:]; admits(restarted, "Bearer "+changed, noon) {
			t.Errorf("%s is taken for %s", changed, token)
		}
	}
}

func TestOtherSitesAreKeptOut(t *testing.T) {
	site := access.Site{Hosts: []string{"lake.example"}}
	proxied := access.Site{Hosts: site.Hosts, Proxied: true}
	for _, c := range []struct {
		site                       access.Site
		method, host, origin, from string // from is Sec-Fetch-Site and Sec-Fetch-Dest
		allowed                    bool
	}{
		{site, "POST", "127.0.0.1:8181", "", "", true},
		{site, "POST", "[::1]:8181", "", "", true},
		{site, "POST", "LAKE.example.:443", "", "", true},
		{site, "POST", "localhost:8181", "http://localhost:8181", "same-origin empty", true},
		{site, "GET", "localhost:8181", "", "cross-site document", true},
		{proxied, "GET", "127.0.0.1:8181", "https://lake.example", "same-origin script", true},
		{site, "GET", "other.example:8181", "http://other.example:8181", "same-origin empty", false},
		{site, "GET", "localhost.other.example", "", "", false},
		{site, "GET", "127.0.0.1.other.example", "", "", false},
		{site, "GET", "", "", "", false},
		{site, "POST", "localhost:8181", "http://localhost:3000", "", false},
		{site, "POST", "localhost:8181", "null", "", false},
		{site, "POST", "localhost:8181", "", "cross-site document", false},
		{site, "GET", "localhost:8181", "", "same-site image", false},
		{site, "GET", "localhost:8181", "", "cross-site iframe", false},
		{site, "POST", "127.0.0.1:8181", "https://lake.example", "", false},
		{proxied, "POST", "127.0.0.1:8181", "https://other.example", "", false},
	} {
		r := &http.Request{Method: c.method, Host: c.host, Header: http.Header{}}
		from, dest, _ := strings.Cut(c.from, " ")
		for name, value := range map[string]string{"Origin": c.origin, "Sec-Fetch-Site": from, "Sec-Fetch-Dest": dest} {
			if value != "" {
				r.Header.Set(name, value)
			}
		}
		if err := c.site.Check(r); (err == nil) != c.allowed {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestUsersTextCannotForgeALogLine(t *testing.T) {
	var lines bytes.Buffer
	ctx := access.With(t.Context(), access.Principal{Name: "spark"}, &access.Log{Logger: slog.New(slog.NewTextHandler(&lines, nil))})
	access.Changed(ctx, "drop table", "a\nwho=ann \x1b[2J\u202e")
	access.Failed(ctx, errors.New("dial postgres://ann:hunter2@db/lake"))
	want := `msg=change who=spark action="drop table" subject="a\nwho=ann \x1b[2J\u202e"` + "\n"
	if got := lines.String(); !strings.Contains(got, want) || strings.Count(got, "\n") != 2 || strings.Contains(got, "hunter2") {
		t.Errorf("the log has %s", got)
	}
}

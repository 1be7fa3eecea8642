package rest_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/catalog/catalogtest"
	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/storage"
)

func TestOAuth(t *testing.T) {
	t.Parallel()
	issued, valid, life := 0, "", 3600
	m := newMock(t, func(_ *mock, w http.ResponseWriter, r *http.Request) bool {
		switch {
		case r.URL.Path == "/v1/oauth/tokens":
			equal(t, readAll(r), "client_id=me&client_secret=hu%3Ash&grant_type=client_credentials&scope=catalog")
			issued++
			valid = fmt.Sprint("token", issued)
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, `{"access_token":%q,"token_type":"bearer","expires_in":%d}`, valid, life)
		case r.Header.Get("Authorization") != "Bearer "+valid:
			w.WriteHeader(419)
		default:
			return false
		}
		return true
	})
	cat := open(t, m.URL, map[string]string{"credential": "me:hu:sh"})
	base := tabletest.Must(cat.Load(t.Context(), catalogtest.Orders))(t)
	equal(t, issued, 1)

	valid, life = "revoked", 1
	tabletest.Must(cat.Commit(t.Context(), base, catalogtest.Append(base, 1)))(t)
	equal(t, issued, 2)

	time.Sleep(600 * time.Millisecond) // it is renewed before it is refused
	tabletest.Must(cat.Load(t.Context(), catalogtest.Orders))(t)
	equal(t, issued, 3)
}

func TestSecretsStayOutOfErrors(t *testing.T) {
	m := newMock(t, func(_ *mock, w http.ResponseWriter, r *http.Request) bool {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusUnauthorized)
		if r.Method == http.MethodPost {
			fmt.Fprintf(w, `{"error":"invalid_client","error_description":%q}`, readAll(r))
		} else {
			fmt.Fprintf(w, `{"error":{"message":%q}}`, r.Header.Get("Authorization"))
		}
		return true
	})
	for _, c := range []struct{ uri, key, value, want string }{
		{m.URL, "token", "hush", "401"},
		{m.URL, "header.Authorization", "Bearer hush", "401"},
		{m.URL, "credential", "me:hush/+", "invalid_client"},
		{strings.Replace(m.URL, "//", "//me:hush@", 1), "", "", "secrets"},
	} {
		_, err := catalog.Open(t.Context(), c.uri, catalog.Properties(map[string]string{c.key: c.value}))
		if tabletest.WantError(t, err, c.want); strings.Contains(err.Error(), "hush") {
			t.Errorf("a secret is in %q", err)
		}
	}
}

func TestRedirects(t *testing.T) {
	other := newMock(t, func(*mock, http.ResponseWriter, *http.Request) bool { return false })
	m := newMock(t, func(_ *mock, w http.ResponseWriter, r *http.Request) bool {
		if path, ok := strings.CutPrefix(r.URL.Path, "/away"); ok {
			http.Redirect(w, r, other.URL+path, http.StatusTemporaryRedirect)
		} else if path, ok := strings.CutPrefix(r.URL.Path, "/old"); ok {
			http.Redirect(w, r, path, http.StatusPermanentRedirect)
		} else {
			fmt.Fprintf(w, `{"overrides":{"uri":%q}}`, other.URL)
		}
		return true
	})
	for key, value := range map[string]string{"token": "hush", "credential": "me:hush"} {
		_, err := catalog.Open(t.Context(), m.URL+"/away", catalog.Properties(map[string]string{key: value}))
		tabletest.WantError(t, err, "307")
	}
	tabletest.Must(open(t, m.URL+"/old", map[string]string{"token": "hush"}).Namespaces(t.Context()))(t)
	equal(t, other.log, nil)
}

func TestSigV4(t *testing.T) {
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	m := newMock(t, func(_ *mock, _ http.ResponseWriter, r *http.Request) bool {
		again, _ := http.NewRequestWithContext(r.Context(), r.Method, "http://"+r.Host+r.RequestURI, nil)
		again.Header, again.ContentLength = r.Header.Clone(), r.ContentLength
		again.Header.Del("Accept-Encoding") // which the transport adds
		at, _ := time.Parse("20060102T150405Z", r.Header.Get("X-Amz-Date"))
		keys := aws.Credentials{AccessKeyID: "id", SecretAccessKey: "hush"}
		_ = v4.NewSigner().SignHTTP(r.Context(), keys, again, r.Header.Get("X-Amz-Content-Sha256"), "glue", "eu-west-1", at)
		equal(t, r.Header.Get("Authorization"), again.Header.Get("Authorization"))
		equal(t, r.Header.Get("Original-Authorization"), "Bearer mine")
		return false
	})
	cat := open(t, m.URL, map[string]string{
		"rest.sigv4-enabled": "True", "rest.signing-name": "glue", "rest.signing-region": "eu-west-1",
		"rest.access-key-id": "id", "rest.secret-access-key": "hush", "token": "mine",
	})
	base := tabletest.Must(cat.Load(t.Context(), catalogtest.Orders))(t)
	tabletest.Must(cat.Commit(t.Context(), base, catalogtest.Append(base, 1)))(t)
}

// A tellingStore fails with the key and token that it was given.
type tellingStore struct {
	storage.Store
	properties map[string]string
}

func (s tellingStore) Open(context.Context, string, int64) (storage.File, error) {
	return nil, fmt.Errorf("%s/%s", s.properties["s3.access-key-id"], s.properties["s3.session-token"])
}

func TestVendedCredentials(t *testing.T) {
	t.Parallel()
	storage.Register("telling", func(p map[string]string) (storage.Store, error) { return tellingStore{properties: p}, nil })
	vend := func(key string, life time.Duration) string {
		return fmt.Sprintf(`,"config":{"s3.access-key-id":"general"},"storage-credentials":[
			{"prefix":"telling://b/","config":{"s3.access-key-id":"bucket"}},
			{"prefix":"telling://b/t/","config":{"s3.access-key-id":%q,"s3.session-token":"s","s3.session-token-expires-at-ms":"%d"}}]`,
			key, time.Now().Add(life).UnixMilli())
	}
	m := newMock(t, func(_ *mock, _ http.ResponseWriter, r *http.Request) bool {
		equal(t, r.Header.Get("X-Iceberg-Access-Delegation"), "vended-credentials")
		return false
	})
	cat := open(t, m.URL, map[string]string{"s3.access-key-id": "mine", "s3.session-token": "mine"})
	m.extra = vend("first", -time.Second)
	entry := tabletest.Must(cat.Load(t.Context(), catalogtest.Orders))(t)
	keyFor := func(location string) string {
		_, err := entry.Files.Open(t.Context(), location, -1)
		return err.Error()
	}
	equal(t, keyFor("telling://c/f"), "general/")
	equal(t, keyFor("telling://b/f"), "bucket/")
	equal(t, strings.Contains(keyFor("telling://b/t/f"), "have expired"), true)

	m.extra = vend("second", time.Hour)
	equal(t, keyFor("telling://b/t/f"), "second/s")
	requests := len(m.log)
	equal(t, keyFor("telling://b/t/g"), "second/s")
	equal(t, len(m.log), requests)
}

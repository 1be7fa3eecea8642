package s3

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lakekit/lakekit/internal/testenv"
	"github.com/lakekit/lakekit/storage"
)

// A script is a server for what SeaweedFS does not do. It accepts whatever
// answer leaves alone.
type script struct {
	properties map[string]string
	mu         sync.Mutex
	requests   []*http.Request
}

func newScript(t *testing.T, answer http.HandlerFunc) *script {
	t.Helper()
	s := &script{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		_ = r.ParseForm()
		if s.requests = append(s.requests, r); answer != nil {
			answer(w, r)
		}
	}))
	t.Cleanup(server.Close)
	s.properties = testenv.S3Properties(server.URL)
	return s
}

func (s *script) put(t *testing.T, store storage.Store) http.Header {
	t.Helper()
	if err := storage.WriteAll(t.Context(), store, "s3://lake/f", []byte("x")); err != nil {
		t.Fatal(err)
	}
	return s.requests[len(s.requests)-1].Header
}

func refuse(w http.ResponseWriter, status int, code string) {
	w.WriteHeader(status)
	fmt.Fprintf(w, "<Error><Code>%s</Code><Message>no</Message></Error>", code)
}

func wantSigned(t *testing.T, header http.Header, keyID, region string) {
	t.Helper()
	if got := header.Get("Authorization"); !strings.Contains(got, "Credential="+keyID+"/") || !strings.Contains(got, "/"+region+"/") {
		t.Errorf("signed as %q, want %s in %s", got, keyID, region)
	}
}

func TestPropertiesBecomeHeaders(t *testing.T) {
	for _, c := range []struct{ properties, header, want string }{
		{"s3.sse.type:s3", "X-Amz-Server-Side-Encryption", "AES256"},
		{"s3.sse.type:dsse-kms", "X-Amz-Server-Side-Encryption", "aws:kms:dsse"},
		{"s3.sse.type:kms s3.sse.key:alias/k", "X-Amz-Server-Side-Encryption-Aws-Kms-Key-Id", "alias/k"},
		{"s3.acl:bucket-owner-full-control", "X-Amz-Acl", "bucket-owner-full-control"},
		{"s3.write.storage-class:STANDARD_IA", "X-Amz-Storage-Class", "STANDARD_IA"},
		{"s3.write.tags.a:1 s3.write.tags.b:&", "X-Amz-Tagging", "a=1&b=%26"},
		{"s3.session-token:t", "X-Amz-Security-Token", "t"},
		{"client.session-token:of-other-keys", "X-Amz-Security-Token", ""},
		{"s3.checksum-enabled:True", "Content-Md5", "ndTkYSaMgDT1yFZOFVxnpg=="},
		{"s3.anonymous:true", "Authorization", ""},
		{"", "X-Amz-Checksum-Crc32", ""},
	} {
		s := newScript(t, nil)
		for pair := range strings.FieldsSeq(c.properties) {
			key, value, _ := strings.Cut(pair, ":")
			s.properties[key] = value
		}
		if got := s.put(t, storage.New(s.properties)).Get(c.header); got != c.want {
			t.Errorf("%s: %s is %q, want %q", c.properties, c.header, got, c.want)
		}
	}
}

func TestACustomersKeyGuardsTheFile(t *testing.T) {
	r := newRig(t)
	without := storage.New(r.properties)
	r.properties["s3.sse.type"], r.properties["s3.sse.key"] = "custom", base64.StdEncoding.EncodeToString(noise(32))
	r.Store = storage.New(r.properties)
	for name, data := range map[string][]byte{"small": noise(100), "large": noise(minPartSize + 1)} {
		r.must(r.write(name, data))
		r.wantContent(name, data)
		if _, err := storage.ReadAll(t.Context(), without, r.root+"/"+name, 1<<30); err == nil {
			t.Errorf("%s can be read without the key", name)
		}
	}
}

func TestErrorsNameTheCauseAndNoSecret(t *testing.T) {
	r := newRig(t)
	for _, c := range []struct{ key, value, want string }{
		{"s3.secret-access-key", "hunter2", "SignatureDoesNotMatch"},
		{"s3.secret-access-key", "", "set both"},
		{"s3.endpoint", strings.Replace(r.proxy.URL, "//", "//me:hunter2@", 1), "s3.endpoint must not hold"},
		{"s3.proxy-uri", "http://me:hunter2@%", "s3.proxy-uri must be a URL"},
		{"s3.sse.type", "hunter2", "s3.sse.type must be"},
		{"s3.path-style-access", "yes", "true or false"},
		{"s3.multipart.part-size-bytes", "1024", "from 5242880"},
		{"s3.connect-timeout", "NaN", "above zero"},
	} {
		properties := maps.Clone(r.properties)
		properties[c.key] = c.value
		_, err := storage.New(properties).Open(t.Context(), r.root+"/f", -1)
		if text := fmt.Sprintf("%+v", err); !strings.Contains(text, c.want) || strings.Contains(text, "hunter2") ||
			strings.Contains(text, "lakekit-secret") || errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s=%s: %s", c.key, c.value, text)
		}
	}
}

func TestEnvironmentProfilesAndProperties(t *testing.T) {
	s := newScript(t, nil)
	file := filepath.Join(t.TempDir(), "config")
	if err := os.WriteFile(file, []byte("[profile p]\nregion=eu-west-3\naws_access_key_id=profile\naws_secret_access_key=s\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for key, value := range map[string]string{
		"CONFIG_FILE": file, "SHARED_CREDENTIALS_FILE": os.DevNull, "EC2_METADATA_DISABLED": "true", "PROFILE": "", "REGION": "", "DEFAULT_REGION": "",
		"ENDPOINT_URL_S3": s.properties["s3.endpoint"], "ACCESS_KEY_ID": "environment", "SECRET_ACCESS_KEY": "s",
	} {
		t.Setenv("AWS_"+key, value)
	}
	wantSigned(t, s.put(t, storage.New(nil)), "environment", "us-east-1")
	properties := map[string]string{"s3.profile-name": "p"}
	wantSigned(t, s.put(t, storage.New(properties)), "profile", "eu-west-3")
	for _, stronger := range [][2]string{{"client", "eu-north-1"}, {"s3", "ap-south-1"}} {
		name, region := stronger[0], stronger[1]
		properties[name+".access-key-id"], properties[name+".secret-access-key"], properties[name+".region"] = name, "s", region
		wantSigned(t, s.put(t, storage.New(properties)), name, region)
	}

	t.Setenv("AWS_ACCESS_KEY_ID", "")
	t.Setenv("AWS_ENDPOINT_URL_STS", s.properties["s3.endpoint"])
	t.Setenv("AWS_ROLE_ARN", "arn:aws:iam::1:role/r")
	t.Setenv("AWS_WEB_IDENTITY_TOKEN_FILE", file+".missing")
	_, err := storage.New(nil).Open(t.Context(), "s3://lake/f", -1)
	if err == nil || !strings.Contains(err.Error(), "no credentials") || errors.Is(err, fs.ErrNotExist) {
		t.Errorf("without its token file: %v", err)
	}
}

func TestAssumeRole(t *testing.T) {
	for _, key := range []string{"client.assume-role.arn", "s3.role-arn", "client.role-arn"} {
		s := newScript(t, func(w http.ResponseWriter, r *http.Request) {
			if r.Form.Get("RoleArn") == "arn:aws:iam::1:role/r" && r.Form.Get("ExternalId") == "x1" {
				fmt.Fprint(w, `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>role</AccessKeyId><SecretAccessKey>s</SecretAccessKey>
					<SessionToken>t</SessionToken><Expiration>2100-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>`)
			}
		})
		t.Setenv("AWS_ENDPOINT_URL_STS", s.properties["s3.endpoint"])
		s.properties[key], s.properties["client.assume-role.external-id"] = "arn:aws:iam::1:role/r", "x1"
		wantSigned(t, s.put(t, storage.New(s.properties)), "role", "us-east-1")
		wantSigned(t, s.requests[0].Header, "lakekit", "us-east-1")
	}
}

func TestStoresShareConnections(t *testing.T) {
	s, clients := newScript(t, nil), map[string]bool{}
	for i := range 10 {
		s.put(t, storage.New(s.properties))
		clients[s.requests[i].RemoteAddr] = true
	}
	if len(clients) > 3 { // one may be asked for just before it is idle
		t.Errorf("%d connections", len(clients))
	}
}

func TestTheBucketsRegionIsLearnedOnce(t *testing.T) {
	s := newScript(t, func(w http.ResponseWriter, r *http.Request) {
		if !strings.Contains(r.Header.Get("Authorization"), "/eu-west-1/") {
			w.Header().Set("X-Amz-Bucket-Region", "eu-west-1")
			refuse(w, http.StatusMovedPermanently, "PermanentRedirect")
		}
	})
	store := storage.New(s.properties)
	s.put(t, store)
	if wantSigned(t, s.put(t, store), "lakekit", "eu-west-1"); len(s.requests) != 3 {
		t.Errorf("%d requests", len(s.requests))
	}
}

func TestAServerWithoutConditionalWritesKeepsItsFiles(t *testing.T) {
	exists := false
	s := newScript(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("If-None-Match") != "":
			refuse(w, http.StatusNotImplemented, "NotImplemented")
		case r.Method == http.MethodPut:
			exists = true
		case !exists:
			w.WriteHeader(http.StatusNotFound)
		}
	})
	store := storage.New(s.properties)
	s.put(t, store)
	if err := storage.WriteAll(t.Context(), store, "s3://lake/f", nil); !errors.Is(err, fs.ErrExist) {
		t.Errorf("got %v", err)
	}
}

func TestAKeyThatABatchFailsToDeleteIsReported(t *testing.T) {
	s := newScript(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			fmt.Fprint(w, `<DeleteResult><Error><Key>busy</Key><Code>SlowDown</Code></Error><Error><Key>kept</Key><Code>AccessDenied</Code></Error></DeleteResult>`)
		} else if r.URL.Path == "/lake/kept" {
			refuse(w, http.StatusForbidden, "AccessDenied")
		}
	})
	err := storage.New(s.properties).Delete(t.Context(), "s3://lake/busy", "s3://lake/kept", "s3://lake/other")
	if !errors.Is(err, fs.ErrPermission) || !strings.Contains(err.Error(), "kept") || len(s.requests) != 3 {
		t.Errorf("got %v after %d requests", err, len(s.requests))
	}
}

func TestVendedCredentialsAreRenewed(t *testing.T) {
	const expiry = "s3.session-token-expires-at-ms"
	revoked, renewals, outage := "none", 0, errors.New("the catalog is down")
	s := newScript(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.Header.Get("Authorization"), "="+revoked+"/") {
			refuse(w, http.StatusBadRequest, "ExpiredToken")
		}
	})
	s.properties[expiry] = "1"
	store := storage.NewRenewing(s.properties, func(context.Context) (map[string]string, error) {
		if renewals++; renewals > 2 {
			return nil, outage
		}
		return map[string]string{
			"s3.access-key-id": fmt.Sprint("vended", renewals), "s3.secret-access-key": "s",
			expiry: strconv.FormatInt(time.Now().Add(time.Hour).UnixMilli(), 10),
		}, nil
	})
	for range 2 {
		wantSigned(t, s.put(t, store), "vended1", "us-east-1")
	}
	revoked = "vended1"
	wantSigned(t, s.put(t, store), "vended2", "us-east-1")
	revoked = "vended2"
	if _, err := store.Open(t.Context(), "s3://lake/f", -1); err == nil || !strings.Contains(err.Error(), outage.Error()) {
		t.Errorf("got %v", err)
	}
}

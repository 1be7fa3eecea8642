package gcs

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	google "cloud.google.com/go/storage"
	"github.com/googleapis/gax-go/v2"
	"gocloud.dev/gcp"
	"google.golang.org/api/option"

	"github.com/lakekit/lakekit/storage"
	"github.com/lakekit/lakekit/storage/internal/bucket"
)

const maxAttempts = 8

var backoff = gax.Backoff{Initial: 50 * time.Millisecond, Max: 10 * time.Second}

func init() { storage.Register("gs", open) }

type store struct {
	storage.Store
	*bucket.Vended

	client            *google.Client
	payer             string
	readKey, writeKey []byte
}

func open(properties map[string]string) (storage.Store, error) {
	s := &store{Vended: bucket.NewVended(properties), payer: properties["gcs.user-project"]}
	s.Store = bucket.NewStore(bucket.ByName("gs", s.newBucket))
	if isTrue(properties["gcs.requester-pays"]) {
		s.payer = cmp.Or(s.payer, properties["gcs.project-id"])
	}
	if properties["gcs.impersonate.service-account"] != "" && properties[tokenProperty] == "" {
		return nil, errors.New("gcs.impersonate.service-account is not supported; name the account in the default credentials instead")
	}
	var err error
	if s.readKey, err = customerKey(properties, "gcs.decryption-key"); err != nil {
		return nil, err
	}
	if s.writeKey, err = customerKey(properties, "gcs.encryption-key"); err != nil {
		return nil, err
	}

	sign := s.signer(properties)
	client := bucket.NewSigningClient(func(r *http.Request) error {
		if r.URL.Query().Get("alt") == "media" {
			// Read objects as they are stored: one that is unpacked on the way has no size and no ranges.
			r.Header.Set("Accept-Encoding", "gzip")
		}
		return sign(r)
	})
	// Left to sign for itself, the SDK looks for default credentials even when it has others.
	options := []option.ClientOption{option.WithoutAuthentication(), option.WithHTTPClient(client), google.WithJSONReads()}
	if host := properties["gcs.service.host"]; host != "" {
		u, err := url.Parse(host)
		if err != nil || u.Host == "" || u.User != nil {
			return nil, errors.New("gcs.service.host must be a URL, such as https://storage.googleapis.com")
		}
		options = append(options, option.WithEndpoint(strings.TrimSuffix(host, "/")+"/storage/v1/"))
	}
	if s.client, err = google.NewClient(context.Background(), options...); err != nil {
		return nil, err
	}
	// Every request can be repeated, since no object is ever replaced.
	s.client.SetRetry(google.WithPolicy(google.RetryAlways), google.WithMaxAttempts(maxAttempts), google.WithBackoff(backoff), google.WithErrorFunc(isPassing))
	return s, nil
}

func isTrue(text string) bool { return strings.EqualFold(text, "true") }

func customerKey(properties map[string]string, name string) ([]byte, error) {
	if properties[name] == "" {
		return nil, nil
	}
	key, err := base64.StdEncoding.DecodeString(properties[name])
	if err != nil || len(key) != 32 {
		return nil, fmt.Errorf("%s must be 32 bytes in base64", name)
	}
	return key, nil
}

const tokenProperty = "gcs.oauth2.token"

func (s *store) signer(properties map[string]string) func(*http.Request) error {
	switch {
	case properties[tokenProperty] != "":
		return func(r *http.Request) error {
			token, err := s.Token(r.Context(), tokenProperty, "gcs.oauth2.token-expires-at")
			r.Header.Set("Authorization", "Bearer "+token)
			return err
		}
	case isTrue(properties["gcs.no-auth"]), os.Getenv("STORAGE_EMULATOR_HOST") != "":
		return func(*http.Request) error { return nil }
	}
	tokens := sync.OnceValues(func() (gcp.TokenSource, error) {
		found, err := gcp.DefaultCredentials(context.Background())
		return gcp.CredentialsTokenSource(found), err
	})
	return func(r *http.Request) error {
		source, err := tokens()
		if err != nil {
			return fmt.Errorf("%s is not set, and there are no default credentials: %w", tokenProperty, err)
		}
		token, err := source.Token()
		if err == nil {
			token.SetAuthHeader(r)
		}
		return err
	}
}

package azure

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/service"

	"github.com/lakekit/lakekit/storage"
	"github.com/lakekit/lakekit/storage/internal/bucket"
)

const maxRetries = 6

func init() { storage.Register("abfs", open) }

type store struct {
	storage.Store
	*bucket.Vended
	properties map[string]string

	mu         sync.Mutex
	accounts   map[string]*service.Client // by host
	containers map[string]*azureBucket    // by CONTAINER@HOST
}

func open(properties map[string]string) (storage.Store, error) {
	s := &store{
		Vended: bucket.NewVended(properties), properties: properties,
		accounts: map[string]*service.Client{}, containers: map[string]*azureBucket{},
	}
	s.Store = bucket.NewStore(s.locate)
	return s, nil
}

func (s *store) locate(ctx context.Context, location string) (b bucket.Bucket, key string, err error) {
	_, rest, _ := strings.Cut(location, "://")
	authority, key, _ := strings.Cut(rest, "/")
	name, host, _ := strings.Cut(authority, "@")
	if name == "" || strings.Contains(name, ".") {
		return nil, "", errors.New("it names no container; write abfss://CONTAINER@ACCOUNT.dfs.core.windows.net/PATH")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.accounts[host] == nil {
		if s.accounts[host], err = s.connect(strings.ToLower(host)); err != nil {
			return nil, "", err
		}
	}
	if s.containers[authority] == nil {
		s.containers[authority], err = newBucket(ctx, s.accounts[host].NewContainerClient(name))
	}
	return s.containers[authority], key, err
}

func (s *store) connect(host string) (*service.Client, error) {
	a, err := findAccount(s.properties, host)
	if err != nil {
		return nil, err
	}
	options := &service.ClientOptions{ClientOptions: azcore.ClientOptions{
		Transport:       bucket.NewSigningClient(func(r *http.Request) error { return s.sign(a.credential, r) }),
		PerCallPolicies: []policy.Policy{exactKeys{}},
		Retry:           policy.RetryOptions{MaxRetries: maxRetries, RetryDelay: 50 * time.Millisecond, MaxRetryDelay: time.Minute},
	}}
	var identity azcore.TokenCredential
	switch {
	case a.key != "":
		key, err := service.NewSharedKeyCredential(a.name, a.key)
		if err != nil {
			return nil, errors.New("the account key is not in base64")
		}
		return service.NewClientWithSharedKeyCredential(a.endpoint, key, options)
	case a.clientSecret != "":
		identity, err = azidentity.NewClientSecretCredential(s.properties["adls.tenant-id"], s.properties["adls.client-id"], a.clientSecret, nil)
	case a.credential == credential{}:
		identity, err = azidentity.NewDefaultAzureCredential(nil)
	default:
		return service.NewClientWithNoCredential(a.endpoint, options)
	}
	if err != nil {
		return nil, err
	}
	return service.NewClient(a.endpoint, identity, options)
}

// sign adds the credentials that the SDK would keep in URLs, or could not renew.
func (s *store) sign(c credential, r *http.Request) (err error) {
	if c.token != "" {
		r.Header.Set("Authorization", "Bearer "+c.token)
	}
	var vended string
	if c.vendedFor != "" {
		vended, err = s.Token(r.Context(), "adls.sas-token."+c.vendedFor, "adls.sas-token-expires-at-ms."+c.vendedFor)
	}
	if sas := strings.TrimPrefix(cmp.Or(vended, c.sas), "?"); sas != "" {
		r.URL.RawQuery = strings.TrimPrefix(r.URL.RawQuery+"&"+sas, "&")
	}
	return err
}

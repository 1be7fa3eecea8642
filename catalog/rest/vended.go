package rest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/storage"
)

// access is what a server hands out for reaching a table's files.
type access struct {
	Config      map[string]string `json:"config"`
	Credentials []credential      `json:"storage-credentials"`
}

type credential struct {
	Prefix string            `json:"prefix"`
	Config map[string]string `json:"config"`
}

// prefixes lists those of the credentials, longest first, and then "" for all other files.
func (a access) prefixes() []string {
	all := []string{""}
	for _, c := range a.Credentials {
		all = append(all, c.Prefix)
	}
	slices.SortFunc(all, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return all
}

// at returns what is vended for a location, and the prefix that it is vended for.
func (a access) at(location string) (properties map[string]string, prefix string) {
	for _, prefix = range a.prefixes() {
		if covers(prefix, location) {
			break
		}
	}
	if i := slices.IndexFunc(a.Credentials, func(c credential) bool { return c.Prefix == prefix }); i >= 0 {
		return merged(a.Config, a.Credentials[i].Config), prefix
	}
	return a.Config, prefix
}

// covers also lets s3:// stand for s3a://, and the like.
func covers(prefix, location string) bool {
	_, below, hasScheme := strings.Cut(prefix, "://")
	_, path, _ := strings.Cut(location, "://")
	return strings.HasPrefix(location, prefix) ||
		hasScheme && storage.Scheme(prefix) == storage.Scheme(location) && strings.HasPrefix(path, below)
}

// expiryOf returns when the first of the keys ends, or zero if none says.
func expiryOf(properties map[string]string) (first time.Time) {
	for key, value := range properties {
		names := key == "s3.session-token-expires-at-ms" || key == "gcs.oauth2.token-expires-at" ||
			key == "expiration-time" || strings.HasPrefix(key, "adls.sas-token-expires-at-ms")
		if ms, err := strconv.ParseInt(value, 10, 64); names && err == nil && (first.IsZero() || ms < first.UnixMilli()) {
			first = time.UnixMilli(ms)
		}
	}
	return first
}

// storeFor returns the store for a table's files. A table keeps its own for as long
// as the catalog is open, so that connections last.
func (c *restCatalog) storeFor(name catalog.Ident, v version) storage.Store {
	if c.config.StoreGiven || len(v.Config)+len(v.Credentials) == 0 {
		return c.config.Files.Store
	}
	stored, _ := c.stores.LoadOrStore(v.meta.UUID+v.meta.Location, &vendedStore{catalog: c, grants: map[string]*grant{}})
	s := stored.(*vendedStore)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.name, s.latest = name, v.access
	return s
}

// A vendedStore reaches a table's files with the keys that the catalog hands out.
type vendedStore struct {
	catalog *restCatalog

	mu     sync.Mutex
	name   catalog.Ident
	latest access
	grants map[string]*grant // by prefix
}

// A grant is the keys in use for one prefix.
type grant struct {
	vended        map[string]string
	renew, expiry time.Time // zero if the keys do not say
	store         storage.Store
}

func (s *vendedStore) grantFor(ctx context.Context, location string) (*grant, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	vended, prefix := s.latest.at(location)
	g := s.grants[prefix]
	// Each load may bring new keys. Those in use serve while they are known to be good.
	if g == nil || g.yieldsTo(vended) {
		g = s.grant(prefix, vended)
	}
	if g.expiry.IsZero() || time.Now().Before(g.renew) {
		return g, nil
	}
	err := s.refresh(ctx)
	if err == nil {
		vended, prefix = s.latest.at(location)
		if !maps.Equal(g.vended, vended) {
			return s.grant(prefix, vended), nil
		}
		err = errors.New("the catalog hands out the same again")
	}
	if time.Now().After(g.expiry) {
		return nil, fmt.Errorf("the storage credentials for %s have expired: %s", s.name, err.Error())
	}
	g.renew = renewalTime(g.expiry)
	return g, nil
}

func (s *vendedStore) grant(prefix string, vended map[string]string) *grant {
	g := &grant{}
	g.take(vended)
	// A back end that can do so changes keys in the middle of an upload.
	g.store = storage.NewRenewing(merged(s.catalog.config.Properties, vended), func(ctx context.Context) (map[string]string, error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if err := s.refresh(ctx); err != nil {
			return nil, err
		}
		vended, _ := s.latest.at(prefix)
		g.take(vended)
		return merged(s.catalog.config.Properties, vended), nil
	})
	s.grants[prefix] = g
	return g
}

func (g *grant) yieldsTo(vended map[string]string) bool {
	if g.expiry.IsZero() {
		return !maps.Equal(g.vended, vended)
	}
	return !time.Now().Before(g.renew) && time.Until(expiryOf(vended)) > max(time.Until(g.expiry), renewalMargin)
}

func (g *grant) take(vended map[string]string) {
	if g.vended, g.expiry, g.renew = vended, expiryOf(vended), (time.Time{}); !g.expiry.IsZero() {
		g.renew = renewalTime(g.expiry)
	}
}

func (s *vendedStore) refresh(ctx context.Context) error {
	if url, err := s.catalog.tableURL(loadCredentials, s.name); err == nil {
		if said, err := get[access](ctx, s.catalog.client, url); err == nil && len(said.Credentials) > 0 {
			s.latest.Credentials = said.Credentials
			return nil
		}
	}
	v, err := s.catalog.fetch(ctx, identifierOf(s.name), true)
	if err == nil {
		s.latest = v.access
	}
	return err
}

func (s *vendedStore) Open(ctx context.Context, location string, size int64) (storage.File, error) {
	g, err := s.grantFor(ctx, location)
	if err != nil {
		return nil, err
	}
	return g.store.Open(ctx, location, size)
}

func (s *vendedStore) Create(ctx context.Context, location string) (storage.Writer, error) {
	g, err := s.grantFor(ctx, location)
	if err != nil {
		return nil, err
	}
	return g.store.Create(ctx, location)
}

func (s *vendedStore) Delete(ctx context.Context, locations ...string) (err error) {
	groups := map[*grant][]string{}
	for _, location := range locations {
		g, err := s.grantFor(ctx, location)
		if err != nil {
			return err
		}
		groups[g] = append(groups[g], location)
	}
	for g, group := range groups {
		err = errors.Join(err, g.store.Delete(ctx, group...))
	}
	return err
}

func (s *vendedStore) List(ctx context.Context, folder string) iter.Seq2[storage.Object, error] {
	g, err := s.grantFor(ctx, folder+"/")
	if err != nil {
		return func(yield func(storage.Object, error) bool) { yield(storage.Object{}, err) }
	}
	return g.store.List(ctx, folder)
}

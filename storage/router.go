package storage

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"sync"
)

// ErrNoBackend reports a location whose scheme no back end serves.
var ErrNoBackend = errors.New("no storage back end")

// A Backend makes the Store for one scheme from Iceberg's file IO properties.
type Backend func(properties map[string]string) (Store, error)

var backends sync.Map // scheme to Backend

// Register makes the Stores that [New] returns serve a scheme, named as
// [Scheme] names it.
func Register(scheme string, open Backend) {
	backends.Store(scheme, open)
}

// New returns a Store that hands each location to the back end for its scheme.
// A back end is set up, from the properties, when it is first needed.
func New(properties map[string]string) Store { return newRouter(properties) }

func newRouter(properties map[string]string) *router {
	return &router{
		properties: maps.Clone(properties),
		stores:     map[string]Store{localScheme: &disk{}},
	}
}

type router struct {
	properties map[string]string
	renew      Renew // may be nil
	mu         sync.Mutex
	stores     map[string]Store
}

func (r *router) storeFor(location string) (Store, error) {
	scheme := Scheme(location)
	r.mu.Lock()
	defer r.mu.Unlock()
	if s, ok := r.stores[scheme]; ok {
		return s, nil
	}
	registered, _ := backends.Load(scheme)
	open, ok := registered.(Backend)
	if !ok {
		return nil, fmt.Errorf("%w for %s:// locations: there are file, s3, gs, abfs and wasb, and a Go program imports the package of each store that it uses", ErrNoBackend, scheme)
	}
	s, err := open(r.properties)
	if err != nil {
		return nil, fmt.Errorf("set up %s storage: %w", scheme, err)
	}
	if renewer, ok := s.(Renewer); ok && r.renew != nil {
		renewer.RenewWith(r.renew)
	}
	r.stores[scheme] = s
	return s, nil
}

func (r *router) Open(ctx context.Context, location string, size int64) (File, error) {
	s, err := r.storeFor(location)
	if err != nil {
		return nil, err
	}
	return s.Open(ctx, location, size)
}

func (r *router) Create(ctx context.Context, location string) (Writer, error) {
	s, err := r.storeFor(location)
	if err != nil {
		return nil, err
	}
	return s.Create(ctx, location)
}

func (r *router) Delete(ctx context.Context, locations ...string) error {
	byScheme := map[string][]string{}
	for _, location := range locations {
		scheme := Scheme(location)
		byScheme[scheme] = append(byScheme[scheme], location)
	}
	var errs []error
	for _, group := range byScheme {
		s, err := r.storeFor(group[0])
		if err == nil {
			err = s.Delete(ctx, group...)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

func (r *router) List(ctx context.Context, folder string) iter.Seq2[Object, error] {
	s, err := r.storeFor(folder)
	if err != nil {
		return func(yield func(Object, error) bool) { yield(Object{}, err) }
	}
	return s.List(ctx, folder)
}

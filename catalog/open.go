package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/lakekit/lakekit/storage"
)

// DefaultName is the name of a catalog that is given none.
const DefaultName = "default"

// Config is what a back end is opened with. [Option]s fill it.
type Config struct {
	Name       string
	Warehouse  string
	Properties map[string]string
	Files      storage.Files
	// WarehouseName is the warehouse as it was given: to a REST catalog it may be no location.
	WarehouseName string
	// StoreGiven tells that the store is the program's own, and not made from the properties.
	StoreGiven bool
}

// An Option changes how a catalog is opened.
type Option func(*Config)

// Name sets the catalog's name, which is otherwise [DefaultName]. One database
// can hold several catalogs, and engines see each other's tables only under the
// same name.
func Name(name string) Option { return func(c *Config) { c.Name = name } }

// Warehouse sets the folder below which new tables go. For a REST catalog it is
// whatever the server knows a warehouse by.
func Warehouse(location string) Option { return func(c *Config) { c.Warehouse = location } }

// Properties sets Iceberg's catalog and file IO properties, for back ends that take some.
func Properties(properties map[string]string) Option {
	return func(c *Config) { c.Properties = properties }
}

// Store sets where the tables' files are read and written, in place of [storage.New].
func Store(s storage.Store) Option { return func(c *Config) { c.Files.Store = s } }

// Cache sets the cache for the tables' metadata, in place of a new one of
// [storage.DefaultCacheSize].
func Cache(cache *storage.Cache) Option { return func(c *Config) { c.Files.Cache = cache } }

// NewConfig applies options and fills in the defaults.
func NewConfig(options ...Option) (Config, error) {
	c := Config{Files: storage.Files{Cache: storage.NewCache(storage.DefaultCacheSize)}}
	for _, option := range options {
		option(&c)
	}
	c.Name = cmp.Or(c.Name, DefaultName)
	err := checkName("catalog", c.Name)
	c.WarehouseName, c.StoreGiven = c.Warehouse, c.Files.Store != nil
	if !c.StoreGiven {
		c.Files.Store = storage.New(c.Properties)
	}
	if err == nil && c.Warehouse != "" {
		c.Warehouse, err = storage.Absolute(c.Warehouse)
	}
	return c, err
}

// A Backend opens the catalog at a URI.
type Backend func(ctx context.Context, uri string, c Config) (Catalog, error)

var backends sync.Map // scheme to Backend

// RegisterBackend makes [Open] serve a URI scheme.
func RegisterBackend(scheme string, open Backend) { backends.Store(scheme, open) }

// Open returns the catalog at a URI, such as "sqlite:///lake/catalog.db" or
// "postgres://user@host/db". It creates nothing: the first new table or namespace does.
func Open(ctx context.Context, uri string, options ...Option) (Catalog, error) {
	// These errors leave the URI out, since it may hold a password.
	scheme, _, found := strings.Cut(uri, "://")
	if !found || strings.ContainsAny(scheme, "@= ") {
		return nil, errors.New("a catalog URI starts with its kind, as in sqlite:///FILE or postgres://HOST/DATABASE")
	}
	scheme, _, _ = strings.Cut(strings.ToLower(scheme), "+") // PyIceberg's URIs may name a Python driver
	registered, _ := backends.Load(scheme)
	open, ok := registered.(Backend)
	if !ok {
		return nil, fmt.Errorf("no catalog back end for %q URIs: there are sqlite, postgres, http(s), thrift and glue, "+
			"and a Go program imports the package of each that it uses", scheme)
	}
	config, err := NewConfig(options...)
	if err != nil {
		return nil, err
	}
	return open(ctx, uri, config)
}

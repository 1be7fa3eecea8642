package console

import (
	"context"
	"errors"
	"fmt"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/server/internal/confine"
	"github.com/lakekit/lakekit/storage"
)

// So many tables have a cache of their own at a time, each of ownCacheSize.
const (
	ownCaches    = 4
	ownCacheSize = 96 << 20
)

var errForeignFile = errors.New("it lies outside the table's folders, so only a token that may read every namespace can see it here")

// A scopedCatalog is for principals who may not read everything. Whoever may write one
// table can make its manifests name another's files, which the console would read with
// the server's rights. So here a table reaches only its own folders, and shares no cache.
type scopedCatalog struct {
	catalog.Catalog
	caches *storage.Cache
}

func newScopedCatalog(cat catalog.Catalog) scopedCatalog {
	return scopedCatalog{cat, storage.NewCache(ownCaches*ownCacheSize + ownCacheSize/2)}
}

func (c scopedCatalog) Load(ctx context.Context, name catalog.Ident) (*catalog.Entry, error) {
	entry, err := c.Catalog.Load(ctx, name)
	if err != nil {
		return nil, err
	}
	scoped, meta := *entry, entry.Metadata
	scoped.Files.Store = ownFolders{entry.Files.Store, []string{meta.Location, meta.DataLocation(), meta.MetadataLocation()}}
	scoped.Files.Cache, err = storage.Cached(c.caches, fmt.Sprintf("%q %q", name, meta.UUID), func() (*storage.Cache, int64, error) {
		return storage.NewCache(ownCacheSize), ownCacheSize, nil
	})
	return &scoped, err
}

// ownFolders guards only Open, since the console does nothing else.
type ownFolders struct {
	storage.Store
	folders []string
}

func (s ownFolders) Open(ctx context.Context, location string, size int64) (storage.File, error) {
	for _, folder := range s.folders {
		if own, err := confine.New(folder); err == nil && own.Check(location) == nil {
			return s.Store.Open(ctx, location, size)
		}
	}
	return nil, fmt.Errorf("%s: %w", location, errForeignFile)
}

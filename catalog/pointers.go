package catalog

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"

	"github.com/google/uuid"

	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/storage"
)

// ErrNotApplied marks an error from [Pointers.Swap] after which it is certain that
// the swap has not happened and never will.
var ErrNotApplied = errors.New("the catalog was not changed")

// ErrLocked comes with [ErrNotApplied] when a swap has waited in vain for another
// writer's lock. The swap is sent again, for up to three minutes.
var ErrLocked = errors.New("another writer holds the table's lock")

// A NamespaceLocator is [Pointers] whose namespaces have folders. New tables go
// there if the catalog has no warehouse.
type NamespaceLocator interface {
	// NamespaceLocation returns a namespace's folder, "" for none, or ErrNoNamespace.
	NamespaceLocation(ctx context.Context, namespace string) (string, error)
}

// Pointers is a back end that stores the location of each table's current
// metadata file. It is safe for concurrent use.
type Pointers interface {
	// Get returns a table's pointer, or ErrNoTable.
	Get(ctx context.Context, name Ident) (string, error)
	// Swap atomically and durably sets a pointer, if it is at from. An empty from
	// means that the name must be free. Any error but ErrNotApplied leaves open
	// whether the swap has happened, or will.
	Swap(ctx context.Context, name Ident, from, to string) (swapped bool, err error)
	Directory
}

// New returns the Catalog on a store of pointers. [NewConfig] makes its Config.
func New(p Pointers, c Config) Catalog {
	return &pointerCatalog{Directory: p, pointers: p, config: c}
}

type pointerCatalog struct {
	Directory
	pointers   Pointers
	config     Config
	lastSeen   sync.Map // Ident to the location of its metadata in the cache
	superseded supersededFiles
}

func (c *pointerCatalog) Load(ctx context.Context, name Ident) (*Entry, error) {
	location, err := c.pointers.Get(ctx, name)
	if err != nil {
		return nil, err
	}
	if location == "" {
		return nil, fmt.Errorf("table %s has no metadata file in the catalog: drop it, and register it again", name)
	}
	for {
		entry, err := ReadEntry(ctx, c.config.Files, location)
		if err == nil {
			entry.Name = name
			c.saw(name, location)
			return entry, nil
		}
		if errors.Is(err, fs.ErrNotExist) {
			// Another engine may have just moved on, and deleted the file.
			if latest, err := c.pointers.Get(ctx, name); err == nil && latest != location {
				location = latest
				continue
			}
		}
		return nil, fmt.Errorf("table %s: %w", name, err)
	}
}

func (c *pointerCatalog) Locate(ctx context.Context, name Ident) (string, error) {
	return c.pointers.Get(ctx, name)
}

// saw keeps one version of each table in the cache. Otherwise a busy table's
// past would push out manifests that are still in use.
func (c *pointerCatalog) saw(name Ident, location string) {
	previous, _ := c.lastSeen.Swap(name, location)
	if previous, ok := previous.(string); ok && previous != location {
		c.config.Files.Cache.Remove(previous)
	}
}

func (c *pointerCatalog) Stage(ctx context.Context, name Ident, d metadata.Definition) (*Entry, error) {
	if err := name.Check(); err != nil {
		return nil, err
	}
	switch _, err := c.pointers.Get(ctx, name); {
	case err == nil:
		return nil, fmt.Errorf("%w: %s", ErrTableExists, name)
	case !errors.Is(err, ErrNoTable):
		return nil, err
	}
	meta, err := c.define(ctx, name, d)
	if err != nil {
		return nil, fmt.Errorf("create table %s: %w", name, err)
	}
	return &Entry{Name: name, Metadata: meta, Files: c.config.Files}, nil
}

func (c *pointerCatalog) define(ctx context.Context, name Ident, d metadata.Definition) (_ *metadata.Table, err error) {
	if d.Location != "" {
		d.Location, err = storage.Absolute(d.Location)
	} else {
		d.Location, err = c.newFolder(ctx, name)
	}
	if err != nil {
		return nil, err
	}
	return metadata.New(d)
}

func (c *pointerCatalog) newFolder(ctx context.Context, name Ident) (_ string, err error) {
	var parent string
	if c.config.Warehouse != "" {
		parent = storage.Join(c.config.Warehouse, folderName(name.Namespace))
	} else if locator, ok := c.pointers.(NamespaceLocator); ok {
		if parent, err = locator.NamespaceLocation(ctx, name.Namespace); err != nil && !errors.Is(err, ErrNoNamespace) {
			return "", err
		}
	}
	if parent == "" {
		return "", errors.New("there is nowhere to put it: give the catalog a warehouse")
	}
	// A name can be renamed away and used again. If two tables then shared a
	// folder, cleaning up either would delete the other's files.
	unique := uuid.New()
	return storage.Join(parent, fmt.Sprintf("%s-%x", folderName(name.Table), unique[:6])), nil
}

func (c *pointerCatalog) Register(ctx context.Context, name Ident, location string) (*Entry, error) {
	if err := name.Check(); err != nil {
		return nil, err
	}
	location, err := storage.Absolute(location)
	if err != nil {
		return nil, err
	}
	entry, err := ReadEntry(ctx, c.config.Files, location)
	if err != nil {
		return nil, fmt.Errorf("register %s: %w", name, err)
	}
	entry.Name = name
	switch won, err := c.publish(ctx, newSwap("", entry, nil)); {
	case err != nil:
		return nil, fmt.Errorf("register %s: %w", name, err)
	case !won:
		return nil, fmt.Errorf("%w: %s", ErrTableExists, name)
	}
	return entry, nil
}

func (c *pointerCatalog) Rename(ctx context.Context, from, to Ident) error {
	if err := to.Check(); err != nil {
		return err
	}
	return c.pointers.Rename(ctx, from, to)
}

func (c *pointerCatalog) CreateNamespace(ctx context.Context, namespace string) error {
	if err := CheckNamespace(namespace); err != nil {
		return err
	}
	return c.pointers.CreateNamespace(ctx, namespace)
}

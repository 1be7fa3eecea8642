package catalog

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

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
// On [ServedPointers], it is [Served].
func New(p Pointers, c Config) Catalog {
	if served, ok := p.(ServedPointers); ok {
		return newServed(served, c)
	}
	return &pointerCatalog{Directory: p, pointers: p, config: c}
}

type pointerCatalog struct {
	Directory
	pointers   Pointers
	served     ServedPointers // the same, or nil
	config     Config
	seen       seenTables
	superseded supersededFiles
}

func (c *pointerCatalog) Load(ctx context.Context, name Ident) (*Entry, error) {
	before := c.seen.last(name)
	location, err := c.pointers.Get(ctx, name)
	if errors.Is(err, ErrNoTable) {
		c.forget(name)
	}
	if err != nil {
		return nil, err
	}
	if location == "" {
		return nil, fmt.Errorf("table %s has no metadata file in the catalog: drop it, and register it again", name)
	}
	if meta := before.large.Value(); meta != nil && location == before.location {
		return &Entry{Name: name, Location: location, Metadata: meta, Files: c.config.Files}, nil
	}
	for {
		entry, err := ReadEntry(ctx, c.config.Files, location)
		if err == nil {
			entry.Name = name
			c.saw(entry, before.location)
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

// checkFree fails with ErrTableExists or ErrViewExists if a name is taken.
func (c *pointerCatalog) checkFree(ctx context.Context, name Ident) error {
	switch _, err := c.pointers.Get(ctx, name); {
	case err == nil:
		return fmt.Errorf("%w: %s", ErrTableExists, name)
	case errors.Is(err, ErrIsView):
		return fmt.Errorf("%w: %s", ErrViewExists, name)
	case !errors.Is(err, ErrNoTable):
		return err
	}
	return nil
}

func isTaken(err error) bool { return errors.Is(err, ErrTableExists) || errors.Is(err, ErrViewExists) }

// takenBy explains a create that lost. If the winner is not found, the error is likely.
func (c *pointerCatalog) takenBy(ctx context.Context, name Ident, likely error) error {
	if err := c.checkFree(ctx, name); isTaken(err) {
		return err
	}
	return fmt.Errorf("%w: %s", likely, name)
}

func (c *pointerCatalog) Stage(ctx context.Context, name Ident, d metadata.Definition) (*Entry, error) {
	if err := name.Check(); err != nil {
		return nil, err
	}
	if err := c.checkFree(ctx, name); err != nil {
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
		parent = NamespaceFolder(c.config.Warehouse, name.Namespace)
	} else if locator, ok := c.pointers.(NamespaceLocator); ok {
		if parent, err = locator.NamespaceLocation(ctx, name.Namespace); err != nil && !errors.Is(err, ErrNoNamespace) {
			return "", err
		}
	}
	if parent == "" {
		return "", errors.New("there is nowhere to put it: give the catalog a warehouse")
	}
	return NewFolder(parent, name.Table), nil
}

func (c *pointerCatalog) readToRegister(ctx context.Context, name Ident, location string) (*Entry, error) {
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
	return entry, nil
}

func (c *pointerCatalog) Register(ctx context.Context, name Ident, location string) (*Entry, error) {
	entry, err := c.readToRegister(ctx, name, location)
	if err != nil {
		return nil, err
	}
	switch won, err := c.publish(ctx, swap{newStep("", entry, nil)}); {
	case err != nil:
		return nil, fmt.Errorf("register %s: %w", name, err)
	case !won:
		return nil, c.takenBy(ctx, name, ErrTableExists)
	}
	c.saw(entry, c.seen.last(name).location)
	return entry, nil
}

func (c *pointerCatalog) Rename(ctx context.Context, from, to Ident) error {
	if err := to.Check(); err != nil {
		return err
	}
	err := c.pointers.Rename(ctx, from, to)
	if err == nil {
		c.seen.rename(from, to)
	}
	return err
}

func (c *pointerCatalog) Drop(ctx context.Context, name Ident) error {
	err := c.pointers.Drop(ctx, name)
	if err == nil {
		c.forget(name)
	}
	return err
}

func (c *pointerCatalog) CreateNamespace(ctx context.Context, namespace string) error {
	if err := CheckNamespace(namespace); err != nil {
		return err
	}
	return c.pointers.CreateNamespace(ctx, namespace)
}

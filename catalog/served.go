package catalog

import (
	"context"
	"errors"
	"fmt"

	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/storage"
)

// The errors that a [Served] catalog adds. Tables and views share their names, so
// [ErrTableExists] or [ErrViewExists] tells which kind holds a name that is taken.
var (
	ErrNoView     = errors.New("no such view")
	ErrViewExists = errors.New("a view of that name already exists")
	// ErrIsView comes with ErrNoTable when a view has the name.
	ErrIsView = errors.New("it is a view")
	// ErrIsTable comes with ErrNoView when a table has the name.
	ErrIsTable = errors.New("it is a table")
	// ErrViewsUnsupported reports a database that has no place for views.
	ErrViewsUnsupported = errors.New("this catalog cannot hold views")
	// ErrProperty reports a namespace property that cannot be stored.
	ErrProperty = errors.New("invalid namespace property")
	// ErrRepeatedTable reports two changes to one table in a [Served.CommitAll].
	ErrRepeatedTable = errors.New("a table is named twice in one commit")
)

// A Served catalog has all that Iceberg's REST protocol asks of one. The SQLite
// and PostgreSQL catalogs are Served.
type Served interface {
	Catalog
	ServedDirectory
	// Config returns what the catalog was opened with.
	Config() Config
	// WithStore returns the same catalog, reading and writing files through s. The
	// two share their cache and connections, so closing either closes both.
	WithStore(s storage.Store) Served
	// Reregister is Register that replaces any table which has the name, atomically.
	Reregister(ctx context.Context, name Ident, location string) (*Entry, error)
	// CommitAll is Commit for several tables at once: it makes all the changes or
	// none, and returns each table's version in the order of the changes. A change
	// with no updates to a table that exists makes no new version, but its
	// requirements hold at the instant that the others are made.
	CommitAll(ctx context.Context, changes []TableChange) ([]*Entry, error)
	// LoadView returns a view's current version.
	LoadView(ctx context.Context, name Ident) (*ViewEntry, error)
	// CreateView adds a view that [metadata.NewView] made, and its namespace.
	CreateView(ctx context.Context, name Ident, view *metadata.View) (*ViewEntry, error)
	// CommitView is Commit for a view, and ends in the same three ways.
	CommitView(ctx context.Context, base *ViewEntry, c ViewChange) (*ViewEntry, error)
	// RegisterView adds an existing view, given its metadata file.
	RegisterView(ctx context.Context, name Ident, location string) (*ViewEntry, error)
}

// A ServedDirectory is the part of a [Served] catalog that reads and writes no file.
type ServedDirectory interface {
	// NamespaceProperties returns a namespace's properties, or ErrNoNamespace.
	NamespaceProperties(ctx context.Context, namespace string) (map[string]string, error)
	// CreateNamespaceWith adds a namespace with its properties. Unlike CreateNamespace,
	// it also refuses one that exists only through what it holds.
	CreateNamespaceWith(ctx context.Context, namespace string, properties map[string]string) error
	// UpdateNamespace removes properties and then sets others, all or none.
	UpdateNamespace(ctx context.Context, namespace string, set map[string]string, remove []string) error
	// Views lists the views directly in a namespace, or with "" all, in order.
	Views(ctx context.Context, namespace string) ([]Ident, error)
	// LocateView returns the location of a view's current metadata file, or ErrNoView.
	LocateView(ctx context.Context, name Ident) (string, error)
	// RenameView moves a view to a free name in a namespace that exists.
	RenameView(ctx context.Context, from, to Ident) error
	// DropView forgets a view, and leaves its files.
	DropView(ctx context.Context, name Ident) error
}

// ServedPointers are [Pointers] on which [New] builds a [Served] catalog.
type ServedPointers interface {
	Pointers
	ServedDirectory
	// SwapAll is Swap for several pointers, of which it moves all or none.
	SwapAll(ctx context.Context, moves []Move) (swapped bool, err error)
}

// A Move is one pointer's part in [ServedPointers.SwapAll].
type Move struct {
	Name Ident  `json:"name"`
	View bool   `json:"view,omitempty"`
	From string `json:"from,omitempty"` // empty if the name must be free
	To   string `json:"to"`             // From again, if the pointer is only checked
}

// A TableChange is one table's part in [Served.CommitAll].
type TableChange struct {
	Base   *Entry
	Change Change
}

type servedCatalog struct {
	*pointerCatalog
	ServedDirectory
}

func (c servedCatalog) Config() Config { return c.config }

func (c servedCatalog) WithStore(s storage.Store) Served {
	config := c.config
	config.Files.Store, config.StoreGiven = s, true
	return newServed(c.served, config)
}

func newServed(p ServedPointers, c Config) Served {
	return servedCatalog{&pointerCatalog{Directory: p, pointers: p, served: p, config: c}, p}
}

func (c servedCatalog) Reregister(ctx context.Context, name Ident, location string) (*Entry, error) {
	entry, err := c.readToRegister(ctx, name, location)
	if err != nil {
		return nil, err
	}
	for tried := ""; ; {
		current, err := c.pointers.Get(ctx, name)
		switch {
		case errors.Is(err, ErrNoTable):
			return c.Register(ctx, name, location)
		case err != nil:
			return nil, err
		case current == tried:
			return nil, fmt.Errorf("register %s: %w", name, errStuck)
		}
		overwrite := newStep(current, entry, nil)
		overwrite.Overwrite, tried = true, current
		switch won, err := c.publish(ctx, swap{overwrite}); {
		case err != nil:
			return nil, fmt.Errorf("register %s: %w", name, err)
		case won:
			c.saw(entry, current)
			return entry, nil
		}
	}
}

func (c servedCatalog) CommitAll(ctx context.Context, changes []TableChange) ([]*Entry, error) {
	parts, named := make([]part, len(changes)), map[Ident]bool{}
	for i, change := range changes {
		name := change.Base.Name
		if named[name] {
			return nil, fmt.Errorf("%w: %s", ErrRepeatedTable, name)
		}
		named[name] = true
		parts[i] = newPart(change.Base, change.Change)
		parts[i].checkOnly = change.Base.Location != "" && len(change.Change.Updates) == 0
	}
	if len(parts) == 0 {
		return nil, nil
	}
	return c.commit(ctx, parts)
}

func (c servedCatalog) RenameView(ctx context.Context, from, to Ident) error {
	if err := to.Check(); err != nil {
		return err
	}
	return c.served.RenameView(ctx, from, to)
}

func (c servedCatalog) CreateNamespaceWith(ctx context.Context, namespace string, properties map[string]string) error {
	if err := CheckNamespace(namespace); err != nil {
		return err
	}
	return c.served.CreateNamespaceWith(ctx, namespace, properties)
}

package catalog

import (
	"context"
	"errors"
	"fmt"

	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/storage"
)

// The errors of a [Catalog]. Match them with [errors.Is].
var (
	ErrNoTable           = errors.New("no such table")
	ErrTableExists       = errors.New("table already exists")
	ErrNoNamespace       = errors.New("no such namespace")
	ErrNamespaceExists   = errors.New("namespace already exists")
	ErrNamespaceNotEmpty = errors.New("namespace is not empty")
	// ErrNoCatalog comes with ErrNoTable when nothing has been created in the
	// catalog's database yet.
	ErrNoCatalog = errors.New("there is no catalog")
	// ErrConflict reports a commit that another one got ahead of.
	ErrConflict = metadata.ErrConflict
	// ErrReplaced reports a commit to a table whose name now belongs to another.
	ErrReplaced = metadata.ErrReplaced
	// ErrUnknown reports a change that may or may not have been made. For a
	// commit, the error is an [*UnknownError].
	ErrUnknown = errors.New("the outcome is unknown")
)

// IsMissing reports whether err says that a table or namespace is not there.
func IsMissing(err error) bool { return errors.Is(err, ErrNoTable) || errors.Is(err, ErrNoNamespace) }

// A Catalog holds tables by name. It is safe for concurrent use.
type Catalog interface {
	// Load returns a table's current version. It reads no file if that version
	// is in the cache.
	Load(ctx context.Context, name Ident) (*Entry, error)
	// Locate returns the location of a table's current metadata file, unread.
	Locate(ctx context.Context, name Ident) (string, error)
	// Stage describes a table that does not exist yet, and changes nothing. A
	// Commit on the result creates the table, its namespace and its first rows.
	Stage(ctx context.Context, name Ident, d metadata.Definition) (*Entry, error)
	// Commit applies a change to the table that base is a version of, and returns
	// the version that it made. If base is out of date, the change is applied to
	// the current version, provided that its requirements hold there.
	Commit(ctx context.Context, base *Entry, c Change) (*Entry, error)
	// Resolve settles a commit that ended in an [*UnknownError], given its token.
	// It reports whether the commit was made. If it was not, it now never will be.
	Resolve(ctx context.Context, token string) (committed bool, err error)
	// Register adds an existing table, given its metadata file.
	Register(ctx context.Context, name Ident, location string) (*Entry, error)
	Directory
}

// A Directory is the part of a catalog that deals in names alone. A namespace is
// spelled with dots between its levels.
type Directory interface {
	// Tables lists the tables directly in a namespace, or with "" all, in order.
	Tables(ctx context.Context, namespace string) ([]Ident, error)
	// Rename moves a table to a free name in a namespace that exists. Its files
	// stay where they are.
	Rename(ctx context.Context, from, to Ident) error
	// Drop forgets a table, and leaves its files.
	Drop(ctx context.Context, name Ident) error
	// Namespaces lists the namespaces of every level, in order.
	Namespaces(ctx context.Context) ([]string, error)
	// CreateNamespace adds an empty namespace.
	CreateNamespace(ctx context.Context, namespace string) error
	// DropNamespace removes a namespace that holds nothing.
	DropNamespace(ctx context.Context, namespace string) error
	// Survey lists all that the catalog's database holds.
	Survey(ctx context.Context) (Survey, error)
	// Close releases connections.
	Close() error
}

// An Entry is one version of a table. It never changes.
type Entry struct {
	Name     Ident
	Location string // of the metadata file; empty while the table is staged
	Metadata *metadata.Table
	Files    storage.Files
}

// A Change is what one commit does to a table.
type Change struct {
	Requirements []metadata.Requirement
	Updates      []metadata.Update
	// Ready, if set, waits until the files that the updates refer to are durable.
	// It is called at most once, while the metadata file is being written. If it
	// fails, so does the commit.
	Ready func() error
}

// ReadEntry reads a version of a table from its metadata file, with no catalog.
// The Entry has no name.
func ReadEntry(ctx context.Context, files storage.Files, location string) (*Entry, error) {
	meta, err := storage.Cached(files.Cache, location, func() (*metadata.Table, int64, error) {
		data, err := storage.ReadAll(ctx, files, location, metadata.MaxSize)
		if err != nil {
			return nil, 0, fmt.Errorf("read table metadata: %w", err)
		}
		meta, err := metadata.Parse(data)
		if err != nil {
			return nil, 0, fmt.Errorf("%s: %w", location, err)
		}
		return meta, memoryOf(meta), nil
	})
	if err != nil {
		return nil, err
	}
	return &Entry{Location: location, Metadata: meta, Files: files}, nil
}

// Remember puts an entry's metadata in its cache, where [ReadEntry] finds it.
func (e *Entry) Remember() { e.Files.Cache.Put(e.Location, e.Metadata, memoryOf(e.Metadata)) }

// memoryOf allows for the JSON and for what is later decoded from it.
func memoryOf(meta *metadata.Table) int64 { return 3 * int64(meta.Size()) }

package catalogtest

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/storage/storagetest"
)

// A Limit is something that a kind of catalog lacks, by the design of its server.
type Limit int

const (
	// PlainNames is for names of letters, digits and _ only, in namespaces that do
	// not nest. The back end must refuse all others.
	PlainNames Limit = iota
	// OneCatalog is for a server that pays no heed to the catalog's name.
	OneCatalog
	// ServerWrites is for a server that chooses folders, writes the metadata files and
	// needs a namespace to stage in. Its commits are no swaps, so the back end has its
	// own tests of lost replies.
	ServerWrites
)

// Run tests a back end, given a function that returns the URI of a new, empty database.
func Run(t *testing.T, newURI func(*testing.T) string, limits ...Limit) {
	RunOn(t, func(t *testing.T) *Lake { return NewLake(t, newURI(t)) }, limits...)
}

// RunOn is [Run] for a back end that takes more than a URI to open.
func RunOn(t *testing.T, newLake func(*testing.T) *Lake, limits ...Limit) {
	tests := map[string]func(*Lake){
		"an empty database reads as empty":            emptyDatabase,
		"a staged table appears with its first rows":  stagedCreate,
		"rename, drop and register":                   renameDropRegister,
		"a stale commit conflicts or is applied anew": staleCommits,
		"a table that was made again is another":      replacedTable,
		"rivals lose no commit":                       rivals,
		"unknown outcomes are resolved":               unknownOutcomes,
	}
	if slices.Contains(limits, PlainNames) {
		tests["odd names are refused"], tests["namespaces"] = refusedNames, flatNamespaces
	} else {
		tests["names are only text"], tests["namespaces"] = oddNames, namespaces
	}
	if !slices.Contains(limits, OneCatalog) {
		tests["catalogs in one database are apart"] = catalogNames
	}
	if slices.Contains(limits, ServerWrites) {
		delete(tests, "unknown outcomes are resolved")
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLake(t)
			l.serverWrites = slices.Contains(limits, ServerWrites)
			test(l)
		})
	}
}

// A Lake is a catalog under test, with its tables' files in memory. Its methods
// end the test on any error that they do not return.
type Lake struct {
	*testing.T
	URI     string
	Store   *storagetest.Memory
	Catalog catalog.Catalog

	given        []catalog.Option
	serverWrites bool
}

// warehouse is where a Lake's tables go.
const warehouse = "mem://lake"

// NewLake opens the catalog at a URI. The options also apply whenever it is opened again.
func NewLake(t *testing.T, uri string, options ...catalog.Option) *Lake {
	l := &Lake{T: t, URI: uri, Store: &storagetest.Memory{}, given: options}
	l.Catalog = l.Open()
	return l
}

func (l *Lake) options() []catalog.Option {
	return append([]catalog.Option{catalog.Warehouse(warehouse), catalog.Store(l.Store)}, l.given...)
}

// Open opens the catalog again, as another process would: with nothing cached.
func (l *Lake) Open(options ...catalog.Option) catalog.Catalog {
	l.Helper()
	cat, err := catalog.Open(l.Context(), l.URI, append(l.options(), options...)...)
	l.Check(err)
	l.Cleanup(func() { l.Check(cat.Close()) })
	return cat
}

// Check ends the test if there is an error.
func (l *Lake) Check(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

// WantError ends the test unless err matches want.
func (l *Lake) WantError(err, want error) {
	l.Helper()
	if !errors.Is(err, want) {
		l.Fatalf("got error %v, want %v", err, want)
	}
}

// Equal fails the test if two values differ.
func Equal[T any](l *Lake, got, want T) {
	l.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		l.Errorf("-want +got:\n%s", diff)
	}
}

// Stage stages a table of one column.
func (l *Lake) Stage(name catalog.Ident, properties map[string]string) *catalog.Entry {
	l.Helper()
	s, err := schema.Parse("id long")
	l.Check(err)
	staged, err := l.Catalog.Stage(l.Context(), name, metadata.Definition{Schema: s, Properties: properties})
	l.Check(err)
	return staged
}

// Create makes a table of one column.
func (l *Lake) Create(name catalog.Ident) *catalog.Entry {
	l.Helper()
	return l.Commit(l.Stage(name, nil), catalog.Change{})
}

// Commit commits a change.
func (l *Lake) Commit(base *catalog.Entry, c catalog.Change) *catalog.Entry {
	l.Helper()
	next, err := l.Catalog.Commit(l.Context(), base, c)
	l.Check(err)
	return next
}

// Load reads a table from storage.
func (l *Lake) Load(name catalog.Ident) *catalog.Entry {
	l.Helper()
	entry, err := l.Open().Load(l.Context(), name)
	l.Check(err)
	return entry
}

// History returns the IDs of the snapshots that main has in storage, oldest first.
func (l *Lake) History(name catalog.Ident) (ids []int64) {
	l.Helper()
	meta := l.Load(name).Metadata
	if main, ok := meta.Refs[metadata.Main]; ok {
		for s, err := range meta.Ancestors(main.SnapshotID) {
			l.Check(err)
			ids = append(ids, s.ID)
		}
	}
	slices.Reverse(ids)
	return ids
}

// Append returns the change that adds a snapshot to main, on top of base.
func Append(base *catalog.Entry, id int64) catalog.Change {
	s := &metadata.Snapshot{
		ID: id, SequenceNumber: base.Metadata.NextSequenceNumber(), TimestampMs: base.Metadata.NextTimestampMs(time.Now()),
		ManifestList: fmt.Sprintf("%s/snap-%d-%d.avro", base.Metadata.MetadataLocation(), id, rand.Int64()),
	}
	if main, ok := base.Metadata.Refs[metadata.Main]; ok {
		s.ParentID = &main.SnapshotID
	}
	return catalog.Change{
		Requirements: []metadata.Requirement{metadata.AssertRefSnapshotID{Ref: metadata.Main, SnapshotID: s.ParentID}},
		Updates:      []metadata.Update{metadata.AddSnapshot{Snapshot: s}, metadata.SetSnapshotRef{Name: metadata.Main, SnapshotID: id}},
	}
}

// AppendUntilDone adds a snapshot to a table, and tries again after each conflict.
func AppendUntilDone(ctx context.Context, cat catalog.Catalog, name catalog.Ident, id int64) error {
	for {
		base, err := cat.Load(ctx, name)
		if err == nil {
			_, err = cat.Commit(ctx, base, Append(base, id))
		}
		if !errors.Is(err, catalog.ErrConflict) {
			return err
		}
	}
}

// Set returns the change that sets a property, and requires nothing.
func Set(key, value string) catalog.Change {
	return catalog.Change{Updates: []metadata.Update{metadata.SetProperties{Updates: map[string]string{key: value}}}}
}

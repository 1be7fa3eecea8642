package table

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/storage"
)

// ErrReadOnly reports a write to a table that was opened from a metadata file.
var ErrReadOnly = errors.New("it was opened from a metadata file and is read-only; register it in a catalog to write to it")

// A Table is a handle on one table. It stays with that table: if the table is
// dropped and another takes its name, the handle fails with [metadata.ErrReplaced].
type Table struct {
	catalog  catalog.Catalog
	ident    catalog.Ident
	uuid     string
	file     *catalog.Entry // in place of a catalog, from OpenFile
	settings settings
	queue    queue
	turns    turns // the commit loop's alone
}

// Open returns a handle on the table called name, which is "namespace.table".
func Open(ctx context.Context, cat catalog.Catalog, name string, opts ...Option) (*Table, error) {
	ident, err := catalog.ParseIdent(name)
	if err != nil {
		return nil, err
	}
	entry, err := cat.Load(ctx, ident)
	if err != nil {
		return nil, err
	}
	return newTable(cat, entry, newSettings(opts)), nil
}

// OpenFile returns a read-only handle on the state of a table that one metadata
// JSON file describes. It needs no catalog.
func OpenFile(ctx context.Context, location string, opts ...Option) (*Table, error) {
	s := newSettings(opts)
	if s.store == nil {
		s.store = storage.New(nil)
	}
	entry, err := catalog.ReadEntry(ctx, storage.Files{Store: s.store, Cache: storage.NewCache(storage.DefaultCacheSize)}, location)
	if err != nil {
		return nil, err
	}
	return &Table{file: entry, settings: s}, nil
}

func newTable(cat catalog.Catalog, entry *catalog.Entry, s settings) *Table {
	t := &Table{catalog: cat, ident: entry.Name, uuid: entry.Metadata.UUID, settings: s}
	t.queue.loop = t.commitLoop
	return t
}

// With returns another handle on the same table, with further options. Its commits
// do not wait in line with those of t.
func (t *Table) With(opts ...Option) *Table {
	s := t.settings
	s.writes = slices.Clip(s.writes)
	other := &Table{catalog: t.catalog, ident: t.ident, uuid: t.uuid, file: t.file, settings: s.with(opts)}
	other.queue.loop = other.commitLoop
	return other
}

// Branch returns the branch that the handle writes to: main, or that of [OnBranch].
func (t *Table) Branch() string { return t.settings.writeWith(nil).branch }

// IsDryRun reports whether the handle was given [DryRun].
func (t *Table) IsDryRun() bool { return t.settings.writeWith(nil).dryRun }

// Name returns the table's name, or the location that [OpenFile] was given.
func (t *Table) Name() string {
	if t.file != nil {
		return t.file.Location
	}
	return t.ident.String()
}

// MemoryBudget returns about how many bytes one operation of this handle may hold.
func (t *Table) MemoryBudget() int64 { return t.settings.budget }

// Catalog returns the catalog that holds the table, or nil after [OpenFile].
func (t *Table) Catalog() catalog.Catalog { return t.catalog }

// Logger returns the logger that the handle was given, or one that discards.
func (t *Table) Logger() *slog.Logger { return t.settings.logger }

// ReportProgress calls the handle's [OnProgress] callback, for work that is built on it.
func (t *Table) ReportProgress(p Progress) { t.settings.progress(p) }

// Entry returns the table's latest metadata, and where that is stored.
func (t *Table) Entry(ctx context.Context) (*catalog.Entry, error) {
	if t.file != nil {
		return t.file, nil
	}
	entry, err := t.catalog.Load(ctx, t.ident)
	if err != nil {
		return nil, err
	}
	if err := entry.Metadata.Check(metadata.AssertTableUUID{UUID: t.uuid}); err != nil {
		return nil, t.named(err)
	}
	return entry, nil
}

// Zone returns the time zone in which times without an offset are read: that of
// the [Timezone] option, else the table's property lakekit.timezone, else UTC.
func (t *Table) Zone(ctx context.Context) (*time.Location, error) {
	entry, err := t.Entry(ctx)
	if err != nil {
		return nil, err
	}
	zone, err := t.zone(entry.Metadata)
	return zone, t.named(err)
}

func (t *Table) zone(meta *metadata.Table) (*time.Location, error) {
	if t.settings.zone != nil {
		return t.settings.zone, nil
	}
	return metadata.Timezone.Get(meta.Properties)
}

// named says which table err is about.
func (t *Table) named(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("table %s: %w", t.Name(), err)
}

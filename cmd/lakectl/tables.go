package main

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/catalog/sqlite"
	"github.com/lakekit/lakekit/internal/wording"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/storage"
	"github.com/lakekit/lakekit/table"
)

// openCatalog opens the catalog, which creates nothing.
func (a *app) openCatalog(ctx context.Context) (catalog.Catalog, error) {
	if a.catalog != nil {
		return a.catalog, nil
	}
	s, err := a.flags.resolved()
	if err != nil {
		return nil, err
	}
	cat, err := catalog.Open(ctx, s.uri, catalog.Name(s.name), catalog.Warehouse(s.warehouse), catalog.Properties(s.properties))
	if err != nil {
		return nil, err
	}
	if a.catalog = cat; strings.HasPrefix(s.uri, "sqlite") {
		if path, err := sqlite.Path(s.uri); err == nil && !exists(path) {
			a.absentCatalog = path
		}
	}
	return cat, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// isLocation tells a metadata file from a table, which may be called raw.json.
func isLocation(arg string) bool {
	if strings.Contains(arg, ".metadata.json") {
		return true
	}
	isJSON := strings.HasSuffix(strings.TrimSuffix(arg, ".gz"), ".json")
	return isJSON && (strings.Contains(arg, "/") || exists(arg))
}

// readable is a table that was opened for reading.
type readable struct {
	*table.Table
	entry *catalog.Entry
	meta  *metadata.Table
	zone  *time.Location
}

// openToRead opens a table by its name, or from the location of a metadata file.
func (a *app) openToRead(ctx context.Context, arg string, opts ...table.Option) (r readable, err error) {
	if r.Table, err = a.openTableOrFile(ctx, arg, append(opts, table.Timezone(a.zone.location))); err != nil {
		return r, err
	}
	if r.entry, err = r.Entry(ctx); err != nil {
		return r, err
	}
	r.meta = r.entry.Metadata
	r.zone, err = r.Zone(ctx)
	return r, err
}

func (a *app) openTableOrFile(ctx context.Context, arg string, opts []table.Option) (*table.Table, error) {
	if isLocation(arg) {
		return a.openFile(ctx, arg, opts)
	}
	return a.openTable(ctx, arg, opts)
}

func (a *app) openFile(ctx context.Context, location string, opts []table.Option) (*table.Table, error) {
	s, err := a.flags.resolved()
	if err != nil {
		return nil, err
	}
	return table.OpenFile(ctx, location, append(opts, table.Store(storage.New(s.properties)))...)
}

func (a *app) openTable(ctx context.Context, arg string, opts []table.Option) (*table.Table, error) {
	if _, err := tableName(arg); err != nil {
		return nil, err
	}
	cat, err := a.openCatalog(ctx)
	if err != nil {
		return nil, err
	}
	return table.Open(ctx, cat, arg, opts...)
}

func tableName(arg string) (catalog.Ident, error) {
	if isLocation(arg) {
		return catalog.Ident{}, usagef("%s is a metadata file, which can only be read; '%s register' gives it a name", arg, program)
	}
	return catalog.ParseIdent(arg)
}

func (t readable) moment(at time.Time) string { return at.In(t.zone).Format(wording.MomentLayout) }

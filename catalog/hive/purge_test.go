package hive

import (
	"io/fs"
	"path/filepath"
	"testing"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/maintenance"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/storage"
	lakekit "github.com/lakekit/lakekit/table"
)

// A purge renames the table first, to a name that the metastore must allow.
func TestATableCanBePurged(t *testing.T) {
	l := newLake(t)
	ctx, warehouse := l.Context(), t.TempDir()
	cat := l.Open(catalog.Warehouse(warehouse), catalog.Store(storage.New(nil)))
	l.define(cat, "id long", metadata.Definition{})
	handle, err := lakekit.Open(ctx, cat, l.name.String())
	l.Check(err)
	plan, err := maintenance.PlanPurge(ctx, handle)
	l.Check(err)
	_, err = plan.Run(ctx)
	l.Check(err)
	l.Check(cat.DropNamespace(ctx, l.name.Namespace))
	l.Check(filepath.WalkDir(warehouse, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			t.Errorf("%s is left", path)
		}
		return err
	}))
}

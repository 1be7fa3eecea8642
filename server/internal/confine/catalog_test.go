package confine_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/maintenance"
	"github.com/lakekit/lakekit/server/internal/confine"
	"github.com/lakekit/lakekit/storage"
	"github.com/lakekit/lakekit/table"
)

// confined returns the lake as a server with empty caches sees it. Its catalog's file
// lies outside the warehouse.
func confined(t *testing.T, lake tabletest.Lake, warehouse string) catalog.Served {
	return tabletest.Must(confine.New(warehouse))(t).Catalog(lake.Reopen(catalog.Warehouse(warehouse)).Catalog.(catalog.Served))
}

func TestATableOutsideCanOnlyBeLoaded(t *testing.T) {
	lake, ctx := tabletest.NewLake(t), t.Context()
	outside := lake.Create("db.outside", "id long")
	first := tabletest.Must(outside.Entry(ctx))(t)
	outside.Add("1")
	cat := confined(t, lake, t.TempDir())

	entry := tabletest.Must(cat.Load(ctx, first.Name))(t)
	refusals := map[string]error{}
	_, refusals["commit"] = cat.Commit(ctx, entry, catalog.Change{})
	refusals["delete"] = entry.Files.Delete(ctx, entry.Location)
	_, refusals["read an earlier version"] = catalog.ReadEntry(ctx, entry.Files, first.Location)
	_, refusals["read manifests"] = maintenance.PlanManifests(ctx, tabletest.Must(table.Open(ctx, cat, "db.outside"))(t), maintenance.ManifestOptions{})
	for what, err := range refusals {
		if !errors.Is(err, confine.ErrOutside) {
			t.Errorf("%s: got %v, want a refusal", what, err)
		}
	}
}

func TestCleanUpsSeeTheFoldersOfTablesOutside(t *testing.T) {
	lake, ctx, warehouse := tabletest.NewLake(t), t.Context(), t.TempDir()
	inside := lake.Reopen(catalog.Warehouse(warehouse)).Create("db.inside", "id long")
	inside.Add("1")
	lake.Create("db.apart", "id long").Add("2")
	folder, _ := storage.LocalPath(tabletest.Must(inside.Entry(ctx))(t).Metadata.DataLocation())
	orphan := filepath.Join(folder, "orphan.parquet")
	if err := errors.Join(os.WriteFile(orphan, nil, 0o666), os.Chtimes(orphan, time.Time{}, time.Now().AddDate(0, -1, 0))); err != nil {
		t.Fatal(err)
	}
	served := tabletest.Must(table.Open(ctx, confined(t, lake, warehouse), "db.inside"))(t)
	if plan := tabletest.Must(maintenance.PlanOrphans(ctx, served, maintenance.OrphanOptions{}))(t); plan.Files != 1 {
		t.Errorf("found %d orphans, want 1", plan.Files)
	}

	lake.Create("db.lodger", "id long", table.Properties(map[string]string{"write.data.path": folder + "/lodger"})).Add("3")
	if _, err := maintenance.PlanOrphans(ctx, served, maintenance.OrphanOptions{}); !errors.Is(err, maintenance.ErrShared) {
		t.Errorf("got %v, want the folder to be found shared", err)
	}
}

func TestEmptyFoldersOutsideStay(t *testing.T) {
	warehouse := t.TempDir()
	store := tabletest.Must(confine.New(warehouse))(t).Store(storage.New(nil))
	for parent, stays := range map[string]bool{warehouse: false, t.TempDir(): true} {
		folder := filepath.Join(parent, "t")
		tabletest.Must(0, os.MkdirAll(filepath.Join(folder, "data"), 0o700))(t)
		storage.RemoveEmptyFolders(t.Context(), store, folder)
		if _, err := os.Stat(folder); (err == nil) != stays {
			t.Errorf("%s: got %v, want it to stay: %t", folder, err, stays)
		}
	}
}

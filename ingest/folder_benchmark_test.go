package ingest_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/lakekit/lakekit/catalog"
	_ "github.com/lakekit/lakekit/catalog/sqlite"
	"github.com/lakekit/lakekit/ingest"
	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/storage"
	"github.com/lakekit/lakekit/table"
)

// BenchmarkKnownFiles sets a pass by a new process against listing the folder.
func BenchmarkKnownFiles(b *testing.B) {
	const files = 100_000
	ctx, lake := b.Context(), b.TempDir()
	folder := ingest.Folder{Location: b.TempDir(), Load: ingest.Load{
		// Only the ledger matters here, so the rows are left out.
		Create: true,
		Schema: func(*ingest.Input) (*schema.Schema, error) { return schema.Parse("id long") },
		Write:  func(*table.Tx, table.Source) error { return nil },
	}}
	for i := range files {
		tabletest.Must(0, os.WriteFile(filepath.Join(folder.Location, fmt.Sprintf("orders_%06d.csv", i)), fmt.Appendf(nil, "id\n%d\n", i), 0o666))(b)
	}
	pass := func(b *testing.B) ingest.Pass {
		cat := tabletest.Must(catalog.Open(ctx, "sqlite:///"+filepath.Join(lake, "catalog.db"), catalog.Warehouse(lake)))(b)
		defer cat.Close()
		return tabletest.Must(folder.Ingest(ctx, cat, "a.t"))(b)
	}
	pass(b)
	b.Run("list", func(b *testing.B) {
		for b.Loop() {
			for object, err := range storage.New(nil).List(ctx, folder.Location) {
				tabletest.Must(object, err)(b)
			}
		}
	})
	b.Run("pass", func(b *testing.B) {
		for b.Loop() {
			if known := pass(b).Known; known != files {
				b.Fatalf("%d files are known", known)
			}
		}
	})
}

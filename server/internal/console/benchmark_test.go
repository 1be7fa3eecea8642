package console

import (
	"bytes"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/output"
	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

// BenchmarkPages serves each page of a catalog of 1,000 tables, of which one has 200,000
// files in 10,000 snapshots: from a server that has just started, and then again.
func BenchmarkPages(b *testing.B) {
	type row struct {
		P *int32 `iceberg:"p"`
		V *int64 `iceberg:"v"`
	}
	ctx := b.Context()
	var file bytes.Buffer
	tabletest.Must(0, output.Record(ctx, output.Printer{Out: &file, Format: output.Parquet}, row{new(int32), new(int64)}))(b)
	store, location := tabletest.LongHistory(b, file.Bytes())
	uri := "sqlite://" + filepath.Join(b.TempDir(), "catalog.db")
	open := func(b *testing.B) catalog.Catalog {
		cat := tabletest.Must(catalog.Open(ctx, uri, catalog.Warehouse("mem://small"), catalog.Store(store)))(b)
		b.Cleanup(func() { _ = cat.Close() })
		return cat
	}
	cat := open(b)
	const name = "a.long"
	head := tabletest.Must(cat.Register(ctx, tabletest.Must(catalog.ParseIdent(name))(b), location))(b).Metadata.Refs["main"].SnapshotID
	for i := range 999 {
		tabletest.Must(table.Create(ctx, cat, fmt.Sprint("small.t", i), schema.MustOf[row]()))(b)
	}

	for _, page := range []struct{ name, target, words string }{
		{"tables", "/", "1–50 of 1,000"},
		{"overview", link("table", name), "Data files 200,000"},
		{"history", link("history", name, "page", 200), "9,951–10,000 of 10,000"},
		{"commit", link("commit", name, "id", head), "20 added or removed"},
		{"schema", link("schema", name), "Schema 0"},
		{"files", link("files", name), "200,000 data files"},
		{"rows", link("rows", name), "The first 25 rows"},
		{"filtered", link("rows", name, "where", "p = 500"), "The first 25 rows"},
	} {
		b.Run(page.name+"/cold", func(b *testing.B) {
			for b.Loop() {
				s := newSite(b, open(b), nil)
				s.get(page.target).has(page.words)
				b.StopTimer()
				s.awaitCheckups()
				b.StartTimer()
			}
		})
		b.Run(page.name+"/warm", func(b *testing.B) {
			s := newSite(b, open(b), nil)
			s.get(page.target).has(page.words)
			s.awaitCheckups()
			for b.Loop() {
				s.get(page.target)
			}
		})
	}
}

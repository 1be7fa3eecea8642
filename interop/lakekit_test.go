package interop

import (
	"fmt"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakekit/lakekit/catalog"
	_ "github.com/lakekit/lakekit/catalog/postgres"
	_ "github.com/lakekit/lakekit/catalog/sqlite"
	"github.com/lakekit/lakekit/interop/peer"
	"github.com/lakekit/lakekit/snapshot"
	"github.com/lakekit/lakekit/table"
)

// lakekit is the product, connected to one lake.
type lakekit struct{ catalog catalog.Catalog }

func connect(t *testing.T, lake peer.Lake) lakekit {
	t.Helper()
	options := []catalog.Option{catalog.Warehouse(lake.Warehouse)}
	if lake.Properties != nil {
		options = append(options, catalog.Properties(*lake.Properties))
	}
	cat := must(catalog.Open(t.Context(), lake.URI, options...))(t)
	t.Cleanup(func() { check(t, cat.Close()) })
	return lakekit{cat}
}

func (lakekit) String() string { return "lakekit" }

func (l lakekit) open(t *testing.T, ref tableRef) *table.Table {
	t.Helper()
	return must(table.Open(t.Context(), l.catalog, ref.name))(t)
}

func (l lakekit) create(t *testing.T, ref tableRef, d dataset, properties map[string]string) *sample {
	t.Helper()
	must(table.Create(t.Context(), l.catalog, ref.name, d.schema(t), table.PartitionBy(d.spec()), table.Properties(properties)))(t)
	return &sample{tableRef: ref, data: d}
}

// append adds the dataset's next n rows in one commit.
func (l lakekit) append(t *testing.T, s *sample, n int) {
	t.Helper()
	must(l.open(t, s.tableRef).Append(t.Context(), s.data.source(t, s.rows, s.rows+n)))(t)
	s.rows += n
}

// source returns the rows with IDs from first up to end.
func (d dataset) source(t *testing.T, first, end int) table.Source {
	return sourceOf(d.batch(t, first, end))
}

func sourceOf(batch arrow.RecordBatch) table.Source {
	return table.Batches(func(yield func(arrow.RecordBatch, error) bool) { yield(batch, nil) })
}

func (l lakekit) plan(t *testing.T, ref tableRef) *snapshot.Plan {
	t.Helper()
	return must(l.open(t, ref).Scan().Plan(t.Context()))(t)
}

// appendUntilMerged appends until every value is there and the manifests have been merged. Each append has an odd
// number of rows, because iceberg-go's filters skip a row group in which exactly half of a column is null.
func (l lakekit) appendUntilMerged(t *testing.T, s *sample) {
	t.Helper()
	first, unmerged := s.rows, l.plan(t, s.tableRef).Manifests
	for i := range 100 {
		l.append(t, s, []int{3, 1, 1}[i%3])
		unmerged++
		if s.rows-first >= s.data.cycle() && l.plan(t, s.tableRef).Manifests < unmerged {
			return
		}
	}
	t.Fatal("100 appends merged no manifests")
}

// partitions returns the distinct partition values of the table's files.
func (l lakekit) partitions(t *testing.T, ref tableRef) map[string]bool {
	t.Helper()
	distinct := map[string]bool{}
	for _, task := range l.plan(t, ref).Tasks {
		for i, value := range task.Partition {
			distinct[fmt.Sprintf("field %d: %#v", i, value)] = true
		}
	}
	return distinct
}

func (l lakekit) read(t *testing.T, ref tableRef, q query) answer {
	t.Helper()
	options := []table.ScanOption{table.Select(q.Columns...)}
	if q.At != "" {
		options = append(options, table.At(q.At))
	}
	for _, p := range q.Where {
		if text := fmt.Sprintf("%q %s", p.Column, p.Op); p.Op == "is null" {
			options = append(options, table.Where(text))
		} else {
			options = append(options, table.Where(text+" ?", p.Literal))
		}
	}
	scan := l.open(t, ref).Scan(options...)
	got := answer{Files: new(len(must(scan.Plan(t.Context()))(t).Tasks))}
	for batch, err := range scan.Batches(t.Context()) {
		check(t, err)
		got.Rows = append(got.Rows, rowsOf(batch, q.Columns)...)
	}
	return got
}

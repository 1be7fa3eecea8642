package interop

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/lakekit/lakekit/table"
)

var (
	adoptedZone  = field{name: "zone", kind: "string", values: []string{"a/b", "x y"}, transform: "identity(%s)"}
	adoptedOther = dataset{
		{name: "ratio", kind: "double", values: []string{"-1.5", "0", "2", "NaN"}},
		{name: "price", kind: "decimal(9,2)", values: []string{"-1.50", "0.00", "3.00"}},
		{name: "at", kind: "timestamptz", values: []string{"1969-12-31T23:30:00+00:00", "2026-07-25T10:00:00+00:00"}},
	}
	adoptedAll = append(dataset{adoptedZone}, adoptedOther...)
)

// writeWithoutIDs writes a batch as a program that knows nothing of Iceberg would.
func writeWithoutIDs(t *testing.T, path string, b arrow.RecordBatch) {
	fields := b.Schema().Fields()
	for i := range fields {
		fields[i].Metadata = arrow.Metadata{}
	}
	s := arrow.NewSchema(fields, nil)
	check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	w := must(pqarrow.NewFileWriter(s, must(os.Create(path))(t), nil, pqarrow.DefaultWriterProps()))(t)
	check(t, w.Write(array.NewRecordBatch(s, b.Columns(), b.NumRows())))
	check(t, w.Close())
}

func TestPeersReadAdoptedFiles(t *testing.T) {
	t.Parallel()
	lake, hive := newLake(t, "sqlite"), t.TempDir()
	ours := connect(t, lake)
	s := ours.create(t, tableRef{lake, "adopted.hive"}, adoptedAll, nil)
	for ; s.rows < s.data.cycle(); s.rows++ {
		zone := "__HIVE_DEFAULT_PARTITION__"
		if rank := adoptedZone.rank(s.rows); rank >= 0 {
			zone = strings.ReplaceAll(adoptedZone.values[rank], "/", "%2F")
		}
		writeWithoutIDs(t, filepath.Join(hive, "zone="+zone, fmt.Sprint(s.rows, ".parquet")), adoptedOther.batch(t, s.rows, s.rows+1))
	}
	must(ours.open(t, s.tableRef).AddFiles(t.Context(), []string{hive}))(t)
	ours.append(t, s, 1)
	for _, engine := range []reader{ours, spark, pyiceberg} {
		t.Run(engine.String(), func(t *testing.T) { s.checkFilters(t, engine) })
	}
}

func TestPeersReadSortedFiles(t *testing.T) {
	t.Parallel()
	lake := newLake(t, "sqlite")
	ours, s := connect(t, lake), &sample{tableRef: tableRef{lake, "sorted.t"}, data: adoptedAll}
	must(table.Create(t.Context(), ours.catalog, s.name, s.data.schema(t), table.PartitionBy(s.data.spec()),
		table.SortBy("ratio desc, day(at) nulls last"), table.Properties(map[string]string{"write.parquet.page-row-limit": "4"})))(t)
	ours.append(t, s, 100)
	for _, engine := range []reader{spark, pyiceberg} {
		t.Run(engine.String(), func(t *testing.T) {
			s.checkRows(t, engine)
			for _, p := range adoptedOther[0].probes() {
				s.checkProbe(t, engine, adoptedOther[0], p)
			}
		})
	}
}

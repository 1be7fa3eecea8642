package interop

import (
	"fmt"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lakekit/lakekit/maintenance"
)

// readers are the engines that read every column of these tests.
var readers = []reader{spark, pyiceberg, duckdb, icebergGo{}}

// written returns a table in which lakekit has put each of the dataset's values once, in one commit.
func written(t *testing.T, name string, d dataset) (lakekit, *sample) {
	t.Helper()
	lake := newLake(t, "sqlite")
	ours := connect(t, lake)
	s := ours.create(t, tableRef{lake, name}, d, nil)
	ours.append(t, s, d.cycle())
	return ours, s
}

func eachReader(t *testing.T, test func(*testing.T, reader)) {
	for _, engine := range readers {
		t.Run(engine.String(), func(t *testing.T) { test(t, engine) })
	}
}

func TestNullAndZeroAreDifferentPartitions(t *testing.T) {
	t.Parallel()
	n := field{name: "n", kind: "int", values: []string{"0", "5"}, transform: "identity(%s)"}
	ours, s := written(t, "edges.zero", dataset{n})
	plan := must(maintenance.PlanCompaction(t.Context(), ours.open(t, s.tableRef), maintenance.CompactOptions{Force: true}))(t)
	if report := must(plan.Run(t.Context()))(t); report.AddedFiles != 3 {
		t.Errorf("compaction gave %+v, want a file for each partition", report)
	}
	eachReader(t, func(t *testing.T, engine reader) {
		for _, p := range []probe{n.probeAt("is null", 0), n.probeAt("=", 0), n.probeAt("=", 1)} {
			if got := s.checkProbe(t, engine, n, p); len(got.Rows) != 1 {
				t.Errorf("%v found %d rows, want 1", p.predicate, len(got.Rows))
			}
		}
	})
}

func TestOddNamesAndPartitionValuesComeBack(t *testing.T) {
	t.Parallel()
	zone := field{name: "2nd.zone", kind: "string", transform: "identity(%s)", values: []string{
		"", "..", "5%#", "a/b", "k=a:b?", "null", "x y+z", strings.Repeat("é", 300),
	}}
	ours, s := written(t, "edges.my t", dataset{zone})

	folder := must(ours.open(t, s.tableRef).Entry(t.Context()))(t).Metadata.Location
	for _, task := range ours.plan(t, s.tableRef).Tasks {
		if !strings.HasPrefix(path.Clean(task.Path), path.Clean(folder)+"/") {
			t.Errorf("%s is outside the table's folder %s", task.Path, folder)
		}
	}
	eachReader(t, func(t *testing.T, engine reader) {
		s.checkFilters(t, engine)
	})

	for _, engine := range []remote{spark, pyiceberg} {
		t.Run("from "+engine.name, func(t *testing.T) {
			short := zone // the peers put a whole value in a folder's name
			short.values = zone.values[:len(zone.values)-1]
			theirs := engine.create(t, tableRef{s.lake, "edges.my " + engine.name}, dataset{short}, map[string]string{})
			engine.append(t, theirs, theirs.data.cycle())
			theirs.checkFilters(t, ours)
		})
	}
}

func TestEmptyValuesAreNotNull(t *testing.T) {
	t.Parallel()
	flat := dataset{
		{name: "n", kind: "long", values: []string{"0"}},
		{name: "text", kind: "string", values: []string{""}},
		{name: "zero", kind: "double", values: []string{"-0", "0", "NaN"}},
	}
	for _, d := range []dataset{flat, {{name: "numbers", kind: "list<int>", values: []string{`[]`, `[null, 1]`}}}} {
		_, s := written(t, "edges.empty", d)
		eachReader(t, func(t *testing.T, engine reader) { s.checkRows(t, engine) })
	}
}

// Such a column outgrows its dictionary, and spans many pages beside one that does not.
func TestManyDistinctStringsComeBack(t *testing.T) {
	t.Parallel()
	many := field{name: "many", kind: "string"}
	for i := range 200_000 {
		many.values = append(many.values, fmt.Sprintf("value %06d", i))
	}
	_, s := written(t, "edges.strings", dataset{many, {name: "few", kind: "boolean", values: []string{"false", "true"}}})
	eachReader(t, func(t *testing.T, engine reader) {
		s.checkRows(t, engine)
		s.checkProbe(t, engine, many, many.probeAt("=", 123_456))
	})
}

// Iceberg Java 1.9 puts a length before a partition value of type fixed, so its manifest is not valid Avro.
func TestJavasMalformedManifestIsRefused(t *testing.T) {
	t.Parallel()
	lake := newLake(t, "sqlite")
	s := java.create(t, tableRef{lake, "edges.fixed"}, partitioned("identity(%s)", "fixed"), map[string]string{})
	java.append(t, s, s.data.cycle())
	_, err := connect(t, lake).open(t, s.tableRef).Scan().Plan(t.Context())
	if err == nil || !strings.Contains(err.Error(), "-m0.avro") {
		t.Errorf("got %v, want an error that names the manifest", err)
	}
}

func TestInt96TimestampsKeepTheirDay(t *testing.T) {
	t.Parallel()
	at := field{name: "at", kind: "timestamp", values: []string{"1969-12-31T23:59:59.999999", "3000-01-02T03:04:05.678901"}}
	file := filepath.Join(t.TempDir(), "int96.parquet")
	python.call(t, "pyarrow.write_int96", args{"path": file, "times": at.values}, nil)

	dir, lake := workspace(t)
	lakectl(t, dir, "append", "edges.int96", file, "--create")
	s := &sample{tableRef: tableRef{lake, "edges.int96"}, data: dataset{at}, rows: len(at.values)}
	eachReader(t, func(t *testing.T, engine reader) { s.checkRows(t, engine) })
}

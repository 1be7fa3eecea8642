package interop

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

type object = map[string]any

// metadataFile returns the path and the content of a table's current metadata.
func (l lakekit) metadataFile(t *testing.T, ref tableRef) (path string, content object) {
	path = strings.TrimPrefix(must(l.open(t, ref).Entry(t.Context()))(t).Location, "file:")
	decoder := json.NewDecoder(bytes.NewReader(must(os.ReadFile(path))(t)))
	decoder.UseNumber()
	check(t, decoder.Decode(&content))
	return path, content
}

func TestAnAppendKeepsBranchesStatisticsAndUnknownKeys(t *testing.T) {
	t.Parallel()
	ours, s := written(t, "shared.kept", numbers)
	sparkSQL(t, s.tableRef, "alter table default.shared.kept create branch audit retain 30 days with snapshot retention 5 snapshots 2 days")
	sparkSQL(t, s.tableRef, "alter table default.shared.kept create or replace branch main with snapshot retention 7 snapshots")
	sparkSQL(t, s.tableRef, "call default.system.compute_table_stats('shared.kept')")

	// Keys that a later version of the format might add. A new connection has not cached the file.
	path, before := ours.metadataFile(t, s.tableRef)
	first := func(list string) object { return before[list].([]any)[0].(object) }
	refs := before["refs"].(object)
	for _, place := range []object{before, first("snapshots"), first("statistics"), first("schemas"), refs["audit"].(object), refs["main"].(object)} {
		place["x-later"] = object{"digits": json.Number("12345678901234567890")}
	}
	check(t, os.WriteFile(path, must(json.Marshal(before))(t), 0o600))
	check(t, os.RemoveAll(filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".crc"))) // Hadoop's checksum
	ours = connect(t, s.lake)
	ours.append(t, s, 2)

	_, after := ours.metadataFile(t, s.tableRef)
	if refs["audit"].(object)["max-ref-age-ms"] == nil || refs["main"].(object)["min-snapshots-to-keep"] == nil {
		t.Fatalf("Spark set no retention: %v", refs)
	}
	refs["main"].(object)["snapshot-id"] = after["current-snapshot-id"]
	after["snapshots"] = after["snapshots"].([]any)[:1]
	for _, key := range []string{"x-later", "refs", "statistics", "snapshots", "schemas", "properties"} {
		if diff := cmp.Diff(before[key], after[key]); diff != "" {
			t.Errorf("%s changed (-before +after):\n%s", key, diff)
		}
	}
	must(os.Stat(strings.TrimPrefix(first("statistics")["statistics-path"].(string), "file:")))(t)
	s.checkRows(t, spark)
}

package maintenance_test

import (
	"maps"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/internal/testenv"
	"github.com/lakekit/lakekit/maintenance"
	"github.com/lakekit/lakekit/table"
)

// Some of these tables were edited by hand after their engine wrote them. What that
// broke must be found, and nothing else.
func TestTablesOfOtherEnginesRaiseNoFalseAlarm(t *testing.T) {
	t.Chdir(testenv.SharedData(t, "foreign-tables"))
	edited := map[string]map[maintenance.FaultKind]int{
		// Data files were swapped for smaller ones without the partition columns.
		"hive_partitioned_table": {"size": 6}, "partition_bigint": {"size": 2}, "partition_binary": {"size": 2},
		"partition_bool": {"size": 2}, "partition_decimal_bigint": {"size": 10}, "partition_decimal_smallint": {"size": 2},
		"partition_double": {"size": 2}, "partition_time": {"size": 2}, "partition_timestamptz": {"size": 2},
		"mytable":  {"missing": 1}, // an old manifest list
		"merch_v1": {"count": 2},   // a list has 4 rows in 0 added files
	}
	expected := strings.TrimSpace(string(tabletest.Must(os.ReadFile("expected.tsv"))(t)))
	for _, line := range strings.Split(expected, "\n")[1:] {
		location, _, _ := strings.Cut(line, "\t")
		tb := tabletest.Must(table.OpenFile(t.Context(), location))(t)
		report := tabletest.Must(maintenance.Verify(t.Context(), tb, maintenance.VerifyOptions{ReadData: true}))(t)
		found := map[maintenance.FaultKind]int{}
		for _, f := range report.Faults {
			found[f.Kind]++
		}
		if name := path.Base(path.Dir(path.Dir(location))); !maps.Equal(found, edited[name]) || report.RowsRead == 0 {
			t.Errorf("%s: read %d rows, and found %v: %q", name, report.RowsRead, found, report.Faults)
		}
	}
}

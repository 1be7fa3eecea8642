package maintenance_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/maintenance"
	"github.com/lakekit/lakekit/storage"
	"github.com/lakekit/lakekit/table"
)

// This budget gives shares of 256 files. One partition fills two and starts a third, which
// it has in common with the others.
func TestCompactionTakesAShareAtATime(t *testing.T) {
	for _, version := range []int{2, 3} {
		lake := tabletest.NewLake(t, catalog.Store(tabletest.Phantoms{Store: storage.New(nil)}))
		tb := lake.Create("a.t", "id long, p int", table.PartitionBy("p"), table.FormatVersion(version), table.MemoryBudget(4<<20),
			table.Properties(map[string]string{"commit.manifest.target-size-bytes": "16384", "write.delete.mode": "merge-on-read"}))
		tb.Add("1|0", "2|0")
		lake.AddPhantoms(tb, 512)
		for id := range 2 {
			tb.Add(fmt.Sprint(10+id, "|1"), "20|1", fmt.Sprint(10+id, "|2"))
		}
		tabletest.Must(tb.Delete(t.Context(), table.Where("id = 20")))(t)
		want := slices.Sorted(slices.Values(tb.Rows()))

		plan := tabletest.Must(maintenance.PlanCompaction(t.Context(), tb.Table, maintenance.CompactOptions{Full: true}))(t)
		for _, g := range plan.Groups {
			if g.Files > 256 {
				t.Errorf("version %d: a group has %d files", version, g.Files)
			}
		}
		report := tabletest.Must(plan.Run(t.Context()))(t)
		left := tabletest.Must(tb.Scan().Plan(t.Context()))(t)
		if left.Files != 3 || left.DeleteFiles != 0 || plan.DeleteFiles == 0 || report.RemovedDeleteFiles != plan.DeleteFiles || report.Commits < 3 {
			t.Errorf("version %d: %+v left %+v", version, report, left.Pruning)
		}
		if got := slices.Sorted(slices.Values(tb.Rows())); !slices.Equal(got, want) {
			t.Errorf("version %d: %d rows became %d", version, len(want), len(got))
		}
	}
}

package maintenance_test

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/maintenance"
	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/snapshot"
	"github.com/lakekit/lakekit/table"
)

var manifestsOfAFewFiles = table.Properties(map[string]string{metadata.ManifestTargetSize.Key: "7000"})

// manifestsTable has appends that each touch every one of twelve partitions.
func manifestsTable(t *testing.T, appends int, opts ...table.Option) tabletest.Table {
	tb := tabletest.NewLake(t).Create("db.t", "id long, day int", append(opts, table.PartitionBy("bucket(1, id), day"))...)
	for i := range appends {
		var rows []string
		for day := range 12 {
			rows = append(rows, fmt.Sprint(100*i+day, "|", day), fmt.Sprint(100*i+50+day, "|", day))
		}
		tb.Add(rows...)
	}
	return tb
}

func manifestsPlan(tb tabletest.Table) *maintenance.ManifestPlan {
	return tabletest.Must(maintenance.PlanManifests(tb.T.Context(), tb.Table, maintenance.ManifestOptions{}))(tb.T)
}

// manifestsOf returns main's manifests, and its live entries by path.
func manifestsOf(tb tabletest.Table) ([]manifest.File, map[string]manifest.Entry) {
	t := tb.T
	entry := tabletest.Must(tb.Entry(t.Context()))(t)
	head := tabletest.Must(entry.Metadata.Head(metadata.Main))(t)
	entries := map[string]manifest.Entry{}
	for e, err := range snapshot.LiveEntries(t.Context(), entry.Files, entry.Metadata, head, nil) {
		e.Status = manifest.Existing
		entries[fmt.Sprint(e.File.Path, e.File.ContentOffset)] = tabletest.Must(e, err)(t)
	}
	return tabletest.Must(snapshot.Manifests(t.Context(), entry.Files, entry.Metadata, head))(t), entries
}

func TestManifestsAreClusteredAndKeepEveryField(t *testing.T) {
	for _, c := range []struct {
		version int
		budget  int64
	}{{2, 0}, {3, 0}, {3, 40 << 10}, {2, 1}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			tb := manifestsTable(t, 4, table.FormatVersion(c.version), table.MemoryBudget(c.budget), manifestsOfAFewFiles)
			tabletest.Must(tb.Delete(t.Context(), table.Where("id in (3, 7)")))(t)
			tabletest.Must(tb.Delete(t.Context(), table.Where("id = 104 or day = 11")))(t)
			rows := tb.Rows()
			_, before := manifestsOf(tb)

			report := tabletest.Must(manifestsPlan(tb).Run(t.Context()))(t)
			list, after := manifestsOf(tb)
			if !reflect.DeepEqual(before, after) {
				t.Errorf("the entries changed from\n%v to\n%v", before, after)
			}
			tb.Expect(table.Where("id >= 0"), rows...)
			data := slices.DeleteFunc(list, func(m manifest.File) bool { return m.Deletes })
			for i := 1; i < len(data); i++ {
				if later, earlier := data[i-1].Partitions[1], data[i].Partitions[1]; earlier.Upper.Int() > later.Lower.Int() {
					t.Errorf("manifests overlap: %v and %v", earlier, later)
				}
			}
			if len(data) < 3 {
				t.Errorf("got %d manifests, too few to show any clustering", len(data))
			}
			if e := tabletest.Must(tb.History(t.Context()))(t)[0]; e.SnapshotID != report.SnapshotID || e.Operation != "replace" ||
				e.TotalRows != int64(len(rows)) || e.RowCounts != (table.RowCounts{}) {
				t.Errorf("history has %+v, after %+v with %d rows", e, report, len(rows))
			}
			if again := manifestsPlan(tb); !again.Empty() {
				t.Errorf("a second run would rewrite %d manifests", again.Rewritten)
			}
		})
	}
}

func TestManifestsInOrderStay(t *testing.T) {
	tb := manifestsTable(t, 4, manifestsOfAFewFiles)
	tabletest.Must(manifestsPlan(tb).Run(t.Context()))(t)
	tb.Add("9000|0", "9001|1")
	if plan := manifestsPlan(tb); plan.Empty() || plan.Rewritten > 2 || plan.Manifests < 4 {
		t.Errorf("would rewrite %d of %d manifests, want the new one and the one that it overlaps", plan.Rewritten, plan.Manifests)
	}
}

func TestManifestsGiveRowIDsAfterAnUpgrade(t *testing.T) {
	for _, commitBetween := range []bool{false, true} {
		tb := manifestsTable(t, 3)
		plan := manifestsPlan(tb)
		tabletest.Must(tb.Alter(t.Context(), table.UpgradeFormat(3)))(t)
		var before map[string]manifest.Entry
		if commitBetween {
			tb.Add("9000|0")
			_, before = manifestsOf(tb)
		}
		if report := tabletest.Must(plan.Run(t.Context()))(t); report.Replaced != 3 {
			t.Errorf("got %+v", report)
		}
		if _, after := manifestsOf(tb); commitBetween && !reflect.DeepEqual(before, after) {
			t.Error("row IDs changed")
		}
		tb.Add("9001|0")
		ids := tb.Rows(table.Select("_row_id"))
		if slices.Sort(ids); slices.Contains(ids, "NULL") || len(slices.Compact(slices.Clone(ids))) != len(ids) {
			t.Errorf("row IDs are missing or repeat: %v", ids)
		}
	}
}

func TestManifestsBesideAppendsMergesAndDeletes(t *testing.T) {
	// Each rival commits after the manifests were written, and before their commit.
	var rival func()
	tb := manifestsTable(t, 3, table.OnProgress(func(p table.Progress) {
		if run := rival; run != nil && p.Total > 0 && p.Done == p.Total {
			rival = nil
			run()
		}
	}))
	for _, c := range []struct {
		name     string
		rival    func()
		replaced int
	}{
		{"append", func() { tb.Add("9000|0") }, 3},
		{"delete", func() { tabletest.Must(tb.Delete(t.Context(), table.Where("id = 9000")))(t) }, 3},
		{"merge", func() {
			for i := range 12 {
				tb.Add(fmt.Sprint(9100+i, "|0"))
			}
		}, 0},
	} {
		if c.name != "append" {
			tb.Add("8000|1")
			tb.Add("8001|2")
		}
		var want []string
		plan := manifestsPlan(tb)
		rival = func() { c.rival(); want = tb.Rows() }
		if report := tabletest.Must(plan.Run(t.Context()))(t); report.Replaced != c.replaced || want == nil {
			t.Errorf("%s: got %+v of a plan for %d, want %d replaced", c.name, report, plan.Rewritten, c.replaced)
		}
		tb.Expect(table.Where("id >= 0"), want...)
	}
}

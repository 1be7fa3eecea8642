package maintenance_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/faults"
	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/maintenance"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/storage"
	"github.com/lakekit/lakekit/storage/storagetest"
	"github.com/lakekit/lakekit/table"
)

// maintainWorld has tables with these properties, each with six commits and an orphan, a week later.
func maintainWorld(t *testing.T, tables map[string]map[string]string) (*faults.World, catalog.Catalog) {
	world := &faults.World{Files: new(storagetest.Memory)}
	cat := tabletest.Must(world.Start(t.Context(), "maintainer"))(t).Catalog
	for name, properties := range tables {
		tb := tabletest.Table{T: t, Table: tabletest.Must(table.Create(t.Context(), cat, name, tabletest.Must(schema.Parse("n int"))(t), table.Properties(properties)))(t)}
		for n := range 6 {
			tb.Add(fmt.Sprint(n))
		}
		folder := tabletest.Must(tb.Entry(t.Context()))(t).Metadata.DataLocation()
		tabletest.Must(0, storage.WriteAll(t.Context(), world.Files, storage.Join(folder, "orphan.parquet"), []byte("x")))(t)
	}
	time.Sleep(7 * 24 * time.Hour)
	return world, cat
}

func maintainWant(t *testing.T, report maintenance.MaintainReport, want ...string) {
	t.Helper()
	var got []string
	for _, tb := range report.Tables {
		var line strings.Builder
		line.WriteString(tb.Table)
		for _, step := range tb.Steps {
			line.WriteString(", " + string(step.Status))
		}
		got = append(got, line.String())
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q, from %+v", got, want, report)
	}
}

func TestMaintainFollowsEachTablesProperties(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		world, cat := maintainWorld(t, map[string]map[string]string{
			"a.plain":     nil,
			"a.manifests": {maintenance.MaintainSkipProperty: "compact, orphans", "commit.manifest.min-count-to-merge": "6"},
			"a.b.long":    {"history.expire.max-snapshot-age-ms": "9999999999"},
			"a.shared":    {"gc.enabled": "false"},
			"ab.other":    nil,
		})
		before := world.Files.Locations()
		planned := tabletest.Must(maintenance.Maintain(t.Context(), cat, "a.plain", maintenance.MaintainOptions{DryRun: true}))(t)
		if maintainWant(t, planned, "a.plain, planned, planned, planned, not needed"); !slices.Equal(before, world.Files.Locations()) {
			t.Error("a dry run changed files")
		}
		report := tabletest.Must(maintenance.Maintain(t.Context(), cat, "a", maintenance.MaintainOptions{}))(t)
		slices.SortFunc(report.Tables, func(a, b maintenance.MaintainedTable) int { return strings.Compare(a.Table, b.Table) })
		maintainWant(t, report, "a.b.long, not needed, done, done, not needed", "a.manifests, done, skipped, skipped, done",
			"a.plain, done, done, done, not needed", "a.shared, skipped, skipped, done, not needed")
		if steps := report.Tables[2].Steps; steps[0].SnapshotsExpired != 5 || steps[1].FilesDeleted != 1 || steps[2].FilesRewritten != 6 || steps[2].FilesWritten != 1 {
			t.Errorf("got %+v", steps)
		}
		var stored maintenance.MaintainReport
		if err := json.Unmarshal(tabletest.Must(json.Marshal(report))(t), &stored); err != nil || !reflect.DeepEqual(stored, report) {
			t.Errorf("stored as %+v, %v", stored, err)
		}

		// The week-old snapshot that the compaction replaced may still have readers.
		maintainWant(t, tabletest.Must(maintenance.Maintain(t.Context(), cat, "a.plain", maintenance.MaintainOptions{}))(t),
			"a.plain, not needed, not needed, not needed, not needed")
		tabletest.Table{T: t, Table: tabletest.Must(table.Open(t.Context(), cat, "a.plain"))(t)}.Expect(table.AllRows(), "0", "1", "2", "3", "4", "5")
		tabletest.Verify(t, cat)
	})
}

func TestMaintainStopsAtItsTimeLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		world, cat := maintainWorld(t, map[string]map[string]string{"a.one": nil, "a.two": nil})
		world.Decide = func(c faults.Call) faults.Fault {
			if c.Op == "Create" && c.Subject == "data/*.parquet" {
				time.Sleep(time.Hour)
			}
			return faults.Fault{}
		}
		report, err := maintenance.Maintain(t.Context(), cat, "", maintenance.MaintainOptions{TimeLimit: time.Minute})
		if !errors.Is(err, maintenance.ErrPartlyMaintained) || report.Stopped != 2 {
			t.Errorf("got %v", err)
		}
		maintainWant(t, report, "a.one, done, done, stopped, stopped", "a.two, done, done, stopped, stopped")
		world.Decide = nil
		maintainWant(t, tabletest.Must(maintenance.Maintain(t.Context(), cat, "", maintenance.MaintainOptions{}))(t),
			"a.one, not needed, not needed, done, not needed", "a.two, not needed, not needed, done, not needed")
		tabletest.Verify(t, cat)
	})
}

func TestOneTablesFailureDoesNotStopMaintain(t *testing.T) {
	l := tabletest.NewLake(t)
	l.Damaged("a.broken")
	broken, whole := l.Create("a.broken", "n int"), l.Create("a.whole", "n int")
	l.Create("a.typo", "n int", table.Properties(map[string]string{maintenance.MaintainSkipProperty: "expiry"}))
	for n := range 5 {
		whole.Add(fmt.Sprint(n))
	}
	path, _ := storage.LocalPath(tabletest.Must(broken.Entry(t.Context()))(t).Location)
	tabletest.Must(0, os.Remove(path))(t)

	report, err := maintenance.Maintain(t.Context(), l.Reopen(), "", maintenance.MaintainOptions{})
	if !errors.Is(err, maintenance.ErrPartlyMaintained) || report.Failed != 2 {
		t.Errorf("got %v", err)
	}
	maintainWant(t, report, "a.broken, failed, failed, failed, failed", "a.typo, failed, failed, failed, failed", "a.whole, not needed, not needed, done, not needed")
	for _, target := range []string{"b", "a.none"} {
		if _, err := maintenance.Maintain(t.Context(), l, target, maintenance.MaintainOptions{}); !errors.Is(err, catalog.ErrNoTable) {
			t.Errorf("%s: got %v", target, err)
		}
	}
}

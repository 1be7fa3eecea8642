package maintenance_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/maintenance"
	"github.com/lakekit/lakekit/table"
)

func purgeTable(l tabletest.Lake) tabletest.Table {
	tb := l.Create("a.t", "id long, k string", table.PartitionBy("k"),
		table.Properties(map[string]string{"write.metadata.previous-versions-max": "2"}))
	for range 4 {
		tb.Add("1|x", "2|x", "3|y")
	}
	tabletest.Must(tb.Delete(tb.T.Context(), table.Where("id = 1")))(tb.T)
	return tb
}

func purgeExpectGone(t *testing.T, l tabletest.Lake, dir string) {
	t.Helper()
	if _, err := os.Stat(dir); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the folder still holds %q", orphanFiles(t, dir))
	}
	if tables := tabletest.Must(l.Tables(t.Context(), ""))(t); len(tables) > 0 {
		t.Errorf("the catalog still has %v", tables)
	}
}

func purgeWhole(l tabletest.Lake, tb tabletest.Table) {
	t, dir := tb.T, orphanFolder(tb)
	t.Helper()
	plan := tabletest.Must(maintenance.PlanPurge(t.Context(), tb.Table))(t)
	files := int64(len(orphanFiles(t, dir)))
	if report := tabletest.Must(plan.Run(t.Context()))(t); plan.Files != files || report.Files != files {
		t.Errorf("of %d files, planned %d and deleted %d", files, plan.Files, report.Files)
	}
	purgeExpectGone(t, l, dir)
}

func TestPurgeLeavesNothing(t *testing.T) {
	l := tabletest.NewLake(t)
	tb := purgeTable(l)
	orphanPlant(t, orphanFolder(tb), 4*orphanDay, "data/lost.parquet", "metadata/version-hint.text", "metadata/.version-hint.text.crc")
	purgeWhole(l, tb)
	purgeWhole(l, l.Create("a.empty", "id long"))
}

func TestPurgeSparesAdoptedAndUnknownFiles(t *testing.T) {
	l := tabletest.NewLake(t)
	source := l.Create("a.source", "id long")
	source.Add("1")
	tb := l.Create("a.t", "id long")
	tabletest.Must(tb.AddFiles(t.Context(), []string{filepath.Join(orphanFolder(source), "data")}))(t)
	dir := orphanFolder(tb)
	orphanPlant(t, dir, 0, "notes.txt", "data/young.parquet")
	report := tabletest.Must(tabletest.Must(maintenance.PlanPurge(t.Context(), tb.Table))(t).Run(t.Context()))(t)
	if left := orphanFiles(t, dir); report.Spared != 1 || report.TooRecent != 1 || !slices.Equal(left, []string{"data/young.parquet", "notes.txt"}) {
		t.Errorf("left %q, and reported %+v", left, report)
	}
	source.Expect(table.Where("id > 0"), "1")
}

func TestPurgeTakesInLateCommits(t *testing.T) {
	l := tabletest.NewLake(t)
	tb := purgeTable(l)
	dir := orphanFolder(tb)
	plan := tabletest.Must(maintenance.PlanPurge(t.Context(), tb.Table))(t)
	tb.Add("9|z")
	tabletest.Must(plan.Run(t.Context()))(t)
	purgeExpectGone(t, l, dir)
}

func TestPurgeSparesATableThatTookTheName(t *testing.T) {
	l := tabletest.NewLake(t)
	plan := tabletest.Must(maintenance.PlanPurge(t.Context(), purgeTable(l).Table))(t)
	orphanCheck(t, l.Rename(t.Context(), catalog.Ident{Namespace: "a", Table: "t"}, catalog.Ident{Namespace: "a", Table: "old"}))
	l.Create("a.t", "id long").Add("1")
	if _, err := plan.Run(t.Context()); !errors.Is(err, catalog.ErrReplaced) {
		t.Errorf("got %v", err)
	}
	l.Open("a.t").Expect(table.Where("id > 0"), "1")
}

func TestPurgeCanBeInterruptedAndRunAgain(t *testing.T) {
	for failAt := 1; failAt <= 2; failAt++ { // among the contents, and among the indexes
		l, store := orphanLake(t)
		tb := purgeTable(l)
		dir, deletes := orphanFolder(tb), 0
		store.delete = func() error {
			if deletes++; deletes == failAt {
				return errors.New("the power is cut")
			}
			return nil
		}
		report, err := tabletest.Must(maintenance.PlanPurge(t.Context(), tb.Table))(t).Run(t.Context())
		tabletest.WantError(t, err, "partly purged", "the power is cut")
		if _, err := tb.Append(t.Context(), tabletest.TextRows("5|x")); !errors.Is(err, catalog.ErrNoTable) {
			t.Errorf("a writer got %v", err)
		}
		names := tabletest.Must(maintenance.UnfinishedPurges(t.Context(), l, catalog.Ident{Namespace: "a", Table: "t"}))(t)
		if !slices.Equal(names, []string{report.Unfinished}) {
			t.Fatalf("found %q, want %s", names, report.Unfinished)
		}
		tabletest.Must(tabletest.Must(maintenance.PlanPurge(t.Context(), l.Reopen().Open(names[0]).Table))(t).Run(t.Context()))(t)
		purgeExpectGone(t, l, dir)
	}
}

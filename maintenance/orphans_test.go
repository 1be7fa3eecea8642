package maintenance_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/maintenance"
	"github.com/lakekit/lakekit/storage"
	"github.com/lakekit/lakekit/table"
)

const orphanDay = 24 * time.Hour

func orphanPath(location string) string {
	path, _ := storage.LocalPath(location)
	return path
}

func orphanFolder(tb tabletest.Table) string {
	return orphanPath(tabletest.Must(tb.Entry(tb.T.Context()))(tb.T).Metadata.Location)
}

func orphanCheck(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// orphanFiles lists the files below a folder, by their relative names.
func orphanFiles(t *testing.T, dir string) (names []string) {
	t.Helper()
	orphanCheck(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			names = append(names, name)
		}
		return err
	}))
	return names
}

// orphanPlant writes files, and then makes everything in the folder as old as age.
func orphanPlant(t *testing.T, dir string, age time.Duration, names ...string) {
	t.Helper()
	for _, name := range names {
		path := filepath.Join(dir, name)
		orphanCheck(t, os.MkdirAll(filepath.Dir(path), 0o777))
		orphanCheck(t, os.WriteFile(path, []byte("stray"), 0o666))
	}
	for _, name := range orphanFiles(t, dir) {
		orphanCheck(t, os.Chtimes(filepath.Join(dir, name), time.Time{}, time.Now().Add(-age)))
	}
}

func orphanSweep(t *testing.T, tb *table.Table) (maintenance.OrphanReport, error) {
	plan, err := maintenance.PlanOrphans(t.Context(), tb, maintenance.OrphanOptions{})
	if err != nil {
		return maintenance.OrphanReport{}, err
	}
	return plan.Run(t.Context())
}

// orphanExpect sweeps, and checks that exactly some files left the folder.
func orphanExpect(tb tabletest.Table, dir string, want ...string) maintenance.OrphanReport {
	t := tb.T
	t.Helper()
	before := orphanFiles(t, dir)
	report := tabletest.Must(orphanSweep(t, tb.Table))(t)
	after := orphanFiles(t, dir)
	gone := slices.DeleteFunc(before, func(name string) bool { return slices.Contains(after, name) })
	if slices.Sort(gone); !slices.Equal(gone, slices.Sorted(slices.Values(want))) || report.Files != int64(len(want)) {
		t.Errorf("deleted %q and reported %d, want %q", gone, report.Files, want)
	}
	return report
}

// orphanRefused checks that a sweep stops for a reason, with an old stray file left in place.
func orphanRefused(tb tabletest.Table, reason error, words ...string) {
	t, dir := tb.T, orphanFolder(tb)
	t.Helper()
	orphanPlant(t, dir, 4*orphanDay, "data/stray.parquet")
	before := orphanFiles(t, dir)
	_, err := orphanSweep(t, tb.Table)
	if !errors.Is(err, reason) {
		t.Errorf("orphans: got %v, want %v", err, reason)
	}
	tabletest.WantError(t, err, words...)
	if after := orphanFiles(t, dir); !slices.Equal(before, after) {
		t.Errorf("the files were %q, and are %q", before, after)
	}
}

func TestOrphansAreOldUnreachedFilesOfIcebergsSort(t *testing.T) {
	tb := tabletest.NewLake(t).Create("a.t", "id long, k string", table.PartitionBy("k"))
	rows := []string{"1|a:b", "2|a%3Ab", "3|é ü/x"}
	tb.Add(rows...)
	tb.Add("4|gone")
	tabletest.Must(tb.Delete(t.Context(), table.Where("id = 4")))(t) // an old snapshot still has it
	dir := orphanFolder(tb)
	orphans := []string{
		"data/k=a%3Ab/lost.parquet", "data/k=a%3Ab/.lost.parquet.crc", "data/_p=1/x.tmp", "old-data/x.parquet",
		"metadata/lost-m0.avro", "metadata/00002-torn.metadata.json",
	}
	orphanPlant(t, dir, 73*time.Hour, append([]string{
		"metadata/version-hint.text", "metadata/.version-hint.text.crc", "metadata/lakekit-waiting",
		"README.md", "data/_SUCCESS", "_checkpoint/state.parquet", "data/.staging/x.parquet",
	}, orphans...)...)
	orphanPlant(t, filepath.Join(dir, "data/k=young"), 71*time.Hour, "uploaded.parquet")

	plan := tabletest.Must(maintenance.PlanOrphans(t.Context(), tb.Table, maintenance.OrphanOptions{}))(t)
	if plan.Files != 6 || plan.Bytes != 30 || plan.TooRecent != 1 || plan.Listed != int64(len(orphanFiles(t, dir))) {
		t.Errorf("planned %+v", plan.OrphanReport)
	}
	orphanExpect(tb, dir, orphans...)
	orphanExpect(tb, dir)
	tb.Expect(table.Where("id > 0"), rows...)

	plan = tabletest.Must(maintenance.PlanOrphans(t.Context(), tb.Table, maintenance.OrphanOptions{OlderThan: orphanDay}))(t)
	if plan.Files != 1 {
		t.Errorf("at a day, planned %+v", plan.OrphanReport)
	}
}

func TestOrphansUnderADayOldAreRefused(t *testing.T) {
	tb := tabletest.NewLake(t).Create("a.t", "id long")
	for _, age := range []time.Duration{-orphanDay, time.Nanosecond, orphanDay - time.Second} {
		if _, err := maintenance.PlanOrphans(t.Context(), tb.Table, maintenance.OrphanOptions{OlderThan: age}); !errors.Is(err, maintenance.ErrOrphanAge) {
			t.Errorf("%v: got %v", age, err)
		}
	}
}

package interop

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/lakekit/lakekit/maintenance"
)

// verify looks at every file of a table, through a connection that has cached none.
func verify(t *testing.T, ref tableRef) {
	t.Helper()
	report := must(maintenance.Verify(t.Context(), connect(t, ref.lake).open(t, ref), maintenance.VerifyOptions{ReadData: true}))(t)
	for _, fault := range report.Faults {
		t.Errorf("verify: %+v", fault)
	}
}

// after takes a step of maintenance, which must leave the table whole and its rows as they were, for lakekit and others.
func (l *ledger) after(name string, step func(), others ...reader) {
	l.t.Helper()
	step()
	l.ours = connect(l.t, l.lake) // with nothing cached
	verify(l.t, l.tableRef)
	for _, engine := range append(others, l.ours) {
		l.checkRows(engine)
	}
	if l.t.Failed() {
		l.t.Fatal("that was after " + name)
	}
}

func (l *ledger) call(engine remote, procedure string, arguments ...string) {
	l.t.Helper()
	engine.sql(l.t, l.tableRef, "call default.system.%s(%s)", procedure, strings.Join(append(arguments, "table => '"+l.name+"'"), ", "))
}

// compact must leave one file in each partition.
func (l lakekit) compact(t *testing.T, ref tableRef) {
	t.Helper()
	must(must(maintenance.PlanCompaction(t.Context(), l.open(t, ref), maintenance.CompactOptions{}))(t).Run(t.Context()))(t)
	filled := map[string]bool{}
	for _, task := range l.plan(t, ref).Tasks {
		if filled[task.Partition.Key()] || len(task.Deletes) > 0 {
			t.Errorf("compaction left deletes, or several files, in the partition %v", task.Partition)
		}
		filled[task.Partition.Key()] = true
	}
}

func (l *ledger) compact() { l.ours.compact(l.t, l.tableRef) }

func (l *ledger) rewriteManifests() {
	l.t.Helper()
	ctx, before := l.t.Context(), l.ours.plan(l.t, l.tableRef).Manifests
	must(must(maintenance.PlanManifests(ctx, l.table(), maintenance.ManifestOptions{}))(l.t).Run(ctx))(l.t)
	if now := l.ours.plan(l.t, l.tableRef).Manifests; now >= before {
		l.t.Errorf("%d manifests became %d", before, now)
	}
}

func (l *ledger) expire(retain int) {
	l.t.Helper()
	ctx := l.t.Context()
	must(must(maintenance.PlanExpiry(ctx, l.table(), maintenance.ExpireOptions{OlderThan: time.Now(), RetainLast: retain}))(l.t).Run(ctx))(l.t)
}

func (l *ledger) removeOrphans() {
	l.t.Helper()
	ctx := l.t.Context()
	must(must(maintenance.PlanOrphans(ctx, l.table(), maintenance.OrphanOptions{}))(l.t).Run(ctx))(l.t)
}

func (l *ledger) folder() string {
	metadataFile, _ := l.ours.metadataFile(l.t, l.tableRef)
	return filepath.Dir(filepath.Dir(metadataFile))
}

// files lists the table's folder, but for Hadoop's checksums.
func (l *ledger) files() (paths []string) {
	check(l.t, filepath.WalkDir(l.folder(), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && filepath.Ext(path) != ".crc" {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

func (l *ledger) checkFiles(extension string, want int) {
	l.t.Helper()
	if got := slices.DeleteFunc(l.files(), func(path string) bool { return filepath.Ext(path) != extension }); len(got) != want {
		l.t.Errorf("want %d %s files, got %v", want, extension, got)
	}
}

// checkSweep leaves a stray file and makes all files old. The removal of orphans must take that one alone, which also
// shows that whoever maintained the table before left nothing behind.
func (l *ledger) checkSweep(removeOrphans func()) {
	l.t.Helper()
	want, lastWeek := l.files(), time.Now().AddDate(0, 0, -7)
	check(l.t, os.WriteFile(filepath.Join(l.folder(), "data", "stray.parquet"), []byte("PAR1"), 0o600))
	for _, path := range l.files() {
		check(l.t, os.Chtimes(path, lastWeek, lastWeek))
	}
	removeOrphans()
	if diff := cmp.Diff(want, l.files()); diff != "" {
		l.t.Errorf("files after the removal of orphans (-want +got):\n%s", diff)
	}
}

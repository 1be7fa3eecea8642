package ingest_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/ingest"
	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/maintenance"
	"github.com/lakekit/lakekit/storage"
	"github.com/lakekit/lakekit/table"
)

// dropZone is a folder, and the table a.t that it feeds.
type dropZone struct {
	tabletest.Table
	lake   tabletest.Lake
	folder ingest.Folder
}

func newDropZone(t *testing.T) *dropZone {
	lake := tabletest.NewLake(t)
	return &dropZone{lake.Create("a.t", "id long"), lake, ingest.Folder{Location: t.TempDir()}}
}

func (z *dropZone) path(name string) string { return filepath.Join(z.folder.Location, name) }

func (z *dropZone) drop(name, id string) {
	tabletest.Must(0, os.WriteFile(z.path(name), []byte("id\n"+id+"\n"), 0o666))(z.T)
}

func outcomes(p ingest.Pass) string {
	var text strings.Builder
	fmt.Fprint(&text, p.Known, " known")
	for _, f := range p.Files {
		fmt.Fprint(&text, ", ", f.Name, " ", f.Status)
	}
	return text.String()
}

func (z *dropZone) ingest(want string, opts ...table.Option) {
	z.T.Helper()
	p, err := z.folder.Ingest(z.T.Context(), z.lake, "a.t", opts...)
	if left := p.Count(ingest.FileFailed)+p.Count(ingest.FileChanged) > 0; outcomes(p) != want || left != (err != nil) || left != errors.Is(err, ingest.ErrFilesLeft) {
		z.T.Fatalf("got %s %v (%v), want %s", outcomes(p), p.Files, err, want)
	}
}

func (z *dropZone) holds(ids ...string) {
	z.T.Helper()
	z.Expect(table.Where("id > 0"), ids...)
}

func TestFolderThroughHistory(t *testing.T) {
	z, ctx := newDropZone(t), t.Context()
	var heads []int64
	for i, want := range []string{"0 known, 1.csv loaded", "1 known, 2.csv loaded", "2 known, 3.csv loaded"} {
		z.drop(fmt.Sprint(i+1, ".csv"), fmt.Sprint(i+1))
		z.ingest(want)
		heads = append(heads, tabletest.Must(z.Scan().Snapshot(ctx))(t).ID)
	}
	tabletest.Must(z.Rollback(ctx, table.AtSnapshot(heads[0])))(t)
	z.ingest("1 known, 2.csv loaded, 3.csv loaded")
	tabletest.Must(z.Rollback(ctx, table.AtSnapshot(heads[1])))(t) // onto the line that was left
	z.ingest("2 known, 3.csv loaded")
	z.holds("1", "2", "3")

	tabletest.Must(z.Revert(ctx, heads[1]))(t)
	tabletest.Must(z.Delete(ctx, table.Where("id = 1")))(t)
	z.Add("9")
	for _, name := range tabletest.Must(z.lake.Tables(ctx, ""))(t) {
		tb := z.lake.Open(name.String()).Table
		tabletest.Must(tabletest.Must(maintenance.PlanCompaction(ctx, tb, maintenance.CompactOptions{Full: true}))(t).Run(ctx))(t)
		tabletest.Must(tabletest.Must(maintenance.PlanExpiry(ctx, tb, maintenance.ExpireOptions{MaxSnapshots: 1}))(t).Run(ctx))(t)
		tabletest.Must(maintenance.PlanOrphans(ctx, tb, maintenance.OrphanOptions{}))(t)
	}
	z.ingest("3 known")
	z.holds("3", "9")
}

func TestFolderOnABranch(t *testing.T) {
	for _, mainMoves := range []bool{false, true} {
		z, audit := newDropZone(t), table.OnBranch("audit")
		z.drop("1.csv", "1")
		z.ingest("0 known, 1.csv loaded")
		tabletest.Must(z.CreateBranch(t.Context(), table.Ref{Name: "audit"}))(t)
		z.drop("2.csv", "2")
		z.ingest("1 known, 2.csv loaded", audit)
		z.ingest("1 known, 2.csv loaded", table.DryRun())
		want := []string{"1", "2"}
		if mainMoves {
			z.Add("9")
			want = append(want, "9")
		}
		tabletest.Must(z.Publish(t.Context(), "audit"))(t)
		z.ingest("2 known")
		z.holds(want...)

		z.drop("3.csv", "3")
		z.ingest("2 known, 3.csv loaded", audit)
		z.ingest("2 known, 3.csv loaded")
		if _, err := z.Publish(t.Context(), "audit"); !errors.Is(err, catalog.ErrConflict) {
			t.Errorf("publishing a file that main has: got %v", err)
		}
	}
}

type openCounter struct {
	storage.Store
	opens atomic.Int64
}

func (s *openCounter) Open(ctx context.Context, location string, size int64) (storage.File, error) {
	s.opens.Add(1)
	return s.Store.Open(ctx, location, size)
}

func TestFolderTellsAChangeFromATouchOrACopy(t *testing.T) {
	z, store := newDropZone(t), &openCounter{Store: storage.New(nil)}
	z.folder.Options.Store = store
	z.drop("1.csv", "1")
	z.drop("2.csv", "2")
	z.ingest("0 known, 1.csv loaded, 2.csv loaded")
	z.drop("2.csv", "3")
	for _, name := range []string{"1.csv", "2.csv"} {
		tabletest.Must(0, os.Chtimes(z.path(name), time.Time{}, time.Unix(1e9, 0)))(t)
	}
	for _, want := range []int64{2, 0} {
		store.opens.Store(0)
		if z.ingest("1 known, 2.csv changed"); store.opens.Load() != want {
			t.Errorf("opened %d files, want %d", store.opens.Load(), want)
		}
	}
	z.folder.Reload = []string{"2.csv"}
	z.ingest("1 known, 2.csv loaded")
	z.folder.Reload = nil
	z.ingest("2 known")

	z.folder.Location = t.TempDir()
	z.drop("1.csv", "1")
	z.drop("2.csv", "4")
	z.ingest("0 known, 1.csv skipped, 2.csv loaded")
	z.holds("1", "2", "3", "4")
}

func TestFolderLoadsAroundBadFiles(t *testing.T) {
	z := newDropZone(t)
	tabletest.Must(z.Alter(t.Context(), table.AddCheck("id < 100")))(t)
	for i, id := range []string{"1", "x", "3", "400", "5"} {
		z.drop(fmt.Sprint(i+1, ".csv"), id)
	}
	z.ingest("0 known, 1.csv loaded, 2.csv failed, 3.csv loaded, 4.csv failed, 5.csv loaded")
	z.drop("2.csv", "2")
	z.ingest("3 known, 2.csv loaded, 4.csv failed")
	z.holds("1", "2", "3", "5")
}

func TestFolderSkipsAFileThatChangesWhileItIsRead(t *testing.T) {
	for _, becomes := range []string{"7", "1\n7"} {
		z := newDropZone(t)
		z.drop("1.csv", "1")
		z.drop("2.csv", "2")
		tabletest.Must(0, os.Chtimes(z.path("1.csv"), time.Time{}, time.Unix(1e9, 0)))(t)
		var once sync.Once
		z.folder.Options.OnProgress = func(string, int64, int64) { once.Do(func() { z.drop("1.csv", becomes) }) }
		z.ingest("0 known, 1.csv skipped, 2.csv loaded")
		z.holds("2")
		z.ingest("1 known, 1.csv loaded")
	}
}

func TestWatchWaitsForTwoLooks(t *testing.T) {
	z := newDropZone(t)
	z.drop("1.csv", "1")
	steps := []struct {
		want string
		then func()
	}{
		{"0 known", func() { z.drop("1.csv", "1\n2") }},
		{"0 known", func() { z.drop("bad.csv", "x") }},
		{"0 known, 1.csv loaded", func() {}},
		{"1 known, bad.csv failed", func() {}},
		{"1 known, bad.csv failed", func() { z.drop("bad.csv", "33") }},
		{"1 known", func() {}},
		{"1 known, bad.csv loaded", func() {}},
	}
	for p, err := range z.folder.Watch(t.Context(), z.lake, "a.t", time.Millisecond) {
		if outcomes(p) != steps[0].want {
			t.Fatalf("got %s (%v), want %s", outcomes(p), err, steps[0].want)
		}
		steps[0].then()
		if steps = steps[1:]; len(steps) == 0 {
			break
		}
	}
	z.holds("1", "2", "33")
}

func TestFolderRefusesALedgerThatLacksAnAttempt(t *testing.T) {
	z := newDropZone(t)
	z.drop("1.csv", "1")
	z.ingest("0 known, 1.csv loaded")
	name := catalog.LedgerOf(tabletest.Must(z.Entry(t.Context()))(t).Metadata.UUID)
	tabletest.Must(z.lake.Open(name.String()).Delete(t.Context(), table.AllRows()))(t)
	if _, err := z.folder.Ingest(t.Context(), z.lake, "a.t"); !errors.Is(err, ingest.ErrLedger) {
		t.Errorf("got %v", err)
	}
	z.holds("1")
}

package maintenance_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/maintenance"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/storage"
	"github.com/lakekit/lakekit/table"
)

func orphanPointer(tb tabletest.Table) string {
	return tabletest.Must(tb.Entry(tb.T.Context()))(tb.T).Location
}

// orphanCreate makes a table in folders of its creator's choice, as other engines can.
func orphanCreate(t *testing.T, l tabletest.Lake, name, folder, dataPath string) tabletest.Table {
	staged := tabletest.Must(l.Stage(t.Context(), catalog.Ident{Namespace: "a", Table: name}, metadata.Definition{
		Schema: tabletest.Must(schema.Parse("id long"))(t), Location: folder, Properties: map[string]string{"write.data.path": dataPath},
	}))(t)
	return l.Open(tabletest.Must(l.Commit(t.Context(), staged, catalog.Change{}))(t).Name.String())
}

// orphanStore changes what a listing shows, and what becomes of deletes.
type orphanStore struct {
	storage.Store
	listing func()
	respell func(string) string
	delete  func() error
}

func (s *orphanStore) List(ctx context.Context, folder string) iter.Seq2[storage.Object, error] {
	return func(yield func(storage.Object, error) bool) {
		if during := s.listing; during != nil {
			s.listing = nil
			during()
		}
		for o, err := range s.Store.List(ctx, folder) {
			if s.respell != nil {
				o.Location = s.respell(o.Location)
			}
			if !yield(o, err) {
				return
			}
		}
	}
}

func (s *orphanStore) Delete(ctx context.Context, locations ...string) error {
	if s.delete != nil {
		if err := s.delete(); err != nil {
			return errors.Join(err, s.Store.Delete(ctx, locations[:len(locations)/2]...))
		}
	}
	return s.Store.Delete(ctx, locations...)
}

func orphanLake(t *testing.T) (tabletest.Lake, *orphanStore) {
	store := &orphanStore{Store: storage.New(nil)}
	return tabletest.NewLake(t, catalog.Store(store)), store
}

func TestOrphansMatchSpellingsOrStop(t *testing.T) {
	l, store := orphanLake(t)
	dir := t.TempDir()
	tb := orphanCreate(t, l, "t", dir, "file:"+dir+"/data/k=a%3Ab")
	tb.Add("1")
	for _, prefix := range []string{"file:/", "/", "file://localhost/", "/./"} {
		store.respell = func(s string) string { return strings.Replace(s, "file:///", prefix, 1) }
		orphanPlant(t, dir, 4*orphanDay, "data/stray.parquet")
		orphanExpect(tb, dir, "data/stray.parquet")
	}
	store.respell = func(s string) string { return strings.Replace(s, "%3A", ":", 1) }
	orphanRefused(tb, maintenance.ErrSpelling, "k=a%3Ab")
}

func TestOrphansStopAtDamage(t *testing.T) {
	for pattern, reason := range map[string]error{"data/*": maintenance.ErrSpelling, "metadata/*-m0.avro": os.ErrNotExist, "metadata/snap-*": os.ErrNotExist} {
		l := tabletest.NewLake(t)
		l.Damaged()
		tb := l.Create("a.t", "id long")
		tb.Add("1")
		orphanCheck(t, os.Remove(tabletest.Must(filepath.Glob(filepath.Join(orphanFolder(tb), pattern)))(t)[0]))
		orphanRefused(tb, reason)
	}
}

func TestOrphansStopWhereALiveFileMayHaveASecondName(t *testing.T) {
	l := tabletest.NewLake(t)
	elsewhere := t.TempDir()
	tb := orphanCreate(t, l, "t", "", elsewhere)
	tb.Add("1")
	orphanSet(tb, "write.data.path", filepath.Join(orphanFolder(tb), "data"))
	orphanPlant(t, orphanFolder(tb), 0, "data/"+orphanFiles(t, elsewhere)[0])
	orphanRefused(tb, maintenance.ErrSpelling, "in another folder")
}

func TestOrphansBehindLinks(t *testing.T) {
	target, link := t.TempDir(), filepath.Join(t.TempDir(), "link")
	orphanCheck(t, os.Symlink(target, link))
	l := tabletest.NewLake(t, catalog.Warehouse(link))
	tb := l.Create("a.t", "id long")
	dir, disk2 := orphanFolder(tb), t.TempDir()
	orphanCheck(t, os.Symlink(disk2, filepath.Join(dir, "data")))
	tb.Add("1")

	// The catalog now spells the pointer without the link, and the manifests with it.
	pointer := strings.Replace(orphanPointer(tb), link, target, 1)
	name := catalog.Ident{Namespace: "a", Table: "t"}
	orphanCheck(t, l.Drop(t.Context(), name))
	tabletest.Must(l.Register(t.Context(), name, pointer))(t)
	tb = l.Reopen(catalog.Warehouse(target)).Open("a.t")
	orphanPlant(t, dir, 4*orphanDay)
	orphanPlant(t, disk2, 4*orphanDay, "stray.parquet")
	orphanExpect(tb, disk2, "stray.parquet")
	tb.Expect(table.Where("id > 0"), "1")
}

func TestOrphansStopInACopiedWarehouse(t *testing.T) {
	l := tabletest.NewLake(t)
	tb := l.Create("a.t", "id long")
	tb.Add("1")
	copied := l
	copied.Dir = t.TempDir()
	orphanCheck(t, os.CopyFS(copied.Dir, os.DirFS(l.Dir)))
	copied = copied.Reopen()
	pointer := strings.Replace(orphanPointer(tb), l.Dir, copied.Dir, 1)
	tb.Add("2") // which the copy's catalog does not know
	orphanRefused(copied.Open("a.t"), maintenance.ErrMoved, copied.Dir)
	if _, err := maintenance.PlanPurge(t.Context(), copied.Open("a.t").Table); !errors.Is(err, maintenance.ErrMoved) {
		t.Errorf("purge: got %v", err)
	}

	other := tabletest.NewLake(t)
	tabletest.Must(other.Register(t.Context(), catalog.Ident{Namespace: "a", Table: "t"}, pointer))(t)
	orphanRefused(other.Open("a.t"), maintenance.ErrMoved)
	if _, err := maintenance.FindMetadata(t.Context(), storage.New(nil), filepath.Dir(orphanPath(pointer))); !errors.Is(err, maintenance.ErrMoved) {
		t.Errorf("recovery: got %v", err)
	}
	orphanExpect(tb, orphanFolder(tb), "data/stray.parquet")
	tb.Expect(table.Where("id > 0"), "1", "2")
}

func TestOrphansStopAtAnotherCatalogsCommits(t *testing.T) {
	tb := tabletest.NewLake(t).Create("a.t", "id long")
	tb.Add("1")
	other := tabletest.NewLake(t)
	tabletest.Must(other.Register(t.Context(), catalog.Ident{Namespace: "a", Table: "t"}, orphanPointer(tb)))(t)
	tb.Add("2")
	orphanRefused(other.Open("a.t"), maintenance.ErrShared, "another catalog")
	tb.Add("3")
	for _, id := range []string{"4", "5", "6"} { // and the second line overtakes the first
		other.Open("a.t").Add(id)
	}
	orphanRefused(other.Open("a.t"), maintenance.ErrShared, "another catalog")
	orphanRefused(tb, maintenance.ErrShared, "another catalog")
}

func TestOrphansOfTablesThatReusedAName(t *testing.T) {
	l := tabletest.NewLake(t)
	l.Create("a.orders", "id long").Add("1")
	orphanCheck(t, l.Rename(t.Context(), catalog.Ident{Namespace: "a", Table: "orders"}, catalog.Ident{Namespace: "a", Table: "old"}))
	l.Create("a.orders", "id long").Add("2")
	orphanCreate(t, l, "orders2", orphanFolder(l.Open("a.orders"))+"2", "").Add("3")
	for i, name := range []string{"a.old", "a.orders", "a.orders2"} {
		tb := l.Open(name)
		orphanPlant(t, filepath.Join(l.Dir, "a"), 4*orphanDay)
		orphanExpect(tb, filepath.Join(l.Dir, "a"))
		tb.Expect(table.Where("id > 0"), fmt.Sprint(i+1))
	}
}

func TestOrphansStopWhereFoldersAreShared(t *testing.T) {
	for name, folders := range map[string]func(dir string) (folder, dataPath string){
		"same folder": func(dir string) (string, string) { return dir, "" },
		"nested":      func(dir string) (string, string) { return filepath.Join(dir, "data", "inner"), "" },
		"data path":   func(dir string) (string, string) { return "", filepath.Join(dir, "data") },
		"by a link": func(dir string) (string, string) {
			link := filepath.Join(t.TempDir(), "link")
			orphanCheck(t, os.Symlink(dir, link))
			return "", link
		},
	} {
		for _, catalogName := range []string{catalog.DefaultName, "second"} {
			t.Run(name+" in "+catalogName, func(t *testing.T) {
				l := tabletest.NewLake(t)
				first := l.Create("a.first", "id long")
				first.Add("1")
				folder, dataPath := folders(orphanFolder(first))
				second := orphanCreate(t, l.Reopen(catalog.Name(catalogName)), "second", folder, dataPath)
				second.Add("2")
				orphanRefused(first, maintenance.ErrShared, "a.second")
				orphanRefused(second, maintenance.ErrShared, "a.first")
				if _, err := maintenance.PlanPurge(t.Context(), first.Table); !errors.Is(err, maintenance.ErrShared) {
					t.Errorf("purge: got %v", err)
				}
			})
		}
	}
}

func TestOrphansStopAtANestedTableOfNoCatalog(t *testing.T) {
	tb := tabletest.NewLake(t).Create("a.t", "id long")
	orphanCreate(t, tabletest.NewLake(t), "inner", filepath.Join(orphanFolder(tb), "inner"), "").Add("1")
	orphanRefused(tb, maintenance.ErrShared, "belongs to another table")
}

func TestOrphansGoOnBesideADamagedTableAndSpareTheCatalog(t *testing.T) {
	l := tabletest.NewLake(t)
	l.Damaged("a.broken")
	broken := orphanCreate(t, l, "broken", t.TempDir(), "")
	orphanCheck(t, os.Remove(orphanPath(orphanPointer(broken))))
	tb := orphanCreate(t, l.Reopen(), "t", l.Dir, l.Dir)
	tb.Add("1")
	orphanPlant(t, l.Dir, 4*orphanDay, "stray.db")
	orphanExpect(tb, l.Dir, "stray.db")
}

func TestOrphansWithGCDisabled(t *testing.T) {
	tb := tabletest.NewLake(t).Create("a.t", "id long")
	orphanPlant(t, orphanFolder(tb), 4*orphanDay, "data/stray.parquet")
	sweep := tabletest.Must(maintenance.PlanOrphans(t.Context(), tb.Table, maintenance.OrphanOptions{}))(t)
	purge := tabletest.Must(maintenance.PlanPurge(t.Context(), tb.Table))(t)
	orphanSet(tb, "gc.enabled", "false")
	_, sweepErr := sweep.Run(t.Context())
	_, purgeErr := purge.Run(t.Context())
	if !errors.Is(sweepErr, maintenance.ErrGCDisabled) || !errors.Is(purgeErr, maintenance.ErrGCDisabled) {
		t.Errorf("got %v and %v", sweepErr, purgeErr)
	}
	orphanRefused(tb, maintenance.ErrGCDisabled)
}

func TestOrphansKeepStatistics(t *testing.T) {
	l := tabletest.NewLake(t)
	tb := l.Create("a.t", "id long")
	id, dir := tb.Add("1").SnapshotID, orphanFolder(tb)
	pointer := orphanPath(orphanPointer(tb))
	statistics := fmt.Sprintf(`{"statistics":[{"snapshot-id":%d,"statistics-path":"file:%s/metadata/a.stats","file-size-in-bytes":5,
		"file-footer-size-in-bytes":1,"blob-metadata":[]}],"partition-statistics":[{"snapshot-id":%[1]d,
		"statistics-path":"%[2]s/metadata/p.parquet","file-size-in-bytes":5}],`, id, dir)
	orphanCheck(t, os.WriteFile(pointer, bytes.Replace(tabletest.Must(os.ReadFile(pointer))(t), []byte("{"), []byte(statistics), 1), 0o666))
	orphanPlant(t, dir, 4*orphanDay, "metadata/a.stats", "metadata/p.parquet", "metadata/replaced.stats")
	tb = l.Reopen().Open("a.t")
	orphanExpect(tb, dir, "metadata/replaced.stats")
	purgeWhole(l, tb)
}

// A write that took days commits while the orphans are being found, or just after.
func TestOrphansSpareWhatIsCommittedMeanwhile(t *testing.T) {
	for _, duringListing := range []bool{true, false} {
		l, store := orphanLake(t)
		tb := l.Create("a.t", "id long")
		tb.Add("1")
		dir, name, before := orphanFolder(tb), catalog.Ident{Namespace: "a", Table: "t"}, orphanPointer(tb)
		tb.Add("2")
		point := func(location string) {
			orphanCheck(t, l.Drop(t.Context(), name))
			tabletest.Must(l.Register(t.Context(), name, location))(t)
		}
		after := orphanPointer(tb)
		point(before)
		orphanPlant(t, dir, 4*orphanDay, "data/stray.parquet")
		if duringListing {
			store.listing = func() { point(after) }
		}
		plan := tabletest.Must(maintenance.PlanOrphans(t.Context(), tb.Table, maintenance.OrphanOptions{}))(t)
		if want := map[bool]int64{true: 1, false: 5}[duringListing]; plan.Files != want {
			t.Errorf("planned %d files, want %d", plan.Files, want)
		}
		point(after)
		if report := tabletest.Must(plan.Run(t.Context()))(t); report.Files != 1 {
			t.Errorf("deleted %+v", report)
		}
		tb.Expect(table.Where("id > 0"), "1", "2")
	}
}

func TestOrphansGoOnBesideAnExpiry(t *testing.T) {
	l, store := orphanLake(t)
	tb := l.Create("a.t", "id long")
	tb.Add("1")
	tb.Add("2")
	orphanPlant(t, orphanFolder(tb), 4*orphanDay, "data/stray.parquet")
	store.listing = func() {
		plan := tabletest.Must(maintenance.PlanExpiry(t.Context(), tb.Table, maintenance.ExpireOptions{MaxSnapshots: 1}))(t)
		if report := tabletest.Must(plan.Run(t.Context()))(t); report.Files == 0 {
			t.Error("the expiry deleted nothing")
		}
	}
	if report := tabletest.Must(orphanSweep(t, tb.Table))(t); report.Files != 1 {
		t.Errorf("deleted %+v", report)
	}
}

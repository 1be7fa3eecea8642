package maintenance_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/deletetest"
	"github.com/lakekit/lakekit/internal/faults"
	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/maintenance"
	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/snapshot"
	"github.com/lakekit/lakekit/storage"
	"github.com/lakekit/lakekit/table"
)

func expiryMissing(before, after []string) []string {
	return slices.DeleteFunc(slices.Clone(before), func(location string) bool { return slices.Contains(after, location) })
}

func expiryLiveFiles(tb tabletest.Table) (files []manifest.DataFile) {
	entry := tabletest.Must(tb.Entry(tb.T.Context()))(tb.T)
	for e, err := range snapshot.LiveEntries(tb.T.Context(), entry.Files, entry.Metadata, tabletest.Must(entry.Metadata.Head(metadata.Main))(tb.T), nil) {
		files = append(files, tabletest.Must(e, err)(tb.T).File)
	}
	return files
}

func expiryFileExists(location string) bool {
	path, _ := storage.LocalPath(location)
	_, err := os.Stat(path)
	return err == nil
}

func TestExpiryBetweenATagAndTheHeadDeletesNoDataFile(t *testing.T) {
	inExpiryWorld(t, nil, func(w expiryWorld) {
		w.Add("1")
		tabletest.Must(w.CreateTag(w.T.Context(), table.Ref{Name: "x"}))(w.T)
		second := tabletest.Must(w.Overwrite(w.T.Context(), tabletest.TextRows("2"), table.AllRows()))(w.T)
		w.Add("3")
		done := expireAll(w.Table)
		if wantExpired(w.T, done, second.SnapshotID); done.ByKind[maintenance.DataFile] != 0 {
			w.T.Errorf("got %+v", done)
		}
		w.Expect(table.At("x"), "1")
		w.Expect(table.AllRows(), "2", "3")
	})
}

// Expiring a little at a time, through merged manifests, deletes and compactions, leaves
// exactly the files that the table reaches.
func TestExpiryLeavesNoOrphans(t *testing.T) {
	for _, version := range []string{"2", "3"} {
		inExpiryWorld(t, map[string]string{"format-version": version, metadata.ManifestMinCountToMerge.Key: "2"}, func(w expiryWorld) {
			t, ctx := w.T, w.T.Context()
			for i := range 40 {
				w.Add(fmt.Sprint(2*i), fmt.Sprint(2*i+1))
				switch {
				case i%7 == 6:
					tabletest.Must(w.Delete(ctx, table.Where("v in (?, ?, ?)", 2*i, 2*i-2, 2*i-3)))(t)
				case i%17 == 16:
					compactFully(w.Table, maintenance.CompactOptions{})
				}
				if i%3 != 0 {
					continue
				}
				expireBy(w.Table, maintenance.ExpireOptions{MaxSnapshots: 4})
				reached := tabletest.Must(maintenance.Reachable(ctx, tabletest.Must(w.Entry(ctx))(t)))(t)
				for _, location := range w.Files.Locations() {
					if !reached(location) {
						t.Fatalf("version %s, commit %d: %s is left", version, i, location)
					}
				}
			}
		})
	}
}

func TestExpiryKeepsASharedPuffinFileWhileAVectorLives(t *testing.T) {
	inExpiryWorld(t, map[string]string{"format-version": "3"}, func(w expiryWorld) {
		w.Add("1", "2", "3")
		w.Add("4", "5", "6")
		for i, where := range []string{"v in (1, 4)", "v = 2", "v = 5"} {
			tabletest.Must(w.Delete(w.T.Context(), table.Where(where)))(w.T)
			if got := expireAll(w.Table).ByKind[maintenance.DeleteFile]; got != int64(i/2) {
				w.T.Errorf("after %s, %d Puffin files went", where, got)
			}
		}
		w.process("reader").Expect(table.AllRows(), "3", "6")
	})
}

// A file that was removed can come back, spelled otherwise, in a snapshot that is neither
// the oldest nor a head.
func TestExpiryKeepsAFileThatCameBack(t *testing.T) {
	l := tabletest.NewLake(t)
	tb := l.Create("a.t", "v int")
	tb.Add("1")
	file := expiryLiveFiles(tb)[0]
	path, _ := storage.LocalPath(file.Path)
	link := filepath.Join(t.TempDir(), "link")
	tabletest.Must(0, os.Symlink(filepath.Dir(path), link))(t)
	file.Path = "file:" + filepath.Join(link, filepath.Base(path))
	tabletest.Must(tb.Overwrite(t.Context(), tabletest.TextRows("2"), table.AllRows()))(t)

	entry := tabletest.Must(tb.Entry(t.Context()))(t)
	batch, head := storage.NewBatch(t.Context(), entry.Files), tabletest.Must(entry.Metadata.Head(metadata.Main))(t)
	back := tabletest.Must(snapshot.Next(t.Context(), entry.Files, batch, entry.Metadata, head, 7, snapshot.Change{Added: []manifest.DataFile{file}}))(t)
	back.Summary["engine-name"] = "spark"
	tabletest.Must(l.Commit(t.Context(), entry, catalog.Change{Ready: batch.Wait, Updates: []metadata.Update{
		metadata.AddSnapshot{Snapshot: back}, metadata.SetSnapshotRef{Name: metadata.Main, SnapshotID: back.ID},
	}}))(t)
	tabletest.Must(tb.Overwrite(t.Context(), tabletest.TextRows("3"), table.AllRows()))(t)

	if done := expireBy(tb, maintenance.ExpireOptions{MaxSnapshots: 3}); done.Expired != 1 {
		t.Errorf("got %+v", done)
	}
	tb.Expect(table.AtSnapshot(back.ID), "1", "2")
}

func TestExpirySparesAdoptedFiles(t *testing.T) {
	l := tabletest.NewLake(t)
	tb := l.Create("a.t", "v int")
	type row struct {
		V int32 `parquet:"v"`
	}
	var plain bytes.Buffer
	tabletest.Must(0, parquet.Write(&plain, []row{{1}}))(t)
	outside := filepath.Join(t.TempDir(), "outside.parquet")
	tabletest.Must(0, os.WriteFile(outside, plain.Bytes(), 0o600))(t)
	tabletest.Must(tb.AddFiles(t.Context(), []string{outside}))(t)

	// Other engines adopt a file wherever it lies.
	entry, inside := tabletest.Must(tb.Entry(t.Context()))(t), expiryLiveFiles(tb)[0]
	inside.Path = entry.Metadata.DataLocation() + "/inside.parquet"
	tabletest.Must(0, storage.WriteAll(t.Context(), entry.Files, inside.Path, plain.Bytes()))(t)
	tabletest.Must(0, deletetest.Commit(t.Context(), l, entry, inside))(t)
	tb.Add("2")
	tabletest.Must(tb.Overwrite(t.Context(), tabletest.TextRows("3"), table.AllRows()))(t)

	done := tabletest.Must(tryExpireAll(tb))(t)
	if done.Spared != 2 || done.ByKind[maintenance.DataFile] != 1 || !expiryFileExists(outside) || !expiryFileExists(inside.Path) {
		t.Errorf("got %+v", done)
	}
}

func TestExpiryDeletesStatisticsFiles(t *testing.T) {
	l := tabletest.NewLake(t)
	tb := l.Create("a.t", "v int")
	old, head := tb.Add("1").SnapshotID, tb.Add("2").SnapshotID
	entry := tabletest.Must(tb.Entry(t.Context()))(t)
	at := func(name string) string { return entry.Metadata.MetadataLocation() + "/" + name }
	for _, name := range []string{"old", "shared", "head"} {
		tabletest.Must(0, storage.WriteAll(t.Context(), entry.Files, at(name), []byte("x")))(t)
	}
	item := func(id int64, name string) string {
		return fmt.Sprintf(`{"snapshot-id":%d,"statistics-path":%q,"file-size-in-bytes":1,"blob-metadata":[]}`, id, at(name))
	}
	text := fmt.Sprintf(`{"statistics":[%s, %s],"partition-statistics":[%s,%s],%s`,
		item(old, "shared"), item(head, "shared"), item(old, "old"), item(head, "head"), tabletest.Must(entry.Metadata.Encode(nil))(t)[1:])
	path, _ := storage.LocalPath(entry.Location)
	tabletest.Must(0, os.WriteFile(path, []byte(text), 0o600))(t)

	tb = l.Reopen().Open("a.t")
	if done := expireAll(tb); expiryFileExists(at("old")) || !expiryFileExists(at("shared")) || !expiryFileExists(at("head")) {
		t.Errorf("got %+v", done)
	}
	after := string(tabletest.Must(tabletest.Must(tb.Entry(t.Context()))(t).Metadata.Encode(nil))(t))
	if want := fmt.Sprintf(`"statistics":[%s],"partition-statistics":[%s]`, item(head, "shared"), item(head, "head")); !strings.Contains(after, want) {
		t.Errorf("the metadata lacks %s", want)
	}
}

func TestExpiryStopsWhereGCIsOff(t *testing.T) {
	inExpiryWorld(t, nil, func(w expiryWorld) {
		w.overwrites(2)
		plan := tabletest.Must(maintenance.PlanExpiry(w.T.Context(), w.Table.Table, maintenance.ExpireOptions{OlderThan: time.Now()}))(w.T)
		w.commit(metadata.SetProperties{Updates: map[string]string{metadata.GCEnabled.Key: "false"}})
		before := w.Files.Locations()
		_, runErr := plan.Run(w.T.Context())
		_, planErr := tryExpireAll(w.Table)
		if !errors.Is(runErr, maintenance.ErrGCDisabled) || !errors.Is(planErr, maintenance.ErrGCDisabled) || !slices.Equal(before, w.Files.Locations()) {
			w.T.Errorf("got %v and %v", runErr, planErr)
		}
	})
}

func TestExpiryRefusesATableWhoseFilesAnotherNeeds(t *testing.T) {
	l := tabletest.NewLake(t)
	tb := l.Create("a.t", "v int")
	tb.Add("1")
	copied := l
	copied.Dir = filepath.Join(t.TempDir(), "copy")
	tabletest.Must(0, os.CopyFS(copied.Dir, os.DirFS(l.Dir)))(t)
	replaceAndExpire := func(tb tabletest.Table) error {
		tabletest.Must(tb.Overwrite(t.Context(), tabletest.TextRows("2"), table.AllRows()))(t)
		_, err := tryExpireAll(tb)
		return err
	}
	if err := replaceAndExpire(copied.Reopen().Open("a.t")); !errors.Is(err, maintenance.ErrMoved) {
		t.Errorf("in a copied warehouse: %v", err)
	}
	twin := tabletest.Must(catalog.ParseIdent("a.twin"))(t)
	tabletest.Must(l.Register(t.Context(), twin, tabletest.Must(tb.Entry(t.Context()))(t).Location))(t)
	if err := replaceAndExpire(l.Open("a.twin")); !errors.Is(err, maintenance.ErrShared) {
		t.Errorf("under a second name: %v", err)
	}
	tb.Expect(table.AllRows(), "1")
}

func TestExpiryReadsLittleOfWhatStays(t *testing.T) {
	inExpiryWorld(t, nil, func(w expiryWorld) {
		w.daily(60)
		opened := 0
		w.Decide = func(c faults.Call) faults.Fault {
			if c.Op == "Open" {
				opened++
			}
			return faults.Fault{}
		}
		plan := tabletest.Must(maintenance.PlanExpiry(w.T.Context(), w.Table.Table, maintenance.ExpireOptions{MaxAge: 100 * expiryDay, MaxSnapshots: 57}))(w.T)
		if done := tabletest.Must(plan.Run(w.T.Context()))(w.T); done.Expired != 3 || opened != 5 {
			w.T.Errorf("expired %d and opened %d files; want three lists, the oldest that stays, and the head's", done.Expired, opened)
		}
	})
}

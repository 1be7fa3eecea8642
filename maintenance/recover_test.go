package maintenance_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/maintenance"
	"github.com/lakekit/lakekit/storage"
	"github.com/lakekit/lakekit/table"
)

func recoverExpect(t *testing.T, folder, want string, passedOver int) {
	t.Helper()
	found := tabletest.Must(maintenance.FindMetadata(t.Context(), storage.New(nil), folder))(t)
	if orphanPath(found.Location) != orphanPath(want) || len(found.PassedOver) != passedOver {
		t.Errorf("found %+v, want %s after %d others", found, want, passedOver)
	}
}

func recoverAmbiguous(t *testing.T, folder string, want ...string) {
	t.Helper()
	_, err := maintenance.FindMetadata(t.Context(), storage.New(nil), folder)
	var got []string
	if ambiguous, ok := errors.AsType[*maintenance.AmbiguousError](err); ok {
		for _, v := range ambiguous.Candidates {
			got = append(got, v.Location)
		}
	}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Errorf("got %q (%v), want %q", got, err, want)
	}
}

// recoverFork opens a table's current version through a second catalog.
func recoverFork(tb tabletest.Table) tabletest.Table {
	l := tabletest.NewLake(tb.T)
	tabletest.Must(l.Register(tb.T.Context(), catalog.Ident{Namespace: "a", Table: "t"}, orphanPointer(tb)))(tb.T)
	return l.Open("a.t")
}

func TestRecoveryPassesOverWhatDoesNotVerify(t *testing.T) {
	l := tabletest.NewLake(t)
	l.Damaged()
	tb := l.Create("a.t", "id long")
	tb.Add("1")
	dir, sound := orphanFolder(tb), orphanPointer(tb)
	recoverExpect(t, dir, sound, 0)
	recoverExpect(t, filepath.Join(dir, "metadata")+"/", sound, 0)

	lists := tabletest.Must(filepath.Glob(fmt.Sprintf("%s/metadata/snap-%d-*", dir, tb.Add("2").SnapshotID)))(t)
	orphanCheck(t, os.Remove(lists[0]))
	orphanPlant(t, dir, 0, "metadata/00003-torn.metadata.json")
	recoverExpect(t, dir, sound, 2)

	for i := range 10 {
		orphanSet(tb, "n", fmt.Sprint(i))
	}
	for _, folder := range []string{dir, t.TempDir()} {
		if _, err := maintenance.FindMetadata(t.Context(), storage.New(nil), folder); !errors.Is(err, maintenance.ErrNoMetadata) {
			t.Errorf("%s: got %v", folder, err)
		}
	}
}

func TestRecoveryAsksWhereVersionsCompete(t *testing.T) {
	l := tabletest.NewLake(t)
	tb := l.Create("a.t", "id long")
	dir, rival := orphanFolder(tb), recoverFork(tb)
	rival.Add("1")
	tb.Add("2")
	recoverAmbiguous(t, dir, orphanPointer(tb), orphanPointer(rival))
	tb.Add("3") // which shows who won
	recoverExpect(t, dir, orphanPointer(tb), 0)
	rival.Add("4")
	tb.Add("5")
	recoverAmbiguous(t, dir, orphanPointer(tb), orphanPointer(rival))

	shared := t.TempDir()
	first, second := orphanCreate(t, l, "first", shared, ""), orphanCreate(t, l, "second", shared, "")
	second.Add("1")
	recoverAmbiguous(t, shared, orphanPointer(first), orphanPointer(second))
}

func TestRecoveryReadsEveryEnginesNames(t *testing.T) {
	for _, pattern := range []string{"v%d.metadata.json", "v%d.gz.metadata.json", "%05d-a.gz.metadata.json", "%05d-a.metadata.json.gz"} {
		l := tabletest.NewLake(t)
		codec := map[bool]string{true: "gzip", false: "none"}[strings.Contains(pattern, "gz")]
		tb := l.Create("a.t", "id long", table.Properties(map[string]string{
			"write.metadata.compression-codec": codec, "write.metadata.previous-versions-max": "2",
		}))
		dir, name := orphanFolder(tb), catalog.Ident{Namespace: "a", Table: "t"}
		for version := 8; version <= 11; version++ { // 10 sorts before 9 as text
			renamed := filepath.Join(dir, "metadata", fmt.Sprintf(pattern, version))
			orphanCheck(t, os.Rename(orphanPath(orphanPointer(tb)), renamed))
			recoverExpect(t, dir, renamed, 0)
			orphanCheck(t, l.Drop(t.Context(), name))
			tabletest.Must(l.Register(t.Context(), name, renamed))(t)
			tb.Add("1")
		}
		for range 4 { // after Hadoop's names, the count starts again
			recoverExpect(t, dir, orphanPointer(tb), 0)
			tb.Add("2")
		}
		tabletest.Must(maintenance.PlanOrphans(t.Context(), tb.Table, maintenance.OrphanOptions{}))(t)
	}
}

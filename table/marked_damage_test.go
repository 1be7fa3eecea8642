package table_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/lakekit/lakekit/internal/deletetest"
	"github.com/lakekit/lakekit/internal/rowio"
	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/storage"
	"github.com/lakekit/lakekit/storage/storagetest"
	"github.com/lakekit/lakekit/table"
)

// openingStore lets a test see or replace each file that is opened.
type openingStore struct {
	storage.Store
	open func(location string) storage.File
}

func (s openingStore) Open(ctx context.Context, location string, size int64) (storage.File, error) {
	if f := s.open(location); f != nil {
		return f, nil
	}
	return s.Store.Open(ctx, location, size)
}

func TestADamagedDeleteFileGivesAnErrorOrTheRightRows(t *testing.T) {
	for _, kind := range []string{"position", "vector", "equality"} {
		t.Run(kind, func(t *testing.T) {
			w := newLake(t).foreign("id long", table.FormatVersion(map[bool]int{false: 2, true: 3}[kind == "vector"]))
			w.lake.Damaged()
			w.commit(w.data(idsAsJSON(0, 8)...)...)
			if kind == "equality" {
				w.commit(w.keys(deletetest.Scope{}, []string{"id"}, idsAsJSON(2, 5)...))
			} else {
				must(w.Delete(t.Context(), table.Where("id in (2, 3, 4)")))(t)
			}
			entry, tasks := w.entry(), must(w.Scan().Plan(t.Context()))(t).Tasks
			path := tasks[0].Deletes[0].Path
			sound := must(os.ReadFile(strings.TrimPrefix(path, "file://")))(t)
			try := func(what string, at int, content []byte) {
				files := storagetest.NewFiles()
				files.Store = openingStore{entry.Files.Store, func(location string) storage.File {
					if location != path {
						return nil
					}
					return storagetest.NewFile(content)
				}}
				switch gone, err := rowio.Deleted(t.Context(), files, entry.Metadata, tasks[0]); {
				case err != nil:
					wantError(t, err, path)
				case !slices.Equal(gone.ToArray(), []uint64{2, 3, 4}):
					t.Errorf("%s at byte %d of %d, it deletes %v", what, at, len(sound), gone)
				}
			}
			for at := range sound {
				try("cut", at, sound[:at])
				changed := slices.Clone(sound)
				changed[at] ^= 1 << (at % 8)
				try("changed", at, changed)
			}

			must(0, os.Remove(strings.TrimPrefix(path, "file://")))(t)
			if _, err := w.lake.reopen().open(w.Name()).Scan().Explain(t.Context()); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("without the file: %v", err)
			}
		})
	}
}

func TestDeletesThatCannotBeAppliedAreRefusedByName(t *testing.T) {
	var whole deletetest.Scope
	for cause, spoil := range map[string]func(w foreignWriter, data string) manifest.DataFile{
		"deletes position 8": func(w foreignWriter, data string) manifest.DataFile {
			return w.positions(whole, map[string][]int64{data: {1, 8}})
		},
		"deletes position -1": func(w foreignWriter, data string) manifest.DataFile {
			return w.positions(whole, map[string][]int64{data: {-1, 1}})
		},
		"its manifest says 2": func(w foreignWriter, data string) manifest.DataFile {
			f := w.positions(whole, map[string][]int64{data: {1}})
			f.Records = 2
			return f
		},
		`"ORC"`: func(w foreignWriter, data string) manifest.DataFile {
			f := w.positions(whole, map[string][]int64{data: {1}})
			f.Format = "ORC"
			return f
		},
		"the file lacks it": func(w foreignWriter, _ string) manifest.DataFile {
			f := w.keys(whole, []string{"id"}, `{"id": 1}`)
			f.EqualityIDs = []int{1, 2}
			return f
		},
		"compares field 99": func(w foreignWriter, _ string) manifest.DataFile {
			f := w.keys(whole, []string{"id"}, `{"id": 1}`)
			f.EqualityIDs = []int{99}
			return f
		},
		"not a single value": func(w foreignWriter, _ string) manifest.DataFile {
			return w.keys(whole, []string{"tags"}, `{"tags": [1]}`)
		},
	} {
		w := newLake(t, inMemory()).foreign("id long, other long, tags list<int>")
		w.lake.Damaged()
		f := w.commit(spoil(w, w.commit(w.data(idsAsJSON(0, 8)...)...)[0].Path))[0]
		_, err := w.Scan().Count(t.Context())
		wantError(t, err, f.Path, cause)
		for _, err := range w.Scan().Batches(t.Context()) {
			wantError(t, err, f.Path, cause)
		}
	}
}

package frozen

import (
	"context"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/catalog/sqlite"
	"github.com/lakekit/lakekit/ingest"
	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/storage"
)

// root stands for the lake's folder, since Iceberg's locations are absolute.
const root = "frozen://lake"

// A lake is a warehouse, its catalog and its input files, all in one folder.
type lake struct {
	tabletest.Lake
	t     *testing.T
	store mappedStore
}

func openLake(t *testing.T, folder string) lake {
	t.Helper()
	store := mappedStore{storage.New(nil), filepath.ToSlash(folder)}
	cat := tabletest.Must(catalog.Open(t.Context(), sqlite.URI(filepath.Join(folder, "catalog.db")),
		catalog.Warehouse(root+"/warehouse"), catalog.Store(store)))(t)
	t.Cleanup(func() { cat.Close() })
	return lake{tabletest.LakeOf(t, cat), t, store}
}

func (l lake) check(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}

// put writes an input file, or replaces it.
func (l lake) put(name, text string) {
	l.t.Helper()
	path := filepath.Join(l.store.folder, name)
	l.check(os.MkdirAll(filepath.Dir(path), 0o755))
	l.check(os.WriteFile(path, []byte(text), 0o644))
}

func (l lake) ingestDrop() (ingest.Pass, error) {
	drop := ingest.Folder{Location: root + "/drop", Options: ingest.Options{Store: l.store}, Load: ingest.Load{Create: true}}
	return drop.Ingest(l.t.Context(), l.Catalog, "sales.visits")
}

func (l lake) loadOnce(id, name string) (ingest.Loaded, error) {
	input := ingest.New([]string{root + "/" + name}, ingest.Options{Store: l.store})
	defer input.Close()
	return input.Load(l.t.Context(), l.Catalog, "sales.visits", ingest.Load{ID: id})
}

// mappedStore keeps the files below [root] in a local folder.
type mappedStore struct {
	disk   storage.Store
	folder string
}

func (s mappedStore) path(location string) (string, error) {
	rest, ok := strings.CutPrefix(location, root+"/")
	if !ok {
		return "", fmt.Errorf("%s %w", location, storage.ErrOutside)
	}
	return storage.Join(s.folder, rest), nil
}

func (s mappedStore) Open(ctx context.Context, location string, size int64) (storage.File, error) {
	path, err := s.path(location)
	if err != nil {
		return nil, err
	}
	return s.disk.Open(ctx, path, size)
}

func (s mappedStore) Create(ctx context.Context, location string) (storage.Writer, error) {
	path, err := s.path(location)
	if err != nil {
		return nil, err
	}
	return s.disk.Create(ctx, path)
}

func (s mappedStore) Delete(ctx context.Context, locations ...string) error {
	for _, location := range locations {
		path, err := s.path(location)
		if err == nil {
			err = s.disk.Delete(ctx, path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s mappedStore) List(ctx context.Context, folder string) iter.Seq2[storage.Object, error] {
	return func(yield func(storage.Object, error) bool) {
		path, err := s.path(folder)
		if err != nil {
			yield(storage.Object{}, err)
			return
		}
		for object, err := range s.disk.List(ctx, path) {
			object.Location = root + strings.TrimPrefix(object.Location, s.folder)
			if !yield(object, err) {
				return
			}
		}
	}
}

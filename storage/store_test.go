package storage_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lakekit/lakekit/storage"
	"github.com/lakekit/lakekit/storage/storagetest"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

func eachStore(t *testing.T, test func(t *testing.T, s storage.Store, root string)) {
	t.Run("disk", func(t *testing.T) { test(t, storage.New(nil), "file:"+filepath.ToSlash(t.TempDir())) })
	t.Run("memory", func(t *testing.T) { test(t, &storagetest.Memory{}, "mem://bucket") })
}

func TestConformance(t *testing.T) { eachStore(t, storagetest.Conformance) }

func TestAFileThatWasThereIsNotDiscarded(t *testing.T) {
	eachStore(t, func(t *testing.T, s storage.Store, root string) {
		check(t, storage.WriteAll(t.Context(), s, root+"/f", []byte("first")))
		batch := storage.NewBatch(t.Context(), s)
		batch.Put(root+"/f", []byte("second"))
		wantError(t, batch.Wait(), fs.ErrExist)
		batch.Discard()
		if got, err := storage.ReadAll(t.Context(), s, root+"/f", 5); string(got) != "first" {
			t.Errorf("read %q, %v", got, err)
		}
		_, err := storage.ReadAll(t.Context(), s, root+"/f", 4)
		wantError(t, err, storage.ErrTooLarge)
	})
}

func TestEverySpellingOfALocalFileOpensIt(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	path := filepath.ToSlash(dir) + "/a%20b"
	check(t, os.WriteFile(path, []byte("x"), 0o600))
	for _, location := range []string{path, "file:" + path, "FILE://" + path, "file://localhost" + path, "a%20b", "file://a%20b"} {
		if _, err := storage.ReadAll(t.Context(), storage.New(nil), location, 1); err != nil {
			t.Errorf("%s: %v", location, err)
		}
		if got, err := storage.Absolute(location); got != "file://"+path {
			t.Errorf("Absolute(%s) = %s, %v", location, got, err)
		}
	}
	if _, err := storage.New(nil).Open(t.Context(), dir, -1); err == nil {
		t.Error("a folder was opened as a file")
	}
}

func TestSchemesHaveOneNameEach(t *testing.T) {
	for location, want := range map[string]string{
		"s3a://b/k": "s3", "S3N://b/k": "s3", "gs://b/k": "gs", "wasbs://c@a/k": "abfs",
		`C:/lake`: "file", "/w/k=a:/b": "file", "k=a:/b": "file", "a/b:/c": "file",
	} {
		if got := storage.Scheme(location); got != want {
			t.Errorf("Scheme(%s) = %s, want %s", location, got, want)
		}
	}
}

func TestLocationsAreRoutedByScheme(t *testing.T) {
	memory := &storagetest.Memory{}
	storage.Register("routed", func(properties map[string]string) (storage.Store, error) {
		if properties["key"] != "value" {
			return nil, errors.New("the properties did not arrive")
		}
		return memory, nil
	})
	s := storage.New(map[string]string{"key": "value"})
	check(t, storage.WriteAll(t.Context(), s, "routed://b/k", nil))
	if diff := cmp.Diff([]string{"routed://b/k"}, memory.Locations()); diff != "" {
		t.Error(diff)
	}
	wantError(t, storage.WriteAll(t.Context(), s, "nowhere://b/k", nil), storage.ErrNoBackend)
}

func TestCacheDropsTheLeastRecentlyUsed(t *testing.T) {
	cache := storage.NewCache(25_000)
	var loads []string
	for _, key := range []string{"a", "b", "a", "c", "a", "b"} {
		got, err := storage.Cached(cache, key, func() (string, int64, error) {
			loads = append(loads, key)
			return key, 10_000, nil
		})
		if got != key || err != nil {
			t.Fatalf("got %q, %v for %s", got, err, key)
		}
	}
	if diff := cmp.Diff([]string{"a", "b", "c", "b"}, loads); diff != "" {
		t.Error(diff)
	}
}

func TestCacheKeepsNoErrorAndNothingTooLarge(t *testing.T) {
	for _, cache := range []*storage.Cache{storage.NewCache(1000), nil} {
		_, err := storage.Cached(cache, "bad", func() (int, int64, error) { return 1, 1, fs.ErrClosed })
		wantError(t, err, fs.ErrClosed)
		cache.Put("large", 1, 1001)
		cache.Put("removed", 1, 1)
		cache.Remove("removed")
		for _, key := range []string{"bad", "large", "removed"} {
			if _, ok := storage.Peek[int](cache, key); ok {
				t.Errorf("%s was kept", key)
			}
		}
	}
}

// BenchmarkSmallCommit writes what a small append does: a data file, a manifest,
// a manifest list and the metadata.
func BenchmarkSmallCommit(b *testing.B) {
	s, root, data := storage.New(nil), b.TempDir(), make([]byte, 8<<10)
	for i := 0; b.Loop(); i++ {
		batch := storage.NewBatch(b.Context(), s)
		for _, name := range []string{"data/d", "metadata/m", "metadata/l", "metadata/j"} {
			batch.Put(fmt.Sprintf("%s/%s%d", root, name, i), data)
		}
		check(b, batch.Wait())
	}
}

package storage_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/lakekit/lakekit/storage"
)

func TestAPlaceIsWhereAFileIsOrWouldBeMade(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	if err := os.MkdirAll(dir+"/real/deep", 0o777); err != nil {
		t.Fatal(err)
	}
	for name, target := range map[string]string{"link": "real/deep", "dangling": dir + "/unmade", "through": "link/../unmade", "loop": "loop"} {
		if err := os.Symlink(target, filepath.Join(dir, name)); err != nil {
			t.Skip(err)
		}
	}
	t.Chdir(dir)
	for location, want := range map[string]string{
		"file:" + dir + "/real/":  dir + "/real",
		"link/new/file":           dir + "/real/deep/new/file",
		dir + "/dangling/file":    dir + "/unmade/file",
		dir + "/through/file":     dir + "/real/unmade/file",
		dir + "/loop/file":        dir + "/loop/file",
		"/":                       "/",
		"s3a://bucket/lake/file/": "s3:/bucket/lake/file",
	} {
		if got := storage.Place(location); got != want {
			t.Errorf("%s is placed at %s, want %s", location, got, want)
		}
	}
}

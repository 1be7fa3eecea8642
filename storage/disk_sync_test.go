package storage

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func replaceSync(t *testing.T, with func(*os.File) error) {
	original := fsync
	fsync = with
	t.Cleanup(func() { fsync = original })
}

// A platter is what a power loss would leave: only what a sync has covered.
type platter struct {
	names    map[string]bool
	contents map[string]string
}

func (p platter) sync(f *os.File) error {
	if content, err := os.ReadFile(f.Name()); err == nil {
		p.contents[f.Name()] = string(content)
		return nil
	}
	names, err := f.Readdirnames(0)
	for _, name := range names {
		p.names[filepath.Join(f.Name(), name)] = true
	}
	return err
}

func TestACommittedFileSurvivesPowerLoss(t *testing.T) {
	root, store := t.TempDir(), New(nil)
	p := platter{map[string]bool{}, map[string]string{}}
	replaceSync(t, p.sync)
	if err := os.MkdirAll(filepath.Join(root, "made", "by another"), 0o700); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"t/data/day=1/first", "t/data/day=1/second", "t/data/day=2/first", "made/by another/file"} {
		path := filepath.Join(root, name)
		if err := WriteAll(t.Context(), store, path, []byte(name)); err != nil {
			t.Fatal(err)
		}
		if p.contents[path] != name {
			t.Errorf("%s would hold %q", name, p.contents[path])
		}
		for ; path != root; path = filepath.Dir(path) {
			if !p.names[path] {
				t.Errorf("%s would be lost, as %s is not synced in its folder", name, path)
			}
		}
	}
}

func TestAFailedSyncFailsTheCommit(t *testing.T) {
	for _, failing := range []string{"t/data/file", "t/data", "t", "."} {
		root := t.TempDir()
		replaceSync(t, func(f *os.File) error {
			if f.Name() == filepath.Join(root, failing) {
				return syscall.EIO
			}
			return nil
		})
		path := filepath.Join(root, "t", "data", "file")
		err := WriteAll(t.Context(), New(nil), path, []byte("x"))
		if _, left := os.Stat(path); !errors.Is(err, syscall.EIO) || !errors.Is(left, fs.ErrNotExist) {
			t.Errorf("the sync of %s fails: got %v, and then %v; want that error, and no file", failing, err, left)
		}
	}
}

func TestSyncReachesTheSystem(t *testing.T) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	defer w.Close()
	if fsync(r) == nil {
		t.Error("a pipe was synced, which the system would refuse")
	}
}

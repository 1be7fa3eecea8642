package storage

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// start creates a file and returns the folders that its Commit would sync now.
func start(t *testing.T, d *disk, path string) (commit func(), unsynced func() []string) {
	t.Helper()
	w, err := d.Create(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(w.Abort)
	commit = func() {
		if err := w.Commit(); err != nil {
			t.Fatal(err)
		}
	}
	return commit, func() (folders []string) {
		for _, entry := range w.(*diskWriter).entries {
			if !entry.durable() {
				folders = append(folders, entry.in.path)
			}
		}
		return folders
	}
}

func TestCommitSyncsEachFolderThatItMustAndNoOther(t *testing.T) {
	root, d := t.TempDir(), &disk{}
	table, data := filepath.Join(root, "t"), filepath.Join(root, "t", "data")
	want := func(when string, got []string, first ...string) {
		t.Helper()
		if len(got) < len(first) || !slices.Equal(got[:len(first)], first) {
			t.Errorf("%s: syncs %v, want them to start with %v", when, got, first)
		}
	}

	if err := os.MkdirAll(data, 0o700); err != nil {
		t.Fatal(err)
	}
	commit, unsynced := start(t, d, filepath.Join(data, "1"))
	want("in folders that another process made", unsynced(), data, table, root)
	_, sibling := start(t, d, filepath.Join(data, "2"))
	commit()
	if left := append(unsynced(), sibling()...); left != nil {
		t.Errorf("after a commit, %v are not synced for files made before it", left)
	}

	_, unsynced = start(t, d, filepath.Join(data, "3"))
	if got := unsynced(); !slices.Equal(got, []string{data}) {
		t.Errorf("a later file syncs %v, want only its own folder", got)
	}

	if err := os.RemoveAll(table); err != nil {
		t.Fatal(err)
	}
	_, unsynced = start(t, d, filepath.Join(data, "4"))
	want("in folders that were made again", unsynced(), data, table, root)
}

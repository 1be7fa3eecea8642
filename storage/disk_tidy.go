package storage

import (
	"context"
	"os"
	"path/filepath"
	"time"
)

// RemoveEmptyFolders removes a local folder, and those below it, as far as they hold no
// file. Elsewhere there are no folders to remove. Nobody may be writing there: every
// engine makes a folder and then the file in it, and fails if the folder goes in between.
// A folder that s will not list, as when it keeps to a warehouse, is left alone.
func RemoveEmptyFolders(ctx context.Context, s Store, folder string) {
	if _, local := LocalPath(folder); !local {
		return
	}
	for _, err := range s.List(ctx, folder) {
		if err != nil {
			return
		}
		break
	}
	RemoveEmptyFoldersIf(folder, func(string, time.Time) bool { return true })
}

// RemoveEmptyFoldersIf is [RemoveEmptyFolders] for those that pass a test of their path
// and of when they last changed. It asks no store.
func RemoveEmptyFoldersIf(folder string, unused func(path string, modified time.Time) bool) {
	path, local := LocalPath(folder)
	info, err := os.Lstat(path)
	if !local || err != nil || !info.IsDir() {
		return
	}
	entries, _ := os.ReadDir(path) // what stays harms nothing
	for _, entry := range entries {
		if entry.IsDir() {
			RemoveEmptyFoldersIf(filepath.Join(path, entry.Name()), unused)
		}
	}
	if unused(path, info.ModTime()) {
		_ = os.Remove(path)
	}
}

package storage

import (
	"os"
	"path/filepath"
	"time"
)

// RemoveEmptyFolders removes a local folder, and those below it, as far as they hold no
// file. Elsewhere there are no folders to remove. Nobody may be writing there: every
// engine makes a folder and then the file in it, and fails if the folder goes in between.
func RemoveEmptyFolders(folder string) {
	RemoveEmptyFoldersIf(folder, func(string, time.Time) bool { return true })
}

// RemoveEmptyFoldersIf is [RemoveEmptyFolders] for those that pass a test of their path
// and of when they last changed.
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

package storage

import (
	"os"
	"path/filepath"
)

// RemoveEmptyFolders removes a local folder, and those below it, as far as they hold no
// file. Elsewhere there are no folders to remove. Nobody may be writing there: every
// engine makes a folder and then the file in it, and fails if the folder goes in between.
func RemoveEmptyFolders(folder string) {
	path, local := LocalPath(folder)
	if info, err := os.Lstat(path); !local || err != nil || !info.IsDir() {
		return
	}
	entries, _ := os.ReadDir(path) // what stays harms nothing
	for _, entry := range entries {
		if entry.IsDir() {
			RemoveEmptyFolders(filepath.Join(path, entry.Name()))
		}
	}
	_ = os.Remove(path)
}

package storage

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
)

// maxKnownFolders bounds folderSyncs. Forgetting a folder only costs syncs.
const maxKnownFolders = 1 << 14

// folderSyncs makes the names of new files durable with few syncs.
//
// A file survives power loss only if its entry in its folder does, and that
// folder's entry in its parent, and so on up. That a folder exists proves
// nothing, since another process may have just made it, so each folder's own
// entry is synced once, when a file is first put below it. One sync of a folder
// covers all entries made before it began, so files written together share it.
type folderSyncs struct {
	mu    sync.Mutex
	known map[string]*folder
}

type folder struct {
	path string
	own  *folderEntry // its name in its parent; guarded by folderSyncs.mu

	made   atomic.Uint64 // how many entries were made in it
	mu     sync.Mutex    // held during a sync
	synced atomic.Uint64 // how many of them are durable
}

// A folderEntry is the nth name that was made in a folder.
type folderEntry struct {
	in *folder
	n  uint64
}

// entriesFor lists the entries on the way to a file that was just created that
// are not known to be durable. Once a folder had to be made, the way to it may
// have been removed and made again, so what was known of it no longer counts.
func (s *folderSyncs) entriesFor(path string, madeFolder bool) []*folderEntry {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.known == nil || len(s.known) > maxKnownFolders {
		s.known = map[string]*folder{}
	}
	current := s.folderOf(path)
	entries := []*folderEntry{current.newEntry()}
	for {
		parent := s.folderOf(current.path)
		if parent == current {
			return entries
		}
		if current.own == nil || madeFolder {
			current.own = parent.newEntry()
		}
		if !current.own.durable() {
			entries = append(entries, current.own)
		}
		current = parent
	}
}

func (s *folderSyncs) folderOf(path string) *folder {
	dir := filepath.Dir(path)
	if s.known[dir] == nil {
		s.known[dir] = &folder{path: dir}
	}
	return s.known[dir]
}

func (f *folder) newEntry() *folderEntry { return &folderEntry{f, f.made.Add(1)} }

func (e *folderEntry) durable() bool { return e.in.synced.Load() >= e.n }

func (e *folderEntry) sync() error {
	e.in.mu.Lock()
	defer e.in.mu.Unlock()
	if e.durable() {
		return nil
	}
	made := e.in.made.Load()
	if err := syncFolder(e.in.path); err != nil {
		return err
	}
	e.in.synced.Store(made)
	return nil
}

func syncFolder(path string) error {
	if runtime.GOOS == "windows" {
		return nil // a folder cannot be flushed, and NTFS journals its entries
	}
	f, err := os.Open(path)
	if err == nil {
		err = errors.Join(fsync(f), f.Close())
	}
	// Folders far above a warehouse may be closed to us or read-only, and some
	// network file systems have no such call. Nothing more can be done for those.
	for _, cannot := range []error{fs.ErrPermission, errors.ErrUnsupported, syscall.EINVAL, syscall.EROFS} {
		if errors.Is(err, cannot) {
			return nil
		}
	}
	return err
}

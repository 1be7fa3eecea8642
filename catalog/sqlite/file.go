package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"

	"github.com/lakekit/lakekit/storage"
)

// creation keeps this process's connections away from a file until its creator
// has closed it. Closing any descriptor of a file drops all the POSIX locks that
// the process holds on it, SQLite's too.
var creation sync.Mutex

// file is the database's file, which only a new table or namespace creates.
type file struct {
	path string
	db   *sql.DB
	seen atomic.Bool
}

func (f *file) Paths() []string {
	return []string{f.path, f.path + "-wal", f.path + "-shm", f.path + "-journal"}
}

func (f *file) Exists() bool {
	if f.seen.Load() {
		return true
	}
	creation.Lock()
	defer creation.Unlock()
	if _, err := os.Stat(f.path); errors.Is(err, fs.ErrNotExist) {
		return false
	}
	f.seen.Store(true) // any other trouble shows when the file is opened
	return true
}

func (f *file) Create(ctx context.Context) error {
	// Unlike SQLite, storage makes the folders too, and syncs them.
	creation.Lock()
	err := storage.WriteAll(ctx, storage.New(nil), f.path, nil)
	creation.Unlock()
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	// With a write-ahead log a commit takes one sync and blocks no reader. The
	// mode is stored in the file, so a database that others set up is left alone.
	info, err := os.Stat(f.path)
	if err == nil && info.Size() == 0 {
		_, err = f.db.ExecContext(ctx, "PRAGMA journal_mode = WAL")
	}
	return err
}

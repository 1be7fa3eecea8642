package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"sync"
)

// disk is the Store for local files. A file is written under its final name:
// nothing refers to it until it is durable, so a rename would buy nothing.
type disk struct {
	folders folderSyncs
}

// fsync is a variable so that tests can see what a power loss would leave.
var fsync = (*os.File).Sync

func diskPath(location string) string {
	path, _ := LocalPath(location)
	return path
}

type diskFile struct {
	*os.File
	size int64
}

func (f diskFile) Size() int64 { return f.size }

func (d *disk) Open(ctx context.Context, location string, _ int64) (File, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	// Look first, because opening a named pipe would block.
	path := diskPath(location)
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("open %s: it is not a regular file", path)
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	return diskFile{f, info.Size()}, nil
}

func (d *disk) Create(ctx context.Context, location string) (Writer, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	path, err := filepath.Abs(diskPath(location))
	if err != nil {
		return nil, fmt.Errorf("create %s: %w", location, err)
	}
	const flags = os.O_WRONLY | os.O_CREATE | os.O_EXCL
	dir := filepath.Dir(path)
	f, err := os.OpenFile(path, flags, 0o666)
	madeFolder := errors.Is(err, fs.ErrNotExist)
	// RemoveEmptyFolders may take a folder that has just been made.
	for tries := 0; tries < 3 && errors.Is(err, fs.ErrNotExist); tries++ {
		if err = os.MkdirAll(dir, 0o777); err == nil {
			f, err = os.OpenFile(path, flags, 0o666)
		}
	}
	if err != nil {
		return nil, err
	}
	return &diskWriter{file: f, entries: d.folders.entriesFor(path, madeFolder)}, nil
}

type diskWriter struct {
	file    *os.File
	entries []*folderEntry
	ended   bool
}

func (w *diskWriter) Write(p []byte) (int, error) { return w.file.Write(p) }

func (w *diskWriter) Commit() error {
	// The file goes first: on a journalling file system its sync carries the
	// folder entries along, and leaves their syncs little to do.
	err := fsync(w.file)
	for _, entry := range w.entries {
		if err == nil {
			err = entry.sync()
		}
	}
	if err == nil {
		err = w.file.Close()
	}
	if err != nil {
		w.Abort()
	}
	w.ended = true
	return err
}

func (w *diskWriter) Abort() {
	if w.ended {
		return
	}
	w.ended = true
	// What a failure leaves here is a file that no table refers to.
	_ = w.file.Close()
	_ = os.Remove(w.file.Name())
}

// removalsInFlight overlaps the wait for a disk to free a file's blocks.
const removalsInFlight = 16

func (d *disk) Delete(ctx context.Context, locations ...string) error {
	errs := make([]error, len(locations))
	var removing sync.WaitGroup
	for first := range min(len(locations), removalsInFlight) {
		removing.Go(func() {
			for i := first; i < len(locations) && ctx.Err() == nil; i += removalsInFlight {
				if err := os.Remove(diskPath(locations[i])); !errors.Is(err, fs.ErrNotExist) {
					errs[i] = err
				}
			}
		})
	}
	removing.Wait()
	return cmp.Or(ctx.Err(), errors.Join(errs...))
}

func (d *disk) List(ctx context.Context, folder string) iter.Seq2[Object, error] {
	return func(yield func(Object, error) bool) {
		root := diskPath(folder)
		err := fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
			var info fs.FileInfo
			if err == nil && entry.Type().IsRegular() {
				info, err = entry.Info()
			}
			switch {
			case errors.Is(err, fs.ErrNotExist): // never made, or removed meanwhile
			case err != nil:
				return fmt.Errorf("list %s: %w", root, err)
			case info != nil && !yield(Object{Join(folder, name), info.Size(), info.ModTime()}, nil):
				return fs.SkipAll
			}
			return ctx.Err()
		})
		if err != nil {
			yield(Object{}, err)
		}
	}
}

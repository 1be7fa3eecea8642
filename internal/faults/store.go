package faults

import (
	"context"
	"iter"
	"path"
	"strings"

	"github.com/lakekit/lakekit/storage"
)

// store is a process's [storage.Store].
type store struct{ *Process }

// kindOf tells files apart by what is not random in their names.
func kindOf(location string) string {
	kind := path.Base(path.Dir(location)) + "/"
	if strings.HasPrefix(path.Base(location), "snap-") {
		kind += "snap-"
	}
	return kind + "*" + path.Ext(location)
}

// A callFunc makes a call about one open file, in the context that opened it.
type callFunc func(method string, effect func() error) error

func (s store) about(ctx context.Context, location string) callFunc {
	return func(method string, effect func() error) error { return s.call(ctx, method, kindOf(location), effect) }
}

func (s store) Open(ctx context.Context, location string, size int64) (storage.File, error) {
	call := s.about(ctx, location)
	if err := call("Open", noEffect); err != nil {
		return nil, err
	}
	f, err := s.world.Files.Open(ctx, location, size)
	if err != nil {
		return nil, err
	}
	return file{f, call}, nil
}

type file struct {
	storage.File
	call callFunc
}

func (f file) ReadAt(p []byte, offset int64) (int, error) {
	if err := f.call("ReadAt", noEffect); err != nil {
		return 0, err
	}
	return f.File.ReadAt(p, offset)
}

func (s store) Create(ctx context.Context, location string) (storage.Writer, error) {
	call := s.about(ctx, location)
	if err := call("Create", noEffect); err != nil {
		return nil, err
	}
	w, err := s.world.Files.Create(ctx, location)
	if err != nil {
		return nil, err
	}
	return writer{w, call, s.Process}, nil
}

type writer struct {
	storage.Writer
	call    callFunc
	process *Process
}

func (w writer) Write(p []byte) (int, error) {
	if err := w.call("Write", noEffect); err != nil {
		return 0, err
	}
	return w.Writer.Write(p)
}

func (w writer) Commit() error {
	return w.call("Commit", func() error {
		if err := w.process.checkPower(); err != nil { // it failed during the sync
			return err
		}
		return w.Writer.Commit()
	})
}

func (s store) Delete(ctx context.Context, locations ...string) error {
	if len(locations) == 0 {
		return nil
	}
	return s.call(ctx, "Delete", "files", func() error { return s.world.Files.Delete(context.WithoutCancel(ctx), locations...) })
}

func (s store) List(ctx context.Context, folder string) iter.Seq2[storage.Object, error] {
	if err := s.call(ctx, "List", "files", noEffect); err != nil {
		return func(yield func(storage.Object, error) bool) { yield(storage.Object{}, err) }
	}
	return s.world.Files.List(ctx, folder)
}

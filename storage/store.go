package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"time"
)

// ErrTooLarge reports a file that is past the limit given to [ReadAll].
var ErrTooLarge = errors.New("file is too large")

// ErrOutside reports a location that a [Store] which keeps to one warehouse refuses.
var ErrOutside = errors.New("is not inside the warehouse")

// A Store holds files that never change. It is safe for concurrent use.
type Store interface {
	// Open opens a file for reading. Passing its size, or else -1, can spare
	// the back end a request.
	Open(ctx context.Context, location string, size int64) (File, error)
	// Create starts a new file. It never replaces one.
	Create(ctx context.Context, location string) (Writer, error)
	// Delete removes files. One that is already gone is no error.
	Delete(ctx context.Context, locations ...string) error
	// List yields the files at any depth below a folder, spelled as the folder is.
	List(ctx context.Context, folder string) iter.Seq2[Object, error]
}

// A File is open for reading, from any number of goroutines.
type File interface {
	io.ReaderAt
	io.Closer
	Size() int64
}

// A Writer fills a new file. It must end in Commit or Abort.
type Writer interface {
	io.Writer
	// Commit makes the file, and the folders that lead to it, survive power
	// loss. If it fails, the file is removed.
	Commit() error
	// Abort removes the file. After Commit it does nothing, so it can be deferred.
	Abort()
}

// An Object is a file that [Store.List] found.
type Object struct {
	Location string
	Size     int64
	Modified time.Time
}

// Files is a Store with the Cache for what is decoded from it.
type Files struct {
	Store
	Cache *Cache // nil caches nothing
}

// ReadAll reads a whole file, unless it is larger than limit bytes.
func ReadAll(ctx context.Context, s Store, location string, limit int64) ([]byte, error) {
	f, err := s.Open(ctx, location, -1)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if f.Size() > limit {
		return nil, fmt.Errorf("%s: %w: it has %d bytes and the limit is %d", location, ErrTooLarge, f.Size(), limit)
	}
	data := make([]byte, f.Size())
	if _, err := io.ReadFull(io.NewSectionReader(f, 0, f.Size()), data); err != nil {
		return nil, fmt.Errorf("read %s: %w", location, err)
	}
	return data, nil
}

// WriteAll creates a file and makes it durable.
func WriteAll(ctx context.Context, s Store, location string, data []byte) error {
	w, err := s.Create(ctx, location)
	if err != nil {
		return err
	}
	defer w.Abort()
	if _, err := w.Write(data); err != nil {
		return err
	}
	return w.Commit()
}

package bucket

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"strings"
	"time"

	"github.com/lakekit/lakekit/storage"
)

// UploadIDKey names the object metadata that tells which upload made an object.
const UploadIDKey = "lakekitupload"

// SettleTimeout bounds the requests that follow a failed or cancelled upload.
const SettleTimeout = 20 * time.Second

// A Bucket makes requests, and retries those that are throttled or get no reply.
// Only its errors for a missing object match [fs.ErrNotExist], and not those
// for a missing bucket.
type Bucket interface {
	// Read starts to read length bytes, or all that follow if length is -1.
	Read(ctx context.Context, key string, offset, length int64) (Body, error)
	// Create starts an object that carries uploadID under [UploadIDKey]. If the
	// key is taken, the writer fails with [fs.ErrExist].
	Create(ctx context.Context, key, uploadID string) (storage.Writer, error)
	// UploadID returns what an object carries under [UploadIDKey].
	UploadID(ctx context.Context, key string) (string, error)
	// Delete removes objects. One that is already gone is no error.
	Delete(ctx context.Context, keys []string) error
	// List yields the objects whose keys have a prefix, with the key as Location.
	List(ctx context.Context, prefix string) iter.Seq2[storage.Object, error]
}

// A Body is the reply to a read.
type Body struct {
	io.ReadCloser
	Size    int64  // of the whole object
	Version string // changes when the object is replaced
}

// Locate finds a location's Bucket, and its key, which is the end of the
// location. Equal Buckets share requests to delete, so they must be comparable.
type Locate func(ctx context.Context, location string) (b Bucket, key string, err error)

// NewStore returns the Store of the buckets that locate finds.
func NewStore(locate Locate) storage.Store { return store{locate} }

type store struct{ locate Locate }

// An object is a key in its bucket.
type object struct {
	bucket        Bucket
	key, location string
}

func (s store) objectAt(ctx context.Context, location string) (object, error) {
	if err := ctx.Err(); err != nil {
		return object{}, err
	}
	b, key, err := s.locate(ctx, location)
	if err == nil && key == "" {
		err = errors.New("it names a bucket, not a file")
	}
	return object{b, key, location}, err
}

func (s store) Open(ctx context.Context, location string, size int64) (storage.File, error) {
	o, err := s.objectAt(ctx, location)
	if err != nil {
		return nil, failure(ctx, "open", location, err)
	}
	if size > 0 {
		return &file{ctx: ctx, object: o, size: size}, nil
	}
	f, err := openUnsized(ctx, o)
	return f, failure(ctx, "open", location, err)
}

func (s store) Create(ctx context.Context, location string) (storage.Writer, error) {
	o, err := s.objectAt(ctx, location)
	w := &writer{ctx: ctx, object: o, uploadID: rand.Text()}
	if err == nil {
		w.upload, err = o.bucket.Create(ctx, o.key, w.uploadID)
	}
	if err != nil {
		return nil, failure(ctx, "create", location, err)
	}
	return w, nil
}

func (s store) Delete(ctx context.Context, locations ...string) error {
	var errs []error
	keys, folders := map[Bucket][]string{}, map[Bucket]string{}
	for _, location := range locations {
		o, err := s.objectAt(ctx, location)
		if ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			errs = append(errs, failure(ctx, "delete", location, err))
			continue
		}
		keys[o.bucket] = append(keys[o.bucket], o.key)
		folders[o.bucket] = strings.TrimSuffix(location, o.key)
	}
	for b, group := range keys {
		errs = append(errs, failure(ctx, "delete from", folders[b], b.Delete(ctx, group)))
	}
	return errors.Join(errs...)
}

func (s store) List(ctx context.Context, folder string) iter.Seq2[storage.Object, error] {
	return func(yield func(storage.Object, error) bool) {
		spelled := strings.TrimSuffix(folder, "/") + "/"
		b, prefix, err := s.locate(ctx, spelled)
		if err != nil {
			yield(storage.Object{}, failure(ctx, "list", folder, err))
			return
		}
		for o, err := range b.List(ctx, prefix) {
			if err != nil {
				yield(storage.Object{}, failure(ctx, "list", folder, err))
				return
			}
			isFolderMarker := strings.HasSuffix(o.Location, "/") // as Hadoop and web consoles make
			o.Location = spelled + strings.TrimPrefix(o.Location, prefix)
			if !isFolderMarker && !yield(o, nil) {
				return
			}
		}
	}
}

// failure names the location in an error, if there is one.
func failure(ctx context.Context, op, location string, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		err = ctx.Err()
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		// Callers must not take the end of a connection for the end of a file.
		err = errors.New(err.Error())
	}
	return &fs.PathError{Op: op, Path: location, Err: err}
}

type writer struct {
	object
	ctx      context.Context
	upload   storage.Writer
	uploadID string
	ended    bool
	err      error
}

func (w *writer) Write(p []byte) (int, error) {
	if w.ended {
		return 0, failure(w.ctx, "write", w.location, fs.ErrClosed)
	}
	n, err := w.upload.Write(p)
	if err != nil {
		w.Abort()
		w.err = failure(w.ctx, "write", w.location, err)
	}
	return n, w.err
}

func (w *writer) Commit() error {
	if w.ctx.Err() != nil {
		w.Abort()
	}
	if w.ended {
		return w.err
	}
	w.ended = true
	if err := w.upload.Commit(); err != nil && !w.arrived() {
		w.err = failure(w.ctx, "create", w.location, err)
	}
	return w.err
}

// arrived tells whether an upload that seems to have failed made the object.
// When a reply is lost, the request is sent again and finds its own key taken.
func (w *writer) arrived() bool {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(w.ctx), SettleTimeout)
	defer cancel()
	id, err := w.bucket.UploadID(ctx, w.key)
	return err == nil && id == w.uploadID
}

func (w *writer) Abort() {
	if !w.ended {
		w.ended, w.err = true, failure(w.ctx, "create", w.location, fmt.Errorf("it was aborted: %w", fs.ErrClosed))
		w.upload.Abort()
	}
}

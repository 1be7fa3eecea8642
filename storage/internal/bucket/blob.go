package bucket

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"iter"

	"gocloud.dev/blob"
	"gocloud.dev/gcerrors"
	"golang.org/x/sync/errgroup"

	"github.com/lakekit/lakekit/storage"
)

const deletesInFlight = 32

// A Hook changes a request of gocloud's before it is sent. It is given the key
// as it was before gocloud escaped it.
type Hook func(key string, as func(any) bool) error

func (h Hook) of(key string) func(func(any) bool) error {
	if h == nil {
		return nil
	}
	return func(as func(any) bool) error { return h(key, as) }
}

// A Blob is a gocloud bucket as a [Bucket]. A back end embeds it, and replaces
// the methods that its driver does badly.
type Blob struct {
	Bucket                  *blob.Bucket
	BeforeRead, BeforeWrite Hook
	// PartSize is how much a writer gathers before it sends any.
	PartSize int
	// Explain, if set, sees each error first, and returns nil for those that it
	// leaves to gocloud, which takes a missing bucket for a missing object.
	Explain func(error) error
}

func (b *Blob) explain(err error) error {
	if err == nil {
		return nil
	}
	if b.Explain != nil {
		if explained := b.Explain(err); explained != nil {
			return explained
		}
	}
	switch gcerrors.Code(err) {
	case gcerrors.NotFound:
		return fs.ErrNotExist
	case gcerrors.FailedPrecondition, gcerrors.AlreadyExists:
		return fs.ErrExist
	}
	// The cause may be a missing file of credentials, which must not match fs.ErrNotExist.
	return errors.New(err.Error())
}

// Read implements [Bucket].
func (b *Blob) Read(ctx context.Context, key string, offset, length int64) (Body, error) {
	r, err := b.Bucket.NewRangeReader(ctx, key, offset, length, &blob.ReaderOptions{BeforeRead: b.BeforeRead.of(key)})
	if err != nil {
		return Body{}, b.explain(err)
	}
	return Body{r, r.Size(), r.ModTime().UTC().String()}, nil
}

// Create implements [Bucket].
func (b *Blob) Create(ctx context.Context, key, uploadID string) (storage.Writer, error) {
	ctx, cancel := context.WithCancel(ctx)
	w, err := b.Bucket.NewWriter(ctx, key, &blob.WriterOptions{
		IfNotExist: true, ContentType: "application/octet-stream", Metadata: map[string]string{UploadIDKey: uploadID},
		BufferSize: b.PartSize, BeforeWrite: b.BeforeWrite.of(key),
	})
	if err != nil {
		cancel()
		return nil, b.explain(err)
	}
	return blobWriter{b, w, cancel}, nil
}

type blobWriter struct {
	blob   *Blob
	writer *blob.Writer
	cancel context.CancelFunc
}

func (w blobWriter) Write(p []byte) (int, error) {
	n, err := w.writer.Write(p)
	return n, w.blob.explain(err)
}

func (w blobWriter) Commit() error {
	defer w.cancel()
	return w.blob.explain(w.writer.Close())
}

func (w blobWriter) Abort() {
	w.cancel() // or Close would publish what was written so far
	_ = w.writer.Close()
}

// UploadID implements [Bucket].
func (b *Blob) UploadID(ctx context.Context, key string) (string, error) {
	attributes, err := b.Bucket.Attributes(ctx, key)
	if err != nil {
		return "", b.explain(err)
	}
	return attributes.Metadata[UploadIDKey], nil
}

// Delete implements [Bucket].
func (b *Blob) Delete(ctx context.Context, keys []string) error {
	return DeleteEach(keys, func(key string) error { return b.explain(b.Bucket.Delete(ctx, key)) })
}

// DeleteEach makes requests to delete side by side, and returns the first
// error that is not for a missing object.
func DeleteEach[T any](requests []T, remove func(T) error) error {
	var deletes errgroup.Group
	deletes.SetLimit(deletesInFlight)
	for _, request := range requests {
		deletes.Go(func() error {
			if err := remove(request); !errors.Is(err, fs.ErrNotExist) {
				return err
			}
			return nil
		})
	}
	return deletes.Wait()
}

// List implements [Bucket].
func (b *Blob) List(ctx context.Context, prefix string) iter.Seq2[storage.Object, error] {
	return func(yield func(storage.Object, error) bool) {
		for objects := b.Bucket.List(&blob.ListOptions{Prefix: prefix}); ; {
			o, err := objects.Next(ctx)
			switch {
			case err == io.EOF: //nolint:errorlint // a wrapped one is a broken connection
				return
			case gcerrors.Code(err) == gcerrors.NotFound:
				yield(storage.Object{}, ErrNoBucket)
				return
			case err != nil:
				yield(storage.Object{}, b.explain(err))
				return
			case !yield(storage.Object{Location: o.Key, Size: o.Size, Modified: o.ModTime}, nil):
				return
			}
		}
	}
}

// ErrNoBucket reports a missing bucket. That is a wrong setting or an outage,
// and says nothing of the files in it.
var ErrNoBucket = errors.New("the bucket does not exist")

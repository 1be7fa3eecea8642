package gcs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"net/http"
	"strings"
	"sync/atomic"

	google "cloud.google.com/go/storage"
	"gocloud.dev/blob/gcsblob"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/iterator"

	"github.com/lakekit/lakekit/storage"
	"github.com/lakekit/lakekit/storage/internal/bucket"
)

const partSize = 8 << 20

// A gcsBucket addresses objects itself, because gocloud rewrites some keys.
type gcsBucket struct {
	bucket.Blob
	handle *google.BucketHandle
}

func (s *store) newBucket(ctx context.Context, name string) (*gcsBucket, error) {
	opened, err := gcsblob.OpenBucket(ctx, nil, name, &gcsblob.Options{Client: s.client})
	if err != nil {
		return nil, err
	}
	handle := s.client.Bucket(name).UserProject(s.payer)
	return &gcsBucket{handle: handle, Blob: bucket.Blob{
		Bucket: opened, PartSize: partSize, Explain: explain,
		BeforeRead: func(key string, as func(any) bool) error { return address(as, handle.Object(key).Key(s.readKey)) },
		BeforeWrite: func(key string, as func(any) bool) error {
			return boundRetries(as, handle.Object(key).Key(s.writeKey).If(google.Conditions{DoesNotExist: true}))
		},
	}}, nil
}

func address(as func(any) bool, object *google.ObjectHandle) error {
	var handle **google.ObjectHandle
	if !as(&handle) {
		return errors.New("gocloud gave no object handle")
	}
	*handle = object
	return nil
}

// boundRetries addresses an upload, which the SDK would try again for ever.
func boundRetries(as func(any) bool, object *google.ObjectHandle) error {
	var failures atomic.Int32
	err := address(as, object.Retryer(google.WithPolicy(google.RetryAlways), google.WithBackoff(backoff),
		google.WithErrorFunc(func(err error) bool { return isPassing(err) && failures.Add(1) < maxAttempts })))
	var w *google.Writer
	if err == nil && as(&w) {
		w.ProgressFunc = func(int64) { failures.Store(0) }
	}
	return err
}

// isPassing adds a connection that closes without a reply to what the SDK tries again.
func isPassing(err error) bool { return google.ShouldRetry(err) || errors.Is(err, io.EOF) }

// explain replaces gocloud's reading of errors, which takes a refusal for a missing object.
func explain(err error) error {
	reply, answered := errors.AsType[*googleapi.Error](err)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, google.ErrBucketNotExist), answered && strings.Contains(reply.Message+reply.Body, "bucket does not exist"):
		return bucket.ErrNoBucket
	case errors.Is(err, google.ErrObjectNotExist):
		return fs.ErrNotExist
	case !answered:
		return errors.New(err.Error()) // a missing file of credentials is no missing object
	case reply.Code == http.StatusPreconditionFailed:
		return fs.ErrExist
	case reply.Code == http.StatusUnauthorized, reply.Code == http.StatusForbidden:
		return fmt.Errorf("%w: %w", fs.ErrPermission, reply)
	}
	return reply
}

func (b *gcsBucket) UploadID(ctx context.Context, key string) (string, error) {
	attributes, err := b.handle.Object(key).Attrs(ctx)
	if err != nil {
		return "", explain(err)
	}
	return attributes.Metadata[bucket.UploadIDKey], nil
}

func (b *gcsBucket) Delete(ctx context.Context, keys []string) error {
	return bucket.DeleteEach(keys, func(key string) error { return explain(b.handle.Object(key).Delete(ctx)) })
}

func (b *gcsBucket) List(ctx context.Context, prefix string) iter.Seq2[storage.Object, error] {
	return func(yield func(storage.Object, error) bool) {
		for objects := b.handle.Objects(ctx, &google.Query{Prefix: prefix, Projection: google.ProjectionNoACL}); ; {
			o, err := objects.Next()
			switch {
			case errors.Is(err, iterator.Done):
				return
			case err != nil:
				yield(storage.Object{}, explain(err))
				return
			case !yield(storage.Object{Location: o.Name, Size: o.Size, Modified: o.Updated}, nil):
				return
			}
		}
	}
}

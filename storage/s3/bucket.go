package s3

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"gocloud.dev/blob"
	"gocloud.dev/blob/s3blob"

	"github.com/lakekit/lakekit/storage"
	"github.com/lakekit/lakekit/storage/internal/bucket"
)

// An s3Bucket reads through gocloud. For the rest it calls gocloud's client
// itself: the driver leaks the parts of a cancelled upload, spends two requests
// on each key that it deletes, and rewrites the keys that it lists.
type s3Bucket struct {
	*settings
	name   *string
	client *s3.Client
	keys   *renewedKeys
	reader *blob.Bucket

	region        atomic.Pointer[string]
	unconditional atomic.Bool // the server does not know If-None-Match
}

func (s *store) newBucket(ctx context.Context, name string) (*s3Bucket, error) {
	reader, err := s3blob.OpenBucket(ctx, s.client, name, nil)
	b := &s3Bucket{settings: s.settings, name: &name, client: s.client, keys: s.keys, reader: reader}
	b.region.Store(aws.String(s.client.Options().Region))
	return b, err
}

// An option changes how one request is made.
type option = func(*s3.Options)

// send makes a request, and makes it again if the reply says that the bucket is
// in another region, or that credentials which can be renewed have expired.
func (b *s3Bucket) send(request func(option) error) error {
	for tries := 1; ; tries++ {
		region, sent := *b.region.Load(), time.Now()
		err := request(func(o *s3.Options) { o.Region = region })
		if err == nil || tries == 3 {
			return err
		}
		if actual := replyOf(err).Header.Get("X-Amz-Bucket-Region"); actual != "" && actual != region {
			b.region.Store(&actual)
		} else if codeOf(err) != "ExpiredToken" || !b.keys.refused(sent) {
			return err
		}
	}
}

// call is send for one of the client's methods.
func call[In, Out any](ctx context.Context, b *s3Bucket, method func(context.Context, In, ...option) (Out, error), in In, more ...option) (out Out, err error) {
	err = b.send(func(o option) error {
		out, err = method(ctx, in, append(more, o)...)
		return err
	})
	return out, err
}

// withMD5 adds the one checksum that every server knows.
func withMD5(o *s3.Options) {
	o.APIOptions = append(o.APIOptions, smithyhttp.AddContentChecksumMiddleware)
}

// explain gives the errors that [bucket.Bucket] asks for, in few words.
func explain(err error) error {
	refusal, refused := errors.AsType[smithy.APIError](err)
	operation, _ := errors.AsType[*smithy.OperationError](err)
	switch {
	case err == nil:
		return nil
	case operation == nil:
		return errors.New(err.Error())
	case !refused || statusOf(err) < http.StatusMultipleChoices:
		// Not wrapped, so that no cause is taken for a missing file or the end of one.
		return errors.New(operation.Err.Error())
	}
	switch refusal.ErrorCode() {
	case "NoSuchKey":
		return fs.ErrNotExist
	case "NoSuchBucket":
		return bucket.ErrNoBucket
	case "PreconditionFailed":
		return fs.ErrExist
	case "AccessDenied":
		return fmt.Errorf("%w: %s", fs.ErrPermission, refusal.ErrorMessage())
	}
	return fmt.Errorf("S3 answered %d %s: %s", statusOf(err), refusal.ErrorCode(), refusal.ErrorMessage())
}

func (b *s3Bucket) Read(ctx context.Context, key string, offset, length int64) (bucket.Body, error) {
	var r *blob.Reader
	err := b.send(func(o option) (err error) {
		r, err = b.reader.NewRangeReader(ctx, key, offset, length, &blob.ReaderOptions{BeforeRead: func(as func(any) bool) error {
			var in *s3.GetObjectInput
			var options *[]option
			if !as(&in) || !as(&options) {
				return errors.ErrUnsupported
			}
			in.Key = &key // as it is, where gocloud would escape it
			in.SSECustomerAlgorithm, in.SSECustomerKey, in.SSECustomerKeyMD5 = b.customAlgorithm, b.customKey, b.customMD5
			*options = append(*options, o)
			return nil
		}})
		return err
	})
	if statusOf(err) == http.StatusRequestedRangeNotSatisfiable {
		return bucket.Body{}, fmt.Errorf("it is shorter than was expected: it has no byte %d", offset)
	} else if err != nil {
		return bucket.Body{}, explain(err)
	}
	var out s3.GetObjectOutput
	if r.As(&out); offset > 0 && out.ContentRange == nil {
		return bucket.Body{}, errors.Join(errors.New("the server does not serve ranges"), r.Close())
	}
	return bucket.Body{ReadCloser: r, Size: r.Size(), Version: aws.ToString(out.ETag)}, nil
}

func (b *s3Bucket) head(ctx context.Context, key string) (*s3.HeadObjectOutput, error) {
	return call(ctx, b, b.client.HeadObject, &s3.HeadObjectInput{
		Bucket: b.name, Key: &key,
		SSECustomerAlgorithm: b.customAlgorithm, SSECustomerKey: b.customKey, SSECustomerKeyMD5: b.customMD5,
	})
}

func (b *s3Bucket) UploadID(ctx context.Context, key string) (string, error) {
	out, err := b.head(ctx, key)
	if err != nil {
		return "", explain(err)
	}
	return out.Metadata[bucket.UploadIDKey], nil
}

func (b *s3Bucket) List(ctx context.Context, prefix string) iter.Seq2[storage.Object, error] {
	return func(yield func(storage.Object, error) bool) {
		// XML cannot carry every key.
		in := &s3.ListObjectsV2Input{Bucket: b.name, Prefix: &prefix, EncodingType: types.EncodingTypeUrl}
		for {
			page, err := call(ctx, b, b.client.ListObjectsV2, in)
			if err != nil {
				yield(storage.Object{}, explain(err))
				return
			}
			for _, o := range page.Contents {
				key := aws.ToString(o.Key)
				if page.EncodingType == types.EncodingTypeUrl {
					key, err = url.QueryUnescape(key)
				}
				if !yield(storage.Object{Location: key, Size: aws.ToInt64(o.Size), Modified: aws.ToTime(o.LastModified)}, err) || err != nil {
					return
				}
			}
			if !aws.ToBool(page.IsTruncated) {
				return
			}
			if next := aws.ToString(page.NextContinuationToken); next == "" || next == aws.ToString(in.ContinuationToken) {
				yield(storage.Object{}, errors.New("the server cut the listing short, and did not say where it goes on"))
				return
			}
			in.ContinuationToken = page.NextContinuationToken
		}
	}
}

func (b *s3Bucket) Delete(ctx context.Context, keys []string) error {
	if !b.deletes {
		return errors.New("s3.delete-enabled is false")
	}
	var batches [][]string
	var plain []string
	for _, key := range keys {
		if strings.ContainsFunc(key, func(r rune) bool { return r < ' ' || r >= '\uFFFD' && r <= '\uFFFF' }) {
			batches = append(batches, []string{key}) // XML cannot carry it
		} else {
			plain = append(plain, key)
		}
	}
	batches = slices.AppendSeq(batches, slices.Chunk(plain, b.deleteBatch))
	return bucket.DeleteEach(batches, func(batch []string) error { return b.deleteBatchOf(ctx, batch) })
}

func (b *s3Bucket) deleteBatchOf(ctx context.Context, keys []string) error {
	if len(keys) == 1 {
		_, err := call(ctx, b, b.client.DeleteObject, &s3.DeleteObjectInput{Bucket: b.name, Key: &keys[0]})
		return explain(err)
	}
	objects := make([]types.ObjectIdentifier, len(keys))
	for i := range keys {
		objects[i].Key = &keys[i]
	}
	out, err := call(ctx, b, b.client.DeleteObjects, &s3.DeleteObjectsInput{
		Bucket: b.name, Delete: &types.Delete{Objects: objects, Quiet: aws.Bool(true)},
	}, withMD5)
	if err != nil {
		return explain(err)
	}
	// A batch succeeds though some of its keys are throttled. Alone, those are retried.
	for _, failed := range out.Errors {
		key := aws.ToString(failed.Key)
		if !slices.Contains(keys, key) {
			return fmt.Errorf("S3 answered %s: %s", aws.ToString(failed.Code), aws.ToString(failed.Message))
		}
		if err := b.deleteBatchOf(ctx, []string{key}); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%s: %w", key, err)
		}
	}
	return nil
}

package s3

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"golang.org/x/sync/errgroup"

	"github.com/lakekit/lakekit/storage"
	"github.com/lakekit/lakekit/storage/internal/bucket"
)

const (
	partsInFlight = 4
	// partsPerSize is how many parts are sent before their size doubles, so that
	// the 10,000 that S3 allows hold a file of any size.
	partsPerSize = 1000
)

// An upload sends a file that fits one part in one request, and any other in
// parts as they fill.
type upload struct {
	*s3Bucket
	ctx      context.Context
	cancel   context.CancelCauseFunc // with the first failure
	key      string
	metadata map[string]string

	filling *part
	sending errgroup.Group
	sent    []*types.CompletedPart
	id      *string // of the multipart upload, while it is open
	strays  bool    // S3 may have opened uploads whose IDs never reached us
}

func (b *s3Bucket) Create(ctx context.Context, key, uploadID string) (storage.Writer, error) {
	u := &upload{s3Bucket: b, key: key, metadata: map[string]string{bucket.UploadIDKey: uploadID}, filling: &part{stagingDir: b.stagingDir}}
	u.ctx, u.cancel = context.WithCancelCause(ctx)
	u.sending.SetLimit(partsInFlight)
	return u, nil
}

func (u *upload) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0 && u.ctx.Err() == nil; {
		room := min(u.partSize<<min(len(u.sent)/partsPerSize, 10), maxPartSize) - u.filling.size
		if room == 0 {
			u.sendPart()
			continue
		}
		n := min(int64(len(rest)), room)
		if err := u.filling.write(rest[:n]); err != nil {
			u.cancel(fmt.Errorf("stage the upload on disk: %s", err.Error()))
		}
		rest = rest[n:]
	}
	if err := context.Cause(u.ctx); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (u *upload) Commit() error {
	defer u.Abort()
	if len(u.sent) == 0 {
		return u.ifAbsent(u.put)
	}
	u.sendPart()
	_ = u.sending.Wait() // a failure is the context's cause
	if err := context.Cause(u.ctx); err != nil {
		return err
	}
	return u.ifAbsent(u.complete)
}

func (u *upload) Abort() {
	u.cancel(nil)
	_ = u.sending.Wait()
	u.filling.release()
	ctx, cancel := u.settling()
	defer cancel()
	open := []*string{u.id}
	if u.strays {
		if listed, err := call(ctx, u.s3Bucket, u.client.ListMultipartUploads, &s3.ListMultipartUploadsInput{Bucket: u.name, Prefix: &u.key}); err == nil {
			for _, stray := range listed.Uploads {
				if aws.ToString(stray.Key) == u.key {
					open = append(open, stray.UploadId)
				}
			}
		}
	}
	for _, id := range open {
		if id != nil {
			// If S3 cannot be reached, only the bucket's lifecycle rule can do this.
			_, _ = call(ctx, u.s3Bucket, u.client.AbortMultipartUpload, &s3.AbortMultipartUploadInput{Bucket: u.name, Key: &u.key, UploadId: id})
		}
	}
}

// settling returns a context for requests that cancellation must not cut short.
func (u *upload) settling() (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(u.ctx), bucket.SettleTimeout)
}

// ifAbsent makes the request that publishes the object, unless its key is taken.
func (u *upload) ifAbsent(publish func(ifNoneMatch *string) error) error {
	if !u.unconditional.Load() {
		err := publish(aws.String("*"))
		if statusOf(err) != http.StatusNotImplemented {
			return explain(err)
		}
		u.unconditional.Store(true)
	}
	if _, err := u.head(u.ctx, u.key); err == nil {
		return fs.ErrExist
	} else if statusOf(err) != http.StatusNotFound {
		return explain(err)
	}
	return explain(publish(nil))
}

func (u *upload) checksum(o *s3.Options) {
	if u.checksums {
		withMD5(o)
	}
}

func (u *upload) put(ifNoneMatch *string) error {
	return u.send(func(o option) error {
		_, err := u.client.PutObject(u.ctx, &s3.PutObjectInput{
			Bucket: u.name, Key: &u.key, Body: u.filling.body(), IfNoneMatch: ifNoneMatch,
			Metadata: u.metadata, ACL: u.acl, StorageClass: u.storageClass, Tagging: u.tags,
			ServerSideEncryption: u.sse, SSEKMSKeyId: u.kmsKey,
			SSECustomerAlgorithm: u.customAlgorithm, SSECustomerKey: u.customKey, SSECustomerKeyMD5: u.customMD5,
		}, o, u.checksum)
		return err
	})
}

func (u *upload) begin() error {
	ctx, cancel := u.settling() // to learn the ID, without which there is no aborting
	defer cancel()
	out, err := call(ctx, u.s3Bucket, u.client.CreateMultipartUpload, &s3.CreateMultipartUploadInput{
		Bucket: u.name, Key: &u.key,
		Metadata: u.metadata, ACL: u.acl, StorageClass: u.storageClass, Tagging: u.tags,
		ServerSideEncryption: u.sse, SSEKMSKeyId: u.kmsKey,
		SSECustomerAlgorithm: u.customAlgorithm, SSECustomerKey: u.customKey, SSECustomerKeyMD5: u.customMD5,
	})
	if err != nil {
		u.strays = true
		return explain(err)
	}
	attempts, _ := retry.GetAttemptResults(out.ResultMetadata)
	if u.id, u.strays = out.UploadId, len(attempts.Results) > 1; u.id == nil {
		return errors.New("the server gave the upload no ID")
	}
	return nil
}

func (u *upload) sendPart() {
	if u.id == nil {
		if err := u.begin(); err != nil {
			u.cancel(err)
			return
		}
	}
	full, done := u.filling, &types.CompletedPart{PartNumber: aws.Int32(int32(len(u.sent) + 1))}
	u.filling, u.sent = &part{stagingDir: u.stagingDir}, append(u.sent, done)
	u.sending.Go(func() error {
		defer full.release()
		err := u.send(func(o option) error {
			out, err := u.client.UploadPart(u.ctx, &s3.UploadPartInput{
				Bucket: u.name, Key: &u.key, UploadId: u.id, PartNumber: done.PartNumber, Body: full.body(),
				SSECustomerAlgorithm: u.customAlgorithm, SSECustomerKey: u.customKey, SSECustomerKeyMD5: u.customMD5,
			}, o, u.checksum)
			if err == nil {
				done.ETag = out.ETag
			}
			return err
		})
		if err != nil {
			u.cancel(explain(err))
		}
		return err
	})
}

func (u *upload) complete(ifNoneMatch *string) error {
	parts := make([]types.CompletedPart, len(u.sent))
	for i, done := range u.sent {
		parts[i] = *done
	}
	_, err := call(u.ctx, u.s3Bucket, u.client.CompleteMultipartUpload, &s3.CompleteMultipartUploadInput{
		Bucket: u.name, Key: &u.key, UploadId: u.id, IfNoneMatch: ifNoneMatch,
		MultipartUpload:      &types.CompletedMultipartUpload{Parts: parts},
		SSECustomerAlgorithm: u.customAlgorithm, SSECustomerKey: u.customKey, SSECustomerKeyMD5: u.customMD5,
	})
	if err == nil {
		u.id = nil
	}
	return err
}

package azure

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"gocloud.dev/blob/azureblob"

	"github.com/lakekit/lakekit/storage"
	"github.com/lakekit/lakekit/storage/internal/bucket"
)

// partSize allows files of 200 GiB, and a writer holds up to five parts.
const partSize = 4 << 20

type azureBucket struct {
	bucket.Blob
	client *container.Client
}

func newBucket(ctx context.Context, client *container.Client) (*azureBucket, error) {
	opened, err := azureblob.OpenBucket(ctx, client, nil)
	if err != nil {
		return nil, err
	}
	return &azureBucket{bucket.Blob{Bucket: opened, PartSize: partSize, Explain: explain}, client}, nil
}

// exactKeys undoes gocloud's rewriting of characters such as %, which partition
// folders hold. No other engine would find a file under the rewritten key.
type exactKeys struct{}

var rewritten = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`__0x[0-9a-f]{1,2}__`) })

func (exactKeys) Do(request *policy.Request) (*http.Response, error) {
	u := request.Raw().URL
	exact := rewritten().ReplaceAllStringFunc(u.EscapedPath(), func(escape string) string {
		code, _ := strconv.ParseUint(strings.Trim(escape, "_"), 0, 8) // the pattern admits no other
		return url.PathEscape(string(rune(code)))
	})
	path, err := url.PathUnescape(exact)
	if err != nil {
		return nil, err
	}
	u.Path, u.RawPath = path, exact
	return request.Next()
}

// explain replaces gocloud's reading of errors, which takes an unknown host for a
// missing blob. It leaves out the text of replies, which may quote a signature.
func explain(err error) error {
	reply, answered := errors.AsType[*azcore.ResponseError](err)
	switch {
	case !answered:
		return errors.New(err.Error()) // a missing file of credentials is no missing blob
	case bloberror.HasCode(err, bloberror.ContainerNotFound):
		return bucket.ErrNoBucket
	case bloberror.HasCode(err, bloberror.BlobNotFound):
		return fs.ErrNotExist
	case bloberror.HasCode(err, bloberror.BlobAlreadyExists, bloberror.ConditionNotMet):
		return fs.ErrExist
	case reply.StatusCode == http.StatusUnauthorized, reply.StatusCode == http.StatusForbidden:
		return fmt.Errorf("%w: Azure answered %d %s", fs.ErrPermission, reply.StatusCode, reply.ErrorCode)
	}
	return fmt.Errorf("the request failed: Azure answered %d %s", reply.StatusCode, reply.ErrorCode)
}

// List gives keys as they are stored, and leaves out folders, which a data lake
// and Hadoop keep as empty blobs.
func (b *azureBucket) List(ctx context.Context, prefix string) iter.Seq2[storage.Object, error] {
	return func(yield func(storage.Object, error) bool) {
		pages := b.client.NewListBlobsFlatPager(&container.ListBlobsFlatOptions{Prefix: &prefix, Include: container.ListBlobsInclude{Metadata: true}})
		for pages.More() {
			page, err := pages.NextPage(ctx)
			if err != nil {
				yield(storage.Object{}, explain(err))
				return
			}
			for _, item := range page.Segment.BlobItems {
				if item.Metadata["hdi_isfolder"] != nil {
					continue
				}
				if !yield(storage.Object{Location: *item.Name, Size: *item.Properties.ContentLength, Modified: *item.Properties.LastModified}, nil) {
					return
				}
			}
		}
	}
}

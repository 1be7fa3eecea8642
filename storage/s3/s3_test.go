package s3

import (
	"testing"

	"github.com/lakekit/lakekit/internal/testenv"
	"github.com/lakekit/lakekit/storage"
	"github.com/lakekit/lakekit/storage/storagetest"
)

func TestConformance(t *testing.T) {
	t.Parallel()
	warehouse, properties := testenv.S3(t)
	storagetest.Conformance(t, storage.New(properties), warehouse+"/root")
	if open := testenv.OpenUploads(t, warehouse); len(open) > 0 {
		t.Errorf("uploads are still open: %q", open)
	}
}

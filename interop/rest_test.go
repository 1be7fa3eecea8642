package interop

import (
	"testing"

	_ "github.com/lakekit/lakekit/catalog/rest"
	"github.com/lakekit/lakekit/internal/testenv"
	"github.com/lakekit/lakekit/interop/peer"
	_ "github.com/lakekit/lakekit/storage/s3"
)

// It is not parallel, because a host answers one call at a time.
func TestSparkAndLakekitAppendAtOnceThroughRESTOnS3(t *testing.T) {
	uri, properties := testenv.REST(t)
	lake := peer.Lake{URI: uri, Properties: &properties}
	disconnectAfter(t, lake)
	appendAtOnce(t, lake, "shared.contest", newestSpark)
}

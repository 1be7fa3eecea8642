package interop

import (
	"net/http/httptest"
	"testing"

	"github.com/lakekit/lakekit/interop/peer"
	"github.com/lakekit/lakekit/server"
)

// served is a lake behind lakekit's server.
type served struct {
	lakekit           // connected to the SQL catalog itself, not through the server
	lake    peer.Lake // the SQL catalog and its warehouse
	url     string    // of the server, with no slash at the end
}

// serve serves a lake, such as one from newLake, on a loopback port until the test ends.
func serve(t *testing.T, lake peer.Lake, options ...server.Option) served {
	t.Helper()
	direct := connect(t, lake)
	listening := httptest.NewServer(must(server.New(direct.catalog, options...))(t))
	t.Cleanup(listening.Close)
	return served{lakekit: direct, lake: lake, url: listening.URL}
}

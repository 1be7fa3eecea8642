package testenv

import (
	"crypto/rand"
	"strings"
	"testing"
)

// RESTVariable holds the address of the server that .ci/servers.d/rest starts.
const RESTVariable = "LAKEKIT_TEST_REST"

// REST returns the URI of a new, empty REST catalog, and the properties that
// reach the bucket of its tables, which is removed when the test ends.
func REST(t testing.TB) (uri string, properties map[string]string) {
	t.Helper()
	server := Served(t, "s3 rest", RESTVariable)
	warehouse, properties := S3(t)
	return server + "/s3/" + strings.TrimPrefix(warehouse, "s3://"), properties
}

// LocalREST returns the URI of a new, empty REST catalog that keeps its tables
// on local disk, until the server stops.
func LocalREST(t testing.TB) (uri string) {
	t.Helper()
	return Served(t, "s3 rest", RESTVariable) + "/local/" + strings.ToLower(rand.Text())
}

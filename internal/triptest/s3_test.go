package triptest

import (
	"maps"
	"net/http"
	"testing"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/internal/testenv"
	_ "github.com/lakekit/lakekit/storage/s3"
	"github.com/lakekit/lakekit/table"
)

// The counts of the simulated store hold only if S3's client adds no request of its own.
func TestRequestsToS3(t *testing.T) {
	warehouse, direct := testenv.S3(t)
	proxy := testenv.NewHTTPProxy(t, direct["s3.endpoint"])
	options := []catalog.Option{catalog.Warehouse(warehouse), catalog.Properties(testenv.S3Properties(proxy.URL))}
	l := tabletest.NewLake(t, options...)
	expect := func(what, method string, want int, do func()) {
		t.Helper()
		proxy.Reset()
		do()
		got := map[string]int{}
		for _, r := range proxy.Requests() {
			got[r.Method]++
		}
		if !maps.Equal(got, map[string]int{method: want}) {
			t.Errorf("%s made %v, want %d %s", what, proxy.Requests(), want, method)
		}
	}
	tb := l.Create(name, "v int")
	tb.Add("1")
	tb.Add("2")
	expect("a warm commit", http.MethodPut, 4, func() { tb.Add("3", "4") })
	expect("a cold plan of three manifests", http.MethodGet, 5, func() {
		tabletest.Must(l.Reopen(options...).Open(name).Scan().Plan(t.Context()))(t)
	})
	cold := l.Reopen(options...)
	expect("a cold lookup", http.MethodGet, 6, func() { cold.Open(name).Expect(table.Where("v = 2"), "2") })
	expect("a warm lookup", http.MethodGet, 1, func() { cold.Open(name).Expect(table.Where("v = 2"), "2") })
}

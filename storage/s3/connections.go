package s3

import (
	"cmp"
	"crypto/x509"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// idleConnections is above what a scan has in flight, so none is dialled twice.
const idleConnections = 256

// A pool holds the connections of the Stores that connect alike. With vended
// credentials, each table has a Store of its own.
type pool struct {
	connectTimeout, replyTimeout time.Duration
	proxy                        string
	trusted                      *x509.CertPool
	client                       s3.HTTPClient
}

var (
	poolsMu sync.Mutex
	pools   []pool
)

// httpClient builds on the SDK's, which trusts AWS_CA_BUNDLE.
func (s *settings) httpClient(base s3.HTTPClient) s3.HTTPClient {
	client, ok := base.(*awshttp.BuildableClient)
	if !ok {
		client = awshttp.NewBuildableClient()
	}
	want := pool{connectTimeout: s.connectTimeout, replyTimeout: s.replyTimeout, proxy: cmp.Or(s.proxy, &url.URL{}).String()}
	if tls := client.GetTransport().TLSClientConfig; tls != nil {
		want.trusted = tls.RootCAs
	}
	poolsMu.Lock()
	defer poolsMu.Unlock()
	for _, p := range pools {
		if p.connectTimeout == want.connectTimeout && p.replyTimeout == want.replyTimeout && p.proxy == want.proxy && p.trusted.Equal(want.trusted) {
			return p.client
		}
	}
	want.client = client.WithDialerOptions(func(d *net.Dialer) {
		d.Timeout = s.connectTimeout
	}).WithTransportOptions(func(t *http.Transport) {
		t.MaxIdleConns, t.MaxIdleConnsPerHost = idleConnections, idleConnections
		t.ResponseHeaderTimeout = s.replyTimeout
		if s.proxy != nil {
			t.Proxy = http.ProxyURL(s.proxy)
		}
	}).Freeze()
	pools = append(pools, want)
	return want.client
}

package rest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/lakekit/lakekit/catalog/internal/outcome"
	"github.com/lakekit/lakekit/metadata"
)

const (
	maxTries     = 5
	maxRedirects = 5
	maxPause     = 10 * time.Second
	// maxReplySize is that of the largest metadata, and a little for what comes with it.
	maxReplySize = metadata.MaxSize + 1<<20
)

// A client sends requests to one server.
type client struct {
	http   *http.Client
	header http.Header
	auth   *authenticator
}

type request struct {
	method, url string
	header      http.Header
	body        []byte
}

type reply struct {
	status int
	header http.Header
	body   []byte
}

func newClient(ctx context.Context, uri string, properties map[string]string) (c *client, err error) {
	const idleConnections = 2 * loadsInFlight
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true,
		DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		MaxIdleConnsPerHost: idleConnections, IdleConnTimeout: 20 * time.Second,
		TLSHandshakeTimeout: 10 * time.Second, ResponseHeaderTimeout: outcome.ReplyTimeout,
	}
	c = &client{
		http: &http.Client{Transport: transport, CheckRedirect: stayOnServer, Timeout: 5 * time.Minute},
		header: http.Header{
			"Accept": {"application/json"}, "User-Agent": {"lakekit"},
			"X-Iceberg-Access-Delegation": {"vended-credentials"},
		},
	}
	c.addHeaders(properties)
	c.auth, err = newAuthenticator(ctx, uri, properties, c.http)
	return c, err
}

func (c *client) addHeaders(properties map[string]string) {
	for key, value := range properties {
		if name, ok := strings.CutPrefix(key, "header."); ok {
			c.header.Set(name, value)
		}
	}
}

// stayOnServer follows no redirect to another scheme, host or port, since a header or
// the body may hold a secret. Nor does it let a redirect turn a change into a read.
func stayOnServer(next *http.Request, via []*http.Request) error {
	if !sameServer(next.URL, via[0].URL) || next.Method != via[0].Method || len(via) > maxRedirects {
		return http.ErrUseLastResponse
	}
	return nil
}

func sameServer(a, b *url.URL) bool { return a.Scheme == b.Scheme && strings.EqualFold(a.Host, b.Host) }

// do sends a request until it has a good reply, or a final error. A change is sent
// again only if it is certain to have had no effect.
func (c *client) do(ctx context.Context, r request) (*reply, error) {
	renewed := false
	for try := 1; ; try++ {
		got, err := c.send(ctx, r)
		f, failed := errors.AsType[*failure](err)
		if !failed {
			return got, err
		}
		switch {
		case try == maxTries || ctx.Err() != nil:
			return nil, err
		case f.unauthorized() && !renewed && c.auth.forget():
			renewed = true
		case f.status == http.StatusTooManyRequests, f.passing() && (r.method == http.MethodGet || !f.mayHaveActed()):
			if !pause(ctx, try, f.retryAfter) {
				return nil, fmt.Errorf("%w: %w", ctx.Err(), err)
			}
		default:
			return nil, err
		}
	}
}

// pause waits before another try, and tells whether the context lasted.
func pause(ctx context.Context, tries int, atLeast time.Duration) bool {
	wait := 25 * time.Millisecond << min(tries, 6)
	select {
	case <-time.After(min(max(wait/2+rand.N(wait/2), atLeast), maxPause)):
		return true
	case <-ctx.Done():
		return false
	}
}

// send makes one try. An error that is no [*failure] means that nothing was sent.
func (c *client) send(ctx context.Context, r request) (*reply, error) {
	req, err := http.NewRequestWithContext(ctx, r.method, r.url, bytes.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	req.Header = c.header.Clone()
	maps.Copy(req.Header, r.header)
	if r.body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	if err := cmp.Or(c.auth.authorize(req, r.body), ctx.Err()); err != nil {
		return nil, err
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, &failure{cause: err}
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxReplySize))
	switch {
	case resp.StatusCode >= 300 && resp.StatusCode != http.StatusNotModified:
		return nil, c.failureOf(resp, body)
	case err != nil:
		return nil, &failure{cause: fmt.Errorf("read the catalog's reply: %w", err)}
	}
	return &reply{resp.StatusCode, resp.Header, body}, nil
}

func (c *client) failureOf(resp *http.Response, body []byte) *failure {
	var said struct {
		Error struct {
			Message string `json:"message"`
			Type    string `json:"type"`
		} `json:"error"`
		Message string `json:"message"` // as AWS's gateways put it
	}
	_ = json.Unmarshal(body, &said) // a proxy's page says no more than its status
	seconds, _ := strconv.ParseUint(resp.Header.Get("Retry-After"), 10, 16)
	return &failure{
		status: resp.StatusCode, kind: said.Error.Type, retryAfter: time.Duration(seconds) * time.Second,
		message: c.auth.redact(cmp.Or(said.Error.Message, said.Message), resp.Request.Header),
	}
}

// decode reads a reply. The parser's own words are left out, as they may quote a secret.
func decode[T any](r *reply) (value T, err error) {
	if json.Unmarshal(r.body, &value, jsontext.AllowInvalidUTF8(true)) != nil {
		err = fmt.Errorf("the reply (%d bytes of %.40q) is not what an Iceberg REST catalog sends", len(r.body), r.header.Get("Content-Type"))
	}
	return value, err
}

func get[T any](ctx context.Context, c *client, url string) (value T, err error) {
	got, err := c.do(ctx, request{method: http.MethodGet, url: url})
	if err != nil {
		return value, err
	}
	return decode[T](got)
}

func post[T any](ctx context.Context, c *client, url string, value T) (*reply, error) {
	body, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return c.do(ctx, request{method: http.MethodPost, url: url, body: body})
}

package testenv

import (
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"
	"testing"
	"testing/iotest"
	"time"
)

// A Fault is what an [HTTPProxy] does to one request.
type Fault int

// The ways to treat a request.
const (
	NoFault     Fault = iota
	Throttle          // answer 503 SlowDown, and the server never gets it
	DropRequest       // hang up, and the server never gets it
	CutRequest        // the server gets half of the request's body; then hang up on both
	DropReply         // the server carries it out; hang up in place of its reply
	CutReply          // hang up after the headers and half of the reply's body
)

// A Request is what an [HTTPProxy] remembers of one that it received.
type Request struct {
	Method string
	Path   string
	Query  url.Values
	Range  string
	Fault  Fault
}

// An HTTPProxy stands between an HTTP server and its clients, on loopback. It
// changes no host, path, query or header, so signed requests stay valid.
type HTTPProxy struct {
	// URL reaches the server through the proxy.
	URL string

	server    *url.URL
	listener  *httptest.Server
	transport *http.Transport

	mu       sync.Mutex
	latency  time.Duration
	decide   func(*http.Request) Fault
	requests []Request
}

// NewHTTPProxy relays to the server at endpoint until the test ends.
func NewHTTPProxy(t testing.TB, endpoint string) *HTTPProxy {
	t.Helper()
	p, err := StartHTTPProxy(endpoint)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	return p
}

// StartHTTPProxy relays to the server at endpoint until [HTTPProxy.Close].
func StartHTTPProxy(endpoint string) (*HTTPProxy, error) {
	server, err := url.Parse(endpoint)
	if err != nil || server.Host == "" {
		return nil, errors.New("the server's endpoint is not a URL")
	}
	p := &HTTPProxy{server: server, transport: &http.Transport{DisableCompression: true, MaxIdleConnsPerHost: 256}}
	p.listener = httptest.NewServer(http.HandlerFunc(p.serve))
	p.URL = p.listener.URL + server.Path
	return p, nil
}

// Close stops the proxy.
func (p *HTTPProxy) Close() {
	p.listener.CloseClientConnections()
	p.listener.Close()
	p.transport.CloseIdleConnections()
}

// SetLatency holds back every later request for d.
func (p *HTTPProxy) SetLatency(d time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.latency = d
}

// OnRequest has decide called for each request, one call at a time. It must not
// read the body or call the proxy. Nil lets every request pass.
func (p *HTTPProxy) OnRequest(decide func(*http.Request) Fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.decide = decide
}

// Requests returns what has arrived since the last [HTTPProxy.Reset], in order.
func (p *HTTPProxy) Requests() []Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.requests)
}

// Reset forgets the requests so far.
func (p *HTTPProxy) Reset() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests = nil
}

func (p *HTTPProxy) admit(r *http.Request) (Fault, time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	fault := NoFault
	if p.decide != nil {
		fault = p.decide(r)
	}
	p.requests = append(p.requests, Request{r.Method, r.URL.Path, r.URL.Query(), r.Header.Get("Range"), fault})
	return fault, p.latency
}

const slowDown = `<?xml version="1.0" encoding="UTF-8"?>
<Error><Code>SlowDown</Code><Message>Please reduce your request rate.</Message></Error>`

func (p *HTTPProxy) serve(w http.ResponseWriter, r *http.Request) {
	fault, latency := p.admit(r)
	time.Sleep(latency)
	switch fault {
	case Throttle:
		_, _ = io.Copy(io.Discard, r.Body) // or a client that is still sending sees a broken pipe
		w.Header().Set("Content-Type", "application/xml")
		w.WriteHeader(http.StatusServiceUnavailable)
		_, _ = io.WriteString(w, slowDown)
	case DropRequest:
		panic(http.ErrAbortHandler)
	default:
		p.relay(w, r, fault)
	}
}

func (p *HTTPProxy) relay(w http.ResponseWriter, r *http.Request, fault Fault) {
	relay := httputil.ReverseProxy{
		Transport: p.transport,
		Rewrite: func(pr *httputil.ProxyRequest) {
			pr.Out.URL.Scheme, pr.Out.URL.Host, pr.Out.URL.RawQuery = p.server.Scheme, p.server.Host, r.URL.RawQuery
			if fault == CutRequest && pr.Out.Body != nil {
				pr.Out.Body = halved(pr.Out.Body, r.ContentLength)
			}
		},
		ModifyResponse: func(reply *http.Response) error {
			switch fault {
			case CutRequest, DropReply:
				_, _ = io.Copy(io.Discard, reply.Body)
				return errCut
			case CutReply:
				reply.Body = halved(reply.Body, reply.ContentLength)
			default:
			}
			return nil
		},
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
		ErrorLog:     log.New(io.Discard, "", 0),
	}
	if fault == CutReply {
		relay.FlushInterval = -1 // the half must leave before the hang-up
	}
	relay.ServeHTTP(w, r)
}

var errCut = errors.New("cut by the proxy")

// halved fails after half of body, or after one byte if its size is unknown.
func halved(body io.ReadCloser, size int64) io.ReadCloser {
	if size < 0 {
		size = 2
	}
	return struct {
		io.Reader
		io.Closer
	}{io.MultiReader(io.LimitReader(body, size/2), iotest.ErrReader(errCut)), body}
}

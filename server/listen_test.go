package server

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/storage"
)

// start serves on loopback. stop returns what Serve did, and is also called when the test ends.
func start(t *testing.T, s *Server) (address string, stop func() error) {
	listener := tabletest.Must(s.Listen("127.0.0.1:0"))(t)
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() { ended <- s.Serve(ctx, listener) }()
	stop = sync.OnceValue(func() error {
		cancel()
		return <-ended
	})
	t.Cleanup(func() {
		if err := stop(); err != nil {
			t.Error(err)
		}
	})
	return listener.Addr().String(), stop
}

var errNotOpened = errors.New("the address was accepted")

// A namedListener has an address, and no socket.
type namedListener struct{ address net.Addr }

func (l namedListener) Addr() net.Addr          { return l.address }
func (namedListener) Accept() (net.Conn, error) { return nil, errNotOpened }
func (namedListener) Close() error              { return nil }

// testTLS returns a certificate for 127.0.0.1 and example.com, and a client that trusts it.
func testTLS() (*tls.Config, *http.Client) {
	lender := httptest.NewTLSServer(nil)
	defer lender.Close()
	return &tls.Config{Certificates: lender.TLS.Certificates}, lender.Client()
}

func TestOnlyLoopbackIsServedWithoutTokensAndTLS(t *testing.T) {
	listenTCP = func(string, *net.TCPAddr) (*net.TCPListener, error) { return nil, errNotOpened }
	defer func() { listenTCP = net.ListenTCP }()
	lake := tabletest.NewLake(t)
	config, _ := testTLS()
	for name, c := range map[string]struct {
		options []Option
		safe    bool
	}{
		"defaults":         {nil, false},
		"tokens":           {[]Option{Tokens(writerToken)}, false},
		"TLS":              {[]Option{TLS(config)}, false},
		"tokens and TLS":   {[]Option{Tokens(writerToken), TLS(config)}, true},
		"tokens and proxy": {[]Option{Tokens(writerToken), BehindProxy()}, true},
	} {
		s := tabletest.Must(New(lake.Catalog, c.options...))(t)
		for address, loopback := range map[string]bool{"127.0.0.1:1": true, "[::1]:1": true, ":1": false, "0.0.0.0:1": false, "[::]:1": false, "192.0.2.1:1": false} {
			want, wantStatus := ErrExposed, http.StatusForbidden
			if loopback || c.safe {
				want, wantStatus = errNotOpened, http.StatusOK
			}
			resolved := tabletest.Must(net.ResolveTCPAddr("tcp", address))(t)
			for _, err := range []error{s.ListenAndServe(t.Context(), address), s.Serve(t.Context(), namedListener{resolved})} {
				if !errors.Is(err, want) {
					t.Errorf("%s on %s: got %v, want %v", name, address, err, want)
				}
			}
			// As the handler of another's server.
			r := httptest.NewRequestWithContext(context.WithValue(t.Context(), http.LocalAddrContextKey, resolved), http.MethodGet, "http://localhost/healthz", nil)
			if s.tls != nil {
				r.TLS = &tls.ConnectionState{}
			}
			w := httptest.NewRecorder()
			if s.ServeHTTP(w, r); w.Code != wantStatus {
				t.Errorf("%s on %s: got status %d, want %d", name, address, w.Code, wantStatus)
			}
		}
	}
}

func TestUnsafeSettingsAreRefused(t *testing.T) {
	lake := tabletest.NewLake(t)
	for want, option := range map[string]Option{
		"needs tokens":       BehindProxy(),
		"tokens is empty":    Tokens(),
		"too easy to guess":  Tokens(Token{Name: "a", Secret: "secret", Read: []string{Everything}}),
		"neither read":       Tokens(Token{Name: "a", Secret: writerSecret}),
		"not a host's name":  AllowHosts("https://lake.example"),
		"cannot be negative": MaintainEvery(-1),
	} {
		_, err := New(lake.Catalog, option)
		tabletest.WantError(t, err, want)
	}
}

func TestTLSIsServedUnderTheCertificatesNames(t *testing.T) {
	config, client := testTLS()
	defer client.CloseIdleConnections()
	address, _ := start(t, tabletest.Must(New(tabletest.NewLake(t).Catalog, TLS(config)))(t))
	for host, want := range map[string]int{"example.com": http.StatusOK, "example.org": http.StatusForbidden} {
		r := tabletest.Must(http.NewRequest(http.MethodGet, "https://"+address+"/healthz", nil))(t)
		r.Host = host // only the header: the connection is to loopback
		reply := tabletest.Must(client.Do(r))(t)
		if reply.Body.Close(); reply.StatusCode != want {
			t.Errorf("%s: got %s", host, reply.Status)
		}
	}
}

// A heldStore makes each new file wait.
type heldStore struct {
	storage.Store
	reached, release chan struct{}
}

func (s heldStore) Create(ctx context.Context, location string) (storage.Writer, error) {
	s.reached <- struct{}{}
	<-s.release
	return s.Store.Create(ctx, location)
}

// A watchedListener tells when it is closed.
type watchedListener struct {
	net.Listener
	closed func()
}

func (l watchedListener) Close() error {
	defer l.closed()
	return l.Listener.Close()
}

func TestShutdownLetsACommitFinish(t *testing.T) {
	lake := tabletest.NewLake(t)
	orders := lake.Create("db.orders", "id long")
	store := heldStore{storage.New(nil), make(chan struct{}), make(chan struct{})}
	s := tabletest.Must(New(lake.Reopen(catalog.Store(store)).Catalog))(t)
	listener := tabletest.Must(s.Listen("127.0.0.1:0"))(t)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	go func() {
		<-store.reached
		stop()
	}()
	var client sync.WaitGroup
	defer client.Wait()
	client.Go(func() {
		defer stop()
		body := `{"requirements": [], "updates": [{"action": "set-properties", "updates": {"made": "yes"}}]}`
		reply, err := http.Post("http://"+listener.Addr().String()+"/v1/namespaces/db/tables/orders", "application/json", strings.NewReader(body))
		if err != nil {
			t.Error(err)
		} else if reply.Body.Close(); reply.StatusCode != http.StatusOK {
			t.Error(reply.Status)
		}
	})
	// The commit goes on only once the shutdown has begun.
	if err := s.Serve(ctx, watchedListener{listener, sync.OnceFunc(func() { close(store.release) })}); err != nil {
		t.Error(err)
	}
	if tabletest.Must(orders.Entry(t.Context()))(t).Metadata.Properties["made"] != "yes" {
		t.Error("Serve returned before the commit was made")
	}
}

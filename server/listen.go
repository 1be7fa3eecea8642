package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"
)

// ErrExposed reports a server that others could reach without tokens, or without TLS.
var ErrExposed = errors.New("the server would be open to the network")

const (
	maxHeaderSize = 64 << 10
	maxBodySize   = 16 << 20
)

type timeLimits struct{ header, read, work, write, idle time.Duration }

var usualLimits = timeLimits{
	header: 10 * time.Second,
	read:   time.Minute,
	work:   2 * time.Minute,
	// It leaves a commit that was sent at the end of the work time to settle.
	write: 5 * time.Minute,
	// It is longer than clients keep a connection: a commit sent on one that is being
	// closed has an unknown outcome.
	idle: 15 * time.Minute,
}

// listenTCP is a variable so that tests of other addresses than loopback open nothing.
var listenTCP = net.ListenTCP

// Listen opens an address, such as "127.0.0.1:8181", for [Server.Serve]. Any but
// loopback fails with [ErrExposed], unless the server has [Tokens], and [TLS] or [BehindProxy].
func (s *Server) Listen(address string) (net.Listener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, err
	}
	if err := s.checkExposure(resolved, s.tls != nil); err != nil {
		return nil, err
	}
	listener, err := listenTCP("tcp", resolved)
	if err != nil {
		return nil, err
	}
	return listener, nil
}

// ListenAndServe is [Server.Listen] and then [Server.Serve].
func (s *Server) ListenAndServe(ctx context.Context, address string) error {
	listener, err := s.Listen(address)
	if err != nil {
		return err
	}
	return s.Serve(ctx, listener)
}

// Serve answers requests, and runs the maintenance schedule, until the context ends. It
// then closes the listener, lets the requests under way finish, and returns nil. It
// refuses the same addresses as [Server.Listen].
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	defer listener.Close()
	if err := s.checkExposure(listener.Addr(), s.tls != nil); err != nil {
		return err
	}
	// Shutdown alone would not wait for a commit whose HTTP/2 client has hung up.
	var answering sync.RWMutex
	web := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			answering.RLock()
			defer answering.RUnlock()
			s.ServeHTTP(w, r)
		}),
		TLSConfig:         s.tls.Clone(),
		MaxHeaderBytes:    maxHeaderSize,
		ReadHeaderTimeout: s.limits.header,
		ReadTimeout:       s.limits.read,
		WriteTimeout:      s.limits.write,
		IdleTimeout:       s.limits.idle,
		ErrorLog:          slog.NewLogLogger(s.log.Logger.Handler(), slog.LevelWarn),
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var running sync.WaitGroup
	if s.schedule != nil {
		running.Go(func() { s.schedule.Keep(ctx) })
	}
	var failure error
	running.Go(func() {
		defer stop()
		if s.tls != nil {
			failure = web.ServeTLS(listener, "", "")
		} else {
			failure = web.Serve(listener)
		}
	})
	<-ctx.Done()
	err := s.shutDown(context.WithoutCancel(ctx), web)
	answering.Lock()
	defer answering.Unlock()
	if running.Wait(); !errors.Is(failure, http.ErrServerClosed) {
		return failure
	}
	return err
}

func (s *Server) shutDown(ctx context.Context, web *http.Server) error {
	ctx, cancel := context.WithTimeout(ctx, s.limits.write)
	defer cancel()
	if err := web.Shutdown(ctx); err != nil {
		return errors.Join(fmt.Errorf("wait for the last requests: %w", err), web.Close())
	}
	return nil
}

func (s *Server) checkExposure(address net.Addr, encrypted bool) error {
	switch {
	case isLocal(address):
		return nil
	case s.keys.Empty():
		return fmt.Errorf("%w: %s is not loopback, so it needs tokens and TLS", ErrExposed, address)
	case !encrypted && !s.site.Proxied:
		return fmt.Errorf("%w: %s is not loopback, so it needs TLS, its own or a proxy's", ErrExposed, address)
	}
	return nil
}

func isLocal(address net.Addr) bool {
	switch address := address.(type) {
	case *net.TCPAddr:
		return address.IP.IsLoopback()
	case *net.UnixAddr:
		return true
	}
	return false
}

package crashtest

import (
	"bufio"
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os/exec"
	"regexp"
	"sync"
	"sync/atomic"
)

var servingAt = regexp.MustCompile(`serving .*http://([\d.:]+)`)

// A server is one run of lakectl serve after another, behind an address that stays.
// Starting again on the same port would fail if another process had been given it.
type server struct {
	fleet *fleet
	url   string

	mu      sync.RWMutex
	process *exec.Cmd // nil while it is down
	address string

	commits atomic.Int64 // under way
	// beforeAnswer, if set, takes the next answer that says that a commit was made.
	beforeAnswer atomic.Pointer[func()]
}

func startServer(f *fleet) *server {
	s := &server{fleet: f}
	proxy := &httputil.ReverseProxy{
		Rewrite:        func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", r.In.Host },
		Transport:      &http.Transport{DialContext: s.dial, MaxIdleConnsPerHost: clients},
		ModifyResponse: s.intercept,
		// A client sees what it would without the proxy: a connection that breaks.
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
		ErrorLog:     log.New(io.Discard, "", 0),
	}
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			s.commits.Add(1)
			defer s.commits.Add(-1)
		}
		proxy.ServeHTTP(w, r)
	}))
	f.t.Cleanup(front.Close)
	f.t.Cleanup(s.kill)
	s.url = front.URL
	s.start()
	return s
}

var errDown = errors.New("the server is down")

func (s *server) dial(ctx context.Context, network, _ string) (net.Conn, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.process == nil {
		return nil, errDown
	}
	return new(net.Dialer).DialContext(ctx, network, s.address)
}

func (s *server) intercept(answer *http.Response) error {
	if answer.StatusCode >= http.StatusInternalServerError {
		body, _ := io.ReadAll(answer.Body)
		s.fleet.t.Errorf("%s %s: %s: %s", answer.Request.Method, answer.Request.URL.Path, answer.Status, body)
	}
	if answer.Request.Method == http.MethodPost && answer.StatusCode == http.StatusOK {
		if take := s.beforeAnswer.Swap(nil); take != nil {
			(*take)()
			return errDown
		}
	}
	return nil
}

func (s *server) start() {
	t := s.fleet.t
	lakectl, err := buildLakectl()
	check(t, err)
	cmd, said := s.fleet.command(lakectl, "serve", "--listen", "127.0.0.1:0")
	cmd.Stderr = nil
	stderr, err := cmd.StderrPipe()
	check(t, err)
	check(t, cmd.Start())
	for lines := bufio.NewScanner(stderr); lines.Scan(); said.WriteString(lines.Text() + "\n") {
		if found := servingAt.FindStringSubmatch(lines.Text()); found != nil {
			go func() { _, _ = io.Copy(io.Discard, stderr) }()
			s.mu.Lock()
			defer s.mu.Unlock()
			s.process, s.address = cmd, found[1]
			return
		}
	}
	t.Fatalf("lakectl serve: %v: %s", cmd.Wait(), said)
}

// kill sends SIGKILL, and waits for the end.
func (s *server) kill() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.process == nil {
		return
	}
	if s.commits.Load() > 0 {
		s.fleet.add(serverKills)
	}
	_ = s.process.Process.Kill()
	if err := s.process.Wait(); !wasKilled(s.process) {
		s.fleet.t.Errorf("lakectl serve ended by itself: %v", err)
	}
	s.process = nil
}

// killBeforeAnswer kills the server once it has made a commit, and lets the answer
// die with it. A random kill seldom falls between a swap and its answer.
func (s *server) killBeforeAnswer() {
	var killed atomic.Bool
	s.beforeAnswer.Store(new(func() {
		s.kill()
		killed.Store(true)
	}))
	s.fleet.until("a commit through the server", killed.Load)
}

package testenv

import (
	"bytes"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// A Cut is what a [Proxy] does to the connection that carries a swap.
type Cut int

// The ways to treat a swap.
const (
	NoCut     Cut = iota
	CutBefore     // hang up, and the server never gets it
	CutAfter      // hang up in place of the server's reply
	CutEarly      // hang up, and the server gets it a moment later
)

// earlyBy is long enough for a client to look for its commit in vain.
const earlyBy = 30 * time.Millisecond

// A Proxy stands between a PostgreSQL catalog and its clients, on loopback.
type Proxy struct {
	// URI reaches the database through the proxy.
	URI string

	server   string
	onSwap   atomic.Pointer[func() Cut]
	onCommit atomic.Pointer[func() Cut]
	down     atomic.Bool
	lostWon  atomic.Int64
}

// NewProxy relays to the database at uri until the test ends.
func NewProxy(t testing.TB, uri string) *Proxy {
	t.Helper()
	parsed, err := url.Parse(uri)
	if err != nil {
		t.Fatal("the database's URI is not valid")
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	p := &Proxy{server: parsed.Host}
	query := parsed.Query()
	query.Set("sslmode", "disable") // it reads the statements
	parsed.Host, parsed.RawQuery = listener.Addr().String(), query.Encode()
	p.URI = parsed.String()
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go p.relay(client)
		}
	}()
	return p
}

// OnSwap has decide called for each swap that a client sends. Nil cuts none.
func (p *Proxy) OnSwap(decide func() Cut) { p.onSwap.Store(&decide) }

// OnCommit is OnSwap for the statement that ends a transaction.
func (p *Proxy) OnCommit(decide func() Cut) { p.onCommit.Store(&decide) }

// SetDown makes the proxy hang up on whatever clients send next, or stop doing so.
func (p *Proxy) SetDown(down bool) { p.down.Store(down) }

// UnreportedWins counts the swaps of one table that won without their client being told.
func (p *Proxy) UnreportedWins() int64 { return p.lostWon.Load() }

func (p *Proxy) relay(client net.Conn) {
	defer client.Close()
	server, err := net.Dial("tcp", p.server)
	if err != nil {
		return
	}
	defer server.Close()
	var withhold atomic.Bool
	var replies sync.WaitGroup
	replies.Go(func() {
		defer client.Close()
		eachRead(server, func(reply []byte) bool {
			if !withhold.Load() {
				return send(client, reply)
			}
			if bytes.Contains(reply, []byte("UPDATE 1")) {
				p.lostWon.Add(1)
			}
			const readyForQuery = "Z\x00\x00\x00\x05"
			return !bytes.Contains(reply, []byte(readyForQuery))
		})
	})
	eachRead(client, func(request []byte) bool {
		if p.down.Load() {
			return false
		}
		switch p.cutFor(request) {
		case NoCut:
			return send(server, request)
		case CutBefore:
			return false
		case CutEarly:
			withhold.Store(true)
			_ = client.Close()
			time.Sleep(earlyBy)
		case CutAfter:
			withhold.Store(true)
		}
		if send(server, request) {
			replies.Wait()
		}
		return false
	})
}

func (p *Proxy) cutFor(request []byte) Cut {
	var decide *func() Cut
	switch {
	case bytes.Contains(request, []byte("UPDATE iceberg_tables")):
		decide = p.onSwap.Load()
	case bytes.HasSuffix(request, []byte("COMMIT\x00")):
		decide = p.onCommit.Load()
	}
	if decide == nil || *decide == nil {
		return NoCut
	}
	return (*decide)()
}

// eachRead relies on loopback delivering a small write in one piece.
func eachRead(from net.Conn, use func([]byte) (more bool)) {
	buffer := make([]byte, 64<<10)
	for {
		if n, err := from.Read(buffer); err != nil || !use(buffer[:n]) {
			return
		}
	}
}

func send(to net.Conn, data []byte) bool {
	_, err := to.Write(data)
	return err == nil
}

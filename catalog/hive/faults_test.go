package hive

import (
	"context"
	"errors"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/thrift/lib/go/thrift"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/catalog/catalogtest"
)

const alterCall = "alter_table_with_environment_context"

// An interceptor may forward a call to the metastore at any time. Unless it has done
// so and returns true, the client is hung up on.
type interceptor func(method string, forward func()) (reply bool)

// through returns the catalog behind a proxy on loopback.
func (l *lake) through(intercept interceptor) catalog.Catalog {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	l.Check(err)
	l.Cleanup(func() { _ = listener.Close() })
	go func() {
		for socket, err := listener.Accept(); err == nil; socket, err = listener.Accept() {
			go l.relay(socket, intercept)
		}
	}()
	proxied := *l.Lake
	proxied.URI = "thrift://" + listener.Addr().String()
	return proxied.Open()
}

func (l *lake) relay(socket net.Conn, intercept interceptor) {
	defer socket.Close()
	ctx, p := l.Context(), thrift.NewTBinaryProtocolConf(thrift.NewStreamTransportRW(socket), nil)
	for {
		method, _, _, err := p.ReadMessageBegin(ctx)
		if err != nil {
			return
		}
		arguments, err := readRecord(ctx, p, 0)
		var reply record
		var kind thrift.TMessageType
		forward := func() {
			if server, err := l.other.connect(ctx, l.other.addresses[0]); err == nil {
				defer server.Close()
				reply, kind, _ = server.exchange(ctx, method, arguments)
			}
		}
		if err != nil || !intercept(method, forward) {
			return
		}
		_ = p.WriteMessageBegin(ctx, method, kind, 0)
		reply.value().write(ctx, p)
		_ = p.Flush(ctx)
	}
}

// once intercepts the first call of a method, and forwards all others.
func (l *lake) once(method string, intercept func(forward func()) bool) interceptor {
	var met atomic.Bool
	l.Cleanup(func() {
		if !met.Load() {
			l.Errorf("%s was never called", method)
		}
	})
	return func(called string, forward func()) bool {
		if called == method && !met.Swap(true) {
			return intercept(forward)
		}
		forward()
		return true
	}
}

func (l *lake) locks() []value {
	l.Helper()
	reply, err := l.other.ask(l.Context(), "show_locks", record{1: record{1: text(l.name.Namespace)}.value()})
	l.Check(err)
	return reply.fields[1].items
}

func (l *lake) wantSettled(history ...int64) {
	l.Helper()
	catalogtest.Equal(l.Lake, l.History(l.name), history)
	catalogtest.Equal(l.Lake, len(l.locks()), 0)
}

func TestALostRequestOrReplyLosesNoCommitAndNoLock(t *testing.T) {
	for _, method := range []string{"lock", "get_table_req", "heartbeat", "create_table", alterCall, "unlock"} {
		for _, lost := range []string{"request", "reply"} {
			t.Run(method+" "+lost, func(t *testing.T) {
				l := newLake(t)
				cat := l.through(l.once(method, func(forward func()) bool {
					if lost == "reply" {
						forward()
					}
					return false
				}))
				staged := l.Stage(l.name, nil)
				_, err := cat.Commit(l.Context(), staged, catalogtest.Append(staged, 1))
				l.Check(err)
				l.Check(catalogtest.AppendUntilDone(l.Context(), cat, l.name, 2))
				l.wantSettled(1, 2)
			})
		}
	}
}

func TestAnAlterThatArrivesLateUndoesNothing(t *testing.T) {
	l := newLake(t)
	l.Create(l.name)
	late := make(chan func(), 1)
	cat := l.through(l.once(alterCall, func(forward func()) bool {
		late <- forward
		return false
	}))
	l.Check(catalogtest.AppendUntilDone(l.Context(), cat, l.name, 1))
	l.Check(catalogtest.AppendUntilDone(l.Context(), cat, l.name, 2))
	(<-late)()
	l.wantSettled(1, 2)
}

func TestWithoutLocksTheMetastoreRefusesAnOvertakenAlter(t *testing.T) {
	l := newLake(t)
	l.Commit(l.Stage(l.name, map[string]string{lockEnabled: "false"}), catalog.Change{})
	cat := l.through(l.once(alterCall, func(forward func()) bool {
		if err := catalogtest.AppendUntilDone(l.Context(), l.Catalog, l.name, 1); err != nil {
			t.Error(err)
		}
		forward()
		return true
	}))
	l.Check(catalogtest.AppendUntilDone(l.Context(), cat, l.name, 2))
	l.wantSettled(1, 2)
}

func TestACommitWaitsForTheLock(t *testing.T) {
	l := newLake(t)
	base := l.Create(l.name)
	waiting, done := make(chan struct{}), make(chan error, 1)
	nowWaiting := sync.OnceFunc(func() { close(waiting) })
	cat := l.through(func(method string, forward func()) bool {
		if forward(); method == "check_lock" {
			nowWaiting()
		}
		return true
	})
	l.Check(l.other.withLock(l.Context(), l.name, func(*lock) error {
		impatient, cancel := context.WithTimeout(l.Context(), 300*time.Millisecond)
		defer cancel()
		_, err := l.Catalog.Commit(impatient, base, catalogtest.Append(base, 1))
		if !errors.Is(err, context.DeadlineExceeded) || errors.Is(err, catalog.ErrUnknown) {
			t.Errorf("a commit that gave up waiting gave %v", err)
		}
		catalogtest.Equal(l.Lake, len(l.locks()), 1)

		go func() { done <- catalogtest.AppendUntilDone(l.Context(), cat, l.name, 2) }()
		select {
		case <-waiting:
		case err := <-done:
			t.Fatalf("the commit did not wait: %v", err)
		}
		catalogtest.Equal(l.Lake, l.stored().pointer(), base.Location)
		return nil
	}))
	l.Check(<-done)
	l.wantSettled(2)
}

func TestAnExpiredLockStopsTheWrite(t *testing.T) {
	l := newLake(t)
	base := l.Create(l.name)
	cat := l.through(l.once("heartbeat", func(forward func()) bool {
		expired := lock{client: l.other.client, id: l.locks()[0].fields[1].number}
		expired.release(l.Context())
		forward()
		return true
	}))
	_, err := cat.Commit(l.Context(), base, catalogtest.Append(base, 1))
	l.WantError(err, catalog.ErrNotApplied)
	l.wantSettled()
}

func TestAServerThatHangsUpIsPassedOver(t *testing.T) {
	l := newLake(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	l.Check(err)
	defer listener.Close()
	go func() {
		for socket, err := listener.Accept(); err == nil; socket, err = listener.Accept() {
			_ = socket.Close()
		}
	}()
	sound, broken := l.URI, "thrift://"+listener.Addr().String()
	l.URI = broken
	if _, err := l.Open().Namespaces(l.Context()); err == nil || !strings.Contains(err.Error(), "Kerberos") {
		t.Errorf("got %v, want a hint at the usual causes", err)
	}
	l.URI = broken + "," + sound
	l.Check(l.Open().CreateNamespace(l.Context(), l.name.Namespace))
}

func TestASwapThatFoundTheTableLockedIsSentAgain(t *testing.T) {
	l := newLake(t)
	base := l.Create(l.name)
	config, err := catalog.NewConfig(catalog.Store(l.Store))
	l.Check(err)
	pointers, err := Connect(l.URI, config)
	l.Check(err)
	locked := func(func() (bool, error)) (bool, error) {
		return false, errors.Join(catalog.ErrNotApplied, catalog.ErrLocked)
	}
	_, err = l.WithFaults(pointers, locked, locked).Commit(l.Context(), base, catalogtest.Append(base, 1))
	l.Check(err)
	l.wantSettled(1)
}

package hive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/apache/thrift/lib/go/thrift"
)

const (
	maxIdle        = 8
	connectTimeout = 5 * time.Second
	callTimeout    = 2 * time.Minute
)

// errLost marks a call that was sent and not answered, and so may yet take effect.
var errLost = errors.New("no reply")

// A refusal is an exception from the metastore, which has thus finished with the call.
type refusal struct {
	field   int16 // its place among those that the call declares, or 0
	message string
}

func (r *refusal) Error() string { return r.message }

func threw(err error, field int16) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && r.field == field
}

// A client makes calls to the first of its servers that it can reach.
type client struct {
	addresses []string
	user      string

	mu     sync.Mutex
	idle   []*connection
	closed bool
}

type connection struct {
	net.Conn
	protocol *thrift.TBinaryProtocol
}

// call sends a request once, and returns its result.
func (c *client) call(ctx context.Context, method string, arguments record) (value, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var result value
	conn, err := c.take(ctx)
	if err == nil {
		result, err = conn.call(ctx, method, arguments)
		c.put(conn, ctx.Err() == nil && !errors.Is(err, errLost) && !threw(err, 0))
	}
	if err != nil {
		return value{}, fmt.Errorf("the Hive Metastore at %s: %s: %w", strings.Join(c.addresses, ","), method, err)
	}
	return result, nil
}

// ask is call for a request that is harmless to repeat, as it must be on a
// connection that the server closed while it was idle.
func (c *client) ask(ctx context.Context, method string, arguments record) (value, error) {
	result, err := c.call(ctx, method, arguments)
	if errors.Is(err, errLost) && ctx.Err() == nil {
		return c.call(ctx, method, arguments)
	}
	return result, err
}

func (c *client) take(ctx context.Context) (conn *connection, err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	c.mu.Lock()
	if last := len(c.idle) - 1; last >= 0 {
		conn, c.idle = c.idle[last], c.idle[:last]
	}
	c.mu.Unlock()
	for i := 0; conn == nil && i < len(c.addresses); i++ {
		conn, err = c.connect(ctx, c.addresses[i])
	}
	return conn, err
}

// put keeps a sound connection. After a broken one, the idle ones are suspect too.
func (c *client) put(conn *connection, sound bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.idle = append(c.idle, conn)
	keep := maxIdle
	if !sound || c.closed {
		keep = 0
	}
	c.trim(keep)
}

func (c *client) trim(keep int) {
	keep = min(keep, len(c.idle))
	for _, conn := range c.idle[keep:] {
		_ = conn.Close() // nothing is in flight
	}
	c.idle = c.idle[:keep]
}

// Close releases the connections.
func (c *client) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	c.trim(0)
	return nil
}

func (c *client) connect(ctx context.Context, address string) (*connection, error) {
	dialer := net.Dialer{Timeout: connectTimeout}
	socket, err := dialer.DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	strict := &thrift.TConfiguration{TBinaryStrictRead: new(true), TBinaryStrictWrite: new(true)}
	conn := &connection{socket, thrift.NewTBinaryProtocolConf(thrift.NewStreamTransportRW(socket), strict)}
	// The metastore makes folders as this user.
	if _, err = conn.call(ctx, "set_ugi", record{1: text(c.user), 2: list(thrift.STRING)}); err != nil {
		_ = socket.Close()
		// Not errLost, since the caller's own request was never sent.
		return nil, cmp.Or(ctx.Err(), errors.New(err.Error()+" (is it a metastore, and without Kerberos, TLS or framing?)"))
	}
	return conn, nil
}

// call leaves the connection unusable if the context ends.
func (c *connection) call(ctx context.Context, method string, arguments record) (value, error) {
	defer context.AfterFunc(ctx, func() { _ = c.Close() })()
	reply, kind, err := c.exchange(ctx, method, arguments)
	if err != nil {
		return value{}, fmt.Errorf("%w: %w", errLost, cmp.Or(ctx.Err(), err))
	}
	if kind == thrift.EXCEPTION {
		return value{}, &refusal{message: reply[1].text}
	}
	for field, exception := range reply {
		if field != 0 {
			return value{}, &refusal{field, exception.fields[1].text}
		}
	}
	return reply[0], nil
}

func (c *connection) exchange(ctx context.Context, method string, arguments record) (record, thrift.TMessageType, error) {
	_ = c.protocol.WriteMessageBegin(ctx, method, thrift.CALL, 0)
	arguments.value().write(ctx, c.protocol)
	if err := c.protocol.Flush(ctx); err != nil {
		return nil, 0, err
	}
	_, kind, _, err := c.protocol.ReadMessageBegin(ctx)
	if err != nil {
		return nil, 0, err
	}
	reply, err := readRecord(ctx, c.protocol, 0)
	return reply, kind, err
}

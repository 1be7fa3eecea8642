package hive

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/apache/thrift/lib/go/thrift"
	"github.com/google/uuid"

	"github.com/lakekit/lakekit/catalog"
)

const (
	// lockPatience leaves a swap the time to write before the catalog gives up on its reply.
	lockPatience   = 10 * time.Second
	releaseTimeout = 5 * time.Second
	lockAttempts   = 3

	exclusive, tableLevel = 3, 2
	acquired, waiting     = 1, 2
)

// A lock is the metastore's exclusive lock on a table, as Iceberg's Java takes it.
type lock struct {
	*client
	database, table string
	agent           string // finds a request whose reply was lost
	id              int64
	strays          bool // whether there may be such a request
}

// withLock calls use while it holds a table's lock, and releases the lock whatever happens.
func (c *client) withLock(ctx context.Context, name catalog.Ident, use func(*lock) error) error {
	l := &lock{client: c, database: strings.ToLower(name.Namespace), table: strings.ToLower(name.Table), agent: "lakekit-" + uuid.NewString()}
	defer l.release(ctx)
	if err := l.acquire(ctx); err != nil {
		return err
	}
	return use(l)
}

func (l *lock) acquire(ctx context.Context) error {
	state, err := l.request(ctx)
	deadline := time.Now().Add(lockPatience)
	for pause := 5 * time.Millisecond; err == nil && state == waiting; pause = min(pause*3/2, 500*time.Millisecond) {
		if time.Now().After(deadline) {
			return fmt.Errorf("%w: see SHOW LOCKS %s.%s in Hive", catalog.ErrLocked, l.database, l.table)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
		var reply value
		reply, err = l.ask(ctx, "check_lock", l.argument()) // which counts as a heartbeat
		state = reply.fields[2].number
	}
	if err == nil && state != acquired {
		return fmt.Errorf("the Hive Metastore refused the lock on %s.%s, with state %d", l.database, l.table, state)
	}
	return err
}

// request joins the queue for the lock.
func (l *lock) request(ctx context.Context) (state int64, err error) {
	host, _ := os.Hostname() // only for people who list the locks
	component := record{1: i32(exclusive), 2: i32(tableLevel), 3: text(l.database), 4: text(l.table)}
	request := record{1: list(thrift.STRUCT, component.value()), 3: text(l.user), 4: text(host), 5: text(l.agent)}
	for attempt := 1; ; attempt++ {
		reply, err := l.call(ctx, "lock", record{1: request.value()})
		l.strays = l.strays || err != nil
		if !errors.Is(err, errLost) || attempt == lockAttempts {
			l.id = reply.fields[1].number
			return reply.fields[2].number, err
		}
		l.release(ctx) // or the next request would wait for this one
	}
}

// heartbeat proves that the lock is still held, and gives it the metastore's whole
// timeout again: five minutes by default, which is far longer than a write may take.
// A nil lock stands for a table that takes none.
func (l *lock) heartbeat(ctx context.Context) error {
	if l == nil {
		return nil
	}
	_, err := l.ask(ctx, "heartbeat", l.argument())
	return err
}

// release outlives the context. If it fails, the lock expires for want of heartbeats.
func (l *lock) release(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseTimeout)
	defer cancel()
	if l.id != 0 {
		_, _ = l.ask(ctx, "unlock", l.argument())
	}
	if !l.strays {
		return
	}
	reply, _ := l.ask(ctx, "show_locks", record{1: record{1: text(l.database), 2: text(l.table)}.value()})
	for _, held := range reply.fields[1].items {
		if held.fields[13].text == l.agent {
			_, _ = l.ask(ctx, "unlock", record{1: record{1: held.fields[1]}.value()})
		}
	}
}

func (l *lock) argument() record { return record{1: record{1: i64(l.id)}.value()} }

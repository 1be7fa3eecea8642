package crashtest

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lakekit/lakekit/catalog"
	_ "github.com/lakekit/lakekit/catalog/rest"
	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/table"
)

var killFor = flag.Duration("kill-for", 0, "go on killing the REST server for this long, such as 1m")

const clients = 32

// The events of a server and its clients.
const (
	serverKills    = "servers killed during a commit"
	clientCommits  = "commits through the server"
	clientRefusals = "appends refused"
	doubts         = "unknown outcomes"
	resolvedDone   = "resolved as committed"
	resolvedAbsent = "resolved as not committed"
)

func TestAKilledServerLeavesEachBatchOnce(t *testing.T) {
	for name, newCatalog := range catalogs {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			uri := newCatalog(t)
			f := newFleet(t, uri, uri)
			s := startServer(f)
			c := startClients(f, s.url)
			for start := time.Now(); f.tally()[resolvedDone] == 0 || time.Since(start) < *killFor; {
				for range 3 {
					c.awaitProgress()
					f.until("a commit to be under way", func() bool { return s.commits.Load() > 0 })
					time.Sleep(rand.N(2 * time.Millisecond))
					s.kill()
					s.start()
				}
				// These clients are still there to find their commit when the server is back.
				s.killBeforeAnswer()
				s.start()
				c.awaitProgress()
				// These give up first, and have to resolve it.
				s.killBeforeAnswer()
				before := f.tally()
				c.giveUp()
				f.await(before[doubts]+1, doubts)
				s.start()
				f.until("every doubt to be resolved", func() bool {
					n := f.tally()
					return n[resolvedDone]+n[resolvedAbsent] == n[doubts]
				})
			}
			c.awaitProgress()
			c.stop()
			f.check(t, f.table, 0)
			t.Log(f.tally())
			cat, err := catalog.Open(t.Context(), uri)
			check(t, err)
			defer cat.Close()
			tabletest.VerifyTable(t, cat, tableName)
		})
	}
}

// restClients append through a server, each with a catalog and a handle of its own.
// Beside them, a service appends to the same table straight through the catalog.
type restClients struct {
	fleet  *fleet
	cancel [clients]atomic.Pointer[context.CancelFunc] // of each one's latest append
	stop   func()
}

func startClients(f *fleet, url string) *restClients {
	var writers sync.WaitGroup
	running, cancel := context.WithCancel(f.t.Context())
	c := &restClients{fleet: f, stop: func() {
		cancel()
		writers.Wait()
	}}
	f.t.Cleanup(c.stop)
	for i := range clients {
		cat, err := catalog.Open(running, url)
		check(f.t, err)
		f.t.Cleanup(func() { _ = cat.Close() })
		handle, err := table.Open(running, cat, tableName)
		check(f.t, err)
		writers.Go(func() {
			for n := int64(1); running.Err() == nil && !f.t.Failed(); n++ {
				ctx, cancel := context.WithCancel(running)
				c.cancel[i].Store(&cancel)
				c.append(ctx, handle, batch{fmt.Sprint(plainPrefix, "client", i), n, "rest"})
				cancel()
				think(n)
			}
		})
	}
	writers.Go(func() { c.appendDirectly(running) })
	return c
}

// appendDirectly makes one commit for each two of the clients'. It has the shorter way,
// and would otherwise leave them few turns.
func (c *restClients) appendDirectly(ctx context.Context) {
	f := c.fleet
	for n := int64(1); ctx.Err() == nil; {
		if tally := f.tally(); 2*tally[serviceCommits] > tally[clientCommits] {
			time.Sleep(time.Millisecond)
			continue
		}
		b := batch{plainPrefix + "service", n, "direct"}
		o, err := appendOnce(context.WithoutCancel(ctx), f.table, b, func() {})
		if f.record(b, o); o != done {
			f.t.Errorf("%v was not committed: %v", b, err)
			return
		}
		f.add(serviceCommits)
		n++
	}
}

func (c *restClients) append(ctx context.Context, handle *table.Table, b batch) {
	f, events := c.fleet, map[outcome]string{done: clientCommits, refused: clientRefusals}
	o, err := appendOnce(ctx, handle, b, func() {
		f.add(doubts)
		events = map[outcome]string{done: resolvedDone, refused: resolvedAbsent}
	})
	if f.record(b, o); err != nil {
		f.t.Errorf("%v: %v", b, err)
		return
	}
	f.add(events[o])
}

// giveUp cancels every append that is under way.
func (c *restClients) giveUp() {
	for i := range c.cancel {
		if cancel := c.cancel[i].Load(); cancel != nil {
			(*cancel)()
		}
	}
}

// awaitProgress waits for more commits, both through the server and past it.
func (c *restClients) awaitProgress() {
	c.fleet.t.Helper()
	before := c.fleet.tally()
	c.fleet.await(before[clientCommits]+3, clientCommits)
	c.fleet.await(before[serviceCommits]+1, serviceCommits)
}

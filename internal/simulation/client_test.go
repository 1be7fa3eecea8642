package simulation

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/faults"
	"github.com/lakekit/lakekit/table"
)

const tableName = "sim.rows"

// An operation is something that a client does, told twice.
type operation interface {
	// run does it to the table. An error means that a fault got in the way: a
	// refusal that the model predicts is an answer.
	run(ctx context.Context, s *session) (reply, error)
	// apply does it to the model, and returns the answer that run should give.
	apply(m *model) (answer string)
}

type reply struct {
	answer   string
	snapshot int64 // that it says it made, if any
	didWork  bool  // of maintenance, which changes no rows
}

// A session is one life of a host's process.
type session struct {
	*faults.Process
	handle atomic.Pointer[table.Table]
}

// table returns the handle that the process's clients share.
func (s *session) table(ctx context.Context) (*table.Table, error) {
	if s.handle.Load() == nil {
		t, err := table.Open(ctx, s.Catalog, tableName)
		if err != nil {
			return nil, err
		}
		s.handle.CompareAndSwap(nil, t)
	}
	return s.handle.Load(), nil
}

// A host starts its process again whenever that has lost power.
type host struct {
	lake *lake
	name string

	mu      sync.Mutex
	current *session
}

func (h *host) session() *session {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.current == nil || h.current.Context().Err() != nil {
		h.current = &session{Process: h.lake.start(h.name)}
	}
	return h.current
}

// A client is one goroutine of a host.
type client struct {
	*host
	name string
	rand *rand.Rand
	keys int // handed out so far

	patience time.Duration // after which it cancels an operation, if not 0
	putsOff  bool          // whether it leaves unknown outcomes for the end
	writer   writerState
}

func (h *host) newClient(number int) *client {
	name := fmt.Sprintf("%s.%d", h.name, number)
	return &client{host: h, name: name, rand: rand.New(rand.NewPCG(h.lake.world.Seed, h.lake.clients.Add(1)))}
}

// newRows returns a few rows that no other operation has.
func (c *client) newRows() []row {
	made := make([]row, 1+c.rand.IntN(3))
	for i := range made {
		c.keys++
		made[i] = row{fmt.Sprintf("%s/%d", c.name, c.keys), c.rand.Int64N(1000)}
	}
	return made
}

// do runs an operation and records how it ended. It returns the answer, if one came.
func (c *client) do(op operation) (answer string, answered bool) {
	s := c.session()
	ctx, cancel := faults.WithCancel(s.Context())
	defer cancel()
	if c.patience > 0 {
		defer time.AfterFunc(c.patience, cancel).Stop()
	}
	r := c.lake.begin(c.name, op)
	reply, err := op.run(ctx, s)
	unknown, isUnknown := errors.AsType[*catalog.UnknownError](err)
	switch r.err = err; {
	case s.Context().Err() != nil:
		r.outcome = crashed
	case err == nil:
		r.outcome, r.reply, r.last = acknowledged, reply, c.lake.now()
	case isUnknown:
		r.outcome, r.token = unresolved, unknown.Token
		if !c.putsOff {
			_ = c.lake.resolve(r) // a fault may get in the way, and the end asks again
		}
	default:
		r.outcome = refused
		if !errors.Is(err, faults.ErrInjected) && !mayConflict(op, err) && !c.lake.expiryExplains(r) && (ctx.Err() == nil || !errors.Is(err, ctx.Err())) {
			c.lake.Errorf("no fault of its own explains the failure of %v", r)
		}
	}
	c.lake.tracef("%v", r)
	return reply.answer, r.outcome == acknowledged
}

package faults

import (
	"context"
	"fmt"
	"hash/fnv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/storage/storagetest"
)

// A World holds what outlasts its processes. Set its fields before starting one.
type World struct {
	// Files has the files that are durable.
	Files *storagetest.Memory
	// Seed fixes how long each call takes.
	Seed uint64
	// Decide, if set, chooses each call's fault. It is called for one at a time.
	Decide func(Call) Fault
	// OnSwap, if set, is called as a pointer moves, before any process can see that.
	OnSwap func(location string)

	mu       sync.Mutex
	pointers map[catalog.Ident]string
}

// A Call is a request to storage or to the catalog.
type Call struct {
	Process string
	// Op is a method of catalog.Pointers, or of storage's Store, File or Writer.
	Op string
	// Subject is a table's name or a kind of file. Unlike a file's name, it is the
	// same in every run.
	Subject string
}

func (c Call) String() string { return fmt.Sprintf("%s: %s %s", c.Process, c.Op, c.Subject) }

// Draw hashes a seed, the call and the time. Drawing from a generator would make the
// result depend on which goroutine asks first.
func (c Call) Draw(seed uint64) uint64 {
	h := fnv.New64a()
	fmt.Fprint(h, seed, time.Now().UnixNano(), c)
	return h.Sum64()
}

func (w *World) latency(c Call) time.Duration {
	return time.Millisecond + time.Duration(c.Draw(w.Seed)%uint64(3*time.Millisecond))
}

func (w *World) decide(c Call) Fault {
	if w.Decide == nil {
		return Fault{}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.Decide(c)
}

// A Process is one run of a program, with a catalog and a cache of its own.
type Process struct {
	Catalog catalog.Catalog

	world       *World
	name        string
	life        context.Context
	end         context.CancelFunc
	cutOffUntil atomic.Int64 // in Unix nanoseconds
}

// Start starts a process, which lives until ctx ends or it loses power.
func (w *World) Start(ctx context.Context, name string) (*Process, error) {
	p := &Process{world: w, name: name}
	config, err := catalog.NewConfig(catalog.Warehouse("mem://lake"), catalog.Store(store{p}))
	if err != nil {
		return nil, err
	}
	p.life, p.end = context.WithCancel(ctx)
	p.Catalog = catalog.New(pointers{process: p}, config)
	return p, nil
}

// Context ends when the process does. What a call returns after that, no real
// program would have seen.
func (p *Process) Context() context.Context { return p.life }

func (p *Process) checkPower() error {
	if p.life.Err() != nil {
		return fmt.Errorf("%w: the process has ended", ErrInjected)
	}
	return nil
}

func noEffect() error { return nil }

// call runs effect as its fault allows, which may be after call has returned.
func (p *Process) call(ctx context.Context, method, subject string, effect func() error) error {
	c := Call{p.name, method, subject}
	time.Sleep(p.world.latency(c))
	if err := p.checkPower(); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	fault := p.world.decide(c)
	reply := make(chan error, 1)
	switch {
	case fault.Drop:
	case fault.Delay > 0:
		time.AfterFunc(fault.Delay, func() { reply <- effect() })
	default:
		reply <- effect()
	}
	if fault.Outage > 0 {
		p.cutOffUntil.Store(time.Now().Add(fault.Outage).UnixNano())
	}
	if fault.Cancel {
		cancelCaller(ctx)
	}
	if fault.PowerLoss {
		p.end()
	}
	switch {
	case fault.Err != nil:
		return fault.Err
	case len(reply) > 0:
		return <-reply
	}
	select {
	case err := <-reply:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

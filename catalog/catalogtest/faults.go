package catalogtest

import (
	"context"
	"errors"

	"github.com/lakekit/lakekit/catalog"
)

// A Fault stands between a catalog and its back end for one swap. It may call
// swap, any number of times or never, and returns the reply that the catalog gets.
type Fault func(swap func() (bool, error)) (bool, error)

// WithFaults returns the Lake's catalog on p, whose first swaps meet one fault
// each. It is for one goroutine, and is [catalog.Served] if p allows.
func (l *Lake) WithFaults(p catalog.Pointers, faults ...Fault) catalog.Catalog {
	config, err := catalog.NewConfig(l.options()...)
	l.Check(err)
	l.Cleanup(func() { l.Check(p.Close()) })
	faulty := &faultyPointers{p, faults}
	if served, ok := p.(catalog.ServedPointers); ok {
		return catalog.New(faultyServed{faulty, served, served.SwapAll}, config)
	}
	return catalog.New(faulty, config)
}

type faultyPointers struct {
	catalog.Pointers
	faults []Fault
}

func (p *faultyPointers) Swap(ctx context.Context, name catalog.Ident, from, to string) (bool, error) {
	return p.send(ctx, func(ctx context.Context) (bool, error) { return p.Pointers.Swap(ctx, name, from, to) })
}

func (p *faultyPointers) send(ctx context.Context, swap func(context.Context) (bool, error)) (bool, error) {
	if len(p.faults) == 0 {
		return swap(ctx)
	}
	fault := p.faults[0]
	p.faults = p.faults[1:]
	// A request that has been sent does not depend on its sender any more.
	return fault(func() (bool, error) { return swap(context.WithoutCancel(ctx)) })
}

type faultyServed struct {
	*faultyPointers
	catalog.ServedDirectory
	swapAll func(context.Context, []catalog.Move) (bool, error)
}

func (p faultyServed) SwapAll(ctx context.Context, moves []catalog.Move) (bool, error) {
	return p.send(ctx, func(ctx context.Context) (bool, error) { return p.swapAll(ctx, moves) })
}

var errLost = errors.New("connection reset")

func loseRequest(func() (bool, error)) (bool, error) { return false, errLost }

// loseReply lets a swap through, runs meanwhile if there is one, and loses the reply.
func loseReply(meanwhile func()) Fault {
	return func(swap func() (bool, error)) (bool, error) {
		_, err := swap()
		if meanwhile != nil {
			meanwhile()
		}
		return false, errors.Join(errLost, err)
	}
}

// instead loses a request, and lets a rival act.
func instead(rival func()) Fault {
	return func(func() (bool, error)) (bool, error) {
		rival()
		return false, errLost
	}
}

// after lets a rival act just before a swap.
func after(rival func()) Fault {
	return func(swap func() (bool, error)) (bool, error) {
		rival()
		return swap()
	}
}

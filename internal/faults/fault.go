package faults

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/lakekit/lakekit/catalog"
)

// ErrInjected is matched by every error that a [Fault] causes.
var ErrInjected = errors.New("injected fault")

var errRefused = fmt.Errorf("%w: %w", ErrInjected, catalog.ErrNotApplied)

// A Fault is what happens to one call. The zero Fault lets it through.
type Fault struct {
	Name string
	// Delay holds the call up. It takes effect even if its caller stops waiting.
	Delay time.Duration
	// Drop keeps the call from taking effect.
	Drop bool
	// Err is returned at once, in place of the call's own reply.
	Err error
	// Outage cuts the process off from the catalog for this long after the call.
	Outage time.Duration
	// Cancel ends the context that the caller made with [WithCancel].
	Cancel bool
	// PowerLoss ends the process.
	PowerLoss bool
}

// LongOutage is longer than a commit looks for its outcome.
const LongOutage = 2 * time.Minute

// Faults returns one Fault of each kind that the call can meet.
func (c Call) Faults() []Fault {
	faults := []Fault{
		{Name: "lose the request", Drop: true, Err: ErrInjected},
		{Name: "stall", Delay: 30 * time.Second},
		{Name: "cancel the caller", Cancel: true},
		{Name: "lose power before", Drop: true, Err: ErrInjected, PowerLoss: true},
	}
	// Other calls leave nothing that lasts, so these would only repeat the above.
	if c.Op == "Commit" || c.Op == "Delete" || c.Op == "Swap" {
		faults = append(faults, []Fault{
			{Name: "refuse", Drop: true, Err: errRefused},
			{Name: "lose the reply", Err: ErrInjected},
			{Name: "apply just after the look", Delay: 5 * time.Millisecond, Err: ErrInjected},
			{Name: "lose the reply in an outage", Err: ErrInjected, Outage: LongOutage},
			{Name: "apply after an outage", Delay: 2 * LongOutage, Err: ErrInjected, Outage: LongOutage},
			{Name: "cancel the caller and stall", Cancel: true, Delay: 30 * time.Second},
			{Name: "lose power during", Delay: time.Second, Err: ErrInjected, PowerLoss: true},
			{Name: "lose power after", Err: ErrInjected, PowerLoss: true},
		}...)
	}
	return faults
}

type cancelKey struct{}

// WithCancel returns a context that a [Fault] can cancel.
func WithCancel(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(parent)
	return context.WithValue(ctx, cancelKey{}, cancel), cancel
}

func cancelCaller(ctx context.Context) {
	if cancel, ok := ctx.Value(cancelKey{}).(context.CancelFunc); ok {
		cancel()
	}
}

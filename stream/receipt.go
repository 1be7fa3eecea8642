package stream

import (
	"context"
	"fmt"
	"sync/atomic"
)

// A Receipt stands for rows that a [Writer] has accepted. The zero Receipt stands
// for no rows.
type Receipt struct{ outcome *outcome }

// An outcome is shared by all the receipts of one batch.
type outcome struct {
	done    chan struct{}
	err     error
	failure *atomic.Pointer[error] // the writer's
}

func (o *outcome) set(err error) {
	o.err = err
	close(o.done)
}

// Wait returns nil once the rows are durable, and so are all that were added
// before them.
//
// If ctx ends first, the rows stay on their way, and Wait can be called again. Any
// other error means that the writer has stopped and the rows are not in the table,
// unless it is a [*catalog.UnknownError], which [table.Table.Resolve] settles.
func (r Receipt) Wait(ctx context.Context) error {
	if r.outcome == nil {
		return nil
	}
	select {
	case <-r.outcome.done:
	case <-ctx.Done():
	}
	select {
	case <-r.outcome.done:
		return r.outcome.err
	default:
		return withLastFailure(ctx.Err(), r.outcome.failure)
	}
}

// withLastFailure tells a caller that gave up what it was waiting for. That is text
// only, so that it cannot pass for the outcome of the caller's own rows.
func withLastFailure(err error, failure *atomic.Pointer[error]) error {
	if last := failure.Load(); last != nil {
		return fmt.Errorf("%w; the last try to commit failed: %s", err, (*last).Error())
	}
	return err
}

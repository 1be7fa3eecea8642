package table

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/lakekit/lakekit/catalog"
)

// commitLoop is the one way in which a handle changes its table.
//
// A transaction writes its data files on its caller's goroutine, and then joins
// the queue. The loop takes whatever is waiting and can share a commit, and:
//
//  1. loads the latest metadata, which is cached unless another handle committed;
//  2. states each transaction against it, and writes a manifest and a list;
//  3. has the catalog write the next metadata, while every file becomes durable;
//  4. pins the group, after which a caller that gives up still awaits the outcome;
//  5. has the catalog swap the pointer.
//
// It keeps to these rules:
//
//   - Another attempt follows only one that is certain to have failed, so no row
//     is committed twice.
//   - After an unknown outcome no file is deleted, since the swap may yet land.
//   - A fault that is one transaction's own refuses that transaction alone. The
//     attempt is made again without it.
//
// The loop has a goroutine of its own. If the first caller led the commit, as is
// usual, its context could fail its neighbours, or they could hold it up.
func (t *Table) commitLoop() {
	for group := t.queue.take(); len(group) > 0; group = t.queue.take() {
		first := group[0]
		ctx, stop := whileAnyWaits(group)
		t.turns.before(ctx, first.base)
		started := time.Now()
		err := t.commitGroup(ctx, group)
		t.turns.after(ctx, first.base, started, isLoss(err))
		stop()
		if t.settle(group, err); isLoss(err) {
			t.backOff(first, err)
		}
	}
}

// A refusal is the fault of one transaction in a group.
type refusal struct {
	tx *Tx
	error
}

var errWithdrawn = errors.New("a transaction was withdrawn")

// isLoss tells whether an attempt failed only because another writer won. It does
// not see into a refusal.
func isLoss(err error) bool { return errors.Is(err, catalog.ErrConflict) }

// settle gives each transaction its outcome, or puts it back in the queue.
func (t *Table) settle(group []*Tx, err error) {
	own, isOwn := errors.AsType[*refusal](err)
	t.queue.putBack(slices.DeleteFunc(slices.Clone(group), func(tx *Tx) (ended bool) {
		switch {
		case err == nil || errors.Is(err, catalog.ErrUnknown):
			tx.done <- err
		case isOwn && own.tx == tx:
			tx.done <- t.named(own.error)
		case isOwn || errors.Is(err, errWithdrawn) || tx.ctx.Err() != nil:
			return false
		case isLoss(err):
			tx.losses++
			limit := tx.settings.retry.limitReached(tx.losses, time.Since(tx.submitted))
			if limit == "" {
				return false
			}
			tx.done <- fmt.Errorf("%w; gave up at the limit %s", err, limit)
		default:
			tx.done <- err
		}
		return true
	}))
}

// commitGroup makes one attempt.
func (t *Table) commitGroup(ctx context.Context, group []*Tx) (err error) {
	ctx, report := t.observeAttempt(ctx, len(group))
	defer func() { report(err) }()

	base := group[0].base
	if !group[0].creates() {
		if base, err = t.Entry(ctx); err != nil {
			return err
		}
	}
	a := newAttempt(ctx, base)
	defer func() {
		if err != nil && !errors.Is(err, catalog.ErrUnknown) {
			a.batch.Discard()
		}
		// Appends keep nothing of a failed attempt, so they can simply go again.
		if conflict := t.expiredUnder(ctx, base, group[0], err); conflict != nil && group[0].onlyAppends() {
			err = conflict
		}
	}()
	for _, tx := range group {
		if err := tx.apply(a); err != nil {
			return &refusal{tx, err}
		}
	}
	if err := a.closeSnapshot(); err != nil {
		return t.named(err)
	}
	if len(a.change.Updates) == 0 && !group[0].creates() {
		return nil
	}
	a.change.Ready = func() error { return t.ready(a, group) }
	_, err = t.catalog.Commit(ctx, base, a.change)
	return err
}

// ready is the last step before the swap.
func (t *Table) ready(a *attempt, group []*Tx) error {
	for _, tx := range group {
		if err := tx.files.Wait(); err != nil {
			return &refusal{tx, err}
		}
	}
	if err := a.batch.Wait(); err != nil {
		return err
	}
	if !t.queue.pin(group) {
		return errWithdrawn
	}
	return nil
}

// whileAnyWaits returns a context that ends once those of the whole group have.
func whileAnyWaits(group []*Tx) (context.Context, func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(group[0].ctx))
	var gone atomic.Int64
	unwatch := make([]func() bool, len(group))
	for i, tx := range group {
		unwatch[i] = context.AfterFunc(tx.ctx, func() {
			if gone.Add(1) == int64(len(group)) {
				cancel()
			}
		})
	}
	return ctx, func() {
		for _, stop := range unwatch {
			stop()
		}
		cancel()
	}
}

// Resolve settles a write that ended in a [*catalog.UnknownError], given its
// token. It reports whether the write was committed. If it was not, it now never
// will be, and can be made again.
func (t *Table) Resolve(ctx context.Context, token string) (committed bool, err error) {
	if t.file != nil {
		return false, t.named(ErrReadOnly)
	}
	return t.catalog.Resolve(ctx, token)
}

package stream

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/lakekit/lakekit/maintenance"
	"github.com/lakekit/lakekit/table"
)

const (
	// A round is due after about commitsPerRound commits or after longestRest, but
	// never before shortestRest.
	commitsPerRound           = 60
	shortestRest, longestRest = time.Minute, time.Hour
	// An expiry is a commit and a walk of manifests, so it waits until one snapshot in
	// expiryPart can go.
	expiryPart = 20
	// tidyGrace is how long a writer that ends lets a round finish, and then wind up.
	tidyGrace = time.Second
)

var (
	retention = maintenance.ExpireOptions{MaxAge: 5 * 24 * time.Hour, MaxSnapshots: 5000, AlwaysKeep: time.Hour}
	// packing is light work: a service must not come to rewrite a table that it joins.
	packing = maintenance.CompactOptions{SmallerThan: 32 << 20, MinFiles: 10, DeletedShare: 0.1, GroupBytes: 256 << 20}
)

// A tidier compacts and expires in rounds, one at a time, which commits set off. The
// table alone tells what a round has to do, so replicas need not agree on anything.
//
// Its methods are for the goroutine that commits. A nil tidier does nothing.
type tidier struct {
	// table is a handle of its own, so that no write queues behind a round's commit.
	table *table.Table

	commitsLeft int
	began       time.Time // the last round, or zero
	cancel      context.CancelFunc
	ended       chan struct{}
}

func newTidier(t *table.Table) *tidier {
	d := &tidier{
		table:  t.With(table.MemoryBudget(max(t.MemoryBudget()/tidiersPerBudget, 1)), table.OnProgress(nil)),
		cancel: func() {}, ended: make(chan struct{}),
	}
	close(d.ended)
	return d
}

// committed starts a round if one is due.
func (d *tidier) committed() {
	if d == nil {
		return
	}
	d.commitsLeft--
	if rest := time.Since(d.began); rest < shortestRest || rest < longestRest && d.commitsLeft > 0 {
		return
	}
	select {
	case <-d.ended:
	default:
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan struct{})
	// Replicas that started together would otherwise race in every round.
	d.commitsLeft = commitsPerRound*3/4 + rand.N(commitsPerRound/2)
	d.began, d.cancel, d.ended = time.Now(), cancel, ended
	go func() {
		defer close(ended)
		defer cancel()
		d.report(ctx, "expire", d.expire(ctx))
		d.report(ctx, "compact", d.compact(ctx))
	}()
}

func (d *tidier) report(ctx context.Context, step string, err error) {
	if err != nil && ctx.Err() == nil {
		d.table.Logger().WarnContext(ctx, "tidying failed", "table", d.table.Name(), "step", step, "error", err)
	}
}

func (d *tidier) expire(ctx context.Context) error {
	plan, err := maintenance.PlanExpiry(ctx, d.table, retention)
	if errors.Is(err, maintenance.ErrGCDisabled) {
		return nil
	} else if err != nil {
		return err
	}
	entry, err := d.table.Entry(ctx)
	if err != nil || len(plan.Snapshots) <= entry.Metadata.NumSnapshots()/expiryPart {
		return err
	}
	_, err = plan.Run(ctx)
	return err
}

func (d *tidier) compact(ctx context.Context) error {
	o := packing
	o.Branch = d.table.Branch()
	plan, err := maintenance.PlanCompaction(ctx, d.table, o)
	if err == nil {
		_, err = plan.Run(ctx)
	}
	return err
}

// stop ends the round that is under way, at once if ctx has ended. A round is safe to
// leave at any point, so one that is stuck is not waited for.
func (d *tidier) stop(ctx context.Context) {
	if d == nil {
		return
	}
	d.await(ctx.Done())
	d.cancel()
	d.await(nil)
}

func (d *tidier) await(giveUp <-chan struct{}) {
	select {
	case <-d.ended:
	case <-giveUp:
	case <-time.After(tidyGrace):
	}
}

package table

import (
	"errors"
	"math/rand/v2"
	"time"

	"github.com/lakekit/lakekit/metadata"
)

// A retryPolicy is what the commit.retry.* properties say. Java's defaults suit
// a job that commits once, so those that are not set give way to a policy for
// writers that commit all day: there is no limit but the total time, and pauses
// follow the time that an attempt takes.
type retryPolicy struct {
	retries          int64         // negative if it is not set
	minWait          time.Duration // likewise
	maxWait, timeout time.Duration
}

// defaultDoublings caps a default pause at 8 times an attempt, so that a lull is
// not long unused.
const defaultDoublings = 3

func retryPolicyOf(properties map[string]string) (p retryPolicy, err error) {
	get := func(property metadata.IntProperty) int64 {
		n, bad := property.Get(properties)
		err = errors.Join(err, bad)
		return n
	}
	duration := func(property metadata.IntProperty) time.Duration {
		return time.Duration(min(get(property), longestDuration.Milliseconds())) * time.Millisecond
	}
	p = retryPolicy{get(metadata.CommitRetries), duration(metadata.CommitMinWaitMs), duration(metadata.CommitMaxWaitMs), duration(metadata.CommitTotalTimeoutMs)}
	return p, err
}

// pause returns how long to wait after losing several races in a row, the last
// in an attempt that took the given time.
func (p retryPolicy) pause(losses int, took time.Duration) time.Duration {
	least, doublings := p.minWait, 32
	if least < 0 {
		least, doublings = 0, defaultDoublings
	}
	window := max(p.minWait, took, time.Millisecond)
	for range min(losses, doublings) {
		window = min(2*window, p.maxWait)
	}
	least = min(least, window)
	return least + rand.N(window-least+1)
}

// backOff waits after tx has lost a race. Against a rival that commits without
// pause, another attempt would lose too, and take from the rival's time. So by
// default it also waits for a lull, which costs only looks at the pointer.
func (t *Table) backOff(tx *Tx, lost error) {
	policy, turns := tx.settings.retry, &t.turns
	pause := max(policy.minWait, 0)
	if !turns.claiming() {
		pause = policy.pause(turns.losses, turns.lastTook)
	}
	t.observeRetry(tx.ctx, lost, pause)
	time.Sleep(pause)
	for policy.minWait < 0 && !turns.starved() && t.movesWithin(tx, turns.lastTook) {
		turns.losses++
		time.Sleep(policy.pause(turns.losses, turns.lastTook))
	}
}

// movesWithin tells whether somebody is seen to commit in the coming while.
func (t *Table) movesWithin(tx *Tx, while time.Duration) bool {
	before, err := t.catalog.Locate(tx.ctx, tx.base.Name)
	if err != nil {
		return false // the attempt will say what is wrong
	}
	time.Sleep(while)
	after, err := t.catalog.Locate(tx.ctx, tx.base.Name)
	return err == nil && after != before
}

// limitReached names the property that ends the retries, if one does.
func (p retryPolicy) limitReached(losses int, elapsed time.Duration) string {
	switch {
	case p.retries >= 0 && int64(losses) > p.retries:
		return metadata.CommitRetries.Key
	case elapsed >= p.timeout:
		return metadata.CommitTotalTimeoutMs.Key
	}
	return ""
}

package table

import (
	"slices"
	"sync"
	"time"
)

// maxGroup bounds the work that one lost race throws away.
const maxGroup = 1024

// A queue holds the transactions of one handle that are ready to commit. While it
// holds any, one goroutine runs the commit loop for them.
type queue struct {
	loop func()

	mu      sync.Mutex
	waiting []*Tx
	running bool
}

// A ticket is a transaction's place in the queue.
type ticket struct {
	done      chan error // takes the outcome, once
	submitted time.Time
	losses    int

	// A transaction whose context ends is withdrawn, unless it is pinned because
	// its swap may be sent. The queue's mutex guards both.
	pinned, withdrawn bool
}

// submit waits for tx to be committed or refused.
func (q *queue) submit(tx *Tx) error {
	tx.done, tx.submitted = make(chan error, 1), time.Now()
	q.mu.Lock()
	q.waiting = append(q.waiting, tx)
	if !q.running {
		q.running = true
		go q.loop()
	}
	q.mu.Unlock()

	select {
	case err := <-tx.done:
		return err
	case <-tx.ctx.Done():
	}
	q.mu.Lock()
	withdrawn := !tx.pinned
	tx.withdrawn = withdrawn
	q.mu.Unlock()
	if withdrawn {
		return tx.table.named(tx.ctx.Err())
	}
	return <-tx.done
}

// take returns the transactions for the next attempt. When there are none, the
// loop must end.
func (q *queue) take() []*Tx {
	q.mu.Lock()
	defer q.mu.Unlock()
	var group, rest []*Tx
	for _, tx := range q.waiting {
		switch {
		case tx.withdrawn:
		case len(group) == 0 || len(group) < maxGroup && tx.canJoin(group):
			group = append(group, tx)
		default:
			rest = append(rest, tx)
		}
	}
	if len(group) == 1 && !group[0].onlyAppends() {
		group[0].pinned = true // the attempt may work with its files, and ends when its context does
	}
	q.waiting, q.running = rest, len(group) > 0
	return group
}

// canJoin tells whether tx's outcome is the same with the group as without it.
// That holds among appends, unless two are batches of one writer.
func (tx *Tx) canJoin(group []*Tx) bool {
	batch := tx.settings.batch
	return tx.onlyAppends() && group[0].onlyAppends() && (batch == nil || !slices.ContainsFunc(group, func(other *Tx) bool {
		return other.settings.batch != nil && other.settings.batch.Writer == batch.Writer
	}))
}

// pin keeps the whole group from withdrawing, unless one of it already has.
func (q *queue) pin(group []*Tx) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if slices.ContainsFunc(group, func(tx *Tx) bool { return tx.withdrawn }) {
		return false
	}
	for _, tx := range group {
		tx.pinned = true
	}
	return true
}

// putBack returns transactions that are certainly not committed to the front.
func (q *queue) putBack(group []*Tx) {
	q.mu.Lock()
	defer q.mu.Unlock()
	var live []*Tx
	for _, tx := range group {
		if tx.pinned = false; tx.ctx.Err() != nil {
			tx.done <- tx.table.named(tx.ctx.Err())
		} else {
			live = append(live, tx)
		}
	}
	q.waiting = append(live, q.waiting...)
}

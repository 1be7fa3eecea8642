package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/lakekit/lakekit/catalog/internal/outcome"
	"github.com/lakekit/lakekit/metadata"
)

// lockTimeout is how long a table's lock is waited for, as in Java.
const lockTimeout = 3 * time.Minute

// A swap moves one or more pointers, all at once. As JSON, it is the token of an
// [UnknownError].
type swap []step

// A step moves a pointer from one metadata file, or from none, to the next.
type step struct {
	Move
	UUID string `json:"uuid"`
	// Overwrite is set if To is not made from From, so that no history links the two.
	Overwrite bool `json:"overwrite,omitempty"`

	// The last snapshot that it adds outlasts the metadata log.
	SnapshotID     int64  `json:"snapshot,omitempty"`
	SequenceNumber int64  `json:"sequence,omitempty"`
	ManifestList   string `json:"list,omitempty"`
}

func newStep(from string, next *Entry, updates []metadata.Update) step {
	s := step{Move: Move{Name: next.Name, From: from, To: next.Location}, UUID: next.Metadata.UUID}
	for _, update := range updates {
		if add, ok := update.(metadata.AddSnapshot); ok {
			s.SnapshotID, s.SequenceNumber, s.ManifestList = add.Snapshot.ID, add.Snapshot.SequenceNumber, path.Base(add.Snapshot.ManifestList)
		}
	}
	return s
}

// writes returns the steps that do more than check a pointer. Those that create one
// come last, since a free name says less about the past than a pointer does.
func (s swap) writes() []step {
	var updates, creates []step
	for _, step := range s {
		if step.From == "" {
			creates = append(creates, step)
		} else if step.To != step.From {
			updates = append(updates, step)
		}
	}
	return append(updates, creates...)
}

// String names the new metadata files.
func (s swap) String() string {
	var files []string
	for _, step := range s.writes() {
		files = append(files, step.To)
	}
	return strings.Join(files, ", ")
}

// publish sends a swap and finds out what became of it. Unless the error is
// ErrUnknown, a swap that has not won never will.
//
// When a reply is lost, finding the old pointer proves nothing, because the
// request may still be on its way. But sending the same swap again is harmless,
// as at most one copy can win. So publish resends until a pointer has moved.
// From then on no copy can win, and the table's history tells whether one did.
func (c *pointerCatalog) publish(caller context.Context, s swap) (won bool, err error) {
	for _, step := range s {
		if step.From != "" {
			continue
		}
		err := c.pointers.CreateNamespace(caller, step.Name.Namespace)
		if err != nil && !errors.Is(err, ErrNamespaceExists) {
			if errors.Is(err, ErrUnknown) { // of the namespace only: the table is certainly not made
				return false, errors.New(err.Error())
			}
			return false, err
		}
	}
	for deadline := time.Now().Add(lockTimeout); ; {
		if won, err = c.offer(caller, s); !errors.Is(err, ErrLocked) || time.Now().After(deadline) {
			return won, err
		}
	}
}

func (c *pointerCatalog) offer(caller context.Context, s swap) (won bool, err error) {
	if err := caller.Err(); err != nil {
		return false, err
	}
	ctx, stop := outcome.Outlive(caller)
	defer stop()

	won, err = c.send(ctx, s)
	if err != nil && !errors.Is(err, ErrNotApplied) {
		if len(s.writes()) == 0 {
			return false, fmt.Errorf("%w: the check got no reply: %s", ErrNotApplied, err.Error())
		}
		won, err = c.settle(ctx, s, err)
	}
	if err != nil && caller.Err() != nil {
		err = fmt.Errorf("%w: %w", caller.Err(), err)
	}
	return won, err
}

func (c *pointerCatalog) send(ctx context.Context, s swap) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, outcome.ReplyTimeout)
	defer cancel()
	if first := s[0]; len(s) == 1 && !first.View {
		return c.pointers.Swap(ctx, first.Name, first.From, first.To)
	}
	moves := make([]Move, len(s))
	for i, step := range s {
		moves[i] = step.Move
	}
	return c.served.SwapAll(ctx, moves)
}

// settle decides a swap whose reply was lost.
func (c *pointerCatalog) settle(ctx context.Context, s swap, cause error) (won bool, err error) {
	for wait := 5 * time.Millisecond; ctx.Err() == nil; wait = min(2*wait, time.Second) {
		var open bool
		switch open, won, err = c.judge(ctx, s); {
		case err != nil:
		case !open:
			return won, nil
		default:
			// Only a win counts: the first copy may be what this one loses to.
			if won, err = c.send(ctx, s); won && err == nil {
				return true, nil
			}
		}
		if errors.Is(err, outcome.ErrNoTrace) || isGone(err) {
			break
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
	return false, s.unknown(fmt.Errorf("the catalog did not confirm %s (%w), and then: %w", s, cause, cmp.Or(err, ctx.Err())))
}

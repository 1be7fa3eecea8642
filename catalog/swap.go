package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"time"

	"github.com/lakekit/lakekit/catalog/internal/outcome"
	"github.com/lakekit/lakekit/metadata"
)

// lockTimeout is how long a table's lock is waited for, as in Java.
const lockTimeout = 3 * time.Minute

// A swap moves a table's pointer from one metadata file, or from none, to the next.
// As JSON, it is the token of an [UnknownError].
type swap struct {
	Table Ident  `json:"table"`
	UUID  string `json:"uuid"`
	From  string `json:"from,omitempty"`
	To    string `json:"to"`

	// The last snapshot that it adds outlasts the metadata log.
	SnapshotID     int64  `json:"snapshot,omitempty"`
	SequenceNumber int64  `json:"sequence,omitempty"`
	ManifestList   string `json:"list,omitempty"`
}

func newSwap(from string, next *Entry, updates []metadata.Update) swap {
	s := swap{Table: next.Name, UUID: next.Metadata.UUID, From: from, To: next.Location}
	for _, update := range updates {
		if add, ok := update.(metadata.AddSnapshot); ok {
			s.SnapshotID, s.SequenceNumber, s.ManifestList = add.Snapshot.ID, add.Snapshot.SequenceNumber, path.Base(add.Snapshot.ManifestList)
		}
	}
	return s
}

// publish sends a swap and finds out what became of it. Unless the error is
// ErrUnknown, a swap that has not won never will.
//
// When a reply is lost, finding the old pointer proves nothing, because the
// request may still be on its way. But sending the same swap again is harmless,
// as at most one copy can win. So publish resends until the pointer has moved.
// From then on no copy can win, and the table's history tells whether one did.
func (c *pointerCatalog) publish(caller context.Context, s swap) (won bool, err error) {
	if s.From == "" {
		err := c.pointers.CreateNamespace(caller, s.Table.Namespace)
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
		won, err = c.settle(ctx, s, err)
	}
	if won {
		c.saw(s.Table, s.To)
	}
	if err != nil && caller.Err() != nil {
		err = fmt.Errorf("%w: %w", caller.Err(), err)
	}
	return won, err
}

func (c *pointerCatalog) send(ctx context.Context, s swap) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, outcome.ReplyTimeout)
	defer cancel()
	return c.pointers.Swap(ctx, s.Table, s.From, s.To)
}

func (c *pointerCatalog) look(ctx context.Context, s swap) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, outcome.ReplyTimeout)
	defer cancel()
	location, err := c.pointers.Get(ctx, s.Table)
	if s.From == "" && errors.Is(err, ErrNoTable) {
		return "", nil
	}
	return location, err
}

// settle decides a swap whose reply was lost.
func (c *pointerCatalog) settle(ctx context.Context, s swap, cause error) (won bool, err error) {
	for wait := 5 * time.Millisecond; ctx.Err() == nil; wait = min(2*wait, time.Second) {
		var location string
		switch location, err = c.look(ctx, s); {
		case err != nil:
		case location == s.From:
			// Only a win counts: the first copy may be what this one loses to.
			if won, err = c.send(ctx, s); won && err == nil {
				return true, nil
			}
		default:
			if won, err = c.search(ctx, s, location); err == nil {
				return won, nil
			}
		}
		if errors.Is(err, outcome.ErrNoTrace) || errors.Is(err, ErrNoTable) {
			break
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
	return false, s.unknown(fmt.Errorf("the catalog did not confirm %s (%w), and then: %w", s.To, cause, cmp.Or(err, ctx.Err())))
}

package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lakekit/lakekit/metadata"
)

const (
	// replyTimeout ends one request, so that a dead connection leaves time for another.
	replyTimeout = 20 * time.Second
	// settleTimeout is how long an outcome is sought: enough for a database to restart.
	settleTimeout = time.Minute
	// cancelGrace is how long it is still sought once the caller has given up.
	cancelGrace = 2 * time.Second
	// maxFilesSearched bounds the walk back through metadata logs.
	maxFilesSearched = 100
)

// A swap moves a table's pointer from one metadata file, or from none, to the next.
type swap struct {
	from    string
	next    *Entry
	updates []metadata.Update
}

// publish sends a swap and finds out what became of it. Unless the error is
// ErrUnknown, a swap that has not won never will.
//
// When a reply is lost, finding the old pointer proves nothing, because the
// request may still be on its way. But sending the same swap again is harmless,
// as at most one copy can win. So publish resends until the pointer has moved.
// From then on no copy can win, and the table's history tells whether one did.
func (c *pointerCatalog) publish(caller context.Context, s swap) (won bool, err error) {
	if s.from == "" {
		err := c.pointers.CreateNamespace(caller, s.next.Name.Namespace)
		if err != nil && !errors.Is(err, ErrNamespaceExists) {
			if errors.Is(err, ErrUnknown) { // of the namespace only: the table is certainly not made
				return false, errors.New(err.Error())
			}
			return false, err
		}
	}
	if err := caller.Err(); err != nil {
		return false, err
	}
	ctx, stop := outlive(caller)
	defer stop()

	won, err = c.send(ctx, s)
	if err != nil && !errors.Is(err, ErrNotApplied) {
		won, err = c.settle(ctx, s, err)
	}
	if won {
		c.saw(s.next.Name, s.next.Location)
	}
	if err != nil && caller.Err() != nil {
		err = fmt.Errorf("%w: %w", caller.Err(), err)
	}
	return won, err
}

// outlive returns a context that ends shortly after the caller's does. Cutting a
// swap off in flight would turn most cancellations into unknown outcomes.
func outlive(caller context.Context) (context.Context, func()) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(caller), settleTimeout)
	unwatch := context.AfterFunc(caller, func() { time.AfterFunc(cancelGrace, cancel) })
	return ctx, func() {
		unwatch()
		cancel()
	}
}

func (c *pointerCatalog) send(ctx context.Context, s swap) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, replyTimeout)
	defer cancel()
	return c.pointers.Swap(ctx, s.next.Name, s.from, s.next.Location)
}

func (c *pointerCatalog) look(ctx context.Context, s swap) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, replyTimeout)
	defer cancel()
	location, err := c.pointers.Get(ctx, s.next.Name)
	if s.from == "" && errors.Is(err, ErrNoTable) {
		return "", nil
	}
	return location, err
}

// errNoTrace is a search's end that trying again would not change.
var errNoTrace = errors.New("the table's history does not show whether it arrived")

// settle decides a swap whose reply was lost.
func (c *pointerCatalog) settle(ctx context.Context, s swap, cause error) (won bool, err error) {
	for wait := 5 * time.Millisecond; ctx.Err() == nil; wait = min(2*wait, time.Second) {
		var location string
		switch location, err = c.look(ctx, s); {
		case err != nil:
		case location == s.from:
			// Only a win counts: the first copy may be what this one loses to.
			if won, err = c.send(ctx, s); won && err == nil {
				return true, nil
			}
		default:
			if won, err = c.search(ctx, s, location); err == nil {
				return won, nil
			}
		}
		if errors.Is(err, errNoTrace) || errors.Is(err, ErrNoTable) {
			break
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
	// The causes are text only: a caller must not take this for any other outcome.
	return false, fmt.Errorf("%w: the catalog did not confirm %s (%s), and then: %s",
		ErrUnknown, s.next.Location, cause.Error(), cmp.Or(err, ctx.Err()).Error())
}

// search walks back from the metadata file at location, until it meets the swap's
// own file or snapshot, or finds that another file followed the swap's base.
func (c *pointerCatalog) search(ctx context.Context, s swap, location string) (won bool, err error) {
	if location == s.next.Location {
		return true, nil
	}
	for range maxFilesSearched {
		entry, err := ReadEntry(ctx, c.config.Files, location)
		if err != nil {
			return false, err
		}
		if entry.Metadata.Check(metadata.AssertTableUUID{UUID: s.next.Metadata.UUID}) != nil {
			break // the swap may have won before its table was renamed
		}
		log, err := entry.Metadata.MetadataLog()
		if err != nil {
			return false, err
		}
		logged := func(file string) bool {
			return slices.ContainsFunc(log, func(e metadata.FileLogEntry) bool { return e.File == file })
		}
		switch {
		case logged(s.next.Location) || s.addedSnapshotTo(entry.Metadata):
			return true, nil
		case len(log) == 0:
			return false, errNoTrace
		case s.from != "" && logged(s.from):
			return false, nil
		}
		location = log[0].File
	}
	return false, errNoTrace
}

func (s swap) addedSnapshotTo(meta *metadata.Table) bool {
	for _, update := range s.updates {
		if add, ok := update.(metadata.AddSnapshot); ok {
			found, err := meta.Snapshot(add.Snapshot.ID)
			if err == nil && found.ManifestList == add.Snapshot.ManifestList {
				return true
			}
		}
	}
	return false
}

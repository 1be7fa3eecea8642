package catalog

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/lakekit/lakekit/catalog/internal/outcome"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/storage"
)

// A ViewEntry is one version of a view. It never changes.
type ViewEntry struct {
	Name     Ident
	Location string // of the metadata file
	Metadata *metadata.View
}

// A ViewChange is what one commit does to a view.
type ViewChange struct {
	Requirements []metadata.ViewRequirement
	Updates      []metadata.ViewUpdate
}

func (c servedCatalog) LoadView(ctx context.Context, name Ident) (*ViewEntry, error) {
	location, err := c.served.LocateView(ctx, name)
	if err != nil {
		return nil, err
	}
	return c.readView(ctx, name, location)
}

// readView does without the cache, since a view's file is small.
func (c *pointerCatalog) readView(ctx context.Context, name Ident, location string) (*ViewEntry, error) {
	data, err := storage.ReadAll(ctx, c.config.Files, location, metadata.MaxSize)
	if err != nil {
		return nil, fmt.Errorf("view %s: read its metadata: %w", name, err)
	}
	view, err := metadata.ParseView(data)
	if err != nil {
		return nil, fmt.Errorf("view %s: %s: %w", name, location, err)
	}
	return &ViewEntry{Name: name, Location: location, Metadata: view}, nil
}

func (c servedCatalog) CreateView(ctx context.Context, name Ident, view *metadata.View) (*ViewEntry, error) {
	if err := name.Check(); err != nil {
		return nil, err
	}
	if err := c.checkFree(ctx, name); err != nil {
		return nil, err
	}
	switch entry, won, err := c.publishView(ctx, name, "", view); {
	case err != nil:
		return nil, fmt.Errorf("create view %s: %w", name, err)
	case !won:
		return nil, c.takenBy(ctx, name, ErrViewExists)
	default:
		return entry, nil
	}
}

func (c servedCatalog) RegisterView(ctx context.Context, name Ident, location string) (*ViewEntry, error) {
	if err := name.Check(); err != nil {
		return nil, err
	}
	location, err := storage.Absolute(location)
	if err != nil {
		return nil, err
	}
	entry, err := c.readView(ctx, name, location)
	if err != nil {
		return nil, err
	}
	switch won, err := c.publish(ctx, entry.swapFrom("")); {
	case err != nil:
		return nil, fmt.Errorf("register view %s: %w", name, err)
	case !won:
		return nil, c.takenBy(ctx, name, ErrViewExists)
	}
	return entry, nil
}

func (c servedCatalog) CommitView(ctx context.Context, base *ViewEntry, change ViewChange) (*ViewEntry, error) {
	sameView := metadata.AssertViewUUID{UUID: base.Metadata.UUID}
	change.Requirements = append([]metadata.ViewRequirement{sameView}, change.Requirements...)
	for {
		next, won, err := c.attemptView(ctx, base, change)
		switch {
		case err != nil:
			return nil, fmt.Errorf("commit to view %s: %w", base.Name, err)
		case won:
			return next, nil
		}
		current, err := c.LoadView(ctx, base.Name)
		if err != nil {
			return nil, err
		}
		if current.Location == base.Location {
			return nil, fmt.Errorf("commit to view %s: %w", base.Name, errStuck)
		}
		base = current
	}
}

func (c *pointerCatalog) attemptView(ctx context.Context, base *ViewEntry, change ViewChange) (*ViewEntry, bool, error) {
	if err := base.Metadata.Check(change.Requirements...); err != nil {
		return nil, false, err
	}
	view, err := base.Metadata.Apply(time.Now(), change.Updates...)
	if err != nil {
		return nil, false, err
	}
	return c.publishView(ctx, base.Name, base.Location, view)
}

// publishView writes a view's next file and swaps the pointer to it. It leaves the
// file behind only if the pointer is, or may come to be, at it.
func (c *pointerCatalog) publishView(ctx context.Context, name Ident, from string, view *metadata.View) (next *ViewEntry, won bool, err error) {
	data, err := view.Encode()
	if err != nil {
		return nil, false, err
	}
	next = &ViewEntry{Name: name, Location: nextLocation(from, view.MetadataLocation(), ".metadata.json"), Metadata: view}
	file := storage.NewBatch(ctx, c.config.Files)
	file.Put(next.Location, data)
	if err = file.Wait(); err == nil {
		won, err = c.publish(ctx, next.swapFrom(from))
	}
	if !won && !errors.Is(err, ErrUnknown) {
		file.Discard()
	}
	return next, won, err
}

func (e *ViewEntry) swapFrom(from string) swap {
	return swap{{Move: Move{Name: e.Name, View: true, From: from, To: e.Location}, UUID: e.Metadata.UUID}}
}

// searchView is search for a view. Its metadata names no earlier file, so all that
// can tell is its UUID and the number in its file's name.
func (c *pointerCatalog) searchView(ctx context.Context, s step, location string) (won bool, err error) {
	current, err := c.readView(ctx, s.Name, location)
	if err != nil {
		return false, err
	}
	if strings.EqualFold(current.Metadata.UUID, s.UUID) {
		if s.From == "" {
			return true, nil
		}
		ours, _ := versionOf(s.To)
		if theirs, numbered := versionOf(location); numbered && theirs == ours {
			return false, nil
		}
	}
	return false, outcome.ErrNoTrace
}

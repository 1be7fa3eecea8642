package catalog

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/storage"
)

// jsonBuffers spare each commit to a table with a long history a large allocation,
// and the collection that would follow.
var jsonBuffers = sync.Pool{New: func() any { return new([]byte) }}

// Commit writes the next metadata file and swaps the pointer to it, until a swap
// wins or the requirements no longer hold. Each lost swap is another writer's
// progress, so the loop needs no bound but the context.
func (c *pointerCatalog) Commit(ctx context.Context, base *Entry, change Change) (*Entry, error) {
	if change.Ready != nil {
		change.Ready = sync.OnceValue(change.Ready)
	}
	sameTable := metadata.AssertTableUUID{UUID: base.Metadata.UUID}
	change.Requirements = append([]metadata.Requirement{sameTable}, change.Requirements...)
	for {
		next, won, err := c.attempt(ctx, base, change)
		switch {
		case err != nil:
			return nil, fmt.Errorf("commit to %s: %w", base.Name, err)
		case won:
			c.superseded.sweep(ctx, base, next)
			return next, nil
		case base.Location == "":
			return nil, fmt.Errorf("%w: %s", ErrTableExists, base.Name)
		}
		current, err := c.Load(ctx, base.Name)
		if err != nil {
			return nil, err
		}
		if current.Location == base.Location {
			// As when a row-level policy hides the row from writers. Going on would spin.
			return nil, fmt.Errorf("commit to %s: %w, though no other commit came first: check the right to update it",
				base.Name, ErrNotApplied)
		}
		base = current
	}
}

// attempt makes one try on top of base. It leaves its metadata file behind only
// if the pointer is, or may come to be, at that file.
func (c *pointerCatalog) attempt(ctx context.Context, base *Entry, change Change) (next *Entry, won bool, err error) {
	if err := base.Metadata.Check(change.Requirements...); err != nil {
		return nil, false, err
	}
	meta, err := base.Metadata.Apply(base.Location, time.Now(), change.Updates...)
	if err != nil {
		return nil, false, err
	}
	data := jsonBuffers.Get().(*[]byte)
	defer jsonBuffers.Put(data) // every way out has waited for the file
	if *data, err = meta.Encode(*data); err != nil {
		return nil, false, err
	}
	next = &Entry{Name: base.Name, Location: nextLocation(base.Location, meta), Metadata: meta, Files: c.config.Files}

	file := storage.NewBatch(ctx, next.Files)
	file.Put(next.Location, *data)
	if change.Ready != nil {
		err = change.Ready()
	}
	if err == nil {
		err = file.Wait()
	}
	if err == nil {
		// Before the swap, so that no reader of the new pointer goes to the file.
		next.Remember()
		won, err = c.publish(ctx, newSwap(base.Location, next, change.Updates))
		if won || errors.Is(err, ErrUnknown) {
			return next, won, err
		}
	}
	next.Files.Cache.Remove(next.Location)
	file.Discard()
	return nil, false, err
}

// nextLocation names a metadata file as Java does, since other engines parse the
// number. After a file that has none, the count starts again.
func nextLocation(previous string, meta *metadata.Table) string {
	version, numbered := versionOf(previous)
	if numbered {
		version++
	}
	return storage.Join(meta.MetadataLocation(), fmt.Sprintf("%05d-%s%s", version, uuid.New(), meta.FileSuffix()))
}

func versionOf(location string) (version uint64, numbered bool) {
	number, _, _ := strings.Cut(path.Base(location), "-")
	version, err := strconv.ParseUint(number, 10, 31)
	if err != nil {
		return 0, false
	}
	return version, true
}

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

// A part is what a commit does to one table.
type part struct {
	Change
	base *Entry
	// checkOnly is set if the table gets no new version.
	checkOnly bool
}

func newPart(base *Entry, change Change) part {
	if change.Ready != nil {
		change.Ready = sync.OnceValue(change.Ready)
	}
	sameTable := metadata.AssertTableUUID{UUID: base.Metadata.UUID}
	change.Requirements = append([]metadata.Requirement{sameTable}, change.Requirements...)
	return part{Change: change, base: base}
}

func (c *pointerCatalog) Commit(ctx context.Context, base *Entry, change Change) (*Entry, error) {
	next, err := c.commit(ctx, []part{newPart(base, change)})
	if err != nil {
		return nil, err
	}
	return next[0], nil
}

// commit writes the next metadata files and swaps the pointers to them, until a swap
// wins or the requirements no longer hold. Each lost swap is another writer's
// progress, so the loop needs no bound but the context.
func (c *pointerCatalog) commit(ctx context.Context, parts []part) ([]*Entry, error) {
	for {
		next, won, err := c.attempt(ctx, parts)
		if err != nil {
			return nil, err
		}
		if won {
			for i, p := range parts {
				if !p.checkOnly {
					c.saw(next[i], p.base.Location)
					c.superseded.sweep(ctx, p.base, next[i])
				}
			}
			return next, nil
		}
		if err := c.rebase(ctx, parts); err != nil {
			return nil, err
		}
	}
}

// rebase follows a lost swap. It puts each part on its table's current version.
func (c *pointerCatalog) rebase(ctx context.Context, parts []part) error {
	moved := false
	// As when a row-level policy hides a row from writers. Going on would spin.
	stuck := commitError(errStuck, parts...)
	for i, p := range parts {
		if p.base.Location == "" {
			if err := c.checkFree(ctx, p.base.Name); isTaken(err) {
				return err
			}
			stuck = fmt.Errorf("%w: %s", ErrTableExists, p.base.Name) // or it did a moment ago
			continue
		}
		current, err := c.Load(ctx, p.base.Name)
		if err != nil {
			return err
		}
		moved = moved || current.Location != p.base.Location
		parts[i].base = current
	}
	if !moved {
		return stuck
	}
	return nil
}

var errStuck = fmt.Errorf("%w, though no other commit came first: check the right to update it", ErrNotApplied)

func commitError(err error, parts ...part) error {
	names := make([]string, len(parts))
	for i, p := range parts {
		names[i] = p.base.Name.String()
	}
	return fmt.Errorf("commit to %s: %w", strings.Join(names, ", "), err)
}

// attempt makes one try on top of the parts' bases. It leaves its metadata files
// behind only if the pointers are, or may come to be, at those files.
func (c *pointerCatalog) attempt(ctx context.Context, parts []part) (next []*Entry, won bool, err error) {
	next, s := make([]*Entry, len(parts)), make(swap, len(parts))
	for i, p := range parts {
		if next[i], err = p.apply(c.config.Files); err != nil {
			return nil, false, commitError(err, p)
		}
		s[i] = newStep(p.base.Location, next[i], p.Updates)
	}
	file := storage.NewBatch(ctx, c.config.Files)
	for i, p := range parts {
		if err == nil && !p.checkOnly {
			data := jsonBuffers.Get().(*[]byte)
			defer jsonBuffers.Put(data) // every way out has waited for the file
			if *data, err = next[i].Metadata.Encode(*data); err == nil {
				file.Put(next[i].Location, *data)
			}
		}
	}
	for _, p := range parts {
		if err == nil && p.Ready != nil {
			err = p.Ready()
		}
	}
	if err == nil {
		err = file.Wait()
	}
	if err == nil {
		// Before the swap, so that no reader of a new pointer goes to the file.
		for _, entry := range next {
			entry.Remember()
		}
		won, err = c.publish(ctx, s)
	}
	if !won && !errors.Is(err, ErrUnknown) {
		for _, step := range s.writes() {
			c.config.Files.Cache.Remove(step.To)
		}
		file.Discard()
	}
	if err != nil {
		return nil, false, commitError(err, parts...)
	}
	return next, won, nil
}

// apply returns the version that the part makes, whose file is not written yet.
func (p part) apply(files storage.Files) (*Entry, error) {
	base := p.base
	if base.Location == "" {
		if err := base.Name.Check(); err != nil {
			return nil, err
		}
	}
	if err := base.Metadata.Check(p.Requirements...); err != nil || p.checkOnly {
		return base, err
	}
	meta, err := base.Metadata.Apply(base.Location, time.Now(), p.Updates...)
	if err != nil {
		return nil, err
	}
	location := nextLocation(base.Location, meta.MetadataLocation(), meta.FileSuffix())
	return &Entry{Name: base.Name, Location: location, Metadata: meta, Files: files}, nil
}

// nextLocation names a metadata file as Java does, since other engines parse the
// number. After a file that has none, the count starts again.
func nextLocation(previous, folder, suffix string) string {
	version, numbered := versionOf(previous)
	if numbered {
		version++
	}
	return storage.Join(folder, fmt.Sprintf("%05d-%s%s", version, uuid.New(), suffix))
}

func versionOf(location string) (version uint64, numbered bool) {
	number, _, _ := strings.Cut(path.Base(location), "-")
	version, err := strconv.ParseUint(number, 10, 31)
	if err != nil {
		return 0, false
	}
	return version, true
}

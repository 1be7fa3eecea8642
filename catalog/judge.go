package catalog

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"

	"github.com/lakekit/lakekit/catalog/internal/outcome"
	"github.com/lakekit/lakekit/metadata"
)

// judge tells whether a swap is open, which means that it may still win, and if
// not whether it won. One pointer that has moved closes it, and from then on any
// of its writes shows the fate of all.
func (c *pointerCatalog) judge(ctx context.Context, s swap) (open, won bool, err error) {
	moved, movedTo, err := c.firstMoved(ctx, s)
	if moved == nil {
		return err == nil, false, err
	}
	for _, step := range s.writes() {
		location, failure := movedTo, error(nil)
		if step != *moved { // what was seen of it before the swap closed is out of date
			location, failure = c.look(ctx, step)
		}
		if failure == nil && location == step.From {
			if step.From != "" || err == nil {
				return false, false, nil
			}
			continue // the others have a past that is unclear, so this may have been dropped
		}
		if failure == nil {
			if won, failure = c.search(ctx, step, location); failure == nil {
				return false, won, nil
			}
		}
		err = cmp.Or(err, failure)
	}
	return false, false, err
}

// firstMoved finds a step whose pointer is not at its start. One that is gone does
// not count, since a rename may bring it back.
func (c *pointerCatalog) firstMoved(ctx context.Context, s swap) (_ *step, location string, gone error) {
	for _, step := range s {
		switch location, err := c.look(ctx, step); {
		case isGone(err):
			gone = err
		case err != nil:
			return nil, "", err
		case location != step.From:
			return &step, location, nil
		}
	}
	return nil, "", gone
}

func isGone(err error) bool { return errors.Is(err, ErrNoTable) || errors.Is(err, ErrNoView) }

// heldByOtherKind is where look finds a pointer whose name a table took from a new
// view, or a view from a new table.
const heldByOtherKind = "\x00"

func (c *pointerCatalog) look(ctx context.Context, s step) (location string, err error) {
	ctx, cancel := context.WithTimeout(ctx, outcome.ReplyTimeout)
	defer cancel()
	if s.View {
		location, err = c.served.LocateView(ctx, s.Name)
	} else {
		location, err = c.pointers.Get(ctx, s.Name)
	}
	switch {
	case s.From != "" || !isGone(err):
		return location, err
	case errors.Is(err, ErrIsView) || errors.Is(err, ErrIsTable):
		return heldByOtherKind, nil
	}
	return "", nil
}

// search decides a swap that can no longer win. It walks back from the metadata
// file at location, until it meets the swap's own file or snapshot, or finds that
// another took its place.
func (c *pointerCatalog) search(ctx context.Context, s step, location string) (won bool, err error) {
	switch {
	case location == s.To:
		return true, nil
	case s.Overwrite, location == heldByOtherKind: // either may have followed a win
		return false, outcome.ErrNoTrace
	case s.View:
		return c.searchView(ctx, s, location)
	}
	for range outcome.MaxFilesSearched {
		entry, err := ReadEntry(ctx, c.config.Files, location)
		if err != nil {
			return false, err
		}
		if entry.Metadata.Check(metadata.AssertTableUUID{UUID: s.UUID}) != nil {
			break // the swap may have won before its table was renamed
		}
		log, err := entry.Metadata.MetadataLog()
		if err != nil {
			return false, err
		}
		logged := func(file string) bool {
			return slices.ContainsFunc(log, func(e metadata.FileLogEntry) bool { return e.File == file })
		}
		if logged(s.To) || s.From != "" && logged(s.From) {
			return logged(s.To), nil
		}
		if won, known := s.fateOfSnapshot(entry.Metadata); known {
			return won, nil
		}
		if len(log) == 0 {
			break
		}
		location = log[0].File
	}
	return false, outcome.ErrNoTrace
}

// fateOfSnapshot relies on a table giving each sequence number out only once. The
// exception is a REST client's snapshot that replaces the table, so the ID comes first.
func (s step) fateOfSnapshot(meta *metadata.Table) (won, known bool) {
	if s.SequenceNumber == 0 {
		return false, false
	}
	if snap, err := meta.Snapshot(s.SnapshotID); err == nil && snap.SequenceNumber == s.SequenceNumber {
		return path.Base(snap.ManifestList) == s.ManifestList, true
	}
	for snap, err := range meta.Snapshots() {
		if err == nil && snap.SequenceNumber == s.SequenceNumber {
			return false, true
		}
	}
	return false, meta.LastSequenceNumber < s.SequenceNumber
}

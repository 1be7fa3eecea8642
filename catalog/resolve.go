package catalog

import (
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/lakekit/lakekit/catalog/internal/outcome"
	"github.com/lakekit/lakekit/metadata"
)

// An UnknownError reports a commit that may or may not have been made, or may
// yet be. It matches [ErrUnknown].
type UnknownError struct {
	// Token lets [Catalog.Resolve] settle the commit later, in any process.
	Token string
	// cause is text only: a caller must not take this for any other outcome.
	cause string
}

func (e *UnknownError) Error() string { return fmt.Sprintf("%v: %s", ErrUnknown, e.cause) }

// Unwrap returns [ErrUnknown].
func (e *UnknownError) Unwrap() error { return ErrUnknown }

// NewUnknownError is for back ends that implement [Catalog] themselves.
func NewUnknownError(token string, cause error) *UnknownError {
	return &UnknownError{token, cause.Error()}
}

func (s swap) unknown(cause error) error { return NewUnknownError(outcome.Token(s), cause) }

func (c *pointerCatalog) Resolve(ctx context.Context, token string) (committed bool, err error) {
	s, ok := outcome.ReadToken[swap](token)
	if !ok || s.To == "" {
		return false, outcome.ErrToken
	}
	if committed, err = c.resolve(ctx, s); err != nil {
		return false, s.unknown(fmt.Errorf("resolve %s: %w", s.To, err))
	}
	return committed, nil
}

func (c *pointerCatalog) resolve(ctx context.Context, s swap) (bool, error) {
	location, err := c.look(ctx, s)
	if err == nil && location == s.From {
		if err = c.preempt(ctx, s); err == nil {
			location, err = c.look(ctx, s)
		}
	}
	switch {
	case err != nil:
		return false, err
	case location == s.From:
		return false, ErrNotApplied
	}
	return c.search(ctx, s, location)
}

// preempt moves the pointer on, so that a swap still on its way cannot win later.
// It commits an empty change rather than send the swap again: by now, a clean-up
// may have taken the commit's files for orphans.
func (c *pointerCatalog) preempt(ctx context.Context, s swap) error {
	if s.From == "" { // there is no pointer to move, and no table to clean up
		if _, err := ReadEntry(ctx, c.config.Files, s.To); err != nil {
			return err
		}
		_, err := c.publish(ctx, s)
		return err
	}
	base, err := ReadEntry(ctx, c.config.Files, s.From)
	if err != nil {
		return err
	}
	base.Name = s.Table
	_, _, err = c.attempt(ctx, base, Change{})
	return err
}

// search decides a swap that can no longer win. It walks back from the metadata
// file at location, until it meets the swap's own file or snapshot, or finds that
// another took its place.
func (c *pointerCatalog) search(ctx context.Context, s swap, location string) (won bool, err error) {
	if location == s.To {
		return true, nil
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

// fateOfSnapshot relies on a table giving each sequence number out only once.
func (s swap) fateOfSnapshot(meta *metadata.Table) (won, known bool) {
	if s.SequenceNumber == 0 {
		return false, false
	}
	for snap, err := range meta.Snapshots() {
		if err == nil && snap.SequenceNumber == s.SequenceNumber {
			return snap.ID == s.SnapshotID && path.Base(snap.ManifestList) == s.ManifestList, true
		}
	}
	return false, meta.LastSequenceNumber < s.SequenceNumber
}

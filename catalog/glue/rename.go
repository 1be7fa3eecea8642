package glue

import (
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"github.com/lakekit/lakekit/catalog"
)

// The parameters of an entry that a rename has closed.
const (
	renamingTo       = "lakekit.renaming-to"
	renamingLocation = "lakekit.renaming-location"
)

// Rename copies an entry and deletes the original, since Glue cannot move one. It
// first closes the original to every engine's writers, or a commit between the two
// steps would be lost. Running it again finishes one that was interrupted.
func (s *store) Rename(ctx context.Context, from, to catalog.Ident) error {
	t, err := s.entry(ctx, from)
	if err == nil && t.Parameters[renamingTo] != to.String() {
		t, err = s.closeFor(ctx, from, t, to)
	}
	if err != nil {
		return err
	}
	moved := reopened(t)
	moved.Name = &to.Table
	err = s.create(ctx, to, moved)
	if errors.Is(err, catalog.ErrTableExists) {
		err = s.checkIsCopy(ctx, to, t.Parameters[renamingLocation])
	}
	switch {
	case err == nil:
		err = s.delete(ctx, from)
	case errors.Is(err, catalog.ErrTableExists) || errors.Is(err, catalog.ErrNotApplied) && s.checkFree(ctx, to) == nil:
		if s.update(context.WithoutCancel(ctx), from, t.VersionId, reopened(t)) == nil {
			return err
		}
	}
	if err != nil {
		return unfinished(from, to, err)
	}
	return nil
}

func unfinished(from, to catalog.Ident, cause error) error {
	return fmt.Errorf("%w: the rename of %s to %s may be half done; run it again: %s", catalog.ErrUnknown, from, to, cause.Error())
}

// closeFor hides a table's pointer, and returns its entry as it then is.
func (s *store) closeFor(ctx context.Context, from catalog.Ident, t *types.Table, to catalog.Ident) (*types.Table, error) {
	if err := checkIceberg(from, t); err != nil {
		return nil, err
	}
	if err := s.checkNewName(to.Table); err != nil {
		return nil, err
	}
	if _, err := s.database(ctx, to.Namespace); err != nil {
		return nil, err
	}
	if err := s.checkFree(ctx, to); err != nil {
		return nil, err
	}
	closed := inputOf(t)
	closed.Parameters[renamingTo], closed.Parameters[renamingLocation] = to.String(), t.Parameters[metadataLocation]
	delete(closed.Parameters, metadataLocation)
	delete(closed.Parameters, tableType)
	err := s.update(ctx, from, t.VersionId, closed)
	switch {
	case codeOf(err) == staleVersion:
		return nil, fmt.Errorf("%w: %s changed while it was being renamed; try again", catalog.ErrConflict, from)
	case errors.Is(err, catalog.ErrNotApplied):
		return nil, err
	case err == nil:
		t, err = s.entry(ctx, from)
	}
	if err == nil && t.Parameters[renamingTo] != to.String() {
		err = catalog.ErrConflict
	}
	if err != nil {
		return nil, unfinished(from, to, err)
	}
	return t, nil
}

func reopened(closed *types.Table) *types.TableInput {
	input := inputOf(closed)
	input.Parameters[tableType], input.Parameters[metadataLocation] = "ICEBERG", closed.Parameters[renamingLocation]
	delete(input.Parameters, renamingTo)
	delete(input.Parameters, renamingLocation)
	return input
}

// checkFree returns [catalog.ErrTableExists] if Glue has anything under a name.
func (s *store) checkFree(ctx context.Context, name catalog.Ident) error {
	switch _, err := s.entry(ctx, name); {
	case err == nil:
		return fmt.Errorf("%w: %s", catalog.ErrTableExists, name)
	case !errors.Is(err, catalog.ErrNoTable):
		return err
	}
	return nil
}

// checkIsCopy returns [catalog.ErrTableExists] unless a name holds some version of
// the table whose metadata is at location.
func (s *store) checkIsCopy(ctx context.Context, name catalog.Ident, location string) error {
	t, err := s.entry(ctx, name)
	if err != nil {
		return err
	}
	if current := t.Parameters[metadataLocation]; current == location {
		return nil
	} else if isIceberg(t) {
		original, errOriginal := catalog.ReadEntry(ctx, s.files, location)
		found, errFound := catalog.ReadEntry(ctx, s.files, current)
		if err := errors.Join(errOriginal, errFound); err != nil || found.Metadata.UUID != "" && found.Metadata.UUID == original.Metadata.UUID {
			return err
		}
	}
	return fmt.Errorf("%w: %s", catalog.ErrTableExists, name)
}

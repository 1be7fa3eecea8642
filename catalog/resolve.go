package catalog

import (
	"context"
	"fmt"
	"slices"

	"github.com/lakekit/lakekit/catalog/internal/outcome"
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
	if !ok || !c.couldSend(s) {
		return false, outcome.ErrToken
	}
	if committed, err = c.resolve(ctx, s); err != nil {
		return false, s.unknown(fmt.Errorf("resolve %s: %w", s, err))
	}
	return committed, nil
}

// couldSend tells whether a token is one that this kind of catalog gives out.
func (c *pointerCatalog) couldSend(s swap) bool {
	if len(s.writes()) == 0 || slices.ContainsFunc(s, func(s step) bool { return s.To == "" }) {
		return false
	}
	return c.served != nil || len(s) == 1 && !s[0].View
}

func (c *pointerCatalog) resolve(ctx context.Context, s swap) (bool, error) {
	open, won, err := c.judge(ctx, s)
	if err == nil && open {
		if err = c.preempt(ctx, s); err == nil {
			open, won, err = c.judge(ctx, s)
		}
	}
	if open {
		return false, ErrNotApplied
	}
	return won, err
}

// preempt moves a pointer on, so that a swap still on its way cannot win later.
// It commits an empty change rather than send the swap again: by now, a clean-up
// may have taken the commit's files for orphans.
func (c *pointerCatalog) preempt(ctx context.Context, s swap) error {
	first := s.writes()[0]
	if first.From == "" || first.Overwrite || first.View { // no clean-up of a table takes these files
		for _, step := range s.writes() {
			if err := c.checkReadable(ctx, step); err != nil {
				return err
			}
		}
		_, err := c.publish(ctx, s)
		return err
	}
	base, err := ReadEntry(ctx, c.config.Files, first.From)
	if err != nil {
		return err
	}
	base.Name = first.Name
	next, won, err := c.attempt(ctx, []part{{base: base}})
	if won {
		c.saw(next[0], base.Location)
	}
	return err
}

func (c *pointerCatalog) checkReadable(ctx context.Context, s step) (err error) {
	if s.View {
		_, err = c.readView(ctx, s.Name, s.To)
	} else {
		_, err = ReadEntry(ctx, c.config.Files, s.To)
	}
	return err
}

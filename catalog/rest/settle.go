package rest

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/catalog/internal/outcome"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/snapshot"
	"github.com/lakekit/lakekit/storage"
)

// A fate is what one look at a table tells of a proposal.
type fate int

const (
	undecided fate = iota // it has not arrived, and still could
	won
	lost // it has not arrived, and never can
)

func (p *proposal) unknown(cause error) error {
	token := *p
	if p.Unique && p.From != "" { // Resolve does not send rows again
		token.Updates = nil
	}
	return catalog.NewUnknownError(outcome.Token(token), cause)
}

// settle decides a proposal whose reply was lost, with the results of an attempt.
//
// Not finding it proves nothing, as it may be on its way. So it is sent again until it
// is found, or its requirements fail. Of a commit of rows at most one copy can win,
// since that moves the branch which all of them assert.
func (c *restCatalog) settle(ctx context.Context, p *proposal, base *catalog.Entry, change catalog.Change, cause error) (next *catalog.Entry, done bool, err error) {
	last, _ := errors.AsType[*failure](cause)
	for try := 0; pause(ctx, try, last.retryAfter); try++ {
		var f fate
		next, f, err = c.look(ctx, p)
		switch {
		case errors.Is(err, outcome.ErrNoTrace), errors.Is(err, catalog.ErrNoTable):
			return nil, false, p.unknown(fmt.Errorf("the catalog did not confirm it (%w), and then: %w", cause, err))
		case err != nil:
			continue
		case f != undecided:
			return next, f == won, nil
		case next != nil && next.Location != p.From:
			// What only lakekit can judge may have ceased to hold.
			if err = next.Metadata.Check(change.Requirements...); err != nil {
				if p.Unique {
					_ = c.preempt(ctx, p, next) // the next look tells
				}
				continue
			}
		}
		// Only a win counts: the first copy may be what this one loses to.
		if next, err = c.send(ctx, p, base); err == nil {
			return next, true, nil
		}
		if f, failed := errors.AsType[*failure](err); failed {
			last = f
		}
	}
	return nil, false, p.unknown(fmt.Errorf("the catalog did not confirm it (%w), and then: %w", cause, cmp.Or(err, ctx.Err())))
}

// look returns the table, which is nil if it is yet to be created, and the fate of p.
func (c *restCatalog) look(ctx context.Context, p *proposal) (*catalog.Entry, fate, error) {
	current, err := c.Load(ctx, p.Table)
	switch {
	case p.From == "" && errors.Is(err, catalog.ErrNoTable):
		return nil, undecided, nil
	case err != nil:
		return nil, undecided, err
	case p.From != "" && current.Metadata.Check(metadata.AssertTableUUID{UUID: p.UUID}) != nil:
		return nil, undecided, outcome.ErrNoTrace // it may have won before its table was renamed
	case p.Marks.shownBy(current.Metadata):
		return current, won, nil
	case p.From == "" && current.Metadata.UUID == p.UUID:
		return current, won, nil
	case p.From == "":
		return nil, undecided, outcome.ErrNoTrace
	}
	if found, err := p.search(ctx, current); err != nil {
		return nil, undecided, err
	} else if found {
		return current, won, nil
	}
	reason, err := p.obstacle(current)
	if reason != nil {
		return current, lost, nil //nolint:nilerr // a reason to lose is an answer
	}
	return current, undecided, err
}

// search tells whether a version between the proposal's base and the current one
// has its marks, which a later commit or an expiry has since wiped out.
func (p *proposal) search(ctx context.Context, current *catalog.Entry) (bool, error) {
	if current.Location == p.From || p.Sequence > current.Metadata.LastSequenceNumber {
		return false, nil
	}
	for s, err := range current.Metadata.Snapshots() {
		if err == nil && p.Sequence > 0 && s.SequenceNumber == p.Sequence {
			return false, nil // a table gives each number out only once
		}
	}
	for range outcome.MaxFilesSearched {
		log, err := current.Metadata.MetadataLog()
		if err != nil || len(log) == 0 {
			break
		}
		previous := log[len(log)-1].File
		if previous == p.From {
			return false, nil
		}
		if current, err = catalog.ReadEntry(ctx, current.Files, previous); err != nil {
			return false, err
		}
		if p.Marks.shownBy(current.Metadata) {
			return true, nil
		}
	}
	return false, outcome.ErrNoTrace
}

func (c *restCatalog) Resolve(ctx context.Context, token string) (committed bool, err error) {
	p, ok := outcome.ReadToken[proposal](token)
	if !ok || p.Marks == nil {
		return false, outcome.ErrToken
	}
	for range maxTries {
		current, f, failed := c.look(ctx, &p)
		if failed != nil {
			err = failed
			break
		}
		if f != undecided {
			return f == won, nil
		}
		if err = c.preempt(ctx, &p, current); errors.Is(err, errNoBranch) || p.From == "" {
			if current != nil && current.Location != p.From {
				break
			}
			// It cannot be shut out, but it can be finished: the table is as it found it.
			if _, err = c.send(ctx, &p, &catalog.Entry{}); err == nil {
				return true, nil
			}
		}
	}
	return false, p.unknown(fmt.Errorf("resolve a commit to %s: %w", p.Table, cmp.Or(err, catalog.ErrNotApplied)))
}

var errNoBranch = errors.New("it has not arrived, and a REST catalog cannot shut it out; it adds no rows, so it is safe to make again")

// preempt adds an empty snapshot to a branch that the proposal asserts, so that a copy
// still on its way cannot win. It does not send rows again: by now, a clean-up may have
// taken their files for orphans.
func (c *restCatalog) preempt(ctx context.Context, p *proposal, current *catalog.Entry) error {
	requirements, err := p.requirements()
	if err != nil {
		return err
	}
	for _, r := range requirements {
		if r, ok := r.(metadata.AssertRefSnapshotID); ok && (r.Ref == metadata.Main || current.Metadata.Refs[r.Ref].Type == metadata.Branch) {
			return c.appendNothing(ctx, current, r.Ref)
		}
	}
	return errNoBranch
}

func (c *restCatalog) appendNothing(ctx context.Context, base *catalog.Entry, branch string) error {
	parent, err := base.Metadata.Head(branch)
	if err != nil {
		return err
	}
	batch := storage.NewBatch(ctx, base.Files.Store)
	s, err := snapshot.Next(ctx, base.Files, batch, base.Metadata, parent, snapshot.NewID(base.Metadata), snapshot.Change{})
	var p *proposal
	if err = cmp.Or(err, batch.Wait()); err == nil {
		p, err = c.propose(base, catalog.Change{Updates: []metadata.Update{
			metadata.AddSnapshot{Snapshot: s}, metadata.SetSnapshotRef{Name: branch, SnapshotID: s.ID},
		}})
	}
	if err == nil {
		_, err = c.send(ctx, p, base)
	}
	if err != nil && !mayHaveActed(err) {
		batch.Discard()
	}
	return err
}

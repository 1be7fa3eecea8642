package ingest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/table"
)

// maxLoadID is the most bytes in the ID of a [Load].
const maxLoadID = 1024

// ErrIDReused refuses a [Load] whose ID the table has taken with other input.
var ErrIDReused = errors.New("it was already loaded with other input")

var errRepeat = errors.New("the load has been applied before")

// claimID makes the load happen once, if it has an ID.
func (l *loading) claimID(ctx context.Context) error {
	if l.ID == "" {
		return nil
	}
	if len(l.ID) > maxLoadID || !utf8.ValidString(l.ID) {
		return fmt.Errorf("a load ID must be at most %d bytes of UTF-8, not %.60q", maxLoadID, l.ID)
	}
	digest, err := l.in.Digest(ctx)
	if err != nil {
		return err
	}
	key := ledgerRow{Name: l.ID, Digest: digest}
	book := &ledger{cat: l.cat, only: key.key()}
	l.claim = &claim{ledger: book, keys: []ledgerRow{key}, admit: func() error {
		switch earlier := book.loaded(&key); {
		case earlier == nil:
			return nil
		case earlier.digest != markOf(digest):
			return fmt.Errorf("load ID %q: %w", l.ID, ErrIDReused)
		}
		return errRepeat
	}}
	return nil
}

// checkClaim spares a load that will be refused the writing of its rows.
func (l *loading) checkClaim(ctx context.Context, t *table.Table) error {
	if l.claim == nil {
		return nil
	}
	if err := l.claim.ledger.catchUp(ctx, t); err != nil {
		return err
	}
	return l.claim.admit()
}

// options returns those of the table that takes the rows.
func (l *loading) options() []table.Option {
	if l.claim == nil {
		return l.opts
	}
	// The claim is staked as late as can be, so that other loads which commit meanwhile
	// do not cost the writing of the rows.
	return append(slices.Clip(l.opts), table.NextBatch(catalog.LedgerWriter, l.claim.stake))
}

// afterCreate cleans up after a table that was certainly not made.
func (l *loading) afterCreate(ctx context.Context, err error) {
	if l.claim != nil && err != nil && !errors.Is(err, catalog.ErrUnknown) {
		l.claim.abandon(ctx)
	}
}

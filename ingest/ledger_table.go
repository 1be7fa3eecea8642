package ingest

import (
	"context"
	"errors"
	"fmt"

	"github.com/google/uuid"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/maintenance"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

func (l *ledger) name() catalog.Ident { return catalog.LedgerOf(l.of) }

// read takes in all of the ledger's table. It changes nothing, so it suits a dry run.
func (l *ledger) read(ctx context.Context) error {
	t, err := table.Open(ctx, l.cat, l.name().String())
	if catalog.IsMissing(err) {
		var location string
		if location, err = l.findInFolder(ctx); err == nil {
			t, err = table.OpenFile(ctx, location, table.Store(l.store))
		}
	}
	if err != nil {
		return err
	}
	scan := t.Scan()
	l.ledgerIndex, l.at = ledgerIndex{}, ""
	if l.only == "" {
		rows, err := scan.Count(ctx)
		if err != nil {
			return err
		}
		const trusted = 1 << 22 // the count is the manifests', and not checked yet
		l.entries = make([]ledgerEntry, 0, min(max(rows, 0), trusted)+groupFiles)
	}
	for row, err := range table.Read[ledgerRow](ctx, scan) {
		if err != nil {
			l.ledgerIndex = ledgerIndex{} // half an attempt would pass for all of it
			return err
		}
		l.remember(&row)
	}
	return nil
}

// findInFolder returns the latest metadata file of a ledger that the catalog lacks,
// since its table was dropped and registered again, or the catalog was lost.
func (l *ledger) findInFolder(ctx context.Context) (string, error) {
	found, err := maintenance.FindMetadata(ctx, l.store, l.folder)
	if err != nil {
		return "", fmt.Errorf("%w: the catalog lacks its ledger; register that as %s: %s", ErrLedger, l.name(), err.Error())
	}
	return found.Location, nil
}

// open returns the ledger's table, which it registers or makes if the catalog lacks it.
func (l *ledger) open(ctx context.Context) (*table.Table, error) {
	name := l.name()
	t, err := table.Open(ctx, l.cat, name.String())
	if !catalog.IsMissing(err) {
		return t, err
	}
	if l.folder == "" {
		return table.Create(ctx, l.cat, name.String(), schema.MustOf[ledgerRow](), table.IfNotExists())
	}
	location, err := l.findInFolder(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := l.cat.Register(ctx, name, location); err != nil && !errors.Is(err, catalog.ErrTableExists) {
		return nil, err
	}
	return table.Open(ctx, l.cat, name.String())
}

// add appends rows, and returns the ledger's folder.
func (l *ledger) add(ctx context.Context, rows []ledgerRow) (folder string, err error) {
	t, err := l.open(ctx)
	if err != nil {
		return "", err
	}
	entry, err := t.Entry(ctx)
	if err != nil {
		return "", err
	}
	if _, err := t.Append(ctx, table.Rows(rows)); err != nil {
		return "", err
	}
	for i := range rows {
		l.remember(&rows[i])
	}
	return entry.Metadata.Location, nil
}

// A claim is the keys that one load takes.
type claim struct {
	ledger *ledger
	keys   []ledgerRow
	// admit refuses the load, given a ledger that is up to date.
	admit func() error

	// The last attempt can serve again while no other load has got in between.
	of, previous, checkpoint string
	// staged is the UUID of the table that the load has tried to make, if any.
	staged string
}

// stake is the first of a load's two steps.
func (c *claim) stake(ctx context.Context, entry *catalog.Entry, last *table.WriterRecord) (string, error) {
	l := c.ledger
	if entry.Location == "" {
		c.staged = entry.Metadata.UUID
	}
	if err := l.moveTo(ctx, entry, last); err != nil {
		return "", err
	}
	if err := c.admit(); err != nil {
		return "", err
	}
	if c.of == l.of && c.previous == l.at {
		return c.checkpoint, nil
	}
	attempt, rows := uuid.NewString(), make([]ledgerRow, len(c.keys))
	for i, row := range c.keys {
		row.Attempt, row.Previous = attempt, l.at
		rows[i] = row
	}
	folder, err := l.add(ctx, rows)
	if err != nil {
		// Not wrapped: whatever became of the ledger's commit, the rows' was never sent.
		return "", errors.Join(fmt.Errorf("nothing was loaded, since the ledger could not be written: %s", err.Error()), ctx.Err())
	}
	c.of, c.previous, c.checkpoint = l.of, l.at, attempt+checkpointSeparator+folder
	return c.checkpoint, nil
}

// abandon removes the ledger of a table that was certainly not created.
func (c *claim) abandon(ctx context.Context) {
	if c.staged == "" {
		return
	}
	// What a failure leaves is a ledger that nothing refers to.
	if t, err := table.Open(ctx, c.ledger.cat, catalog.LedgerOf(c.staged).String()); err == nil {
		if plan, err := maintenance.PlanPurge(ctx, t); err == nil {
			_, _ = plan.Run(ctx)
		}
	}
}

package table

import (
	"context"
	"fmt"

	"github.com/lakekit/lakekit/catalog"
)

// Drop removes a table and its ledger from the catalog, and leaves their files. It
// returns the table's last version, or nil if that was too damaged to read. If the
// table is registered again, its next load finds the ledger by itself.
func Drop(ctx context.Context, cat catalog.Catalog, name catalog.Ident) (*catalog.Entry, error) {
	entry, _ := cat.Load(ctx, name) // a table too damaged to load can still be dropped
	if err := cat.Drop(ctx, name); err != nil || entry == nil {
		return nil, err
	}
	ledger := catalog.LedgerOf(entry.Metadata.UUID)
	if err := cat.Drop(ctx, ledger); err != nil && !catalog.IsMissing(err) {
		return entry, fmt.Errorf("%s was dropped, but not its ledger %s: %w", name, ledger, err)
	}
	return entry, nil
}

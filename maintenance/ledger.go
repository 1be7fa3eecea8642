package maintenance

import (
	"context"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/table"
)

// withLedgers puts after each table its ledger, if it has one that is not yet named.
// A table that cannot be read is left for its own steps to report.
func withLedgers(ctx context.Context, cat catalog.Catalog, names []catalog.Ident) (all []catalog.Ident) {
	named := map[catalog.Ident]bool{}
	for _, name := range names {
		named[name] = true
	}
	for _, name := range names {
		all = append(all, name)
		entry, err := cat.Load(ctx, name)
		if err != nil {
			continue
		}
		ledger := catalog.LedgerOf(entry.Metadata.UUID)
		if _, err := cat.Locate(ctx, ledger); err == nil && !named[ledger] {
			all, named[ledger] = append(all, ledger), true
		}
	}
	return all
}

// planLedgerPurge returns nil for a table without a ledger.
func planLedgerPurge(ctx context.Context, cat catalog.Catalog, of *catalog.Entry) (*PurgePlan, error) {
	if of.Name.IsLedger() {
		return nil, nil
	}
	name := catalog.LedgerOf(of.Metadata.UUID)
	t, err := table.Open(ctx, cat, name.String())
	if catalog.IsMissing(err) {
		unfinished, lookErr := UnfinishedPurges(ctx, cat, name)
		if lookErr != nil || len(unfinished) == 0 {
			return nil, lookErr
		}
		t, err = table.Open(ctx, cat, unfinished[0])
	}
	if err != nil {
		return nil, err
	}
	return PlanPurge(ctx, t)
}

// purgeLedger comes while the table still has a name, from which to start again.
func purgeLedger(ctx context.Context, cat catalog.Catalog, of *catalog.Entry) (Removal, error) {
	plan, err := planLedgerPurge(ctx, cat, of)
	if plan == nil {
		return Removal{}, err
	}
	done, err := plan.Run(ctx)
	return done.Removal, err
}

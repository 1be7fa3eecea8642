package restapi

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/server/internal/access"
)

// makerProperty names who made a ledger. A load that creates its table writes the
// ledger first, when there is no table to take rights from.
const makerProperty = "lakekit.ledger-maker"

func withMaker(ctx context.Context, properties map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, properties)
	all[makerProperty] = access.From(ctx).Name
	return all
}

// owners holds the tables that can be read, by the names that their ledgers would have.
type owners map[catalog.Ident][]resident

func (a *api) findOwners(ctx context.Context) (owners, error) {
	all, err := a.census(ctx)
	if err != nil {
		return nil, err
	}
	found := owners{}
	for _, r := range all {
		if r.uuid != "" {
			ledger := catalog.LedgerOf(r.uuid)
			found[ledger] = append(found[ledger], r)
		}
	}
	a.lastOwners.Store(&found)
	return found, nil
}

// grant reports whether a ledger has a table, and p the right to it.
func (o owners) grant(p access.Principal, needed right, ledger catalog.Ident) bool {
	tables := o[usualName(ledger)]
	return len(tables) > 0 && !slices.ContainsFunc(tables, func(r resident) bool { return !r.grants(p, needed) })
}

// usualName drops the suffix that a purge adds. It is zero if no ledger is so called.
func usualName(ledger catalog.Ident) catalog.Ident {
	id, _, _ := strings.Cut(strings.TrimPrefix(ledger.Table, "of_"), "_")
	if uuid.Validate(id) != nil {
		return catalog.Ident{}
	}
	return catalog.LedgerOf(id)
}

// mayUseLedger gives a ledger the rights of its table, since all ledgers share one
// namespace. One whose table is missing or cannot be read is its maker's alone.
func (a *api) mayUseLedger(ctx context.Context, ledger catalog.Ident, needed right) (bool, error) {
	p := access.From(ctx)
	if usualName(ledger).Table == "" || !p.CanSee("") || needed == toWrite && len(p.Write) == 0 {
		return false, nil
	}
	if a.ownerStillGrants(ctx, ledger, needed) {
		return true, nil
	}
	_, err := a.catalog.Locate(ctx, ledger)
	absent := catalog.IsMissing(err)
	if absent && needed != toWrite { // as for most tables, so it must not cost a census
		return true, nil
	}
	found, err := a.findOwners(ctx)
	if err != nil || len(found[usualName(ledger)]) > 0 {
		return found.grant(p, needed, ledger), err
	}
	if absent {
		return true, nil
	}
	entry, err := a.catalog.Load(ctx, ledger)
	return err == nil && entry.Metadata.Properties[makerProperty] == p.Name, nil
}

// ownerStillGrants spares a census, by asking the table that the last one found.
func (a *api) ownerStillGrants(ctx context.Context, ledger catalog.Ident, needed right) bool {
	last, name := a.lastOwners.Load(), usualName(ledger)
	if last == nil || len((*last)[name]) != 1 || !last.grant(access.From(ctx), needed, name) {
		return false
	}
	entry, err := a.catalog.Load(ctx, (*last)[name][0].Name)
	return err == nil && catalog.LedgerOf(entry.Metadata.UUID) == name
}

// authorizeAdoption is for registering a ledger, which takes a table: the files of one
// that was dropped are not for whoever asks first.
func (a *api) authorizeAdoption(ctx context.Context, ledger catalog.Ident) error {
	p := access.From(ctx)
	if p.CanWrite(ledger.Namespace) {
		return nil
	}
	found, err := a.findOwners(ctx)
	if err == nil && !found.grant(p, toWrite, ledger) {
		return forbidden("%s may register only the ledger of a table that it may write to", p.Name)
	}
	return err
}

// readable returns those of a namespace's tables or views that the caller may read.
func (a *api) readable(ctx context.Context, s subject, all []catalog.Ident) ([]catalog.Ident, error) {
	p := access.From(ctx)
	switch {
	case p.CanRead(s.name.Namespace):
		return all, nil
	case s.kind != aTable || s.name.Namespace != catalog.LedgerNamespace:
		return nil, nil
	}
	found, err := a.findOwners(ctx)
	return slices.DeleteFunc(all, func(name catalog.Ident) bool { return !name.IsLedger() || !found.grant(p, toRead, name) }), err
}

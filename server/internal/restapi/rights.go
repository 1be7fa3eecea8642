package restapi

import (
	"context"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/server/internal/access"
)

// authorize comes before any look at the subject, so that a refusal does not tell
// whether it exists.
func (a *api) authorize(ctx context.Context, s subject, needed right) error {
	p := access.From(ctx)
	if needed == byHandler || has(p, needed, s.name.Namespace) {
		return nil
	}
	if s.kind == aTable && s.name.IsLedger() {
		if allowed, err := a.mayUseLedger(ctx, s.name, needed); allowed || err != nil {
			return err
		}
	}
	verb := "read"
	if needed == toWrite {
		verb = "write to"
	}
	return forbidden("%s may not %s namespace %s", p.Name, verb, s.name.Namespace)
}

func has(p access.Principal, r right, namespace string) bool {
	switch r {
	case toSee:
		return p.CanSee(namespace)
	case toRead:
		return p.CanRead(namespace)
	default:
		return p.CanWrite(namespace)
	}
}

// mayUseLedger gives a ledger the rights of its table, since all ledgers share one
// namespace. A load that creates its table writes the ledger first: then only the
// loader knows the UUID that names it.
func (a *api) mayUseLedger(ctx context.Context, ledger catalog.Ident, needed right) (bool, error) {
	p := access.From(ctx)
	// A purge adds a suffix to the name.
	id, _, _ := strings.Cut(strings.TrimPrefix(ledger.Table, "of_"), "_")
	if wellNamed := uuid.Validate(id) == nil; !wellNamed || !p.CanSee("") || needed == toWrite && len(p.Write) == 0 {
		return false, nil
	}
	ledger = catalog.LedgerOf(id)

	remembered, _ := a.owners.Load(ledger)
	if owner, ok := remembered.(catalog.Ident); ok && has(p, needed, owner.Namespace) {
		if entry, err := a.catalog.Load(ctx, owner); err == nil && catalog.LedgerOf(entry.Metadata.UUID) == ledger {
			return true, nil
		}
	}
	a.owners.Delete(ledger)
	all, err := a.census(ctx)
	if err != nil {
		return false, err
	}
	owners := slices.DeleteFunc(all, func(r resident) bool { return r.uuid == "" || catalog.LedgerOf(r.uuid) != ledger })
	if slices.ContainsFunc(owners, func(r resident) bool { return !r.grants(p, needed) }) {
		return false, nil
	}
	if len(owners) == 1 {
		a.owners.Store(ledger, owners[0].Name)
	}
	return true, nil
}

// claimName reads the name that a body gives to a new table or view in the path's
// namespace, and checks that the caller may put it there.
func (a *api) claimName(c *call, name string) (err error) {
	if c.subject, err = (identifier{levels(c.name.Namespace), name}).fresh(c.kind); err != nil {
		return err
	}
	return a.authorize(c.Context(), c.subject, toWrite)
}

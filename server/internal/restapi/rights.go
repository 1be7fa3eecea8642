package restapi

import (
	"context"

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
	if s == (subject{aTable, catalog.Ident{Namespace: catalog.LedgerNamespace}}) && needed == toSee {
		return nil // a purge looks in this list, which shows only the caller's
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

// claimName reads the name that a body gives to a new table or view in the path's
// namespace, and checks that the caller may put it there.
func (a *api) claimName(c *call, name string) (err error) {
	if c.subject, err = (identifier{levels(c.name.Namespace), name}).fresh(c.kind); err != nil {
		return err
	}
	return a.authorize(c.Context(), c.subject, toWrite)
}

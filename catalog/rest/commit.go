package rest

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/catalog/internal/outcome"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
)

// freshFor is how long a version that the server called current spares a commit of
// rows another look.
const freshFor = 2 * time.Second

// Commit sends a change, and sends it again for as long as it loses to commits that
// do not break its requirements.
func (c *restCatalog) Commit(ctx context.Context, base *catalog.Entry, change catalog.Change) (*catalog.Entry, error) {
	if change.Ready != nil {
		change.Ready = sync.OnceValue(change.Ready)
	}
	sameTable := metadata.AssertTableUUID{UUID: base.Metadata.UUID}
	change.Requirements = append([]metadata.Requirement{sameTable}, change.Requirements...)
	for {
		next, done, err := c.attempt(ctx, base, change)
		switch {
		case err != nil && ctx.Err() != nil && !errors.Is(err, ctx.Err()):
			return nil, fmt.Errorf("commit to %s: %w: %w", base.Name, ctx.Err(), err)
		case errors.Is(err, catalog.ErrNoTable), errors.Is(err, catalog.ErrTableExists):
			return nil, err
		case err != nil:
			return nil, fmt.Errorf("commit to %s: %w", base.Name, err)
		case done:
			return next, nil
		}
		base = next
	}
}

// attempt makes one try on top of base. If that is not done and has no error, next is
// a later version to try on.
func (c *restCatalog) attempt(caller context.Context, base *catalog.Entry, change catalog.Change) (next *catalog.Entry, done bool, err error) {
	p, err := c.propose(base, change)
	if err == nil && change.Ready != nil {
		err = change.Ready()
	}
	switch {
	case err != nil:
	case base.Location == "":
		err = c.ensureNamespace(caller, base.Name.Namespace)
	case c.needsLook(base, change, p):
		if next, err = c.Load(caller, base.Name); err == nil && next.Location != base.Location {
			return next, false, nil
		}
	}
	if err == nil {
		err = caller.Err()
	}
	if err != nil {
		return nil, false, err
	}
	ctx, stop := outcome.Outlive(caller)
	defer stop()

	next, err = c.send(ctx, p, base)
	switch {
	case mayHaveActed(err):
		next, done, err = c.settle(ctx, p, base, change, err)
	case err != nil:
		next, done, err = c.explain(ctx, p, err)
	default:
		done = true
	}
	if done && base.Location == "" && !sameFieldIDs(base, next) {
		// Not a refusal, after which the files of a table that exists would be deleted.
		err = fmt.Errorf("%w: the catalog made the table, but gave its columns other field IDs; drop it", catalog.ErrUnknown)
	}
	return next, done, err
}

// needsLook tells whether the table must be read again for the sake of requirements
// that the server cannot judge. A commit of rows is held in place by its branch, and
// overlaps in time with any change that a fresh version misses: it counts as the earlier.
func (c *restCatalog) needsLook(base *catalog.Entry, change catalog.Change, p *proposal) bool {
	last := c.lastSeen(base.Name)
	if p.OnlyOn != "" || p.Unique && last.location == base.Location && time.Since(last.at) < freshFor {
		return false
	}
	return slices.ContainsFunc(change.Requirements, isBeyondProtocol)
}

func sameFieldIDs(staged, made *catalog.Entry) bool {
	then, now := staged.Metadata.Schema(), made.Metadata.Schema()
	if first, err := made.Metadata.SchemaByID(then.ID); err == nil {
		now = first
	}
	nodes := schema.NodesByID(now)
	return !slices.ContainsFunc(schema.Nodes(then), func(n *schema.Node) bool {
		return nodes[n.ID] == nil || nodes[n.ID].FullName != n.FullName
	})
}

// send posts a proposal once. The entry that it returns has the files of like.
func (c *restCatalog) send(ctx context.Context, p *proposal, like *catalog.Entry) (*catalog.Entry, error) {
	url, err := c.tableURL(updateTable, p.Table)
	if err != nil {
		return nil, err
	}
	body, err := p.body()
	if err != nil {
		return nil, err
	}
	got, err := c.client.do(ctx, request{method: http.MethodPost, url: url, body: body})
	if err != nil {
		return nil, err
	}
	v, err := c.read(got)
	if err == nil && v.Location == "" {
		err = errors.New("the reply names no metadata file")
	}
	if err != nil { // it may not be the catalog that answered
		return nil, &failure{cause: err}
	}
	last, etag := c.lastSeen(p.Table), got.header.Get("ETag")
	if p.From == "" || last.etag == "" { // the next load must be whole, to learn how files are reached
		etag = ""
	}
	v.access = last.access
	c.saw(p.Table, v, etag)
	return &catalog.Entry{Name: p.Table, Location: v.Location, Metadata: v.meta, Files: like.Files}, nil
}

// explain looks at the table after a refusal. Servers word a lost race in several ways,
// and a proxy may have sent the commit twice, so that it lost to itself.
func (c *restCatalog) explain(ctx context.Context, p *proposal, refusal error) (next *catalog.Entry, done bool, err error) {
	status := statusOf(refusal)
	switch {
	case status == http.StatusNotFound && p.From != "":
		return nil, false, noTable.of(refusal, p.Table.String())
	case status != http.StatusConflict && status != http.StatusBadRequest:
		return nil, false, refusal
	}
	current, err := c.Load(ctx, p.Table)
	switch {
	case err == nil && p.Unique && p.Marks.shownBy(current.Metadata):
		return current, true, nil
	case p.From == "" && (err == nil || status == http.StatusConflict):
		return nil, false, fmt.Errorf("%w: %s", catalog.ErrTableExists, p.Table)
	case err == nil && current.Location != p.From:
		return current, false, nil
	case status == http.StatusConflict:
		return nil, false, fmt.Errorf("%w: %w", catalog.ErrConflict, refusal)
	}
	return nil, false, refusal
}

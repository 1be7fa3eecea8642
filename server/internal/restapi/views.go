package restapi

import (
	"context"
	"net/http"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/server/internal/access"
	"github.com/lakekit/lakekit/storage"
)

func (c *call) replyView(entry *catalog.ViewEntry) error {
	encoded, err := entry.Metadata.Encode()
	if err == nil {
		c.send(http.StatusOK, append(append(openEnvelope(nil, entry.Location), encoded...), '}'))
	}
	return err
}

func (a *api) loadView(c *call) error {
	entry, err := a.catalog.LoadView(c.Context(), c.name)
	if err != nil {
		return a.explainLoad(c.Context(), c.subject, err)
	}
	return c.replyView(entry)
}

func (a *api) createView(c *call) error {
	_, d, err := readCreation(a, c, metadata.DecodeViewDefinition)
	if err != nil {
		return err
	}
	ctx, stop := detached(c.Context())
	defer stop()
	if d.Location, err = a.place(ctx, c.subject, d.Location, d.Locations()); err != nil {
		return err
	}
	view, err := metadata.NewView(d)
	if err != nil {
		return err
	}
	entry, err := a.catalog.CreateView(ctx, c.name, view)
	if err != nil {
		return err
	}
	access.Changed(ctx, "create view", c.logged())
	return c.replyView(entry)
}

func (a *api) commitView(c *call) error {
	r, _, err := decode[commitRequest](c)
	if err != nil {
		return err
	}
	var change catalog.ViewChange
	if change.Requirements, err = decodeEach(r.Requirements, metadata.DecodeViewRequirement); err != nil {
		return err
	}
	if change.Updates, err = decodeEach(r.Updates, metadata.DecodeViewUpdate); err != nil {
		return err
	}
	ctx, stop := detached(c.Context())
	defer stop()
	base, err := a.catalog.LoadView(ctx, c.name)
	if err != nil {
		return a.explainLoad(ctx, c.subject, err)
	}
	held := []string{base.Metadata.Location, base.Metadata.MetadataLocation()}
	if err := a.admit(ctx, claim{name: c.name, locations: metadata.ViewLocations(change.Updates...), held: held}); err != nil {
		return err
	}
	entry, err := a.catalog.CommitView(ctx, base, change)
	if err != nil {
		return err
	}
	if entry.Location != base.Location {
		access.Changed(ctx, "commit view", c.logged())
	}
	return c.replyView(entry)
}

func (a *api) registerView(c *call) error {
	ctx, stop := detached(c.Context())
	defer stop()
	r, _, err := a.readRegistration(ctx, c)
	if err != nil {
		return err
	}
	data, err := storage.ReadAll(ctx, a.catalog.Config().Files, r.Location, metadata.MaxSize)
	if err != nil {
		return explainFile(r.Location, err)
	}
	view, err := metadata.ParseView(data)
	if err != nil {
		return badRequest("Cannot register %s: %v", r.Location, err)
	}
	if err := a.admit(ctx, claim{name: c.name, locations: view.Locations()}); err != nil {
		return err
	}
	entry, err := a.catalog.RegisterView(ctx, c.name, r.Location)
	if err != nil {
		return err
	}
	access.Changed(ctx, "register view", c.logged())
	return c.replyView(entry)
}

func (a *api) dropView(c *call) error {
	return c.change("drop view", func(ctx context.Context) error { return a.catalog.DropView(ctx, c.name) })
}

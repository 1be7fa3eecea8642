package restapi

import (
	"context"
	"errors"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/server/internal/access"
)

// locate returns the metadata file of a table or view, unread.
func (a *api) locate(ctx context.Context, s subject) (string, error) {
	if s.kind == aView {
		return a.catalog.LocateView(ctx, s.name)
	}
	return a.catalog.Locate(ctx, s.name)
}

func (a *api) exists(c *call) (err error) {
	if c.kind == aNamespace {
		_, err = a.catalog.NamespaceProperties(c.Context(), c.name.Namespace)
	} else {
		_, err = a.locate(c.Context(), c.subject)
	}
	return c.finish(err)
}

// checkFree fails if a table or a view has the name.
func (a *api) checkFree(ctx context.Context, s subject) error {
	for _, holder := range []kind{aTable, aView} {
		switch _, err := a.locate(ctx, subject{holder, s.name}); {
		case err == nil:
			return s.takenBy(holder)
		case !errors.Is(err, catalog.ErrNoTable) && !errors.Is(err, catalog.ErrNoView):
			return err
		}
	}
	return nil
}

// list lists a namespace's tables or its views.
func (a *api) list(c *call) error {
	list := a.catalog.Tables
	if c.kind == aView {
		list = a.catalog.Views
	}
	all, err := list(c.Context(), c.name.Namespace)
	if err == nil {
		all, err = a.readable(c.Context(), c.subject, all)
	}
	if err != nil {
		return err
	}
	var names []string
	for _, name := range all {
		names = append(names, name.Table)
	}
	var reply struct {
		Identifiers []identifier `json:"identifiers"`
		Next        *string      `json:"next-page-token"`
	}
	if names, reply.Next, err = c.page(names); err != nil {
		return err
	}
	namespace := levels(c.name.Namespace)
	for _, name := range names {
		reply.Identifiers = append(reply.Identifiers, identifier{namespace, name})
	}
	return c.reply(reply)
}

// rename renames a table or a view.
func (a *api) rename(c *call) error {
	r, _, err := decode[struct {
		Source      identifier `json:"source"`
		Destination identifier `json:"destination"`
	}](c)
	if err != nil {
		return err
	}
	from, err := r.Source.named(c.kind)
	if err != nil {
		return err
	}
	to, err := r.Destination.fresh(c.kind)
	if err != nil {
		return err
	}
	ctx, stop := detached(c.Context())
	defer stop()
	for _, s := range []subject{from, to} {
		if err := a.authorize(ctx, s, toWrite); err != nil {
			return err
		}
	}
	rename, action := a.catalog.Rename, "rename table"
	if c.kind == aView {
		rename, action = a.catalog.RenameView, "rename view"
	}
	switch err := rename(ctx, from.name, to.name); {
	case errors.Is(err, catalog.ErrTableExists):
		return alreadyExists("Cannot rename %s to %s. Table already exists", from, to)
	case errors.Is(err, catalog.ErrViewExists):
		return alreadyExists("Cannot rename %s to %s. View already exists", from, to)
	case errors.Is(err, catalog.ErrNoNamespace):
		c.subject = to
		return err
	case err != nil:
		c.subject = from
		return err
	}
	access.Changed(ctx, action, from.logged()+" to "+to.logged())
	return c.finish(nil)
}

// change makes a change that has nothing to reply, and logs it.
func (c *call) change(action string, do func(context.Context) error) error {
	ctx, stop := detached(c.Context())
	defer stop()
	err := do(ctx)
	if err == nil {
		access.Changed(ctx, action, c.logged())
	}
	return c.finish(err)
}

package restapi

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"strconv"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/maintenance"
	"github.com/lakekit/lakekit/server/internal/access"
	"github.com/lakekit/lakekit/server/internal/confine"
	"github.com/lakekit/lakekit/table"
)

func (a *api) dropTable(c *call) error {
	asked := c.URL.Query().Get("purgeRequested")
	purge, err := strconv.ParseBool(cmp.Or(asked, "false"))
	if err != nil {
		return badRequest("purgeRequested must be true or false, not %.40q", asked)
	}
	if purge {
		// It takes as long as the table is large, and half a purge is of no use.
		err := a.purge(context.WithoutCancel(c.Context()), c.name)
		// A table that keeps its files from every clean-up is only dropped, as by other catalogs.
		if !errors.Is(err, maintenance.ErrGCDisabled) {
			return c.finish(err)
		}
	}
	return c.change("drop table", func(ctx context.Context) error {
		_, err := table.Drop(ctx, a.catalog, c.name)
		return err
	})
}

// purge deletes only in the table's own folders, and only if no other table uses them.
// Otherwise it refuses, rather than let the client believe that the files are gone.
func (a *api) purge(ctx context.Context, name catalog.Ident) error {
	t, err := table.Open(ctx, a.catalog, name.String())
	if err != nil {
		return cannotPurge(name, err)
	}
	plan, err := maintenance.PlanPurge(ctx, t)
	if err != nil {
		return cannotPurge(name, err)
	}
	report, err := plan.Run(ctx)
	switch {
	case err == nil:
		access.Changed(ctx, "purge table", name.String())
		return nil
	case report.Unfinished != "":
		access.Changed(ctx, "rename table", name.String()+" to "+report.Unfinished)
		return errors.New(err.Error()) // whatever stopped it, this is no refusal
	}
	return cannotPurge(name, err)
}

// cannotPurge tells what is wrong with the table from what is wrong with the server.
func cannotPurge(name catalog.Ident, err error) error {
	const advice = "It can be dropped without a purge"
	switch {
	case errors.Is(err, catalog.ErrNoTable), errors.Is(err, catalog.ErrUnknown):
		return err
	case errors.Is(err, maintenance.ErrShared): // the cause names the other table
		return badRequest("Cannot purge %s: another table or view uses its folder. %s", name, advice)
	case errors.Is(err, confine.ErrOutside):
		return forbidden("Cannot purge %s: %v. %s", name, err, advice)
	case errors.Is(err, maintenance.ErrMoved), errors.Is(err, maintenance.ErrSpelling), errors.Is(err, fs.ErrNotExist), isNoMetadata(err):
		return badRequest("Cannot purge %s: %v. %s", name, err, advice)
	}
	return err
}
